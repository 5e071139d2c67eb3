"""Folding: the model says when its finished work is replaced with summaries (chapter 10)."""

import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from course_lib.engine.additions import Nudge
from course_lib.engine.engine import ContextEngine
from course_lib.engine.policy import StageReport, View
from course_lib.engine.summarizers import (
    Failures,
    MeteredSummarizer,
    SummaryFailedError,
    checked_summary,
)
from course_lib.engine.sync import RecordReader
from course_lib.messages.builders import user
from course_lib.messages.labels import COMPACTED, RECORD_NOTE, as_record, is_request, is_summary
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Summarizer
from course_lib.messages.validation import check_counts
from course_lib.techniques.folding import (
    Fold,
    FoldResult,
    NudgePlace,
    apply_folds,
    check_folds,
    finished_ranges,
    make_fold,
)
from course_lib.techniques.tokens import count_tokens
from course_lib.techniques.truncation import clip_middle

_QUIET_MESSAGES = 20  # While summaries fail, a model that obeys every nudge must still get on.


def outline(messages: History) -> str:
    """A summary that needs no model: the agent's own words, and the calls that it made.

    >>> from course_lib import assistant, result, tool_call
    >>> print(outline([assistant("I will check.", tool_call("a", path="x.py")), result("a")]))
    The agent said: I will check.
    The agent called read_file({"path": "x.py"})
    """
    lines = []
    for message in messages:
        if is_summary(message):
            lines.append(text_of(message).removeprefix(COMPACTED).removeprefix(RECORD_NOTE))
        elif message["role"] == "assistant" and text_of(message):
            lines.append(f"The agent said: {text_of(message)}")
        for call in calls_of(message):
            arguments = clip_middle(call_arguments(call), 120)
            lines.append(f"The agent called {call_name(call)}({arguments})")
    return "\n".join(lines)


@dataclass
class FoldWorker:
    """Picks ranges with `finished_ranges`, and summarises each alone. `meter` holds its bill.

    More than `max_blocks` side by side are merged into one, from their summaries alone.
    A summary that fails, or is no shorter than its range, makes no fold and is noted in
    `failures`. After `max_failures` in a row the worker tries only now and then.
    """

    summarize: Summarizer = outline
    keep_last: int = 2
    min_tokens: int = 500
    max_tokens: int = 20_000
    max_blocks: int = 8
    max_failures: int = 3
    protect: Collection[str] = ("load_skill",)  # These tools' results are never folded.
    meter: MeteredSummarizer = field(init=False)
    failures: Failures = field(default_factory=Failures, init=False)

    def __post_init__(self) -> None:
        check_counts(keep_last=self.keep_last, max_failures=self.max_failures)
        check_counts(min_tokens=self.min_tokens, max_tokens=self.max_tokens)
        if self.max_blocks < 1:
            raise ValueError(f"max_blocks must be at least 1, got {self.max_blocks}")
        if self.min_tokens > self.max_tokens:
            raise ValueError(f"min_tokens={self.min_tokens} is above max_tokens={self.max_tokens}")
        self.meter = MeteredSummarizer(self.summarize)

    def pick(self, record: History, folds: Sequence[Fold] = ()) -> list[tuple[int, int]]:
        """What it would fold now, given the folds that are in use. This costs no tokens."""
        folded = [(fold["start"], fold["end"]) for fold in folds]
        for position, message in enumerate(record):
            if any(call_name(call) in self.protect for call in calls_of(message)):
                folded.append((position, position + 1))
        return finished_ranges(record, folded, self.keep_last, self.min_tokens, self.max_tokens)

    def write(self, record: History, folds: Sequence[Fold] = ()) -> list[Fold]:
        """New folds, to go after `folds`: one for each range it picks, then any merged ones."""
        written: list[Fold] = []
        for start, end in self.pick(record, folds):
            written += self._block(record, start, end, record[start:end])
        for row in _rows([*folds, *written]):
            if len(row) > self.max_blocks:
                notes = [user(COMPACTED + fold["summary"]) for fold in row]
                written += self._block(record, row[0]["start"], row[-1]["end"], notes)
        return written

    def _block(self, record: History, start: int, end: int, source: History) -> list[Fold]:
        if not self.failures.may_try(self.max_failures):
            return []
        try:
            shorter = partial(self._shorter, list(filter(is_request, record[:start]))[:1])
            summary = self.failures.summary(shorter, source, where=f"messages[{start}:{end}]: ")
        except SummaryFailedError:
            return []
        return [make_fold(record, start, end, summary)]

    def _shorter(self, task: History, source: History) -> str:
        summary = as_record(checked_summary(self.meter, task + source))
        if count_tokens([user(COMPACTED + summary)]) >= count_tokens(source):
            raise SummaryFailedError("the summary is no shorter than the messages")
        return summary


