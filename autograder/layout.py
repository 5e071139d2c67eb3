"""Where the course's notebooks are, and the ids of an exercise's generated cells."""

import json
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

FACTS, SETUP, ANSWER, VISIBLE, HIDDEN = "facts", "setup", "answer", "visible", "hidden"
FIRST_CHAPTER = "00_context_explosion.ipynb"
START_PAGE = "START_HERE.ipynb"
OWN_CHECKS = "checks.py"  # Beside the notebook of an exercise that an instructor has written.
# Names the workspace that the user has chosen to open, for the commands in Lab's terminal.
OPENED_VARIABLE = "COURSE_WORKSPACE"
NOTEBOOK_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
WIDGET = "application/vnd.jupyter.widget-view+json"  # The type of a live widget's output.
FROM_BROWSER = "course_from_browser"  # In the metadata of a notebook that try/ has made.
EDITION_FILE = "edition.json"


class Edition(TypedDict):
    """What `course classroom` writes to EDITION_FILE in this package."""

    exchange: str | None
    recorded: dict[str, dict[str, dict[str, Any]]]  # `Helpers.recorded` for each assignment.


def content_root() -> Path:
    """The folder with notebooks/, exercises/, solutions/ and docs/, in a wheel or a checkout."""
    package = Path(__file__).resolve().parent
    return package / "content" if (package / "content").is_dir() else package.parent


@cache
def classroom_edition() -> Edition | None:
    """None in the full course."""
    path = Path(__file__).with_name(EDITION_FILE)
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else None


def workspace_around(path: Path) -> Path:
    """The folder whose exercises go with the file or folder `path`. It may not exist yet."""
    path = path.resolve()
    if (path / "workspace" / "exercises").is_dir():
        return path / "workspace"
    around = (folder for folder in (path, *path.parents) if (folder / "exercises").is_dir())
    return next(around, path / "workspace")
