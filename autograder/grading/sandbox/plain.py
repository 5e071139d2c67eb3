"""Values and exceptions as plain data, which is all that crosses to and from a worker."""

import builtins
import json
import operator
import sys
import traceback
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any

from autograder.grading.sandbox import limits
from course_lib.locks import LockedError


def plain(value: Any) -> Any:
    """Ordinary containers become JSON. An object with its own idea of equality does not."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, deque):
        return list(value)
    if isinstance(value, SimpleNamespace) or is_dataclass(value):
        names = getattr(value, "__slots__", None) or vars(value)
        return {name: getattr(value, name) for name in names}
    if type(value).__module__ == "numpy":
        return value.tolist()
    if hasattr(value, "__index__"):
        return operator.index(value)
    raise TypeError(f"an object of type {type(value).__name__}")


def describe(error: BaseException) -> dict[str, Any]:
    """The worker's reply when a student's code raises an error."""
    if isinstance(error, MemoryError):
        error.__traceback__ = None  # Frees what the answer was holding.
        return {"out_of_memory": True}
    text = f"raised {type(error).__name__}: {error}"[:400].removesuffix(": ")
    if isinstance(error, LockedError):
        text = f"needs {error.function} here. Finish and save exercise {error.assignment} first"
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename.startswith("cell ")
    ]
    return {
        "error": f"{text} ({places[-1]})" if places else text,
        "types": [kind.__name__ for kind in type(error).__mro__],
        "blocked": _why_blocked(error),
    }


def _why_blocked(error: BaseException) -> str:
    """Why this error may happen only in the sandbox, and not on the student's machine, or ""."""
    cause: BaseException | None = error
    for _ in range(10):  # A package may wrap the error in one of its own.
        if cause is None or hasattr(cause, "raised_by_a_check"):
            break
        if isinstance(cause, ModuleNotFoundError):
            return "That module is not installed here, and was not handed in beside the notebook"
        if isinstance(cause, FileNotFoundError):
            return "The only files here are those that were handed in beside the notebook"
        if isinstance(cause, EOFError):
            return "There is no keyboard here"
        if isinstance(cause, OSError) and cause.errno:
            return (
                "The sandbox allows no network, no other program, and only files of up to "
                f"{limits.FILE_MB} MB in the notebook's own folder"
            )
        cause = cause.__cause__ or cause.__context__
    return ""


def error_to_json(error: BaseException) -> dict[str, Any]:
    try:
        args = json.loads(json.dumps(error.args))
    except (TypeError, ValueError):
        args = [str(error)]
    types = [[kind.__module__, kind.__name__] for kind in type(error).__mro__]
    return {"types": types, "args": args, "text": str(error)}


def error_from_json(data: dict[str, Any]) -> BaseException:
    """The same type and text. A type that this process lacks is made from its nearest base."""
    name, text = data["types"][0][1], data["text"]
    loaded = (getattr(sys.modules.get(module, builtins), n, None) for module, n in data["types"])
    base: type[BaseException] = next(
        kind for kind in loaded if isinstance(kind, type) and issubclass(kind, BaseException)
    )
    with suppress(Exception):
        if base.__name__ == name and str(error := base(*data["args"])) == text:
            return error
    made_up: type[BaseException] = type(name, (base,), {"__str__": lambda _: text})
    error = made_up.__new__(made_up)
    error.args = tuple(data["args"])
    return error
