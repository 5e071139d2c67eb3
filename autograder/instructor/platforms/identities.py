"""Giving each account on a platform one student id, the same for every assignment."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, count

from autograder.exercise import UsageError
from autograder.instructor.platforms.file_names import Upload
from autograder.instructor.platforms.matching import match_people
from autograder.instructor.platforms.roster import IN_ENGLISH, Roster, Row, split_name
from autograder.instructor.reports.results import Person

# These platforms' downloads have a number for the student that nothing else in the course has.
_BY_NAME = ("Moodle", "Brightspace")
Name = tuple[str, ...]


class Identities:
    """`people` is the gradebook's. It gains those who are new, and `known` gains their accounts."""

    def __init__(self, platform: str, people: dict[str, Person], known: dict[str, str]) -> None:
        self.platform, self.people, self.known = platform, people, known
        self.rows: dict[str, Row] = {}  # By account.
        self.notes: list[str] = []
        self._given_name_first: dict[Name, Name] = {}
        self._taken = {student.casefold() for student in chain(people, known.values())}

    def identify(self, uploads: Sequence[Upload], roster: Roster | None) -> None:
        self._find_name_order(uploads, roster)
        if roster:
            self._enrol(roster, uploads)
        names = Counter(self._key(upload) for upload in uploads)
        namesakes = self._by_name()
        for upload in (one for one in uploads if one.account not in self.known):
            name, same_name = self._key(upload), namesakes[self._key(upload)]
            if self.platform == "Blackboard":
                same = (one for one in self.people if one.casefold() == upload.account.casefold())
                student = next(same, None) or self._add(upload.account, upload.name)
            elif self.platform in _BY_NAME and len(same_name) == names[name] == 1 and not roster:
                student = same_name[0]
            else:
                student = self._add_stranger(upload, names[name] > 1 or bool(same_name))
            self.known[upload.account] = student
        if roster:
            self.notes += [
                f"Not found in {roster.path.name}, but collected: {self._label(upload)}"
                for upload in uploads
                if upload.account not in self.rows
            ]

    def _find_name_order(self, uploads: Sequence[Upload], roster: Roster | None) -> None:
        """Wei Li and Li Wei are two people, unless the download puts all family names first.

        With no roster, one reversed name is too little to show that.
        """
        people = map(roster.person, roster.students) if roster else self.people.values()
        listed = {(_words(one.first_name), _words(one.last_name)) for one in people if one.name}
        self._given_name_first = {last + first: first + last for first, last in listed}
        names = {_words(upload.name) for upload in uploads}
        straight = len(names & set(self._given_name_first.values()))
        if len(names & self._given_name_first.keys()) < straight + (1 if roster else 2):
            self._given_name_first = {}

    def _key(self, upload: Upload) -> Name:
        name = _words(upload.name)
        return self._given_name_first.get(name, name)

    def _enrol(self, roster: Roster, uploads: Sequence[Upload]) -> None:
        """Everyone on the roster is entered, so that the report can say who handed nothing in."""
        doubtful = self._find_rows(roster, uploads)
        accounts = {row.line: account for account, row in self.rows.items()}
        if roster.platform == self.platform:
            accounts = {row.line: roster.account(row) for row in roster.students} | accounts
        claims = defaultdict(list)
        known = self.known if roster.platform == self.platform else {}
        for student, lines in match_people(roster, self.people.values(), known).items():
            for line in lines if len(lines) == 1 else []:
                claims[line].append(student)
        namesakes, names = self._by_name(), Counter(_name(roster, row) for row in roster.students)
        for row in (row for row in roster.students if row.line not in doubtful):
            person, account, name = roster.person(row), accounts.get(row.line), _name(roster, row)
            # Someone collected earlier with no roster has only a name to go by.
            as_downloaded = [key for key, one in self._given_name_first.items() if one == name]
            same_name = namesakes[name] or [one for key in as_downloaded for one in namesakes[key]]
            unlinked = [one for one in same_name if not self.people[one].email]
            by_name = unlinked if self.platform in _BY_NAME and names[name] == 1 else []
            found = [self.known[account]] if account in self.known else claims[row.line] or by_name
            student = found[0] if len(found) == 1 else self._add(person.id, "")
            old = self.people.get(student, Person(student))
            named = person if person.name else old
            self.people[student] = old._replace(
                first_name=named.first_name,
                last_name=named.last_name,
                email=old.email or person.email,
            )
            if account:
                self.known[account] = student

    def _find_rows(self, roster: Roster, uploads: Sequence[Upload]) -> set[int]:
        """Fills `rows`. Returns the lines that could be an upload's, but cannot be told apart."""
        by_account = {roster.account(row): row for row in roster.students}
        by_name, doubtful = defaultdict(list), set()
        for row in roster.students:
            by_name[_name(roster, row)].append(row)
        names = Counter(self._key(upload) for upload in uploads)
        has_accounts = roster.platform == self.platform and "" not in by_account
        for upload in uploads:
            name = self._key(upload)
            if has_accounts and upload.account in by_account:
                row = by_account[upload.account]
                listed = _name(roster, row)
                if self.platform == "Moodle" and listed and set(listed).isdisjoint(name):
                    problem = f"participant {upload.account} is {upload.name} in the download."
                    raise roster.error(row, f"{problem} Is this another assignment's worksheet?")
                self.rows[upload.account] = row
            elif not has_accounts and self.platform in _BY_NAME:
                if len(by_name[name]) == names[name] == 1:
                    self.rows[upload.account] = by_name[name][0]
                else:
                    doubtful |= {row.line for row in by_name[name]}
        if not self.rows and not doubtful:
            wanted = "this assignment's grading worksheet" if self.platform == "Moodle" else ""
            raise UsageError(
                f"Nobody in the download is in {roster.path.name}. Give "
                f"{wanted or f'the gradebook as {self.platform} exports it'}, or no --roster."
                + ("" if roster.platform else f" {IN_ENGLISH}")
            )
        return doubtful

    def _add_stranger(self, upload: Upload, shares_name: bool) -> str:
        name = re.sub(r"\W+", "-", upload.name.casefold())
        if self.platform == "Canvas":  # Its names are run together, and are not for reading.
            return self._add(f"{name}_{upload.account}", "")
        student = self._add(f"{name}-{upload.account}" if shares_name else name, upload.name)
        if shares_name:
            self.notes.append(
                f"Shares a name with another student, so cannot be told from them: {student}. "
                f"Give the address with `nbgrader db student add {student} --email ADDRESS`."
            )
        return student

    def _add(self, wanted: str, name: str) -> str:
        """The id is also a folder's name, and nbgrader reads `+`, `*` and `,` in it as signs."""
        wanted = re.sub(r"[^\w.@-]+", "-", wanted)[:60].strip("._-") or "student"
        ids = chain([wanted], (f"{wanted}-{n}" for n in count(2)))
        student = next(one for one in ids if one.casefold() not in self._taken)
        self._taken.add(student.casefold())
        self.people[student] = Person(student, *split_name(name))
        return student

    def _by_name(self) -> dict[Name, list[str]]:
        found = defaultdict(list)
        for person in self.people.values():
            if person.name:
                found[_words(person.name)].append(person.id)
        return found

    def _label(self, upload: Upload) -> str:
        student = self.known[upload.account]
        return self.people.get(student, Person(student)).label


def _name(roster: Roster, row: Row) -> Name:
    return _words(roster.person(row).name)


def _words(name: str) -> Name:
    """The same whatever signs a file's name has lost. "Li, Wei" is "Wei Li"."""
    in_order = " ".join(split_name(name)).casefold()
    return tuple(re.findall(r"[^\W_]+", re.sub("['’]", "", in_order)))
