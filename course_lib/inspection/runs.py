"""A conversation as a run that can be replayed: text and calls only, with valid pairing."""

from collections.abc import Iterator
from typing import NamedTuple

from course_lib.inspection.conversation import Conversation, Step
from course_lib.messages.builders import assistant
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message


class Run(NamedTuple):
    """`steps` has the request for each reply that had one, by the reply's place in `history`."""

    conversation: Conversation
    history: History
    steps: dict[int, Step]


def run_of(conversation: Conversation, end: int | None = None) -> Run:
    """From the first `end` messages. It ends in a reply, or is empty if there was no request."""
    record = conversation.history[:end]
    steps = {step.reply: step for step in conversation.steps}
    if record and end is None and (record[-1]["role"] != "assistant" or len(record) in steps):
        record.append(assistant(""))  # The saved list was itself a request.
    history: History = []
    found = {}
    for place, message in _paired(record):
        if message["role"] == "assistant":
            if place in steps:
                found[len(history)] = steps[place]
            elif not (message["content"] or calls_of(message)):
                continue  # It was stopped before it began.
        history.append(message)
    while history and history[-1]["role"] != "assistant":
        history.pop()
    return Run(conversation, history if history[1:] else [], found)


def _paired(record: History) -> Iterator[tuple[int, Message]]:
    """Each message and its place, without any call or result that has lost its other half."""
    errors = pairing_errors(record)
    strays = {error.position for error in errors if error.kind != "unanswered"}
    unanswered = {(error.position, error.call_id) for error in errors}
    for place, message in enumerate(record):
        if place in strays:
            continue
        plain: Message = {"role": message["role"], "content": text_of(message)}
        if message["role"] == "tool":
            plain["tool_call_id"] = message.get("tool_call_id")
        for call in calls_of(message):
            if (place, call["id"]) not in unanswered:
                function = {"name": call_name(call), "arguments": call_arguments(call)}
                kept = {"id": call["id"], "type": "function", "function": function}
                plain.setdefault("tool_calls", []).append(kept)
        yield place, plain
