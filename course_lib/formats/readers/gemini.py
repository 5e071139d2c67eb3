"""The Gemini API's `contents`. Its JSON has camelCase names, and its Python SDK snake_case."""

from functools import partial
from typing import Any

from course_lib.formats.builder import Builder
from course_lib.formats.source import Json, Reader, Source, as_text, count, first, obj, seq, text
from course_lib.formats.transcript import Request, Transcript
from course_lib.formats.usage import request_from, tier_of
from course_lib.messages.usage import Usage


def recognises(source: Source) -> bool:
    return source.name == "contents" or ("parts" in source.keys and source.part_types <= {""})


def parts_of(content: Any) -> list[Json]:
    """The SDKs take a string, a part, a list of either, or an object with `parts`."""
    content = obj(content).get("parts", content)
    parts = content if isinstance(content, list) else [content] if content else []
    return [
        {key: value for key, value in part.items() if value is not None}
        if isinstance(part, dict)
        else {"text": as_text(part)}
        for part in parts
    ]


def response_in(part: Json) -> Json:
    return obj(first(part, "functionResponse", "function_response"))


def add_reply(log: Builder, parts: list[Json]) -> None:
    for part in parts:
        if call := obj(first(part, "functionCall", "function_call")):
            log.call(call.get("id"), call.get("name"), call.get("args"))
        elif part.get("thought"):
            log.think(part.get("text"))
        elif part.keys() - {"thoughtSignature", "thought_signature"}:
            log.write([part])


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "gemini", strict=True)
    settings = source.body | obj(source.body.get("config"))
    if prompt := parts_of(first(settings, "systemInstruction", "system_instruction")):
        log.say("system", prompt)
    turn = 0  # A streamed reply is saved as several contents in a row.
    made: dict[str, Any] = {}
    for content in log.walk():
        parts = parts_of(content.get("parts", content.get("content", content)))
        if content.get("role") in ("model", "assistant"):
            log.reply(turn)
            add_reply(log, parts)
            made = {call["id"]: call for call in log.groups[-1][0].get("tool_calls", [])}
            continue
        turn += 1
        for answer in filter(None, map(response_in, parts)):
            # Ids are optional on both sides. Without a pair of them, the name decides.
            has_ids = any(not name.startswith(f"{answer.get('name')}_") for name in made)
            name = answer.get("id") if as_text(answer.get("id")) in made or has_ids else None
            log.result(name, as_text(answer.get("response")), answer.get("name"))
            log.unread.add_parts(log.line, seq(answer.get("parts")))
        if said := [part for part in parts if not response_in(part)]:
            log.say("system" if content.get("role") == "system" else "user", said)
    if usage := obj(first(source.response, "usageMetadata", "usage_metadata")):
        log.bill_response(partial(_request, usage, source))
    elif counts := source.response.get("usage"):  # A tracing tool's own counts.
        log.bill_response(partial(request_from, counts, time=source.time, model=source.model))
    if first(settings, "cachedContent", "cached_content"):
        log.notes.append("it begins with content that is stored on the server")
    return [log.finish(tools=settings.get("tools"))]


def _request(usage: Json, source: Source) -> Request:
    """Thoughts are billed as output, and what hosted tools add as input. Both are listed apart."""
    fields = {key.replace("_", "").lower(): value for key, value in usage.items()}
    prompt = count(fields, "prompttokencount") + count(fields, "tooluseprompttokencount")
    output = count(fields, "candidatestokencount") + count(fields, "thoughtstokencount")
    counts = Usage(prompt, output, count(fields, "cachedcontenttokencount"))
    return Request(
        counts,
        time=source.time,
        model=source.model,
        tier=tier_of(usage, source.body | obj(source.body.get("config"))),
        server_work="tools" if count(fields, "tooluseprompttokencount") else None,
        key=text(first(source.response, "responseId", "response_id")) or None,
    )


READER = Reader("Gemini API", recognises, read)
