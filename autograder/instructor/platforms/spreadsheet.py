"""CSV: the plain table of scores, and finding and filling a column of any platform's file."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import normalize

from autograder.exercise import UsageError
from autograder.feedback import printable
from autograder.instructor.platforms.exported import Entry, Exported, is_same_mark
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
# Words that do not make a title another item's, as "quiz" or "review" would.
_WORDS_FOR_EXERCISE = frozenset(
    "exercise ex homework hw assignment lab notebook task problem set project week unit chapter "
    "module part übung aufgabe exercice devoir ejercicio tarea".split()
)
# How the platforms show that there is no mark yet.
_NO_MARK = ("", "-", "needs grading", "needs marking", "in progress")
# A lone hyphen is Moodle's "no grade".
_HARMLESS = re.compile(r"-|[-+]?[0-9]+([.,][0-9]+)? ?%?")


class Sheet(NamedTuple):
    """`notes` are for the instructor: who was not matched, and what was decided for them."""

    text: str
    notes: list[str]


class Column(NamedTuple):
    """Where one assignment's marks go, and how the platform wants them."""

    position: int
    worth: float = 0.0  # The platform's points for it. With 0, marks are not scaled.
    is_capped: bool = False  # The platform skips a mark that is above `worth`.
    has_comma: bool = False  # As its decimal mark.

    def mark(self, result: Result) -> float:
        mark = round(result.out_of(self.worth), 4)
        return min(mark, self.worth) if self.is_capped else mark

    def notes(self, group: list[Result]) -> list[str]:
        assignment, possible, worth = group[0].mark.assignment, group[0].max_score, self.worth
        notes = [
            f"Cut to the maximum of {number(worth)}, as the platform takes no extra credit: "
            f"{result.mark.student}, {assignment}, {result.fraction}"
            for result in group
            if self.is_capped and round(result.out_of(worth), 4) > worth
        ]
        scaled = f"{assignment} is scaled from {number(possible)} to {number(worth)} points."
        return notes if worth in (0, possible) else [scaled, *notes]


def scores_csv(results: Results) -> Sheet:
    """A row for each student and assignment. Missing work has a row with no score."""
    rows, submitted = [_COLUMNS.split()], results.by_student()
    possible = {name: number(group[0].max_score) for name, group in results.by_assignment().items()}
    assignments = results.assignments()
    for person in results.people.values():
        who = [person.id, person.last_name, person.first_name, person.email]
        for assignment in assignments:
            own = [r for r in submitted.get(person.id, []) if r.mark.assignment == assignment]
            why = results.ungraded.get((person.id, assignment), "")
            status = "not graded" if why else "missing"
            missing = ["", possible.get(assignment, ""), "", "", "", status, "", why]
            rows += [[*who, assignment, *cells] for cells in [*map(_cells, own)] or [missing]]
    return Sheet(to_csv(rows), [])


def _cells(result: Result) -> list[str]:
    percent = round(result.percent, 2)
    figures = (result.score, result.max_score, percent, result.raw_score, result.late_penalty)
    status = "needs manual grade" if result.needs_manual_grade else "graded"
    notes = result.cause if result.flagged else " ".join(result.mark.notes)
    late = f"It was handed in {result.lateness}." if result.lateness else ""
    notes = " ".join(filter(None, [result.warning, late, notes]))
    return [*map(number, figures), status, "yes" if result.flagged else "", notes]


def roster_csv(results: Results, roster: Roster, exported: Exported | None = None) -> Sheet:
    """The roster with a column of scores for each assignment, for a person to open."""
    matched, notes = match_students(roster, results)
    for assignment, group in one_each(results).items():
        column = Column(score_column(roster, assignment, "(?!)", notes))
        notes += fill_column(roster, column, group, matched, exported or Exported())
    return Sheet(to_csv(row.cells for row in [roster.header, *roster.rows]), notes)


