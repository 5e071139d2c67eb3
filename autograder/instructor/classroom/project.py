"""The files that make the edition a project of its own: how to install it, and its README."""

import json
import re
import tomllib
from importlib import metadata
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from autograder.exercise import stock_exercises
from autograder.layout import content_root

DISTRIBUTION = "context-engineering-course"
_TEMPLATES = Path(__file__).with_name("templates")


def project_files(exchange: str | None) -> dict[str, bytes]:
    project = _from_checkout() or _from_metadata()
    templates = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    templates.filters |= {"toml": json.dumps, "python": ascii}
    values = {"project": project, "exchange": exchange, "exercises": stock_exercises()}
    files = {
        path.stem: templates.get_template(path.name).render(values).encode()
        for path in sorted(_TEMPLATES.glob("*.jinja"))
    }
    files[".gitignore"] = files.pop("gitignore")
    return files


def _from_checkout() -> dict[str, Any] | None:
    path = content_root() / "pyproject.toml"
    if not path.is_file():
        return None
    project = tomllib.loads(path.read_text(encoding="utf-8"))["project"]
    defaults: dict[str, Any] = {"optional-dependencies": {}, "entry-points": {}}
    return defaults | dict(project)


def _from_metadata() -> dict[str, Any]:
    installed = metadata.distribution(DISTRIBUTION)
    groups: dict[str, list[str]] = {}
    for requirement in installed.requires or []:
        extra = re.search(r"""(?:;| and) *extra == ['"](.+)['"]$""", requirement)
        name, end = (extra[1], extra.start()) if extra else ("", None)
        groups.setdefault(name, []).append(requirement[:end])
    entry_points: dict[str, dict[str, str]] = {}
    for point in installed.entry_points:
        entry_points.setdefault(point.group, {})[point.name] = point.value
    return {
        "name": installed.name,
        "version": installed.version,
        "requires-python": installed.metadata["Requires-Python"],
        "dependencies": groups.pop(""),
        "optional-dependencies": groups,
        "scripts": entry_points.pop("console_scripts"),
        "entry-points": entry_points,
    }
