"""Finding the answers in a workspace that pass their visible checks, and why one does not."""

import ast
import base64
import marshal
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from autograder.exercise import Exercise, all_exercises
from autograder.grading.intake.full_runs import FullRun
from autograder.grading.intake.statements import Statement
from autograder.grading.intake.submission import (
    Submission,
    read_or_explain,
    workspace_copies,
    workspace_place,
)
from autograder.grading.loader import Loader
from autograder.grading.marks import Mark
from autograder.grading.sandbox.own_answer import Helpers, OwnAnswer
from autograder.layout import classroom_edition, workspace_around

if TYPE_CHECKING:
    from autograder.grading.grader import Grader

Stamp = list[tuple[int, int] | None]
_earlier: dict[tuple[Path, Exercise], tuple[Stamp, OwnAnswer | None]] = {}


class Saved(NamedTuple):
    """`path` and `mark` are None if the workspace has no notebook for the exercise."""

    state: Literal["passing", "not saved", "failing", "not started"]
    answer: OwnAnswer | None = None
    path: Path | None = None
    mark: Mark | None = None  # On the visible checks.


def saved_answer(grader: "Grader", exercise: Exercise, workspace: Path) -> Saved:
    """The workspace's answer, read by the same rule as a submission."""
    grader = replace(grader, hidden=False, workspace=workspace)
    found: list[Saved] = []
    for path in workspace_copies(workspace, exercise):
        document = read_or_explain(Submission("", exercise, workspace_place(path)))
        mark, loader = grader.judge_document(exercise, document)
        if mark.passed and loader:
            return Saved("passing", _own_answer(loader), path, mark)
        if _passed_since_saving(path):
            found.insert(0, Saved("not saved", None, path, mark))
        else:
            found.append(Saved("failing" if mark.started else "not started", None, path, mark))
    return min(found, key=lambda one: one.state == "not started", default=Saved("not started"))


def passing_answer(grader: "Grader", exercise: Exercise, workspace: Path) -> OwnAnswer | None:
    return saved_answer(grader, exercise, workspace).answer


def _own_answer(loader: Loader) -> OwnAnswer:
    exercise, statements = loader.exercise, loader.statements_that_ran()
    compiled = [marshal.dumps(s.code) for s in statements if not _needs_its_notebook(s)]
    return OwnAnswer(
        assignment=exercise.assignment,
        spellings=exercise.spellings,
        given=list(exercise.given),
        fields=list(exercise.fields),
        statements=[base64.b64encode(code).decode() for code in compiled],
        choice=loader.choice,
        whole=isinstance(loader.reading, FullRun),
    )


def _needs_its_notebook(statement: Statement) -> bool:
    """A magic, a shell line or a call to `check`, none of which really ran in the sandbox."""
    if isinstance(statement.node, ast.FunctionDef | ast.ClassDef):
        return False
    return statement.is_course_call or bool(
        statement.names & {"get_ipython", "autograder.notebook", "exit", "quit"}
    )


def note_unsaved_pass(notebook: Path, passed: bool) -> None:
    """`check` calls this. A chapter has another kernel, and can learn of it only from a file."""
    with suppress(OSError):
        _pass_file(notebook).unlink(missing_ok=True)
        if passed:
            _pass_file(notebook).parent.mkdir(exist_ok=True)
            _pass_file(notebook).touch()


def _passed_since_saving(notebook: Path) -> bool:
    passed, saved = _stamp(_pass_file(notebook)), _stamp(notebook)
    return passed is not None and saved is not None and passed[0] >= saved[0]


def _pass_file(notebook: Path) -> Path:
    """In Jupyter's own folder, which is never listed, handed in or committed."""
    return notebook.parent / ".ipynb_checkpoints" / f"{notebook.stem}.passed"


def helpers_for(grader: "Grader", exercise: Exercise) -> Helpers | None:
    """None in the full course, where the library has every function. An answer may build on any
    earlier exercise, and on no later one, so that two can never wait for each other."""
    if (edition := classroom_edition()) is None:
        return None
    workspace, answers = grader.workspace or workspace_around(Path.cwd()), {}
    for other in all_exercises():
        if other.assignment < exercise.assignment:
            key, now = (workspace, other), stamp(workspace, other)
            if key not in _earlier or _earlier[key][0] != now:
                _earlier[key] = now, passing_answer(grader, other, workspace)
            if answer := _earlier[key][1]:
                answers[other.assignment] = answer
    return Helpers(answers=answers, recorded=edition["recorded"].get(exercise.assignment, {}))


def stamp(workspace: Path, exercise: Exercise) -> Stamp:
    """Changes whenever this exercise or an earlier one is saved."""
    return [_stamp(path) for path in _watched(workspace, exercise)]


@cache
def _watched(workspace: Path, exercise: Exercise) -> list[Path]:
    return [
        folder / other.assignment / other.filename
        for other in all_exercises()
        if other.assignment <= exercise.assignment
        for folder in (workspace / "exercises", workspace)
    ]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
