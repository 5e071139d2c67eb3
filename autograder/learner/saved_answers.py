"""The state of a learner's saved answer: passing, failing, not saved or not started."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from autograder.exercise import Exercise
from autograder.grading.grader import Grader
from autograder.grading.intake.folders import entries
from autograder.grading.intake.submission import Submission, workspace_place
from autograder.grading.marks import Mark
from autograder.grading.sandbox.limits import STOPPED
from autograder.grading.sandbox.own_answer import OwnAnswer
from course_lib.text_files import write_atomically


class Saved(NamedTuple):
    """`path` and `mark` are None if the workspace has no notebook for the exercise.

    A failing `answer` is given too, unless a check had to stop it, since it might never return.
    """

    state: Literal["passing", "not saved", "failing", "not started"]
    answer: OwnAnswer | None = None
    path: Path | None = None
    mark: Mark | None = None  # On the visible checks.


def saved_answer(grader: Grader, exercise: Exercise, workspace: Path) -> Saved:
    """The workspace's answer, read by the same rule as a submission."""
    found: list[Saved] = []
    for path, (mark, loader) in replace(grader, hidden=False).judge_saved(exercise, workspace):
        if mark.passed and loader:
            return Saved("passing", loader.as_own_answer(), path, mark)
        if _passed_since_saving(path):
            found.insert(0, Saved("not saved", None, path, mark))
        elif not mark.started:
            found.append(Saved("not started", None, path, mark))
        else:
            stopped = any(STOPPED in check.message for check in mark.checks)
            answer = loader.as_own_answer() if loader and not stopped else None
            found.append(Saved("failing", answer, path, mark))
    return min(found, key=lambda one: one.state == "not started", default=Saved("not started"))


def saved_score(grader: Grader, exercise: Exercise, notebook: Path) -> float:
    """The points on all checks. Some take seconds, so the score is kept until a file changes."""
    times = [(path.name, path.lstat().st_mtime_ns) for path in entries(notebook.parent)]
    key, record = ascii((times, exercise.revision)), _record(notebook, "score")
    with suppress(OSError, ValueError, KeyError, TypeError):
        return float(json.loads(record.read_bytes())[key])
    submission = Submission("", exercise, workspace_place(notebook))
    score = replace(grader, hidden=True).grade_submission(submission).score
    with suppress(OSError):
        write_atomically(record, json.dumps({key: score}))
    return score


def note_unsaved_pass(notebook: Path, passed: bool) -> None:
    """`check` calls this. A chapter has another kernel, and can learn of it only from a file."""
    with suppress(OSError):
        _record(notebook, "passed").unlink(missing_ok=True)
        if passed:
            _record(notebook, "passed").parent.mkdir(exist_ok=True)
            _record(notebook, "passed").touch()


def _passed_since_saving(notebook: Path) -> bool:
    try:
        return _record(notebook, "passed").stat().st_mtime_ns >= notebook.stat().st_mtime_ns
    except OSError:
        return False


def _record(notebook: Path, kind: str) -> Path:
    """In Jupyter's own folder, which is never listed, handed in or committed."""
    return notebook.parent / ".ipynb_checkpoints" / f"{notebook.stem}.{kind}"
