"""OpenCode: the events of `opencode run --format json`, or a session from `opencode export`."""

from functools import partial
from heapq import heappop, heappush

from course_lib.formats.builder import Builder
from course_lib.formats.source import (
    Json,
    Reader,
    Source,
    as_text,
    count,
    first,
    money,
    obj,
    seconds,
    seq,
    text,
)
from course_lib.formats.transcript import Request, Transcript
from course_lib.messages.usage import Usage

_NEVER_SENT = ("snapshot", "patch", "retry", "agent")


def recognises(source: Source) -> bool:
    return {"sessionID", "part"} <= source.keys or {"info", "parts"} <= source.keys


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "opencode")
    step, subagents = 0, set()
    clearings: list[tuple[float, str]] = []  # A result says when it was cleared, later on.
    for entry in log.walk():
        info = obj(entry.get("info"))
        time = seconds(entry.get("timestamp") or obj(info.get("time")).get("created"))
        parts = [obj(part) for part in seq(entry.get("parts", [entry.get("part", entry)]))]
        step += bool(info)
        while clearings and time and clearings[0][0] <= time:
            log.clear([heappop(clearings)[1]])
        if info.get("role") == "user":
            if any(part.get("type") == "compaction" for part in parts):
                log.compact([])  # The summary is the next reply.
            said = [p for p in parts if p.get("type") not in (*_NEVER_SENT, "compaction")]
            log.say("user", [part for part in said if not part.get("ignored")])
            continue
        for part in parts:
            step += part.get("type") == "step-start"
            _part(log, part, step, info, time)
            state = obj(part.get("state"))
            if cleared := seconds(obj(state.get("time")).get("compacted")):
                heappush(clearings, (cleared, as_text(part.get("callID"))))
            if part.get("tool") == "task":
                subagents.add(text(obj(state.get("metadata")).get("sessionId")))
        if "tokens" in info and all(part.get("type") != "step-finish" for part in parts):
            log.reply(step)
            log.bill(partial(_request, info, info, time))
    if "part" in source.keys:
        log.notes.append("these events do not include what the user wrote")
    session = obj(source.body.get("info")).get("id") or source.values[0].get("sessionID")
    return [log.finish(agent=text(session), agents_elsewhere=subagents - {""})]


def _part(log: Builder, part: Json, step: int, info: Json, time: float | None) -> None:
    if part.get("type") in (*_NEVER_SENT, "step-start"):
        return
    if part.get("type") not in ("text", "reasoning", "tool", "step-finish"):
        log.skip("a part", part)
        return
    log.reply(step)
    match part["type"]:
        case "text":
            log.write(part.get("text"))
        case "reasoning":
            log.think(part.get("text"))
        case "tool":
            state = obj(part.get("state"))
            name = log.call(part.get("callID"), part.get("tool"), state.get("input"))
            if (output := first(state, "output", "error")) is not None:
                log.result(name, output)
            elif state.get("status") in ("pending", "running"):
                log.excuse(name)  # OpenCode sends it with a result that says "interrupted".
            log.unread.add_parts(log.line, state.get("attachments"))
        case _:
            log.bill(partial(_request, part, info, time), text(part.get("id")) or None)


def _request(owner: Json, info: Json, time: float | None) -> Request:
    tokens = obj(owner.get("tokens"))
    cache = obj(tokens.get("cache"))
    read, written = count(cache, "read"), count(cache, "write")
    prompt, output = count(tokens, "input") + read + written, count(tokens, "output")
    if count(tokens, "total") != prompt + output:  # Some versions have it in the output already.
        output += count(tokens, "reasoning")
    model = text(info.get("modelID")) or None
    usage = Usage(prompt, output, read, written)
    key = str(time) if time else None  # A fork gives each message a new id, and keeps its time.
    return Request(usage, time=time, model=model, cost=money(owner.get("cost")), key=key)


READER = Reader("OpenCode", recognises, read)
