"""Conversion between Anthropic's Messages format and the Chat format that the library uses.

A `tool_use` block becomes a tool call and a `tool_result` block a tool message. Every other block
stays as it is, as a part of the content. What Chat has no place for is kept in a note under the
key "anthropic", which is there only where it is needed:

    fields   on a call or a result: the other fields of its block
    keep_id  on a call: its id came repeated or ill-formed, and goes back as it came
    calls    on an assistant message: the places of its calls among its blocks, if not the last
    starts   where Anthropic's messages began, if the roles do not show it: for each, the block
             that it is `at`, its other `fields`, and whether its content was a `string`
"""

import json
import re
from base64 import b64encode
from collections import Counter
from copy import deepcopy
from itertools import groupby
from typing import Any
from urllib.parse import unquote_to_bytes

from course_lib.messages.read import call_arguments, call_name, calls_of, copy_of, is_thinking
from course_lib.messages.types import INSTRUCTION_ROLES, History, Message, ToolCall
from course_lib.messages.validation import MessageError, check_messages

Block = dict[str, Any]
NOTE = "anthropic"
EMPTY = "[empty]"

_DATA_URL = re.compile(r"data:([^;,]*)([^,]*),(.*)", re.DOTALL | re.IGNORECASE)
_PAIRED = {"tool_use": ("id", "assistant"), "tool_result": ("tool_use_id", "user")}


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
    for role, run in groupby(map(copy_of, messages), key=lambda message: message["role"]):
        if role == "assistant":
            history.append(_assistant(list(run)))
            continue
        for index, message in enumerate(run):
            first, *rest = _user(message)
            if index or role == "system" or without(message, "role", "content"):
                _add_note(first, starts=[_start(message, 0)])
            history += [first, *rest]
    seen: set[str] = set()
    for call in (call for message in history for call in calls_of(message)):
        _add_note(call, keep_id=call["id"] in seen or call["id"] != well_formed(call["id"]))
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
    for index, block in enumerate(_saved_blocks(message)):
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


def _saved_blocks(message: Message) -> list[Block]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _add_note(target: dict[str, Any], **entries: object) -> None:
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
        blocks += _saved_blocks(message)
    places = [index for index, block in enumerate(blocks) if block.get("type") == "tool_use"]
    parts = [block for block in blocks if block.get("type") != "tool_use"]
    plain = len(run) == 1 and starts[0]["string"]
    reply: Message = {"role": "assistant", "content": run[0]["content"] if plain else parts or None}
    if places:
        if blocks[-1].get("type") == "tool_use" and blocks[-1].get("cache_control"):
            reply["cache_control"] = blocks[-1].pop("cache_control")  # For place_breakpoints.
        reply["tool_calls"] = [_call(blocks[place]) for place in places]
        _add_note(reply, calls=places[0] < len(parts) and places)
    _add_note(reply, starts=(len(run) > 1 or starts[0]["fields"]) and starts)
    return reply


def _call(block: Block) -> ToolCall:
    arguments = json.dumps(block.get("input", {}), ensure_ascii=False)
    function = {"name": block.get("name"), "arguments": arguments}
    call = {"id": block["id"], "type": "function", "function": function}
    _add_note(call, fields=without(block, "type", "id", "name", "input"))
    return call


def _user(message: Message) -> History:
    role, content = message["role"], message["content"]
    if isinstance(content, str) or not content:
        return [{"role": role, "content": content}]
    history: History = []
    for are_results, run in groupby(content, key=lambda b: b.get("type") == "tool_result"):
        blocks = list(run)
        history += (
            map(_result_message, blocks) if are_results else [{"role": role, "content": blocks}]
        )
    return history


def _result_message(block: Block) -> Message:
    names = ("content", "is_error", "cache_control")
    shared: Message = {name: block[name] for name in names if block.get(name) is not None}
    result = {"role": "tool", "tool_call_id": block["tool_use_id"], "content": None, **shared}
    _add_note(result, fields=without(block, "type", "tool_use_id", *shared))
    return result


def to_anthropic(history: History) -> tuple[str | list[Block] | None, list[Message]]:
    """The `system` and `messages` of a request. `system` is None if there is no system prompt.

    Neighbours of one role are joined, so a call's results arrive in one message. A system message
    in mid-conversation is sent as the user's. Chat's own fields, such as `name`, are left out.
    """
    check_messages(history)
    history = deepcopy(list(history))
    head = 0
    while head < len(history) and _is_system_prompt(history[head]):
        head += 1
    ids = _Ids()
    turns: list[Message] = []
    for message in history[head:]:
        _extend(turns, message, _blocks(message, ids))
    return _system(history[:head]), turns


def _note(owner: dict[str, Any], name: str) -> Any:
    return (owner.get(NOTE) or {}).get(name)


def _is_system_prompt(message: Message) -> bool:
    return message["role"] in INSTRUCTION_ROLES and not _note(message, "starts")


def _system(messages: History) -> str | list[Block] | None:
    blocks: list[Block] = []
    for message in messages:
        blocks += blocks_of(message.get("content"))
        mark_last(blocks, message.get("cache_control"))
    if len(messages) == 1 and isinstance(messages[0].get("content"), str):
        return _shortened(blocks) or None
    return blocks or None


