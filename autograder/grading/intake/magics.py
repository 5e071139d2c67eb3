"""Parsing a cell that may hold IPython's additions to Python, with IPython's own transformer."""

import ast
import re

# These run the rest of their cell or line as Python.
_WRAPPERS = ("time", "timeit", "capture", "prun", "writefile")
_MAY_BE_MAGIC = re.compile(r"^[ \t]*[%!?,;/]|=[ \t]{0,9}[%!]|\?[ \t]{0,9}$", re.MULTILINE)
# The transformer reads the whole cell again for each magic, and here it has no time limit.
_MAX_MAGICS, _MAX_CHARS = 20, 20_000


def can_transform(source: str) -> bool:
    return len(source) <= _MAX_CHARS and len(_MAY_BE_MAGIC.findall(source)) <= _MAX_MAGICS


def parse_python(source: str, filename: str) -> list[ast.stmt]:
    """Line numbers are kept. Code that a magic such as `%%time` wraps is taken out of it."""
    try:
        tree = ast.parse(source, filename)
    except SyntaxError:
        if not can_transform(source):
            raise
        tree = ast.parse(_transform(source), filename)
    return [inner for node in tree.body for inner in _unwrap(node, filename)]


def _transform(source: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    blank_lines = source[: len(source) - len(source.lstrip())].count("\n")  # IPython drops them.
    try:
        return "\n" * blank_lines + TransformerManager().transform_cell(source)
    except Exception:
        return source  # Python's own error is the clearer one.


def _unwrap(node: ast.stmt, filename: str) -> list[ast.stmt]:
    match getattr(node, "value", None):
        case ast.Call(
            ast.Attribute(attr="run_cell_magic"), [ast.Constant(name), _, ast.Constant(str(cell))]
        ) if name in _WRAPPERS:
            return parse_python("\n" * node.lineno + cell, filename)
        case ast.Call(
            ast.Attribute(attr="run_line_magic"), [ast.Constant("time"), ast.Constant(str(line))]
        ):
            targets = "".join(f"{ast.unparse(one)} = " for one in getattr(node, "targets", []))
            return parse_python("\n" * (node.lineno - 1) + targets + line, filename)
    return [node]
