"""An exception as JSON, and back again with the same type and the same text."""

import builtins
import json
import sys
from contextlib import suppress
from typing import Any


def error_to_json(error: BaseException) -> dict[str, Any]:
    try:
        args = json.loads(json.dumps(error.args))
    except (TypeError, ValueError):
        args = [str(error)]
    types = [[kind.__module__, kind.__name__] for kind in type(error).__mro__]
    return {"types": types, "args": args, "text": str(error)}


def error_from_json(data: dict[str, Any]) -> BaseException:
    """A type that this process lacks is made up, under its own name and its nearest known base."""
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
