"""`course build` in an instructor's course: their own exercises, and their edits to ours."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nbgrader.api import MissingEntry

from autograder.authoring.answers import solution_source
from autograder.authoring.exercises import solution_notebook
from autograder.exercise import Exercise, UsageError, all_exercises, unloaded_exercises
from autograder.gradebook.assignments import generate_assignments, generate_trial
from autograder.gradebook.autograded import Release
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.grading.custom_exercises import FOR_STUDENTS, SOLUTION, CustomExercise
from autograder.grading.grader import Grader
from autograder.grading.intake.files import Cell
from autograder.grading.marks import describe_checks
from autograder.grading.private import read_private
from autograder.grading.sandbox.launcher import Sandbox
from course_lib.text_files import write_atomically


def build_material(root: Path, numbers: list[str]) -> Iterator[Path]:
    """Make the students' notebook of each exercise whose name starts with one of these numbers.

    An exercise that is refused stays as it was, and does not stop the others.
    """
    course, wanted = Course(root), tuple(numbers) or ""
    problems = {name: why for name, why in unloaded_exercises().items() if name.startswith(wanted)}
    exercises = [
        exercise
        for exercise in all_exercises()
        if isinstance(exercise, CustomExercise)
        or (course.folder("source") / exercise.assignment).is_dir()
    ]
    names = [*problems, *(exercise.assignment for exercise in exercises)]
    for number in numbers:
        if not any(name.startswith(number) for name in names):
            raise UsageError(f"No exercise of this course starts with {number!r}.")
    for exercise in (one for one in exercises if one.assignment.startswith(wanted)):
        try:
            _build(course, exercise)
        except UsageError as error:
            problems[exercise.assignment] = str(error)
        else:
            yield course.folder("release").relative_to(course.root) / exercise.assignment
    if problems:
        raise UsageError("\n".join(problems.values()))


def _build(course: Course, exercise: Exercise) -> None:
    """All is tried on a copy first, since nbgrader deletes a release before it finds a fault."""
    source, files = course.folder("source") / exercise.assignment, {}
    if isinstance(exercise, CustomExercise):
        _try_solution(exercise, course)
        files = {name: exercise.files[name] for name in exercise.files.keys() & FOR_STUDENTS}
        files[exercise.filename] = solution_notebook(exercise, course.root)
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(source, Path(scratch, exercise.assignment))
        for name, text in files.items():
            write_atomically(copy / name, text)
        check_source(course, exercise, copy.parent)
    for name, text in files.items():
        write_atomically(source / name, text)
    generate_assignments(course, [exercise], force=True)


def check_source(course: Course, exercise: Exercise, sources: Path) -> None:
    """Refuse a notebook that nbgrader could not generate, or that grading could not use."""
    with tempfile.TemporaryDirectory() as scratch:
        generate_trial(course, exercise, sources, Path(scratch))
        cells = json.loads(Release(course, exercise, Path(scratch)).text)["cells"]
    name, gradings = exercise.assignment, [cell["metadata"].get("nbgrader", {}) for cell in cells]
    wanted = {
        (grading["grade_id"], kind)
        for grading in gradings
        for kind in ("grade", "solution", "task")
        if grading.get(kind)
    }
    kinds = ("grade", "solution", "task", "locked")
    wanted |= {(g["grade_id"], "source") for g in gradings if any(map(g.get, kinds))}
    with open_gradebook(course) as gradebook:
        try:
            notebook = gradebook.find_notebook(name, name)
        except MissingEntry:
            return
        graded = {
            (cell.name, kind)
            for kind in ("grade", "solution", "task", "source")
            for cell in getattr(notebook, f"{kind}_cells")
        }
        changed = sorted({repr(cell) for cell, _ in wanted ^ graded})
        if changed and notebook.submissions:
            raise UsageError(
                f"{name} has graded work, so nbgrader cannot add, remove or change the kind of "
                f"these cells: {', '.join(changed)}. Nothing was changed. Either undo that edit in "
                f"solutions/{name}/, or start this assignment's marks again: "
                f"`nbgrader db assignment remove {name} --force`, then `course build {name}` and "
                "`course grade`. That keeps the students' work, but deletes this assignment's "
                "marks by hand, comments, extensions and due date."
            )


def _try_solution(exercise: CustomExercise, course: Course) -> None:
    source, name = solution_source(exercise), f"{exercise.assignment}/{SOLUTION}"
    if "### BEGIN SOLUTION" not in source or "### END SOLUTION" not in source:
        raise UsageError(f"{name} needs the lines ### BEGIN SOLUTION and ### END SOLUTION.")
    with Sandbox() as sandbox:
        grader = Grader(sandbox, private=read_private(course.private_folder))
        mark = grader.grade(exercise, [Cell(1, source)])
    if not mark.passed:
        feedback = describe_checks(mark.checks, mark.notes).text
        raise UsageError(f"{name} does not pass its own checks.\n{feedback}")
