"""Reading a message's text, calls, images and reasoning, in any of their allowed forms."""

import json
from typing import Any

from course_lib.messages.types import Message, ToolCall


def text_of(message: Message) -> str:
    """The message's text. Content may be a string, None, or a list of parts such as images."""
    content = message.get("content")
    if isinstance(content, list):
        return "".join(_part_text(part) for part in content)
    return content or ""


def _part_text(part: object) -> str:
    text = part.get("text", part.get("refusal")) if isinstance(part, dict) else part
    return text if isinstance(text, str) else ""


def calls_of(message: Message) -> list[ToolCall]:
    # SDKs write "tool_calls": None on a message that makes no call.
    return message.get("tool_calls") or []


def call_name(call: ToolCall) -> str:
    return str((call.get("function") or call.get("custom") or {}).get("name") or "")


def call_arguments(call: ToolCall) -> str:
    """A call's arguments as the text that is sent. Some servers hand them over already parsed."""
    body = call.get("function") or call.get("custom") or {}
    arguments = body.get("arguments", body.get("input"))
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)


def as_transcript(messages: list[Message]) -> str:
    """The messages as plain text, the form in which a summarising model is given them."""
    lines = []
    for message in messages:
        if text := text_of(message):
            lines.append(f"{message['role']}: {text}")
        lines += [f"assistant calls {call_name(c)}({call_arguments(c)})" for c in calls_of(message)]
    return "\n".join(lines)


IMAGE_CLEARED = "[Cleared: old image]"


def parts_of(message: Message) -> list[Any]:
    """The content's parts. Content that is a string or None has none."""
    content = message.get("content")
    return content if isinstance(content, list) else []


def type_of(part: object) -> object:
    return part.get("type") if isinstance(part, dict) else None


def is_image(part: object) -> bool:
    """True of an image in the Chat, Responses or Anthropic format."""
    return type_of(part) in ("image_url", "input_image", "image")


def has_images(message: Message) -> bool:
    return any(map(is_image, parts_of(message)))


def without_images(message: Message) -> Message:
    """The message with a short placeholder in the place of each image."""
    if not has_images(message):
        return message
    parts = parts_of(message)
    content = [{"type": "text", "text": IMAGE_CLEARED} if is_image(p) else p for p in parts]
    return {**message, "content": content}


def has_provider_summary(message: Message) -> bool:
    """True if the provider compacted the history here. An empty block is a failed attempt."""
    return isinstance(content := message.get("content"), list) and any(
        type_of(part) == "compaction" and (part.get("content") or part.get("encrypted_content"))
        for part in content
    )


# Servers differ in the name, and some send one text under two of these names.
REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")


def is_thinking(part: object) -> bool:
    """True of the content blocks that Anthropic signs."""
    return isinstance(part, dict) and part.get("type") in ("thinking", "redacted_thinking")


def has_thinking(message: Message) -> bool:
    content = message.get("content")
    return isinstance(content, list) and any(map(is_thinking, content))


def without_thinking(message: Message) -> Message:
    """Remove its thinking blocks. DeepSeek's `reasoning_content` is not signed, and stays."""
    if not has_thinking(message):
        return message
    return {**message, "content": [p for p in message["content"] if not is_thinking(p)] or ""}


def thinking_of(message: Message) -> str:
    """The reasoning that can be read: thinking blocks, and DeepSeek's or Ollama's field."""
    parts = message["content"] if has_thinking(message) else []
    texts = [part.get("thinking") for part in parts if is_thinking(part)]
    texts.append(next(filter(None, map(message.get, REASONING_FIELDS)), None))
    return "".join(text for text in texts if isinstance(text, str))


def copy_of(value: Any) -> Any:
    """A deep copy of JSON-like data, in which an SDK's objects have become dicts.

    It is several times faster than `copy.deepcopy`.
    """
    if type(value) is str or value is None:
        return value
    if isinstance(value, dict):
        copy = dict(value)
        for key, item in value.items():
            if type(item) is not str and item is not None:
                copy[key] = copy_of(item)
        return copy
    if isinstance(value, list):
        return list(map(copy_of, value))
    if hasattr(value, "model_dump"):  # The official SDKs use pydantic.
        return value.model_dump(mode="json", exclude_none=True, by_alias=True)
    return value
