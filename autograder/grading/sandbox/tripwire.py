"""Noticing that an answer lets the library do its work, by whatever route it gets there."""

import inspect
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, NoReturn


class Tripwire:
    """Swaps the body of each forbidden function, and of each method of a forbidden class.

    A notebook may use them while it loads, to compare results, say. Only then (`lend`) are the real
    bodies kept, and only until `close`.
    """

    def __init__(
        self, forbidden: dict[str, Any], report: Callable[[str], NoReturn], lend: bool
    ) -> None:
        self._report = report
        self._lent: dict[str, FunctionType] = {}
        for name, value in forbidden.items():
            for function in _functions_of(value):
                self._swap(name, function, lend)

    def close(self) -> None:
        for copy in self._lent.values():
            copy.__code__ = _body("None", copy)
        self._lent.clear()

    def _swap(self, name: str, function: FunctionType, lend: bool) -> None:
        key = f"tripwire_{id(function)}"
        if lend:
            parts = function.__code__, function.__globals__, None, function.__defaults__
            self._lent[key] = FunctionType(*parts, function.__closure__)
            self._lent[key].__kwdefaults__ = function.__kwdefaults__

        def called(*args: Any, **named: Any) -> Any:
            return self._lent[key](*args, **named) if key in self._lent else self._report(name)

        if lend:
            vars(function)["__signature__"] = inspect.signature(function)
        function.__globals__[key] = called
        function.__code__ = _body(f"{key}(*args, **named)", function)


def _functions_of(value: Any) -> Iterable[FunctionType]:
    """A decorator may stand between a name and the function's body."""
    members = vars(value).values() if isinstance(value, type) else [value]
    return filter(inspect.isfunction, map(inspect.unwrap, members))


def _body(expression: str, function: FunctionType) -> Any:
    """New code for `function`, which must have as many free variables as the old."""
    count = len(function.__closure__ or ())
    free = "".join(f"free{number}, " for number in range(count))
    make = eval(f"lambda {free}: lambda *args, **named: [{free}{expression}][-1]")
    return make(*range(count)).__code__
