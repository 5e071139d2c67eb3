"""What a course's submitted/ holds for grading. `course grade` and the exports must agree on it."""

import hashlib
from itertools import islice
from pathlib import Path

from autograder.exercise import Exercise
from autograder.gradebook.autograded import work_digest
from autograder.gradebook.course import Course
from autograder.gradebook.receipts import finish_collecting, read_receipts
from autograder.gradebook.times import TIMESTAMP_FILE, read_timestamp
from autograder.grading.intake.files import MAX_MEGABYTES, Document
from autograder.grading.intake.submission import (
    MAX_FILES,
    Submission,
    Survey,
    Unused,
    files_in,
    survey_class,
)


def survey_course(course: Course) -> Survey:
    finish_collecting(course)
    folder = course.folder("submitted")
    everything = survey_class(folder) if folder.is_dir() else Survey([], [])
    excluded = course.excluded_students()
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


def submission_digest(folder: Path, document: Document | str) -> str:
    """Changes with the text of the work, with any file beside it, and with its time."""
    digest = hashlib.sha256(work_digest(document).encode())
    for name, data in files_beside(folder).items():
        digest.update(f"{name!a} {len(data)}".encode() + data)
    return digest.hexdigest()


def files_beside(folder: Path) -> dict[str, bytes]:
    """What nbgrader copies beside the notebook, as far as the size limit goes."""
    room, files = MAX_MEGABYTES << 20, {}
    for file in islice(files_in(folder), MAX_FILES):
        name = file.relative_to(folder)
        if any(part.endswith(".ipynb") or part == "feedback" for part in name.parts):
            continue
        try:
            if (size := file.stat().st_size) <= room:
                files[name.as_posix()], room = file.read_bytes(), room - size
        except OSError:
            continue
    if timestamp := read_timestamp(folder):
        files[TIMESTAMP_FILE] = timestamp.encode()
    return files
