"""The ways to read one notebook, in the order in which the grader tries them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from autograder.exercise import Exercise
from autograder.grading.intake.files import Cell, UnreadableError
from autograder.grading.intake.full_runs import FullRun, full_runs, without_side_packages
from autograder.grading.intake.program import NoAnswerError, Program, parse_cells, quick_reading
from autograder.grading.loader import Choice, Lessons, Loader
from autograder.grading.sandbox.own_answer import Helpers

MAX_NOTES = 5


class Readings:
    """Use each loader before taking the next: what it met decides which are worth a try."""

    def __init__(
        self,
        exercise: Exercise,
        cells: Sequence[Cell],
        helpers: Callable[[], Helpers | None],
        to_end_only: bool = False,
    ) -> None:
        self.exercise, self._helpers, self._to_end_only = exercise, cache(helpers), to_end_only
        self._parsed, self._lessons = parse_cells(cells), Lessons()
        self._first: Loader | None = None
        self._shortcut: FullRun | None = None
        self.quick: Program | None = None
        self.error: NoAnswerError | UnreadableError | None = None  # Why there is no quick one.
        try:
            self.quick = quick_reading(self._parsed, exercise.spellings, exercise.given)
        except (NoAnswerError, UnreadableError) as error:
            self.error = error

    def __iter__(self) -> Iterator[Loader]:
        tried = None
        if self.quick:
            yield from self._choices(loader := self._loader(self.quick))
            tried = None if loader.problems else self.quick
        runs = full_runs(self._parsed, self.exercise.spellings, tried, self._to_end_only)
        if runs and self.quick and (shorter := without_side_packages(runs[0], self.quick)):
            self._shortcut = shorter
            yield self._loader(shorter)
        for run in runs:
            yield from self._choices(loader := self._loader(run))
            # A statement may fail only here, for want of a file, a package or a keyboard.
            if loader.could_go_further():
                yield from self._choices(self._loader(run._replace(keep_going=True)))

    def is_shortcut(self, loader: Loader) -> bool:
        """A shortcut only saves time, so it counts only if it earns full marks."""
        return loader.reading is self._shortcut

    def replaces_quick(self, loader: Loader, best: Loader | None) -> bool:
        was_quick = best is not None and best.reading is self.quick
        return was_quick and isinstance(loader.reading, FullRun) and loader.choice == Choice()

    def notes(self, loader: Loader, passed: bool) -> list[str]:
        notes = list(self.quick.notes) if self.quick else []
        if loader.choice.library_helpers:
            notes.append("The library's helpers were used in place of your own copies.")
        if loader.reading is self.quick or not passed:
            notes += self._passed_over(loader)
        return notes

    def limits_met(self, loader: Loader) -> list[str]:
        """Each statement that the answer seems to need, and that a full run had to stop."""
        needed, stopped = self._needed(), self._lessons.stopped.values()
        return [
            f"cell {place.cell}, line {place.line} {problem.partition('. ')[0]}"
            for place, problem in loader.problems.items()
            if isinstance(loader.reading, FullRun) and place in needed and problem in stopped
        ]

    def _needed(self) -> set[tuple[int, int]]:
        return {(s.cell, s.node.lineno) for s in self.quick.statements} if self.quick else set()

    def notes_without_function(self) -> list[str]:
        return self._passed_over(self._first) if self._first and self.quick else []

    def _passed_over(self, loader: Loader) -> list[str]:
        """A scratch cell's error is not worth a note."""
        needed, notes = self._needed(), []
        for (cell, line), problem in loader.problems.items():
            ends_cell = loader.cut_short.get(cell) == line
            lines = {n for c, n in needed if c == cell}
            if line in lines or (ends_cell and max(lines, default=0) > line):
                part = f" from line {line} on" if ends_cell else f", line {line}"
                notes.append(f"Cell {cell}{part} was passed over, because it {problem}")
        return notes[:MAX_NOTES]

    def _loader(self, reading: Program | FullRun, choice: Choice | None = None) -> Loader:
        loader = Loader(self.exercise, reading, self._helpers(), choice, self._lessons)
        self._first = self._first or loader
        return loader

    def _choices(self, first: Loader) -> Iterator[Loader]:
        yield first
        for function in range(first.functions):
            if function:
                yield self._loader(first.reading, Choice(function))
            # A bug in a helper that another exercise grades costs points there, and not here too.
            if first.has_own_helpers:
                yield self._loader(first.reading, Choice(function, library_helpers=True))
