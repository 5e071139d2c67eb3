"""Anthropic's content blocks, and how to make them from Chat's parts and calls."""

import json
import re
from base64 import b64encode
from typing import Any
from urllib.parse import unquote_to_bytes

from course_lib.messages.read import call_arguments, is_thinking
from course_lib.messages.types import ToolCall

Block = dict[str, Any]
NOTE = "anthropic"

_DATA_URL = re.compile(r"data:([^;,]*)([^,]*),(.*)", re.DOTALL | re.IGNORECASE)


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
