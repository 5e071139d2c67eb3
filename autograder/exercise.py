"""What an exercise is, and how the course finds its exercises."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from autograder.answer import Answer
    from course_lib.visuals.figure import Chart

Rule = Callable[["Answer"], None]
# Where a chapter has two exercises, its number alone means this one.
_SHARED_NUMBERS = {"07": "07_context_tokens", "08": "08_mask_tool_results"}


class UsageError(Exception):
    """The person asked for something that cannot be done. The text says why, and what to do."""


class Check(NamedTuple):
    name: str
    points: float
    rule: Rule


class Checks(list[Check]):
    def rule(self, points: float, name: str) -> Callable[[Rule], Rule]:
        """Register a function that raises CheckFailed if the answer breaks the rule `name`."""

        def register(rule: Rule) -> Rule:
            self.append(Check(name, float(points), rule))
            return rule

        return register

    @property
    def points(self) -> float:
        return round(sum(check.points for check in self), 6)


@dataclass(frozen=True, eq=False)
class Exercise:
    """`assignment` is a number and a function that `course_lib` exports, as in 03_trim_history.

    `given` names what the notebook imports from the library for the answer to use. `fields` names
    the parts of a result that is a tuple. `open_ended` says that there is no one right result, so a
    chapter does not compare the learner's with the library's.
    """

    assignment: str
    minutes: int
    hints: tuple[str, str, str]
    checks: Checks = field(repr=False)
    given: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    alias: str | None = None
    call_seconds: float | None = None  # The time for one call, if the task has a speed rule.
    open_ended: bool = False
    # Other functions and classes that would do an answer's work, by their path in `course_lib`.
    forbidden: tuple[str, ...] = ()
    allowance: int = 1  # Multiplies the time and the data that all calls together may use.
    # Draws what the checks put in `Answer.figures`: one learner's if the flag is set, or a class's.
    draw: Callable[[Sequence[Mapping[str, float]], bool], "Chart"] | None = None
    # Add 1 when the task itself changes. Marks earned before that are then not lowered.
    revision: int = 1

    @property
    def number(self) -> str:
        """The chapter that it belongs to. Two exercises may share one."""
        return self.assignment.partition("_")[0]

    @property
    def function(self) -> str:
        return self.assignment.partition("_")[2]

    @property
    def spellings(self) -> list[str]:
        return [self.function, self.alias] if self.alias else [self.function]

    @property
    def filename(self) -> str:
        return f"{self.assignment}.ipynb"

    def hidden_checks(self) -> Checks:
        """Empty in the classroom edition."""
        if not has_hidden_checks():
            return Checks()
        checks: Checks = import_module(f"autograder.hidden.{self.function}").checks
        return checks


@cache
def has_hidden_checks() -> bool:
    return find_spec("autograder.hidden") is not None


@cache
def stock_exercises() -> tuple[Exercise, ...]:
    """Those that come with the course, whose functions are the library's."""
    modules = pkgutil.iter_modules(
        import_module("autograder.checks").__path__, "autograder.checks."
    )
    found = (import_module(module.name).exercise for module in modules)
    return tuple(sorted(found, key=lambda exercise: exercise.assignment))


_added: dict[str, Exercise] = {}
_unloaded: dict[str, str] = {}


def add_exercise(exercise: Exercise) -> None:
    """Make an instructor's own exercise known to this process."""
    _added[exercise.assignment] = exercise


def set_unloaded(problems: Mapping[str, str]) -> None:
    """Say which of an instructor's own exercises cannot be loaded, and why. They stop no other."""
    _unloaded.clear()
    _unloaded.update(problems)
    for assignment in problems:
        _added.pop(assignment, None)


def unloaded_exercises() -> Mapping[str, str]:
    return _unloaded


def all_exercises() -> tuple[Exercise, ...]:
    found = (*stock_exercises(), *_added.values())
    return tuple(sorted(found, key=lambda exercise: exercise.assignment))


def find_exercise(name: str) -> Exercise:
    """By assignment, number, or either spelling of the function."""
    name = getattr(name, "__name__", name)  # A learner may well leave the quotes off.
    name = _SHARED_NUMBERS.get(name, name)
    for exercise in (*stock_exercises(), *_added.values()):
        if name in (exercise.assignment, exercise.number, *exercise.spellings):
            return exercise
    for assignment, problem in _unloaded.items():
        if name in (assignment, *assignment.split("_", 1)):
            raise UsageError(problem)
    known = ", ".join(exercise.assignment for exercise in all_exercises())
    raise UsageError(f"There is no exercise {name!r}. The exercises are {known}.")
