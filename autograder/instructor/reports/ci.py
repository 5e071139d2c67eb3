"""Marks for a build server: GitHub's job summary and annotations, and JUnit XML."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from autograder.feedback import printable
from autograder.instructor.reports.results import Result, Results
from autograder.instructor.reports.text import no_commands, number, one_line

MAX_SUMMARY_BYTES = 1 << 20  # GitHub drops a step's whole summary if it is any larger.
MAX_ANNOTATIONS = 10  # Of each level in a step.
_CUT = "\n\nThe rest is left out, to stay within GitHub's limit for a summary.\n"


def append_summary(path: Path, results: Results, fail_under: float | None) -> None:
    """Earlier commands of the same step share the file and its limit."""
    with path.open("ab") as file:
        room = MAX_SUMMARY_BYTES - file.tell() - len(_CUT)
        if room < 0:
            return
        for line in _summary(results, fail_under):
            data = f"{line}\n".encode()
            if (room := room - len(data)) < 0:
                file.write(_CUT.encode())
                return
            file.write(data)


def _summary(results: Results, fail_under: float | None) -> Iterator[str]:
    """Students' text is only ever in a code span in a list, as a `|` breaks one in a table."""
    yield "\n## Grades\n"
    yield "| Assignment | Submissions | Mean | Median | Full marks |\n|---|--:|--:|--:|--:|"
    for assignment, group in results.without_test_student().by_assignment().items():
        percents = [result.percent for result in group]
        figures = f"{len(group)} | {mean(percents):.1f}% | {median(percents):.1f}%"
        yield f"| {_code(assignment)} | {figures} | {sum(p >= 100 for p in percents)} |"
    rules = [
        f"{rule.broken} of {rule.out_of} in {_code(rule.assignment)}: {_code(rule.name)}"
        for rule in results.without_test_student().broken_rules()[:10]
    ]
    flagged = [row for row in results.rows if row.flagged]
    sections = {
        "Rules most often broken": rules,
        "Flagged": [f"{_item(results, row)}: {_code(row.cause)}" for row in flagged],
        f"Below {number(fail_under or 0)}%": [_item(results, r) for r in results.below(fail_under)],
        "All scores": [_item(results, row) for row in results.rows],
    }
    for title, items in sections.items():
        if items:
            yield f"\n### {title}\n"
            yield from (f"- {item}" for item in items)


def _item(results: Results, row: Result) -> str:
    return f"{_code(results.label(row))}, {_code(row.mark.assignment)}, {row.fraction}"


def _code(text: str) -> str:
    """In a code span nothing is markup, a link, a mention or an emoji."""
    text = one_line(text)[:500]
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def annotations(results: Results, fail_under: float | None) -> list[str]:
    """An error for each submission below the bar, and a warning for each that is flagged."""
    errors = [(row, _shortfall(row, fail_under or 0)) for row in results.below(fail_under)]
    warnings = [(row, row.cause) for row in results.rows if row.flagged]
    commands = []
    for level, found in (("error", errors), ("warning", warnings)):
        shown = found if len(found) <= MAX_ANNOTATIONS else found[: MAX_ANNOTATIONS - 1]
        for row, message in shown:
            commands.append(
                _command(level, f"{results.label(row)}, {row.mark.assignment}", message)
            )
        if more := len(found) - len(shown):
            commands.append(_command(level, "More", f"{more} more are in the job summary."))
    return commands


def _shortfall(row: Result, bar: float) -> str:
    broken = "; ".join(check.name for check in row.mark.checks if not check.passed)
    return f"{row.fraction} is below {number(bar)}%." + (f" Failed: {broken}." if broken else "")


def _command(level: str, title: str, message: str) -> str:
    title = _escape(title[:200]).replace(":", "%3A").replace(",", "%2C")
    return f"::{level} title={title}::{_escape(message[:2000])}"


def _escape(text: str) -> str:
    return no_commands(one_line(text)).replace("%", "%25")


def junit_xml(results: Results) -> str:
    root = Element("testsuites", name="course")
    root.extend([_suite(result) for result in results.rows])
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(result: Result) -> Element:
    mark = result.mark
    name = one_line(f"{mark.student}.{mark.assignment}" if mark.student else mark.assignment)
    suite = Element("testsuite", name=name)
    properties = SubElement(suite, "properties")
    for key, value in (("score", result.score), ("max_score", result.max_score)):
        SubElement(properties, "property", name=key, value=number(value))
    cases = [(check.name, check.message) for check in mark.checks]
    lost = f"It scored {result.fraction}." if result.percent < 100 else ""
    for rule, message in cases or [("earns full marks", lost)]:
        case = SubElement(suite, "testcase", classname=name, name=one_line(rule))
        if message:
            SubElement(case, "failure", message=one_line(message)[:200]).text = printable(message)
    if notes := [*mark.notes, *result.adjustments()]:
        SubElement(suite, "system-out").text = printable("\n".join(notes))
    _count(suite)
    return suite


def _count(element: Element) -> None:
    element.set("tests", str(len(element.findall(".//testcase"))))
    element.set("failures", str(len(element.findall(".//failure"))))
    element.set("errors", "0")
