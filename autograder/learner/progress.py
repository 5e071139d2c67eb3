"""How far a learner has come, and what comes next."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from autograder.exercise import UsageError, all_exercises
from autograder.grading.custom_exercises import load_workspace
from autograder.grading.grader import Grader
from autograder.grading.intake.versions import text_of
from autograder.grading.marks import Mark
from autograder.layout import OPENED_VARIABLE, OWN_CHECKS, classroom_edition, content_root
from autograder.learner.copies import parse_notebook, was_run
from autograder.learner.saved_answers import saved_answer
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


def steps_in(workspace: Path, grader: Grader) -> list[Step]:
    """In the course's order: each chapter, and then its exercises."""
    exercises = []
    for exercise in all_exercises():
        saved = saved_answer(grader, exercise, workspace)
        if (path := saved.path) and (mark := saved.mark):
            status = "passed, but not saved" if saved.state == "not saved" else _status(mark)
            state = saved.state != "not started", mark.passed, status
            exercises.append(Step(path, exercise.number, exercise.function, True, *state))
    begun = {step.number for step in exercises if step.is_begun}
    names = sorted(path.name for path in (content_root() / "notebooks").glob("*.ipynb"))
    paths = [path for name in names if (path := workspace / "notebooks" / name).is_file()]
    steps = [_chapter(path, begun) for path in paths] + exercises
    return sorted(steps, key=lambda step: (step.number, step.is_exercise))


def _chapter(path: Path, begun: set[str]) -> Step:
    """A learner who has begun a chapter's exercise is not sent back to the chapter."""
    number, notebook = path.name.partition("_")[0], parse_notebook(path.read_bytes())
    heading = text_of(notebook["cells"][0]) if notebook and notebook["cells"] else ""
    title = heading.splitlines()[0][2:] if heading.startswith("# ") else path.stem
    ran = notebook is not None and was_run(notebook)
    return Step(path, number, title, False, ran, ran or number in begun, "✓" if ran else "")


def _status(mark: Mark) -> str:
    if not mark.started:
        return "not started"
    passed = sum(check.passed for check in mark.checks)
    return f"{'✓' if mark.passed else '✗'} {passed} of {len(mark.checks)} pass"


def next_step(steps: list[Step]) -> Step | None:
    """From where the learner has got to. What they have skipped comes last."""
    furthest = max((step.number for step in steps if step.is_begun), default="")
    waiting = [step for step in steps if not step.is_done]
    return min(waiting, key=lambda step: step.number < furthest, default=None)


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
    rows = [{"Exercise": step.path.stem, "Visible checks": step.status} for step in exercises]
    done = sum(step.is_done for step in exercises)
    step = next_step(steps) if done < len(exercises) else None
    ending = f"Next: {step.path}" if step else "All pass."
    return f"{table(rows).text}\n\n{done} of {len(exercises)} done. {ending}"