def _shortened(blocks: list[Block]) -> str | list[Block]:
    """As a string, where that loses nothing."""
    is_bare = len(blocks) == 1 and blocks[0].keys() == {"type", "text"}
    return str(blocks[0]["text"]) if is_bare else blocks


class _Ids:
    """Makes ids unique and well formed. Each depends only on earlier ones, so the cache holds."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._uses: Counter[str] = Counter()
        self.waiting: dict[str, list[str]] = {}

    def for_call(self, call: ToolCall) -> str:
        old, keep = call["id"], _note(call, "keep_id")
        new = stem = str(old) if keep else well_formed(old)
        while new in self._taken and not keep:
            self._uses[stem] += 1
            new = f"{stem}_{self._uses[stem] + 1}"
        self._taken.add(new)
        self.waiting.setdefault(old, []).append(new)
        return new

    def for_result(self, old: str) -> str:
        return self.waiting[old].pop(0) if self.waiting.get(old) else well_formed(old)


def _blocks(message: Message, ids: _Ids) -> list[Block]:
    if message["role"] == "tool":
        return [_result(message, ids.for_result(message.get("tool_call_id") or ""))]
    blocks = blocks_of(message.get("content") or message.get("refusal"))
    if message["role"] != "assistant":
        # Leaving out the user's turn would ask the model to continue its own last reply.
        return blocks or blocks_of(EMPTY if message["role"] == "user" else None)
    ids.waiting.clear()
    calls = calls_of(message)
    places = _note(message, "calls") or []
    for index, call in enumerate(calls):
        block = {"type": "tool_use", "id": ids.for_call(call), "name": call_name(call)}
        fields = {"input": input_of(call), **(_note(call, "fields") or {})}
        blocks.insert(places[index] if len(places) == len(calls) else len(blocks), block | fields)
    return blocks


def _result(message: Message, call_id: str) -> Block:
    block = {"type": "tool_result", "tool_use_id": call_id, **(_note(message, "fields") or {})}
    if (content := message.get("content")) is not None:
        block["content"] = content if isinstance(content, str) else blocks_of(content)
    if message.get("is_error") is not None:
        block["is_error"] = message["is_error"]
    return block


def _extend(turns: list[Message], message: Message, blocks: list[Block]) -> None:
    """Add the blocks to the last turn if it has their role, unless the note says otherwise."""
    mark_last(blocks, message.get("cache_control"))
    starts = _note(message, "starts")
    is_own = message["role"] == "assistant" or (message["role"] == "system" and starts)
    role = message["role"] if is_own else "user"
    if not starts and turns and turns[-1]["role"] == role and blocks:
        if isinstance(turns[-1]["content"], str):
            turns[-1]["content"] = blocks_of(turns[-1]["content"])
        turns[-1]["content"] += blocks
        return
    starts = starts or [{"at": 0, "fields": {}, "string": isinstance(message.get("content"), str)}]
    ends = [start["at"] for start in starts[1:]] + [len(blocks)]
    for start, end in zip(starts, ends, strict=True):
        if own := blocks[start["at"] : end]:
            content = _shortened(own) if start["string"] else own
            turns.append({"role": role, "content": content, **start["fields"]})


def without(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in names}


def well_formed(call_id: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call_id) or "call"


def blocks_of(content: str | list[Any] | None) -> list[Block]:
    """Chat content as blocks, less blank text, which Anthropic refuses."""
    parts = content if isinstance(content, list) else [content or ""]
    blocks = [_block(part) for part in parts]
    # Between cited passages, a block of white space is a part of the prose.
    cited = any(block.get("citations") for block in blocks if block.get("type") == "text")

    def is_blank(block: Block) -> bool:
        text = str(block.get("text") or "")
        return block.get("type") == "text" and not (text if cited else text.strip())

    return [block for block in blocks if not is_blank(block)]


def _block(part: object) -> Block:
    match part:
        case {"type": "refusal", "refusal": text}:
            block = {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            block = {"type": "image", "source": _source(url)}
        case {"type": "file", "file": {"file_data": str(url)}} if _DATA_URL.match(url):
            block = {"type": "document", "source": _source(url)}
        case dict():
            return dict(part)
        case _:
            return {"type": "text", "text": part if isinstance(part, str) else ""}
    mark = part.get("cache_control") if isinstance(part, dict) else None
    return {**block, "cache_control": mark} if mark else block


def _source(url: str) -> dict[str, str]:
    if not (found := _DATA_URL.match(url)):
        return {"type": "url", "url": url}
    kind, options, data = found.groups()
    if "base64" not in options.lower():
        data = b64encode(unquote_to_bytes(data)).decode()
    kind = kind.lower().replace("image/jpg", "image/jpeg")
    return {"type": "base64", "media_type": kind, "data": data}


def input_of(call: ToolCall) -> dict[str, Any]:
    """Anthropic takes only an object, so any other arguments are wrapped in one, as text."""
    text = call_arguments(call)
    try:
        parsed = json.loads(text.strip() or "{}")
        json.dumps(parsed, allow_nan=False)  # Python reads NaN, which JSON does not have.
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"arguments": text}


def mark_last(blocks: list[Block], mark: object) -> None:
    """Put a cache breakpoint on the last block that can take one."""
    if mark and (block := next((b for b in reversed(blocks) if not is_thinking(b)), None)):
        block["cache_control"] = mark
