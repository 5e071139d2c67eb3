"""Making a learner's copy of a notebook, and carrying their work from an old copy into a new."""

import copy
import json
from collections import defaultdict
from collections.abc import Collection

from autograder.grading.intake.versions import (
    STAMP,
    Json,
    Stamp,
    digest,
    digests,
    grading_of,
    name_of,
    stamp_of,
    text_of,
)
from autograder.learner.predictions import hide_answers
from course_lib.visuals.html import image_tag

WAS_RUN = "course_was_run"  # In a copy's metadata, so that an update does not undo progress.


def parse_notebook(data: bytes) -> Json | None:
    """None unless it has all that the functions here rely on."""
    try:
        notebook: Json = json.loads(data)
        for part in (notebook, *notebook["cells"]):
            part["metadata"] = dict(part.get("metadata") or {})
        digests(notebook)
        return notebook if all(cell["cell_type"] for cell in notebook["cells"]) else None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def learners_copy(original: Json, from_class: bool = False) -> Json:
    """No cell looks as if it has been run, and no prediction is answered."""
    notebook: Json = json.loads(hide_answers(json.dumps(original).encode()))
    for cell in notebook["cells"]:
        for part in (cell, *cell.get("outputs", [])):
            if "execution_count" in part:
                part["execution_count"] = None
            if "image/png" in part.get("data", {}):
                _give_alt_text(part)
    notebook["metadata"][STAMP] = Stamp(cells=digests(notebook), from_class=from_class)
    return notebook


def _give_alt_text(output: Json) -> None:
    """JupyterLab ignores the alt text of a PNG, and honours that of an HTML image."""
    about = output["metadata"].get("image/png", {})
    if {"alt", "width"} <= about.keys():
        png = "".join(output["data"].pop("image/png")).strip()
        output["data"]["text/html"] = image_tag(png, about["alt"], about["width"])
        del output["metadata"]["image/png"]


def was_run(notebook: Json) -> bool:
    """Whether the learner has run it to the end. A copy with no stamp came with its cells run."""
    stamp = stamp_of(notebook)
    known = stamp["cells"] if stamp else []
    code = [
        c for c in notebook["cells"] if c["cell_type"] == "code" and digest(text_of(c)) in known
    ]
    return WAS_RUN in notebook["metadata"] or any(cell.get("execution_count") for cell in code[-1:])


def is_learners(cell: Json, known: Collection[str]) -> bool:
    """`known` has the digests of the cells that the course wrote."""
    return bool(text_of(cell).strip()) and digest(text_of(cell)) not in known


def carry_over(old: Json, new: Json, handed_out: Collection[str], known: Collection[str]) -> Json:
    """`new`, with every cell that the learner wrote or changed in `old`.

    An answer takes the place of its stub, and so does a change to a cell that is still as it was
    `handed_out`. Any other cell of theirs follows the cell that it followed before.
    """
    merged = copy.deepcopy(new)
    cells = merged["cells"]
    by_name = {name_of(cell): position for position, cell in enumerate(cells) if name_of(cell)}
    by_text = {digest(text_of(cell)): position for position, cell in enumerate(cells)}
    after: dict[int, list[Json]] = defaultdict(list)
    position, filled = -1, set()
    ids = {cell.get("id") for cell in old["cells"]}
    for cell in old["cells"]:
        place = by_name.get(name_of(cell), by_text.get(digest(text_of(cell))))
        position = position if place is None else place
        if not is_learners(cell, known):
            continue
        # A pasted copy of a graded cell has its name too, but not its id.
        is_pasted = cell.get("id") != name_of(cell) and name_of(cell) in ids
        if place is not None and place not in filled and not is_pasted:
            theirs = cells[place]
            is_unchanged = digest(text_of(theirs)) in handed_out
            if is_unchanged or grading_of(theirs).get("solution"):
                if not is_unchanged and theirs["cell_type"] == "code":
                    after[place - 1].append(_new_stub_notice(theirs))
                cells[place] = _with_identity(cell, theirs["metadata"], theirs.get("id"))
                filled.add(place)
                continue
        is_ahead = is_pasted and position not in filled
        after[position - is_ahead].append(_with_identity(cell, {}, None))

    merged["cells"] = after[-1] + [c for n, cell in enumerate(cells) for c in (cell, *after[n])]
    if merged.get("nbformat_minor", 0) >= 5:  # From then on, each cell needs an id of its own.
        taken = {cell.get("id") for cell in cells}
        free = (
            name for n in range(2 * len(merged["cells"])) if (name := f"yours-{n}") not in taken
        )
        for cell in merged["cells"]:
            cell["id"] = cell.get("id") or next(free)
    return merged


def _with_identity(cell: Json, metadata: Json, cell_id: str | None) -> Json:
    content = {key: value for key, value in cell.items() if key != "id"}
    return content | {"metadata": metadata} | ({"id": cell_id} if cell_id else {})


def _new_stub_notice(stub: Json) -> Json:
    text = (
        "**The starting code has changed.** Your answer is kept below. Check that it still agrees "
        f"with this, and then delete this cell.\n\n```python\n{text_of(stub)}\n```"
    )
    return {"cell_type": "markdown", "metadata": {}, "source": text}
