"""Correcting the estimate by what a provider has reported (chapter 07)."""

from collections import deque
from statistics import linear_regression

from course_lib.messages.usage import Usage
from course_lib.messages.validation import check_counts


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
