"""`course build` in an instructor's course: their own exercises, and their edits to ours."""

from collections.abc import Iterator
from pathlib import Path

from autograder.authoring.answers import solution_source
from autograder.authoring.exercises import solution_notebook
from autograder.exercise import UsageError, all_exercises
from autograder.gradebook.assignments import generate_assignments
from autograder.gradebook.autograded import Release
from autograder.gradebook.course import Course
from autograder.grading.custom_exercises import FOR_STUDENTS, SOLUTION, CustomExercise
from autograder.grading.grader import Grader
from autograder.grading.intake.files import Cell
from autograder.grading.marks import describe_checks
from autograder.grading.private import read_private
from autograder.grading.sandbox.launcher import Sandbox
from course_lib.text_files import write_atomically


def build_material(root: Path, numbers: list[str]) -> Iterator[Path]:
    """Make the students' notebook of each exercise whose name starts with one of these numbers."""
    course = Course(root)
    sources = course.folder("source")
    exercises = [
        exercise
        for exercise in all_exercises()
        if isinstance(exercise, CustomExercise) or (sources / exercise.assignment).is_dir()
    ]
    for number in numbers:
        if not any(exercise.assignment.startswith(number) for exercise in exercises):
            raise UsageError(f"No exercise of this course starts with {number!r}.")
    for exercise in exercises:
        if not exercise.assignment.startswith(tuple(numbers) or ""):
            continue
        if isinstance(exercise, CustomExercise):
            _try_solution(exercise, course)
            folder = sources / exercise.assignment
            write_atomically(folder / exercise.filename, solution_notebook(exercise, course.root))
            for name in exercise.files.keys() & FOR_STUDENTS:
                write_atomically(folder / name, exercise.files[name])
        generate_assignments(course, [exercise], force=True)
        Release(course, exercise)  # Refuses now what grading would refuse later.
        yield course.folder("release").relative_to(course.root) / exercise.assignment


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
