"""A policy that lets the model say when its context is compacted (chapter 10)."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from course_lib.engine.context_engine import ContextEngine
from course_lib.engine.extended import Engine, Extended
from course_lib.engine.fold_worker import FoldWorker
from course_lib.engine.nudge import Nudge
from course_lib.engine.policy import StageReport, View
from course_lib.engine.record import Record
from course_lib.messages.types import History
from course_lib.techniques.folding import Fold, FoldResult, NudgePlace, apply_folds, check_folds
from course_lib.techniques.tokens import count_tokens


@dataclass
class FoldingPolicy(Extended):
    """Applies `folds` to every request. Give the agent `compact_context` as a tool.

    From `nudge_at` of `max_input_tokens`, if there is work to fold, the request carries a nudge.
    The model may ignore it, so only an `engine`, which gets the folded history, ensures a fit.
    A fold that no longer matches the record stays in `folds`, since an undo can make it good again.
    """

    max_input_tokens: int = 100_000
    worker: FoldWorker = field(default_factory=FoldWorker)
    engine: Engine | None = None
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
        self._no_limit = ContextEngine(sys.maxsize, stages=[], keep_thinking=True)
        self._record: History = []
        self._in_use: list[Fold] = []
        self.parts()  # A wrong place for the nudge fails now.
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
            return "Nothing was folded, because the summary failed. Carry on."
        return "There is no finished work to fold yet. Carry on."

    def parts(self) -> tuple[Engine, Nudge]:
        nudge = Nudge(
            self.nudge_at, self.nudge_in, when=self._can_fold, budget=self.max_input_tokens
        )
        return self.engine or self._no_limit, nudge

    def prepare(self, history: Sequence[Any], **options: Any) -> View:
        messages, rows = self._take_in(history)
        return _with_rows(super().prepare(messages, **options), rows)

    async def aprepare(self, history: Sequence[Any], **options: Any) -> View:
        messages, rows = self._take_in(history)
        return _with_rows(await super().aprepare(messages, **options), rows)

    def reset(self) -> None:
        super().reset()
        self.worker.failures.clear()

    def _take_in(self, history: Sequence[Any]) -> tuple[History, list[StageReport]]:
        """The folded record, and a row for the report if other folds are in use than last time."""
        record = Record(history)[:]
        messages, in_use = self._folded(record)
        changed, self._record, self._in_use = in_use != self._in_use, record, in_use
        if not changed:
            return messages, []
        sizes = (count_tokens(record), count_tokens(messages), len(record), len(messages))
        note = f"{len(in_use)} in use, {len(self.folds) - len(in_use)} lapsed"
        return messages, [StageReport("apply_folds", *sizes, note)]

    def _can_fold(self) -> bool:
        return bool(self.worker.pick(self._record, self._in_use))

    def _folded(self, record: History) -> tuple[History, list[Fold]]:
        messages, lapsed = self.apply(record, self.folds)
        unused = set(lapsed)
        return messages, [fold for number, fold in enumerate(self.folds) if number not in unused]


def _with_rows(view: View, rows: list[StageReport]) -> View:
    return view._replace(report=rows + view.report, compacted=view.compacted or bool(rows))
