"""What a model reports having read and written (chapter 07)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from course_lib.messages.read import copy_of


class Usage(NamedTuple):
    """`input_tokens` is the whole prompt. The two cache counts are parts of it, not extras."""

    input_tokens: int
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0


# Gemini's, Ollama's and Bedrock's names, which differ from the others only in spelling.
_SPELLINGS = {
    "promptTokenCount": "prompt_tokens",
    "prompt_token_count": "prompt_tokens",
    "candidatesTokenCount": "completion_tokens",
    "candidates_token_count": "completion_tokens",
    "cachedContentTokenCount": "prompt_cache_hit_tokens",
    "cached_content_token_count": "prompt_cache_hit_tokens",
    "prompt_eval_count": "prompt_tokens",
    "eval_count": "completion_tokens",
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cacheReadInputTokens": "cache_read_input_tokens",
    "cacheWriteInputTokens": "cache_creation_input_tokens",
}


def read_usage(usage: object) -> Usage:
    """Read a response's `usage`, as a dict or as an SDK's object.

    It knows OpenAI Chat and Responses, Anthropic, DeepSeek, Gemini, Bedrock and Ollama.
    """
    if isinstance(usage, Usage):
        return usage
    fields = copy_of(usage)
    if not isinstance(fields, Mapping):
        raise TypeError(
            f"usage must be a dict, a Usage or an SDK's usage object, not {type(usage).__name__}"
        )
    return _read({_SPELLINGS.get(name) or name: value for name, value in fields.items()})


def _read(usage: Mapping[str, Any]) -> Usage:
    chat = usage.get("prompt_tokens") is not None
    name = "prompt_tokens" if chat else "input_tokens"
    if usage.get(name) is None:
        raise ValueError(f"usage has no prompt_tokens or input_tokens (its keys are {list(usage)})")
    prompt = _count(usage, name)
    output = _count(usage, "completion_tokens" if chat else "output_tokens")
    output += _count(usage, "thoughtsTokenCount")  # Only Gemini counts reasoning apart.
    read = _count(usage, "cache_read_input_tokens")
    written = _count(usage, "cache_creation_input_tokens")

    details = usage.get(f"{name}_details") or {}
    if not isinstance(details, Mapping):
        raise ValueError(f"{name}_details must be a dict, not {type(details).__name__}")
    if not chat and not details:  # Anthropic: input_tokens is only what the cache did not touch.
        return Usage(prompt + read + written, output, read, written)

    # A gateway may give one count under several providers' names, so these are never added up.
    read = _count(details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens") or read
    written = _count(details, "cache_write_tokens") or written
    if read + written > prompt:
        raise ValueError(
            f"{name} is {prompt:,}, so it cannot include the {read + written:,} tokens that were "
            "read from the cache or written to it"
        )
    return Usage(prompt, output, read, written)


def _count(fields: Mapping[str, Any], name: str) -> int:
    value = fields.get(name)
    if value is None:  # SDKs write None for a count that the server left out.
        return 0
    if type(value) is not int or value < 0:
        raise ValueError(f"{name} must be a whole number of tokens, got {value!r}")
    return value
