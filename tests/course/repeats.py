"""Finding the cells of a chapter that show something else when a learner runs them again.

One kernel runs each cell twice in a row, and then every cell once more, from the last to the
first. Going backwards matters: from the top, the early cells would undo what the late ones did.
Other orders are too many to run, so the code is also read for names that two cells set.
"""

import ast
import copy
import difflib
import dis
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from types import CodeType
from typing import NamedTuple

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from autograder.authoring.chapters import VARIES, execute

_TWICE, _AT_THE_END = "run twice in a row", "run again after the whole chapter"
_FORMATTERS = "get_ipython().display_formatter.formatters"
# Drawing is most of a chart's cost. So it is drawn once, and compared by the data in it.
_DESCRIBE_CHARTS = (
    "__import__('importlib').import_module('tests.course.chart_digest').describe_charts()"
)


class Repeated(NamedTuple):
    first: NotebookNode  # The chapter, with the outputs of each cell's first run.
    faults: list[str]


def run_with_repeats(path: Path) -> Repeated:
    chapter: NotebookNode = nbformat.read(path, as_version=4)
    code = [cell for cell in chapter.cells if cell.cell_type == "code"]
    twice, at_the_end = [_again(cell) for cell in code], [_again(cell) for cell in code]
    cells = [nbformat.v4.new_code_cell(_DESCRIBE_CHARTS)]
    for cell, again in zip(code, twice, strict=True):
        if any("image/png" in output.get("data", {}) for output in cell.outputs):
            cells += [_drawing(True), cell, _drawing(False), again]
        else:
            cells += [cell, again]
    cells += reversed(at_the_end)
    execute(cells)

    faults = [
        f"Cell {cell.id!r}, {when}:\n{difference}"
        for when, repeats in ((_TWICE, twice), (_AT_THE_END, at_the_end))
        for cell, again in zip(code, repeats, strict=True)
        if (difference := _difference(cell, again))
    ]
    return Repeated(chapter, faults + list(_names_with_two_meanings(code)))


def _names_with_two_meanings(cells: list[NotebookNode]) -> Iterator[str]:
    """A cell that uses such a name gets whichever of the other cells the learner ran last."""
    set_in: dict[str, list[str]] = defaultdict(list)
    used_in: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        assigned, borrowed = _names(cell.source)
        for name in assigned:
            set_in[name].append(cell.id)
        for name in borrowed:
            used_in[name].append(cell.id)
    for name in sorted(used_in):
        if len(set_in[name]) > 1:
            yield f"The name `{name}` is set in cells {set_in[name]} and used in {used_in[name]}."


def _names(source: str) -> tuple[set[str], set[str]]:
    """The names that a cell sets, apart from imports, and those that it takes from other cells."""
    python = TransformerManager().transform_cell(source)
    code = compile(python, "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    assigned, imported, borrowed = set[str](), set[str](), set[str]()
    for before, step in pairwise(dis.get_instructions(code)):
        if step.opname == "STORE_NAME":
            (imported if before.opname.startswith("IMPORT") else assigned).add(step.argval)
        elif step.opname == "LOAD_NAME" and step.argval not in assigned | imported:
            borrowed.add(step.argval)
    borrowed |= set(_global_names(code)) - assigned - imported
    return assigned - borrowed, borrowed


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _again(cell: NotebookNode) -> NotebookNode:
    again = copy.deepcopy(cell)
    again.metadata.tags = [*again.metadata.get("tags", []), "raises-exception"]
    return again


def _drawing(on: bool) -> NotebookNode:
    cell: NotebookNode = nbformat.v4.new_code_cell(f"{_FORMATTERS}['image/png'].enabled = {on}")
    return cell


def _difference(first: NotebookNode, again: NotebookNode) -> str:
    """A cell that is tagged as varying may show other things, but it may not fail."""
    errors_only = VARIES in first.metadata.get("tags", [])
    for mime in ("text/plain", "text/html"):
        before, after = (_shown(cell, mime, errors_only) for cell in (first, again))
        changed = [line for line in difflib.unified_diff(before, after, n=0) if line[0] != "@"][2:]
        if changed:
            return "\n".join(f"    {line[:200]}" for line in changed[:12])
    return ""


def _shown(cell: NotebookNode, mime: str, errors_only: bool) -> list[str]:
    lines = []
    for output in cell.outputs:
        if output.output_type == "error":
            lines.append(f"{output.ename}: {output.evalue}")
        elif not errors_only:
            lines += (output.get("text") or output.get("data", {}).get(mime, "")).splitlines()
    return lines
