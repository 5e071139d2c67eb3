"""Moodle's two files of marks: an assignment's grading worksheet, and the gradebook's import."""

import re

from autograder.exercise import UsageError
from autograder.instructor.platforms.exported import Entry, Exported
from autograder.instructor.platforms.matching import match_students
from autograder.instructor.platforms.roster import Roster, plain
from autograder.instructor.platforms.spreadsheet import (
    Column,
    Sheet,
    fill_column,
    mark_in,
    one_each,
    points_in,
    roster_text,
    score_column,
    title_words,
    to_csv,
)
from autograder.instructor.platforms.worksheet import is_no
from autograder.instructor.reports.results import Result, Results
from autograder.instructor.reports.text import number

_NOT_POINTS = r"\((percentage|letter|feedback)\)$|\btotal\b"
_MAPPABLE = frozenset({"idnumber", "email", "emailaddress", "username"})
# Moodle reads these by their exact spelling, and refuses a file that lacks one.
_REQUIRED = ("Identifier", "Grade", "Last modified (grade)")


def moodle_csv(
    results: Results,
    roster: Roster | None,
    exported: Exported | None = None,
    out_of: float | None = None,
) -> Sheet:
    """`out_of` is the maximum grade in Moodle, for a file that does not say."""
    exported = exported or Exported()
    if roster is None:
        return _new_file(results, exported, out_of)
    if roster.platform == "Moodle":
        return _fill_worksheet(results, roster, exported)
    return _fill_gradebook(results, roster, exported, out_of)


def worksheet_maximum(roster: Roster) -> float | None:
    """None if the assignment is not graded in points."""
    for row in roster.students:
        if cell := roster.cell(row, "maximumgrade"):
            return points_in(roster, row, "Maximum grade", cell)
    return None


def _fill_worksheet(results: Results, roster: Roster, exported: Exported) -> Sheet:
    headings, spellings = roster.header.cells, {plain(name): name for name in _REQUIRED}
    if not roster.translations:
        headings[:] = [spellings.get(plain(heading), heading) for heading in headings]
    grades, worth = roster.columns(frozenset({"grade"})), worksheet_maximum(roster)
    if not grades or worth is None:
        problem = "a worksheet needs the columns Grade and Maximum grade."
        raise roster.error(roster.header, f"{problem} In Moodle, set the grade's type to Point.")
    assignment = _assignment_of(roster, results)
    results = results.only(assignment, None)
    if not results.rows:
        raise UsageError(f"No mark of {assignment} is ready. {results.left_out()[0]}")
    strays = roster.leave_out_strays()
    matched, notes = match_students(roster, results, assignment)
    notes.insert(0, f"{assignment} is in the column {headings[grades[0]]!r}.")
    for student, row in list(matched.items()):
        if is_no(roster.cell(row, "gradecanbechanged")):
            notes.append(f"Locked in Moodle, so left: {roster.describe(matched.pop(student))}")
    # Moodle reads a number as the instructor's language writes it.
    has_comma = "," in roster.cell(roster.students[0], "maximumgrade")
    column = Column(grades[0], worth, is_capped=True, has_comma=has_comma)
    notes += fill_column(roster, column, one_each(results)[assignment], matched, exported)
    return Sheet(roster_text(roster), notes + strays)


def _assignment_of(roster: Roster, results: Results) -> str:
    """Participants have new numbers in each assignment, and the file is named after it."""
    known, numbers = results.assignments(), set(map(roster.account, roster.students))
    receipts = results.receipts
    collected = {name: receipts.students("Moodle", name).keys() for name in receipts.work}
    fitting = [name for name, accounts in collected.items() if accounts & numbers]
    if fitting and not set(fitting) & set(known):
        raise UsageError(f"{roster.path.name} is the worksheet of {fitting[0]}.")
    possible = [name for name in known if name in fitting]
    possible = possible or [name for name in known if not collected.get(name)]
    if not possible:
        raise UsageError(f"{roster.path.name} is not the worksheet of {' or '.join(known)}.")
    named = [name for name in possible if title_words(name) in title_words(roster.path.stem)]
    if len(found := named or possible) > 1:
        raise UsageError("A worksheet holds one assignment. Say which with --assignment.")
    return found[0]


