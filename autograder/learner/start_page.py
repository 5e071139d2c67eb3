"""The notebook that a learner comes back to: their progress, the next step, and any news."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from autograder.exercise import UsageError
from autograder.grading.custom_exercises import load_workspace
from autograder.grading.grader import Grader
from autograder.grading.intake.versions import Json
from autograder.grading.sandbox.launcher import Sandbox
from autograder.layout import NOTEBOOK_METADATA, START_PAGE
from autograder.learner.copies import parse_notebook
from autograder.learner.predictions import notebook_bytes
from autograder.learner.progress import Step, left_behind, next_step, steps_in
from autograder.learner.updates import Change, describe_updates
from autograder.learner.workspace import default_workspace, update_workspace
from course_lib.text_files import write_atomically

_TITLE = """\
# Context engineering

This page shows where you are in the course. After you save an exercise, run the cell below to \
bring it up to date. The [learner's guide](docs/learner.md) explains how to work and submit."""
_CODE = "from autograder.learner.start_page import show_progress\n\nshow_progress()"
_CELL = "progress"
_OPEN_TABS = (
    "If one of these notebooks is open, save it (choose Overwrite), close it, and run this cell "
    "again."
)


def show_progress() -> None:
    """For the start page's cell. It also takes in what the instructor has released."""
    from IPython.display import Markdown, display

    workspace = default_workspace()
    if not workspace.is_dir():
        raise UsageError("Run this in the start page of a workspace. `course lab` makes one.")
    changes = update_workspace(workspace)
    display(Markdown(_page(workspace, *_look(workspace, changes), is_live=True)))


def write_start_page(workspace: Path, changes: Sequence[Change]) -> bool:
    """Returns whether there is anything to come back to. Cells that the learner added stay."""
    steps, news = _look(workspace, changes)
    path = workspace / START_PAGE
    notebook = parse_notebook(path.read_bytes()) if path.exists() else _blank_page()
    if notebook is None:
        return False
    cells = notebook["cells"]
    if not any(cell.get("id") == _CELL for cell in cells):
        cells.append(_blank_page()["cells"][-1])
    shown = {"text/markdown": _page(workspace, steps, news)}
    for cell in cells:
        if cell.get("id") == _CELL and cell["cell_type"] == "code":
            cell["outputs"] = [{"output_type": "display_data", "data": shown, "metadata": {}}]
    write_atomically(path, notebook_bytes(notebook))
    return any(step.is_begun for step in steps) or any(c.needs_attention for c in changes)


def _blank_page() -> Json:
    code: Json = {"source": _CODE, "outputs": [], "execution_count": None}
    cells = [
        {"cell_type": "markdown", "id": "title", "metadata": {}, "source": _TITLE},
        {"cell_type": "code", "id": _CELL, "metadata": {}, **code},
    ]
    return {"cells": cells, "metadata": NOTEBOOK_METADATA, "nbformat": 4, "nbformat_minor": 5}


def _look(workspace: Path, changes: Sequence[Change]) -> tuple[list[Step], list[str]]:
    is_new = any(change.name == "nbgrader_config.py" for change in changes)
    news = describe_updates([c for c in changes if c.needs_attention or not is_new])
    try:
        load_workspace(workspace)
    except UsageError as error:
        news.append(f"{error} Tell your instructor.")
    with Sandbox() as sandbox:
        return steps_in(workspace, Grader(sandbox, hidden=False)), news


def _page(workspace: Path, steps: list[Step], news: list[str], is_live: bool = False) -> str:
    def link(step: Step) -> str:
        return f"[{_escaped(step.title)}]({quote(step.path.relative_to(workspace).as_posix())})"

    exercises = [step for step in steps if step.is_exercise]
    done = sum(step.is_done for step in exercises)
    if step := next_step(steps):
        verb = "read" if not step.is_exercise else "finish" if step.is_begun else "write"
        parts = [f"## Next: {verb} {link(step)}"]
    else:
        parts = ["## You have finished the course"]
    parts.append(f"**{done} of {len(exercises)} exercises** are done.")
    if behind := [one for one in left_behind(steps) if one != step]:
        parts.append(f"Not done yet, from earlier chapters: {', '.join(map(link, behind))}.")
    if news:
        parts += ["### What has changed", "\n".join(f"- {_escaped(line)}" for line in news)]
        parts += [_OPEN_TABS] if is_live else []

    rows = ["| Chapter | Run to the end | Exercise | Result |", "|:--|:-:|:--|:--|"]
    for _, group in groupby(steps, lambda step: step.number):
        found = list(group)
        chapters = [[link(s), s.status] for s in found if not s.is_exercise] or [["", ""]]
        written = [step for step in found if step.is_exercise]
        columns = ["<br>".join(map(link, written)), "<br>".join(s.status for s in written)]
        rows.append(f"| {' | '.join(chapters[0] + columns)} |")
    return "\n\n".join([*parts, "\n".join(rows)])


def _escaped(text: str) -> str:
    return re.sub(r"[\\*_\[\]<>|$&]", r"\\\g<0>", text)
