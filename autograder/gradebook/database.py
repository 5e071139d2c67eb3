"""Writing marks to nbgrader's gradebook, hundreds to a transaction.

The rows are those that `nbgrader autograde` would write. Its API commits five times a submission,
which would take longer than the grading.

One table is our own. It says which mark each submission's rows were made from, and it changes in
the same transaction as they do. So a run can be killed at any point, and the next one still knows
what is new: which marks by hand to review, which flags to set, and which changes to report.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbgrader import api
from nbgrader.coursedir import CourseDirectory
from sqlalchemy import Column, MetaData, String, Table, Text, insert, select, update
from sqlalchemy.exc import DatabaseError

from autograder.exercise import Exercise, UsageError, find_exercise
from autograder.gradebook.assignments import generate_assignments
from autograder.gradebook.autograded import Stored, Summary, cell_score
from autograder.gradebook.course import Course
from autograder.layout import HIDDEN, VISIBLE

Row = dict[str, Any]
ENTERED = Table(
    "course_entered_mark",
    MetaData(),
    Column("id", String(32), primary_key=True),  # The submitted notebook's.
    Column("state", Text),  # An `Entered`, as JSON.
)
_STUDENT, _SUBMISSION = api.Student.__table__, api.SubmittedAssignment.__table__
_NOTEBOOK, _GRADE = api.SubmittedNotebook.__table__, api.Grade.__table__
_COMMENT = api.Comment.__table__
# In the order in which they refer to one another.
_TABLES = (_STUDENT, _SUBMISSION, _NOTEBOOK, _GRADE, _COMMENT, ENTERED)


@dataclass
class Entered:
    """The mark that a submission's rows in the gradebook were made from."""

    summary: Summary
    attempt: str = ""  # As in `Stored`.
    # For each mark by hand that waits for review after a change of points: the old points.
    old_points: dict[str, float] = field(default_factory=dict)
    unreported: Summary | None = None  # The mark before, until its change has been printed.

    @classmethod
    def read(cls, state: str) -> "Entered":
        parts = json.loads(state)
        unreported = Summary(*parts["unreported"]) if parts["unreported"] else None
        return cls(Summary(*parts["summary"]), parts["attempt"], parts["old_points"], unreported)

    def text(self) -> str:
        return json.dumps(vars(self))


@contextmanager
def open_gradebook(course: Course) -> Iterator[Any]:
    folders = CourseDirectory(config=course.config)
    try:
        with api.Gradebook(folders.db_url, folders.course_id) as gradebook:
            ENTERED.create(gradebook.engine, checkfirst=True)
            if course.database:
                course.share(course.database)
            course.share(course.private_folder)
            yield gradebook
    except DatabaseError as error:
        raise UsageError(f"The gradebook cannot be used: {error.orig}.") from error


def save_students(course: Course, rows: Sequence[Row]) -> None:
    with open_gradebook(course) as gradebook:
        for row in rows:
            gradebook.db.merge(api.Student(**row))
        gradebook.db.commit()


def enter_marks(gradebook: Any, course: Course, marks: Sequence[Stored]) -> None:
    """Manual scores, extra credit and comments are never changed. Safe to repeat."""
    by_assignment = defaultdict(list)
    for stored in marks:
        by_assignment[stored.mark.assignment].append(stored)
    for assignment, group in by_assignment.items():
        notebook = _find_notebook(gradebook, course, find_exercise(assignment))
        _Writer(gradebook.db, course, notebook).write(group)
        gradebook.db.commit()


def read_entered(gradebook: Any, student: str | None = None) -> dict[tuple[str, str], Entered]:
    """By student and assignment."""
    return {key: entered for key, _, entered in _entered_rows(gradebook, student)}


@contextmanager
def unreported_changes(
    gradebook: Any, student: str | None = None
) -> Iterator[list[tuple[str, str, Summary, Summary]]]:
    """Each student, assignment, mark before and mark now. Afterwards they count as reported."""
    rows = [row for row in _entered_rows(gradebook, student) if row[2].unreported]
    yield [(*key, one.unreported, one.summary) for key, _, one in rows if one.unreported]
    for _, row_id, entered in rows:
        entered.unreported = None
        this = update(ENTERED).where(ENTERED.c.id == row_id)
        gradebook.db.execute(this.values(state=entered.text()))
    gradebook.db.commit()


def _entered_rows(
    gradebook: Any, student: str | None
) -> list[tuple[tuple[str, str], str, Entered]]:
    assignment = api.Assignment.__table__
    tables = _NOTEBOOK.join(_SUBMISSION).join(assignment)
    query = select(_SUBMISSION.c.student_id, assignment.c.name, ENTERED).select_from(
        tables.join(ENTERED, ENTERED.c.id == _NOTEBOOK.c.id)
    )
    wanted = [] if student is None else [_SUBMISSION.c.student_id == student]
    rows = gradebook.db.execute(query.where(*wanted))
    return [((row.student_id, row.name), row.id, Entered.read(row.state)) for row in rows]


def _find_notebook(gradebook: Any, course: Course, exercise: Exercise) -> Any:
    try:
        return gradebook.find_notebook(exercise.assignment, exercise.assignment)
    except api.MissingEntry:  # As in CI, where the gradebook starts empty.
        gradebook.db.rollback()
        with tempfile.TemporaryDirectory() as discarded:
            generate_assignments(course, [exercise], Path(discarded))
        return gradebook.find_notebook(exercise.assignment, exercise.assignment)


