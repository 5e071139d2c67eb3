"""The graded functions as a chapter uses them: the learner's own where they work.

A toolkit reroutes each graded function of the library. So a chapter's own calls, and those inside
`Agent`, `ContextEngine` or `replay`, all arrive here, in both editions.
"""

import sys
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache, partial, wraps
from pathlib import Path
from textwrap import fill
from threading import RLock
from typing import Any

import course_lib
from autograder.cases import Callback, Case
from autograder.exercise import Exercise, UsageError, find_exercise, stock_exercises
from autograder.feedback import describe_failure, printable
from autograder.grading.earlier_answers import Stamp, stamp
from autograder.grading.grader import Grader
from autograder.grading.sandbox.launcher import Sandbox
from autograder.grading.sandbox.own_answer import Function, OwnAnswer, load_answer
from autograder.layout import classroom_edition, workspace_around
from autograder.learner.locked_cells import watch_for_locks
from autograder.learner.printing import PrintLimit, print_what_is_displayed, without_limit
from autograder.learner.saved_answers import Saved, saved_answer
from autograder.learner.trial import Trial, Watcher
from course_lib.locks import FaultyAnswerError, LockedError, grading, is_grading, original, reroute
from course_lib.visuals.credit import Credit, set_credit_source
from course_lib.visuals.html import Html, paragraph

# Not graded, but built on a function that is.
_BUILT_ON_GRADED = ("count_tokens", "message_tokens")
_REMEMBERED_TEXTS = 4_096


class Toolkit:
    """The graded functions by name. The library's code calls those of the newest toolkit.

    `yours` names the learner's functions that are in use. `inputs` has, for each one that went
    wrong, the arguments of that call. An answer is looked for when its function is first needed.
    """

    def __init__(self, workspace: Path, quiet: bool = False) -> None:
        self.workspace, self.quiet = workspace, quiet
        self.yours: set[str] = set()
        self.inputs: dict[str, dict[str, Any]] = {}
        self._slots = {exercise.function: _Slot(self, exercise) for exercise in stock_exercises()}
        for name, slot in self._slots.items():
            reroute(getattr(course_lib, name), slot.call)
        set_credit_source(None if quiet else self.credit)
        if classroom_edition():
            watch_for_locks(_shell())

    def __getattr__(self, name: str) -> Function:
        if name in _BUILT_ON_GRADED:
            function: Function = getattr(course_lib, name)
            return function
        if (slot := vars(self).get("_slots", {}).get(name)) is None:
            raise AttributeError(f"the toolkit has no {name!r}; it holds the graded functions")
        slot.find(announce=True)
        function = wraps(slot.library)(lambda *args, **named: slot.call(*args, **named))
        setattr(self, name, function)
        return function

    def credit(self) -> Credit:
        """Whose code is in use now. Every figure asks when it is drawn."""
        found = [name for name, slot in self._slots.items() if slot.unwatched]
        yours = tuple(name for name in found if name in self.yours)
        return Credit(yours, tuple(name for name in found if name not in yours))

    def as_written(self, name: str) -> tuple[str, Function]:
        """A label and a function, for a figure that tests the learner's answer.

        The library's version never takes over from this one, so its faults can be drawn. It gets
        copies of its arguments. If no answer can be run, it is the library's, and says so.
        """
        slot = self._slots[name]
        slot.find(announce=True)
        answer = slot.unwatched
        if answer is None and slot.saved.answer:
            with grading(), suppress(LockedError):
                answer = _printing_little(slot.saved.answer, name)
        if answer is None:
            return f"the library's {name}", slot.library
        return f"your {name}", lambda *args, **named: answer(*deepcopy(args), **deepcopy(named))

    def say(self, notice: Html) -> None:
        with without_limit():
            if self.quiet:  # A command's own output may be read by a program.
                print(notice.text, file=sys.stderr)
            elif _shell() is None:
                print(notice.text)
            else:
                sys.modules["IPython.display"].display(notice)


