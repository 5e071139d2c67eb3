"""The steps that put this grader inside nbgrader's own commands.

An assignment that is not one of the course's exercises takes nbgrader's usual steps instead.
"""

import sys
from functools import wraps
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.converters import Autograde, GenerateAssignment, NbGraderException
from nbgrader.plugins import CsvExportPlugin
from nbgrader.preprocessors import (
    AssignLatePenalties,
    Execute,
    GetGrades,
    IgnorePattern,
    LimitOutput,
    NbGraderPreprocessor,
    SaveAutoGrades,
)

from autograder.exercise import Exercise, UsageError, all_exercises, unloaded_exercises
from autograder.gradebook.autograded import show_checks
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.gradebook.receipts import finish_collecting
from autograder.gradebook.scores import read_points, settle
from autograder.grading.intake.submission import Submission
from autograder.grading.marks import Mark
from autograder.grading.private import read_private
from autograder.instructor.batch.run import Batch
from autograder.instructor.reports.final_scores import read_gradebook, refresh, report_changes
from autograder.layout import HIDDEN, VISIBLE

Processed = tuple[NotebookNode, dict[str, Any]]


class GradeExercise(NbGraderPreprocessor):  # type: ignore[misc]
    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
        course = course_of(self)  # First, since it may have exercises of its own.
        names = resources["nbgrader"]
        if (exercise := exercise_of(names["assignment"], names["notebook"])) is None:
            usual = Autograde.class_traits()["sanitize_preprocessors"].default()
            return _run(usual, self, nb, resources)
        for line in grade_one(course, exercise, names["student"]):
            self.log.warning("%s", line)
        return nbformat.read(course.autograded_notebook(names["student"], exercise), 4), resources


class ExecuteOtherAssignment(NbGraderPreprocessor):  # type: ignore[misc]
    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
        names = resources["nbgrader"]
        if exercise_of(names["assignment"], names["notebook"]):
            return nb, resources
        steps = [Execute, IgnorePattern, LimitOutput, SaveAutoGrades, AssignLatePenalties]
        return _run(steps, self, nb, resources)


class GetSettledGrades(GetGrades):  # type: ignore[misc]
    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
        course, names = course_of(self), resources["nbgrader"]
        with open_gradebook(course) as gradebook:
            records = refresh(gradebook, course, names["student"])
            settle(gradebook, course, names["student"])
            if stored := records.get((names["student"], names["assignment"])):
                show_todays_points(nb, stored.mark, read_points(gradebook)[names["assignment"]])
        processed: Processed = super().preprocess(nb, resources)
        return processed


class SettledCsvExport(CsvExportPlugin):  # type: ignore[misc]
    """nbgrader's file has a score in every row, so it is not written while one is out of date."""

    def export(self, gradebook: Any) -> None:
        results = read_gradebook(course_of(self))
        results.ungraded = {
            (student, assignment): why
            for (student, assignment), why in results.ungraded.items()
            if student in (self.student or [student])
            and assignment in (self.assignment or [assignment])
        }
        if results.ungraded:
            sys.exit("\n".join(["Nothing was exported.", *results.left_out()]))
        super().export(gradebook)


def grade_one(course: Course, exercise: Exercise, student: str) -> list[str]:
    """Grade one submission as `course grade` does. Returns what to tell the instructor."""
    finish_collecting(course)
    folder = course.folder("submitted") / student / exercise.assignment
    work, private = [Submission(student, exercise, folder)], read_private(course.private_folder)
    batch = Batch(work, course, private, force=True, keep_earned=True)
    (mark,) = batch.run()
    lines = [f"Student code is not confined: {obstacle}." for obstacle in batch.obstacles]
    lines += mark.notes + (["It is flagged."] if mark.flagged else [])
    report_changes(course, lines.append, student)
    return lines


def show_todays_points(nb: NotebookNode, mark: Mark, points: dict[str, float]) -> None:
    """A cell's points may have changed since this notebook was graded."""
    for cell in nb.cells:
        grading = cell.metadata.get("nbgrader", {})
        if (name := grading.get("grade_id")) in points and grading.get("points") != points[name]:
            grading["points"] = points[name]
            if name in (VISIBLE, HIDDEN):
                show_checks(cell, mark, points[name])
                cell.outputs = list(map(nbformat.from_dict, cell.outputs))


def check_before_generating() -> None:
    """`generate_assignment --force` deletes the release first, and only then finds a fault."""
    convert = GenerateAssignment.convert_notebooks

    @wraps(convert)
    def check_and_convert(step: Any) -> None:
        from autograder.authoring.material import check_source

        if step.force and not step.no_database and is_our_course(step):
            course, names = course_of(step), {Path(folder).name for folder in step.assignments}
            try:
                for exercise in (one for one in all_exercises() if one.assignment in names):
                    check_source(course, exercise, course.folder("source"))
            except UsageError as error:
                step.log.error("%s", error)
                raise NbGraderException(str(error)) from error
        convert(step)

    if not hasattr(convert, "__wrapped__"):
        GenerateAssignment.convert_notebooks = check_and_convert


def is_our_course(step: Any) -> bool:
    """One Jupyter server may serve other courses too."""
    return __name__ in str(step.config.Autograde.get("sanitize_preprocessors"))


def course_of(step: Any) -> Course:
    return Course(Path(step.config.CourseDirectory.get("root", ".")))


def exercise_of(assignment: str, notebook: str) -> Exercise | None:
    """None for another assignment. A half-written exercise is refused, not run in a kernel."""
    if assignment in unloaded_exercises():
        raise UsageError(unloaded_exercises()[assignment])
    return next((one for one in all_exercises() if one.assignment == assignment == notebook), None)


def _run(steps: list[Any], parent: Any, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
    for step in steps:
        nb, resources = step(parent=parent)(nb, resources)
    return nb, resources
