"""The steps that put this grader inside stock `nbgrader autograde`, feedback and export.

An assignment that is not one of the course's exercises takes nbgrader's usual steps instead.
"""

import atexit
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.converters import Autograde
from nbgrader.plugins import CsvExportPlugin
from nbgrader.preprocessors import (
    Execute,
    GetGrades,
    IgnorePattern,
    LimitOutput,
    NbGraderPreprocessor,
)

from autograder.exercise import Exercise, all_exercises
from autograder.gradebook.autograded import Release
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.gradebook.scores import settle
from autograder.grading.grader import Grader
from autograder.grading.intake.submission import Submission, read_or_explain
from autograder.grading.private import read_private
from autograder.grading.sandbox.launcher import Sandbox

Processed = tuple[NotebookNode, dict[str, Any]]


class GradeExercise(NbGraderPreprocessor):  # type: ignore[misc]
    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
        course = _course(self)  # First, since it may have exercises of its own.
        exercise = _exercise(resources)
        if exercise is None:
            usual = Autograde.class_traits()["sanitize_preprocessors"].default()
            return _run(usual, self, nb, resources)
        grader = Grader(_sandbox(), private=read_private(course.private_folder))
        if obstacle := grader.sandbox.obstacle():
            self.log.warning("Student code is not confined: %s.", obstacle)
        folder = Path(resources["metadata"]["path"])
        student = resources["nbgrader"]["student"]
        document = read_or_explain(Submission(student, exercise, folder))
        mark = grader.grade_document(exercise, document, student)
        release = Release(course, exercise)
        release.note_version(document, mark)
        for note in mark.notes:
            self.log.warning("%s", note)
        notebook, _ = release.graded(document, mark)
        return nbformat.v4.to_notebook(nbformat.from_dict(notebook)), resources


class ExecuteOtherAssignment(NbGraderPreprocessor):  # type: ignore[misc]
    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
        steps = [] if _exercise(resources) else [Execute, IgnorePattern, LimitOutput]
        return _run(steps, self, nb, resources)


class GetSettledGrades(GetGrades):  # type: ignore[misc]
    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
        course = _course(self)
        with open_gradebook(course) as gradebook:
            settle(gradebook, course, resources["nbgrader"]["student"])
        processed: Processed = super().preprocess(nb, resources)
        return processed


class SettledCsvExport(CsvExportPlugin):  # type: ignore[misc]
    def export(self, gradebook: Any) -> None:
        settle(gradebook, _course(self))
        super().export(gradebook)


def _course(step: Any) -> Course:
    return Course(Path(step.config.CourseDirectory.get("root", ".")))


def _exercise(resources: dict[str, Any]) -> Exercise | None:
    names = {resources["nbgrader"]["assignment"], resources["nbgrader"]["notebook"]}
    return next((exercise for exercise in all_exercises() if names == {exercise.assignment}), None)


def _run(steps: list[Any], parent: Any, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
    for step in steps:
        nb, resources = step(parent=parent)(nb, resources)
    return nb, resources


@cache
def _sandbox() -> Sandbox:
    sandbox = Sandbox()
    atexit.register(sandbox.close)
    return sandbox
