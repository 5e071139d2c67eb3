"""Telling the course's cells from a learner's, and one version of a notebook from another.

A cell is known by a digest of its text, so running a notebook does not count as editing it. Each
copy that we hand out lists its cells' digests in its own metadata. That list stays true when the
file is moved, or is saved again from a tab that was left open during an update.
"""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict

from autograder.exercise import Exercise
from autograder.grading.intake.files import Cell
from autograder.layout import content_root

Json = dict[str, Any]
STAMP = "course_copy"


class Stamp(TypedDict):
    cells: list[str]  # The digests of the cells as they were handed out.
    from_class: bool  # An instructor's release, which the installed course must not replace.


def text_of(cell: Json) -> str:
    return "".join(cell["source"])


def digest(text: str) -> str:
    """The same however an editor has saved the ends of the lines."""
    lines = "\n".join(line.rstrip() for line in text.strip().splitlines())
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()[:12]


def digests(notebook: Json) -> list[str]:
    return [digest(text) for text in map(text_of, notebook["cells"]) if text.strip()]


def stamp_of(notebook: Json) -> Stamp | None:
    stamp = notebook["metadata"].get(STAMP)
    if not isinstance(stamp, dict) or not isinstance(stamp.get("cells"), list):
        return None
    return Stamp(cells=list(map(str, stamp["cells"])), from_class=stamp.get("from_class") is True)


@cache
def stock_versions(name: str) -> list[list[str]]:
    """The digests of the course's own notebook at this path: today's, and those of version 0.1,
    whose copies have no stamp."""
    path = content_root() / name
    today = digests(json.loads(path.read_bytes())) if path.is_file() else []
    table = json.loads((Path(__file__).with_name("data") / "version_0_1.json").read_bytes())
    return [today, table.get(name, "").split()]


def grading_of(cell: Json) -> Json:
    grading = cell["metadata"].get("nbgrader")
    return grading if isinstance(grading, dict) else {}


def name_of(cell: Json) -> str:
    return str(grading_of(cell).get("grade_id") or cell.get("id") or "")


def older_version(exercise: Exercise, release: Json, submitted: Sequence[Cell]) -> str:
    """A note for the instructor if the work lacks something that they added or changed, or "".

    Only their own changes count. So a student who tidies the stock text is not flagged, and nor
    is a script, unless it leaves a question unanswered.
    """
    stock = set(chain(*stock_versions(f"exercises/{exercise.assignment}/{exercise.filename}")))
    names = {cell.id for cell in submitted}
    is_notebook = not names.isdisjoint(map(name_of, release["cells"]))
    texts = "".join("".join(cell.source.split()) for cell in submitted)
    lacking = []
    for cell in release["cells"]:
        text, grading = text_of(cell), grading_of(cell)
        if grading.get("solution"):
            is_lacking = grading.get("grade") and name_of(cell) not in names
        else:
            is_theirs = cell["cell_type"] == "markdown" and digest(text) not in stock
            is_lacking = is_notebook and is_theirs and "".join(text.split()) not in texts
        if is_lacking:
            lacking.append(repr(name_of(cell)))
    if not lacking:
        return ""
    return (
        "This may be an older version of the exercise. These cells of the release are missing or "
        f"different in it: {', '.join(lacking)}."
    )
