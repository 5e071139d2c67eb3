"""The rule: an answer earns at least what it earns when IPython runs the notebook from the top,
as far as a `check` cell or to the end. This module lists those runs, each of them once.
"""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from autograder.grading.intake.program import Parsed, Program
from autograder.grading.intake.statements import ParsedCell, Statement
from autograder.layout import VISIBLE

MAX_CHECK_CELLS = 4
_CALLS_CHECK = re.compile(r"(?<!\w)(?<!def )check *\(")
# Through these, code can reach a name or an annotation without spelling it out.
_REFLECTIVE = frozenset(
    "In Out _ __ ___ __annotations__ __builtins__ __dict__ __globals__ __import__ __main__ dir eval"
    " exec get_ipython get_type_hints globals import_module inspect locals modules vars".split()
)


class FullRun(NamedTuple):
    """With `keep_going`, a cell goes on after a statement that fails."""

    cells: Parsed
    keep_going: bool = False


def full_runs(
    parsed: Parsed, spellings: Sequence[str], tried: Program | None, to_end_only: bool = False
) -> list[FullRun]:
    """The last check first, and the end last. `tried` is the quick reading, if all of it ran."""
    code = [(cell, found) for cell, found in parsed if cell.is_code]
    checks = [end for end, (cell, _) in enumerate(code, 1) if _CALLS_CHECK.search(cell.source)]
    released = [end for end, (cell, _) in enumerate(code, 1) if cell.id == VISIBLE]
    ends = [] if to_end_only else [*checks[:1], *released[:1], *checks[-MAX_CHECK_CELLS:]]
    runs: dict[int, FullRun] = {}
    for end in [*sorted(ends, reverse=True), len(code)]:
        cells = [(cell, found) for cell, found in code[:end] if not _is_idle(found)]
        runs.setdefault(len(cells), FullRun(cells))
    return [run for run in runs.values() if not _cannot_do_better(run.cells, spellings, tried)]


def _is_idle(found: ParsedCell) -> bool:
    """Comments, calls to `check`, or a syntax error that stops all of the cell."""
    return not found.unsure and all(statement.is_course_call for statement in found.statements)


def _cannot_do_better(cells: Parsed, spellings: Sequence[str], tried: Program | None) -> bool:
    """True if running these cells gives the function that was tried, a part of it, or none."""
    if any(found.unsure for _, found in cells):
        return False
    chosen = tried.statements if tried else []
    others = [s for _, found in cells for s in found.statements if s not in chosen]
    needed = {*spellings, "*", *(name for statement in chosen for name in statement.uses)}
    for other in others:
        if not other.only_binds or (other.binds & needed and not _is_the_stub(other, spellings)):
            return False
    # Where each name is set once, a cell that is left out or cut short can only take names away.
    times_set = Counter(name for statement in chosen for name in statement.sets)
    return (
        max([*times_set.values(), sum(times_set[name] for name in spellings)]) <= 1
        and not any(name == "*" or hasattr(builtins, name) for name in times_set)
        and all(map(_is_plain, chosen))
    )


def _is_the_stub(statement: Statement, spellings: Sequence[str]) -> bool:
    return statement.is_stub and bool(statement.binds.intersection(spellings))


def _is_plain(statement: Statement) -> bool:
    """A class or a decorator may read annotations, which the quick reading leaves as text."""
    node = statement.node
    simple = statement.is_import or isinstance(node, ast.Assign | ast.AnnAssign | ast.FunctionDef)
    reads_annotations = any(
        isinstance(inner, ast.ClassDef) or getattr(inner, "decorator_list", None)
        for inner in statement.nodes
    )
    return simple and not reads_annotations and not statement.names & _REFLECTIVE
