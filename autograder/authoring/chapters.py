"""Running a chapter in a fresh kernel, and saving it in a form that diffs and renders well."""

import os
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from autograder.layout import NOTEBOOK_METADATA, WIDGET

# A cell with this tag prints something that depends on the machine, such as a time.
VARIES = "varies"


def run_chapter(path: Path) -> NotebookNode:
    """The chapter with fresh outputs, in the form in which it is committed."""
    notebook: NotebookNode = nbformat.read(path, as_version=4)
    execute(notebook.cells)
    # Saved widget state stops GitHub from rendering the notebook at all.
    notebook.metadata = nbformat.from_dict(NOTEBOOK_METADATA)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            data.pop(WIDGET, None)  # What stays is the widget's still picture, as HTML.
            if "image/png" in data:
                data.pop("text/html", None)  # A second copy of the chart.
    return notebook


def execute(cells: list[NotebookNode]) -> None:
    """Fill in these cells' outputs. They run in an empty folder, where they find no answers."""
    notebook = nbformat.v4.new_notebook()
    notebook.cells = cells
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name, "notebooks")
        folder.mkdir()
        client = NotebookClient(
            notebook, kernel_name="python3", timeout=300, record_timing=False, coalesce_streams=True
        )
        # With no model chosen, so that no author's key is spent and no reply is committed.
        client.execute(cwd=str(folder), env=os.environ | {"IPYTHONDIR": name, "COURSE_MODEL": ""})


def text_outputs(notebook: NotebookNode) -> dict[str, list[str]]:
    """What each code cell shows as text, by cell id. A chart's text is its alt text."""
    return {
        cell.id: [out.get("text") or out.get("data", {}).get("text/plain") for out in cell.outputs]
        for cell in notebook.cells
        if cell.cell_type == "code" and VARIES not in cell.metadata.get("tags", [])
    }


def build_chapter(path: Path) -> None:
    text = nbformat.writes(run_chapter(path)) + "\n"
    path.write_text(text, encoding="utf-8", newline="\n")
