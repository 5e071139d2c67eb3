"""A cell as top-level statements, each with the global names that it sets and uses."""

import __future__

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType
from typing import NamedTuple

MAX_CELL_CHARS = 200_000
# Annotations are not evaluated, so a type that was never imported costs nothing.
_FLAGS = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_SCOPES = (*_DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MUTATORS = "add append clear discard extend insert pop register remove setdefault sort update"
_COURSE_CALLS = ("check", "hidden_checks", "hint", "solution")
# These magics run the rest of their cell or line as Python.
_WRAPPERS = ("time", "timeit", "capture", "prun", "writefile")
_MAY_BE_MAGIC = re.compile(r"^[ \t]*[%!?,;/]|=[ \t]{0,9}[%!]|\?[ \t]{0,9}$", re.MULTILINE)
# IPython's transformer reads the whole cell again for each magic, and here it has no time limit.
_MAX_MAGICS, _MAX_CHARS = 20, 20_000


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    code: CodeType
    cell: int

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_course_call(self) -> bool:
        """Such as `check("truncate")`, which does nothing while a notebook is graded."""
        match self.node:
            case ast.Expr(ast.Call(ast.Name(name), [ast.Constant(), *more], [])):
                return name in _COURSE_CALLS and all(isinstance(a, ast.Constant) for a in more)
        return False

    @cached_property
    def only_binds(self) -> bool:
        """True if running it can do no more than give values to the names in `binds`."""
        node = self.node
        if isinstance(node, ast.FunctionDef):
            run_now: list[ast.AST] = [node.args, *filter(None, [node.returns])]
            return not node.decorator_list and all(map(_changes_nothing, run_now))
        simple = isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Pass)
        return self.is_import or self.is_course_call or (simple and _changes_nothing(node))

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def _outer_nodes(self) -> list[ast.AST]:
        return list(_same_scope(self.node))

    @cached_property
    def binds(self) -> frozenset[str]:
        """The names that it assigns, defines or imports. A star import binds "*"."""
        names = set()
        for node in self._outer_nodes:
            if isinstance(node, _DEFINITIONS):
                names.add(node.name)
            elif isinstance(node, ast.alias):
                names.add(node.asname or node.name.partition(".")[0])
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
        return frozenset(names)

    @cached_property
    def sets(self) -> frozenset[str]:
        """The names in `binds`, and those whose value it changes, as `TABLE[key] = value` does."""
        names = set(self.binds)
        for node in self._outer_nodes:
            if not isinstance(node, ast.Subscript | ast.Attribute):
                continue
            if isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in _MUTATORS.split():
                while isinstance(node, ast.Subscript | ast.Attribute):
                    node = node.value
                if isinstance(node, ast.Name):
                    names.add(node.id)
        return frozenset(names)

    @cached_property
    def names(self) -> frozenset[str]:
        """Every global name and attribute in it."""
        return frozenset(_compiled_names(self.code))

    @cached_property
    def uses(self) -> frozenset[str]:
        # The compiler lists globals with attributes, and the tree lists them with locals.
        return self.names & {n.id for n in self.nodes if isinstance(n, ast.Name)}

    @cached_property
    def is_stub(self) -> bool:
        """A function that raises NotImplementedError and never returns."""
        return (
            isinstance(self.node, ast.FunctionDef)
            and isinstance(self.node.body[-1], ast.Raise)
            and "NotImplementedError" in self.uses
            and not any(isinstance(node, ast.Return) for node in self.nodes)
        )


class ParsedCell(NamedTuple):
    """`unsure` means that IPython might make something else of the cell."""

    statements: list[Statement]
    error: str = ""
    unsure: bool = False
    too_long: bool = False


def parse_cell(source: str, number: int) -> ParsedCell:
    if len(source) > MAX_CELL_CHARS:
        error = f"cell {number} is over the limit of {MAX_CELL_CHARS:,} characters"
        return ParsedCell([], error, too_long=True)
    # Most cells are the same in every submission. Long ones are not worth the memory.
    return (_parse_cached if len(source) < 5_000 else _parse)(source, number)


def _parse(source: str, number: int) -> ParsedCell:
    name = f"cell {number}"
    has_magic = "get_ipython" in source or any(
        line.lstrip().startswith("%") or "%time" in line for line in source.split("\n")
    )
    # In a cell of one line, IPython takes a magic without its `%`.
    unsure = has_magic or "\n" not in source.strip() or not _can_transform(source)
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = _parse_python(source, name)
            unsure = True  # It runs the statements before one that parses and does not compile.
            statements = [
                Statement(node, compile(ast.Module([node], []), name, "exec", _FLAGS), number)
                for whole in nodes
                for node in _one_module_each(whole)
            ]
        return ParsedCell(statements, unsure=has_magic)
    except SyntaxError as error:
        cause = f"{name}, line {error.lineno} has a syntax error: {error.msg}"
        return ParsedCell([], cause, unsure)
    except (RecursionError, MemoryError):
        return ParsedCell([], f"{name} is nested past the limit of Python's parser")
    except ValueError as error:
        return ParsedCell([], f"{name} is not Python: {error}")


_parse_cached = lru_cache(maxsize=128)(_parse)


def _one_module_each(node: ast.stmt) -> list[ast.stmt]:
    """So that `import pandas, math` gives an answer `math` where there is no pandas."""
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([alias]), node) for alias in node.names]
    return [node]


def _changes_nothing(root: ast.AST) -> bool:
    return not any(
        isinstance(node, ast.Call | ast.Await | ast.NamedExpr | ast.comprehension | ast.Starred)
        or (isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store))
        for node in ast.walk(root)
    )


def _same_scope(root: ast.AST) -> Iterator[ast.AST]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)


def _compiled_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _compiled_names(constant)


def _can_transform(source: str) -> bool:
    return len(source) <= _MAX_CHARS and len(_MAY_BE_MAGIC.findall(source)) <= _MAX_MAGICS


def _parse_python(source: str, filename: str) -> list[ast.stmt]:
    """Parse a cell that may hold magics. Line numbers are kept, and `%%time` is unwrapped."""
    try:
        tree = ast.parse(source, filename)
    except SyntaxError:
        if not _can_transform(source):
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
            return _parse_python("\n" * node.lineno + cell, filename)
        case ast.Call(
            ast.Attribute(attr="run_line_magic"), [ast.Constant("time"), ast.Constant(str(line))]
        ):
            targets = "".join(f"{ast.unparse(one)} = " for one in getattr(node, "targets", []))
            return _parse_python("\n" * (node.lineno - 1) + targets + line, filename)
    return [node]
