"""Rewriting a library module so that it holds no solution."""

import ast
import re
from collections.abc import Collection, Mapping

from autograder.exercise import UsageError

MARKER = re.compile(r"^[ \t]*### (?:BEGIN|END) (?:SOLUTION|HIDDEN TESTS)", re.MULTILINE)


def lock_module(
    source: str, name: str, assignments: Mapping[str, str], stand_ins: Collection[str]
) -> str:
    """Replace the body of each function with solution markers, and attach the stand-ins.

    `assignments` gives each graded function's exercise. `name` is the module's, for errors.
    """
    tree, lines = ast.parse(source, name), source.split("\n")
    imports = set()
    # From the bottom up, so that line numbers stay true.
    for node in reversed([node for node in tree.body if isinstance(node, ast.FunctionDef)]):
        end = _end(node, lines)
        if MARKER.search("\n".join(lines[node.lineno : end])):
            if node.name not in assignments:
                raise UsageError(f"{name}: {node.name} has solution markers but no exercise.")
            lock = f'    raise LockedError("{assignments[node.name]}")'
            lines[_body_start(node, lines) : end] = [lock]
            imports.add("from course_lib.locks import LockedError")
        elif node.name in stand_ins:
            lines.insert(node.lineno - 1, f"@while_locked(_{node.name})")
            imports.add("from course_lib.locks import while_locked")
            imports.add(f"from course_lib.stand_ins.{node.name} import stand_in as _{node.name}")
    head = 0
    for statement in tree.body:
        if not isinstance(statement, ast.Import | ast.ImportFrom | ast.Expr):
            break
        head = statement.end_lineno or head
    lines[head:head] = sorted(imports)
    if MARKER.search(locked := "\n".join(lines)):
        raise UsageError(f"{name} has solution markers outside a top-level function.")
    return locked


def _end(node: ast.FunctionDef, lines: list[str]) -> int:
    """The parser ends a function at its last statement, and comments may follow that."""
    end = node.end_lineno or node.lineno
    for number, line in enumerate(lines[end:], end + 1):
        if line[:1].strip():
            break
        end = number if line.strip() else end
    return end


def _body_start(node: ast.FunctionDef, lines: list[str]) -> int:
    first = node.body[0]
    if ast.get_docstring(node) is not None:
        return first.end_lineno or first.lineno
    start = first.lineno - 1
    while lines[start - 1].strip()[:1] in ("", "#"):
        start -= 1
    return start