def fill_column(
    roster: Roster, column: Column, group: list[Result], matched: dict[str, Row], exported: Exported
) -> list[str]:
    """Enter one assignment's marks, in each cell that is empty or holds our own last mark.

    Returns notes for the instructor, with each cell that was kept and each that was changed.
    """
    assignment, notes, emptied = group[0].mark.assignment, column.notes(group), 0
    entries, values = exported.of(assignment), [r.cells[column.position] for r in roster.students]
    digest = hashlib.sha256(ascii(list(map(mark_in, values))).encode()).hexdigest()[:12]
    for result in (result for result in group if result.mark.student in matched):
        row, last = matched[result.mark.student], entries.get(result.mark.student)
        cell, mark = row.cells[column.position], column.mark(result)
        value, is_empty = mark_in(cell), cell.casefold() in _NO_MARK
        is_ours = value is not None and last is not None and last.is_ours(value, digest)
        if cell.casefold() in _EXCUSED:
            notes.append(f"Excused from {assignment}, so left: {roster.describe(row)}")
            continue
        if not is_empty and not (value is not None and is_same_mark(value, mark)):
            which = f"{assignment}, {roster.describe(row)}"
            if not is_ours and not exported.overwrite:
                notes.append(
                    f"Kept {cell}, which is not the mark that was last exported. With --overwrite "
                    f"it becomes {number(mark)}: {which}"
                )
                continue
            notes.append(f"Changed from {cell} to {number(mark)}: {which}")
        emptied += is_empty and last is not None
        row.cells[column.position] = number(mark).replace(".", "," if column.has_comma else ".")
        entries[result.mark.student] = Entry(mark, value if is_ours else None, digest)
    if emptied:
        notes.append(
            f"{assignment} was exported before, but {emptied} of its cells are empty. If you have "
            f"imported those marks, {roster.path.name} is old, and this file would undo changes "
            "made on the platform. Then download it again, and export again."
        )
    return notes


def mark_in(cell: str) -> float | None:
    """The number in a cell such as `9,50`, `95 %` or Blackboard's `Needs Grading(9.50)`."""
    found = re.fullmatch(r"(?:\D*\()?'?(-?\d+(?:[.,]\d+)?) ?%?\)?", normalize("NFKC", cell))
    return float(found[1].replace(",", ".")) if found else None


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


def score_column(roster: Roster, assignment: str, skip: str, notes: list[str]) -> int:
    """The column named after the assignment, added if need be. Headings with `skip` are not it."""
    headings = roster.header.cells
    titles = {
        column: title_words(_AROUND_TITLE.sub("", heading))
        for column, heading in enumerate(normalize("NFKC", heading) for heading in headings)
        if plain(heading) not in ID_HEADINGS | NAME_HEADINGS and not re.search(skip, heading, re.I)
    }
    whole = title_words(assignment)
    name = re.sub(r"^ \d+(?= \w)", "", whole)
    fitting = [column for column, title in titles.items() if _is_title_of(title, name, whole)]
    found = [column for column in fitting if titles[column] == whole] or fitting
    if not found and (similar := [headings[c] for c, title in titles.items() if whole in title]):
        raise roster.error(
            roster.header,
            f"{' or '.join(map(repr, similar))} may be {assignment}, or may be another item. If it "
            f"is the same, write {assignment} as its title here. If not, add such a column.",
        )
    if len(found) > 1:
        names = " and ".join(repr(headings[column]) for column in found)
        advice = "Delete the wrong column from this file."
        raise roster.error(roster.header, f"{names} could each be {assignment}. {advice}")
    if found:
        notes.append(f"{assignment} is in the column {headings[found[0]]!r}.")
        return found[0]
    notes.append(f"{assignment} is in a new column, as no heading has its name.")
    headings.append(assignment)
    for row in roster.rows:
        row.cells.append("")
    return len(headings) - 1


def _is_title_of(title: str, name: str, whole: str) -> bool:
    """`Trim History` and `Week 2 homework: 3 Trim History` are. `Quiz 3: Trim History` is not."""
    rest = title.replace(whole if whole in title else name, " ", 1).split()
    words = [word for word in rest if not (word.isdigit() and whole in title)]
    return name in title and _WORDS_FOR_EXERCISE.issuperset(words)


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
