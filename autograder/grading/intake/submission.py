"""Finding submissions: in a file, a learner's workspace, or a folder of STUDENT/ASSIGNMENT/FILE."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from autograder.exercise import Exercise, UsageError, all_exercises
from autograder.feedback import printable
from autograder.grading.intake.choosing import (
    MAX_ENTRIES,
    MAX_FILES,
    choose_document,
    has_answer,
    with_files_beside,
)
from autograder.grading.intake.files import Document, UnreadableError, read_document
from autograder.grading.intake.folders import (
    EXCHANGE_FILES,
    entries,
    exercise_named,
    exercises_in,
    is_folder,
    is_plain_file,
    leaves,
    may_be_code,
    why_not_code,
)

__all__ = [
    "MAX_FILES",
    "Submission",
    "Survey",
    "Unused",
    "class_submissions",
    "exercise_named",
    "files_in",
    "find_submissions",
    "read_or_explain",
    "survey",
    "survey_class",
    "workspace_copies",
    "workspace_place",
]
_COURSES_OWN = {"solutions", "source", "autograded"}


class Submission(NamedTuple):
    """`path` is a file, or a folder that should hold one."""

    student: str
    exercise: Exercise
    path: Path


class Unused(NamedTuple):
    """Something handed in that belongs to no submission. `student` is empty if nobody's."""

    student: str
    path: Path
    reason: str
    assignment: str = ""  # Given where the same path may count for another one.

    def __str__(self) -> str:
        which = f" as {self.assignment}" if self.assignment else ""
        return printable(_as_text(f"{self.path} was not graded{which}: {self.reason}."))


class Survey(NamedTuple):
    """What is unused inside a submission is not listed here, but in the notes of its mark."""

    submissions: list[Submission]
    unused: list[Unused]


def find_submissions(path: Path) -> list[Submission]:
    return survey(path).submissions


def class_submissions(folder: Path) -> list[Submission]:
    return survey_class(folder).submissions


def survey(path: Path) -> Survey:
    if path.is_file():
        return Survey([Submission("", exercise, path) for exercise in _exercises_of(path)], [])
    if not path.is_dir():
        raise UsageError(f"There is no file or folder {path}.")
    if (path / "submitted").is_dir():
        return survey_class(path / "submitted")
    if exercise := exercise_named(path.resolve().name):
        return Survey([Submission("", exercise, path)], [])
    copies = [(e, copy) for e in all_exercises() for copy in workspace_copies(path, e)]
    if copies:
        return Survey([Submission("", e, workspace_place(copy)) for e, copy in copies], [])
    if (found := survey_class(path)).submissions or (
        found := _survey_student("", path)
    ).submissions:
        return found
    raise UsageError(
        f"{path} holds no submissions. Give a notebook, a workspace, or a folder laid out as "
        "STUDENT/ASSIGNMENT/FILE."
    )


def workspace_copies(workspace: Path, exercise: Exercise) -> list[Path]:
    """The learner's notebook: in exercises/, or at the top, where nbgrader may fetch it."""
    folders = (workspace / "exercises" / exercise.assignment, workspace / exercise.assignment)
    return [path for folder in folders if (path := folder / exercise.filename).is_file()]


def workspace_place(copy: Path) -> Path:
    """The notebook, or its folder if the answer might be in a copy made with Save As."""
    return copy.parent if sum(map(may_be_code, entries(copy.parent))) > 1 else copy


def survey_class(folder: Path) -> Survey:
    found = Survey([], [])
    for entry in entries(folder):
        if not entry.is_dir():
            found.unused.append(Unused("", entry, "it is not inside a student's folder"))
        elif entry.is_symlink() and _leads_to_others_work(entry):
            found.unused.append(
                Unused("", entry, "it is a link to work that is not this student's")
            )
        else:
            submissions, unused = _survey_student(_as_text(entry.name), entry)
            found.submissions.extend(submissions)
            found.unused.extend(unused)
    found.submissions.sort(key=lambda one: (one.student, one.exercise.assignment))
    return found


def _leads_to_others_work(link: Path) -> bool:
    target, class_folder = link.resolve(), link.parent.resolve()
    if target.is_relative_to(class_folder) or class_folder.is_relative_to(target):
        return True
    beyond = target.parts[len(Path(os.path.commonpath([target, class_folder])).parts) :]
    return bool(_COURSES_OWN.intersection(beyond))


