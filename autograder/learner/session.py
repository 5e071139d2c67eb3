"""The notebook as its kernel knows it: the cells that were run, less those since replaced."""

import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from autograder.grading.intake.files import Cell
from autograder.grading.intake.program import defines
from autograder.grading.intake.statements import parse_cell


class Execution(NamedTuple):
    """JupyterLab and VS Code send the `cell_id`. It is empty where the front end does not."""

    cell_id: str = ""
    time: float = 0
    error: type[BaseException] | None = None


@dataclass
class Session:
    shell: Any
    executions: dict[int, Execution] = field(default_factory=dict)  # By the number of the prompt.
    deleted: set[str] = field(default_factory=set)

    def note(self, result: Any = None) -> None:
        """Record the cell that is running. IPython calls this after each one."""
        request = getattr(self.shell, "parent_header", None) or {}
        metadata = request.get("metadata") or {}
        history = self.shell.history_manager.input_hist_raw
        if result is not None and (result.info.raw_cell or "").strip() != history[-1].strip():
            return  # It was not put in the history.
        cell_id = metadata.get("cellId") or (result and result.info.cell_id) or ""
        error = type(result.error_in_exec) if result and result.error_in_exec else None
        self.executions[len(history) - 1] = Execution(cell_id, time.time(), error)
        self.deleted = (self.deleted | set(metadata.get("deletedCells") or ())) - {cell_id}

    def execution(self, number: int) -> Execution:
        return self.executions.get(number, Execution())

    def cells(self, spellings: Sequence[str], saved: Collection[str]) -> list[Cell]:
        """In the order in which they last ran, and numbered as their prompts are."""
        self.note()
        history: list[str] = self.shell.history_manager.input_hist_raw
        runs: dict[str, list[int]] = {}
        for number, source in enumerate(history):
            key = self.execution(number).cell_id or source
            if number and key not in self.deleted:
                runs.setdefault(key, []).append(number)
        first_run = {numbers[-1]: numbers[0] for numbers in runs.values()}
        cells = [Cell(number, history[number]) for number in sorted(first_run)]
        cells = [
            cell
            for position, cell in enumerate(cells)
            if not self._is_replaced(cell, cells[position + 1 :], spellings, saved)
        ]
        # A cell that was run again must also come before the cells that built on its first run.
        order = [(cell.number, cell) for cell in cells]
        for cell in cells:
            between = (c for c in cells if first_run[cell.number] < c.number < cell.number)
            if any(_binds(cell) & _uses(other) for other in between):
                order.append((first_run[cell.number], cell))
        return [cell for _, cell in sorted(order)]

    def _is_replaced(
        self, cell: Cell, later: list[Cell], spellings: Sequence[str], saved: Collection[str]
    ) -> bool:
        """Without ids, a later version of a cell is known by its setting the same names."""
        execution = self.execution(cell.number)
        if execution.error is KeyboardInterrupt and not _binds(cell):
            return True
        if execution.cell_id or cell.source.strip() in saved:
            return False
        if execution.error and _binds(cell) <= {name for c in later for name in _binds(c)}:
            return True
        has_def = re.compile(rf"^def +({'|'.join(spellings)})\b", re.MULTILINE).search
        return bool(has_def(cell.source)) and any(has_def(c.source) and _binds(c) for c in later)


def split_off_broken(cells: list[Cell], spellings: Sequence[str]) -> tuple[list[Cell], list[str]]:
    """The cells that parse, and the errors in the last attempts to define what the answer needs."""
    needed, size = set(spellings), 0
    statements = [s for c in cells for s in parse_cell(c.source, c.number).statements]
    while size < len(needed):
        size = len(needed)
        needed.update(*(s.uses for s in statements if s.binds & needed))
    good, errors = [], []
    for cell in reversed(cells):
        found = parse_cell(cell.source, cell.number)
        if found.error and (names := [name for name in needed if defines(cell, [name])]):
            errors.append(found.error)
        else:
            names = list(_binds(cell))
        needed -= {*names, *(spellings if set(names) & set(spellings) else ())}
        if not found.error or (found.unsure and not defines(cell, spellings)):
            good.append(cell)
    return good[::-1], errors


def _binds(cell: Cell) -> set[str]:
    return {name for s in parse_cell(cell.source, cell.number).statements for name in s.binds}


def _uses(cell: Cell) -> set[str]:
    return {name for s in parse_cell(cell.source, cell.number).statements for name in s.uses}