class _Writer:
    """Enters the marks of one assignment."""

    def __init__(self, session: Any, course: Course, notebook: Any) -> None:
        self.session, self.course, self.notebook = session, course, notebook
        self.grade_cells = [*notebook.grade_cells, *notebook.task_cells]
        self.comment_cells = [*notebook.solution_cells, *notebook.task_cells]
        self.points = {cell.name: float(cell.max_score) for cell in self.grade_cells}
        self.new_rows: dict[Any, list[Row]] = {table: [] for table in _TABLES}

    def write(self, marks: list[Stored]) -> None:
        names = [stored.mark.student for stored in marks]
        students = self._find(_STUDENT, ["id"], names)
        submissions = self._find(_SUBMISSION, ["student_id", "assignment_id"], names)
        submission_ids = [row["id"] for row in submissions.values()]
        notebooks = self._find(_NOTEBOOK, ["assignment_id", "notebook_id"], submission_ids)
        notebook_ids = [row["id"] for row in notebooks.values()]
        self.grades = self._find(_GRADE, ["notebook_id", "cell_id"], notebook_ids)
        self.comments = self._find(_COMMENT, ["notebook_id", "cell_id"], notebook_ids)
        self.entered = self._find(ENTERED, ["id"], notebook_ids)

        for stored in marks:
            self._row(_STUDENT, students, id=stored.mark.student)
            key = {"student_id": stored.mark.student, "assignment_id": self.notebook.assignment_id}
            submission = self._row(_SUBMISSION, submissions, **key)
            key = {"assignment_id": submission["id"], "notebook_id": self.notebook.id}
            self._write_mark(stored, submission, self._row(_NOTEBOOK, notebooks, **key))
        for table, rows in self.new_rows.items():
            if rows:
                columns = table.columns.keys()
                values = [{name: row[name] for name in columns} for row in rows]
                self.session.execute(insert(table), values)

    def _write_mark(self, stored: Stored, submission: Row, notebook: Row) -> None:
        row, now = self._row(ENTERED, self.entered, id=notebook["id"]), stored.summary()
        grades = (self.grades.get((notebook["id"], cell.id), {}) for cell in self.grade_cells)
        is_graded = any(grade.get("auto_score") is not None for grade in grades)
        if row["state"]:
            entered = Entered.read(row["state"])
        elif not is_graded or not stored.fingerprint:  # The gradebook has not had the flag.
            entered = Entered(now._replace(flag=""))
        else:  # An earlier release made these rows.
            entered = Entered(stored.replaces or now)
        before = entered.summary
        is_new_work = is_other_work(before, now)

        time = self.course.time_of(stored.timestamp)
        if time or before.timestamp:
            self._set(_SUBMISSION, submission, timestamp=time)
        # A flag comes and goes with its cause. Otherwise it stays as the instructor has set it.
        if now.flag != before.flag or (now.flag and is_new_work):
            self._set(_NOTEBOOK, notebook, flagged=bool(now.flag))
        for cell in self.grade_cells:
            grade = self._row(_GRADE, self.grades, notebook_id=notebook["id"], cell_id=cell.id)
            self._write_grade(grade, cell.name, stored, entered, is_new_work or "new" in grade)
        for cell in self.comment_cells:
            key = {"notebook_id": notebook["id"], "cell_id": cell.id}
            text = "No response." if cell.name in stored.unanswered else None
            self._set(_COMMENT, self._row(_COMMENT, self.comments, **key), auto_comment=text)

        first = entered.unreported or before
        entered.unreported = first if first.score != now.score else None
        entered.summary, entered.attempt = now._replace(points=self.points), stored.attempt
        self._set(ENTERED, row, state=entered.text())

    def _write_grade(
        self, grade: Row, cell: str, stored: Stored, entered: Entered, is_new_work: bool
    ) -> None:
        points, by_hand = self.points[cell], grade["manual_score"] is not None
        points_before = entered.summary.points.get(cell, points)
        waiting_since = entered.old_points.pop(cell, points_before)
        given_out_of = waiting_since if grade["needs_manual_grade"] else points_before
        if by_hand and given_out_of != points:
            entered.old_points[cell] = given_out_of

        is_test = cell in (VISIBLE, HIDDEN)
        score = cell_score(stored.mark, cell, points) if is_test else stored.scores.get(cell)
        if is_new_work or points != points_before or score != grade["auto_score"]:
            # Any mark by hand was given for other work, other points, or another score.
            review = by_hand or score is None
            self._set(_GRADE, grade, auto_score=score, needs_manual_grade=review)

    def _find(self, table: Any, key: list[str], values: list[str]) -> dict[tuple[str, ...], Row]:
        """The rows whose first key column is among `values`."""
        found = {}
        for start in range(0, len(values), 5_000):  # A query takes only so many parameters.
            query = select(table).where(table.c[key[0]].in_(values[start : start + 5_000]))
            for row in self.session.execute(query).mappings():
                found[tuple(row[name] for name in key)] = dict(row)
        return found

    def _row(self, table: Any, found: dict[tuple[str, ...], Row], **key: str) -> Row:
        """The row with this key. If there is none, one is made, and is inserted at the end."""
        if (row := found.get(tuple(key.values()))) is None:
            defaults = {c.name: c.default.arg if c.default else None for c in table.c}
            row = {**defaults, "id": api.new_uuid(), **key, "new": True}
            found[tuple(key.values())] = row
            self.new_rows[table].append(row)
        return row

    def _set(self, table: Any, row: Row, **values: Any) -> None:
        if "new" not in row and any(row[name] != value for name, value in values.items()):
            self.session.execute(update(table).where(table.c.id == row["id"]).values(values))
        row.update(values)


def is_other_work(before: Summary, now: Summary) -> bool:
    """Version 0.1 kept no digest of the work, which leaves only the times."""
    return before.timestamp != now.timestamp or before.work not in ("", now.work)