def _survey_student(student: str, folder: Path) -> Survey:
    places = _named_places(folder)
    owners = {place: exercise for exercise, place in places.items()}
    strays: dict[Exercise, dict[Path, bool]] = {}  # Whether each file holds an answer.
    reasons: dict[Path, str] = {}
    files = list(islice(leaves(folder), MAX_ENTRIES + 1))
    if len(files) > MAX_ENTRIES:
        reasons[files.pop()] = f"it and all after it are past the limit of {MAX_ENTRIES:,} files"
    for file in files:
        owner = next((owners[path] for path in (file, *file.parents) if path in owners), None)
        if (owner and file.name == owner.filename) or file.name in EXCHANGE_FILES:
            continue
        exercises, reason = _recognise(file)
        for exercise in exercises.keys() - {owner}:
            strays.setdefault(exercise, {})[file] = exercises[exercise]
        if owner is None and not exercises:
            reasons[file] = reason

    for exercise, work in strays.items():
        answered = [file for file in work if work[file]]
        if exercise not in places or (answered and not _is_answered(exercise, places[exercise])):
            if exercise in places:
                reasons[places[exercise]] = f"it holds no answer, and {answered[0].name} does"
            places[exercise] = _place_for(answered or list(work), folder)
        for file in work:
            if not file.is_relative_to(place := places[exercise]):
                reasons[file] = f"{place.relative_to(folder)} was graded for {exercise.assignment}"
    if not files and not places:
        reasons[folder] = "the folder is empty, or cannot be opened"
    return Survey(
        [Submission(student, exercise, place) for exercise, place in places.items()],
        [
            Unused(student, path, reason)
            for path, reason in reasons.items()
            if not any(path.is_relative_to(place) for place in places.values())
        ],
    )


def _named_places(folder: Path) -> dict[Exercise, Path]:
    """A folder or file with an exercise's name, at the top or as in a workspace."""
    candidates = entries(folder)
    candidates += entries(folder / "exercises") if is_folder(folder / "exercises") else []
    places: dict[Exercise, Path] = {}
    # Of `03_trim_history` and `03_trim_history (1)`, the exact name counts.
    for place in sorted(candidates, key=lambda place: (not is_folder(place), len(place.name))):
        if (exercise := exercise_named(place.name)) and (is_folder(place) or may_be_code(place)):
            places.setdefault(exercise, place)
    return places


def _recognise(file: Path) -> tuple[dict[Exercise, bool], str]:
    """The exercises in a file and whether each is answered, or else why there are none."""
    if not may_be_code(file):
        return {}, why_not_code(file)
    try:
        document = read_document(file)
    except UnreadableError as error:
        named = exercise_named(file.name)
        return {named: False} if named else {}, str(error)
    answered = {e: has_answer(document, e) for e in exercises_in(document, file)}
    return answered, "it has neither the name nor the function of any exercise"


def _is_answered(exercise: Exercise, place: Path) -> bool:
    document = read_or_explain(Submission("", exercise, place))
    return not isinstance(document, str) and has_answer(document, exercise)


def _place_for(files: list[Path], student_folder: Path) -> Path:
    """A folder where there is one of their own, as it may hold the time of handing in."""
    around = Path(os.path.commonpath([file.parent for file in files]))
    if len(files) == 1 and around == student_folder and not (around / "timestamp.txt").exists():
        return files[0]
    return around


def _as_text(name: str) -> str:
    """An archive may bring a name that is not valid text, and no gradebook takes that."""
    return name.encode(errors="backslashreplace").decode()


def _exercises_of(file: Path) -> list[Exercise]:
    """By the file's name, else its content, else its folder's name."""
    if exercise := exercise_named(file.name):
        return [exercise]
    by_folder = exercise_named(file.resolve().parent.name)
    try:
        if found := exercises_in(read_document(file), file.resolve()):
            return found
    except UnreadableError as error:
        if not by_folder:
            raise UsageError(f"{error}.") from error
    if not by_folder:
        raise UsageError(f"{file} has neither the name nor the function of any exercise.")
    return [by_folder]


def read_or_explain(submission: Submission) -> Document | str:
    """The one file to grade, or the reason why there is none."""
    student, exercise, path = submission
    try:
        if not path.is_file():
            return choose_document(path, exercise)
        document = read_document(path)
        # A single file may lie anywhere, such as in Downloads. What is beside it is not its own.
        if student or exercise_named(path.resolve().parent.name):
            document = with_files_beside(document, path)
    except UnreadableError as error:
        return str(error)
    except OSError as error:
        return f"the folder cannot be read: {error.strerror}"
    if path.name != exercise.filename:
        note = f"{path.name} was graded, though the name should be {exercise.filename}."
        document.notes.insert(0, note)
    return document


def files_in(folder: Path, depth: int = 3) -> Iterator[Path]:
    """Plain files only, and no hidden one."""
    for path in filter(is_plain_file, leaves(folder, depth)):
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path
