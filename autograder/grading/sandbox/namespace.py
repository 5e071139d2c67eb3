"""Which function is the answer, among all that a notebook has called by its name."""

import dis
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import course_lib

_RETURNS = {code for name, code in dis.opmap.items() if name in ("RETURN_VALUE", "RETURN_CONST")}


class Namespace:
    """A notebook's global names, starting from those that the exercise gives."""

    def __init__(self, names: dict[str, Any], spellings: Sequence[str], given: Sequence[str]):
        self.names, self._spellings = names, spellings
        self._given = {name: getattr(course_lib, name) for name in given}
        self._library_version = getattr(course_lib, spellings[0], None)
        self._own: dict[str, Callable[..., Any]] = {}  # By spelling, the newest last.
        self._seen: dict[str, object] = {}
        self._imported_it = False
        names.update(self._given)

    def look(self) -> None:
        """Call this after each statement. The stub, `truncate = truncate("abc", 2)` and
        `from course_lib import *` do not undo an answer."""
        for name in self._spellings:
            value = self.names.get(name)
            if value is self._seen.get(name):
                continue
            self._seen[name] = value
            if value is self._library_version:
                self._imported_it = True
            elif callable(value) and not _is_stub(value):
                self._own.pop(name, None)
                self._own[name] = value

    def functions(self) -> list[Callable[..., Any]]:
        """The newest first. There are two if the two spellings name different functions."""
        distinct = {id(function): function for function in reversed(self._own.values())}
        if not distinct and self._imported_it and self._library_version:
            return [self._library_version]
        return list(distinct.values())

    def has_own_helpers(self) -> bool:
        return any(self.names.get(name) is not value for name, value in self._given.items())

    def choose(self, position: int, library_helpers: bool) -> Callable[..., Any]:
        self.names.update(self._own)  # A function may call itself.
        if library_helpers:
            self.names.update(self._given)
        return self.functions()[position]


def _is_stub(value: object) -> bool:
    return (
        inspect.isfunction(value)
        and "NotImplementedError" in value.__code__.co_names
        and _RETURNS.isdisjoint(value.__code__.co_code[::2])
    )
