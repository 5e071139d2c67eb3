"""HTML: a page for each student, and one for the class. Each stands alone, with no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean, median
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from autograder.exercise import all_exercises
from autograder.feedback import printable
from autograder.gradebook.written import markdown_html
from autograder.instructor.reports.results import Result, Results
from autograder.instructor.reports.standing import assignments_of, standings, who_needs_help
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


def student_page(student: str) -> str:
    return f"students/{file_name(student)}.html"


def render_student_page(title: str, own: Sequence[Result]) -> str:
    """The template is given one student's results and no one else's."""
    score, possible = sum(r.score for r in own), sum(r.max_score for r in own)
    values = {"title": title, "score": score, "possible": possible}
    return _render("student.html", own=own, markdown=markdown_html, **values)


def write_student_pages(results: Results, folder: Path) -> list[Path]:
    paths = []
    for student, own in results.by_student().items():
        paths.append(folder / student_page(student))
        write_atomically(paths[-1], render_student_page(results.people[student].label, own))
    return paths


def write_pages(results: Results, folder: Path) -> Path:
    """Returns the class page."""
    write_student_pages(results, folder)
    groups, everyone = results.by_assignment(), standings(results)
    page = _render(
        "class.html",
        title="Class report",
        results=results,
        submitted=results.by_student(),
        standings=everyone,
        needs=who_needs_help(everyone),
        columns=assignments_of(results),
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
