"""One call of a learner's function in a chapter, watched so that a bug in it can do no harm."""

import dis
import inspect
import math
import pickle
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from autograder.feedback import shorten
from autograder.grading.sandbox.own_answer import Function
from autograder.learner.printing import without_limit
from course_lib import History, Message, MessageError, check_messages, pairing_errors
from course_lib.locks import LockedError

# A parameter of this name only measures, so it may be called any number of times.
_HARMLESS = "size"


class Trial(NamedTuple):
    """`problem` completes the sentence "Your function …", and is empty if all went well.

    If `usable`, `value` is the learner's result, right or not. `library` gives the library's result
    for the same input, and repeats no call that the learner's function has made already.
    """

    value: Any
    usable: bool
    problem: str
    shown: dict[str, Any]
    library: Callable[[], Any]


class _NewCallError(BaseException):
    """The library's version would make a call that the learner's did not. Nothing may catch it."""


class _Tape:
    """Records the calls to arguments such as `summarize`, which may cost money or change state."""

    def __init__(self) -> None:
        self.calls: list[tuple[Function, list[Any], Any, Exception | None]] = []

    def recorder(self, function: Function) -> Function:
        def call(*args: Any, **named: Any) -> Any:
            given = _fresh([*args, *named.values()])
            try:
                with without_limit():
                    value = function(*args, **named)
            except Exception as error:
                self.calls.append((function, given, None, error))
                raise
            self.calls.append((function, given, _fresh(value), None))
            return value

        return call

    def raised(self, error: Exception) -> bool:
        return any(error is recorded for *_, recorded in self.calls)

    def player(self, may_call: bool) -> Callable[[Function], Function]:
        """Like `recorder`, but it answers from the tape where it can."""
        left = list(self.calls)

        def play(function: Function) -> Function:
            def call(*args: Any, **named: Any) -> Any:
                for place, (called, given, value, error) in enumerate(left):
                    if called is function and given == [*args, *named.values()]:
                        del left[place]
                        if error:
                            raise error
                        return value
                if not may_call:
                    raise _NewCallError(function)
                return function(*args, **named)

            return call

        return play


class Watcher:
    """Tries `answer` beside `library`, which in the classroom edition only lends its signature."""

    def __init__(self, answer: Function, library: Function, *, locked: bool, exact: bool) -> None:
        self.answer, self.library, self.locked, self.exact = answer, library, locked, exact
        self.signature = inspect.signature(library)
        self.returns = get_type_hints(library).get("return")

    def run(self, arguments: dict[str, Any]) -> Trial:
        """Raises an error that is no fault of the learner's, such as one for a bad argument."""
        tape = _Tape()

        def library(may_call: bool = True) -> Any:
            return self.library(**_wrapped(arguments, tape.player(may_call)))

        def failed(problem: str) -> Trial:
            return Trial(None, False, problem, {}, library)

        given = {name: _fresh(arg) for name, arg in _wrapped(arguments, tape.recorder).items()}
        watch = _InputWatch(given)
        try:
            value = self.answer(**given)
        except LockedError:
            raise
        except Exception as error:
            if tape.raised(error) and not self._library_survives(library):
                raise
            if self.locked and _is_deliberate(error):
                raise
            return failed(_describe(error))
        finally:
            changed = watch.undo_changes()
        if changed:
            return failed(f"changed its input `{changed}`. Build new lists and dicts instead")
        try:
            value = _conform(value, self.returns)
        except (TypeError, MessageError) as error:
            return failed(f"returned something that a chapter cannot use: {str(error)[:300]}")

        shown, problem = {}, ""
        if self.exact and not self.locked:
            try:
                if _same(value, expected := library(may_call=False)):
                    return Trial(value, True, "", {}, library)
                shown, problem = _difference(value, expected), "gave a wrong result"
            except _NewCallError as error:
                name = next((f"`{n}`" for n, arg in arguments.items() if arg is error.args[0]), "")
                problem = f"left out a call to {name or 'a stage'}, or gave it the wrong arguments"
        if self.exact and (broken := _breaks_pairing(value, arguments)):
            return failed(f"returned a history that an API would refuse: {broken}")
        return Trial(value, True, problem, shown, library)

    def _library_survives(self, library: Callable[[bool], Any]) -> bool:
        with suppress(Exception, _NewCallError):
            library(False)
            return True
        return False


