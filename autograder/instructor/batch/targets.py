"""Turning the paths on a command line into submissions, and the course that they belong to."""

from collections.abc import Sequence
from pathlib import Path

from autograder.exercise import UsageError
from autograder.gradebook.course import Course, find_course
from autograder.gradebook.handed_in import survey_course
from autograder.grading.intake.submission import Submission, Survey, survey


def find_targets(paths: Sequence[Path]) -> tuple[list[Submission], Course | None]:
    found, course = survey_targets(paths)
    return found.submissions, course


def survey_targets(paths: Sequence[Path]) -> tuple[Survey, Course | None]:
    """The same, along with all that was handed in there and belongs to no submission."""
    for path in paths:
        if not path.exists():
            raise UsageError(f"There is no file or folder {path}.")
    course = find_course(paths)
    if course is None:
        surveys = {path: survey(path) for path in paths}
        named = (_named(one, p, len(paths)) for p in paths for one in surveys[p].submissions)
        unused = [one for found in surveys.values() for one in found.unused]
        return Survey(list(dict.fromkeys(named)), unused), None

    wanted = [path.resolve() for path in paths]

    def is_wanted(path: Path) -> bool:
        return any(path.is_relative_to(one) or one.is_relative_to(path) for one in wanted)

    submissions, unused = survey_course(course)
    return Survey(
        [one for one in submissions if is_wanted(one.path)],
        [one for one in unused if is_wanted(one.path)],
    ), course


def _named(submission: Submission, path: Path, among: int) -> Submission:
    """Where the layout names no student, several paths are told apart by their own names."""
    return (
        submission._replace(student=str(path))
        if among > 1 and not submission.student
        else submission
    )
