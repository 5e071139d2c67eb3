"""A case as Python that a student can paste into a cell and run."""

import inspect
import re
from functools import cache, lru_cache
from typing import Any

import course_lib
from autograder.cases import Callback, Case
from course_lib import assistant, call, result, system, tool_call, user

MAX_CHARACTERS = 6_000
_WIDTH = 88
_RUN = re.compile(r"(.{1,30}?)\1{9,}", re.DOTALL)


@lru_cache(maxsize=512)
def as_code(function: str, case: Case) -> str:
    """The empty string if the code would be too long, or if it cannot define a Callback."""
    sources = {callback.name: callback.source for _, callback in case.callbacks}
    if any(not one.source or one.source != sources[one.name] for _, one in case.callbacks):
        return ""
    writer, lines, arguments = _Writer(), list(sources.values()), []
    for position, arg in enumerate(case.args):
        if len(code := writer.write(arg)) <= 30 or isinstance(arg, str | Callback):
            arguments.append(code)
            continue
        arguments.append(_name(function, arg, position))
        if isinstance(arg, list) and len(code) > _WIDTH:
            code = "[\n" + "".join(f"    {writer.write(item)},\n" for item in arg) + "]"
        lines.append(f"{arguments[-1]} = {code}")
    if writer.builders:
        lines.insert(0, f"from course_lib import {', '.join(sorted(writer.builders))}")
    code = "\n".join([*lines, f"{function}({', '.join(arguments)})"])
    return code if len(code) <= MAX_CHARACTERS else ""


def callback_names(arg: Callback | list[Callback]) -> str:
    return _Writer().write(arg)


def history_name(position: int) -> str:
    return f"history{position + 1 if position else ''}"


@cache
def parameters_of(function: str) -> list[str]:
    known = getattr(course_lib, function, None)
    return list(inspect.signature(known).parameters) if known else []


def _name(function: str, arg: Any, position: int) -> str:
    if isinstance(arg, list) and all(isinstance(item, dict) and "role" in item for item in arg):
        return history_name(position)
    names = parameters_of(function)
    return names[position] if position < len(names) else f"argument{position + 1}"


class _Writer:
    def __init__(self) -> None:
        self.builders: set[str] = set()

    def write(self, value: Any) -> str:
        if isinstance(value, Callback):
            return value.name
        if isinstance(value, str):
            return _string(value)
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self.write, value))}]"
        if not isinstance(value, dict):
            return repr(value)
        if shorthand := _shorthand(value):
            self.builders.add(shorthand[0])
            return f"{shorthand[0]}({', '.join(map(self.write, shorthand[1]))})"
        return "{" + ", ".join(f"{key!r}: {self.write(item)}" for key, item in value.items()) + "}"


def _shorthand(message: dict[str, Any]) -> tuple[str, list[Any]] | None:
    """The library's builder and its arguments, if they make exactly this message or call."""
    text, calls = message.get("content"), message.get("tool_calls")
    options: list[tuple[Any, list[Any]]] = [(b, [text]) for b in (system, user, assistant)]
    options.append((result, [message.get("tool_call_id"), text]))
    if isinstance(calls, list) and all(isinstance(one, dict) for one in calls):
        options += [(call, [one.get("id") for one in calls]), (assistant, [text, *calls])]
    if isinstance(function := message.get("function"), dict):
        options.append((tool_call, [message.get("id"), function.get("name")]))
    return next(((b.__name__, args) for b, args in options if b(*args) == message), None)


def _string(text: str) -> str:
    """A long run is written as a product, such as 'x' * 20001."""
    if len(text) <= 60:
        return repr(text)
    pieces, end = [], 0
    # Searching is slow, and a text that has no run for this long is too long to paste anyway.
    while found := _RUN.search(text, end, end + MAX_CHARACTERS):
        unit = found[1]
        run = re.compile(f"(?:{re.escape(unit)})+").match(text, found.start()) or found
        pieces += [repr(text[end : run.start()]), f"{unit!r} * {len(run[0]) // len(unit)}"]
        end = run.end()
    return " + ".join(piece for piece in [*pieces, repr(text[end:])] if piece != "''")
