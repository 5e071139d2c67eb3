"""LangChain's messages, as `messages_to_dict`, `dumpd` or `model_dump` writes them."""

from functools import partial

from course_lib.formats.builder import Builder
from course_lib.formats.source import Json, Reader, Source, count, first, obj, seq, text
from course_lib.formats.transcript import Request, Transcript
from course_lib.formats.usage import request_from, tier_of
from course_lib.messages.usage import Usage

# A provider's own blocks for the calls, which `tool_calls` has too.
_CALLS = ("tool_use", "tool_call", "function_call")


def _opened(message: Json) -> tuple[str, Json]:
    """The kind, such as "human" or "ai", and the fields."""
    kind = text(message.get("type"))
    if kind == "constructor":
        kind = text([None, *seq(message.get("id"))][-1])
    fields = obj(first(message, "kwargs", "data")) or message
    return kind.lower().removesuffix("chunk").removesuffix("message"), fields


def recognises(source: Source) -> bool:
    if not source.types - {"", "message"}:
        return False
    opened = map(_opened, source.values)
    return any(kind in ("human", "ai") and "content" in fields for kind, fields in opened)


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "langchain", strict=True)
    for message in log.walk():
        kind, fields = _opened(message)
        match text(fields.get("role")) if kind in ("chat", "") else kind:
            case "human" | "user":
                log.say("user", fields.get("content"))
            case "system" | "developer":
                log.say("system", fields.get("content"))
            case "tool":
                log.result(fields.get("tool_call_id"), fields.get("content"), fields.get("name"))
            case "ai" | "assistant":
                _reply(log, fields)
            case _:
                log.skip("a message", message)
    for batch in seq(source.response.get("generations")):  # The result of one call to a model.
        for generation in seq(batch)[:1]:
            log.bill_response(partial(_request, _opened(obj(obj(generation).get("message")))[1]))
    return [log.finish()]


def _reply(log: Builder, fields: Json) -> None:
    log.reply()
    extra, content = obj(fields.get("additional_kwargs")), fields.get("content")
    calls = seq(fields.get("tool_calls")) + seq(fields.get("invalid_tool_calls"))
    calls = calls or seq(extra.get("tool_calls"))
    log.think(extra.get("reasoning_content"))
    for part in content if isinstance(content, list) else [content or ""]:
        if isinstance(thought := obj(part).get("reasoning"), str):
            log.think(thought)
        elif not (calls and obj(part).get("type") in _CALLS):
            log.write([part])
    for call in map(obj, calls):
        function = obj(call.get("function")) or call
        log.call(call.get("id"), function.get("name"), first(function, "args", "arguments"))
    if extra.get("function_call") and not calls:
        log.unread.add(log.line, "the field 'function_call' of a message")
    log.bill(partial(_request, fields), text(fields.get("id")) or None)


def _request(fields: Json) -> Request:
    """LangChain's `input_tokens` is the whole prompt, whichever the provider."""
    about, usage = obj(fields.get("response_metadata")), obj(fields.get("usage_metadata"))
    model = text(first(about, "model_name", "model", "model_id")) or None
    tier = tier_of(obj(about.get("usage")), about)
    known: Json = {"model": model, "tier": tier, "key": text(fields.get("id")) or None}
    if not usage and (raw := first(about, "token_usage", "usage")):
        return request_from(raw, **known)
    details = obj(usage.get("input_token_details"))
    hour = count(details, "ephemeral_1h_input_tokens")
    written = count(details, "cache_creation") or hour + count(details, "ephemeral_5m_input_tokens")
    read = count(details, "cache_read", "priority_cache_read", "flex_cache_read")
    counts = Usage(count(usage, "input_tokens"), count(usage, "output_tokens"), read, written)
    return Request(counts, hour_writes=hour, **known)


READER = Reader("LangChain", recognises, read)
