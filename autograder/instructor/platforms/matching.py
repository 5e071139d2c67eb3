"""Finding each student's row in a roster. A doubtful match is reported, not guessed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from autograder.instructor.platforms.roster import ID_HEADINGS, Roster, Row
from autograder.instructor.reports.results import Person, Results


class _Hit(NamedTuple):
    line: int
    column: int
    exact: bool


def match_people(
    roster: Roster, people: Iterable[Person], accounts: dict[str, str]
) -> dict[str, list[int]]:
    """The lines that could be each person's. `accounts` gives the student of each account."""
    index, mailboxes, known = defaultdict(list), defaultdict(set), defaultdict(set)
    columns, own_numbers = _id_columns(roster), defaultdict(set)
    for row in roster.students:
        for column in columns:
            if cell := row.cells[column].removeprefix("#"):
                index[_key(cell)].append((row.line, column, cell))
            if "@" in cell:
                mailboxes[_key(cell.partition("@")[0])].add(row.line)
        if (account := roster.account(row)) in accounts:
            known[accounts[account]].add(row.line)
        if roster.platform == "Canvas" and account:
            own_numbers[account].add(row.line)
    return {
        person.id: sorted(
            known[person.id]
            or _lines(person, index) | own_numbers[_key(person.lms_user_id)]
            or mailboxes[_key(person.id)]
        )
        for person in people
    }


def _id_columns(roster: Roster) -> list[int]:
    """Canvas's ID is its own count of users. It may happen to equal another student's number."""
    return roster.columns(ID_HEADINGS - ({"id"} if roster.platform == "Canvas" else set()))


def match_students(
    roster: Roster, results: Results, assignment: str = ""
) -> tuple[dict[str, Row], list[str]]:
    """Each student's row, and a line about everyone on either side who is left over."""
    by_line, submitted = {row.line: row for row in roster.students}, results.by_student()
    accounts = results.receipts.students(roster.platform, assignment)
    candidates = match_people(roster, (results.people[s] for s in submitted), accounts)
    ungraded = (results.people[student] for student, _ in results.ungraded)
    waiting = {
        line for lines in match_people(roster, ungraded, accounts).values() for line in lines
    }
    columns, claims = _id_columns(roster), defaultdict(list)
    for student, lines in candidates.items():
        for line in lines:
            claims[line].append(student)

    matched, problems = {}, []
    for student, found in candidates.items():
        if len(found) == 1 and len(claims[found[0]]) == 1:
            matched[student] = by_line[found[0]]
            _restore_zeros(matched[student], columns, results.people[student])
            continue
        scores = ", ".join(f"{r.mark.assignment} {r.fraction}" for r in submitted[student])
        who = f"{results.people[student].label} [{scores}]"
        places = " or ".join(roster.describe(by_line[line]) for line in found)
        if not found:
            problems.append(f"Not in the roster, so not entered: {who}")
        else:
            shared = "" if len(found) > 1 else ", as could another student"
            problems.append(f"Ambiguous, so not entered: {who} could be {places}{shared}")
    problems += [
        f"No submission, so left as it was: {roster.describe(row)}"
        for row in by_line.values()
        if row.line not in claims and row.line not in waiting
    ]
    summary = f"{len(matched)} of {len(submitted)} students were matched to {roster.path.name}"
    if loosely := sum(
        roster.account(row) not in accounts and _only_by_mailbox(results.people[student], row)
        for student, row in matched.items()
    ):
        summary += f", {loosely} by the part of an email address before the @"
    return matched, [f"{summary}.", *problems]


def enrol(results: Results, roster: Roster) -> Results:
    """With everyone on the roster, under their name, whether or not they handed anything in."""
    receipts, accounts = results.receipts, results.receipts.students(roster.platform)
    for assignment in receipts.work:
        accounts |= receipts.students(roster.platform, assignment)
    found = match_people(roster, results.people.values(), accounts)
    students = {lines[0]: student for student, lines in found.items() if len(lines) == 1}
    people = dict(results.people)
    for row in roster.students:
        person = roster.person(row)
        student = students.get(row.line, person.id)
        if student not in people or not people[student].name:
            people[student] = person._replace(id=student)
    return replace(results, people=people)


def _only_by_mailbox(person: Person, row: Row) -> bool:
    keys = {_key(cell.removeprefix("#")) for cell in row.cells}
    return keys.isdisjoint(map(_key, _names(person)))


def _names(person: Person) -> list[str]:
    return [name.strip() for name in (person.id, person.email, person.lms_user_id) if name.strip()]


def _lines(person: Person, index: dict[str, list[tuple[int, int, str]]]) -> set[int]:
    hits = [
        _Hit(line, column, cell == name)
        for name in _names(person)
        for line, column, cell in index.get(_key(name), [])
    ]
    # In one column, `007` outranks `7`. Across columns it proves nothing: they number differently.
    settled = {hit.column for hit in hits if hit.exact}
    return {hit.line for hit in hits if hit.exact or hit.column not in settled}


def _key(text: str) -> str:
    """The same whatever a spreadsheet has done to an id's case, zeros or number format."""
    text = unicodedata.normalize("NFKC", text).casefold().strip().removeprefix("'")
    if digits := re.fullmatch(r"([0-9]+)(?:[.,]00?)?|([0-9]{1,3}(?:[,. '’][0-9]{3})+)", text):
        return re.sub(r"\D", "", digits[1] or digits[2]).lstrip("0") or "0"
    return text


def _restore_zeros(row: Row, columns: list[int], person: Person) -> None:
    """The system that imports the file wants the id as it was before the spreadsheet."""
    for name in filter(str.isdigit, _names(person)):
        if name in (row.cells[column] for column in columns):
            continue
        for column in columns:
            cell = row.cells[column]
            if _key(cell) == _key(name) and (not cell.isdigit() or len(cell) < len(name)):
                row.cells[column] = name
