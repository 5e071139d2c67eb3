"""The gradebook of Canvas, Blackboard or Brightspace, with the marks filled in."""

import re
from unicodedata import normalize

from autograder.instructor.platforms.exported import Exported
from autograder.instructor.platforms.matching import match_students
from autograder.instructor.platforms.roster import Roster, Row, plain
from autograder.instructor.platforms.spreadsheet import (
    Column,
    Sheet,
    fill_column,
    one_each,
    points_in,
    roster_text,
    score_column,
)
from autograder.instructor.reports.results import Results
from autograder.instructor.reports.text import number

_POINTS = "Points Possible"
_HEADINGS = (
    "Student,LastName,FirstName,ID,SIS User ID,SIS Login ID,Integration ID,Root Account,Section"
).split(",")
_TOTALS = r"(current|final|override) (score|points|grade)"
_WORTH = re.compile(r"(?:Total\W?Pts|Max\W?Points)\W+(\d[\d.,]*)", re.IGNORECASE)
_NOT_POINTS = r"weighted|scheme symbol|text grade|subtotal|final grade|pts:.*(percentage|letter)"


def canvas_csv(results: Results, roster: Roster, exported: Exported | None = None) -> Sheet:
    _restore_headings(roster)
    points = _points_row(roster)
    own_rows = [points, *filter(_is_posting_policy, roster.rows)]
    strays = roster.leave_out_strays(keep=own_rows)
    matched, notes = match_students(roster, results)
    notes += strays
    for assignment, group in one_each(results).items():
        column = score_column(roster, assignment, _TOTALS, notes)
        possible = group[0].max_score
        if not points.cells[column]:
            points.cells[column] = number(possible)
            notes.append(f"{assignment} had no {_POINTS}, and is given {number(possible)}.")
        points.cells[column] = normalize("NFKC", points.cells[column])
        worth = points_in(roster, points, roster.header.cells[column], points.cells[column])
        notes += fill_column(roster, Column(column, worth), group, matched, exported or Exported())
    return Sheet(roster_text(roster), notes)


def _restore_headings(roster: Roster) -> None:
    """Canvas reads these by their exact spelling and place."""
    headings, spellings = roster.header.cells, {plain(name): name for name in _HEADINGS}
    headings[:] = [spellings.get(plain(heading), heading) for heading in headings]
    if roster.platform != "Canvas":
        problem = "a Canvas export has the columns Student, ID and Section."
        raise roster.error(roster.header, f"{problem} Export it from Canvas, in English.")
    first = [headings.index(name) for name in _HEADINGS if name in headings]
    order = first + [column for column in range(len(headings)) if column not in first]
    for row in [roster.header, *roster.rows]:
        row.cells[:] = [row.cells[column] for column in order]


def _points_row(roster: Roster) -> Row:
    row = next((row for row in roster.rows if plain(row.cells[0]) == plain(_POINTS)), None)
    if row is None:
        problem = f'no "{_POINTS}" row follows, so what each assignment is worth is not known.'
        raise roster.error(roster.header, f"{problem} Export the gradebook from Canvas again.")
    row.cells[0] = f"    {_POINTS}"  # As Canvas writes it.
    return row


def _is_posting_policy(row: Row) -> bool:
    return all(re.fullmatch(r"(?i)|muted|manual posting.*", cell) for cell in row.cells)


def grade_center_csv(results: Results, roster: Roster, exported: Exported | None = None) -> Sheet:
    """For Blackboard and Brightspace, whose headings say what each column is worth."""
    strays = roster.leave_out_strays()
    matched, notes = match_students(roster, results)
    headings = roster.header.cells
    for assignment, group in one_each(results).items():
        width = len(headings)
        column = score_column(roster, assignment, _NOT_POINTS, notes)
        stated = _WORTH.search(headings[column])
        worth = points_in(roster, roster.header, headings[column], stated[1]) if stated else 0.0
        notes += fill_column(roster, Column(column, worth), group, matched, exported or Exported())
        if column == width and roster.platform == "Brightspace":
            headings[column] += " Points Grade"
            for last in roster.columns(frozenset({"endoflineindicator"})):
                for row in [roster.header, *roster.rows]:
                    row.cells.append(row.cells.pop(last))
    return Sheet(roster_text(roster), notes + strays)
