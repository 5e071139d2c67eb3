"""Where each student stands, and who needs the instructor, for the class page."""

from collections import defaultdict
from typing import NamedTuple

from autograder.instructor.reports.results import Person, Result, Results

LOW_PERCENT = 50
# In the order of the page: first what holds up the marks, then who may need help.
_ADVICE = {
    "not graded": "The work has come in. Run course grade.",
    "out of date": "The mark is for other work than is in submitted/ now.",
    "flagged": "The grader asks you to look.",
    "awaiting marking": "Mark these in Formgrader. Their scores may change.",
    "not submitted": "Nothing was handed in.",
    "not started": "The notebook was handed in with no answer in it.",
    "below half": f"They tried, and earned less than {LOW_PERCENT}% before any late penalty.",
    "late": "The scores shown have any penalty taken off.",
}


class Box(NamedTuple):
    """One student's work on one assignment. There is no `result` until it has been graded."""

    assignment: str
    result: Result | None
    states: list[str]


class Standing(NamedTuple):
    person: Person
    boxes: list[Box]
    total: float


class Need(NamedTuple):
    state: str
    advice: str
    # For each student in this state: each assignment, with the score or the cause.
    students: dict[Person, list[tuple[str, str]]]


def assignments_of(results: Results) -> list[str]:
    """Those that anyone has handed in."""
    return sorted({*results.by_assignment(), *(name for _, name in results.ungraded)})


def standings(results: Results) -> list[Standing]:
    """By family name."""
    submitted, ungraded, found = results.by_student(), set(results.ungraded), []
    assignments = assignments_of(results)
    for person in results.people.values():
        own = {result.mark.assignment: result for result in submitted.get(person.id, [])}
        boxes = [_box(name, own.get(name), (person.id, name) in ungraded) for name in assignments]
        found.append(Standing(person, boxes, sum(result.score for result in own.values())))
    return sorted(found, key=lambda one: (one.person.last_name or one.person.id).casefold())


def _box(assignment: str, result: Result | None, waiting: bool) -> Box:
    if result is None:
        return Box(assignment, None, ["not graded" if waiting else "not submitted"])
    states = result.states()
    unsettled = {"not started", "flagged", "awaiting marking"} & set(states)
    if not unsettled and 100 * result.raw_score < LOW_PERCENT * result.max_score:
        states.append("below half")
    return Box(assignment, result, states)


def who_needs_help(everyone: list[Standing]) -> list[Need]:
    needs = {state: Need(state, advice, defaultdict(list)) for state, advice in _ADVICE.items()}
    for person, boxes, _ in everyone:
        for box in boxes:
            for state in box.states:
                needs[state].students[person].append((box.assignment, _detail(state, box.result)))
    return [need for need in needs.values() if need.students]


def _detail(state: str, result: Result | None) -> str:
    if result is None or state == "not started":
        return ""
    causes = {"flagged": result.cause, "out of date": result.outdated, "late": result.late_note}
    cause = causes.get(state)
    return f"{result.fraction}, {cause}" if cause else result.fraction
