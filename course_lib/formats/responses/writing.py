"""From Chat to Responses items."""

from copy import deepcopy
from typing import Any

from course_lib.formats.responses.items import ARGUMENTS, NAMED_CALLS, NOTE, Item
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.messages.validation import check_messages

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
        return _reply(message)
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


def _reply(message: Message) -> list[Item]:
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
