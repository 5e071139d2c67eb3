"""The notebook in autograded/: the released copy, with the student's code and the marks put in.

Nothing but cell text comes from the submission, so no metadata or output in it can forge a mark.
"""

import copy
import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

from autograder.exercise import Exercise, UsageError
from autograder.feedback import printable
from autograder.gradebook.course import Course
from autograder.gradebook.handed_in import work_digest
from autograder.grading.intake.files import Cell, Document
from autograder.grading.intake.statements import MAX_CELL_CHARS
from autograder.grading.intake.versions import older_version
from autograder.grading.marks import CheckResult, Mark, describe_checks, total
from autograder.layout import ANSWER, HIDDEN, VISIBLE

Json = dict[str, Any]
FORMAT_VERSION = 1
_KEY = "course_mark"
# With `html` off, a tag is shown as text. An image would be loaded from the student's own address.
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


class Written(NamedTuple):
    """One of the instructor's own questions, and a student's answer. Both are Markdown."""

    cell: str
    question: str
    answer: str
    points: float


class Stored(NamedTuple):
    """What an autograded notebook records. `scores` and `unanswered` are by cell."""

    mark: Mark
    fingerprint: str
    scores: dict[str, float | None]
    unanswered: list[str]
    written: list[Written]
    work: str  # The `work_digest` of what was graded.


class Release:
    """The notebook that students were given."""

    def __init__(self, course: Course, exercise: Exercise) -> None:
        path = course.folder("release") / exercise.assignment / exercise.filename
        if not path.is_file():
            has_source = (course.folder("source") / exercise.assignment).is_dir()
            mend = f"build {exercise.assignment}" if has_source else "init . --instructor"
            raise UsageError(
                f"{path} is missing, so what students were asked is not known. Restore it, or "
                f"make it with `course {mend}`."
            )
        self.exercise = exercise
        self.text = path.read_text(encoding="utf-8-sig")
        try:
            self._notebook = json.loads(self.text)
            self._sources = {_source(cell).strip() for cell in self._notebook["cells"]}
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{path} is not a notebook. Generate it again.") from error
        gradings = map(_grading, self._notebook["cells"])
        tests = {g["grade_id"] for g in gradings if g.get("grade") and not g.get("solution")}
        if tests != {VISIBLE, HIDDEN}:
            raise UsageError(
                f"{path} must have the test cells {VISIBLE!r} and {HIDDEN!r} and no other, and has "
                f"{sorted(tests)}. Tests of your own go in private/{exercise.assignment}.py."
            )

    def note_version(self, document: Document | str, mark: Mark) -> None:
        """Flag work that was done on another version, whose author may not have seen a question."""
        cells = None if isinstance(document, str) else document.cells
        if cells and (note := older_version(self.exercise, self._notebook, cells)):
            mark.notes.append(note)
            mark.flagged = True

    def graded(
        self, document: Document | str, mark: Mark, fingerprint: str = ""
    ) -> tuple[Json, Stored]:
        cells = [] if isinstance(document, str) else document.cells
        stored = Stored(mark, fingerprint, {}, [], [], work_digest(document))
        written = {cell.id: cell for cell in cells}
        if answer := self._answer_cell(cells):
            written[ANSWER] = answer
        solutions = [
            g["grade_id"] for g in map(_grading, self._notebook["cells"]) if g.get("solution")
        ]
        placed = [written[name] for name in solutions if name in written]
        others = [
            c for c in cells if c not in placed and c.source.strip() not in {"", *self._sources}
        ]
        boundary = answer.number if answer else 0

        # Text in a cell of the student's own may be an answer, so a person has to look.
        stray_text = any(not other.is_code for other in others)

        rebuilt, question = [], ""
        for released in self._notebook["cells"]:
            cell, grading = copy.copy(released), _grading(released)
            name = grading.get("grade_id", "")
            if grading.get("solution"):
                self._fill_solution(cell, written.get(name), stored, question, stray_text)
            elif name in (VISIBLE, HIDDEN):
                self._fill_test(cell, stored)
            if name == ANSWER:
                rebuilt += [_extra_cell(other) for other in others if other.number < boundary]
            rebuilt.append(cell)
            is_text = cell["cell_type"] == "markdown" and not grading.get("solution")
            question = _source(cell) if is_text else ""
            if name == VISIBLE:
                rebuilt += [_extra_cell(other) for other in others if other.number > boundary]
        record = {"version": FORMAT_VERSION, **stored._asdict(), "mark": asdict(mark)}
        metadata = {**self._notebook["metadata"], _KEY: record}
        return {**self._notebook, "cells": rebuilt, "metadata": metadata}, stored

    def _answer_cell(self, cells: Sequence[Cell]) -> Cell | None:
        definition = re.compile(rf"^def +({'|'.join(self.exercise.spellings)})\b", re.MULTILINE)
        changed = [cell for cell in cells if cell.source.strip() not in self._sources]
        defining = [cell for cell in changed if cell.is_code and definition.search(cell.source)]
        return next(reversed(defining or [cell for cell in changed if cell.id == ANSWER]), None)

    def _fill_solution(
        self, cell: Json, written: Cell | None, stored: Stored, question: str, stray_text: bool
    ) -> None:
        grading, is_code = _grading(cell), cell["cell_type"] == "code"
        name, answer = grading["grade_id"], ""
        if written and written.source.strip() not in ("", _source(cell).strip()):
            answer = _safe(written.source)
            cell["source"] = answer if is_code else markdown_html(answer)
        else:
            stored.unanswered.append(name)
        if grading.get("grade"):
            stored.scores[name] = None if answer or stray_text else 0.0
        if name != ANSWER:
            shown = textwrap.indent(answer, "    ") if is_code else answer
            stored.written.append(Written(name, question, shown, grading.get("points") or 0.0))

    def _fill_test(self, cell: Json, stored: Stored) -> None:
        name, points = _grading(cell)["grade_id"], float(_grading(cell)["points"])
        checks = [check for check in stored.mark.checks if check.hidden == (name == HIDDEN)]
        possible = sum(check.max_score for check in checks)
        # In proportion, in case the instructor has given the cell other points.
        score = min(round(points * total(checks) / possible, 4), points) if possible else 0.0
        stored.scores[name] = score
        feedback = describe_checks(checks, stored.mark.notes if name == VISIBLE else ())
        shown = {"text/html": feedback.html, "text/plain": feedback.text}
        result = {"data": {"text/plain": repr(score)}, "metadata": {}, "execution_count": None}
        cell["outputs"] = [
            {"output_type": "display_data", "data": shown, "metadata": {}},
            {"output_type": "execute_result", **result},
        ]


