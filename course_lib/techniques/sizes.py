"""The size of a real request: all that it sends, and what the provider reported (chapter 07)."""

import base64
import io
import json
import math
import re
from bisect import bisect_right
from collections import Counter
from functools import lru_cache
from typing import Any

from course_lib.messages.builders import user
from course_lib.messages.read import (
    call_arguments,
    calls_of,
    is_image,
    parts_of,
    text_of,
    thinking_of,
    type_of,
)
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_messages
from course_lib.techniques.tokens import count_tokens, estimate_tokens, message_tokens

# Anthropic's rule: a token for each square of 28 pixels. Its models shrink a larger image until it
# costs the maximum. OpenAI's newer models charge about the same for each pixel.
PATCH_PIXELS = 28
MAX_IMAGE_TOKENS = 4_784
MIN_IMAGE_TOKENS = 85  # What GPT-4o charges for an image with "detail": "low".
MIN_FILE_TOKENS = 1_600
# These two are only guesses, which `engine.observe` corrects.
FILE_BYTES_PER_TOKEN = 50  # For a PDF or a recording.
ENCRYPTED_CHARS_PER_TOKEN = 8
# Fields that go to the model, and that `message_tokens` does not read.
OTHER_FIELDS = ("function_call", "refusal", "audio", "reasoning_details", "thinking_blocks")
_COMMON_FIELDS = frozenset(["role", "content", "tool_calls", "tool_call_id", "name"])

# `estimate_tokens` counts 0.25 for every character that is not Chinese, which is too little for
# most scripts. This is what to add for one character, from each code point up to the next one here.
# `benchmarks/scripts.py` compares the result with real tokenizers.
_EXTRA_TOKENS = {
    0x0080: 1.25,  # Latin letters with accents. Each one tends to split its word.
    0x0370: 0.25,  # Greek, Cyrillic, Armenian, Hebrew, Arabic
    0x0700: 1.75,  # Rare scripts, of which a vocabulary holds little more than the bytes
    0x0900: 0.375,  # The scripts of India and Sri Lanka, and Thai
    0x0B00: 1.0,  # Odia
    0x0B80: 0.375,
    0x0E80: 1.75,  # Lao, Tibetan
    0x1000: 0.375,  # Burmese, Georgian
    0x1100: 1.75,  # Ethiopic and rare scripts
    0x1780: 0.375,  # Khmer
    0x1800: 1.75,
    0x1E00: 0.25,  # Vietnamese
    0x2000: 0.0,  # Dashes and quotation marks, which count as their ASCII forms do
    0x2070: 0.75,  # Arrows and mathematics
    0x2500: 0.0,  # Lines and boxes, which come in long, cheap runs
    0x25A0: 0.75,  # Symbols, Japanese kana and East Asian punctuation
    0x3400: 0.0,  # Chinese, which the estimate covers
    0xA000: 1.75,
    0xAC00: 0.75,  # Korean
    0xD7B0: 1.75,
    0xFE00: 0.75,  # Full-width forms
    0x10000: 3.75,  # Very rare scripts: a token for each byte
    0x1F000: 1.75,  # Emoji
    0x20000: 3.75,
}
_STARTS = list(_EXTRA_TOKENS)
_ASCII_RUN = re.compile(r"[\x00-\x7f]+")


def text_tokens(text: str) -> int:
    """The estimate for a text in any script. For ASCII it is the same as `estimate_tokens`.

    >>> estimate_tokens("안녕하세요"), text_tokens("안녕하세요")
    (2, 6)
    """
    return whole_tokens(user(text))


def whole_tokens(message: Message) -> int:
    """The estimate for all that a message sends: text in any script, calls, images and reasoning.

    >>> photo = {"type": "image_url", "image_url": {"url": "cat.png", "detail": "low"}}
    >>> whole_tokens({"role": "user", "content": [photo, {"type": "text", "text": "Who?"}]})
    86
    """
    tokens = message_tokens(message) + _extra_tokens(text_of(message))
    for call in calls_of(message):
        tokens += _extra_tokens(call_arguments(call))
    parts = parts_of(message)
    if not parts and message.keys() <= _COMMON_FIELDS:
        return tokens
    tokens += text_tokens(thinking_of(message)) + sum(map(_part_tokens, parts))
    tokens += sum(image_tokens(data) for data in message.get("images") or [])  # Ollama's field.
    for slot in (message.get("responses") or {}).get("layout", []):  # See `from_responses`.
        sealed = slot.get("reasoning", {}).get("encrypted_content") or ""
        tokens += len(sealed) // ENCRYPTED_CHARS_PER_TOKEN
    return tokens + sum(_json_tokens(message[name]) for name in OTHER_FIELDS if message.get(name))


def image_tokens(data: object) -> int:
    """For an image in base64 or a data URL. One whose size cannot be read costs the maximum."""
    patches = _patches(data) if isinstance(data, str) else None
    if patches is None:
        return MAX_IMAGE_TOKENS
    return min(max(patches, MIN_IMAGE_TOKENS), MAX_IMAGE_TOKENS)


def _extra_tokens(text: str) -> int:
    """How many tokens `estimate_tokens` misses in `text`."""
    if text.isascii():
        return 0
    extra = 0.0
    for character, count in Counter(_ASCII_RUN.sub("", text)).items():
        start = _STARTS[bisect_right(_STARTS, ord(character)) - 1]
        extra += count * _EXTRA_TOKENS[start]
    return math.ceil(extra)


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
        return max(size // FILE_BYTES_PER_TOKEN, MIN_FILE_TOKENS)
    return _json_tokens(part)


def _json_tokens(value: object) -> int:
    return text_tokens(json.dumps(value, ensure_ascii=False, default=str))


@lru_cache(maxsize=16)  # A compaction measures the same message many times.
def _patches(data: str) -> int | None:
    from PIL import Image  # Here, so that `import course_lib` loads no other package.

    try:
        # Opening reads the header and leaves the picture itself alone.
        with Image.open(io.BytesIO(base64.b64decode(data.rpartition("base64,")[2]))) as image:
            return math.ceil(image.width / PATCH_PIXELS) * math.ceil(image.height / PATCH_PIXELS)
    except (ValueError, OSError, Image.DecompressionBombError):
        return None


def context_tokens(
    messages: History,
    usage: dict[str, object] | None = None,
    tools: list[dict[str, object]] | None = None,
) -> int:
    """Return the size of a request. `usage` is what came with the last assistant message.

    >>> from course_lib import assistant, user
    >>> history = [user("Hi."), assistant("Hello."), user("x" * 40)]
    >>> context_tokens(history, {"prompt_tokens": 100, "completion_tokens": 5})
    115
    """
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
