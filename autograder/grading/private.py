"""An instructor's own seed and checks, since a public repository's hidden checks are public."""

import os
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType

from autograder.answer import DEFAULT_SEED
from autograder.exercise import (
    Check,
    Checks,
    Exercise,
    UsageError,
    find_exercise,
    unloaded_exercises,
)
from autograder.grading.custom_exercises import Files, load_exercise, load_private
from course_lib.text_files import open_text

SEED_FILE = "seed.txt"


@dataclass(frozen=True)
class Private:
    """Plain text throughout, so that it can be sent to a worker on another machine."""

    seed: str = DEFAULT_SEED
    sources: dict[str, str] = field(default_factory=dict)  # By assignment.
    exercises: dict[str, Files] = field(default_factory=dict)  # The instructor's own.

    def exercise(self, assignment: str) -> Exercise:
        """Finds an instructor's own exercise too, in a process that cannot read their folder."""
        if assignment in self.exercises:
            return load_exercise(assignment, self.exercises[assignment])
        return find_exercise(assignment)

    def hidden_checks(self, exercise: Exercise) -> list[Check]:
        """Private checks share the hidden points, as nbgrader cannot add points after a release."""
        checks = exercise.hidden_checks()
        if exercise.assignment not in self.sources:
            return checks
        extra = _load(self.sources[exercise.assignment], f"{exercise.assignment}.py")
        scale = checks.points / (checks.points + extra.points)
        return [check._replace(points=check.points * scale) for check in checks + extra]


def read_private(folder: Path | None) -> Private:
    """From a folder with seed.txt and a file such as 03_trim_history.py for any exercise.
    Whole exercises in it, each in a folder, become known to this process.

    The variable COURSE_SEED, where it is set, is used in place of seed.txt.
    """
    seed, sources = os.environ.get("COURSE_SEED", "").strip(), {}
    exercises = load_private(folder) if folder else {}
    if folder is not None and folder.is_dir():
        if not seed and (folder / SEED_FILE).is_file():
            seed = _read(folder / SEED_FILE).strip()
        for path in sorted(folder.glob("[!._]*.py")):
            if path.stem in unloaded_exercises():
                continue
            try:
                assignment = find_exercise(path.stem).assignment
            except UsageError as error:
                raise UsageError(f"{path} is not named after an exercise. {error}") from error
            if assignment in sources:
                raise UsageError(f"{folder} has two files of checks for {assignment}.")
            sources[assignment] = _read(path)
    return Private(seed or DEFAULT_SEED, sources, exercises)


def _read(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


@cache
def _load(source: str, name: str) -> Checks:
    module = sys.modules["private_checks"] = ModuleType("private_checks")
    try:
        exec(compile(source, name, "exec"), vars(module))
    except Exception as error:
        raise UsageError(f"{name} cannot be loaded: {type(error).__name__}: {error}") from error
    checks = vars(module).get("checks")
    if not isinstance(checks, Checks) or any(check.points < 0 for check in checks):
        raise UsageError(f"{name} must define `checks = Checks()`, with no negative points.")
    return checks
