"""From one submission to its mark. `check`, the commands, pytest and nbgrader all use this."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from autograder.answer import Answer
from autograder.exercise import Check, Exercise
from autograder.feedback import printable
from autograder.grading.earlier_answers import helpers_for
from autograder.grading.intake.files import Cell, Document, UnreadableError
from autograder.grading.intake.folders import wrong_notebook
from autograder.grading.intake.program import NotStartedError
from autograder.grading.intake.submission import (
    Submission,
    read_or_explain,
    workspace_copies,
    workspace_place,
)
from autograder.grading.loader import Loader, Setup
from autograder.grading.marks import BorrowedError, Mark, run_checks, zero_mark
from autograder.grading.private import Private
from autograder.grading.readings import Readings
from autograder.grading.runner import Runner
from autograder.grading.sandbox.launcher import Sandbox
from autograder.grading.sandbox.own_answer import OwnAnswer
from autograder.layout import classroom_edition, workspace_around
from course_lib.locks import grading


class Verdict(NamedTuple):
    """A mark, and the reading of the notebook that earned it, if any did."""

    mark: Mark
    loader: Loader | None = None


@dataclass
class Grader:
    """With `hidden` off it runs only the visible checks. `seed` overrides the private one."""

    sandbox: Sandbox
    hidden: bool = True
    seed: str | None = None
    private: Private = field(default_factory=Private)
    workspace: Path | None = None  # Where the classroom edition finds earlier answers.

    def grade_submission(self, submission: Submission) -> Mark:
        student, exercise, path = submission
        return self.beside(path).grade_document(exercise, read_or_explain(submission), student)

    def grade_document(self, exercise: Exercise, document: Document | str, student: str) -> Mark:
        return replace(self.judge_document(exercise, document).mark, student=student)

    def grade(self, exercise: Exercise, cells: Sequence[Cell]) -> Mark:
        return self.judge(exercise, Document(list(cells), [])).mark

    def judge_document(self, exercise: Exercise, document: Document | str) -> Verdict:
        """Grade what `read_or_explain` gave, and add what the intake noticed about the files."""
        if isinstance(document, str):
            return self._flagged_zero(exercise, f"Nothing could be graded: {document}.")
        verdict = self.judge(exercise, document)
        if not verdict.mark.passed and (other := wrong_notebook(document, exercise)):
            note = f"This is {other}, not the notebook of exercise {exercise.assignment}."
            if verdict.mark.score:
                verdict.mark.flag(note)
            else:
                verdict = self._flagged_zero(exercise, note)
        verdict.mark.notes[:0] = map(printable, document.notes)
        verdict.mark.flagged |= document.rivalled and not verdict.mark.passed
        return verdict

    @grading()
    def judge(self, exercise: Exercise, document: Document, to_end_only: bool = False) -> Verdict:
        """Try each reading of the notebook until one earns full marks, and keep the best."""
        helpers = helpers_for(exercise, self.workspace, self._passing_answer)
        readings = Readings(Setup(exercise, document.files, helpers), document.cells, to_end_only)
        best: Verdict | None = None
        borrowed, in_calls = "", {}
        for loader in readings:
            with closing(Runner(loader, self.sandbox)) as runner:
                try:
                    mark = self._mark(runner, _may_lose(readings, loader, best))
                except BorrowedError as error:
                    borrowed, mark = borrowed or str(error), None
            in_calls[loader] = runner.obstacles
            if mark:
                mark.notes[:0] = readings.notes(loader, mark.passed)
                best = Verdict(mark, loader)
                if mark.passed:
                    break

        # Beside the untouched stub, `from course_lib import *` is no attempt to cheat.
        is_started = not isinstance(readings.error, NotStartedError)
        if borrowed and is_started and not (best and best.mark.score):
            best = self._flagged_zero(exercise, borrowed)
        best = best or self._no_answer(readings)
        if not best.mark.passed and (obstacles := readings.obstacles(*best, in_calls)):
            best.mark.flag(f"This mark may be too low: {obstacles[0]}.")
        best.mark.notes = [printable(note) for note in best.mark.notes]
        return best

    def judge_saved(self, exercise: Exercise, workspace: Path) -> Iterator[tuple[Path, Verdict]]:
        """Grade each copy of the exercise's notebook that a learner's workspace holds."""
        grader = replace(self, workspace=workspace)
        for path in workspace_copies(workspace, exercise):
            document = read_or_explain(Submission("", exercise, workspace_place(path)))
            yield path, grader.judge_document(exercise, document)

    def beside(self, path: Path) -> "Grader":
        """The grader for a file at `path`, whose earlier answers are in the same workspace."""
        return replace(self, workspace=workspace_around(path)) if classroom_edition() else self

    def checks(self, exercise: Exercise) -> list[tuple[Check, bool]]:
        """Each check to run, and whether it is hidden."""
        hidden = self.private.hidden_checks(exercise) if self.hidden else []
        return [(check, False) for check in exercise.checks] + [(check, True) for check in hidden]

    def _mark(self, runner: Runner, may_lose: float) -> Mark | None:
        """None if this reading has no function, or if it loses more points than `may_lose`."""
        if not runner.has_function():
            return None
        exercise = runner.exercise
        answer = Answer(exercise, runner.run, self.seed or self.private.seed, runner.run_some)
        mark = run_checks(answer, self.checks(exercise), exercise.assignment, may_lose)
        return mark if mark.lost <= may_lose else None

    def _passing_answer(self, exercise: Exercise, workspace: Path) -> OwnAnswer | None:
        for _, (mark, loader) in replace(self, hidden=False).judge_saved(exercise, workspace):
            if mark.passed and loader:
                return loader.as_own_answer()
        return None

    def _no_answer(self, readings: Readings) -> Verdict:
        exercise, error = readings.exercise, readings.error
        if isinstance(error, UnreadableError):
            return self.judge_document(exercise, str(error))
        cause = str(error or "Your function could not be defined.")
        mark = zero_mark(self.checks(exercise), exercise.assignment, cause)
        mark.started = not isinstance(error, NotStartedError)
        mark.notes += readings.notes_without_function()
        return Verdict(mark)

    def _flagged_zero(self, exercise: Exercise, cause: str) -> Verdict:
        mark = zero_mark(self.checks(exercise), exercise.assignment, cause)
        return Verdict(replace(mark, flagged=True))


def _may_lose(readings: Readings, loader: Loader, best: Verdict | None) -> float:
    """How many points a reading can lose and still take the place of the best so far."""
    if best is None:
        return math.inf
    return max(0, best.mark.lost + (0.001 if readings.wins_a_tie(loader, best.loader) else -0.001))
