"""Final marks in Formgrader, which by itself shows no late penalty and no cause for a flag.

Formgrader has no settings for this, so `install` wraps the methods that it calls.
"""

from collections.abc import Callable
from functools import wraps
from html import escape
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.apps.api import NbGraderAPI
from nbgrader.preprocessors import NbGraderPreprocessor

from autograder.exercise import UsageError, all_exercises
from autograder.gradebook.autograded import read_stored
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook, read_entered
from autograder.gradebook.scores import Key, read_points, settle
from autograder.instructor.nbgrader_steps import (
    Processed,
    check_before_generating,
    course_of,
    exercise_of,
    grade_one,
    is_our_course,
    show_todays_points,
)
from autograder.instructor.reports.final_scores import as_result, refresh
from autograder.instructor.reports.results import Result
from autograder.instructor.reports.text import number

_LISTS = (
    "get_submission get_submissions get_notebook_submissions get_student_submissions "
    "get_student_notebook_submissions get_student get_students"
).split()
_BOX = "padding:8px 12px;border-left:4px solid #d55e00;background:#fdf3ec"


def install() -> None:
    check_before_generating()
    if not hasattr(NbGraderAPI.autograde, "__wrapped__"):
        NbGraderAPI.autograde = _as_course_grade(NbGraderAPI.autograde)
        for name in _LISTS:
            setattr(NbGraderAPI, name, _with_penalties(getattr(NbGraderAPI, name)))


class ShowFinalMark(NbGraderPreprocessor):  # type: ignore[misc]
    """Puts the final mark at the top of the page on which a submission is marked."""

    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> Processed:
        if "submission_id" not in resources:  # Some other page is being made.
            return nb, resources
        course, student = course_of(self), resources["student"]
        names = {resources["assignment_id"], resources["notebook_id"]}
        exercise = next((one for one in all_exercises() if names == {one.assignment}), None)
        if exercise is None:
            return nb, resources
        result = _final_marks(course, student)[student, exercise.assignment]
        if stored := read_stored(course.autograded_notebook(student, exercise)):
            result.mark = stored.mark
            show_todays_points(nb, stored.mark, result.points)
        lines = list(stored.remarks) if stored else []
        if result.lateness:
            before = f" Without it: {number(result.raw_score)}." if result.late_penalty else ""
            lines.append(f"Handed in {result.late_note}.{before}")
        if result.flagged:
            lines.append(f"Flagged: {result.cause}")
        if lines:
            title = f"<b>Final mark: {result.fraction}</b> (as this page was loaded)"
            text = "<br>".join([title, *(escape(" ".join(line.split())) for line in lines)])
            nb.cells.insert(0, nbformat.v4.new_markdown_cell(f'<div style="{_BOX}">{text}</div>'))
        return nb, resources


def _final_marks(course: Course, student: str | None = None) -> dict[Key, Result]:
    """For the course's exercises. Reading every record is slow, so it is done only if needed."""
    names = {exercise.assignment for exercise in all_exercises()}
    with open_gradebook(course) as gradebook:
        points, entered = read_points(gradebook), read_entered(gradebook, student)
        settled = settle(gradebook, course, student)
        keys = [key for key in settled if key[1] in names]
        if any(key not in entered or entered[key].summary.points != points[key[1]] for key in keys):
            refresh(gradebook, course, student)
            settled = settle(gradebook, course, student)
    return {key: as_result(key, settled[key], points[key[1]]) for key in keys}


def _with_penalties(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def listing(api: Any, *args: Any, **options: Any) -> Any:
        # These methods call one another, and a penalty must be taken off only once.
        if getattr(api, "is_listing", False) or not is_our_course(api):
            return method(api, *args, **options)
        marks, api.is_listing = _final_marks(course_of(api)), True
        try:
            found = method(api, *args, **options)
        finally:
            api.is_listing = False
        penalties: dict[str, float] = {}
        for (student, _), result in marks.items():
            penalties[student] = penalties.get(student, 0.0) + result.raw_score - result.score
        for row in found if isinstance(found, list) else filter(None, [found]):
            if "student" not in row:  # A student's total.
                row["score"] -= penalties.get(row["id"], 0.0)
            elif row["id"] and (row["student"], row["name"]) in marks:
                _show_in_row(row, marks[row["student"], row["name"]])
        return found

    return listing


def _show_in_row(row: dict[str, Any], result: Result) -> None:
    """The time of handing in is the only free text in a row, so the notes go beside it."""
    row["score"] = result.score
    notes = [note for note in (result.late_note, "flagged" if result.flagged else "") if note]
    if notes and "display_timestamp" in row:
        row["display_timestamp"] = "; ".join(filter(None, [row["display_timestamp"], *notes]))
        row["timestamp"] = row["timestamp"] or ""  # With None, the text would not be shown.


def _as_course_grade(method: Callable[..., Any]) -> Callable[..., Any]:
    """The Autograde button would otherwise delete the submission's record before grading it."""

    @wraps(method)
    def autograde(api: Any, assignment_id: str, student_id: str, *args: Any, **more: Any) -> Any:
        try:
            course = course_of(api) if is_our_course(api) else None
            if course and (exercise := exercise_of(assignment_id, assignment_id)):
                return {"success": True, "log": "\n".join(grade_one(course, exercise, student_id))}
        except UsageError as error:
            return {"success": False, "error": str(error), "log": ""}
        return method(api, assignment_id, student_id, *args, **more)

    return autograde
