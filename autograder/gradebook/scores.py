"""The one place where a mark is decided. Every table, page and export starts from `settle`.

A late penalty depends on the score, which an instructor can change in Formgrader at any time. So
it is worked out whenever marks are read, and written back for nbgrader's own commands.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from nbgrader import api
from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import select, update
from traitlets import TraitError

from autograder.exercise import UsageError
from autograder.gradebook.assignments import QUIET
from autograder.gradebook.course import Course
from autograder.gradebook.database import read_entered
from autograder.gradebook.receipts import Receipt, read_receipts

Key = tuple[str, str]  # A student and an assignment.

_assignment, _cell, _grade = api.Assignment.__table__, api.BaseCell.__table__, api.Grade.__table__
_submission, _notebook = api.SubmittedAssignment.__table__, api.SubmittedNotebook.__table__


@dataclass
class Settled:
    """One submission. `raw_score` is the checks' score, with marks by hand and extra credit."""

    seconds_late: float
    raw_score: float = 0.0
    late_penalty: float = 0.0
    flagged: bool = False
    needs_manual_grade: bool = False
    cells: dict[str, float | None] = field(default_factory=dict)  # None until it is marked.
    by_hand: dict[str, float] = field(default_factory=dict)
    # The old points of each cell whose mark by hand has not been reviewed since they changed.
    old_points: dict[str, float] = field(default_factory=dict)
    extension: timedelta | None = None


def settle(gradebook: Any, course: Course, student: str | None = None) -> dict[Key, Settled]:
    """Every submission, or one student's. With no late rule, a recorded penalty is kept."""
    session, rule, receipts = gradebook.db, late_rule(course), read_receipts(course)
    wanted = [] if student is None else [_submission.c.student_id == student]
    grades, entered = _grades(session, wanted), read_entered(gradebook, student)
    notebooks = select(
        *(_submission.c[name] for name in ("student_id", "timestamp", "extension")),
        *(_assignment.c[name] for name in ("name", "duedate")),
        *(_notebook.c[name] for name in ("id", "flagged", "late_submission_penalty")),
    ).select_from(_submission.join(_assignment).outerjoin(_notebook))

    settled: dict[Key, Settled] = {}
    for row in session.execute(notebooks.where(*wanted)).all():
        key = (row.student_id, row.name)
        attempt = entered[key].attempt if key in entered else ""
        late = seconds_late(receipts.of(*key, attempt), row.timestamp, row.duedate, row.extension)
        one = settled.setdefault(key, Settled(late, extension=row.extension))
        cells = {grade.name: _points(grade) for grade in grades[row.id]}
        score = sum(points or 0.0 for points in cells.values())
        penalty = row.late_submission_penalty
        if rule and row.id:
            penalty = late_penalty(rule, row.student_id, score, late)
        if penalty != row.late_submission_penalty:
            this = update(_notebook).where(_notebook.c.id == row.id)
            session.execute(this.values(late_submission_penalty=penalty))
        one.raw_score += score
        one.late_penalty += penalty or 0.0
        one.flagged |= bool(row.flagged)
        one.needs_manual_grade |= any(grade.needs_manual_grade for grade in grades[row.id])
        one.cells |= cells
        old_points = entered[key].old_points if key in entered else {}
        for grade in (grade for grade in grades[row.id] if grade.manual_score is not None):
            one.by_hand[grade.name] = grade.manual_score
            if grade.needs_manual_grade and grade.name in old_points:
                one.old_points[grade.name] = old_points[grade.name]
    session.commit()
    return settled


def read_points(gradebook: Any) -> dict[str, dict[str, float]]:
    """By assignment, then by cell. A name that two notebooks share has the points of both."""
    points: dict[str, dict[str, float]] = defaultdict(dict)
    for cells in (api.GradeCell.__table__, api.TaskCell.__table__):
        tables = cells.join(_cell).join(api.Notebook.__table__).join(_assignment)
        query = select(_assignment.c.name, _cell.c.name, cells.c.max_score).select_from(tables)
        for assignment, cell, worth in gradebook.db.execute(query):
            points[assignment][cell] = points[assignment].get(cell, 0.0) + worth
    return points


def late_rule(course: Course) -> Any:
    """nbgrader's late-submission plugin, or None if the settings say nothing about late work."""
    sys.path.append(str(course.root))  # As with nbgrader, a plugin may be a file in the course.
    try:
        penalties = AssignLatePenalties(config=course.config, log=QUIET)
        penalties.init_plugin()
    except (ImportError, TraitError) as error:
        raise UsageError(f"The rule for late work cannot be loaded: {error}") from error
    finally:
        sys.path.remove(str(course.root))
    rule = penalties.plugin_inst
    rule.log = QUIET
    chosen = "penalty_method" in course.config.LateSubmissionPlugin
    return rule if chosen or type(rule) is not LateSubmissionPlugin else None


def late_penalty(rule: Any, student: str, score: float, late: float) -> float | None:
    """As in nbgrader, it is at least 0 and at most the score."""
    penalty = rule.late_submission_penalty(student, score, late) if rule and late else None
    return None if penalty is None else min(max(penalty, 0), score)


def seconds_late(
    receipt: Receipt | None,
    time: datetime | None,
    due: datetime | None,
    extension: timedelta | None,
) -> float:
    """The platform's word counts first, since it knows each student's own due date."""
    if receipt and receipt.seconds_late is not None:
        late = receipt.seconds_late
    elif due and time:
        late = (time - due).total_seconds()
    else:
        return 0.0
    return float(max(late - (extension.total_seconds() if extension else 0), 0))


def _grades(session: Any, wanted: list[Any]) -> dict[str, list[Any]]:
    """By submitted notebook."""
    tables = _grade.join(_cell).join(_notebook, _grade.c.notebook_id == _notebook.c.id)
    query = select(_grade, _cell.c.name).select_from(tables.join(_submission)).where(*wanted)
    grades = defaultdict(list)
    for grade in session.execute(query):
        grades[grade.notebook_id].append(grade)
    return grades


def _points(grade: Any) -> float | None:
    """As in nbgrader, extra credit counts only on a cell that has a score."""
    score = grade.auto_score if grade.manual_score is None else grade.manual_score
    return None if score is None else float(score + (grade.extra_credit or 0.0))
