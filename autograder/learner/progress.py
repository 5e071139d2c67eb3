"""How far a learner has come, and what comes next."""

import math
import os
import sys
from pathlib import Path
from typing import NamedTuple

from autograder.exercise import Exercise, UsageError, all_exercises
from autograder.grading.custom_exercises import load_workspace
from autograder.grading.grader import Grader
from autograder.grading.intake.versions import text_of
from autograder.layout import OPENED_VARIABLE, OWN_CHECKS, classroom_edition, content_root
from autograder.learner.copies import parse_notebook, was_run
from autograder.learner.saved_answers import saved_answer, saved_score
from autograder.learner.workspace import default_workspace
from course_lib.visuals.html import table


class Step(NamedTuple):
    """A chapter, or an exercise."""

    path: Path
    number: str
    title: str
    is_exercise: bool
    is_begun: bool
    is_done: bool
    status: str
    can_wait: bool = False  # An open-ended answer that works, and could earn more.


def steps_in(workspace: Path, grader: Grader) -> list[Step]:
    """In the course's order: each chapter, and then its exercises."""
    exercises = [step for one in all_exercises() if (step := _exercise(one, workspace, grader))]
    begun = {step.number for step in exercises if step.is_begun}
    names = sorted(path.name for path in (content_root() / "notebooks").glob("*.ipynb"))
    paths = [path for name in names if (path := workspace / "notebooks" / name).is_file()]
    steps = [_chapter(path, begun) for path in paths] + exercises
    return sorted(steps, key=lambda step: (step.number, step.is_exercise))


def _exercise(exercise: Exercise, workspace: Path, grader: Grader) -> Step | None:
    """It is done when it passes every check that this edition has."""
    state, _, path, mark = saved_answer(grader, exercise, workspace)
    if path is None or mark is None:
        return None
    is_done, visible = False, sum(check.passed for check in mark.checks)
    if state == "not started":
        status = "not started"
    elif state == "not saved":
        status = "passed, but not saved"
    elif mark.passed and (hidden := exercise.hidden_checks()):
        score, most = saved_score(grader, exercise, path), mark.max_score + hidden.points
        is_done = math.isclose(score, most)
        status = f"{'✓ ' if is_done else ''}{score:g} of {most:g} points"
    else:
        is_done = mark.passed
        status = f"{'✓' if is_done else '✗'} {visible} of {len(mark.checks)} visible checks"
    is_begun, can_wait = state != "not started", exercise.open_ended and mark.passed
    return Step(path, exercise.number, exercise.function, True, is_begun, is_done, status, can_wait)


def _chapter(path: Path, begun: set[str]) -> Step:
    """A learner who has begun a chapter's exercise is not sent back to the chapter."""
    number, notebook = path.name.partition("_")[0], parse_notebook(path.read_bytes())
    heading = text_of(notebook["cells"][0]) if notebook and notebook["cells"] else ""
    title = heading.splitlines()[0][2:] if heading.startswith("# ") else path.stem
    ran = notebook is not None and was_run(notebook)
    return Step(path, number, title, False, ran, ran or number in begun, "✓" if ran else "")


def next_step(steps: list[Step]) -> Step | None:
    """First an exercise that is begun, then what lies ahead, and last what the learner skipped."""
    waiting = [step for step in steps if not step.is_done]
    begun = [step for step in waiting if step.is_begun and not step.can_wait]
    ahead = [step for step in waiting if step.number >= _furthest(steps) and not step.can_wait]
    return next(iter(begun or ahead or waiting), None)


def left_behind(steps: list[Step]) -> list[Step]:
    """The exercises that are not done, before the furthest chapter that the learner has reached."""
    furthest = _furthest(steps)
    return [s for s in steps if s.is_exercise and not s.is_done and s.number < furthest]


def _furthest(steps: list[Step]) -> str:
    return max((step.number for step in steps if step.is_begun), default="")


def load_own_exercises() -> None:
    """An instructor's checks are code, and `course check` must be safe in a folder that a student
    has sent. So they are loaded only by a student's edition, or where `course lab` was run."""
    workspace = default_workspace()
    if classroom_edition() or os.environ.get(OPENED_VARIABLE) == str(workspace.resolve()):
        load_workspace(workspace)
    else:
        for path in sorted(workspace.glob(f"exercises/*/{OWN_CHECKS}")):
            print(f"{path.parent.name} can be checked only inside `course lab`.", file=sys.stderr)


def describe_progress(grader: Grader) -> str:
    workspace = default_workspace()
    if not workspace.is_dir():
        raise UsageError("There is no workspace here yet. `course lab` makes one.")
    steps = steps_in(workspace, grader)
    exercises = [step for step in steps if step.is_exercise]
    if not exercises:
        raise UsageError(f"{workspace} holds no exercises. `course lab` adds them.")
    rows = [{"Exercise": step.path.stem, "Result": step.status} for step in exercises]
    done = sum(step.is_done for step in exercises)
    step = next_step(steps) if done < len(exercises) else None
    ending = f"Next: {step.path}" if step else "All pass."
    return f"{table(rows).text}\n\n{done} of {len(exercises)} done. {ending}"
