"""The one engine behind the check cell, `course check`, `course grade`, pytest and nbgrader."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from autograder.answer import Answer, CheckFailed
from autograder.exercise import Check, Exercise
from autograder.grading.earlier_answers import helpers_for
from autograder.grading.feedback import printable
from autograder.grading.intake.files import Cell, Document, UnreadableError
from autograder.grading.intake.program import NotStartedError
from autograder.grading.intake.submission import Submission, read_or_explain
from autograder.grading.loader import Loader
from autograder.grading.marks import CheckResult, Mark
from autograder.grading.private import Private
from autograder.grading.readings import Readings
from autograder.grading.runner import Allowance, Runner
from autograder.grading.sandbox.channel import BorrowedError
from autograder.grading.sandbox.launcher import Sandbox
from autograder.layout import classroom_edition, workspace_around
from course_lib.locks import grading
from course_lib.visuals.html import Html, paragraph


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

    def grade(self, exercise: Exercise, cells: Sequence[Cell], student: str = "") -> Mark:
        return self.judge(exercise, cells, student).mark

    @grading()
    def judge(
        self,
        exercise: Exercise,
        cells: Sequence[Cell],
        student: str = "",
        to_end_only: bool = False,
    ) -> Verdict:
        """The best mark that any reading of the cells earns."""
        readings = Readings(exercise, cells, lambda: helpers_for(self, exercise), to_end_only)
        best: Verdict | None = None
        borrowed, limits_met = "", []
        for loader in readings:
            # Of two equal marks, a full run's says what the student saw in their own kernel.
            wins_a_tie = best is not None and readings.replaces_quick(loader, best.loader)
            may_lose = -1 if readings.is_shortcut(loader) else _may_lose(best, wins_a_tie)
            try:
                with closing(Runner(exercise, loader, self.sandbox, Allowance())) as runner:
                    mark = self._mark(runner, student, may_lose)
            except BorrowedError as error:
                borrowed, mark = borrowed or str(error), None
            limits_met += runner.limits_met + readings.limits_met(loader)
            if mark:
                mark.notes[:0] = readings.notes(loader, mark.passed)
                best = Verdict(mark, loader)
                if mark.passed:
                    break
        if borrowed and not (best and best.mark.score):
            cause = f"The answer calls the library's own {borrowed}, so it earns nothing."
            best = Verdict(self._zero(exercise, cause, student, flagged=True))
        best = best or Verdict(self._no_answer(readings, student))
        if limits_met and not best.mark.passed:
            best.mark.notes += [f"This mark may be too low: {limits_met[0]}."]
            best.mark.flagged = True
        best.mark.notes = [printable(note) for note in best.mark.notes]
        return best

    def grade_document(self, exercise: Exercise, document: Document | str, student: str) -> Mark:
        return self.judge_document(exercise, document, student).mark

    def judge_document(
        self, exercise: Exercise, document: Document | str, student: str = ""
    ) -> Verdict:
        """`document` is what `read_or_explain` gave. One that is unreadable gets 0 and a flag."""
        if isinstance(document, str):
            cause = f"Nothing could be graded: {document}."
            return Verdict(self._zero(exercise, cause, student, flagged=True))
        verdict = self.judge(exercise, document.cells, student)
        verdict.mark.notes[:0] = map(printable, document.notes)
        verdict.mark.flagged |= document.rivalled and not verdict.mark.passed
        return verdict

    def grade_submission(self, submission: Submission) -> Mark:
        document = read_or_explain(submission)
        return self.beside(submission.path).grade_document(
            submission.exercise, document, submission.student
        )

    def beside(self, path: Path) -> "Grader":
        """The grader for a file at `path`, whose earlier answers are in the same workspace."""
        return replace(self, workspace=workspace_around(path)) if classroom_edition() else self

    def checks(self, exercise: Exercise) -> list[tuple[Check, bool]]:
        """Each check to run, and whether it is hidden."""
        hidden = self.private.hidden_checks(exercise) if self.hidden else []
        return [(check, False) for check in exercise.checks] + [(check, True) for check in hidden]

    def _mark(self, runner: Runner, student: str, may_lose: float) -> Mark | None:
        """None if this reading has no function, or as soon as it has lost more than `may_lose`."""
        if not runner.has_function():
            return None
        exercise = runner.exercise
        answer = Answer(exercise, runner.run, self.seed or self.private.seed, runner.run_some)
        mark = Mark(student, exercise.assignment, [], figures=answer.figures)
        for check, hidden in self.checks(exercise):
            failure = None
            try:
                check.rule(answer)
            except CheckFailed as error:
                failure = error.feedback
            except (BorrowedError, OSError):
                raise
            except Exception as error:  # A strange result must not stop the batch.
                failure = paragraph("What your function returned could not be judged.")
                mark.notes.append(f"The check {check.name!r} met a {type(error).__name__}.")
                mark.flagged = True
            mark.checks.append(_result(check, hidden, failure))
            if failure is not None and mark.max_score - mark.score > may_lose:
                return None
        return mark

    def _no_answer(self, readings: Readings, student: str) -> Mark:
        exercise, error = readings.exercise, readings.error
        if isinstance(error, UnreadableError):
            return self.grade_document(exercise, str(error), student)
        mark = self._zero(exercise, str(error or "Your function could not be defined."), student)
        mark.started = not isinstance(error, NotStartedError)
        mark.notes += readings.notes_without_function()
        return mark

    def _zero(self, exercise: Exercise, cause: str, student: str, flagged: bool = False) -> Mark:
        failure = paragraph(printable(cause))
        results = [_result(check, hidden, failure) for check, hidden in self.checks(exercise)]
        return Mark(student, exercise.assignment, results, [failure.text], flagged)


def _may_lose(best: Verdict | None, wins_a_tie: bool) -> float:
    """How many points a reading can lose and still take the place of the best so far."""
    if best is None:
        return math.inf
    return best.mark.max_score - best.mark.score + (0.001 if wins_a_tie else -0.001)


def _result(check: Check, hidden: bool, failure: Html | None) -> CheckResult:
    if failure is None:
        return CheckResult(check.name, check.points, check.points, hidden)
    text, html = printable(failure.text), printable(failure.html)
    return CheckResult(check.name, 0.0, check.points, hidden, text, html)
