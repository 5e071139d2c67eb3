"""A model that needs no key. It shows mechanics and cost, and nothing about language models."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from course_lib.accounting.cache import PrefixCache
from course_lib.agent.model import Reply, ToolChoice, ToolSchema, check_tool_choice
from course_lib.messages.builders import assistant, system
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage
from course_lib.messages.validation import (
    BrokenPairingError,
    ContextOverflowError,
    RequestRefusedError,
)
from course_lib.teaching.reader import read_and_report
from course_lib.techniques.compaction import extract_summary
from course_lib.techniques.tokens import count_tokens, message_tokens

Behaviour = Callable[[History], Message]


def _write_note(request: History) -> Message:
    """The offline summary of all but the last message, which is the one that asks for it."""
    return assistant(extract_summary(request[:-1]))


@dataclass
class SimulatedModel:
    """Refuses what an API refuses, reports usage, and replies by `behaviour`.

    The behaviour sees the request and nothing else, so what a policy drops is really forgotten.
    A `window` of None takes a request of any size. Tool schemas count towards the size only if
    `count_tools` is set. When no tool may be called it replies by `without_tools`, which by default
    takes the request for a handoff and answers with the offline summary.
    """

    window: int | None = 8_192
    behaviour: Behaviour = read_and_report
    count_tools: bool = False
    cache: PrefixCache = field(default_factory=PrefixCache, repr=False)
    without_tools: Behaviour = field(default=_write_note, repr=False)

    def __post_init__(self) -> None:
        if self.window is not None and self.window < 1:
            raise ValueError(f"window must be at least 1 token, got {self.window}")

    def complete(
        self,
        messages: History,
        tools: Sequence[ToolSchema] = (),
        *,
        tool_choice: ToolChoice = "auto",
    ) -> Reply:
        check_tool_choice(tool_choice)
        if not messages:
            raise RequestRefusedError("400 invalid request: a request needs at least one message")
        if errors := pairing_errors(messages):
            raise BrokenPairingError(f"400 invalid request: {errors[0]}")
        prompt = messages
        if tools and self.count_tools:
            prompt = [system(json.dumps(list(tools))), *messages]
        tokens = count_tokens(prompt)
        if self.window is not None and tokens > self.window:
            raise ContextOverflowError(
                f"400 prompt is too long: {tokens:,} tokens > {self.window:,} maximum",
                tokens,
                self.window,
            )
        reply = (self.without_tools if tool_choice == "none" else self.behaviour)(messages)
        return Reply(reply, Usage(tokens, message_tokens(reply), *self.cache.send(prompt)))
