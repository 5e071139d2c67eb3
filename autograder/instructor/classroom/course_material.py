"""An instructor's versions of the exercises, and their own, as files of the edition."""

from pathlib import Path

from autograder.exercise import UsageError, all_exercises, unloaded_exercises
from autograder.gradebook.course import open_course
from autograder.grading.custom_exercises import CustomExercise
from autograder.learner.releases import released_files


def course_files(root: Path) -> dict[str, bytes]:
    """What the course would release, by its path in the edition."""
    course, files = open_course(root), {}
    for name, problem in unloaded_exercises().items():
        if (course.folder("release") / name).is_dir():  # Or the edition would lack it.
            raise UsageError(problem)
    for exercise in all_exercises():
        folder = course.folder("release") / exercise.assignment
        if isinstance(exercise, CustomExercise) and not (folder / exercise.filename).is_file():
            raise UsageError(f"{folder} is missing. Run `course build` in {course.root} first.")
        for path in released_files(folder):
            name = path.relative_to(folder).as_posix()
            files[f"exercises/{exercise.assignment}/{name}"] = path.read_bytes()
    return files
