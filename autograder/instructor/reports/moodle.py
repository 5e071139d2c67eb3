"""A CSV for Moodle's grade import, which finds each user by email address or id number."""

from autograder.instructor.reports.results import Results
from autograder.instructor.reports.roster import Roster
from autograder.instructor.reports.spreadsheet import (
    Sheet,
    fill_roster,
    one_each,
    roster_text,
    to_csv,
)
from autograder.instructor.reports.text import number
from autograder.instructor.reports.worksheet import worksheet_csv

_NO_GRADE = "-"
_NOT_POINTS = r"\((percentage|letter|feedback)\)$|\btotal\b"
_MAPPABLE = frozenset({"idnumber", "email", "emailaddress", "username"})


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
