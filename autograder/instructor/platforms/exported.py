"""What `course export` has written for each platform, so that it replaces only its own marks."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from autograder.exercise import UsageError
from autograder.gradebook.course import Course
from course_lib.text_files import write_atomically

FORMAT_VERSION = 1


class Entry(NamedTuple):
    """The last mark that was written for one student and assignment."""

    mark: float
    # The mark of ours that it replaced, and a digest of the whole column at that time. While the
    # column is still the same, the file has not been imported, and that mark is still ours.
    replaced: float | None = None
    column: str = ""

    def is_ours(self, value: float, column: str) -> bool:
        not_imported = column == self.column and is_same_mark(value, self.replaced)
        return not_imported or is_same_mark(value, self.mark)


def is_same_mark(value: float, other: float | None) -> bool:
    """Platforms round a mark to two decimals."""
    return other is not None and abs(value - other) < 0.00501


@dataclass
class Exported:
    """For one format. With `overwrite`, marks that are not ours are replaced too."""

    overwrite: bool = False
    # By assignment, then by student.
    entries: dict[str, dict[str, Entry]] = field(default_factory=dict)

    def of(self, assignment: str) -> dict[str, Entry]:
        return self.entries.setdefault(assignment, {})


def read_exported(course: Course, form: str, overwrite: bool) -> Exported:
    path = course.collected_folder / f"exported-{form}.json"
    if not path.is_file():
        return Exported(overwrite)
    try:
        record = json.loads(path.read_bytes())
        if record["version"] != FORMAT_VERSION:
            raise UsageError(f"{path} was written by a newer version of the course.")
        entries = {
            assignment: {student: Entry(**entry) for student, entry in group.items()}
            for assignment, group in record["marks"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is damaged ({error}). Restore it, or delete it.") from error
    return Exported(overwrite, entries)


def write_exported(course: Course, form: str, exported: Exported) -> None:
    marks = {
        assignment: {student: entry._asdict() for student, entry in group.items()}
        for assignment, group in exported.entries.items()
    }
    path = course.collected_folder / f"exported-{form}.json"
    write_atomically(path, json.dumps({"version": FORMAT_VERSION, "marks": marks}, indent=1))
    course.share(path)
