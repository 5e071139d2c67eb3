"""Calling the student's function in a worker, and starting a new worker after a crash."""

import dis
import traceback
from collections.abc import Sequence
from typing import Any

from autograder.answer import Outcome
from autograder.cases import Case
from autograder.grading.loader import Loader
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.channel import (
    Channel,
    LimitError,
    WorkerLostError,
    blocked_cause,
    encode,
)
from autograder.grading.sandbox.launcher import Sandbox
from autograder.grading.sandbox.own_answer import in_field_order
from autograder.grading.sandbox.plain import error_to_json

CASES_AT_ONCE = 32
MAX_CALLBACKS = 2_000
RESTART_SECONDS = 0.2  # Counted against the time for loading, so that restarts come to an end.


class Runner:
    """Calls the function of one reading, within the limits. A lost worker is replaced.

    `obstacles` says each time that the sandbox or a limit stopped the student's code.
    """

    def __init__(self, loader: Loader, sandbox: Sandbox) -> None:
        self.loader, self.exercise, self.sandbox = loader, loader.exercise, sandbox
        self.obstacles: list[str] = []
        self._seconds_left = limits.SUBMISSION_SECONDS * self.exercise.allowance
        self._load_seconds_left = limits.LOAD_SECONDS
        self._bytes_left = (limits.SUBMISSION_REPLY_MB << 20) * self.exercise.allowance
        # For a slow answer. It ends with the first lost worker, so an endless loop gets it once.
        self._extra_seconds = 0.0 if self.exercise.call_seconds else limits.EXTRA_SECONDS
        self._channel: Channel | None = None
        self._loaded_at: float | None = None  # On the channel's clock.
        self._was_lost = False

    def has_function(self) -> bool:
        try:
            self._load()
        except WorkerLostError:
            self.close()
            return False
        return True

    def run(self, case: Case) -> Outcome:
        return self.run_some([case])[0]

    def run_some(self, cases: Sequence[Case]) -> list[Outcome]:
        """The outcomes of the first case, and of those that were sent with it to save time.

        Once a call has lost its worker, no case is run before a check asks for it.
        """
        outcomes = [Outcome()]
        try:
            self._check_allowance()
            channel = self._channel or self._load()
            together = cases[: 1 if self._was_lost else CASES_AT_ONCE]
            channel.send(b"".join(case.request for case in together))
            self._receive(channel, together[0], outcomes[0])
            for case in together[1:]:
                outcomes.append(Outcome())
                self._check_allowance()
                self._receive(channel, case, outcomes[-1])
        except WorkerLostError as error:
            self._seconds_left += min(self._seconds_in_calls(), self._extra_seconds)
            self.close()
            self._was_lost, self._extra_seconds, outcomes[-1].error = True, 0, str(error)
            if isinstance(error, LimitError):
                self.obstacles.append(f"the function {error.cause}")
        return outcomes

    def close(self) -> None:
        if (channel := self._channel) is not None:
            in_calls = self._seconds_in_calls()
            self._seconds_left -= in_calls
            self._load_seconds_left -= channel.meter.seconds - in_calls
            self._bytes_left -= channel.bytes_received
            if channel.importing:
                self.obstacles.append(
                    f"importing {channel.importing} ran into the sandbox's limits"
                )
            elif self._loaded_at is None and self._load_seconds_left <= 0:
                limit = f"{limits.LOAD_SECONDS:g} s"
                self.obstacles.append(f"the notebook ran for longer than the limit of {limit}")
            channel.close()
            self._channel = self._loaded_at = None

    def _seconds_in_calls(self) -> float:
        if self._channel is None or self._loaded_at is None:
            return 0
        return self._channel.seconds - self._loaded_at

    def _check_allowance(self) -> None:
        if self._seconds_in_calls() >= self._seconds_left + self._extra_seconds:
            raise LimitError("had used up the time limit for all checks together")
        if (self._channel.bytes_received if self._channel else 0) >= self._bytes_left:
            megabytes = limits.SUBMISSION_REPLY_MB * self.exercise.allowance
            raise LimitError(f"had returned over {megabytes} MB in all")

    def _load(self) -> Channel:
        while self._load_seconds_left > 0:
            self._check_allowance()
            channel = self._channel = self.sandbox.start_worker()
            channel.deadline = self._load_seconds_left
            channel.most_mb *= self.exercise.allowance
            if self.loader.load(channel):
                if not self.loader.functions:
                    raise WorkerLostError("could not be defined")
                self._loaded_at, channel.deadline = channel.catch_up(), None
                return channel
            self._load_seconds_left -= RESTART_SECONDS
            self.close()
        raise LimitError(f"was not loaded within the time limit of {limits.LOAD_SECONDS:g} s")

    def _seconds_for(self, case: Case) -> float:
        if self.exercise.call_seconds:
            return self.exercise.call_seconds
        extra = len(case.request) * limits.EXTRA_SECONDS_PER_BYTE
        extra = min(extra, limits.EXTRA_CALL_SECONDS, self._extra_seconds)
        return round(limits.CALL_SECONDS + extra, 1)

    def _receive(self, channel: Channel, case: Case, outcome: Outcome) -> None:
        channel.allow(self._seconds_for(case))
        while True:
            reply = channel.receive()
            if "printed" in reply:
                outcome.printed = (outcome.printed + str(reply["printed"]))[: 2 * limits.PRINTED]
            elif "callback" in reply:
                channel.send(_call_back(case, reply, outcome))
            else:
                break
            self._check_allowance()
        if "error" in reply:
            outcome.error = str(reply["error"])[:500] or "failed"
            outcome.error_types = types if isinstance(types := reply.get("types"), list) else []
            if cause := blocked_cause(reply):
                self.obstacles.append(f"the function {cause}")
        else:
            fields = self.exercise.fields
            outcome.value = in_field_order(reply.get("value"), reply.get("fields"), fields)
            outcome.changed_args = reply.get("changed")


def _call_back(case: Case, request: dict[str, Any], outcome: Outcome) -> bytes:
    number, args = request["callback"], request.get("args")
    if type(number) is not int or not 0 <= number < len(case.callbacks) or type(args) is not list:
        raise WorkerLostError("sent the grader something that it cannot read")
    if len(outcome.calls) == MAX_CALLBACKS:
        raise LimitError(f"made over {MAX_CALLBACKS:,} calls to a function it was given")
    callback = case.callbacks[number][1]
    outcome.calls.append(args)
    outcome.called.append(callback.name)
    try:
        return encode({"value": callback.function(*args)})
    except BaseException as error:  # Raised on purpose, or caused by the student's arguments.
        if isinstance(error, KeyboardInterrupt) and not _from_raise_statement(error):
            raise  # Someone pressed Ctrl-C.
        return encode({"error": error_to_json(error)})


def _from_raise_statement(error: BaseException) -> bool:
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    return frame.f_code.co_code[frame.f_lasti] == dis.opmap["RAISE_VARARGS"]
