"""The grader's end of the line to one worker, with the limits on time, memory and size."""

import json
import select
import socket
import time
from collections.abc import Callable
from typing import Any

from autograder.grading.marks import BorrowedError
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.meter import Meter

OUT_OF_MEMORY = f"used more than {limits.MEMORY_MB} MB of memory"
_decode = json.JSONDecoder().decode


class WorkerLostError(Exception):
    """The worker cannot go on. The text completes the sentence "Your function …"."""


class LimitError(WorkerLostError):
    """The worker was stopped at a limit on time, memory or size."""

    @property
    def cause(self) -> str:
        """The first sentence, without the advice to the student."""
        return str(self).partition(". ")[0]


def blocked_cause(reply: dict[str, Any]) -> str:
    """The reply's error and its reason, if the worker blames the sandbox. Otherwise empty."""
    if not reply.get("blocked"):
        return ""
    return f"{str(reply.get('error'))[:500]}. {str(reply['blocked'])[:200]}"


def encode(request: dict[str, Any]) -> bytes:
    return json.dumps(request, separators=(",", ":")).encode() + b"\n"


class Channel:
    def __init__(self, connection: socket.socket, pid: int, kill: Callable[[], None]) -> None:
        connection.setblocking(False)
        self.meter = Meter(pid)
        self.bytes_received = 0
        self.most_mb = limits.SUBMISSION_REPLY_MB
        self.importing = ""  # The module that the worker is loading.
        self.deadline: float | None = None  # On the meter.
        self._import_seconds = self._import_began = 0.0
        self._connection, self._kill = connection, kill
        self._outgoing = b""
        self._incoming = bytearray()
        self.allow(limits.CALL_SECONDS)

    @property
    def seconds(self) -> float:
        """The worker's time, less that of its imports."""
        return (self._import_began if self.importing else self.meter.seconds) - self._import_seconds

    def catch_up(self) -> float:
        """`seconds`, after a new reading of the meter if one is due."""
        if time.monotonic() >= self.meter.due:
            self.meter.sample()
        return self.seconds

    def allow(self, seconds: float) -> None:
        """Start the clock for one call."""
        self._allowance = seconds
        self._started_at: float | None = None

    def send(self, line: bytes) -> None:
        self._outgoing += line
        self._write()

    def receive(self) -> dict[str, Any]:
        while "importing" in (reply := self._next_reply()):
            self.meter.sample()  # The worker waits, so the reading is exact under any load.
            if self.importing:
                self._import_seconds += self.meter.seconds - self._import_began
            self.importing, self._import_began = str(reply["importing"])[:99], self.meter.seconds
            self._check_readings()
            self.send(b"{}\n")
        if "borrowed" in reply:
            raise BorrowedError(str(reply["borrowed"])[:99])
        return reply

    def _next_reply(self) -> dict[str, Any]:
        while (end := self._incoming.find(b"\n")) < 0:
            self._wait()
        line = self._incoming[:end]
        del self._incoming[: end + 1]
        try:
            reply = _decode(line.decode())
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise WorkerLostError("sent the grader something that it cannot read")
        if reply.get("out_of_memory"):
            raise LimitError(OUT_OF_MEMORY)
        return reply

    def close(self) -> None:
        self._kill()
        self._connection.close()

    def _wait(self) -> None:
        until_sample = self.meter.due - time.monotonic()
        if until_sample <= 0:
            self._enforce_limits()
            return
        line = [self._connection]
        readable, writable, _ = select.select(
            line, line if self._outgoing else [], [], until_sample
        )
        if writable:
            self._write()
        if readable:
            self._read()

    def _enforce_limits(self) -> None:
        asleep = self.meter.sample()
        line = [self._connection]
        if asleep and not any(select.select(line, line if self._outgoing else [], [], 0)):
            self.meter.charge_sleep()  # It is not waiting for the grader.
        self._check_readings()

    def _check_readings(self) -> None:
        if self._started_at is None:
            self._started_at = self.seconds
        if self.meter.megabytes > limits.MEMORY_MB:
            raise LimitError(OUT_OF_MEMORY)
        if self.meter.seconds - self.seconds >= limits.IMPORT_SECONDS:
            self.importing = self.importing or "its modules"
            limit = f"{limits.IMPORT_SECONDS:g} s"
            raise LimitError(f"was still importing {self.importing} at the limit of {limit}")
        if self.deadline is not None and self.meter.seconds >= self.deadline:
            raise LimitError("was still running at the time limit for the whole notebook")
        if self.seconds - self._started_at >= self._allowance:
            # Where memory is slow to come by, a function that eats it runs out of time first.
            growing = self.meter.megabytes > limits.MEMORY_MB // 10
            raise LimitError(limits.describe_timeout(self._allowance, growing))

    def _write(self) -> None:
        try:
            self._outgoing = self._outgoing[self._connection.send(self._outgoing) :]
        except BlockingIOError:
            pass
        except OSError:
            self._outgoing = b""  # The worker is gone, which the next read will report.

    def _read(self) -> None:
        try:
            data = self._connection.recv(1 << 16)
        except OSError:
            data = b""
        if not data:
            raise WorkerLostError("ended the process instead of returning")
        self._incoming += data
        self.bytes_received += len(data)
        if self.bytes_received > (self.most_mb + limits.REPLY_MB) << 20:
            raise LimitError(f"had returned over {self.most_mb} MB in all")
        if len(self._incoming) > limits.REPLY_MB << 20:
            raise LimitError(f"returned more than {limits.REPLY_MB} MB")
