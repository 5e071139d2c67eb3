"""Keeping count of what a reader could not use, so that nothing is skipped in silence."""

from collections import Counter

from course_lib.formats.source import obj, seq, text
from course_lib.messages.read import is_thinking

BAD_USAGE = "usage that cannot be read"


def describe(noun: str, value: object) -> str:
    """For example "a part of type 'image'"."""
    if not isinstance(value, dict):
        return f"{noun} that is not an object"
    for key in ("type", "part_kind", "role"):
        if text(value.get(key)):
            return f"{noun} of {'role' if key == 'role' else 'type'} {value[key][:60]!r}"
    return f"{noun} with the keys {[key[:30] for key in value][:4]}"


def is_text(part: object) -> bool:
    return isinstance(part, str) or isinstance(obj(part).get("text", obj(part).get("refusal")), str)


class Remarks:
    """One line for each kind of thing, with the place of the first and how many there were."""

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}
        self._counts: Counter[str] = Counter()

    def add(self, line: int, what: str) -> None:
        self._lines.setdefault(what, line)
        self._counts[what] += 1

    def add_parts(self, line: int, content: object) -> None:
        """Add each part that is neither text nor reasoning that can be read."""
        for part in seq(content):
            if not is_text(part) and not (is_thinking(part) and "thinking" in part):
                self.add(line, describe("a part", part))

    def as_list(self) -> list[str]:
        return [
            f"line {self._lines[what]}: {what}" + (f" (and {n - 1:,} more)" if n > 1 else "")
            for what, n in self._counts.items()
        ]
