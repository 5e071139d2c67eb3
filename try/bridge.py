"""What the page asks of Python: check an answer, and run the 20 rounds with the answers."""

import json
import re
import zipfile
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from typing import Any, get_type_hints

from reader_code import CELL, Printed, ReaderCode

import course_lib
from autograder.answer import Answer
from autograder.checks import (
    build_system_prompt,
    compact_history,
    estimate_tokens,
    trim_history,
    truncate,
)
from autograder.exercise import Exercise
from autograder.feedback import printable
from autograder.grading.marks import BorrowedError, Mark, describe_checks, run_checks, zero_mark
from course_lib import count_tokens, extract_summary, manage_context, pairing_errors
from course_lib.locks import reroute, restore_all

EXERCISES = {
    module.exercise.function: module.exercise
    for module in (estimate_tokens, truncate, trim_history, compact_history, build_system_prompt)
}
# The argument of `manage_context` that switches each step off, when it is very large.
LIMITS = {
    "truncate": "max_result_chars",
    "trim_history": "max_messages",
    "compact_history": "threshold",
}


def handle(name: str, arguments: str) -> str:
    """Only JSON crosses between the page and Python."""
    functions: dict[str, Callable[..., Any]] = {"check": check, "run_rounds": run_rounds}
    return json.dumps(functions[name](*json.loads(arguments)))


def check(name: str, source: str) -> dict[str, Any]:
    mark, printed = _mark(EXERCISES[name], source)
    summary = "All visible checks pass."
    if failed := sum(not result.passed for result in mark.checks):
        summary = f"{failed} of {len(mark.checks)} visible checks failed."
    html = describe_checks(mark.checks, [printable(note) for note in mark.notes]).html
    html = re.sub(rf"{CELL}, (?=line \d)| into a new cell", "", html)  # The page has no cells.
    return {"passed": mark.passed, "summary": summary, "html": html, "printed": printed}


def _mark(exercise: Exercise, source: str) -> tuple[Mark, str]:
    """The mark, and what the code printed outside the checks."""
    checks = [(one, False) for one in exercise.checks]
    try:
        code = ReaderCode(exercise, source)
    except SyntaxError as error:
        cause = f"The answer cannot be run: line {error.lineno} has a syntax error: {error.msg}."
        return zero_mark(checks, exercise.assignment, cause), ""
    try:
        if code.function:
            mark = run_checks(Answer(exercise, code.run), checks, exercise.assignment)
        else:
            cause = (
                f"{exercise.function} is not written yet: it is missing, or only raises an error."
            )
            mark = zero_mark(checks, exercise.assignment, cause)
    except BorrowedError as error:
        mark = zero_mark(checks, exercise.assignment, str(error))
    mark.notes += code.notes
    return mark, code.printed.getvalue()


def run_rounds(answers: dict[str, str]) -> dict[str, Any]:
    """The size of each request, if `manage_context` runs only the steps that are in `answers`."""
    off: dict[str, Any] = {LIMITS[name]: 10**9 for name in LIMITS if name not in answers}
    records = json.loads(zipfile.Path("/course.zip", "records.json").read_bytes())
    replacements = {name: _like_the_librarys(name, source) for name, source in answers.items()}
    sizes: list[int] = []
    try:
        for name, function in replacements.items():
            reroute(getattr(course_lib, name), function)
        for record in records:
            with redirect_stdout(Printed()):
                view = manage_context(record, extract_summary, **off).messages
                if errors := pairing_errors(view):
                    raise ValueError(f"an API would refuse the request: {errors[0]}")
                sizes.append(round(count_tokens(view)))
    except Exception as error:
        problem = f"Your code passes the visible checks, but it fails in round {len(sizes)}"
        return {"problem": f"{problem}, with {type(error).__name__}: {error}"[:500]}
    finally:
        restore_all()
    return {"sizes": sizes}


def _like_the_librarys(name: str, source: str) -> Callable[..., Any]:
    """The reader may rename the parameters and return a plain tuple. The library need not know."""
    code, library = ReaderCode(EXERCISES[name], source), getattr(course_lib, name)
    result_type = get_type_hints(library)["return"]

    def call(*args: Any, **named: Any) -> Any:
        value = code.as_result(code.function(*args, *named.values()))
        return result_type(*value) if code.exercise.fields else value

    return cache(call) if name == "estimate_tokens" else call  # Each round counts the same texts.
