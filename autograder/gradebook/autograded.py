"""The notebook in autograded/: the released copy, with the student's code and the marks put in.

Nothing but cell text comes from the submission, so no metadata or output in it can forge a mark.
"""

import copy
import hashlib
import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

from autograder.exercise import Exercise, UsageError
from autograder.feedback import printable
from autograder.gradebook.course import Course
from autograder.gradebook.times import read_timestamp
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


class Trial(NamedTuple):
    """What one of a student's attempts earns for each cell. None means that it is to be marked."""

    fingerprint: str
    submission: str  # The attempt's `submission_digest`.
    scores: dict[str, float | None]


class Earned(NamedTuple):
    """A mark from before the task changed, and the `work_digest` of the work that earned it."""

    mark: Mark
    work: str


class Summary(NamedTuple):
    """The parts of a mark by which a later mark is compared with it."""

    work: str
    timestamp: str
    score: float
    failed: list[str]
    flag: str  # Why the grader flagged it, or the empty string.
    points: dict[str, float]


@dataclass
class Stored:
    """What an autograded notebook records. `scores`, `unanswered` and `points` are by cell.

    Earlier releases wrote fewer fields. The defaults say what those records mean.
    """

    mark: Mark
    fingerprint: str = ""  # If it is still the same, grading again would give the same mark.
    scores: dict[str, float | None] = field(default_factory=dict)
    unanswered: list[str] = field(default_factory=list)
    written: list[Written] = field(default_factory=list)
    work: str = ""  # The `work_digest` of what was graded.
    timestamp: str = ""  # When that was handed in.
    points: dict[str, float] = field(default_factory=dict)
    submission: str = ""  # The `submission_digest` of what was in submitted/.
    private: str = ""  # The course's `private_digest`.
    attempt: str = ""  # The name of the earlier attempt that counts, if one does.
    trials: list[Trial] = field(default_factory=list)
    revision: int = 1
    earned: Earned | None = None
    remarks: list[str] = field(default_factory=list)  # Notes that `course grade` always prints.
    replaces: Summary | None = None

    def summary(self) -> Summary:
        mark = self.mark
        failed = [check.name for check in mark.checks if not check.passed]
        flag = f"Flagged. {' '.join(mark.notes)}" if mark.flagged else ""
        return Summary(self.work, self.timestamp, mark.score, failed, flag, self.points)


class Release:
    """The notebook that students were given."""

    def __init__(self, course: Course, exercise: Exercise, folder: Path | None = None) -> None:
        path = (folder or course.folder("release")) / exercise.assignment / exercise.filename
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
                f"{path.name} must have the test cells {VISIBLE!r} and {HIDDEN!r} and no other, "
                f"and has {sorted(tests)}. Your own tests go in private/{exercise.assignment}.py."
            )

    def note_version(self, document: Document | str, mark: Mark) -> None:
        """Flag work that was done on another version, whose author may not have seen a question."""
        cells = None if isinstance(document, str) else document.cells
        if cells and (note := older_version(self.exercise, self._notebook, cells)):
            mark.notes.append(note)
            mark.flagged = True

    def graded(self, document: Document | str, mark: Mark) -> tuple[Json, Stored]:
        """The notebook with this work and this mark in it, and what is to be recorded."""
        cells = [] if isinstance(document, str) else document.cells
        stored = Stored(mark, work=work_digest(document), revision=self.exercise.revision)
        stored.points = cell_points(self._notebook)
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
                stored.scores[name] = show_checks(cell, mark, stored.points[name])
            if name == ANSWER:
                rebuilt += [_extra_cell(other) for other in others if other.number < boundary]
            rebuilt.append(cell)
            is_text = cell["cell_type"] == "markdown" and not grading.get("solution")
            question = _source(cell) if is_text else ""
            if name == VISIBLE:
                rebuilt += [_extra_cell(other) for other in others if other.number > boundary]
        return {**self._notebook, "cells": rebuilt}, stored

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


def scaled_checks(mark: Mark, cell: str, points: float) -> list[CheckResult]:
    """A test cell's checks. They share the points that the instructor has given the cell."""
    checks = [check for check in mark.checks if check.hidden == (cell == HIDDEN)]
    possible = sum(check.max_score for check in checks)
    if not possible or abs(possible - points) < 1e-6:
        return checks
    scale = points / possible
    return [replace(c, score=c.score * scale, max_score=c.max_score * scale) for c in checks]


def cell_score(mark: Mark, cell: str, points: float) -> float:
    return min(total(scaled_checks(mark, cell, points)), points)


def show_checks(cell: Json, mark: Mark, points: float) -> float:
    """Make the checks' results the output of this test cell. Returns the cell's score."""
    name = _grading(cell)["grade_id"]
    score = cell_score(mark, name, points)
    notes = mark.notes if name == VISIBLE else ()
    feedback = describe_checks(scaled_checks(mark, name, points), notes)
    shown = {"text/html": feedback.html, "text/plain": feedback.text}
    result = {"data": {"text/plain": repr(score)}, "metadata": {}, "execution_count": None}
    cell["outputs"] = [
        {"output_type": "display_data", "data": shown, "metadata": {}},
        {"output_type": "execute_result", **result},
    ]
    return score


def cell_points(notebook: Json) -> dict[str, float]:
    """What each graded cell is worth."""
    gradings = map(_grading, notebook["cells"])
    return {g["grade_id"]: float(g["points"]) for g in gradings if g.get("grade") or g.get("task")}


def work_digest(document: Document | str) -> str:
    """Only the text of the cells counts, so running a notebook again does not change it."""
    texts = [] if isinstance(document, str) else [cell.source for cell in document.cells]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()


def notebook_text(notebook: Json, stored: Stored) -> str:
    """The notebook as a file's text, with the record in its metadata."""
    record = {"version": FORMAT_VERSION, **vars(stored)}
    metadata = {**notebook["metadata"], _KEY: record}
    return json.dumps({**notebook, "metadata": metadata}, default=asdict)


def read_stored(path: Path) -> Stored | None:
    """None if the notebook is missing, damaged, or was not made by this grader."""
    try:
        notebook = json.loads(path.read_bytes())
        record = notebook["metadata"][_KEY]
        if record.pop("version") != FORMAT_VERSION:
            return None
        stored = Stored(**{**record, "mark": _read_mark(record["mark"])})
        stored.written = [Written(*one) for one in stored.written]
        stored.trials = [Trial(*one) for one in stored.trials]
        stored.replaces = Summary(*stored.replaces) if stored.replaces else None
        if earned := record.get("earned"):
            stored.earned = Earned(_read_mark(earned[0]), earned[1])
        if "timestamp" not in record:  # From an earlier release.
            stored.timestamp, stored.points = read_timestamp(path.parent), cell_points(notebook)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return stored


def _read_mark(record: Json) -> Mark:
    return Mark(**{**record, "checks": [CheckResult(**check) for check in record["checks"]]})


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
    """Markdown as HTML, in which any HTML of the writer's own is shown as text.

    It is all on one line, so that Formgrader's own Markdown reader leaves it unchanged.
    """
    html: str = _markdown.render(source).strip()
    return "<div>{}</div>".format(html.replace("\n", "&#10;"))
