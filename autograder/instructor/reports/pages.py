"""HTML: a page for each student, and one for the class. Each stands alone, with no script."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from autograder.exercise import all_exercises
from autograder.feedback import printable
from autograder.gradebook.autograded import markdown_html
from autograder.instructor.reports.results import Person, Result, Results
from autograder.instructor.reports.text import file_name, number
from course_lib.text_files import write_atomically

CLASS_PAGE = "index.html"
_BANDS = [*(f"{low}–{low + 9}" for low in range(0, 100, 10)), "100"]

_templates = Environment(
    loader=PackageLoader("autograder.instructor.reports"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
LOW_PERCENT = 50
# In the order of the page: first what holds up the marks, then who may need help.
_ADVICE = {
    "not graded": "There is no mark for this work yet, or its mark is out of date.",
    "work removed": "The mark is for work that is not in submitted/ now.",
    "flagged": "The grader asks you to look.",
    "awaiting marking": "In Formgrader, give a mark, or press Resolve to keep yours.",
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
    advice: str = ""  # What to do about work that is not graded.


class Standing(NamedTuple):
    person: Person
    boxes: list[Box]
    total: float


class Need(NamedTuple):
    state: str
    advice: str
    # For each student in this state: each assignment, with the score or the cause.
    students: dict[Person, list[tuple[str, str]]]


def standings(results: Results) -> list[Standing]:
    """By family name."""
    submitted, ungraded, found = results.by_student(), results.ungraded, []
    assignments = results.assignments()
    for person in results.people.values():
        own = {result.mark.assignment: result for result in submitted.get(person.id, [])}
        boxes = [_box(name, own.get(name), ungraded.get((person.id, name))) for name in assignments]
        found.append(Standing(person, boxes, sum(result.score for result in own.values())))
    return sorted(found, key=lambda one: (one.person.last_name or one.person.id).casefold())


def _box(assignment: str, result: Result | None, advice: str | None) -> Box:
    if result is None:
        return Box(assignment, None, ["not graded" if advice else "not submitted"], advice or "")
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
                needs[state].students[person].append((box.assignment, _detail(state, box)))
    return [need for need in needs.values() if need.students]


def _detail(state: str, box: Box) -> str:
    if (result := box.result) is None or state == "not started":
        return box.advice
    causes = {"flagged": result.cause, "late": result.late_note}
    cause = causes.get(state)
    return f"{result.fraction}, {cause}" if cause else result.fraction


def student_page(student: str) -> str:
    return f"students/{file_name(student)}.html"


def render_student_page(title: str, own: Sequence[Result], waiting: Sequence[str] = ()) -> str:
    """The template is given one student's results and no one else's.

    `waiting` names the assignments that they handed in, and whose marks are not ready.
    """
    score, possible = sum(r.score for r in own), sum(r.max_score for r in own)
    values = {"title": title, "score": score, "possible": possible, "waiting": waiting}
    return _render("student.html", own=own, markdown=markdown_html, **values)


def write_student_pages(results: Results, folder: Path) -> list[Path]:
    paths, marked, waiting = [], results.by_student(), defaultdict(list)
    for student, assignment in results.ungraded:
        waiting[student].append(assignment)
    for student in marked | waiting:
        label, own = results.people[student].label, marked.get(student, [])
        paths.append(folder / student_page(student))
        write_atomically(paths[-1], render_student_page(label, own, waiting[student]))
    return paths


def write_pages(results: Results, folder: Path) -> Path:
    """Returns the class page."""
    write_student_pages(results, folder)
    results = results.without_test_student()
    groups, everyone = results.by_assignment(), standings(results)
    page = _render(
        "class.html",
        title="Class report",
        results=results,
        submitted=results.by_student(),
        standings=everyone,
        needs=who_needs_help(everyone),
        columns=results.assignments(),
        possible=sum(group[0].max_score for group in groups.values()),
        assignments={name: _spread(group) for name, group in groups.items()},
        charts=_charts(groups),
        rules=results.broken_rules()[:15],
        page=student_page,
    )
    write_atomically(folder / CLASS_PAGE, page)
    return folder / CLASS_PAGE


def _charts(groups: Mapping[str, Sequence[Result]]) -> dict[str, dict[str, Any]]:
    """A picture for each exercise whose checks measure the answers, such as the final project."""
    charts = {}
    for exercise in all_exercises():
        group = groups.get(exercise.assignment, ())
        if exercise.draw and (measured := [r.mark.figures for r in group if r.mark.figures]):
            chart = exercise.draw(measured, False)
            picture = {"png": b64encode(chart.png).decode("ascii"), "alt": chart.alt}
            charts[exercise.assignment] = picture | {"drawn": len(measured), "size": len(group)}
    return charts


def _spread(group: Sequence[Result]) -> dict[str, Any]:
    percents = [result.percent for result in group]
    bands = dict.fromkeys(_BANDS, 0)
    for percent in percents:
        bands[_BANDS[min(int(percent // 10), 10)]] += 1
    return {"size": len(group), "mean": mean(percents), "median": median(percents), "bands": bands}


def _render(template: str, **values: Any) -> str:
    return printable(_templates.get_template(template).render(number=number, **values))
