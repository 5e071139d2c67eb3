"""Bringing one reading of a notebook into a worker, and passing over what fails on the way."""

import base64
import marshal
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from autograder.exercise import Exercise
from autograder.grading.intake.full_runs import FullRun
from autograder.grading.intake.program import Program
from autograder.grading.intake.statements import Statement
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.channel import BorrowedError, Channel, WorkerLostError, encode
from autograder.grading.sandbox.own_answer import Helpers


class Choice(NamedTuple):
    """Which of the functions under the two spellings is called, and with whose helpers."""

    function: int = 0
    library_helpers: bool = False


class Place(NamedTuple):
    cell: int
    line: int


@dataclass
class Lessons:
    """What one worker found out the hard way, so that the next need not wait for it again."""

    stopped: dict[tuple[int, int], str] = field(default_factory=dict)  # By cell and position.
    calls_the_library: bool = False


class Loader:
    def __init__(
        self,
        exercise: Exercise,
        reading: Program | FullRun,
        helpers: Helpers | None = None,
        choice: Choice | None = None,
        lessons: Lessons | None = None,
    ) -> None:
        self.exercise, self.reading, self.helpers = exercise, reading, helpers
        self.choice, self.lessons = choice or Choice(), lessons or Lessons()
        self.problems: dict[Place, str] = {}  # Each completes the sentence "It …".
        self.cut_short: dict[int, int] = {}  # The line at which a cell ended, by cell.
        self.functions, self.has_own_helpers = 0, False
        self._left_out: set[Statement] = set()

    def load(self, channel: Channel) -> bool:
        """False if the worker was lost. The next one will go round what stopped it."""
        exercise, reading = self.exercise, self.reading
        names = {"spellings": exercise.spellings, "given": exercise.given, "helpers": self.helpers}
        rules = {"forbidden": exercise.forbidden, "lend": self.lessons.calls_the_library}
        channel.send(encode({**names, **rules, "whole": isinstance(reading, FullRun)}))
        try:
            if isinstance(reading, FullRun):
                ran = all(self._run_cell(channel, c.number, c.source) for c, _ in reading.cells)
            else:
                ran = all(self._run_statement(channel, s) for s in reading.statements)
        except BorrowedError:
            if self.lessons.calls_the_library:
                raise
            self.lessons.calls_the_library = True  # Outside a graded call, that is allowed.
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
        code = base64.b64encode(marshal.dumps(statement.code)).decode()
        channel.allow(limits.QUICK_STATEMENT_SECONDS)
        channel.send(encode({"statement": code}))
        try:
            self._note(place, channel.receive())
        except WorkerLostError as error:
            self.problems[place] = str(error)
            self._left_out.add(statement)
            return False
        return True

    def _run_cell(self, channel: Channel, cell: int, source: str) -> bool:
        assert isinstance(self.reading, FullRun)
        stopped = {at: why for (number, at), why in self.lessons.stopped.items() if number == cell}
        if -1 in stopped:  # Before its first statement.
            self.problems[Place(cell, 1)], self.cut_short[cell] = stopped[-1], 1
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
                self._note(place, {"error": stopped[position]} if position in stopped else reply)
                if not reply["goes_on"]:
                    self.cut_short[cell] = place.line
        except WorkerLostError as error:
            # A statement that was passed over already cannot be the cause, so the cell is.
            self.lessons.stopped[cell, -1 if position in stopped else position] = str(error)
            self.problems[place] = str(error)
            return False
        return True

    def _note(self, place: Place, reply: dict[str, Any]) -> None:
        if "error" in reply:
            self.problems[place] = str(reply["error"])[:500]
