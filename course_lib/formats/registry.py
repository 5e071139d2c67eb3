"""Every format that can be read. To add one, write a module in `readers` and list it here."""

from typing import Any

from course_lib.formats.readers import (
    ai_sdk,
    anthropic,
    bedrock,
    chat,
    claude_code,
    codex,
    gemini,
    gemini_cli,
    langchain,
    mini_swe_agent,
    opencode,
    pi,
    pydantic_ai,
    responses,
    swe_agent,
    wrapped,
)
from course_lib.formats.source import Reader, Source, obj
from course_lib.formats.transcript import Transcript, TranscriptError
from course_lib.messages.validation import MessageError

# The first that recognises a source reads it, so the most particular come first.
_AGENTS = (pi, claude_code, codex, opencode, gemini_cli, swe_agent, mini_swe_agent)
_MESSAGES = (pydantic_ai, langchain, ai_sdk, gemini, bedrock, responses, anthropic, chat)
READERS: tuple[Reader, ...] = tuple(module.READER for module in _AGENTS + _MESSAGES)

# Files that people try and that hold no conversation, by a key that gives them away.
_LOOKALIKES = {
    "choices": "responses without their requests",
    "candidates": "responses without their requests",
    "nbformat": "a Jupyter notebook",
    "resourceSpans": "an OpenTelemetry export",
    "mapping": "an export from ChatGPT",
    "chat_messages": "an export from Claude's website",
    "conversations": "a ShareGPT data set",
    "thread_id": "the output of `codex exec --json` (the whole log is in ~/.codex/sessions)",
    "total_cost_usd": "Claude Code's final result (the whole log is in ~/.claude/projects)",
}


def read_source(source: Source) -> list[Transcript]:
    """One transcript, and one more for each subagent in a log."""
    if {"trace", "lines", "names"} <= source.body.keys():
        raise TranscriptError(f"line {source.line}: it is a trace, which `read_traces` opens")
    is_wrapped = wrapped.recognises(source)
    readers = READERS[: len(_AGENTS)] if is_wrapped else READERS
    reader = next((each for each in readers if each.recognises(source)), None)
    if not reader and is_wrapped:
        return wrapped.read(source, read_source)
    try:
        found = list(reader.read(source)) if reader else []
    except (TranscriptError, MessageError) as error:
        place = f"line {source.line}: " * isinstance(error, MessageError)
        looks = f"The file looks like {reader and reader.title}."
        raise TranscriptError(f"{place}{error}. {looks} {_readable()}") from None
    if not any(_holds_something(each) or not each.unread for each in found):
        raise TranscriptError(f"line {source.line}: {refusal(source.values)}")
    return found


def _holds_something(transcript: Transcript) -> bool:
    said = (message.get("content") or message.get("tool_calls") for message in transcript.history)
    return bool(transcript.requests) or any(said)


def _readable() -> str:
    titles = sorted((each.title for each in READERS), key=str.lower)
    return f"These can be read: {', '.join(titles)}."


def refusal(values: list[Any]) -> str:
    """What the file looks like, and what can be read."""
    keys = list(dict.fromkeys(key for value in values[:50] for key in obj(value)))
    kinds = list(dict.fromkeys(v["type"][:30] for v in map(obj, values) if _has_type(v)))
    looks = next((what for key, what in _LOOKALIKES.items() if key in keys), "")
    if not looks and kinds:
        looks = f"a log of an unknown agent, with entries of type {', '.join(kinds[:6])}"
    elif not looks and keys:
        looks = f"other data, with the keys {', '.join(key[:30] for key in keys[:8])}"
    looks = looks and f"This looks like {looks}. "
    return f"expected a message, a list of them, a request or an agent's log. {looks}{_readable()}"


def _has_type(value: dict[str, Any]) -> bool:
    return isinstance(value.get("type"), str)
