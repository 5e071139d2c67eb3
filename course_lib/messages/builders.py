"""Shorthand for writing a history by hand."""

import json
from typing import Any

from course_lib.messages.types import Message, ToolCall


def system(text: str) -> Message:
    return {"role": "system", "content": text}


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str | None = None, *calls: ToolCall) -> Message:
    """A reply of the model: its text, and the calls that it makes."""
    message: Message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = list(calls)
    return message


def tool_call(call_id: str, name: str = "read_file", /, **arguments: Any) -> ToolCall:
    encoded = json.dumps(arguments, ensure_ascii=False)
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": encoded}}


def call(*call_ids: str) -> Message:
    """An assistant message that makes one call for each id, and says nothing."""
    return assistant(None, *map(tool_call, call_ids))


def result(call_id: str, text: str = "ok") -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": text}
