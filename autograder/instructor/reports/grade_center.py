"""A gradebook from Blackboard or Brightspace, whose headings say what each column is worth."""

import re

from autograder.instructor.reports.matching import match_students
from autograder.instructor.reports.results import Results
from autograder.instructor.reports.roster import Roster
from autograder.instructor.reports.spreadsheet import (
    Sheet,
    fill_column,
    one_each,
    points_in,
    roster_text,
    score_column,
)

_WORTH = re.compile(r"(?:Total\W?Pts|Max\W?Points)\W+(\d[\d.,]*)", re.IGNORECASE)
_NOT_POINTS = r"weighted|scheme symbol|text grade|subtotal|final grade|pts:.*(percentage|letter)"


def grade_center_csv(results: Results, roster: Roster) -> Sheet:
    strays = roster.leave_out_strays()
    matched, notes = match_students(roster, results)
    headings = roster.header.cells
    for assignment, group in one_each(results).items():
        width = len(headings)
        column = score_column(roster, assignment, _NOT_POINTS, notes, blank="")
        stated = _WORTH.search(headings[column])
        worth = points_in(roster, roster.header, headings[column], stated[1]) if stated else 0.0
        notes += fill_column(roster, column, worth, group, matched)
        if column == width and roster.platform == "Brightspace":
            headings[column] += " Points Grade"
            for last in roster.columns(frozenset({"endoflineindicator"})):
                for row in [roster.header, *roster.rows]:
                    row.cells.append(row.cells.pop(last))
    return Sheet(roster_text(roster), notes + strays)
