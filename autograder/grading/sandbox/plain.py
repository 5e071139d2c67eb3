"""What an answer returns or raises, as plain data."""

import operator
import traceback
from collections import deque
from collections.abc import Mapping
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any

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
    }
