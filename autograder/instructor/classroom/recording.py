"""What other exercises' functions return during an exercise's visible checks.

With these few results, an answer that calls such a helper can pass before the helper is solved.
They are examples of input and output, as the visible checks themselves are.
"""

import sys
from contextlib import suppress
from operator import attrgetter
from types import FrameType
from typing import Any

import course_lib
from autograder.answer import Answer, CheckFailed, Outcome
from autograder.cases import Case, as_json, callbacks_in, for_each_callback
from autograder.exercise import Exercise, stock_exercises
from autograder.grading.sandbox.own_answer import call_key
from course_lib.locks import grading, original


@grading()
def record_helpers(exercise: Exercise) -> dict[str, dict[str, Any]]:
    """Results by assignment and `call_key`, where arguments and result are both plain data."""
    if exercise.allowance > 1:  # It has too many calls to record, and no two answers make the same.
        return {}
    others = (other for other in stock_exercises() if other is not exercise)
    helpers = {original(getattr(course_lib, other.function)).__code__: other for other in others}
    recorded: dict[str, dict[str, Any]] = {}
    keys: dict[FrameType, str | None] = {}

    def watch(frame: FrameType, event: str, value: Any) -> None:
        if (code := frame.f_code) not in helpers:
            return
        if event == "call":
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            keys[frame] = call_key([frame.f_locals[name] for name in names])
        elif event == "return" and (key := keys.pop(frame)) and _is_plain(value):
            recorded.setdefault(helpers[code].assignment, {})[key] = as_json(value)

    def run(case: Case) -> Outcome:
        args = [
            for_each_callback(arg, attrgetter("function")) if callbacks_in(arg) else as_json(arg)
            for arg in case.args
        ]
        before = sys.getprofile()
        sys.setprofile(watch)
        try:
            value = getattr(course_lib, exercise.function)(*args)
        except Exception as error:
            return Outcome(None, str(error), [kind.__name__ for kind in type(error).__mro__])
        finally:
            sys.setprofile(before)
        return Outcome(as_json(value), calls=case.calls)

    answer = Answer(exercise, run)
    for check in exercise.checks:
        # A check that cannot run here only leaves its helpers to the student's own answers.
        with suppress(CheckFailed, TypeError):
            check.rule(answer)
    return recorded


def _is_plain(value: Any) -> bool:
    """A function that raises an error is seen to return None, so None does not count."""
    return value is not None and call_key([value]) is not None and as_json(value) == value
