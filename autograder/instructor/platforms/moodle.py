"""Moodle's two files of marks: an assignment's grading worksheet, and the gradebook's import."""

import re

from dateutil import parser

from autograder.exercise import UsageError
from autograder.instructor.platforms.matching import match_students
from autograder.instructor.platforms.roster import Roster, Row, plain
from autograder.instructor.platforms.spreadsheet import (
    Sheet,
    fill_roster,
    one_each,
    points_in,
    roster_text,
    title_words,
    to_csv,
)
from autograder.instructor.reports.results import Results
from autograder.instructor.reports.text import number

_NO_GRADE = "-"
_NOT_POINTS = r"\((percentage|letter|feedback)\)$|\btotal\b"
_MAPPABLE = frozenset({"idnumber", "email", "emailaddress", "username"})
# Moodle reads these by their exact spelling, and refuses a file that lacks one.
_REQUIRED = ("Identifier", "Grade", "Last modified (grade)")
_SECONDS = {"year": 31_536_000, "day": 86_400, "hour": 3_600, "min": 60, "sec": 1}


def moodle_csv(results: Results, roster: Roster | None) -> Sheet:
    if roster and roster.platform == "Moodle":
        return worksheet_csv(results, roster)
    sheet = _from_gradebook(results) if roster is None else _from_roster(results, roster)
    for assignment, group in results.by_assignment().items():
        points = number(group[0].max_score)
        sheet.notes.append(f"{assignment} is out of {points}: give it that maximum in Moodle.")
    return sheet


def _from_roster(results: Results, roster: Roster) -> Sheet:
    columns = roster.columns(_MAPPABLE)
    if not columns:
        raise roster.error(roster.header, "Moodle needs an Email address or ID number column.")
    strays = roster.leave_out_strays()
    notes = fill_roster(results, roster, _NO_GRADE, _NOT_POINTS) + strays
    for column in columns:
        if gap := next((row for row in roster.rows if not row.cells[column]), None):
            heading = roster.header.cells[column]
            notes.append(f"Do not map users by {heading!r}: line {gap.line} has none.")
    return Sheet(roster_text(roster), notes)


def _from_gradebook(results: Results) -> Sheet:
    assignments, submitted = list(one_each(results)), results.by_student()
    people = [results.people[student] for student in submitted]
    # Moodle's importer does not refuse a blank address, so the column is complete or absent.
    without = [person.label for person in people if not person.email]
    rows = [["ID number", *([] if without else ["Email address"]), *assignments]]
    for person in people:
        scores = {row.mark.assignment: number(row.score) for row in submitted[person.id]}
        who = [person.lms_user_id or person.id, *([] if without else [person.email])]
        rows.append([*who, *(scores.get(name, _NO_GRADE) for name in assignments)])
    notes = [
        f"No submission, so no row: {person.label}"
        for person in results.people.values()
        if person.id not in submitted
    ]
    if without:
        who_lacks = "anyone" if len(without) == len(people) else ", ".join(without)
        notes.append(f"There is no email address for {who_lacks}, so map users by ID number.")
    return Sheet(to_csv(rows), notes)


def worksheet_csv(results: Results, roster: Roster) -> Sheet:
    headings, spellings = roster.header.cells, {plain(name): name for name in _REQUIRED}
    headings[:] = [spellings.get(plain(heading), heading) for heading in headings]
    if "Grade" not in headings or "maximumgrade" not in map(plain, headings):
        problem = "a worksheet needs the columns Grade and Maximum grade."
        raise roster.error(roster.header, f"{problem} In Moodle, set the grade's type to Point.")
    assignment = _assignment_of(roster, results)
    results = results.only(assignment, None)
    strays = roster.leave_out_strays()
    matched, notes = match_students(roster, results, assignment)
    scales = set()
    for result in one_each(results)[assignment]:
        if (row := matched.get(result.mark.student)) is None:
            continue
        if plain(roster.cell(row, "gradecanbechanged")) == "no":
            notes.append(f"Locked in Moodle, so left: {roster.describe(row)}")
            continue
        maximum = roster.cell(row, "maximumgrade")
        worth = points_in(roster, row, "Maximum grade", maximum)
        grade = number(result.out_of(worth))
        # Moodle reads a number as the instructor's language writes it.
        row.cells[headings.index("Grade")] = grade.replace(".", ",") if "," in maximum else grade
        if worth != result.max_score:
            scales.add(f"It is scaled from {number(result.max_score)} to {number(worth)} points.")
    said = [f"{assignment} is in the column 'Grade'.", *sorted(scales), *notes, *strays]
    return Sheet(roster_text(roster), said)


def _assignment_of(roster: Roster, results: Results) -> str:
    """Participants have new numbers in each assignment, and the file is named after it."""
    graded, numbers = list(results.by_assignment()), set(map(roster.account, roster.students))
    receipts = results.receipts
    collected = {name: receipts.students("Moodle", name).keys() for name in receipts.work}
    fitting = [name for name, accounts in collected.items() if accounts & numbers]
    if fitting and not set(fitting) & set(graded):
        raise UsageError(f"{roster.path.name} is the worksheet of {fitting[0]}.")
    possible = [name for name in graded if name in fitting] or graded
    named = [name for name in possible if title_words(name) in title_words(roster.path.stem)]
    if len(found := named or possible) > 1:
        raise UsageError("A worksheet holds one assignment. Say which with --assignment.")
    return found[0]


def read_submission(roster: Roster, row: Row) -> tuple[str, float]:
    """When the work was last changed, in a form that sorts, and how many seconds late it was."""
    late = re.search(r"(?i)((?:\d+ [a-z]+ )*)\blate\b", roster.cell(row, "status"))
    parts = re.findall(rf"(\d+) ({'|'.join(_SECONDS)})", late[1].lower()) if late else []
    seconds = max(sum(int(count) * _SECONDS[unit] for count, unit in parts), 1 if late else 0)
    changed = roster.cell(row, "lastmodifiedsubmission")
    try:  # With the month as a number, a spreadsheet may have swapped it with the day.
        in_words = re.search(r"[A-Za-z]{3}", changed)
        return parser.parse(changed, ignoretz=True).isoformat() if in_words else "", seconds
    except (ValueError, OverflowError):
        return "", seconds
