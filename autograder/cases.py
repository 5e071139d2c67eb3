"""One call to try: its arguments, and what should come of it."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple


class Callback(NamedTuple):
    """An argument that is a function. It runs in the grader, and every call to it is recorded.

    `source` is Python that defines it under its name, so that a student can run a failing case.
    """

    name: str
    function: Callable[..., Any]
    source: str = ""

    @classmethod
    def written(cls, name: str, parameters: str, body: str) -> "Callback":
        """From one line of Python, as in written("summarize", "messages", "return 'Short.'")."""
        source = f"def {name}({parameters}):\n    {body}"
        names: dict[str, Any] = {"__name__": "__main__"}
        exec(source, names)
        return cls(name, names[name], source)


class Case:
    """Arguments go by position, and are JSON values, Callbacks or lists of Callbacks.

    Give the `expected` result, or the exception that it `raises`. `calls` lists the arguments of
    each expected call to a Callback. A case is run once for a submission however many checks look
    at it, so share cases among checks, and build them only once.
    """

    def __init__(
        self,
        *args: Any,
        expected: Any = None,
        raises: type[BaseException] | None = None,
        calls: list[list[Any]] | None = None,
    ) -> None:
        self.args = args
        self.expected = as_json(expected)
        self.raises = raises
        self.calls = as_json(calls or [])
        # Cases like this one but simpler. Only a generated case has any.
        self.simpler: Callable[[], Iterator[Case]] = lambda: iter(())

    @classmethod
    def solved_by(cls, reference: Callable[..., Any], *args: Any) -> "Case":
        """A case that expects whatever `reference` does. For hidden checks only."""
        calls: list[list[Any]] = []

        def recording(callback: Callback) -> Callable[..., Any]:
            def call(*arguments: Any) -> Any:
                calls.append(as_json(arguments))
                return callback.function(*arguments)

            return call

        expected = reference(*(for_each_callback(arg, recording) for arg in args))
        return cls(*args, expected=expected, calls=calls)

    @cached_property
    def request(self) -> bytes:
        """The line of JSON that asks a worker for this call."""
        args = [for_each_callback(arg, lambda _: None) for arg in self.args]
        request = {"args": args, "callbacks": [path for path, _ in self.callbacks]}
        return json.dumps(request, separators=(",", ":")).encode() + b"\n"

    @cached_property
    def callbacks(self) -> list[tuple[list[int], Callback]]:
        """Each Callback, and the indices that lead to it: it is an argument, or in a list."""
        return list(_callbacks_in(self.args, []))


def _callbacks_in(value: Any, path: list[int]) -> Iterator[tuple[list[int], Callback]]:
    if isinstance(value, Callback):
        yield path, value
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            if isinstance(item, list | tuple):  # A Callback is a tuple too.
                yield from _callbacks_in(item, [*path, index])


def callbacks_in(arg: Any) -> list[Callback]:
    return [callback for _, callback in _callbacks_in(arg, [])]


def for_each_callback(arg: Any, change: Callable[[Callback], Any]) -> Any:
    """The argument, with `change(callback)` in the place of each of its Callbacks."""
    if isinstance(arg, Callback):
        return change(arg)
    return [for_each_callback(item, change) for item in arg] if callbacks_in(arg) else arg


def smallest_first(cases: list[Case]) -> list[Case]:
    """So that the failure which a student sees is an easy one to think about."""
    return sorted(cases, key=lambda case: len(case.request))


def as_json(value: Any) -> Any:
    return json.loads(json.dumps(value))
