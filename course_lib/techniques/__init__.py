"""The techniques, in about one module for each chapter. No function here changes its input."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any


@cache
def public_names() -> dict[str, Any]:
    """Every function and class that a technique defines, so that a new file needs no listing."""
    names = {}
    for found in pkgutil.iter_modules(__path__, f"{__name__}."):
        for name, value in vars(import_module(found.name)).items():
            if not name.startswith("_") and getattr(value, "__module__", None) == found.name:
                names[name] = value
    return names
