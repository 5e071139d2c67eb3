"""Running the reader's code inside the page's Python. It stands in for the grader's sandbox."""

import ast
import inspect
import io
import json
import pkgutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import CodeType, FrameType, ModuleType
from typing import Any

from autograder.answer import Outcome
from autograder.cases import Callback, Case, as_json, for_each_callback
from autograder.exercise import Exercise
from autograder.grading.marks import BorrowedError
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.namespace import Namespace
from autograder.grading.sandbox.own_answer import in_field_order
from autograder.grading.sandbox.plain import describe, plain

CELL = "cell 2"  # Where the answer stands in its notebook. The grader's messages name it.
EXTRA_SECONDS = 3.0  # At most, for a large input. As in the grader, a loop gets them only once.
LONGEST_STEP = 0.01  # Seconds that one line is charged at most, so that an import is no loop.


class Stopped(BaseException):
    """Not an Exception, so that the reader's `except Exception` lets it through."""


class Printed(io.StringIO):
    def write(self, text: str) -> int:
        if (room := limits.PRINTED - self.tell()) > 0:
            super().write(text[:room] + ("\n[the rest is left out]" if len(text) >= room else ""))
        return len(text)


class ReaderCode:
    """The code in the editor, run one statement at a time. It may raise SyntaxError.

    `function` is None if the code defines no answer. `notes` names each statement that failed.
    """

    def __init__(self, exercise: Exercise, source: str) -> None:
        self.exercise, self.printed = exercise, Printed()
        self.notes: list[str] = []
        self._forbidden: dict[CodeType, str] = {}
        self._borrowed = ""
        self._extra_seconds = EXTRA_SECONDS
        nodes = ast.parse(source, CELL).body
        statements = [(node.lineno, _compile(node, is_last=node is nodes[-1])) for node in nodes]
        sys.modules["__main__"] = module = ModuleType("__main__")
        namespace = Namespace(vars(module), exercise.spellings, exercise.given)
        for line, statement in statements:
            try:
                with self._watched(self.printed, limits.STATEMENT_SECONDS):
                    exec(statement, namespace.names)
            except BaseException as error:
                self.notes.append(f"Line {line} was passed over, because it {_failure(error)[0]}")
            namespace.look()
        self.function: Any = namespace.choose(0, False) if namespace.functions() else None

        # Until here, the code may call the library's version, for example to compare results.
        for path in (exercise.function, *exercise.forbidden):
            forbidden = inspect.unwrap(pkgutil.resolve_name(f"course_lib.{path}"))
            self._forbidden[forbidden.__code__] = forbidden.__name__

    def run(self, case: Case) -> Outcome:
        """One call, on copies of the case's arguments."""
        outcome, printed = Outcome(), Printed()

        def recorded(callback: Callback) -> Callable[..., Any]:
            def call(*args: Any, **named: Any) -> Any:
                outcome.calls.append(_as_data([*args, *named.values()]))
                outcome.called.append(callback.name)
                return callback.function(*as_json(outcome.calls[-1]))

            return call

        before = as_json([for_each_callback(arg, lambda _: None) for arg in case.args])
        given = as_json(before)
        args = [
            recorded(arg) if isinstance(arg, Callback) else copy
            for arg, copy in zip(case.args, given, strict=True)
        ]
        extra = min(len(case.request) * limits.EXTRA_SECONDS_PER_BYTE, self._extra_seconds)
        try:
            with self._watched(printed, round(limits.CALL_SECONDS + extra, 1)):
                value = self.function(*args)
        except BaseException as error:
            outcome.error, outcome.error_types = _failure(error)
            if isinstance(error, Stopped):
                self._extra_seconds = 0.0
        else:
            try:
                outcome.value = self.as_result(value)
                outcome.changed_args = _as_data(given) if given != before else None
            except (TypeError, ValueError, RecursionError) as error:
                outcome.error = f"gave something that is not plain data ({error})"
        if self._borrowed:
            raise BorrowedError(self._borrowed)
        outcome.printed = printed.getvalue()
        return outcome

    def as_result(self, value: Any) -> Any:
        """What the function returned, as the checks would see it."""
        names = getattr(value, "_fields", None)
        return in_field_order(_as_data(value), names, self.exercise.fields)

    @contextmanager
    def _watched(self, printed: Printed, seconds: float) -> Iterator[None]:
        """A page cannot interrupt its worker. So Python looks at the clock on each line."""
        spent, last = 0.0, time.monotonic()

        def on_line(_frame: FrameType, _event: str, _arg: object) -> Any:
            nonlocal spent, last
            now = time.monotonic()
            spent, last = spent + min(now - last, LONGEST_STEP), now
            if spent > seconds:
                raise Stopped(limits.describe_timeout(seconds))
            return on_line

        def on_call(frame: FrameType, _event: str, _arg: object) -> Any:
            self._borrowed = self._borrowed or self._forbidden.get(frame.f_code, "")
            return on_line if frame.f_code.co_filename == CELL else None

        with redirect_stdout(printed), redirect_stderr(printed):
            sys.settrace(on_call)
            try:
                yield
            finally:
                sys.settrace(None)


def _compile(node: ast.stmt, is_last: bool) -> CodeType:
    """As in a notebook, an expression on the last line shows its value."""
    if is_last and isinstance(node, ast.Expr):
        return compile(ast.Interactive([node]), CELL, "single")
    return compile(ast.Module([node], []), CELL, "exec")


def _as_data(value: Any) -> Any:
    return json.loads(json.dumps(value, default=plain))


def _failure(error: BaseException) -> tuple[str, list[str]]:
    """The end of the sentence "Your function …", and the names of the error's types."""
    if isinstance(error, Stopped):
        return str(error), []
    reply = describe(error)
    return reply.get("error", "ran out of memory"), reply.get("types", [])
