"""A class's final scores: what every report is made from."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from autograder.exercise import UsageError, all_exercises, find_exercise
from autograder.gradebook.autograded import Written, scaled_checks
from autograder.gradebook.receipts import Receipts
from autograder.grading.intake.submission import Unused
from autograder.grading.marks import CheckResult, Mark, total
from autograder.instructor.reports.text import duration, number, one_line
from autograder.layout import HIDDEN, VISIBLE

FINAL_FIELDS = ("score max_score raw_score late_penalty seconds_late needs_manual_grade").split()


class Person(NamedTuple):
    id: str
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    lms_user_id: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def label(self) -> str:
        return one_line(f"{self.name} ({self.id})" if self.name else self.id or "Submission")

    @property
    def is_test_student(self) -> bool:
        """Canvas's account for trying a course. In any language, its login is 40 hex digits."""
        is_named = self.name == "Test Student"
        return is_named or bool(re.fullmatch(r"studenttest_\d+|[0-9a-f]{40}", self.id))


@dataclass
class Result:
    """`mark` is what the checks found. `raw_score` has manual marks and extra credit in it too."""

    mark: Mark
    raw_score: float
    max_score: float
    flagged: bool
    late_penalty: float = 0.0
    needs_manual_grade: bool = False
    comments: list[str] = field(default_factory=list)
    seconds_late: float = 0.0
    # Each written answer, and its score once it is marked.
    written: list[tuple[Written, float | None]] = field(default_factory=list)
    points: dict[str, float] = field(default_factory=dict)  # What each cell is worth.
    warning: str = ""

    @property
    def checks(self) -> list[CheckResult]:
        """The checks' results, in the points that the instructor has given the test cells."""
        if not self.points.keys() >= {VISIBLE, HIDDEN}:
            return self.mark.checks
        cells = (VISIBLE, HIDDEN)
        return [one for cell in cells for one in scaled_checks(self.mark, cell, self.points[cell])]

    @property
    def score(self) -> float:
        """As `nbgrader export` has it: a penalty cannot take a score below 0."""
        return round(max(self.raw_score - self.late_penalty, 0.0), 4)

    @property
    def percent(self) -> float:
        return round(100 * self.score / self.max_score, 6) if self.max_score else 100.0

    def out_of(self, points: float) -> float:
        """The score on a platform's own scale. Where that is 0, it is not scaled."""
        return self.score * points / self.max_score if points and self.max_score else self.score

    @property
    def fraction(self) -> str:
        return f"{number(self.score)}/{number(self.max_score)}"

    @property
    def cause(self) -> str:
        """Why it is flagged."""
        return " ".join(self.mark.notes) or "It is flagged in the gradebook."

    @property
    def lateness(self) -> str:
        """Canvas says that work is late but not by how much, which is recorded as one second."""
        if self.seconds_late > 1:
            return f"{duration(self.seconds_late)} late"
        return "late" if self.seconds_late or self.late_penalty else ""

    @property
    def late_note(self) -> str:
        penalty = f", penalty {number(self.late_penalty)}" if self.late_penalty else ""
        return self.lateness + penalty

    def states(self) -> list[str]:
        """What an instructor should know about it, in the words that every report uses."""
        states = {
            "not started": not self.mark.started,
            "late": bool(self.lateness),
            "awaiting marking": self.needs_manual_grade,
            "flagged": self.flagged,
            "work removed": bool(self.warning),
        }
        return [state for state, holds in states.items() if holds]

    def to_json(self) -> dict[str, Any]:
        """The checks' results. `final` is there when the gradebook has more to say than they do."""
        entry = self.mark.to_json() | {"flagged": self.flagged}
        is_scaled = self.max_score != self.mark.max_score or self.checks != self.mark.checks
        if is_scaled or self.adjustments():
            entry["final"] = {name: getattr(self, name) for name in (*FINAL_FIELDS, "points")}
        return entry

    def adjustments(self) -> list[str]:
        """Why the score is not the sum of the checks."""
        found = []
        if self.mark.checks and abs(self.raw_score - total(self.checks)) > 0.001:
            possible = sum(check.max_score for check in self.checks)
            checks = f"{number(total(self.checks))}/{number(possible)}"
            raw = f"{number(self.raw_score)}/{number(self.max_score)}"
            found.append(f"The checks gave {checks}. With the instructor's marking, it is {raw}.")
        if self.lateness:
            found.append(f"It was handed in {self.lateness}.")
        if self.late_penalty:
            found.append(f"Late penalty: {number(self.late_penalty)}.")
        if self.needs_manual_grade:
            found.append("This is waiting for the instructor's marking, so the score may change.")
        return found


