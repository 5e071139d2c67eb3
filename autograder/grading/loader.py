"""Running one reading of a notebook in a worker, so that the student's function exists there."""

import ast
import base64
import marshal
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from autograder.exercise import Exercise
from autograder.grading.intake.full_runs import FullRun
from autograder.grading.intake.program import Program
from autograder.grading.intake.statements import Statement
from autograder.grading.marks import BorrowedError
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.channel import (
    Channel,
    LimitError,
    WorkerLostError,
    blocked_cause,
    encode,
)
from autograder.grading.sandbox.own_answer import Helpers, OwnAnswer


class Choice(NamedTuple):
    """Which of the functions under the two spellings is called, and with whose helpers."""

    function: int = 0
    library_helpers: bool = False


class Place(NamedTuple):
    cell: int
    line: int


@dataclass
class Setup:
    """What all the readings of one notebook share.

    `timed_out` has the statements that were stopped in an earlier full run, by cell and position,
    each with its error. The next run skips them, so that it need not wait for them again.
    """

    exercise: Exercise
    files: Mapping[str, bytes] = field(default_factory=dict)  # Handed in beside the notebook.
    helpers: Helpers | None = None
    timed_out: dict[tuple[int, int], WorkerLostError] = field(default_factory=dict)
    calls_the_library: bool = False  # While loading, which is allowed.

    def encoded_files(self) -> dict[str, str]:
        return {name: base64.b64encode(data).decode() for name, data in self.files.items()}


class Loader:
    """Runs the statements of one reading in a worker, and remembers what went wrong."""

    def __init__(
        self, setup: Setup, reading: Program | FullRun, choice: Choice | None = None
    ) -> None:
        self.setup, self.exercise = setup, setup.exercise
        self.reading, self.choice = reading, choice or Choice()
        self.problems: dict[Place, str] = {}  # Each completes the sentence "It …".
        self.blocked: dict[Place, str] = {}  # The problems that the sandbox or a limit caused.
        self.cut_short: dict[int, int] = {}  # The line at which a cell ended, by cell.
        self.functions, self.has_own_helpers = 0, False
        self._left_out: set[Statement] = set()

    def load(self, channel: Channel) -> bool:
        """False if the worker was lost. Call this again with a new one: it skips the cause."""
        exercise, reading = self.exercise, self.reading
        request = {
            "spellings": exercise.spellings,
            "given": exercise.given,
            "forbidden": exercise.forbidden,
            "helpers": self.setup.helpers,
            "files": self.setup.encoded_files(),
            "lend": self.setup.calls_the_library,
            "whole": isinstance(reading, FullRun),
        }
        channel.send(encode(request))
        try:
            if isinstance(reading, FullRun):
                ran = all(self._run_cell(channel, c.number, c.source) for c, _ in reading.cells)
            else:
                ran = all(self._run_statement(channel, s) for s in reading.statements)
        except BorrowedError:
            if self.setup.calls_the_library:
                raise
            self.setup.calls_the_library = True  # The next worker lets it.
            return False
        if ran:
            channel.allow(limits.STATEMENT_SECONDS)
            channel.send(encode({"choose": self.choice}))
            reply = channel.receive()
            self.functions = next((n for n in (1, 2) if reply.get("functions") == n), 0)
            self.has_own_helpers = reply.get("own_helpers") is True
        return ran

    def statements_that_ran(self) -> list[Statement]:
        if isinstance(self.reading, Program):
            return [s for s in self.reading.statements if s not in self._left_out]
        return [
            statement
            for cell, found in self.reading.cells
            for statement in found.statements
            if (line := statement.node.lineno) < self.cut_short.get(cell.number, line + 1)
            and (cell.number, line) not in self.problems
        ]

    def as_own_answer(self) -> OwnAnswer:
        """What was loaded, in the form that a chapter or a later exercise can load again."""
        statements = [s for s in self.statements_that_ran() if not _needs_its_notebook(s)]
        return OwnAnswer(
            assignment=self.exercise.assignment,
            spellings=self.exercise.spellings,
            given=list(self.exercise.given),
            fields=list(self.exercise.fields),
            statements=list(map(_compiled, statements)),
            choice=self.choice,
            whole=isinstance(self.reading, FullRun),
            files=self.setup.encoded_files(),
        )

    def could_go_further(self) -> bool:
        """Whether a cell that ended early would have set a name after that."""
        return isinstance(self.reading, FullRun) and any(
            found.unsure or any(s.sets and s.node.lineno > line for s in found.statements)
            for cell, found in self.reading.cells
            if (line := self.cut_short.get(cell.number))
        )

    def _run_statement(self, channel: Channel, statement: Statement) -> bool:
        if statement in self._left_out:
            return True
        place = Place(statement.cell, statement.node.lineno)
        channel.allow(limits.QUICK_STATEMENT_SECONDS)
        channel.send(encode({"statement": _compiled(statement)}))
        try:
            self._note_reply(place, channel.receive())
        except WorkerLostError as error:
            self.problems[place] = str(error)
            self._left_out.add(statement)
            return False
        return True

    def _run_cell(self, channel: Channel, cell: int, source: str) -> bool:
        assert isinstance(self.reading, FullRun)
        stopped = {at: why for (number, at), why in self.setup.timed_out.items() if number == cell}
        if -1 in stopped:  # Before its first statement.
            self._note_stop(Place(cell, 1), stopped[-1])
            self.cut_short[cell] = 1
            return True
        options = {"stopped": list(stopped), "keep_going": self.reading.keep_going}
        channel.allow(limits.STATEMENT_SECONDS)
        channel.send(encode({"cell": cell, "source": source, **options}))
        position, place = -1, Place(cell, 1)
        try:
            while (reply := channel.receive()).keys() & {"at", "goes_on"}:
                if "at" in reply:
                    line = reply.get("line")
                    position, place = position + 1, Place(cell, line if type(line) is int else 1)
                    channel.allow(limits.STATEMENT_SECONDS)
                    continue
                if position in stopped:
                    self._note_stop(place, stopped[position])
                else:
                    self._note_reply(place, reply)
                if not reply["goes_on"]:
                    self.cut_short[cell] = place.line
        except WorkerLostError as error:
            # A statement that was passed over already cannot be the cause, so the cell is.
            self.setup.timed_out[cell, -1 if position in stopped else position] = error
            self._note_stop(place, error)
            return False
        return True

    def _note_reply(self, place: Place, reply: dict[str, Any]) -> None:
        if "error" in reply:
            self.problems[place] = str(reply["error"])[:500]
            if cause := blocked_cause(reply):
                self.blocked[place] = cause

    def _note_stop(self, place: Place, error: WorkerLostError) -> None:
        self.problems[place] = str(error)
        if isinstance(error, LimitError):
            self.blocked[place] = error.cause


def _compiled(statement: Statement) -> str:
    return base64.b64encode(marshal.dumps(statement.code)).decode()


def _needs_its_notebook(statement: Statement) -> bool:
    """True of a magic, a shell line or a call to `check`. None of them did anything here."""
    if isinstance(statement.node, ast.FunctionDef | ast.ClassDef):
        return False
    return statement.is_course_call or bool(
        statement.names & {"get_ipython", "autograder.notebook", "exit", "quit"}
    )
