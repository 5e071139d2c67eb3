"""Conversion between the items of OpenAI's Responses format and Chat messages.

The items that a model made in one go become one assistant message, so nothing that cuts a history
between messages can part a reasoning item from the item that followed it. Calls become tool calls
and their outputs tool messages. Hosted tools and unknown items stay as they are, as parts of the
content. What Chat has no place for is kept in a note under the key "responses":

    layout   on an assistant message: its items in order. Each is a `reasoning` item, a `call` id,
             a `message`'s own fields with its number of `parts`, or the type of a `kept` item
    fields   on any other message, or a call: the other fields of its item
    wrapped  on a result: its output was an object, and is now the content's only part
    late     on a result: how many messages it was moved in front of, to follow its call at once
"""

import json
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any

from course_lib.formats.anthropic import without
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.messages.validation import MessageError, check_messages

Item = dict[str, Any]
NOTE = "responses"

# The calls that the agent must answer, each with the field that holds its arguments.
ARGUMENTS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "computer_call": "action",
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
}
NAMED_CALLS = ("function_call", "custom_tool_call")
_CALLS = tuple(ARGUMENTS)
_OUTPUTS = tuple(f"{kind}_output" for kind in ARGUMENTS)
_ROLES = ("system", "developer", "user", "assistant")


def is_call(item: Item) -> bool:
    return item.get("type") in _CALLS and isinstance(item.get("call_id"), str)


def is_output(item: Item) -> bool:
    return item.get("type") in _OUTPUTS and isinstance(item.get("call_id"), str)


def is_message(item: Item) -> bool:
    return item.get("type") == "message" or (item.get("type") is None and "role" in item)


def is_item(value: dict[str, Any]) -> bool:
    """True of the items that are not messages."""
    kind = value.get("type")
    if "role" in value or not isinstance(kind, str):
        return False
    return kind in ("reasoning", "item_reference") or kind.endswith(("_call", "_output"))


def fault_in(item: object) -> str | None:
    """What keeps this from being an item, if anything does."""
    if not isinstance(item, dict):
        return f"must be a dict, not {type(item).__name__}"
    kind = item.get("type")
    if str(kind).removesuffix("_output") in NAMED_CALLS and not (is_call(item) or is_output(item)):
        return f"is a {kind} with no text 'call_id'"
    if is_message(item):
        if item.get("role") not in _ROLES:
            return f"has the role {item.get('role')!r}, not one of {', '.join(_ROLES)}"
        if not isinstance(item.get("content"), str | list | None):
            return "has content that is neither text nor a list of parts"
    elif not isinstance(kind, str) and "id" not in item:
        return "has neither a 'role' nor a 'type'"
    return None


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
            yield _reply_message(list(run))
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


def _reply_message(run: list[Item]) -> Message:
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


# One grey pixel. The output of a computer call must be a picture, even once it has been cleared.
_BLANK = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81y"
    "tgAAAABJRU5ErkJggg=="
)
_TEXT = ("text", "output_text", "refusal")


def to_responses(history: History) -> tuple[str | None, list[Item]]:
    """The `instructions` and `input` of a request. An opening system message is the first.

    The items are made from what the messages hold now, so a policy's edits are kept. A reasoning
    item whose following item has been removed is left out, because OpenAI would refuse it.
    """
    check_messages(history)
    history = deepcopy(list(history))
    instructions = None
    if history and history[0]["role"] == "system" and NOTE not in history[0]:
        instructions = text_of(history.pop(0))
    for place in reversed(range(len(history))):
        if late := _note(history[place]).get("late"):
            history.insert(place + late, history.pop(place))
    return instructions, [item for message in history for item in _items(message)]


def _note(owner: dict[str, Any]) -> dict[str, Any]:
    return owner.get(NOTE) or {}


def _items(message: Message) -> list[Item]:
    if message["role"] == "assistant":
        return _reply_items(message)
    if message["role"] == "tool":
        return [_output(message)]
    if message["role"] == "function":
        raise ValueError("Responses has no 'function' role; use tool calls and 'tool' messages")
    content = {"content": _content(message["content"], "input")} if "content" in message else {}
    return [{"role": message["role"], **content, **_note(message).get("fields", {})}]


