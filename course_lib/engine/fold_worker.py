"""The worker that writes folds, outside the agent's own context (chapter 10)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from course_lib.engine.guards import Failures, SummaryFailedError, checked_summary
from course_lib.engine.meter import MeteredSummarizer
from course_lib.messages.builders import user
from course_lib.messages.labels import COMPACTED, as_record
from course_lib.messages.read import call_name, calls_of
from course_lib.messages.types import History, Summarizer
from course_lib.messages.validation import check_counts
from course_lib.techniques.compaction import extract_summary
from course_lib.techniques.folding import Fold, finished_ranges, make_fold
from course_lib.techniques.tokens import count_tokens


@dataclass
class FoldWorker:
    """Picks ranges with `finished_ranges`, and summarises each alone. `meter` holds its bill.

    More than `max_blocks` side by side are merged into one, from their summaries alone.
    A summary that fails, or is no shorter than its range, makes no fold and is noted in
    `failures`. After `max_failures` in a row the worker picks nothing more.
    """

    summarize: Summarizer = extract_summary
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
        if not self.failures.allow(self.max_failures):
            return []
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
        if not self.failures.allow(self.max_failures):
            return []
        try:
            summary = self.failures.summary(self._shorter, source, f"messages[{start}:{end}]: ")
        except SummaryFailedError:
            return []
        return [make_fold(record, start, end, summary)]

    def _shorter(self, source: History) -> str:
        summary = as_record(checked_summary(self.meter, source))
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
