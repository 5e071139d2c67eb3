"""The agent loop: send the view, run the calls, append to the record, repeat."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple

from course_lib.agent.model import CutOffReply, Model, RefusedReply
from course_lib.agent.tools import ToolRegistry
from course_lib.engine.policy import Policy, as_policy, view_of
from course_lib.messages.builders import result, system, user
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.messages.usage import Usage
from course_lib.messages.validation import (
    BrokenPairingError,
    ContextOverflowError,
    RequestRefusedError,
    check_counts,
    check_text,
)
from course_lib.techniques.agent_loop import run_agent
from course_lib.techniques.tokens import count_tokens


class Step(NamedTuple):
    """One request. Round r is the request sent after r rounds of tool calls."""

    round: int
    request: History
    usage: Usage | None  # None if the request was refused

    @property
    def tokens(self) -> int:
        """The size that the model reported, or the estimate if it refused."""
        return self.usage.input_tokens if self.usage else count_tokens(self.request)


@dataclass
class Run:
    """All that happened while the agent worked on one task."""

    outcome: Literal["finished", "refused", "step limit"]
    steps: list[Step] = field(repr=False)
    record: History = field(repr=False)
    answer: str | None = None
    error: RequestRefusedError | None = None
    cut_off: bool = False  # The model ran out of tokens before the end of its answer.

    @property
    def sizes(self) -> list[int]:
        return [step.tokens for step in self.steps]

    @property
    def refused_at(self) -> int | None:
        """The round at which the model refused a request, or the policy gave up making one."""
        return sum(1 for step in self.steps if step.usage) if self.error else None

    @property
    def billed_tokens(self) -> int:
        """Input tokens over all accepted requests, with no discount for caching."""
        return sum(step.usage.input_tokens for step in self.steps if step.usage)


@dataclass
class Agent:
    """A model with tools. The loop only appends to `history`; `policy` decides what is sent.

    `system_prompt` may be a function. It is called once, and again only after a compaction, when
    most of the cache is lost. `on_overflow` gets a request that was too long, and its view is tried
    once. That view is not kept: the next round starts from the record and `policy` again. A policy
    with an `observe` method is told the usage of each view that was accepted.
    """

    model: Model
    tools: ToolRegistry = field(default_factory=ToolRegistry)
    system_prompt: str | Callable[[], str] = "You are a helpful agent."
    policy: Policy = list
    on_overflow: Policy | None = None
    max_steps: int = 50
    history: History = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        check_counts(max_steps=self.max_steps)
        self._system = self._build_system()
        self._cut_off = self._refused = False

    @property
    def record(self) -> History:
        return [self._system, *self.history]

    def run(self, task: str) -> Run:
        """Work until the model answers without a call, is refused, or runs out of steps.

        Any other failure of the model is raised. `history` then holds each finished round.
        """
        check_text(task=task)
        self.history.append(user(task))
        steps: list[Step] = []
        rounds = count()
        added: History = []

        def keep(messages: History) -> None:
            added.extend(messages)
            self.history += messages

        def ask() -> Message:
            return self._ask(next(rounds), steps)

        try:
            add_rounds(self.history[-1], ask, self._run_tool, keep, self.max_steps)
        except RequestRefusedError as error:
            return Run("refused", steps, self.record, error=error)
        if not added or added[-1].get("role") == "tool":
            return Run("step limit", steps, self.record)
        if not (answer := text_of(added[-1])).strip():
            # An API refuses every later request that holds an empty reply, so it is not kept.
            self.history.pop()
            answer = ""
        return Run("finished", steps, self.record, answer=answer, cut_off=self._cut_off)

    def _run_tool(self, call: ToolCall) -> Message:
        if self._cut_off:  # Half of a file to write can still be valid JSON.
            return result(call["id"], "Error: not run, because your reply was cut off. Write less.")
        if self._refused:
            return result(call["id"], "Error: not run, because the provider stopped your reply.")
        return self.tools.run(call)

    def _ask(self, round_number: int, steps: list[Step]) -> Message:
        request = self._apply(self.policy, self.record)
        try:
            reply = self._send(request, round_number, steps)
        except ContextOverflowError:
            if self.on_overflow is None:
                raise
            smaller = self._apply(self.on_overflow, request)
            if smaller == request:
                raise
            return self._send(smaller, round_number, steps)
        if usage := steps[-1].usage:
            as_policy(self.policy).observe(usage)
        return reply

    def _send(self, request: History, round_number: int, steps: list[Step]) -> Message:
        usage = None
        try:
            message, usage = reply = self.model.complete(request, self.tools.schemas())
            self._cut_off = isinstance(reply, CutOffReply)
            self._refused = isinstance(reply, RefusedReply)
        finally:
            steps.append(Step(round_number, request, usage))
        return message

    def _apply(self, policy: Policy, messages: History) -> History:
        outcome = policy(messages)
        view = list(view_of(outcome))
        if getattr(outcome, "compacted", False):
            old, self._system = self._system, self._build_system()
            view = [self._system if message == old else message for message in view]
        return view

    def _build_system(self) -> Message:
        prompt = self.system_prompt
        return system(prompt if isinstance(prompt, str) else prompt())


def add_rounds(
    task: Message,
    ask: Callable[[], Message],
    run_tool: Callable[[ToolCall], Message],
    keep: Callable[[History], None],
    max_steps: int,
) -> None:
    """`run_agent`, for a caller that holds the record and makes each request from it.

    `keep` gets each round before the next request, so a request that fails loses none.
    """
    kept = 1

    def catch_up(work: History) -> None:
        nonlocal kept
        keep(work[kept:])
        kept = max(kept, len(work))

    def model(work: History) -> Message:
        catch_up(work)
        return ask()

    catch_up(run_agent([task], model, run_tool, max_steps))


def write_back(agent: Agent, compact: Policy) -> History:
    """Manual compaction: make `compact(record)` the agent's record, and not only its view.

    Returns the old history, so that you can save it. If `compact` raises an error or separates a
    call from its result, the agent is left as it was.
    """
    record = agent.record
    view = view_of(compact(list(record)))
    if errors := pairing_errors(view):
        raise BrokenPairingError(f"the compacted history was not written back: {errors[0]}")
    # The agent keeps its system prompt outside the history.
    old, agent.history = agent.history, view[1:] if view[:1] == record[:1] else list(view)
    as_policy(agent.policy).reset()
    return old