class BrokenRule(NamedTuple):
    assignment: str
    name: str
    broken: int
    out_of: int


@dataclass
class Results:
    """`people` includes those who are in the gradebook and submitted nothing.

    `ungraded` has each student and assignment whose mark is missing or out of date, with what to
    do about it. Such work has no row, so an old mark cannot get into any file or page.
    """

    rows: list[Result]
    people: dict[str, Person] = field(default_factory=dict)
    ungraded: dict[tuple[str, str], str] = field(default_factory=dict)
    receipts: Receipts = field(default_factory=Receipts)
    unused: list[Unused] = field(default_factory=list)

    def __post_init__(self) -> None:
        submitters = {row.mark.student: Person(row.mark.student) for row in self.rows}
        submitters |= {student: Person(student) for student, _ in self.ungraded}
        self.people = dict(sorted((submitters | self.people).items()))

    def by_student(self) -> dict[str, list[Result]]:
        groups = defaultdict(list)
        for row in self.rows:
            groups[row.mark.student].append(row)
        return dict(groups)

    def by_assignment(self) -> dict[str, list[Result]]:
        groups = defaultdict(list)
        for row in self.rows:
            groups[row.mark.assignment].append(row)
        return dict(sorted(groups.items()))

    def assignments(self) -> list[str]:
        """Those that anyone has handed in."""
        return sorted({*self.by_assignment(), *(name for _, name in self.ungraded)})

    def without_test_student(self) -> "Results":
        """For statistics about the class."""
        people = {key: person for key, person in self.people.items() if not person.is_test_student}
        rows = [row for row in self.rows if row.mark.student in people]
        ungraded = {key: why for key, why in self.ungraded.items() if key[0] in people}
        return replace(self, rows=rows, people=people, ungraded=ungraded)

    def label(self, row: Result) -> str:
        return self.people[row.mark.student].label

    def below(self, percent: float | None) -> list[Result]:
        return [row for row in self.rows if percent is not None and row.percent < percent]

    def broken_rules(self) -> list[BrokenRule]:
        """Most often broken first. An answer that could not be run counts for no rule."""
        tried: Counter[tuple[str, str]] = Counter()
        broken: Counter[tuple[str, str]] = Counter()
        for mark in (row.mark for row in self.rows):
            # When no code could be run, every check repeats a note that gives the cause.
            for check in (check for check in mark.checks if check.message not in mark.notes):
                tried[mark.assignment, check.name] += 1
                broken[mark.assignment, check.name] += not check.passed
        return [BrokenRule(*key, n, tried[key]) for key, n in broken.most_common() if n]

    def only(self, assignment: str | None, student: str | None) -> "Results":
        rows, people, ungraded = self.rows, self.people, self.ungraded
        if assignment is not None:
            known = self.assignments()
            if assignment not in {*known, *(exercise.assignment for exercise in all_exercises())}:
                assignment = find_exercise(assignment).assignment
            if assignment not in known:
                raise UsageError(f"No submission of {assignment} has been graded.")
            rows = [row for row in rows if row.mark.assignment == assignment]
            ungraded = {key: why for key, why in ungraded.items() if key[1] == assignment}
        if student is not None:
            rows = [row for row in rows if row.mark.student == student]
            ungraded = {key: why for key, why in ungraded.items() if key[0] == student}
            if not rows and not ungraded:
                raise UsageError(f"There is no graded submission by {student!r}.")
            people = {student: people[student]}
        unused = [one for one in self.unused if student in (None, one.student)]
        return replace(self, rows=rows, people=people, ungraded=ungraded, unused=unused)

    def left_out(self) -> list[str]:
        return [
            f"Not graded, or out of date, so left out: {self.people[student].label}, {name}. {why}"
            for (student, name), why in self.ungraded.items()
        ]

    def warnings(self) -> list[str]:
        """Each reason why a mark is not ready to be handed on."""
        found = self.left_out()
        found += [str(one) for one in self.unused]
        for row in self.rows:
            which = f"{self.label(row)}, {row.mark.assignment}, {row.fraction}"
            if row.warning:
                found.append(f"Check this mark: {which}. {row.warning}")
            if row.needs_manual_grade:
                found.append(f"Awaiting marking in Formgrader, so it may change: {which}")
        return found


def from_marks(marks: Sequence[Mark]) -> Results:
    return Results([Result(mark, mark.score, mark.max_score, mark.flagged) for mark in marks])
