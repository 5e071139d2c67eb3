"""Results from nbgrader's gradebook, in a few queries however large the class is.

Every report and export reads its marks here, so this is where an out-of-date mark is held back.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from nbgrader import api
from sqlalchemy import select

from autograder.exercise import UsageError, all_exercises, unloaded_exercises
from autograder.gradebook.attempts import Attempts
from autograder.gradebook.autograded import Stored, read_stored, work_digest
from autograder.gradebook.course import Course
from autograder.gradebook.database import (
    enter_marks,
    is_other_work,
    open_gradebook,
    unreported_changes,
)
from autograder.gradebook.handed_in import submission_digest, survey_course
from autograder.gradebook.scores import Key, Settled, read_points, settle
from autograder.gradebook.times import read_timestamp
from autograder.grading.intake.submission import Submission, read_or_explain
from autograder.grading.marks import Mark
from autograder.instructor.reports.results import Person, Result, Results
from autograder.instructor.reports.text import number, one_line

_assignment = api.Assignment.__table__
_submission, _submitted = api.SubmittedAssignment.__table__, api.SubmittedNotebook.__table__
_comment = api.Comment.__table__


def read_gradebook(course: Course, marks: Sequence[Mark] | None = None) -> Results:
    """Every submission, or only those of `marks`, which have just been graded."""
    if course.database and not course.database.is_file():
        raise UsageError(f"{course.root} has no gradebook yet. Run `course grade` first.")
    submissions, unused = survey_course(course) if marks is None else ([], [])
    with open_gradebook(course) as gradebook:
        records = refresh(gradebook, course) if marks is None else {}
        settled, people = settle(gradebook, course), read_people(gradebook)
        points, comments = read_points(gradebook), _comments(gradebook.db)
    results = {key: as_result(key, one, points[key[1]]) for key, one in sorted(settled.items())}
    held = {key: why for key in results if (why := _unreviewed(settled[key], points[key[1]]))}
    for key, result in results.items():
        result.comments = comments[key]
    if marks is not None:
        graded = {(mark.student, mark.assignment): mark for mark in marks}
        rows = [replace(results[key], mark=graded[key]) for key in graded if key not in held]
        held = {key: why for key, why in held.items() if key in graded}
        return Results(rows, {mark.student: people[mark.student] for mark in marks}, held)

    handed_in = {(one.student, one.exercise.assignment): one for one in submissions}
    attempts = Attempts(course)
    for key, stored in records.items():
        _add_checks(results[key], stored, settled[key])
        if key not in handed_in:
            results[
                key
            ].warning = "The work is no longer in submitted/, or its student is excluded."
        elif stored and (why := _out_of_date(course, attempts, handed_in[key], stored)):
            held[key] = f"{why} Run `course grade`."
    unloaded = unloaded_exercises()
    held |= {key: unloaded[key[1]] for key in results if key[1] in unloaded}
    held |= {key: "Run `course grade`." for key in handed_in if key not in results}
    rows = [result for key, result in results.items() if key not in held]
    return Results(rows, people, held, attempts.receipts, unused)


def refresh(gradebook: Any, course: Course, student: str | None = None) -> dict[Key, Stored | None]:
    """Bring the gradebook into line with the records in autograded/, and return those.

    They differ after a run was killed, and after a cell's points were changed.
    """
    # Any other assignment's notebook keeps the student's own metadata, so it is not believed.
    exercises = {exercise.assignment: exercise for exercise in all_exercises()}
    wanted = [] if student is None else [_submission.c.student_id == student]
    query = select(_submission.c.student_id, _assignment.c.name).where(*wanted)
    records: dict[Key, Stored | None] = {}
    for who, name in gradebook.db.execute(query.select_from(_submission.join(_assignment))).all():
        if name in exercises:
            records[who, name] = stored = read_stored(
                course.autograded_notebook(who, exercises[name])
            )
            if stored:
                stored.mark.student, stored.mark.assignment = who, name
    enter_marks(gradebook, course, [stored for stored in records.values() if stored])
    return records


def as_result(key: Key, settled: Settled, points: dict[str, float]) -> Result:
    """The final mark, with nothing yet about its checks."""
    return Result(
        Mark(*key, []),
        settled.raw_score,
        sum(points.values()),
        settled.flagged,
        settled.late_penalty,
        settled.needs_manual_grade,
        seconds_late=settled.seconds_late,
        points=points,
    )


def report_changes(course: Course, say: Callable[[str], None], only: str | None = None) -> None:
    """A line for each score that has changed, with the rules that made the difference."""
    with open_gradebook(course) as gradebook, unreported_changes(gradebook, only) as changes:
        for student, assignment, before, now in sorted(changes, key=lambda change: change[:2]):
            cause = "new work" if is_other_work(before, now) else "new checks"
            scores = f"from {number(before.score)} to {number(now.score)}"
            line = f"Changed by {cause}: {student}, {assignment}, {scores}."
            turned = {
                "Now fails": [name for name in now.failed if name not in before.failed],
                "No longer fails": [name for name in before.failed if name not in now.failed],
            }
            for how, names in turned.items():
                line += f" {how}: {'; '.join(names)}." if names and cause == "new checks" else ""
            say(one_line(line))


def _add_checks(result: Result, stored: Stored | None, settled: Settled) -> None:
    if stored is None:
        note = "There is no record of the checks in autograded/. Run `course grade`."
        result.mark.notes.append(note)
        result.flagged = True
        return
    result.mark = stored.mark
    result.written = [
        (one._replace(points=result.points.get(one.cell, 0.0)), settled.cells.get(one.cell))
        for one in stored.written
    ]


def _unreviewed(settled: Settled, points: dict[str, float]) -> str:
    """Why a mark by hand cannot be used, or the empty string."""
    return " ".join(
        f"You gave {number(settled.by_hand[cell])} for the cell {cell!r} when it was worth "
        f"{number(old)}, and it is now worth {number(points[cell])}. Change your mark in "
        "Formgrader, or press Resolve."
        for cell, old in settled.old_points.items()
    )


def _out_of_date(course: Course, attempts: Attempts, submission: Submission, stored: Stored) -> str:
    """Why grading again might give another mark, or the empty string."""
    document = read_or_explain(submission)
    if stored.submission:
        is_new = stored.submission != submission_digest(submission.path, document)
    else:  # Earlier releases recorded less.
        time, work = read_timestamp(submission.path), work_digest(document)
        is_new = time != stored.timestamp or stored.work not in ("", work)
    if is_new:
        return "Newer work is waiting."
    if stored.private not in ("", course.private_digest(submission.exercise)):
        return "Your seed or your checks have changed."

    counts = ""
    if contenders := attempts.contenders(submission):
        known = {trial.submission: trial for trial in stored.trials}
        digests = [submission_digest(one.submission.path, one.document) for one in contenders]
        if not known.keys() >= set(digests):
            return "Another attempt may earn more."
        counts = attempts.choose(contenders, [known[one] for one in digests], stored).attempt.name
    return "" if counts == stored.attempt else "Another attempt counts now."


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
