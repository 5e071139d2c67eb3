"""Calling a summariser safely: it may fail, hang or be `async` (chapters 04 and 06)."""

import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from course_lib.locks import LockedError
from course_lib.messages.types import History, Summarizer
from course_lib.messages.usage import Usage
from course_lib.messages.validation import ContextOverflowError, check_counts
from course_lib.techniques.compaction import CompactResult, compact_history, summary_request
from course_lib.techniques.tokens import count_tokens, estimate_tokens

Compact = Callable[[History, int, Summarizer, int], CompactResult]
AnySummarizer = Callable[[History], str | Awaitable[str]]
Value = TypeVar("Value")

TIMEOUT = 120.0  # Seconds for one summary.
PAUSE = 2  # After too many failures, this many attempts are skipped before the next one.


class CompressionStuckError(ContextOverflowError):
    """Compaction freed so little that it would be needed again in every round."""


class SummaryFailedError(Exception):
    """The summariser raised an error, took too long or returned no text."""


class NotAwaitedError(TypeError):
    """A summariser is `async`, and was called from plain code."""


def checked_summary(summarize: AnySummarizer, messages: History, timeout: float = TIMEOUT) -> str:
    """Call the summariser, and turn every way in which it can fail into SummaryFailedError."""
    answer = _start_thread(lambda: waited_for(summarize(messages)))
    if not wait([answer], timeout).done:
        raise SummaryFailedError(f"no answer in {timeout:g} seconds")
    try:
        summary: object = answer.result()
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

    _skipped = 0

    def may_try(self, max_failures: int) -> bool:
        """After `max_failures` in a row, most attempts are skipped until one succeeds."""
        if len(self) >= max_failures and self._skipped < PAUSE:
            self._skipped += 1
            return False
        self._skipped = 0
        return True

    def summary(
        self, summarize: AnySummarizer, messages: History, timeout: float = TIMEOUT, where: str = ""
    ) -> str:
        """As `checked_summary`, and the attempt is counted."""
        try:
            summary = checked_summary(summarize, messages, timeout)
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
        if len(self.failures) >= self.max_failures:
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


@dataclass
class MeteredSummarizer:
    """A summariser that adds up the tokens a model would read and write to do the same job."""

    summarize: Summarizer
    calls: int = field(default=0, init=False)
    input_tokens: int = field(default=0, init=False)
    output_tokens: int = field(default=0, init=False)

    def __call__(self, messages: History) -> str:
        # Counted first, because an attempt that fails has been sent all the same.
        self.calls += 1
        self.input_tokens += count_tokens(summary_request(messages))
        summary = waited_for(self.summarize(messages))
        self.output_tokens += estimate_tokens(summary)
        return summary

    @property
    def usage(self) -> Usage:
        """All calls so far, for a ledger. None is taken to have been read from the cache."""
        return Usage(self.input_tokens, self.output_tokens)


# `aprepare` runs the engine's plain code in a thread, so that the event loop stays free. When a
# summariser there returns a coroutine, the thread hands it to the loop and waits for it.

_wait_for: ContextVar[Callable[[Awaitable[Any]], Any]] = ContextVar("wait_for")


def waited_for(value: Value | Awaitable[Value]) -> Value:
    """The value itself, or the result of awaiting it."""
    if not inspect.isawaitable(value):
        return value
    if wait_for := _wait_for.get(None):
        result: Value = wait_for(value)
        return result
    if inspect.iscoroutine(value):
        value.close()
    raise NotAwaitedError("the summariser is async, so use `await engine.aprepare(record)`")


async def in_a_thread(work: Callable[[], Value]) -> Value:
    """The result of `work`. If this is cancelled, so is the summary that `work` waits for."""
    import asyncio  # Here, because it is slow to import.

    loop, tasks, is_over = asyncio.get_running_loop(), [], False

    async def on_the_loop(value: Awaitable[Any]) -> Any:
        tasks.append(task := asyncio.ensure_future(value))
        if is_over:
            task.cancel()
        await asyncio.wait([task])
        return task

    def wait_for(value: Awaitable[Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(on_the_loop(value), loop).result().result()

    def start() -> Value:
        _wait_for.set(wait_for)  # The thread has its own copy of the context.
        return work()

    try:
        return await asyncio.wrap_future(_start_thread(start))
    finally:
        is_over = True
        for task in tasks:
            task.cancel()


def _start_thread(work: Callable[[], Value]) -> "Future[Value]":
    """Not from a pool: work that hangs must not block other work, or the program's exit."""
    future: Future[Value] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return future
