"""`nbgrader generate_assignment`, without starting a process for each assignment."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory

from autograder.exercise import Exercise, UsageError
from autograder.gradebook.course import Course

QUIET = logging.Logger("nbgrader", logging.ERROR)


def generate_assignments(
    course: Course, exercises: Sequence[Exercise], release: Path | None = None, force: bool = False
) -> None:
    """Enter each exercise in the gradebook and write its stub. Only `force` replaces a stub."""
    for exercise in exercises:
        folders = CourseDirectory(config=course.config, assignment_id=exercise.assignment)
        if release is not None:
            folders.release_directory = str(release)
        _generate(folders, config=course.config, force=force)


def generate_trial(course: Course, exercise: Exercise, source: Path, release: Path) -> None:
    """Write the stub from and to these folders. The course and its gradebook stay as they are."""
    folders = CourseDirectory(config=course.config, assignment_id=exercise.assignment)
    folders.source_directory, folders.release_directory = str(source), str(release)
    config = deepcopy(course.config)
    config.SaveCells.enabled = False
    _generate(folders, config=config, no_database=True)


def _generate(folders: Any, **options: Any) -> None:
    log, errors = logging.Logger("nbgrader", logging.ERROR), BufferingHandler(1_000)
    log.addHandler(errors)
    try:
        GenerateAssignment(folders, log=log, **options).start()
    except NbGraderException as error:
        # nbgrader logs the cause as a traceback, and raises an error that only points to the log.
        messages = (record.getMessage().strip() for record in errors.buffer)
        causes = [text.splitlines()[-1] for text in messages if text.startswith("Traceback")]
        cause = causes[0] if causes else error
        raise UsageError(f"nbgrader cannot generate {folders.assignment_id}: {cause}") from error
