"""The messages of a pydantic-ai run, as `all_messages_json()` writes them."""

from functools import partial

from course_lib.formats.builder import Builder
from course_lib.formats.source import Json, Reader, Source, as_text, count, obj, seconds, seq, text
from course_lib.formats.transcript import Request, Transcript
from course_lib.formats.usage import tier_of
from course_lib.messages.usage import Usage


def recognises(source: Source) -> bool:
    return "kind" in source.keys and any("part_kind" in part for part in source.parts)


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "pydantic-ai", strict=True)
    # Every request repeats the instructions, and only the newest are sent.
    if prompts := [m["instructions"] for m in source.values if m.get("instructions")]:
        log.say("system", prompts[-1])
    for message in log.walk():
        parts = [obj(part) for part in seq(message.get("parts"))]
        if message.get("kind") == "response":
            log.reply()
            for part in parts:
                _reply_part(log, part)
            log.bill(partial(_request, message))
        elif message.get("kind") == "request":
            for part in sorted(parts, key=lambda part: not part.get("tool_name")):  # Results first.
                _request_part(log, part)
        else:
            log.skip("a message", message)
    return [log.finish()]


def _request_part(log: Builder, part: Json) -> None:
    content = part.get("content")
    match part.get("part_kind"):
        case "tool-return" | "retry-prompt" if part.get("tool_name"):
            log.result(part.get("tool_call_id"), as_text(content), part["tool_name"])
        case "retry-prompt":
            log.say("user", as_text(content))
        case "user-prompt":
            log.say("user", content)
        case "system-prompt":
            log.say("system", content)
        case _:
            log.skip("a part", part)


def _reply_part(log: Builder, part: Json) -> None:
    match part.get("part_kind"):
        case "text":
            log.write(part.get("content"))
        case "thinking":
            log.think(part.get("content"))
        case "tool-call":
            log.call(part.get("tool_call_id"), part.get("tool_name"), part.get("args"))
        case _:
            log.skip("a part", part)


def _request(message: Json) -> Request:
    """`input_tokens` is the whole prompt, whichever the provider."""
    usage = obj(message.get("usage"))
    counts = Usage(
        count(usage, "input_tokens", "request_tokens"),
        count(usage, "output_tokens", "response_tokens"),
        count(usage, "cache_read_tokens"),
        count(usage, "cache_write_tokens"),
    )
    model = text(message.get("model_name")) or None
    return Request(
        counts,
        time=seconds(message.get("timestamp")),
        model=model,
        tier=tier_of(obj(message.get("provider_details"))),
        key=text(message.get("provider_response_id")) or None,
    )


READER = Reader("pydantic-ai", recognises, read)
