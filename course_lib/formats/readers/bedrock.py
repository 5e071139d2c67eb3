"""Amazon Bedrock's Converse format. It is Anthropic's with other names, and has the same rule."""

from dataclasses import replace
from typing import Any

from course_lib.formats.readers import anthropic
from course_lib.formats.source import Json, Reader, Source, as_text, obj, seq, text
from course_lib.formats.transcript import Transcript

_BLOCKS = {"toolUse", "toolResult", "reasoningContent", "cachePoint"}


def recognises(source: Source) -> bool:
    if any(part.keys() & _BLOCKS for part in source.parts):
        return True
    signs = source.body.keys() & {"modelId", "inferenceConfig", "toolConfig"}
    return source.part_types == {""} and bool(signs or "stopReason" in source.response)


def _blocks(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return [_block(block) for block in content if "cachePoint" not in obj(block)]


def _block(block: Any) -> Any:
    match block:
        case {"text": str(said)} | {"guardContent": {"text": {"text": str(said)}}}:
            return {"type": "text", "text": said}
        case {"json": value}:
            return {"type": "text", "text": as_text(value)}
        case {"toolUse": dict(use)}:
            return {**use, "type": use.get("type") or "tool_use", "id": use.get("toolUseId")}
        case {"toolResult": dict(result)}:
            content = _blocks(result.get("content"))
            return {
                "type": "tool_result",
                "tool_use_id": result.get("toolUseId"),
                "content": content,
            }
        case {"reasoningContent": {"reasoningText": {"text": thought}}}:
            return {"type": "thinking", "thinking": thought}
    return block


def _mark_server_tools(messages: list[Json]) -> None:
    """A tool that runs on the server has its result in the model's own message."""
    for message in (each for each in messages if each.get("role") == "assistant"):
        blocks = list(map(obj, seq(message["content"])))
        calls = {text(block.get("id")): block for block in blocks}
        for block in blocks:
            if block.get("type") == "tool_result" and text(block.get("tool_use_id")) in calls:
                calls[text(block.get("tool_use_id"))]["type"] = "server_tool_use"
                block["type"] = "server_tool_result"


def read(source: Source) -> list[Transcript]:
    body: Json = {
        **source.body,
        "system": _blocks(source.body.get("system")),
        "tools": obj(source.body.get("toolConfig")).get("tools"),
    }
    entries = [(line, {**m, "content": _blocks(m.get("content"))}) for line, m in source.entries]
    _mark_server_tools([message for _, message in entries])
    (found,) = anthropic.read(replace(source, body=body, entries=entries), "bedrock")
    return [replace(found, items=source.values)]


READER = Reader("Bedrock Converse", recognises, read)
