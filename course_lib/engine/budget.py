"""How much of the window a request may use (chapters 01 and 07)."""

from dataclasses import dataclass
from typing import Literal

from course_lib.messages.validation import check_counts


def input_budget(window: int = 8_192, reply: int = 1_024, buffer: int = 512) -> int:
    """The window, less room for the reply and a buffer for the error of the estimate."""
    check_counts(window=window, reply=reply, buffer=buffer)
    if reply + buffer >= window:
        raise ValueError(f"{reply=} and {buffer=} leave no room for input in {window=}")
    return window - reply - buffer


@dataclass(frozen=True)
class Budget:
    """When to compact. Above `soft_limit` you may, and above `trigger` you must.

    `ratio` and `soft` are shares of the window. `reserve` is a number of tokens, for the reply and
    one more step. It is not a share, because those need the same room in any window.
    """

    window: int = 256_000
    ratio: float = 0.9
    reserve: int = 16_000
    soft: float = 0.5

    def __post_init__(self) -> None:
        check_counts(window=self.window, reserve=self.reserve)
        for name, share in (("ratio", self.ratio), ("soft", self.soft)):
            if not 0 < share <= 1:
                raise ValueError(f"{name} must be above 0 and at most 1, got {share}")
        if self.reserve >= self.window:
            raise ValueError(f"reserve={self.reserve} leaves no room in window={self.window}")

    @property
    def trigger(self) -> int:
        return min(round(self.ratio * self.window), self.window - self.reserve)

    @property
    def soft_limit(self) -> int:
        return min(round(self.soft * self.window), self.trigger)

    def status(self, tokens: int) -> Literal["ok", "soft", "compact", "overflow"]:
        """The highest line that a request of this size has crossed."""
        check_counts(tokens=tokens)
        if tokens > self.window:
            return "overflow"
        if tokens > self.trigger:
            return "compact"
        return "soft" if tokens > self.soft_limit else "ok"