class _InputWatch:
    """The lists are copies, but the messages in them are the caller's own, and may need mending."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.given = given
        self.lists = {name: _fresh(arg) for name, arg in given.items() if type(arg) in (list, dict)}
        self.pickled = {name: _pickled(arg) for name, arg in self.lists.items()}

    def undo_changes(self) -> str:
        """The name of an argument that had been changed, if any."""
        changed = ""
        for name, arg in self.lists.items():
            before = self.pickled[name]
            # Equal values can be pickled differently, so the bytes alone are only a quick test.
            if before and before != _pickled(arg) and _mend(arg, pickle.loads(before)):
                changed = name
            if self.given[name] != arg:
                changed = name
        return changed


def _pickled(value: Any) -> bytes:
    with suppress(Exception):  # A list of functions, say.
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return b""


def _mend(value: Any, before: Any) -> bool:
    """Put each changed dict back as it was, and say whether there was one."""
    if type(value) is list:
        return sum(_mend(*pair) for pair in zip(value, before, strict=True)) > 0
    if not isinstance(value, dict) or value == before:
        return False
    value.clear()
    value.update(before)
    return True


def _fresh(value: Any) -> Any:
    """New lists around the same messages."""
    if type(value) is not list:
        return value
    return [_fresh(item) if type(item) is list else item for item in value]


def _wrapped(arguments: dict[str, Any], wrap: Callable[[Function], Function]) -> dict[str, Any]:
    def wrap_functions(arg: Any) -> Any:
        if isinstance(arg, list | tuple) and arg and all(map(callable, arg)):
            return list(map(wrap, arg))
        return wrap(arg) if callable(arg) else arg

    return {n: arg if n == _HARMLESS else wrap_functions(arg) for n, arg in arguments.items()}


def _conform(value: Any, kind: Any) -> Any:
    """The value as the type that the library promises. The checks let a tuple be a list, too."""
    if hasattr(kind, "_fields") and isinstance(value, kind):
        return kind(*map(_conform, value, kind.__annotations__.values()))
    if get_origin(kind) is list:
        if not isinstance(value, list | tuple | deque):
            raise TypeError(f"{shorten(value)} is not a list")
        if kind != History:
            return [_conform(item, get_args(kind)[0]) for item in value]
        check_messages(value := list(value))
    elif kind == Message:
        check_messages([value])
    elif kind is str and not isinstance(value, str):
        raise TypeError(f"{shorten(value)} is not a string")
    elif kind in (int, float, bool):
        if not isinstance(value, Real) or not math.isfinite(value) or kind(value) != value:
            wanted = {int: "a whole number", float: "a number", bool: "True or False"}[kind]
            raise TypeError(f"{shorten(value)} is not {wanted}")
        return kind(value)
    return value


def _same(yours: Any, expected: Any) -> bool:
    if isinstance(expected, tuple) and hasattr(yours, "_fields"):
        return all(map(_same, yours, expected))
    return math.isclose(yours, expected) if isinstance(expected, float) else yours == expected


def _difference(yours: Any, expected: Any) -> dict[str, Any]:
    if hasattr(yours, "_fields"):
        yours, expected = next(p for p in zip(yours, expected, strict=True) if not _same(*p))
    return {"yours": yours, "expected": expected}


def _breaks_pairing(value: Any, arguments: dict[str, Any]) -> str:
    """Only a result that is worse than what came in counts."""
    messages = getattr(value, "messages", value)
    if not _is_history(messages) or not (errors := pairing_errors(messages)):
        return ""
    came_in = [message for arg in arguments.values() if _is_history(arg) for message in arg]
    return "" if pairing_errors(came_in) else str(errors[0])


def _is_history(value: Any) -> bool:
    try:
        check_messages(value)
    except MessageError:
        return False
    return True


def _is_deliberate(error: Exception) -> bool:
    """A refusal of a bad argument comes from a `raise` statement, and a bug does not."""
    place = error.__traceback__
    while place and place.tb_next:
        place = place.tb_next
    if place is None or not isinstance(error, ValueError | TypeError):
        return False
    return dis.opname[place.tb_frame.f_code.co_code[place.tb_lasti]] == "RAISE_VARARGS"


def _describe(error: Exception) -> str:
    own: Sequence[str] = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("your_")
    ]
    if not own and isinstance(error, TypeError):
        return "returned something that does not have the parts that the task names"
    return f"raised {type(error).__name__}: {error}"[:300].removesuffix(": ") + "".join(own[-1:])
