"""The library's solutions and the known answers, as the text of a notebook cell."""

import inspect
import re
import tomllib
from importlib.resources import files
from typing import Any, NamedTuple

import course_lib
from autograder.exercise import Exercise
from autograder.grading.custom_exercises import SOLUTION, CustomExercise


class KnownAnswer(NamedTuple):
    """An answer written to test the checks. `breaks` is part of the name of a check it fails."""

    name: str
    code: str
    breaks: str | None


def solution_source(exercise: Exercise) -> str:
    if isinstance(exercise, CustomExercise):
        return exercise.files[SOLUTION].strip()
    return inspect.getsource(getattr(course_lib, exercise.function)).rstrip()


def known_answers(exercise: Exercise) -> list[KnownAnswer]:
    """From hidden/answers/FUNCTION.toml: right ones first, then wrong ones."""
    tables = answer_tables(exercise)
    right = [KnownAnswer(t["name"], _code(exercise, t), None) for t in tables["right"]]
    return right + [
        KnownAnswer(t["name"], _code(exercise, t), t["breaks"]) for t in tables["wrong"]
    ]


def answer_tables(exercise: Exercise) -> dict[str, Any]:
    file = files("autograder.hidden") / "answers" / f"{exercise.function}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8"))


def _code(exercise: Exercise, table: dict[str, Any]) -> str:
    """An answer is whole `code`, or the solution with `old` replaced by `new`."""
    if "code" in table:
        return str(table["code"]).strip()
    solution = re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", solution_source(exercise))
    if solution.count(table["old"]) != 1:
        raise ValueError(f"{table['name']!r}: `old` must occur once in {exercise.function}")
    return solution.replace(table["old"], table["new"]).rstrip()