def _content(content: Any, side: str) -> Any:
    return [_part(part, side) for part in content] if isinstance(content, list) else content


def _part(part: Any, side: str) -> Any:
    match part:
        case str(text) | {"type": "text", "text": text}:
            extra: Item = {"annotations": []} if side == "output" else {}
            return {"type": f"{side}_text", "text": text, **extra}
        case {"type": "image_url", "image_url": str(url)}:
            return {"type": "input_image", "image_url": url, "detail": "auto"}
        case {"type": "image_url", "image_url": {"url": url} as image}:
            return {"type": "input_image", "image_url": url, "detail": image.get("detail", "auto")}
        case {"type": "file", "file": dict(file)}:
            return {"type": "input_file", **file}
    return part


def _output(message: Message) -> Item:
    note, content = _note(message), message.get("content")
    fields = note.get("fields", {"type": "function_call_output", "output": ""})
    item = {**fields, "call_id": message.get("tool_call_id")}
    if content is None:
        return item
    is_text = isinstance(content, str) or all(_type(part) == "text" for part in content)
    if is_text and item["type"] == "computer_call_output":
        content = {"type": "computer_screenshot", "image_url": _BLANK}
    elif is_text and content and item["type"] == "shell_call_output":
        outcome = {"type": "exit", "exit_code": 0}
        content = [{"stdout": text_of(message), "stderr": "", "outcome": outcome}]
    elif note.get("wrapped") and not is_text and len(content) == 1:
        content = content[0]
    return {**item, "output": _content(content, "input")}


def _type(part: object) -> object:
    return part.get("type") if isinstance(part, dict) else None


def _call(call: ToolCall) -> Item:
    plain = {"type": "custom_tool_call" if "custom" in call else "function_call"}
    item = {**_note(call).get("fields", plain), "call_id": call["id"]}
    if item["type"] not in NAMED_CALLS:
        return item
    return {**item, "name": call_name(call), ARGUMENTS[item["type"]]: call_arguments(call)}


def _reply_items(message: Message) -> list[Item]:
    layout = _note(message).get("layout", [])
    content = message.get("content")
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    parts = [] if content is None else parts
    calls = list(calls_of(message))
    # If a policy has added or removed parts, their places are lost, so they go by their types.
    intact = len(parts) == sum(slot.get("parts", "kept" in slot) for slot in layout)
    intact = intact and (isinstance(content, list) or not any("kept" in s for s in layout))
    items: list[Item] = []
    thoughts: list[Item] = []
    for slot in layout:
        if "reasoning" in slot:
            thoughts.append(slot["reasoning"])
            continue
        if "call" in slot:
            made = [_call(call) for call in _take(calls, "id", [slot["call"]], 1)]
        elif "kept" in slot:
            made = _take(parts, "type", [slot["kept"]], 1)
        elif intact:
            made = [_message(slot, parts[: slot["parts"]])]
            del parts[: slot["parts"]]
        else:
            taken = _take(parts, "type", _TEXT, len(parts))
            made = [_message(slot, taken)] if taken else []
        items += thoughts + made if made else []
        thoughts = []
    text = text_of({"content": parts})
    added = [{"role": "assistant", "content": text}] if text else []
    return added + items + thoughts + [_call(call) for call in calls]


def _take(values: list[Any], key: str, wanted: Any, most: int) -> list[Any]:
    """Remove and return the first `most` values whose `key` is one of `wanted`."""
    found = [each for each in values if isinstance(each, dict) and each.get(key) in wanted][:most]
    for each in found:
        values.remove(each)
    return found


def _message(slot: dict[str, Any], parts: list[Any]) -> Item:
    if not parts:
        return dict(slot["message"])
    content = text_of({"content": parts}) if slot.get("string") else _content(parts, "output")
    return {**slot["message"], "content": content}