class _Slot:
    """One graded function: the library's version, and the learner's if that passes."""

    def __init__(self, toolkit: Toolkit, exercise: Exercise) -> None:
        self.toolkit, self.exercise = toolkit, exercise
        self.library = original(getattr(course_lib, exercise.function))
        self.locked = classroom_edition() is not None
        self.answer: Function | None = None
        self.unwatched: Function | None = None
        self.saved = Saved("not started")
        self._looked: Stamp | None = None
        self._looking = RLock()

    def call(self, *args: Any, **named: Any) -> Any:
        if is_grading() and not self.locked:
            return self.library(*args, **named)
        return (self.answer or self.find(announce=True) or self.library)(*args, **named)

    def find(self, announce: bool) -> Function | None:
        """A locked function looks again after each save, so a cell works once it is solved."""
        if self.answer or (self._looked is not None and not self.locked):
            return self.answer
        workspace, name = self.toolkit.workspace, self.exercise.function
        with self._looking:
            if (now := stamp(workspace, self.exercise)) == self._looked:
                return self.answer
            self._looked = now
            with grading(), Sandbox() as sandbox:
                self.saved = saved_answer(Grader(sandbox), self.exercise, workspace)
            if self.saved.answer and self.saved.state == "passing":
                # It is the learner's own code, and has just passed, so it may run in their kernel.
                with grading(), suppress(LockedError):
                    self.unwatched = _printing_little(self.saved.answer, name)
                    self.answer = self._watched(self.unwatched)
            if self.answer:
                self.toolkit.yours.add(name)
                if announce and not self.toolkit.quiet and not is_grading():
                    self.toolkit.say(paragraph(f"Also running your {name}."))
        return self.answer

    def why_unused(self) -> str:
        """Empty if the workspace has no notebook for the exercise."""
        state, _, path, mark = self.saved
        if path is None or mark is None:
            return ""
        place = path.relative_to(self.toolkit.workspace).as_posix()
        failed = f"{sum(not check.passed for check in mark.checks)} of its {len(mark.checks)}"
        reasons = {
            "not started": "is not started: its saved notebook has no answer yet.",
            "not saved": f"is not saved. It passed `check` after the last save, so save {place}.",
            "failing": f"is failing {failed} visible checks. To see why, run `check` in {place}.",
            "passing": f"passes, but could not be defined here. Give it its own cell in {place}.",
        }
        return f"  Your {self.exercise.function} {reasons[state]}"

    def _watched(self, answer: Function) -> Function:
        exact = not self.exercise.open_ended
        watcher = Watcher(answer, self.library, locked=self.locked, exact=exact)

        def call(*args: Any, **named: Any) -> Any:
            bound = watcher.signature.bind(*args, **named)
            trial = watcher.run(bound.arguments)
            return self._handle(trial, bound) if trial.problem else trial.value

        if self.exercise.function != "estimate_tokens":
            return call
        # A chapter counts the same texts thousands of times, and a learner's loop may be slow.
        remembered = lru_cache(_REMEMBERED_TEXTS)(call)
        return lambda text: (remembered if isinstance(text, str) else call)(text)

    def _handle(self, trial: Trial, bound: Any) -> Any:
        """Tell the learner what went wrong, and carry on if that is possible."""
        name, toolkit = self.exercise.function, self.toolkit
        report = partial(_report, self.exercise, trial, bound)
        if self.locked:
            toolkit.inputs[name] = dict(bound.arguments)
            raise FaultyAnswerError(self.exercise.assignment, report("").text) from None
        if trial.usable:
            if name not in toolkit.inputs:
                toolkit.inputs[name] = dict(bound.arguments)
                toolkit.say(report(_STILL_YOURS))
            return trial.value
        value = trial.library()  # If this raises too, the fault is in the input.
        if self.answer:
            self.answer = None
            toolkit.yours.discard(name)
            toolkit.inputs[name] = dict(bound.arguments)
            toolkit.say(report(f"From here on, the chapter runs the library's {name}."))
        return value


_STILL_YOURS = (
    "The chapter goes on with your result, so from here on its numbers and figures may not agree "
    "with its text."
)


def _printing_little(answer: OwnAnswer, name: str) -> Function:
    function, names = load_answer(answer)
    print_what_is_displayed(names)
    limit = PrintLimit(name)

    @wraps(function)
    def call(*args: Any, **named: Any) -> Any:
        with limit.applied():
            return function(*args, **named)

    return call


def _report(exercise: Exercise, trial: Trial, bound: Any, what_now: str) -> Html:
    name = exercise.function
    opening = f"⚠ Your {name} (exercise {exercise.assignment}) {trial.problem}. The input was:"
    step = (
        f'Next step: fix your answer in {exercise.filename} (hint("{name}") may help), save it, '
        f'and run this chapter again from the top. The whole input is in kit.inputs["{name}"].'
    )
    bound.apply_defaults()
    case = Case(*map(_named, bound.arguments, bound.arguments.values()))
    with grading():
        call = describe_failure(name, case, "", "", trial.shown)
    return paragraph(printable(opening)) + call + paragraph(f"{what_now} {step}".strip())


def _named(parameter: str, arg: Any) -> Any:
    """The grader's feedback shows a function by its name."""
    if isinstance(arg, list | tuple) and arg and all(map(callable, arg)):
        return [_named(f"{parameter}[{number}]", one) for number, one in enumerate(arg)]
    return Callback(parameter, arg) if callable(arg) else arg


def _shell() -> Any:
    """IPython is slow to import, and a command has no use for it."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def unlock_library() -> None:
    """In the classroom edition, let the library use the current workspace's answers."""
    if classroom_edition():
        Toolkit(workspace_around(Path.cwd()), quiet=True)


def load_toolkit(*names: str, workspace: Path | str = "..") -> Toolkit:
    """Put the learner's passing answers to work, and print whose these functions are.

    The workspace is above the chapters.
    """
    exercises = [find_exercise(name) for name in names]
    if own := [e.assignment for e in exercises if e not in stock_exercises()]:
        raise UsageError(f"The library has no function for {own[0]}, so a toolkit cannot hold it.")
    toolkit = Toolkit(Path(workspace).resolve())
    others = [e for e in exercises if not toolkit._slots[e.function].find(announce=False)]
    if yours := [e.function for e in exercises if e not in others]:
        _print(f"Running your {', '.join(yours)}.")
    if classroom_edition():
        for exercise in others:
            print(f"{exercise.function} is locked until you solve exercise {exercise.assignment}.")
    elif others:
        until = "yours passes its checks" if len(others) == 1 else "yours pass their checks"
        _print(f"Running the library's {', '.join(e.function for e in others)}, until {until}.")
    for exercise in others:
        if reason := toolkit._slots[exercise.function].why_unused():
            _print(reason)
    return toolkit


def _print(text: str) -> None:
    """JupyterLab would break a long line in the middle of a word."""
    print(fill(text, 90, subsequent_indent="    ", break_long_words=False))
