"""In the classroom edition, an answer may call the student's own answers to earlier exercises."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from autograder.exercise import Exercise, all_exercises
from autograder.grading.sandbox.own_answer import Helpers, OwnAnswer
from autograder.layout import classroom_edition, workspace_around

Stamp = list[tuple[int, int] | None]  # The time and size of some files.
FindAnswer = Callable[[Exercise, Path], OwnAnswer | None]
_found: dict[tuple[Path, Exercise], tuple[Stamp, OwnAnswer | None]] = {}


def helpers_for(exercise: Exercise, workspace: Path | None, find: FindAnswer) -> Helpers | None:
    """None in the full course, where the library has every function.

    Only earlier exercises count, so two answers can never wait for each other.
    """
    if (edition := classroom_edition()) is None:
        return None
    workspace, answers = workspace or workspace_around(Path.cwd()), {}
    for other in all_exercises():
        if other.assignment < exercise.assignment:
            key, now = (workspace, other), stamp(workspace, other)
            if key not in _found or _found[key][0] != now:
                _found[key] = now, find(other, workspace)
            if answer := _found[key][1]:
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
