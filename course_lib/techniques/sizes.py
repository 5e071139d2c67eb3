"""The size of a real request: all that it sends, and what the provider reported (chapter 07)."""

import base64
import io
import json
import math
from functools import lru_cache
from typing import Any

from course_lib.messages.read import is_image, parts_of, text_of, thinking_of, type_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_messages
from course_lib.techniques.tokens import count_tokens, estimate_tokens, message_tokens

# Anthropic's rule. Providers shrink a larger image until it costs about the maximum.
PIXELS_PER_TOKEN = 750
MAX_IMAGE_TOKENS = 1_600
MIN_IMAGE_TOKENS = 85  # What OpenAI charges for an image with "detail": "low".
# These two are only guesses, which `engine.observe` corrects.
FILE_BYTES_PER_TOKEN = 50  # For a PDF or a recording.
ENCRYPTED_CHARS_PER_TOKEN = 8
# Fields that go to the model, and that `message_tokens` does not read.
OTHER_FIELDS = ("function_call", "refusal", "audio", "reasoning_details", "thinking_blocks")
_COMMON_FIELDS = frozenset(["role", "content", "tool_calls", "tool_call_id", "name"])


def whole_tokens(message: Message) -> int:
    """The estimate for a message with any content. Nothing that is sent counts as free."""
    tokens = message_tokens(message)
    parts = parts_of(message)
    if not parts and message.keys() <= _COMMON_FIELDS:
        return tokens
    tokens += estimate_tokens(thinking_of(message)) + sum(map(_part_tokens, parts))
    tokens += sum(image_tokens(data) for data in message.get("images") or [])  # Ollama's field.
    for slot in (message.get("responses") or {}).get("layout", []):  # See `from_responses`.
        sealed = slot.get("reasoning", {}).get("encrypted_content") or ""
        tokens += len(sealed) // ENCRYPTED_CHARS_PER_TOKEN
    return tokens + sum(_json_tokens(message[name]) for name in OTHER_FIELDS if message.get(name))


def image_tokens(data: object) -> int:
    """For an image in base64 or a data URL. One whose size cannot be read costs the maximum."""
    pixels = _pixels(data) if isinstance(data, str) else None
    if pixels is None:
        return MAX_IMAGE_TOKENS
    return min(max(math.ceil(pixels / PIXELS_PER_TOKEN), MIN_IMAGE_TOKENS), MAX_IMAGE_TOKENS)


def _part_tokens(part: Any) -> int:
    if type_of(part) in ("text", "thinking") or text_of({"content": [part]}):
        return 0  # Counted already.
    if is_image(part):
        source = part.get("image_url") or part.get("source") or part
        fields = source if isinstance(source, dict) else {"url": source}
        if "low" in (part.get("detail"), fields.get("detail")):
            return MIN_IMAGE_TOKENS
        return image_tokens(fields.get("url") or fields.get("data") or fields.get("base64"))
    is_file = type_of(part) in ("file", "input_file", "input_audio", "document")
    if is_file and type_of(part.get("source")) not in ("text", "content"):
        size = len(json.dumps(part, default=str)) * 3 // 4  # Base64 makes 4 bytes of 3.
        return max(size // FILE_BYTES_PER_TOKEN, MAX_IMAGE_TOKENS)
    return _json_tokens(part)


def _json_tokens(value: object) -> int:
    return estimate_tokens(json.dumps(value, ensure_ascii=False, default=str))


@lru_cache(maxsize=16)  # A compaction measures the same message many times.
def _pixels(data: str) -> int | None:
    from PIL import Image  # Here, so that `import course_lib` loads no other package.

    try:
        # Opening reads the header and leaves the picture itself alone.
        with Image.open(io.BytesIO(base64.b64decode(data.rpartition("base64,")[2]))) as image:
            return image.width * image.height
    except (ValueError, OSError, Image.DecompressionBombError):
        return None


def context_tokens(
    messages: History,
    usage: dict[str, object] | None = None,
    tools: list[dict[str, object]] | None = None,
) -> int:
    """Return the size of a request. `usage` is what came with the last assistant message."""
    check_messages(messages)
    if usage is not None and not isinstance(usage, dict):
        raise TypeError(f"usage must be the provider's dict or None, not {type(usage).__name__}")
    for name, count in (usage or {}).items():
        if name.endswith("_tokens") and not isinstance(count, int | None):
            raise TypeError(f"usage[{name!r}] must be a whole number or None, got {count!r}")
    ### BEGIN SOLUTION
    import json

    if usage is None:
        schemas = json.dumps(tools, ensure_ascii=False) if tools else ""
        return count_tokens(messages) + estimate_tokens(schemas)

    if "prompt_tokens" in usage:
        parts = ["prompt_tokens", "completion_tokens"]
    elif "input_tokens" in usage:
        parts = ["input_tokens", "output_tokens"]
        parts += ["cache_read_input_tokens", "cache_creation_input_tokens"]  # Anthropic only.
    else:
        raise ValueError(f"usage has no prompt_tokens or input_tokens, only {list(usage)}")
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    if not replies:
        raise ValueError("usage was given, but messages holds no reply that it could belong to")
    # The provider has counted everything up to its last reply. We estimate only what follows.
    reported = sum(count for count in map(usage.get, parts) if isinstance(count, int))
    return reported + count_tokens(messages[replies[-1] + 1 :])
    ### END SOLUTION
