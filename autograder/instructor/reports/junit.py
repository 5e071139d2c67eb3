"""JUnit XML: a suite for each submission, and a test case for each check."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from autograder.feedback import printable
from autograder.instructor.reports.results import Result, Results
from autograder.instructor.reports.text import number, one_line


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
