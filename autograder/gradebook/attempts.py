"""Which of a student's attempts counts.

Every attempt is kept: by `course collect` in collected/replaced/, and by nbgrader in its exchange.
The newest one that holds an answer counts, unless it is late and an earlier one earns more.
"""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from autograder.exercise import Exercise
from autograder.gradebook.autograded import Stored, Trial, work_digest
from autograder.gradebook.course import Course
from autograder.gradebook.receipts import Receipt, read_receipts, replaced_folder
from autograder.gradebook.times import read_timestamp
from autograder.grading.intake.choosing import has_answer
from autograder.grading.intake.files import Document
from autograder.grading.intake.folders import wrong_notebook
from autograder.grading.intake.submission import Submission, read_or_explain

Scores = dict[str, float]  # By cell.


class Attempt(NamedTuple):
    name: str  # Of its folder. It is empty for the attempt in submitted/.
    submission: Submission
    document: Document
    seconds_late: float


class Choice(NamedTuple):
    attempt: Attempt
    reason: str  # Why it is not the attempt in submitted/, if it is not.


class _Kept(NamedTuple):
    name: str
    folder: Path
    receipt: Receipt | None


def holds_answer(document: Document | str, exercise: Exercise) -> bool:
    """False for a damaged file, the untouched stub, a chapter, or another exercise."""
    if isinstance(document, str):
        return False
    return has_answer(document, exercise) and not wrong_notebook(document, exercise)


class Attempts:
    """The gradebook is opened only if some student has more than one attempt."""

    def __init__(self, course: Course) -> None:
        self.course, self.receipts = course, read_receipts(course)

    def has_earlier(self, submission: Submission) -> bool:
        return bool(self._earlier(submission))

    def contenders(self, submission: Submission) -> list[Attempt]:
        """The attempts that could count, oldest first. Empty if the one in submitted/ counts.

        They are the last attempt that was on time, and all that came after it.
        """
        if not (earlier := self._earlier(submission)):
            return []
        student, exercise, path = submission
        newest = _Kept("", path, self.receipts.of(student, exercise.assignment))
        found: list[Attempt] = []
        seen = set()
        for name, folder, receipt in reversed([*earlier, newest]):
            if receipt and receipt.attempt in seen:  # It was collected again, with a correction.
                continue
            work = Submission(student, exercise, folder)
            document = read_or_explain(work)
            if isinstance(document, str) or not holds_answer(document, exercise):
                continue
            if receipt and receipt.attempt:
                seen.add(receipt.attempt)
            found.insert(0, Attempt(name, work, document, self._seconds_late(work, receipt)))
            if not found[0].seconds_late:
                break
        return found if any(attempt.name for attempt in found) else []

    def choose(
        self, contenders: list[Attempt], trials: list[Trial], stored: Stored | None
    ) -> Choice:
        """`trials` has the scores of each contender. `stored` is the mark as it stands."""
        best, best_trial = contenders[0], trials[0]
        reason = "An earlier attempt counts, as the newest one holds no answer."
        for later, trial in zip(contenders[1:], trials[1:], strict=True):
            is_same = work_digest(later.document) == work_digest(best.document)
            for assumed in self._assumptions(best, stored):
                old = self._final_score(best, best_trial, *assumed)
                new = self._final_score(later, trial, *assumed)
                if new < old or (new == old and is_same):
                    reason = (
                        f"An earlier attempt counts, with {old:g} points. A later one came late, "
                        f"and would earn {new:g}."
                    )
                    break
            else:
                best, best_trial = later, trial
        return Choice(best, reason if best.name else "")

    def _assumptions(self, best: Attempt, stored: Stored | None) -> list[tuple[Scores, Scores]]:
        """Marks by hand, and marks for written answers. A late attempt must not lose under any.

        Written answers may earn nothing, or all their points. Marks that were given by hand are
        tried only if they were given for the attempt that would be replaced.
        """
        key = (best.submission.student, best.submission.exercise.assignment)
        points = self._gradebook.points.get(key[1], {})
        settled = self._gradebook.settled.get(key)
        assumptions: list[tuple[Scores, Scores]] = [({}, {}), ({}, points)]
        if settled and stored and stored.work == work_digest(best.document):
            return [*assumptions, (settled.by_hand, {})]
        return assumptions

    def _final_score(
        self, attempt: Attempt, trial: Trial, by_hand: Scores, written: Scores
    ) -> float:
        from autograder.gradebook.scores import late_penalty

        scores = {
            cell: written.get(cell, 0.0) if s is None else s for cell, s in trial.scores.items()
        }
        score, student = sum((scores | by_hand).values()), attempt.submission.student
        penalty = late_penalty(self._gradebook.rule, student, score, attempt.seconds_late)
        return round(score - (penalty or 0.0), 4)

    def _seconds_late(self, work: Submission, receipt: Receipt | None) -> float:
        from autograder.gradebook.scores import seconds_late

        assignment = work.exercise.assignment
        settled = self._gradebook.settled.get((work.student, assignment))
        time, due = self.course.time_of(read_timestamp(work.path)), self._gradebook.due
        return seconds_late(receipt, time, due.get(assignment), settled and settled.extension)

    def _earlier(self, submission: Submission) -> list[_Kept]:
        """Oldest first."""
        student, assignment = submission.student, submission.exercise.assignment
        if replaced := self.receipts.replaced_of(student, assignment):
            folder = replaced_folder(self.course, student, assignment)
            receipts = sorted(replaced.items(), key=lambda item: int(item[0]))
            if all(receipt.attempt for _, receipt in receipts):
                receipts.sort(key=lambda item: item[1].attempt)
            return [_Kept(name, folder / name, receipt) for name, receipt in receipts]
        sent = self._in_exchange.get((student, assignment), [])
        if len(sent) < 2:
            return []
        times = [self.course.time_of(read_timestamp(folder)) for folder in sent]
        collected = self.course.time_of(read_timestamp(submission.path))
        if collected is None or collected not in times:
            return []  # The work in submitted/ did not come through the exchange.
        # Anyone can write to the exchange under any name, so the owner must be the same too.
        owner = sent[times.index(collected)].stat().st_uid
        earlier = [(t, f) for t, f in zip(times, sent, strict=True) if t and t < collected]
        return [_Kept(f.name, f, None) for _, f in sorted(earlier) if f.stat().st_uid == owner]

    @cached_property
    def _in_exchange(self) -> dict[tuple[str, str], list[Path]]:
        """nbgrader names each folder STUDENT+ASSIGNMENT+TIME+RANDOM."""
        found, course_id = defaultdict(list), self.course.config.CourseDirectory.course_id
        with suppress(FileNotFoundError, PermissionError):  # Then nothing was collected from it.
            for folder in (self.course.exchange_folder / course_id / "inbound").iterdir():
                if len(parts := folder.name.rsplit("+", 3)) > 2 and not folder.is_symlink():
                    found[parts[0], parts[1]].append(folder)
        return found

    @cached_property
    def _gradebook(self) -> "_Terms":
        from autograder.gradebook.database import open_gradebook  # These import nbgrader.
        from autograder.gradebook.scores import late_rule, read_points, settle

        with open_gradebook(self.course) as gradebook:
            due = {one.name: one.duedate for one in gradebook.assignments}
            settled, points = settle(gradebook, self.course), read_points(gradebook)
        return _Terms(late_rule(self.course), due, points, settled)


class _Terms(NamedTuple):
    """What the gradebook and the settings say about each attempt's worth."""

    rule: Any
    due: dict[str, Any]
    points: dict[str, Scores]
    settled: dict[tuple[str, str], Any]
