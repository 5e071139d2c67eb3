"""CSV: the plain table of scores, and what Canvas's and Moodle's files have in common."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import normalize

from autograder.exercise import UsageError
from autograder.feedback import printable
from autograder.instructor.platforms.matching import match_students
from autograder.instructor.platforms.roster import ID_HEADINGS, NAME_HEADINGS, Roster, Row, plain
from autograder.instructor.reports.results import Result, Results
from autograder.instructor.reports.text import number

_COLUMNS = (
    "student last_name first_name email assignment score max_score percent raw_score "
    "late_penalty status flagged notes"
)
_EXCUSED = ("ex", "exempt")
# What Moodle, Canvas, Blackboard and Brightspace put around an assignment's title.
_AROUND_TITLE = re.compile(r"(?i)^assignment:|\((\d+|real)\)$|\[total pts.*| points grade\b.*")
# A lone hyphen is Moodle's "no grade".
_HARMLESS = re.compile(r"-|[-+]?[0-9]+([.,][0-9]+)? ?%?")


class Sheet(NamedTuple):
    """`notes` are for the instructor: who was not matched, and what was decided for them."""

    text: str
    notes: list[str]


def scores_csv(results: Results) -> Sheet:
    """A row for each student and assignment. Missing work has a row with no score."""
    rows, submitted, assignments = [_COLUMNS.split()], results.by_student(), results.by_assignment()
    ungraded = set(results.ungraded)
    for person in results.people.values():
        who = [person.id, person.last_name, person.first_name, person.email]
        for assignment, group in assignments.items():
            own = [r for r in submitted.get(person.id, []) if r.mark.assignment == assignment]
            status = "not graded" if (person.id, assignment) in ungraded else "missing"
            missing = ["", number(group[0].max_score), "", "", "", status, "", ""]
            rows += [[*who, assignment, *cells] for cells in [*map(_cells, own)] or [missing]]
    return Sheet(to_csv(rows), [])


def _cells(result: Result) -> list[str]:
    percent = round(result.percent, 2)
    figures = (result.score, result.max_score, percent, result.raw_score, result.late_penalty)
    status = "needs manual grade" if result.needs_manual_grade else "graded"
    notes = result.cause if result.flagged else " ".join(result.mark.notes)
    late = f"It was handed in {result.lateness}." if result.lateness else ""
    notes = " ".join(filter(None, [result.outdated, late, notes]))
    return [*map(number, figures), status, "yes" if result.flagged else "", notes]


def roster_csv(results: Results, roster: Roster) -> Sheet:
    """The roster with a column of scores for each assignment, for a person to open."""
    notes = fill_roster(results, roster)
    return Sheet(to_csv(row.cells for row in [roster.header, *roster.rows]), notes)


def fill_roster(results: Results, roster: Roster, blank: str = "", skip: str = "(?!)") -> list[str]:
    """Returns notes for the instructor. See `score_column` for `skip`."""
    matched, notes = match_students(roster, results)
    for assignment, group in one_each(results).items():
        column = score_column(roster, assignment, skip, notes, blank)
        notes += fill_column(roster, column, 0.0, group, matched)
    return notes


def fill_column(
    roster: Roster, column: int, worth: float, group: list[Result], matched: dict[str, Row]
) -> list[str]:
    """Enter one assignment's scores, out of `worth`. Returns notes for the instructor."""
    assignment, possible, notes = group[0].mark.assignment, group[0].max_score, []
    if worth not in (0, possible):
        notes.append(f"{assignment} is scaled from {number(possible)} to {number(worth)} points.")
    for result in group:
        if (row := matched.get(result.mark.student)) is None:
            continue
        if row.cells[column].casefold() in _EXCUSED:
            notes.append(f"Excused from {assignment}, so left: {roster.describe(row)}")
        else:
            row.cells[column] = number(result.out_of(worth))
    return notes


def points_in(roster: Roster, row: Row, heading: str, cell: str) -> float:
    """The last comma or full stop is the decimal mark. 1,000 could be either, and is refused."""
    cell = normalize("NFKC", cell)
    if not re.fullmatch(r"(?!\d+,\d{3}$)[0-9]+([.,][0-9]+)*(E\+0[0-9])?", cell):
        raise roster.error(row, f"{heading!r} is worth {cell!r}. Write a number, as in 10.00.")
    return float(re.sub(r"[.,](?=.*[.,])", "", cell).replace(",", "."))


def one_each(results: Results) -> dict[str, list[Result]]:
    """By assignment, for a format that has room for only one score a student."""
    seen = set()
    for row in results.rows:
        if (key := (row.mark.student, row.mark.assignment)) in seen:
            raise UsageError(f"{results.label(row)} has two scores for {key[1]}. Remove one.")
        seen.add(key)
    return results.by_assignment()


def score_column(roster: Roster, assignment: str, skip: str, notes: list[str], blank: str) -> int:
    """The column named after the assignment, added if need be. Headings with `skip` are not it."""
    headings = roster.header.cells
    titles = {
        column: title_words(_AROUND_TITLE.sub("", heading))
        for column, heading in enumerate(normalize("NFKC", heading) for heading in headings)
        if plain(heading) not in ID_HEADINGS | NAME_HEADINGS and not re.search(skip, heading, re.I)
    }
    whole = title_words(assignment)
    unnumbered = re.sub(r"^ \d+(?= \w)", "", whole)
    found = (
        [column for column, title in titles.items() if title == whole]
        or [column for column, title in titles.items() if whole in title]
        or [column for column, title in titles.items() if title == unnumbered]
    )
    if len(found) > 1:
        names = " and ".join(repr(headings[column]) for column in found)
        raise roster.error(roster.header, f"{names} could each be {assignment}. Delete one.")
    if found:
        notes.append(f"{assignment} is in the column {headings[found[0]]!r}.")
        return found[0]
    notes.append(f"{assignment} is in a new column, as no heading has its name.")
    headings.append(assignment)
    for row in roster.rows:
        row.cells.append(blank)
    return len(headings) - 1


def title_words(title: str) -> str:
    """`Exercise 3: Trim History` and `03_trim_history` both hold ` 3 trim history `."""
    words = re.findall(r"\d+|[^\W\d_]+", title.casefold())
    return f" {' '.join(word.lstrip('0') or '0' for word in words)} "


def roster_text(roster: Roster) -> str:
    """For the platform that wrote it. An apostrophe would be imported as part of the cell."""
    return _written(row.cells for row in [roster.header, *roster.rows])


def to_csv(rows: Iterable[Sequence[str]]) -> str:
    return _written(map(_as_text, row) for row in rows)


def _written(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _as_text(cell: str) -> str:
    """An apostrophe stops a spreadsheet from running the cell as a formula."""
    cell = printable(cell)
    if _HARMLESS.fullmatch(cell):
        return cell
    # Some countries' spreadsheets split at semicolons, which would start a new cell midway.
    return re.sub(r'(^|[;\t\n])(?=[\s"]*[-=+@＝＋－＠])', r"\1'", cell)
