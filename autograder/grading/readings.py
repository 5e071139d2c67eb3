"""The ways to read one notebook, in the order in which the grader tries them.

1. The quick reading runs only the answer and the statements that it names.
2. A full run runs every cell in IPython, as the student's kernel did.
3. If a statement failed in a full run, that run is repeated, and each cell goes on after a failure.
"""

from collections.abc import Iterator, Mapping, Sequence

from autograder.grading.intake.files import Cell, UnreadableError
from autograder.grading.intake.full_runs import FullRun, full_runs
from autograder.grading.intake.program import NoAnswerError, Program, parse_cells, quick_reading
from autograder.grading.loader import Choice, Loader, Place, Setup
from autograder.grading.marks import Mark

MAX_NOTES = 5


class Readings:
    """Use each loader before you take the next: what went wrong in it decides what comes next."""

    def __init__(self, setup: Setup, cells: Sequence[Cell], to_end_only: bool = False) -> None:
        self.setup, self.exercise, self._to_end_only = setup, setup.exercise, to_end_only
        self._parsed = parse_cells(cells)
        self._tried: list[Loader] = []
        self.quick: Program | None = None
        self.error: NoAnswerError | UnreadableError | None = None  # Why there is no quick one.
        try:
            self.quick = quick_reading(self._parsed, self.exercise.spellings, self.exercise.given)
        except (NoAnswerError, UnreadableError) as error:
            self.error = error
        statements = self.quick.statements if self.quick else []
        self._needed = {Place(s.cell, s.node.lineno) for s in statements}

    def __iter__(self) -> Iterator[Loader]:
        complete = None
        if self.quick:
            yield from self._with_other_choices(loader := self._loader(self.quick))
            complete = None if loader.problems else self.quick
        for run in full_runs(self._parsed, self.exercise.spellings, complete, self._to_end_only):
            yield from self._with_other_choices(loader := self._loader(run))
            # A statement may fail only here, because a file, a package or a keyboard is missing.
            if loader.could_go_further():
                yield from self._with_other_choices(self._loader(run._replace(keep_going=True)))

    def wins_a_tie(self, loader: Loader, best: Loader | None) -> bool:
        """A full run wins against the quick reading: it shows what the student saw."""
        was_quick = best is not None and best.reading is self.quick
        return was_quick and isinstance(loader.reading, FullRun) and loader.choice == Choice()

    def notes(self, loader: Loader, passed: bool) -> list[str]:
        notes = list(self.quick.notes) if self.quick else []
        if loader.choice.library_helpers:
            notes.append("The library's helpers were used in place of your own copies.")
        if loader.reading is self.quick or not passed:
            notes += self._skipped(loader)
        return notes

    def notes_without_function(self) -> list[str]:
        return self._skipped(self._tried[0]) if self.quick else []

    def obstacles(
        self, mark: Mark, best: Loader | None, in_calls: Mapping[Loader, list[str]]
    ) -> list[str]:
        """What the sandbox or a limit stopped, if that may have cost marks.

        A scratch cell's statement counts only if the function then missed a name.
        """
        # The quick reading may miss a file only because it left out the cell that writes it.
        counted = [one for one in self._tried if one is best or one.reading is not self.quick]
        misses_a_name = any("raised NameError" in check.message for check in mark.checks)
        found = [cell.error for _, cell in self._parsed if cell.too_long]
        for loader in counted or self._tried:
            for place, cause in loader.blocked.items():
                if place in self._needed or misses_a_name:
                    found.append(f"cell {place.cell}, line {place.line} {cause}")
            found += in_calls[loader]
        return found

    def _skipped(self, loader: Loader) -> list[str]:
        """A note for each failure that kept a needed statement from running."""
        notes = []
        for (cell, line), problem in loader.problems.items():
            ends_cell = loader.cut_short.get(cell) == line
            lines = {place.line for place in self._needed if place.cell == cell}
            if line in lines or (ends_cell and max(lines, default=0) > line):
                part = f" from line {line} on" if ends_cell else f", line {line}"
                notes.append(f"Cell {cell}{part} was passed over, because it {problem}")
        return notes[:MAX_NOTES]

    def _loader(self, reading: Program | FullRun, choice: Choice | None = None) -> Loader:
        self._tried.append(Loader(self.setup, reading, choice))
        return self._tried[-1]

    def _with_other_choices(self, first: Loader) -> Iterator[Loader]:
        """The same reading with the function's other spelling, and with the library's helpers."""
        yield first
        for function in range(first.functions):
            if function:
                yield self._loader(first.reading, Choice(function))
            # A bug in a helper that another exercise grades costs points there, and not here too.
            if first.has_own_helpers:
                yield self._loader(first.reading, Choice(function, library_helpers=True))