def read_stored(path: Path) -> Stored | None:
    """None if the notebook is missing, damaged, or was not made by this grader."""
    try:
        record = json.loads(path.read_bytes())["metadata"][_KEY]
        if record["version"] != FORMAT_VERSION:
            return None
        checks = [CheckResult(**check) for check in record["mark"]["checks"]]
        mark = Mark(**{**record["mark"], "checks": checks})
        written = [Written(*one) for one in record.get("written", [])]
        by_cell = record["scores"], record["unanswered"], written
        return Stored(mark, record["fingerprint"], *by_cell, record.get("work", ""))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _extra_cell(cell: Cell) -> Json:
    """A student's Markdown is shown as comments, since Formgrader would run any HTML in it."""
    source = cell.source if cell.is_code else re.sub(r"(?m)^", "# ", cell.source)
    blank: Json = {"metadata": {}, "outputs": [], "execution_count": None}
    return {"cell_type": "code", "id": f"student-{cell.number}", "source": _safe(source), **blank}


def _safe(source: str) -> str:
    return printable(source[:MAX_CELL_CHARS])


def _grading(cell: Json) -> Json:
    grading: Json = cell["metadata"].get("nbgrader", {})
    return grading


def _source(cell: Json) -> str:
    return "".join(cell["source"])


def markdown_html(source: str) -> str:
    """All on one line, so that Formgrader's own Markdown reader passes it through unchanged."""
    html: str = _markdown.render(source).strip()
    return "<div>{}</div>".format(html.replace("\n", "&#10;"))