def _rows(folds: list[Fold]) -> list[list[Fold]]:
    """Runs of folds with no message between them."""
    rows: list[list[Fold]] = []
    for fold in sorted(folds, key=lambda one: one["start"]):
        if rows and rows[-1][-1]["end"] == fold["start"]:
            rows[-1].append(fold)
        else:
            rows.append([fold])
    return rows


@dataclass
class FoldingPolicy:
    """Applies `folds` to every request. Give the agent `compact_context` as a tool.

    From `nudge_at` of `max_input_tokens`, if there is work to fold, the request carries a nudge.
    The model may ignore it, so only an `engine`, which gets the folded history, ensures a fit.
    A fold that no longer matches the record stays in `folds`, since an undo can make it good again.
    The tool does not know who calls it, so make one policy for each conversation.
    """

    max_input_tokens: int = 100_000
    worker: FoldWorker = field(default_factory=FoldWorker)
    engine: ContextEngine | None = None
    nudge_at: float = 0.5
    nudge_in: NudgePlace = "last message"
    folds: list[Fold] = field(default_factory=list, repr=False)
    apply: Callable[[History, list[Fold]], FoldResult] = field(default=apply_folds, repr=False)

    def __post_init__(self) -> None:
        if self.max_input_tokens < 1:
            raise ValueError(f"max_input_tokens must be at least 1, got {self.max_input_tokens}")
        if not 0 <= self.nudge_at <= 1:
            raise ValueError(f"nudge_at must be from 0 to 1, got {self.nudge_at}")
        check_folds(self.folds)
        self._engine = self.engine or ContextEngine(sys.maxsize, stages=[], keep_thinking=True)
        self._reader = RecordReader(lambda message: 0, None)
        self._record: History = []
        self._in_use: list[Fold] = []
        self._failed_at = 0  # The length of the record at the last failed summary.
        self._nudge()  # A wrong place for the nudge fails now.
        if self.engine:  # It sees only the folded record, so it could not protect them itself.
            self.worker.protect = {*self.worker.protect, *self.engine.protect}

    def compact_context(self) -> str:
        """Replace your finished tool work with short summaries. Call it between pieces of work."""
        # The record as of the last request: the worker folds nothing that the model has not seen.
        folds = self.worker.write(self._record, self._folded(self._record)[1])
        self.folds += folds
        if folds:
            return "Your finished work has been folded into summaries."
        if self.worker.failures:
            self._failed_at = len(self._record)
            return "Nothing was folded, because the summary failed. Carry on."
        return "There is no finished work to fold yet. Carry on."

    def prepare(self, history: Sequence[Any], **options: Any) -> View:
        messages, rows = self._take_in(history)
        return _with_rows(self._engine.prepare(messages, also=[self._nudge()], **options), rows)

    async def aprepare(self, history: Sequence[Any], **options: Any) -> View:
        messages, rows = self._take_in(history)
        view = await self._engine.aprepare(messages, also=[self._nudge()], **options)
        return _with_rows(view, rows)

    def __call__(self, record: History) -> View:
        return self.prepare(record)

    def observe(self, usage: object, view: View | None = None) -> None:
        self._engine.observe(usage, view)

    def reset(self) -> None:
        self._engine.reset()
        self.worker.failures.clear()

    def _take_in(self, history: Sequence[Any]) -> tuple[History, list[StageReport]]:
        """The folded record, and a row for the report if other folds are in use than last time."""
        record = self._reader.read(history)[:]
        messages, in_use = self._folded(record)
        changed, self._record, self._in_use = in_use != self._in_use, record, in_use
        if not changed:
            return messages, []
        sizes = (count_tokens(record), count_tokens(messages), len(record), len(messages))
        note = f"{len(in_use)} in use, {len(self.folds) - len(in_use)} lapsed"
        return messages, [StageReport("apply_folds", *sizes, note)]

    def _nudge(self) -> Nudge:
        budget = self.max_input_tokens
        return Nudge(self.nudge_at, self.nudge_in, when=self._can_fold, budget=budget)

    def _can_fold(self) -> bool:
        is_failing = len(self.worker.failures) >= self.worker.max_failures
        if is_failing and len(self._record) < self._failed_at + _QUIET_MESSAGES:
            return False
        return bool(self.worker.pick(self._record, self._in_use))

    def _folded(self, record: History) -> tuple[History, list[Fold]]:
        messages, lapsed = self.apply(record, self.folds)
        unused = set(lapsed)
        return messages, [fold for number, fold in enumerate(self.folds) if number not in unused]


def _with_rows(view: View, rows: list[StageReport]) -> View:
    messages, tokens, report, compacted = view
    return View(messages, tokens, rows + report, compacted or bool(rows)).made_from(view.digest)
