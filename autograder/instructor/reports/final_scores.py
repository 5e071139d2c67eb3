"""Results from nbgrader's gradebook, in a few queries however large the class is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nbgrader import api
from sqlalchemy import func, select

from autograder.exercise import UsageError, all_exercises
from autograder.gradebook.autograded import Stored, read_stored
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.gradebook.handed_in import is_new_work, survey_course
from autograder.gradebook.receipts import read_receipts
from autograder.gradebook.scores import Key, Settled, settle
from autograder.grading.intake.submission import Submission, read_or_explain
from autograder.grading.marks import Mark
from autograder.instructor.reports.results import Person, Result, Results

_assignment, _notebook = api.Assignment.__table__, api.Notebook.__table__
_submission, _submitted = api.SubmittedAssignment.__table__, api.SubmittedNotebook.__table__
_comment, _cell = api.Comment.__table__, api.BaseCell.__table__


def read_gradebook(course: Course, marks: Sequence[Mark] | None = None) -> Results:
    """Every submission, or only those of `marks`, which saves reading their notebooks."""
    if course.database and not course.database.is_file():
        raise UsageError(f"{course.root} has no gradebook yet. Run `course grade` first.")
    with open_gradebook(course) as gradebook:
        settled, people = settle(gradebook, course), read_people(gradebook)
        possible, comments = _max_scores(gradebook.db), _comments(gradebook.db)
    results = {
        key: Result(
            Mark(*key, []),
            one.raw_score,
            possible[key[1]],
            one.flagged,
            one.late_penalty,
            one.needs_manual_grade,
            comments[key],
            one.seconds_late,
        )
        for key, one in sorted(settled.items())
    }
    if marks is not None:
        rows = [replace(results[mark.student, mark.assignment], mark=mark) for mark in marks]
        return Results(rows, {mark.student: people[mark.student] for mark in marks})

    submissions, unused = survey_course(course)
    handed_in = {(one.student, one.exercise.assignment): one for one in submissions}
    # Any other assignment's notebook keeps the student's own metadata, so it is not believed.
    exercises = {exercise.assignment: exercise for exercise in all_exercises()}
    for key, result in results.items():
        if exercise := exercises.get(key[1]):
            stored = read_stored(course.autograded_notebook(key[0], exercise))
            _add_checks(result, stored, settled[key])
            result.outdated = _outdated(course, handed_in.get(key), stored)
    ungraded = [key for key in handed_in if key not in results]
    return Results(list(results.values()), people, ungraded, read_receipts(course), unused)


def _add_checks(result: Result, stored: Stored | None, settled: Settled) -> None:
    mark = result.mark
    if stored is None:
        mark.notes.append("There is no record of the checks in autograded/. Run `course grade`.")
        result.flagged = True
        return
    result.mark = replace(stored.mark, student=mark.student, assignment=mark.assignment)
    result.written = [(one, settled.cells.get(one.cell)) for one in stored.written]
    # `course grade` copies a flag to the gradebook, where an instructor can clear it.
    # `nbgrader autograde` copies none, and leaves no fingerprint.
    result.flagged |= stored.mark.flagged and not stored.fingerprint


def _outdated(course: Course, submission: Submission | None, stored: Stored | None) -> str:
    if submission is None:
        return "The work is no longer in submitted/, or the student is excluded."
    if stored is None:
        return ""
    autograded = course.autograded_notebook(submission.student, submission.exercise).parent
    if is_new_work(submission.path, read_or_explain(submission), autograded, stored.work):
        return "Newer work is waiting. Run `course grade`."
    return ""


def read_people(gradebook: Any) -> dict[str, Person]:
    columns = (api.Student.__table__.c[name] for name in Person._fields)
    rows = gradebook.db.execute(select(*columns))
    return {row.id: Person(*(value or "" for value in row)) for row in rows}


def _comments(session: Any) -> dict[Key, list[str]]:
    query = (
        select(_submission.c.student_id, _assignment.c.name, _comment.c.manual_comment)
        .select_from(_comment.join(_submitted).join(_submission).join(_assignment))
        .where(_comment.c.manual_comment != "")
    )
    comments = defaultdict(list)
    for student, assignment, comment in session.execute(query):
        comments[student, assignment].append(comment)
    return comments


def _max_scores(session: Any) -> dict[str, float]:
    possible: dict[str, float] = defaultdict(float)
    for cells in (api.GradeCell.__table__, api.TaskCell.__table__):
        query = (
            select(_assignment.c.name, func.sum(cells.c.max_score))
            .select_from(cells.join(_cell).join(_notebook).join(_assignment))
            .group_by(_assignment.c.name)
        )
        for assignment, points in session.execute(query):
            possible[assignment] += points
    return possible
