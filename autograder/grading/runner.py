"""Running one student's program: load it into a worker, call it, and start again after a crash."""

import dis
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from autograder.cases import Case
from autograder.exercise import Exercise
from autograder.grading.intake.program import Program
from autograder.grading.loader import Loader
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.channel import Channel, WorkerLostError, encode
from autograder.grading.sandbox.errors import error_to_json
from autograder.grading.sandbox.launcher import Sandbox
from autograder.grading.sandbox.own_answer import in_field_order

CASES_AT_ONCE = 32
MAX_CALLBACKS = 2_000
RESTART_SECONDS = 0.2  # Charged for each, so that they come to an end.


@dataclass
class Outcome:
    """What came of one call. `error` completes the sentence "Your function …"."""

    value: Any = None
    error: str = ""
    error_types: list[str] = field(default_factory=list)
    changed_args: Any = None
    calls: list[list[Any]] = field(default_factory=list)
    called: list[str] = field(default_factory=list)  # The Callback that each of `calls` went to.
    printed: str = ""


@dataclass
class Allowance:
    """What is left for one reading of a submission, over all the workers that it goes through."""

    seconds: float = limits.SUBMISSION_SECONDS
    load_seconds: float = limits.LOAD_SECONDS
    reply_bytes: int = limits.SUBMISSION_REPLY_MB << 20


class Runner:
    """`limits_met` lists what may have cost an honest answer marks, such as a slow import."""

    def __init__(
        self, exercise: Exercise, source: Program | Loader, sandbox: Sandbox, allowance: Allowance
    ) -> None:
        self.exercise, self.sandbox, self.allowance = exercise, sandbox, allowance
        allowance.seconds *= exercise.allowance
        allowance.reply_bytes *= exercise.allowance
        self.loader = source if isinstance(source, Loader) else Loader(exercise, source)
        self.limits_met: list[str] = []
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
            self.close()
            self._was_lost, outcomes[-1].error = True, str(error)
        return outcomes

    def close(self) -> None:
        if (channel := self._channel) is not None:
            in_calls = self._seconds_in_calls()
            self.allowance.seconds -= in_calls
            self.allowance.load_seconds -= channel.meter.seconds - in_calls
            self.allowance.reply_bytes -= channel.bytes_received
            if channel.importing:
                self.limits_met.append(
                    f"importing {channel.importing} ran into the sandbox's limits"
                )
            elif self._loaded_at is None and self.allowance.load_seconds <= 0:
                limit = f"{limits.LOAD_SECONDS:g} s"
                self.limits_met.append(f"the notebook ran for longer than the limit of {limit}")
            channel.close()
            self._channel = self._loaded_at = None

    def _seconds_in_calls(self) -> float:
        if self._channel is None or self._loaded_at is None:
            return 0
        return self._channel.seconds - self._loaded_at

    def _check_allowance(self) -> None:
        if self._seconds_in_calls() >= self.allowance.seconds:
            limit = f"{limits.SUBMISSION_SECONDS * self.exercise.allowance:g} s"
            raise WorkerLostError(f"had used up the time limit of {limit} for all checks together")
        if (self._channel.bytes_received if self._channel else 0) >= self.allowance.reply_bytes:
            megabytes = limits.SUBMISSION_REPLY_MB * self.exercise.allowance
            raise WorkerLostError(f"had returned over {megabytes} MB in all")

    def _load(self) -> Channel:
        while self.allowance.load_seconds > 0:
            self._check_allowance()
            channel = self._channel = self.sandbox.start_worker()
            channel.deadline = self.allowance.load_seconds
            channel.most_mb *= self.exercise.allowance
            if self.loader.load(channel):
                if not self.loader.functions:
                    raise WorkerLostError("could not be defined")
                self._loaded_at, channel.deadline = channel.catch_up(), None
                return channel
            self.allowance.load_seconds -= RESTART_SECONDS
            self.close()
        raise WorkerLostError(f"was not loaded within the time limit of {limits.LOAD_SECONDS:g} s")

    def _receive(self, channel: Channel, case: Case, outcome: Outcome) -> None:
        channel.allow(self.exercise.call_seconds)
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
        else:
            fields = self.exercise.fields
            outcome.value = in_field_order(reply.get("value"), reply.get("fields"), fields)
            outcome.changed_args = reply.get("changed")


def _call_back(case: Case, request: dict[str, Any], outcome: Outcome) -> bytes:
    number, args = request["callback"], request.get("args")
    if type(number) is not int or not 0 <= number < len(case.callbacks) or type(args) is not list:
        raise WorkerLostError("sent the grader something that it cannot read")
    if len(outcome.calls) == MAX_CALLBACKS:
        raise WorkerLostError(f"made over {MAX_CALLBACKS:,} calls to a function it was given")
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