def _fill_gradebook(
    results: Results, roster: Roster, exported: Exported, out_of: float | None
) -> Sheet:
    ids = roster.columns(_MAPPABLE)
    if not ids:
        problem = "Moodle needs an Email address or ID number column, with an English heading."
        raise roster.error(roster.header, problem)
    strays = roster.leave_out_strays()
    matched, notes = match_students(roster, results)
    for assignment, group in one_each(results).items():
        position = score_column(roster, assignment, _NOT_POINTS, notes)
        known = out_of or _maximum_shown(roster, position)
        worth = _worth(results, group, known, notes)
        highest = max(mark_in(row.cells[position]) or 0.0 for row in roster.rows)
        if highest > worth + 0.01:
            problem = f"{assignment} has a grade of {number(highest)}, so it is not out of"
            raise roster.error(roster.header, f"{problem} {number(worth)}. Give --out-of POINTS.")
        column = Column(position, worth, is_capped=True)
        notes += fill_column(roster, column, group, matched, exported)
    for position in ids:
        if gap := next((row for row in roster.rows if not row.cells[position]), None):
            heading = roster.header.cells[position]
            notes.append(f"Do not map users by {heading!r}: line {gap.line} has none.")
    return Sheet(roster_text(roster), notes + strays)


def _maximum_shown(roster: Roster, real: int) -> float | None:
    """A grade that is shown both in points and as a percentage gives the item's maximum."""
    title = re.sub(r"(?i)\(real\)$", "(Percentage)", roster.header.cells[real])
    for position in set(roster.columns(frozenset({plain(title)}))) - {real}:
        pairs = [(mark_in(row.cells[real]), mark_in(row.cells[position])) for row in roster.rows]
        if known := [(points, percent) for points, percent in pairs if points and percent]:
            points, percent = max(known)
            return round(100 * points / percent, 1)
    return None


def _worth(results: Results, group: list[Result], known: float | None, notes: list[str]) -> float:
    """The gradebook's files do not state an item's maximum, but its worksheet does."""
    assignment, possible = group[0].mark.assignment, group[0].max_score
    if worth := known or results.receipts.moodle_maximum.get(assignment):
        return worth
    notes.append(
        f"{assignment} is out of {number(possible)}, and its maximum in Moodle is not known. "
        "If that is another, do not import this file: export again with --out-of POINTS."
    )
    return possible


def _new_file(results: Results, exported: Exported, out_of: float | None) -> Sheet:
    """With no roster, Moodle's marks cannot be seen, so each mark is sent only once."""
    advice = "Give Moodle's gradebook or worksheet as --roster, or use --overwrite."
    notes: list[str] = []
    columns: dict[str, dict[str, str]] = {}
    for assignment, group in one_each(results).items():
        sent = exported.of(assignment)
        new = [row for row in group if exported.overwrite or row.mark.student not in sent]
        if left := len(group) - len(new):
            notes.append(
                f"Left out, as they were exported before: {left} of {assignment}. {advice}"
            )
        if new:
            column = Column(0, _worth(results, group, out_of, notes), is_capped=True)
            notes += column.notes(new)
            columns[assignment] = {row.mark.student: number(column.mark(row)) for row in new}
            sent |= {row.mark.student: Entry(column.mark(row)) for row in new}
    if not columns:
        raise UsageError(f"These marks were exported before, and may have changed since. {advice}")
    students = {student for column in columns.values() for student in column}
    if any(len(column) < len(students) for column in columns.values()):
        raise UsageError(
            "Some students have no mark for one of the assignments, and in Moodle an empty cell "
            "clears a grade. Give Moodle's gradebook as --roster, or one --assignment at a time."
        )

    people = [person for person in results.people.values() if person.id in students]
    # Moodle's importer does not refuse a blank address, so the column is complete or absent.
    without = [person.label for person in people if not person.email]
    rows = [["ID number", *([] if without else ["Email address"]), *columns]]
    for person in people:
        who = [person.lms_user_id or person.id, *([] if without else [person.email])]
        rows.append([*who, *(column[person.id] for column in columns.values())])
    handed_in = {*results.by_student(), *(student for student, _ in results.ungraded)}
    absent = [person for person in results.people.values() if person.id not in handed_in]
    notes += [f"No submission, so no row: {person.label}" for person in absent]
    if without:
        who_lacks = "anyone" if len(without) == len(people) else ", ".join(without)
        notes.append(f"There is no email address for {who_lacks}, so map users by ID number.")
    return Sheet(to_csv(rows), notes)
