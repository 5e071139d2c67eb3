"""What a course's submitted/ holds for grading. `course grade` and the exports must agree on it."""

import hashlib
from pathlib import Path

from autograder.exercise import Exercise
from autograder.gradebook.course import Course
from autograder.gradebook.receipts import read_receipts
from autograder.grading.intake.files import Document
from autograder.grading.intake.submission import Submission, Survey, Unused, survey_class
from course_lib.text_files import encoding_of

TIMESTAMP_FILE = "timestamp.txt"


def survey_course(course: Course) -> Survey:
    folder = course.folder("submitted")
    everything = survey_class(folder) if folder.is_dir() else Survey([], [])
    excluded = set(course.config.CourseDirectory.get("student_id_exclude", "").split(",")) - {""}
    found = Survey([], [one for one in everything.unused if one.student not in excluded])
    receipts = read_receipts(course)
    # One student's stray notebook must not stop the class. If all are strays, `Release` refuses.
    exercises = {submission.exercise for submission in everything.submissions}
    taught = {exercise for exercise in exercises if _is_in(course, exercise)} or exercises

    for student, exercise, path in everything.submissions:
        if student in excluded:
            continue
        name, place = exercise.assignment, "".join(path.relative_to(folder).parts[1:2])
        if exercise not in taught:
            reason = f"{name} is not in this course, and `course init . --instructor` adds it"
            found.unused.append(Unused(student, path, reason, name))
        elif place != name and receipts.of(student, place):
            # The platform would not know that it is late.
            reason = f"it holds work for {name}, and counts only for {place}"
            found.unused.append(Unused(student, path, reason, name))
            if (own := folder / student / name).is_dir():
                found.submissions.append(Submission(student, exercise, own))
        else:
            found.submissions.append(Submission(student, exercise, path))
    return found


def _is_in(course: Course, exercise: Exercise) -> bool:
    steps = ("source", "release")
    return any((course.folder(step) / exercise.assignment).is_dir() for step in steps)


def work_digest(document: Document | str) -> str:
    """Only the text of the cells counts, so running a notebook again does not change it."""
    texts = [] if isinstance(document, str) else [cell.source for cell in document.cells]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()


def is_new_work(folder: Path, document: Document | str, autograded: Path, digest: str) -> bool:
    """`digest` is the graded work's. Version 0.1 kept none, which leaves only the times."""
    other_time = read_timestamp(folder) != read_timestamp(autograded)
    return other_time or digest not in ("", work_digest(document))


def read_timestamp(folder: Path) -> str:
    path = folder / TIMESTAMP_FILE
    try:
        if path.is_symlink() or not path.is_file():
            return ""
        with path.open("rb") as file:
            data = file.read(200)
    except OSError:
        return ""
    return data.decode(encoding_of(data), errors="replace").strip()
