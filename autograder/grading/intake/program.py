"""The quick reading: the last definition of the function, and the statements that it names.

It is a guess. If it does not earn full marks, the runs in `full_runs.py` are tried too.
"""

import ast
import builtins
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from autograder.grading.intake.files import Cell, UnreadableError
from autograder.grading.intake.statements import ParsedCell, Statement, parse_cell

MAX_CODE_CHARS = 500_000
MAX_STATEMENTS = 200
Parsed = list[tuple[Cell, ParsedCell]]


class NoAnswerError(Exception):
    """The file is readable and there is nothing to run, which is the student's own business."""


class NotStartedError(NoAnswerError):
    """The stub is untouched."""


class Program(NamedTuple):
    statements: list[Statement]
    answer: Statement
    notes: list[str]


def find_program(
    cells: Sequence[Cell], spellings: Sequence[str], given: Collection[str]
) -> Program:
    return quick_reading(parse_cells(cells), spellings, given)


def parse_cells(cells: Sequence[Cell]) -> Parsed:
    """Where there is too much to parse, the longest cells are left out: they are pasted data."""
    code = [cell for cell in cells if cell.is_code or cell.looks_like_code]
    room, parsed = MAX_CODE_CHARS, {}
    for cell in sorted(code, key=lambda cell: len(cell.source)):
        room -= len(cell.source)
        error = f"cell {cell.number} is past the limit of {MAX_CODE_CHARS:,} characters of code"
        left_out = ParsedCell([], error, too_long=True)
        parsed[cell] = parse_cell(cell.source, cell.number) if room >= 0 else left_out
    return [(cell, parsed[cell]) for cell in code]


def quick_reading(parsed: Parsed, spellings: Sequence[str], given: Collection[str]) -> Program:
    broken = [(cell, found.error) for cell, found in parsed if found.error and cell.is_code]
    errors = [error for cell, error in broken if defines(cell, spellings)]
    statements = _code_statements(parsed, spellings, given, has_broken_answer=bool(errors))
    answer = _last_answer(statements, spellings)
    if answer is None:
        errors = errors or [f.error for cell, f in parsed if f.error and defines(cell, spellings)]
        if errors:
            raise NoAnswerError(f"The answer cannot be run: {errors[-1]}.")
        if any(s.is_stub and s.binds.intersection(spellings) for s in statements):
            raise NotStartedError(f"{spellings[0]} is not written yet: it only raises an error.")
        raise UnreadableError(f"no function called {' or '.join(spellings)} was found")

    candidates = [s for s in statements if not _in_the_way(s, answer, spellings, given)]
    chosen = _needed(candidates, answer)
    if len(chosen) > MAX_STATEMENTS:
        raise UnreadableError(f"the answer needs over the limit of {MAX_STATEMENTS} statements")
    notes = [f"The definition in cell {answer.cell} was graded, as {error}." for error in errors]
    unbound = {name for s in chosen for name in s.uses} - {n for s in chosen for n in s.binds}
    for cell, error in broken:
        if defines(cell, sorted(unbound - set(spellings))):
            notes.append(f"The answer uses a cell that cannot be run: {error}.")
    return Program(chosen, answer, notes)


def defines(cell: Cell, names: Sequence[str]) -> bool:
    """A guess by pattern, for a cell that cannot be parsed."""
    either = "|".join(map(re.escape, names))
    pattern = rf"\b(def|class) +({either})\b|^({either}) *="
    pattern += rf"|^(?!if |while |with )(\w+ +)?({either}) *\(.*:$"  # `def` is missing or misspelt.
    return bool(names) and re.search(pattern, cell.source[:MAX_CODE_CHARS], re.M) is not None


def _code_statements(
    parsed: Parsed, spellings: Sequence[str], given: Collection[str], has_broken_answer: bool
) -> list[Statement]:
    """One stray key turns code into text. Such a cell supplies only names that no code sets."""
    code = [s for cell, found in parsed if cell.is_code for s in found.statements]
    if all(cell.is_code for cell, _ in parsed):
        return code
    taken = {name for s in code for name in s.binds if name not in spellings} | {*given}
    if has_broken_answer or _last_answer(code, spellings):
        taken.update(spellings)
    return [
        statement
        for cell, found in parsed
        for statement in found.statements
        if cell.is_code or not statement.sets & taken
    ]


def _last_answer(statements: list[Statement], spellings: Sequence[str]) -> Statement | None:
    binding = [s for s in statements if s.binds.intersection(spellings) and not s.is_stub]
    # An import of the library's version is an answer only for want of another.
    own = [s for s in binding if not s.is_import and _may_be_function(s, spellings)]
    return next(reversed(own or [s for s in binding if s.is_import]), None)


def _may_be_function(statement: Statement, spellings: Sequence[str]) -> bool:
    """False for `truncate = None`, `truncate = truncate(text, 5)` and an alias."""
    if not isinstance(statement.node, ast.Assign | ast.AnnAssign):
        return True
    value = statement.node.value
    source = value.func if isinstance(value, ast.Call) else value
    if isinstance(source, ast.Name):
        return source.id not in spellings
    return isinstance(value, ast.Call | ast.Lambda | ast.Attribute)


def _in_the_way(
    statement: Statement, answer: Statement, spellings: Sequence[str], given: Collection[str]
) -> bool:
    """The stub, and a scratch cell's `max = 3`, which the student may have run last."""
    if statement.is_definition or statement.is_import or statement.cell == answer.cell:
        return statement.is_stub and bool(statement.binds.intersection(spellings))
    return all(name in given or hasattr(builtins, name) for name in statement.sets)


def _needed(statements: list[Statement], answer: Statement) -> list[Statement]:
    setters: dict[str, list[Statement]] = {}
    for statement in statements:
        for name in statement.sets:
            setters.setdefault(name, []).append(statement)
    chosen, pending = {answer}, ["*", *answer.uses]
    while pending:
        for statement in setters.pop(pending.pop(), []):
            chosen.add(statement)
            pending += statement.uses
    return [statement for statement in statements if statement in chosen]
