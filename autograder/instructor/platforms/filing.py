"""Filing one student's attempts: the newest answer in submitted/, the rest in collected/replaced/.

Nothing is deleted. `course grade` may still count an earlier attempt if the newest came late.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from autograder.exercise import Exercise
from autograder.gradebook.attempts import holds_answer
from autograder.gradebook.course import Course
from autograder.gradebook.receipts import Plan, Receipt, replaced_folder
from autograder.grading.intake.folders import leaves, may_be_code
from autograder.grading.intake.submission import Submission, read_or_explain

_NO_RECEIPT = Receipt("", "", "", "", None, "")  # For work that was put in submitted/ by hand.


class Outcome(StrEnum):
    NEW = "new"
    UNCHANGED = "unchanged"
    REPLACED = "replaced"
    OLDER = "older"
    NO_ANSWER = "without an answer"


@dataclass(eq=False)
class Work:
    """One attempt, and the folder that it is in now."""

    folder: Path
    receipt: Receipt


class Filing:
    """Nothing on disk changes here. `finish` adds the changes to the plan."""

    def __init__(self, course: Course, exercise: Exercise, student: str, plan: Plan) -> None:
        self.exercise, self.student, self.plan = exercise, student, plan
        self.submitted = course.folder("submitted") / student / exercise.assignment
        self.replaced = replaced_folder(course, student, exercise.assignment)
        receipt = plan.receipts.of(student, exercise.assignment) or _NO_RECEIPT
        self.current = Work(self.submitted, receipt) if self.submitted.exists() else None
        kept = plan.receipts.replaced_of(student, exercise.assignment).items()
        self.others = [Work(self.replaced / name, receipt) for name, receipt in kept]
        self.others = [work for work in self.others if work.folder.exists()]
        self.notes: list[str] = []

    def add(self, new: Work) -> Outcome:
        """File an attempt from the download."""
        current, arrived = self.current, new.receipt
        if current and current.receipt.digest == arrived.digest:
            self._note_lateness(current.receipt, arrived)
            current.receipt = _same_files_again(current.receipt, arrived)
            return Outcome.UNCHANGED
        if known := next((work for work in self.others if _is_same(work.receipt, arrived)), None):
            self.others.remove(known)
            new = Work(known.folder, _same_files_again(known.receipt, arrived))
        if current is None:
            self.current = new
            return Outcome.NEW

        is_older = _is_older(arrived, current.receipt)
        if (self._content(new), not is_older) < (self._content(current), True):
            self.others.append(new)
            if not is_older and current.receipt != _NO_RECEIPT:
                # A platform takes feedback only for what the student handed in last.
                current.receipt = replace(current.receipt, feedback_name=arrived.feedback_name)
            return Outcome.OLDER if is_older else Outcome.NO_ANSWER
        if arrived.attempt and arrived.attempt == current.receipt.attempt:
            # Other files, at the same time: the download and the worksheet may not go together.
            new.receipt = replace(new.receipt, first_attempt="")
        if any(work.receipt.digest == arrived.digest for work in self.others) or known:
            self.notes.append(
                f"These files were collected before. If this download is an old one, collect the "
                f"newest again: {self.student}"
            )
        self.others.append(current)
        self.current = new
        return Outcome.REPLACED

    def finish(self) -> None:
        taken = [int(path.name) for path in self.replaced.glob("*") if path.name.isdecimal()]
        number, kept = max(taken, default=0), {}
        for work in self.others:
            folder = work.folder
            if folder.parent != self.replaced:
                number += 1
                self.plan.moves.append((folder, folder := self.replaced / str(number)))
            kept[folder.name] = work.receipt
        receipts, assignment = self.plan.receipts, self.exercise.assignment
        if kept or receipts.replaced_of(self.student, assignment):
            receipts.replaced.setdefault(assignment, {})[self.student] = kept
        if self.current and self.current.folder != self.submitted:
            self.plan.moves.append((self.current.folder, self.submitted))
        if self.current and self.current.receipt != _NO_RECEIPT:
            receipts.work.setdefault(assignment, {})[self.student] = self.current.receipt

    def _content(self, work: Work) -> tuple[bool, bool]:
        """Whether it holds an answer to this exercise, and whether it holds any code at all."""
        document = read_or_explain(Submission(self.student, self.exercise, work.folder))
        return holds_answer(document, self.exercise), any(map(may_be_code, leaves(work.folder)))

    def _note_lateness(self, old: Receipt, new: Receipt) -> None:
        late = _same_files_again(old, new).seconds_late
        if new.seconds_late and not late:
            self.notes.append(
                f"The same files came again late, and count as on time: {self.student}"
            )
        elif old.seconds_late is not None and bool(late) != bool(old.seconds_late):
            self.notes.append(f"Now counted as {'late' if late else 'on time'}: {self.student}")


def _is_older(new: Receipt, old: Receipt) -> bool:
    """If the platform does not say, what was collected last is the newer."""
    return new.platform == old.platform and "" < new.attempt < old.attempt


def _is_same(kept: Receipt, new: Receipt) -> bool:
    return kept.digest == new.digest and new.attempt in ("", kept.attempt, kept.first_attempt)


def _same_files_again(old: Receipt, new: Receipt) -> Receipt:
    """Handing the same files in again does not make them late. A new due date can."""
    newest = old if _is_older(new, old) else new
    first = old.attempt if old.first_attempt is None else old.first_attempt
    if new.seconds_late is None:  # This time the platform does not say.
        keeps_lateness = True
    else:
        is_later = old.seconds_late is not None and old.seconds_late < new.seconds_late
        keeps_lateness = is_later and "" < first < new.attempt
    return replace(
        newest,
        attempt=newest.attempt or old.attempt,
        seconds_late=old.seconds_late if keeps_lateness else new.seconds_late,
        first_attempt=first if keeps_lateness else new.attempt,
    )
