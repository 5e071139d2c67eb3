"""Searching a built edition for what students must not get. It trusts no other step."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import autograder
from autograder.authoring.answers import answer_tables, solution_source
from autograder.exercise import all_exercises
from autograder.grading.custom_exercises import HIDDEN_CHECKS, CustomExercise
from autograder.grading.intake.files import Cell, UnreadableError
from autograder.grading.intake.program import NoAnswerError, NotStartedError, find_program
from autograder.instructor.classroom.locking import MARKER
from autograder.learner.after_a_pass import explanation

FORBIDDEN = re.compile(
    r"(^|/)(solutions|tests|private|submitted|__pycache__|\.git)/"
    r"|^autograder/(hidden|authoring|instructor/classroom)/|\.(py[co]|db)$"
)
# Lengths without white space. Anything shorter turns up by chance, as `for layer in layers:` does.
SOLUTION_LINE, SOLUTION_RUN, HIDDEN_RUN, PROSE_RUN = 45, 60, 200, 100


def find_leaks(files: Mapping[str, bytes]) -> list[str]:
    """One sentence for each leak in these files, which are given by their path in the edition."""
    leaks = [f"{name} is not for students" for name in files if FORBIDDEN.search(name)]
    secrets = dict(_secrets())
    for name, data in files.items():
        text = _readable(name, data)
        if MARKER.search(text):
            leaks.append(f"{name} holds solution markers")
        squashed = _squash(text) + _squash(html.unescape(re.sub(r"</?span[^>]*>", "", text)))
        found = {what: line for secret, (what, line) in secrets.items() if secret in squashed}
        leaks += [f"{name} holds part of {what}: {line}" for what, line in found.items()]
    return leaks + list(_answered_exercises(files))


def _secrets() -> Iterator[tuple[str, tuple[str, str]]]:
    for exercise in all_exercises():
        source = solution_source(exercise)
        what = f"the solution to {exercise.assignment}"
        for solution in MARKER.split(source)[1::2]:
            yield from _runs(solution, what, 1, SOLUTION_LINE)
            yield from _runs(solution, what, 3, SOLUTION_RUN)
        if isinstance(exercise, CustomExercise):
            yield from _hidden_runs(exercise.files[HIDDEN_CHECKS], exercise.assignment)
            continue
        sentences = re.sub(r"(?<=[.?!]) ", "\n", explanation(exercise))
        yield from _runs(
            sentences, f"the explained solution to {exercise.assignment}", 2, PROSE_RUN
        )
        for table in answer_tables(exercise)["right"]:
            what = f"a right answer to {exercise.assignment}"
            yield from _runs(table.get("code", ""), what, 6, HIDDEN_RUN // 2)
    for path in sorted(Path(autograder.__file__).with_name("hidden").rglob("*.py")):
        yield from _hidden_runs(path.read_text(encoding="utf-8"), path.name)


def _hidden_runs(source: str, name: str) -> Iterator[tuple[str, tuple[str, str]]]:
    source = re.sub(r"^(from \S+ )?import (\([^)]*\)|.*)", "", source, flags=re.MULTILINE)
    return _runs(source, f"the hidden checks in {name}", 5, HIDDEN_RUN)


def _runs(code: str, what: str, count: int, least: int) -> Iterator[tuple[str, tuple[str, str]]]:
    """Every `count` lines in a row that are long enough to be no coincidence."""
    lines = [line.strip() for line in code.splitlines() if line.strip()]
    for start in range(max(len(lines) - count + 1, 1)):
        if len(run := _squash("".join(lines[start : start + count]))) >= least:
            yield run, (what, lines[start])


def _squash(text: str) -> str:
    return "".join(text.split()).replace("'", '"')


def _readable(name: str, data: bytes) -> str:
    text = data.decode("utf-8", errors="replace")
    if PurePosixPath(name).suffix not in (".ipynb", ".json"):
        return text
    try:
        return "\n".join(_strings(json.loads(text)))
    except ValueError:
        return text


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key != "image/png"])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _answered_exercises(files: Mapping[str, bytes]) -> Iterator[str]:
    """Someone may have tried an exercise in place, in words of their own."""
    for exercise in all_exercises():
        name = f"exercises/{exercise.assignment}/{exercise.filename}"
        try:
            code = [
                c["source"] for c in json.loads(files[name])["cells"] if c["cell_type"] == "code"
            ]
            cells = [Cell(number, "".join(source)) for number, source in enumerate(code, 1)]
            find_program(cells, exercise.spellings, exercise.given)
        except NotStartedError:
            continue
        except (NoAnswerError, UnreadableError, ValueError, KeyError):
            pass
        yield f"{name} is not the untouched exercise, which `course build` restores"
