"""From Responses items to Chat."""

import json
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any

from course_lib.formats.anthropic.blocks import without
from course_lib.formats.responses.items import (
    ARGUMENTS,
    NAMED_CALLS,
    NOTE,
    Item,
    fault_in,
    is_call,
    is_message,
    is_output,
)
from course_lib.messages.read import calls_of, text_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.messages.validation import MessageError


def from_responses(items: Sequence[Any] | str, instructions: str | None = None) -> History:
    """The same conversation in the Chat format. `to_responses` gives it back as it was.

    `items` is a request's `input`. It may hold the SDK's objects, from `response.output`.
    """
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    if not isinstance(items, list | tuple):
        raise MessageError(f"input must be a list, not {type(items).__name__}")
    if not isinstance(instructions, str | None):
        raise MessageError(f"instructions must be text, not {type(instructions).__name__}")
    plain = [
        item.model_dump(exclude_unset=True) if hasattr(item, "model_dump") else deepcopy(item)
        for item in items
    ]
    for index, item in enumerate(plain):
        if fault := fault_in(item):
            raise MessageError(f"input[{index}] {fault}")
    opening = [{"role": "system", "content": instructions}] if instructions else []
    return opening + _results_first(list(_messages(plain)))


def _is_the_models(item: Item) -> bool:
    return item["role"] == "assistant" if is_message(item) else not is_output(item)


def _messages(items: list[Item]) -> Iterator[Message]:
    for is_reply, run in groupby(items, key=_is_the_models):
        if is_reply:
            yield _reply(list(run))
        else:
            yield from (result_of(item) if is_output(item) else _said(item) for item in run)


def _said(item: Item) -> Message:
    message: Message = {key: item[key] for key in ("role", "content") if key in item}
    fields = without(item, "role", "content")
    # The note also tells a system item from the request's instructions.
    return message | {NOTE: {"fields": fields}} if fields or item["role"] == "system" else message


def result_of(item: Item) -> Message:
    output = item.get("output")
    note: dict[str, Any] = {}
    if not isinstance(output, str | list | None):
        output, note["wrapped"] = [output], True
    fields = without(item, "call_id", *(() if output is None else ("output",)))
    if fields != {"type": "function_call_output"} or output is None:
        note["fields"] = fields
    message = {"role": "tool", "tool_call_id": item["call_id"], "content": output}
    return message | {NOTE: note} if note else message


def call_of(item: Item) -> ToolCall:
    kind = item["type"]
    if kind in NAMED_CALLS:
        function = {"name": item.get("name"), "arguments": item.get(ARGUMENTS[kind])}
        fields = without(item, "call_id", "name", ARGUMENTS[kind])
    else:
        arguments = json.dumps(item.get(ARGUMENTS[kind], item.get("actions")), ensure_ascii=False)
        function = {"name": kind.removesuffix("_call"), "arguments": arguments}
        fields = without(item, "call_id")
    call = {"id": item["call_id"], "type": "function", "function": function}
    return call if fields == {"type": "function_call"} else call | {NOTE: {"fields": fields}}


def reasoning_of(item: Item) -> str:
    """The text that can be read. The rest is encrypted, or stays on the server."""
    fields = (item.get("content"), item.get("summary"))
    texts = (text_of({"content": each}) for each in fields if isinstance(each, str | list))
    return next(filter(None, texts), "")


def _reply(run: list[Item]) -> Message:
    parts: list[Any] = []
    layout: list[dict[str, Any]] = []
    for item in run:
        if item.get("type") == "reasoning":
            layout.append({"reasoning": item})
        elif is_call(item):
            layout.append({"call": item["call_id"]})
        elif not is_message(item):
            layout.append({"kept": item.get("type")})
            parts.append(item)
        elif isinstance(content := item.get("content"), str):
            layout.append({"message": without(item, "content"), "parts": 1, "string": True})
            parts.append({"type": "text", "text": content})
        else:
            fields = without(item, "content") if content else item
            layout.append({"message": fields, "parts": len(content or [])})
            parts += content or []
    is_string = len(parts) == 1 and any(slot.get("string") for slot in layout)
    reply: Message = {
        "role": "assistant",
        "content": parts[0]["text"] if is_string else parts or None,
    }
    if calls := [call_of(item) for item in run if is_call(item)]:
        reply["tool_calls"] = calls
    if thought := "".join(reasoning_of(item) for item in run if item.get("type") == "reasoning"):
        reply["reasoning_content"] = thought
    is_bare = run[0].keys() == {"role", "content"} and is_string and reply["content"]
    if not all(map(is_call, run[1:] if is_bare else run)):
        reply[NOTE] = {"layout": layout}
    return reply


def _results_first(messages: History) -> History:
    """Chat lets nothing come between a call and its result, and Responses does."""
    groups: list[History] = []
    waiting: dict[str, int] = {}
    for message in messages:
        place = waiting.pop(message["tool_call_id"], None) if message["role"] == "tool" else None
        if place is None:
            waiting |= {call["id"]: len(groups) for call in calls_of(message)}
            groups.append([message])
            continue
        if late := sum(map(len, groups[place + 1 :])):
            message.setdefault(NOTE, {})["late"] = late
        groups[place].append(message)
    return [message for group in groups for message in group]
