"""How many tokens a request may use, and what a provider's count teaches (chapters 01 and 07)."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import linear_regression
from typing import Literal, NamedTuple

from course_lib.messages.read import copy_of, parts_of, type_of
from course_lib.messages.types import Message
from course_lib.messages.usage import Usage, read_usage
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


class Calibrator:
    """Fits reported = overhead + scale × estimate to the last `memory` requests.

    The overhead is what the estimate cannot see, such as tool schemas, and the scale is its error
    on this kind of text. Unlike a single report, the line still holds after a compaction.
    """

    def __init__(self, memory: int = 50) -> None:
        if memory < 2:
            raise ValueError(f"memory must be at least 2 requests, got {memory}")
        self._points: deque[tuple[int, int]] = deque(maxlen=memory)
        self.scale, self.overhead = 1.0, 0.0

    def observe(self, estimate: int, usage: Usage) -> None:
        """Learn from one request: its `count_tokens`, and the usage that came back."""
        check_counts(estimate=estimate, input_tokens=usage.input_tokens)
        self._points.append((estimate, usage.input_tokens))
        estimates, reported = zip(*self._points, strict=True)
        # Requests of nearly one size say nothing about the slope, so the last good one is kept.
        if max(estimates) > 1.1 * min(estimates):
            slope = linear_regression(estimates, reported).slope
            self.scale = slope if slope > 0 else self.scale
        self.overhead = (sum(reported) - self.scale * sum(estimates)) / len(estimates)

    def __call__(self, estimate: int) -> int:
        """The size that the provider would be expected to report."""
        check_counts(estimate=estimate)
        return max(round(self.overhead + self.scale * estimate), 0)


class LastRequest(NamedTuple):
    """The engine's estimate of a conversation's last request, and how far it was too low.

    When a model uses a tool that the provider runs, such as web search, it reads the request
    several times, and the usage is the sum. That is not the request's size, so it is ignored.
    """

    estimate: int = 0  # With the tools' schemas.
    uncounted: int = 0  # What the provider counted above the estimate.
    uncounted_before: int = 0  # The same for the request before it.

    def with_usage(self, usage: object) -> "LastRequest":
        reported, fields = read_usage(usage).input_tokens, copy_of(usage)
        if isinstance(fields, Mapping):
            hosted_calls = (fields.get("server_tool_use") or {}).values()
            if any(hosted_calls) or len(fields.get("iterations") or ()) > 1:
                return self
        return self._replace(uncounted=max(reported - self.estimate, 0))

    def with_reply(self, reply: Message) -> "LastRequest":
        """Some providers show a hosted tool only in the reply, as a part of its content."""
        if any(str(type_of(part)).endswith(("_tool_use", "_call")) for part in parts_of(reply)):
            return self._replace(uncounted=self.uncounted_before)
        return self

    def limit(self, free: int, needed: int) -> int:
        """What is left of `free` tokens for a view that needs at least `needed`."""
        reported = self.estimate + self.uncounted
        if free - self.uncounted >= needed or not self.uncounted or reported <= free:
            return free - self.uncounted
        # If all of the excess were fixed, nothing could be sent again, and no usage would ever
        # correct it. So we take it to shrink together with the view.
        return min(max(free * self.estimate // reported, needed), free)
