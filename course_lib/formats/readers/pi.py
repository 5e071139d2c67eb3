"""A session of the coding agent pi, or of OpenClaw, which is built on it."""

from functools import partial

from course_lib.formats.builder import Builder
from course_lib.formats.source import Json, Reader, Source, count, money, obj, seconds, text
from course_lib.formats.transcript import Request, Transcript
from course_lib.messages.builders import user
from course_lib.messages.labels import COMPACTED
from course_lib.messages.usage import Usage

_NEVER_SENT = ("session", "session_info", "model_change", "label", "custom")


def recognises(source: Source) -> bool:
    messages = (obj(value.get("message")) or value for value in source.values)
    return any(
        m.get("role") == "toolResult" or "cacheRead" in obj(m.get("usage")) for m in messages
    )


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "pi")
    places: dict[str, int] = {}  # Where each entry begins, by its id and by its number.
    thinking, last_id, branches = None, None, 0
    for number, entry in enumerate(log.walk(keep=False)):
        places[text(entry.get("id"))] = places[f"#{number}"] = len(log.groups)
        if "parentId" in entry:
            branches += last_id is not None and entry["parentId"] != last_id
            last_id = entry.get("id")
        thinking = text(entry.get("thinkingLevel")) or thinking
        match entry:
            case {"type": "message", "message": dict(message)} | ({"role": _} as message):
                log.items.append(message)
                _message(log, message, entry, thinking)
                if message.get("stopReason") in ("aborted", "error"):
                    log.excuse()  # The calls never ran, and pi leaves them out of its requests.
            case {"type": "compaction"}:
                name = text(entry.get("firstKeptEntryId")) or f"#{entry.get('firstKeptEntryIndex')}"
                tail = log.groups[places.get(name, len(log.groups)) :]
                summary = user(COMPACTED + text(entry.get("summary")))
                kept = [summary, *(message for group in tail for message in group)]
                log.compact(kept, is_billed="usage" in entry)
            case {"type": "branch_summary", "summary": said} | {
                "type": "custom_message",
                "content": said,
            }:
                log.say("user", said)
            case _ if entry.get("type") not in (*_NEVER_SENT, "thinking_level_change"):
                log.skip("an entry", entry)
        if obj(entry.get("usage")) and "role" not in entry:  # What a summary cost.
            log.bill(partial(_request, entry, entry, None), apart=True)
    if branches:
        log.notes.append(
            "the session goes back to an earlier message, and all branches are counted"
        )
    return [log.finish()]


def _message(log: Builder, message: Json, entry: Json, thinking: str | None) -> None:
    content = message.get("content")
    match message.get("role"):
        case "user" | "custom" | "hookMessage":
            log.say("user", content)
        case "system":
            log.say("system", content)
        case "toolResult":
            log.result(message.get("toolCallId"), content, message.get("toolName"))
        case "bashExecution":
            if not message.get("excludeFromContext"):
                log.say("user", f"{text(message.get('command'))}\n{text(message.get('output'))}")
        case "assistant":
            log.reply()
            for part in content if isinstance(content, list) else [content or ""]:
                match part:
                    case {"type": "toolCall", **call}:
                        log.call(call.get("id"), call.get("name"), call.get("arguments"))
                    case {"type": "thinking", "thinking": str(thought)}:
                        log.think(thought)
                    case _:
                        log.write([part])
            log.bill(partial(_request, message, entry, thinking))
        case _:
            log.skip("a message", message)


def _request(message: Json, entry: Json, thinking: str | None) -> Request:
    usage = obj(message.get("usage"))
    cost = obj(usage.get("cost"))
    read, written = count(usage, "cacheRead"), count(usage, "cacheWrite")
    total, output = money(cost.get("total")), money(cost.get("output"))
    # The message is stamped when the request is sent, and its entry when the reply has ended.
    time = seconds(message.get("timestamp")) or seconds(entry.get("timestamp"))
    return Request(
        Usage(count(usage, "input") + read + written, count(usage, "output"), read, written),
        time=time,
        model=text(message.get("model")) or None,
        cost=total,
        input_cost=None if total is None or output is None else max(total - output, 0),
        hour_writes=count(usage, "cacheWrite1h"),
        thinking=thinking,
        purpose=None if "role" in message else "compaction",
        key=f"{entry.get('id')} {time}" if time else None,
    )


READER = Reader("pi", recognises, read)
