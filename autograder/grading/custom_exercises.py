"""Exercises that an instructor has written in their own course folder.

The instructor has all of one in `private/NN_function/`. A student has only its `checks.py`, beside
the notebook. Loading runs these files unconfined, so they are never taken from a submission.
"""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import ModuleType

import course_lib
from autograder.exercise import (
    Checks,
    Exercise,
    UsageError,
    add_exercise,
    find_exercise,
    set_unloaded,
    stock_exercises,
)
from autograder.layout import OWN_CHECKS, workspace_around
from course_lib.text_files import open_text

SOLUTION, HIDDEN_CHECKS = "solution.py", "hidden.py"
STRETCH = "stretch.md"
FOR_STUDENTS = (OWN_CHECKS, STRETCH)
_NEEDED = (SOLUTION, OWN_CHECKS, HIDDEN_CHECKS)
_NAME = re.compile(r"\d\d_[a-z][a-z0-9_]*")

Files = Mapping[str, str]  # The text of an exercise's files, by name.
_loaded: dict[tuple[str, tuple[tuple[str, str], ...]], "CustomExercise"] = {}


@dataclass(frozen=True, eq=False)
class CustomExercise(Exercise):
    files: Files = field(default_factory=dict, repr=False)
    hidden: Checks = field(default_factory=Checks, repr=False)

    def hidden_checks(self) -> Checks:
        return self.hidden


def load_private(folder: Path) -> dict[str, Files]:
    """Add the exercises in an instructor's private folder, and return their files.

    One that is half written is left out. Asking for it by name then gives the cause.
    """
    found, problems = {}, {}
    for path in sorted(folder.glob("[!._]*/")):
        if not (path.name[0].isdigit() or (path / OWN_CHECKS).exists()):
            continue  # The instructor may keep other things here.
        files = _read(path, (*_NEEDED, STRETCH))
        if missing := [name for name in _NEEDED if name not in files]:
            problems[path.name] = f"{path} is an exercise's folder, and lacks {', '.join(missing)}."
            continue
        try:
            found[path.name] = load_exercise(path.name, files).files
        except UsageError as error:
            problems[path.name] = str(error)
    set_unloaded(problems)
    return found


def load_workspace(workspace: Path) -> None:
    """Add the exercises that an instructor has handed to the owner of this workspace."""
    own = load_private(workspace / "private")
    stock = {exercise.assignment for exercise in stock_exercises()}
    for path in sorted(workspace.glob(f"exercises/*/{OWN_CHECKS}")):
        if path.parent.name not in {*own, *stock}:
            load_exercise(path.parent.name, _read(path.parent, FOR_STUDENTS))


def exercise_here(name: str) -> Exercise:
    """As `find_exercise`, for a notebook that may be in a workspace with an instructor's own."""
    with suppress(UsageError):
        if not isinstance(exercise := find_exercise(name), CustomExercise):
            return exercise
    load_workspace(workspace_around(Path.cwd()))
    return find_exercise(name)


def load_exercise(assignment: str, files: Files) -> CustomExercise:
    key = assignment, tuple(sorted(files.items()))
    if key not in _loaded:
        _loaded[key] = _build(assignment, files)
    add_exercise(_loaded[key])
    return _loaded[key]


def _build(assignment: str, files: Files) -> CustomExercise:
    function = assignment.partition("_")[2]
    if not _NAME.fullmatch(assignment):
        raise UsageError(
            f"{assignment!r} cannot name an exercise. Use two digits and the function's name, as "
            "in 20_last_question."
        )
    # Submissions are matched to exercises by the names that their own names contain.
    if hasattr(course_lib, function) or any(e.assignment in assignment for e in stock_exercises()):
        raise UsageError(f"{assignment} is too like a name that the course uses. Choose another.")
    # The visible checks come first: students have no solution, so these must load without it.
    sys.modules.pop(f"own_{assignment}.solution", None)
    exercise = _run(assignment, OWN_CHECKS, files).get("exercise")
    if not isinstance(exercise, Exercise) or exercise.assignment != assignment:
        raise UsageError(
            f'{assignment}/{OWN_CHECKS} must define `exercise = Exercise("{assignment}", ...)`.'
        )
    if unknown := [name for name in exercise.given if not hasattr(course_lib, name)]:
        raise UsageError(f"{assignment}: `given` names {unknown}, which course_lib does not have.")
    hidden: object = Checks()
    if SOLUTION in files:
        if not callable(_run(assignment, SOLUTION, files).get(function)):
            raise UsageError(f"{assignment}/{SOLUTION} must define the function {function}.")
        hidden = _run(assignment, HIDDEN_CHECKS, files).get("checks")
    if not isinstance(hidden, Checks):
        raise UsageError(f"{assignment}/{HIDDEN_CHECKS} must define `checks = Checks()`.")
    stated = {part.name: getattr(exercise, part.name) for part in fields(Exercise) if part.init}
    return CustomExercise(**stated, files=dict(files), hidden=hidden)


def _run(assignment: str, name: str, files: Files) -> dict[str, object]:
    """The files are one package, so the hidden checks can say `from .solution import ...`."""
    package = f"own_{assignment}"
    sys.modules.setdefault(package, ModuleType(package)).__path__ = []
    module = ModuleType(f"{package}.{name.removesuffix('.py')}")
    module.__package__ = package
    sys.modules[module.__name__] = module
    try:
        exec(compile(files[name], f"{assignment}/{name}", "exec"), vars(module))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(f"{assignment}/{name} cannot be loaded: {cause}") from error
    return vars(module)


def _read(folder: Path, names: tuple[str, ...]) -> dict[str, str]:
    files = {}
    for name in names:
        if (folder / name).is_file():
            with open_text(folder / name) as file:
                files[name] = file.read()
    return files
