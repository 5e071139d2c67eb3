"""What `course collect` learned from a learning platform, and the gradebook has no place for.

It is kept outside submitted/, where a student's own upload could forge it. The receipts, the
gradebook's students and the folders must change together. So a run first writes a plan of all its
changes, and if it is killed, the next command finishes that plan.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from autograder.exercise import UsageError
from autograder.gradebook.course import Course
from course_lib.text_files import write_atomically

FORMAT_VERSION = 1
_PLAN = Path("incoming", "plan.json")


@dataclass
class Receipt:
    """One student's collected attempt at one assignment."""

    platform: str
    account: str  # The platform's number or username for the student.
    feedback_name: str  # The path in a zip by which the platform knows whose feedback it is.
    attempt: str  # Sorts a later attempt after an earlier one. Empty if that is not known.
    seconds_late: float | None  # None if the platform does not say.
    digest: str  # Of the files as they came, so that a repair by hand is not undone.
    # If the same files came more than once: the attempt that `seconds_late` is about.
    first_attempt: str | None = None


@dataclass
class Receipts:
    # By assignment, then by student.
    work: dict[str, dict[str, Receipt]] = field(default_factory=dict)
    # By platform, then by account: the student. Moodle's numbers last for one assignment only.
    accounts: dict[str, dict[str, str]] = field(default_factory=dict)
    # By assignment, by student, and by the name of the folder in collected/replaced/.
    replaced: dict[str, dict[str, dict[str, Receipt]]] = field(default_factory=dict)
    # By assignment: the maximum grade in its Moodle worksheet.
    moodle_maximum: dict[str, float] = field(default_factory=dict)

    def of(self, student: str, assignment: str, attempt: str = "") -> Receipt | None:
        """For the work in submitted/, or for the replaced attempt with this name."""
        if attempt:
            return self.replaced_of(student, assignment).get(attempt)
        return self.work.get(assignment, {}).get(student)

    def replaced_of(self, student: str, assignment: str) -> dict[str, Receipt]:
        return self.replaced.get(assignment, {}).get(student, {})

    def students(self, platform: str, assignment: str = "") -> dict[str, str]:
        """The student who has each account."""
        replaced = self.replaced.get(assignment, {}).items()
        receipts = [(student, one) for student, own in replaced for one in own.values()]
        receipts += self.work.get(assignment, {}).items()
        here = {one.account: student for student, one in receipts if one.platform == platform}
        return self.accounts.get(platform, {}) | here


def replaced_folder(course: Course, student: str, assignment: str) -> Path:
    """It holds a numbered folder for each attempt that is not the one in submitted/."""
    return course.collected_folder / "replaced" / student / assignment


def read_receipts(course: Course) -> Receipts:
    path = course.collected_folder / "receipts.json"
    if not path.is_file():
        return Receipts()
    try:
        record = json.loads(path.read_bytes())
        if record["version"] != FORMAT_VERSION:
            raise UsageError(f"{path} was written by a newer version of the course.")
        work = {name: _receipts(group) for name, group in record["work"].items()}
        replaced = {
            name: {student: _receipts(own) for student, own in group.items()}
            for name, group in record.get("replaced", {}).items()
        }
        return Receipts(work, record["accounts"], replaced, record.get("moodle_maximum", {}))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(
            f"{path} is damaged ({error}). Restore it, or delete it and collect everything again."
        ) from error


def _receipts(records: dict[str, Any]) -> dict[str, Receipt]:
    return {key: Receipt(**record) for key, record in records.items()}


@dataclass
class Plan:
    """All that one run of `course collect` changes."""

    receipts: Receipts
    students: list[dict[str, str | None]] = field(default_factory=list)  # Rows of the gradebook.
    moves: list[tuple[Path, Path]] = field(default_factory=list)  # Folders: from where, to where.

    def save(self, course: Course) -> None:
        """From now on, the plan will be carried out even if this process is killed."""
        moves = [[os.path.relpath(path, course.root) for path in move] for move in self.moves]
        receipts = {"version": FORMAT_VERSION, **asdict(self.receipts)}
        plan = {"receipts": receipts, "students": self.students, "moves": moves}
        course.share((course.collected_folder / _PLAN).parent)
        write_atomically(course.collected_folder / _PLAN, json.dumps(plan))


@contextmanager
def collecting(course: Course) -> Iterator[Path]:
    """Gives an empty folder to unpack into. At the end, any plan that was saved is carried out."""
    from filelock import FileLock

    incoming = (course.collected_folder / _PLAN).parent
    course.collected_folder.mkdir(exist_ok=True)
    with FileLock(course.collected_folder / ".lock", mode=0o666):
        _carry_out_plan(course)
        incoming.mkdir()
        try:
            yield incoming
        finally:
            _carry_out_plan(course)


def finish_collecting(course: Course) -> None:
    """Finish what a killed `course collect` began."""
    if (course.collected_folder / _PLAN).is_file():
        with collecting(course):
            pass


def _carry_out_plan(course: Course) -> None:
    """Each step is safe to repeat."""
    path = course.collected_folder / _PLAN
    if path.is_file():
        from autograder.gradebook.database import save_students  # It imports nbgrader.

        plan = json.loads(path.read_bytes())
        save_students(course, plan["students"])
        for source, target in ((course.root / a, course.root / b) for a, b in plan["moves"]):
            if source.exists() and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(source, target)
            course.share(target)
        receipts = course.collected_folder / "receipts.json"
        write_atomically(receipts, json.dumps(plan["receipts"], indent=1))
        course.share(receipts)
        path.unlink()
    if path.parent.exists():
        shutil.rmtree(path.parent)
