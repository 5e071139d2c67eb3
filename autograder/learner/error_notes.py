"""A note below two errors whose cause is not in the failed cell: a restart, and an update.

This is an IPython extension. `course lab` loads it when a kernel starts, and so does the first
import of `autograder.notebook` in any other editor.
"""

import os
from contextlib import suppress
from pathlib import Path
from textwrap import fill
from typing import Any

_COURSE_PACKAGES = ("autograder", "course_lib")
_UPDATE = (
    "The course has no such name now. If this notebook is from an earlier version of the course, "
    "save it, close it, and run `course update` in a terminal. That keeps all your work. If the "
    "import is in a cell of your own, the new version's cells show where the name has moved."
)


def load_ipython_extension(shell: Any) -> None:
    def after_cell(result: Any) -> None:
        if result is not None and (note := note_for(result.error_in_exec, shell)):
            print(fill(note, 90))

    shell.events.register("post_run_cell", after_cell)


def note_for(error: BaseException | None, shell: Any) -> str:
    if isinstance(error, ImportError) and (error.name or "").partition(".")[0] in _COURSE_PACKAGES:
        return _UPDATE
    if isinstance(error, NameError) and error.name and _is_in_a_cell_not_run(error.name, shell):
        return (
            f"`{error.name}` comes from a cell that this kernel has not run. A kernel forgets "
            "everything when it restarts. Run the cells again from the top: in JupyterLab, select "
            "this cell and choose Run > Run All Above Selected Cell."
        )
    return ""


def _is_in_a_cell_not_run(name: str, shell: Any) -> bool:
    """True if the saved notebook sets the name, and nothing that this kernel has run does."""
    from autograder.grading.intake.files import UnreadableError, read_document
    from autograder.grading.intake.statements import parse_cell

    def sets_it(source: str) -> bool:
        return any(name in statement.binds for statement in parse_cell(source, 0).statements)

    # A kernel starts in its notebook's folder.
    notebook = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    with suppress(UnreadableError):
        saved = [cell.source for cell in read_document(Path(notebook)).cells if cell.is_code]
        return any(map(sets_it, saved)) and not any(
            map(sets_it, shell.history_manager.input_hist_raw)
        )
    return False
