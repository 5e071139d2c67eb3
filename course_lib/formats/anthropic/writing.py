"""From Chat to Anthropic's format."""

from collections import Counter
from copy import deepcopy
from typing import Any

from course_lib.formats.anthropic.blocks import (
    NOTE,
    Block,
    blocks_of,
    input_of,
    mark_last,
    well_formed,
)
from course_lib.messages.read import call_name, calls_of
from course_lib.messages.types import INSTRUCTION_ROLES, History, Message, ToolCall
from course_lib.messages.validation import check_messages

EMPTY = "[empty]"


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
