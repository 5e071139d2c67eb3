"""The arithmetic that a transformer does to read a request."""

from typing import NamedTuple

from course_lib.messages.validation import check_counts


class Shape(NamedTuple):
    """A model of the Llama family. The defaults are SmolLM2-135M's, from its config.json."""

    layers: int = 30
    width: int = 576
    key_width: int = 192
    inner_width: int = 1_536

    @property
    def per_token(self) -> int:
        """A multiplication and an addition for each weight in the layers' matrices."""
        matrices = 2 * self.width + 2 * self.key_width + 3 * self.inner_width
        return 2 * self.layers * self.width * matrices

    @property
    def per_pair(self) -> int:
        """Comparing a query with a key, then adding in that token's value, in every layer."""
        return 4 * self.layers * self.width


def pairs(tokens: int) -> int:
    """Each token looks at itself and at every token before it."""
    check_counts(tokens=tokens)
    return tokens * (tokens + 1) // 2
