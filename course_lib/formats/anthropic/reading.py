"""From Anthropic's format to Chat."""

import json
from copy import deepcopy
from itertools import groupby
from typing import Any

from course_lib.formats.anthropic.blocks import NOTE, Block, well_formed, without
from course_lib.messages.read import calls_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.messages.validation import MessageError


def from_anthropic(messages: list[Message], system: str | list[Block] | None = None) -> History:
    """The same conversation in the Chat format. `to_anthropic` gives it back as it was.

    Consecutive assistant messages become one, as they do on Anthropic's server.
    """
    if not isinstance(messages, list | tuple):
        raise MessageError(f"messages must be a list, not {type(messages).__name__}")
    if not isinstance(system, str | list | None):
        raise MessageError(f"system must be text or a list of blocks, not {type(system).__name__}")
    for index, message in enumerate(messages):
        if fault := fault_in(message):
            raise MessageError(f"messages[{index}] {fault}")
    history: History = [{"role": "system", "content": deepcopy(system)}] if system else []
    for role, run in groupby(deepcopy(messages), key=lambda message: message["role"]):
        if role == "assistant":
            history.append(_assistant(list(run)))
            continue
        for index, message in enumerate(run):
            first, *rest = _user(message)
            if index or role == "system" or without(message, "role", "content"):
                _note(first, starts=[_start(message, 0)])
            history += [first, *rest]
    seen: set[str] = set()
    for call in (call for message in history for call in calls_of(message)):
        _note(call, keep_id=call["id"] in seen or call["id"] != well_formed(call["id"]))
        seen.add(call["id"])
    return history


def fault_in(message: object) -> str | None:
    """What keeps this from being one of Anthropic's messages, if anything does."""
    if not isinstance(message, dict):
        return f"must be a dict, not {type(message).__name__}"
    role, content = message.get("role"), message.get("content")
    if role not in ("user", "assistant", "system"):
        return f"has the role {role!r}, and Anthropic's are user, assistant and system"
    if not isinstance(content, str | list):
        return f"has content of type {type(content).__name__}; use text or a list of blocks"
    for index, block in enumerate(_blocks(message)):
        if not isinstance(block, dict):
            return f"has a block that is not a dict in content[{index}]"
        if block.get("type") in ("tool_use", "tool_result"):
            key, owner = _PAIRED[block["type"]]
            if not isinstance(block.get(key), str):
                return f"has no text {key!r} in content[{index}]"
            if role != owner:
                return f"has a {block['type']} in content[{index}], which needs the role {owner!r}"
            if not isinstance(block.get("content"), str | list | None):
                return f"has a result that is neither text nor a list in content[{index}]"
    return None


_PAIRED = {"tool_use": ("id", "assistant"), "tool_result": ("tool_use_id", "user")}


def _blocks(message: Message) -> list[Block]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _note(target: dict[str, Any], **entries: object) -> None:
    if kept := {key: value for key, value in entries.items() if value}:
        target.setdefault(NOTE, {}).update(kept)


def _start(message: Message, at: int) -> dict[str, Any]:
    fields = without(message, "role", "content")
    return {"at": at, "fields": fields, "string": isinstance(message["content"], str)}


def _assistant(run: list[Message]) -> Message:
    blocks: list[Block] = []
    starts = []
    for message in run:
        starts.append(_start(message, len(blocks)))
        blocks += _blocks(message)
    places = [index for index, block in enumerate(blocks) if block.get("type") == "tool_use"]
    parts = [block for block in blocks if block.get("type") != "tool_use"]
    plain = len(run) == 1 and starts[0]["string"]
    reply: Message = {"role": "assistant", "content": run[0]["content"] if plain else parts or None}
    if places:
        if blocks[-1].get("type") == "tool_use" and blocks[-1].get("cache_control"):
            reply["cache_control"] = blocks[-1].pop("cache_control")  # For place_breakpoints.
        reply["tool_calls"] = [_call(blocks[place]) for place in places]
        _note(reply, calls=places[0] < len(parts) and places)
    _note(reply, starts=(len(run) > 1 or starts[0]["fields"]) and starts)
    return reply


def _call(block: Block) -> ToolCall:
    arguments = json.dumps(block.get("input", {}), ensure_ascii=False)
    function = {"name": block.get("name"), "arguments": arguments}
    call = {"id": block["id"], "type": "function", "function": function}
    _note(call, fields=without(block, "type", "id", "name", "input"))
    return call


def _user(message: Message) -> History:
    role, content = message["role"], message["content"]
    if isinstance(content, str) or not content:
        return [{"role": role, "content": content}]
    history: History = []
    for are_results, run in groupby(content, key=lambda b: b.get("type") == "tool_result"):
        blocks = list(run)
        history += map(_result, blocks) if are_results else [{"role": role, "content": blocks}]
    return history


def _result(block: Block) -> Message:
    names = ("content", "is_error", "cache_control")
    shared: Message = {name: block[name] for name in names if block.get(name) is not None}
    result = {"role": "tool", "tool_call_id": block["tool_use_id"], "content": None, **shared}
    _note(result, fields=without(block, "type", "tool_use_id", *shared))
    return result
