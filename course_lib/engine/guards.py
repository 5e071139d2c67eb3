"""Compaction that knows when to give up, and recovery from an overflow (chapter 06)."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from course_lib.engine.waiting import NotAwaitedError, waited_for
from course_lib.locks import LockedError
from course_lib.messages.types import History, Summarizer
from course_lib.messages.validation import ContextOverflowError, check_counts
from course_lib.techniques.compaction import CompactResult, compact_history
from course_lib.techniques.tokens import count_tokens

Compact = Callable[[History, int, Summarizer, int], CompactResult]
AnySummarizer = Callable[[History], str | Awaitable[str]]


class CompressionStuckError(ContextOverflowError):
    """Compaction freed so little that it would be needed again in every round."""


class SummaryFailedError(Exception):
    """The summariser raised an error or returned no text."""


def checked_summary(summarize: AnySummarizer, messages: History) -> str:
    """Call the summariser, and turn every way in which it can fail into SummaryFailedError."""
    try:
        summary: object = waited_for(summarize(messages))
    except (LockedError, NotAwaitedError):
        raise  # These are mistakes in the program, and trying again cannot help.
    except Exception as error:
        name = "" if isinstance(error, SummaryFailedError) else f"{type(error).__name__}: "
        raise SummaryFailedError(f"{name}{error}") from error
    if not isinstance(summary, str) or not summary.strip():
        raise SummaryFailedError(f"the summariser returned {summary!r}")
    return summary


class Failures(list[str]):
    """Why each of the summaries that failed in a row did so. A success empties it."""

    def allow(self, max_failures: int) -> bool:
        """False once it is time to stop asking."""
        return len(self) < max_failures

    def summary(self, summarize: AnySummarizer, messages: History, where: str = "") -> str:
        """As `checked_summary`, and the attempt is counted."""
        try:
            summary = checked_summary(summarize, messages)
        except SummaryFailedError as error:
            self.append(f"{where}{error}")
            raise
        self.clear()
        return summary


@dataclass
class GuardedCompactor:
    """A policy that compacts above `threshold`, with two guards.

    A failed summary leaves the history as it was, and `max_failures` in a row stop the attempts.
    A compaction that does not get below `must_reach` of the threshold raises
    CompressionStuckError.
    """

    threshold: int
    summarize: Summarizer
    keep_tail: int = 8
    must_reach: float = 0.9
    max_failures: int = 3
    compact: Compact = compact_history
    failures: Failures = field(default_factory=Failures, init=False)

    def __post_init__(self) -> None:
        check_counts(
            threshold=self.threshold, keep_tail=self.keep_tail, max_failures=self.max_failures
        )
        if not 0 < self.must_reach <= 1:
            raise ValueError(f"must_reach must be above 0 and at most 1, got {self.must_reach}")

    def __call__(self, messages: History) -> CompactResult:
        outcome = CompactResult(list(messages), 0, False)
        if not self.failures.allow(self.max_failures):
            return outcome
        with suppress(SummaryFailedError):
            outcome = self.compact(messages, self.threshold, self._summary, self.keep_tail)
        if outcome.compacted:
            tokens, target = count_tokens(outcome.messages), int(self.threshold * self.must_reach)
            if tokens >= target:
                raise CompressionStuckError(
                    f"compaction left {tokens:,} tokens and had to get below {target:,}. "
                    "Keep a shorter tail, or truncate tool results first.",
                    tokens,
                    target,
                )
        return outcome

    def reset(self) -> None:
        self.failures.clear()

    def _summary(self, messages: History) -> str:
        return self.failures.summary(self.summarize, messages)


def recover_from_overflow(
    messages: History, summarize: Summarizer, keep_tail: int = 5, compact: Compact = compact_history
) -> CompactResult:
    """After a refusal: keep a few messages and summarise the rest, whatever the estimate says."""
    try:
        return compact(messages, 0, partial(checked_summary, summarize), keep_tail)
    except SummaryFailedError:
        return CompactResult(list(messages), 0, False)
