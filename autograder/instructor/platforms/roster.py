"""Reading a class list or a gradebook export, as a spreadsheet really saves it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from autograder.exercise import UsageError
from autograder.instructor.platforms.worksheet import find_columns, starts_with_participant
from autograder.instructor.reports.files import read_limited
from autograder.instructor.reports.results import Person
from autograder.instructor.reports.text import one_line
from course_lib.text_files import ENCODINGS, decode

MAX_MEGABYTES = 20
MAX_TITLE_ROWS = 30
IN_ENGLISH = (
    "Only Moodle's grading worksheet is read in other languages than English, and only if it is "
    "graded in points. For any other list, set the platform to English and download it again."
)
ID_HEADINGS = frozenset(
    "id sisuserid sisloginid integrationid idnumber studentid studentnumber userid username login "
    "lmsuserid email emailaddress identifier orgdefinedid".split()
)
NAME_HEADINGS = frozenset("student name fullname firstname lastname surname".split())
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOBODY = frozenset({"", "total", "totals", "average"})
# For a student who is new to the gradebook, the first of these that they have becomes their id.
_BEST_IDS = (
    "sisloginid username login email emailaddress sisuserid idnumber studentid studentnumber "
    "orgdefinedid userid lmsuserid integrationid"
).split()
# The column with the name or number that each platform puts in the names of downloaded files.
_ACCOUNT_HEADINGS = {"Canvas": "id", "Moodle": "identifier", "Blackboard": "username"}


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Roster:
    """Every row is as wide as the header, and no cell has spaces around it."""

    path: Path
    header: Row
    rows: list[Row]
    # For a Moodle worksheet in another language: the English for each heading that we use.
    translations: dict[str, str] = field(default_factory=dict)

    def meanings(self) -> list[str]:
        """Each column's heading, in English and `plain`."""
        return [plain(self.translations.get(heading, heading)) for heading in self.header.cells]

    def columns(self, headings: frozenset[str]) -> list[int]:
        return [i for i, meaning in enumerate(self.meanings()) if meaning in headings]

    def cell(self, row: Row, *headings: str) -> str:
        """The first that is not empty under these plain headings. Brightspace starts ids with #."""
        cells = (row.cells[i] for heading in headings for i in self.columns(frozenset({heading})))
        return next(filter(None, (cell.removeprefix("#") for cell in cells)), "")

    @property
    def platform(self) -> str:
        """Whose export this is, by its headings. Empty for any other list."""
        headings = set(self.meanings())
        if {"id", "section"} <= headings and headings & {"student", "lastname"}:
            return "Canvas"
        if "identifier" in headings and headings & {"grade", "maximumgrade", "status"}:
            return "Moodle"
        if headings & {"orgdefinedid", "endoflineindicator"}:
            return "Brightspace"
        return "Blackboard" if "username" in headings else ""

    @property
    def students(self) -> list[Row]:
        """The rows with an id: not totals, nor the rows that Canvas adds under its header."""
        ids = self.columns(ID_HEADINGS)
        return [row for row in self.rows if {plain(row.cells[i]) for i in ids} - _NOBODY]

    def account(self, row: Row) -> str:
        account = self.cell(row, _ACCOUNT_HEADINGS.get(self.platform, "no heading"))
        if self.platform == "Blackboard":
            return account
        return re.sub(r"[.,]00?$|\D", "", account).lstrip("0")  # As in "Participant 7".

    def person(self, row: Row) -> Person:
        first, last = split_name(one_line(self.cell(row, "fullname", "student", "name")))
        first = self.cell(row, "firstname") or first
        last = self.cell(row, "lastname", "surname") or last
        own = f"{self.platform.lower()}-{self.account(row)}" if self.account(row) else ""
        student = self.cell(row, *_BEST_IDS) or own or self.cell(row, "id")
        return Person(student, first, last, self.cell(row, "email", "emailaddress"))

    def describe(self, row: Row) -> str:
        known = (row.cells[i] for i in self.columns(NAME_HEADINGS | ID_HEADINGS))
        return f"line {row.line} ({one_line(', '.join(filter(None, known))) or 'no name or id'})"

    def leave_out_strays(self, keep: Sequence[Row] = ()) -> list[str]:
        """Remove and list rows with no id, such as totals: an importer takes them for people."""
        kept = {row.line for row in (*keep, *self.students)}
        strays = {row.line: row for row in self.rows if row.line not in kept}
        self.rows = [row for row in self.rows if row.line not in strays]
        return [f"No id, so left out: {self.describe(row)}" for row in strays.values()]

    def error(self, row: Row, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {row.line}: {problem}")


def split_name(name: str) -> tuple[str, str]:
    """The given and the family name, from "Wei Li" or "Li, Wei"."""
    if "," in name:
        last, _, first = name.partition(",")
    else:
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()


@lru_cache(4096)
def plain(heading: str) -> str:
    """`E-mail address` and `EMAIL_ADDRESS` are one heading."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def read_roster(path: Path) -> Roster:
    lines = _read_lines(path)
    start, separator = _find_header(path, lines)
    header, *rows = _rows(path, lines, start, separator)
    headings = list(map(plain, header.cells))
    # Lists that were pasted together repeat the header.
    roster = Roster(path, header, [r for r in rows if list(map(plain, r.cells)) != headings])
    _square_up(roster)
    if roster.platform in ("", "Blackboard"):
        english = find_columns([row.cells for row in roster.rows])
        roster.translations = {header.cells[column]: name for column, name in english.items()}
    if not roster.columns(ID_HEADINGS):
        raise _no_header(path, lines)
    for row in roster.rows:
        for cell in (row.cells[i] for i in roster.columns(ID_HEADINGS)):
            if re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell, re.IGNORECASE):
                problem = f"a spreadsheet has rounded an id to {cell}. Export the list again."
                raise roster.error(row, problem)
    if not roster.rows:
        raise roster.error(header, "there are no students under this header.")
    return roster


def _read_lines(path: Path) -> list[str]:
    data = read_limited(path, MAX_MEGABYTES)
    if data.startswith(_WORKBOOKS):
        raise UsageError(f'{path} is a workbook or an archive. Save it as "CSV UTF-8".')
    try:
        text = decode(data, (*ENCODINGS, "utf_16_le", "utf_16_be"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problem = 'this is not readable text. Save it as "CSV UTF-8".'
        raise UsageError(f"{path}, line {line}: {problem}") from error
    text = text.replace("\r\r\n", "\n").replace("\ufeff", "").rstrip("\x1a\0")
    if not text.strip():
        raise UsageError(f"{path} is empty.")
    return io.StringIO(text, newline=None).readlines()


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """The line and separator that give the most headings we know, with an id among them."""
    separators, best, found = ",;\t|", 0, None
    for position, line in enumerate(islice(lines, MAX_TITLE_ROWS)):
        if declared := re.match(r'"?sep=(.)', line, re.IGNORECASE):
            separators = declared[1] + separators
            continue
        for separator in separators:
            headings = set(map(plain, line.split(separator)))
            known = len(headings & (ID_HEADINGS | NAME_HEADINGS))
            if headings & ID_HEADINGS and known > best:
                best, found = known, (position, separator)
    if found is not None:
        return found
    for position, line in enumerate(islice(lines, 1, MAX_TITLE_ROWS)):
        if starts_with_participant(line):  # A Moodle worksheet, in another language.
            header = max(n for n in range(position + 1) if n == 0 or re.search(r"\w", lines[n]))
            return header, max(separators, key=lines[header].count)
    raise _no_header(path, lines)


def _no_header(path: Path, lines: list[str]) -> UsageError:
    return UsageError(
        f"{path}, lines 1 to {min(len(lines), MAX_TITLE_ROWS)}: no line is a header with a column "
        "such as ID, Student ID, SIS Login ID, ID number, Username or Email address. "
        f"{IN_ENGLISH}"
    )


def _rows(path: Path, lines: list[str], start: int, separator: str) -> Iterator[Row]:
    lines = [*lines, "\n"]  # So that a quote left open on the last line also spans two.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    first = start
    try:
        for cells in reader:
            end = start + reader.line_num
            if end - first > 1:  # A cell may hold line breaks, but a stray quote swallows students.
                record = lines[first:end]
                list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
            if any(cells := [_clean(cell) for cell in cells]) and not cells[0].startswith("```"):
                yield Row(first + 1, cells)
            first = end
    except csv.Error as error:
        problem = f"this row cannot be read ({error}). Is a quotation mark left open?"
        raise UsageError(f"{path}, line {first + 1}: {problem}") from error


def _clean(cell: str) -> str:
    """`="007"` is how an export makes a spreadsheet keep the zeros."""
    return re.sub(r'^="(\d+)"$', r"\1", re.sub("[\0\u200b]", "", cell).strip())


def _square_up(roster: Roster) -> None:
    headings, everything = roster.header.cells, [roster.header, *roster.rows]
    width = max(i for i, heading in enumerate(headings) if heading) + 1
    for row in everything:
        if any(row.cells[width:]):
            problem = f"it has more cells than the header's {width}. Does a name need quotes?"
            raise roster.error(row, problem)
        if width > 1 and len(row.cells) == 1 and re.search(r"(?:[,;\t].*){2}", row.cells[0]):
            raise roster.error(row, "its cells are not separated as the header's are.")
        row.cells[:] = row.cells[:width] + [""] * (width - len(row.cells))
    used = [i for i in range(width) if any(row.cells[i] for row in everything)]
    for row in everything:
        row.cells[:] = [row.cells[i] for i in used]
