"""Marks that no grader ran, for tests of what is done with them."""

import csv
import io

from autograder.grading.marks import CheckResult, Mark
from autograder.instructor.reports.results import from_marks

ASSIGNMENT = "03_trim_history"


def mark(student, score=10.0, message="It broke.", notes=(), flagged=False):
    checks = [CheckResult("first rule", score, score, False)]
    if score < 10:
        checks.append(CheckResult("second rule", 0.0, 10 - score, True, message))
    return Mark(student, ASSIGNMENT, checks, list(notes), flagged)


def results(**scores):
    return from_marks([mark(student, score) for student, score in scores.items()])


def cells(text):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"))))
