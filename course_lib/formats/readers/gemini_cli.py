"""A session of Gemini CLI, from ~/.gemini/tmp: one JSON object, or JSON Lines in newer versions."""

from collections.abc import Iterable
from functools import partial
from itertools import takewhile
from operator import ne

from course_lib.formats.builder import Builder
from course_lib.formats.readers.gemini import add_reply, parts_of, response_in
from course_lib.formats.source import (
    Entry,
    Json,
    Reader,
    Source,
    as_text,
    count,
    first,
    obj,
    seconds,
    seq,
    text,
)
from course_lib.formats.transcript import Request, Transcript
from course_lib.messages.usage import Usage

_NEVER_SENT = ("info", "error", "warning")


def recognises(source: Source) -> bool:
    return "gemini" in source.types or "projectHash" in source.keys | source.body.keys()


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "gemini-cli")
    answered: set[str] = set()
    for message in log.walk(_events(source, log), keep=False):
        if "$kept" in message:
            kept = Builder(source, "gemini-cli")
            for each in map(obj, seq(message["$kept"])):
                _message(kept, each, set())
            log.compact([each for group in kept.groups for each in group], is_billed=False)
        elif "$cleared" in message:
            log.clear(seq(message["$cleared"]))
        else:
            log.items.append(message)
            _message(log, message, answered)
    return [log.finish()]


def _message(log: Builder, message: Json, answered: set[str]) -> None:
    parts = _parts(message)
    if message.get("type") in ("gemini", "model"):
        _reply(log, message, parts, answered)
    elif message.get("type") == "user":
        for answer in filter(None, map(response_in, parts)):
            if as_text(answer.get("id")) not in answered:  # Newer versions write it twice.
                log.result(answer.get("id"), as_text(answer.get("response")), answer.get("name"))
        if said := [part for part in parts if not response_in(part)]:
            log.say("user", said)
    elif message.get("type") not in _NEVER_SENT:
        log.skip("a message", message)


def _parts(message: Json) -> list[Json]:
    return parts_of(message.get("content") or message.get("parts"))


def _events(source: Source, log: Builder) -> list[Entry]:
    """The messages in order, with an entry of our own for each compression and each clearing.

    A message is written again each time that it grows, so the last copy counts. When the history
    is replaced, `$set` gives all the new one. Newer versions add its messages, and then a `$patch`.
    """
    found: dict[object, Entry] = {}
    live: dict[object, Json] = {}  # The history that the model has now.
    cleared: set[str] = set()
    for line, entry in source.entries:
        change = obj(first(entry, "$set", "$patch"))
        changed = list(map(obj, seq(first(change, "messages", "updates"))))
        if masked := _masked(changed) - cleared:
            found[object()] = (line, {"$cleared": list(masked)})
            cleared |= masked
        if "$rewindTo" in entry:
            log.notes.append(f"turns were undone at line {line}, and they are still counted")
            live = {name: live[name] for name in takewhile(partial(ne, entry["$rewindTo"]), live)}
        elif "messages" in change or "removeIds" in change:
            if "messages" in change:
                new = {text(each.get("id")) or object(): each for each in changed}
            else:
                gone = set(map(text, seq(change["removeIds"])))
                order = map(text, seq(change.get("orderIds"))) if "orderIds" in change else live
                new = {name: live[name] for name in order if name in live and name not in gone}
                while live and (last := next(reversed(live))) in new and "tokens" not in live[last]:
                    del live[last]  # It was added just now, as a part of the new history.
                    found.pop(last, None)
            if all(name in new or old.get("type") in _NEVER_SENT for name, old in live.items()):
                found |= {
                    name: (line, new[name])
                    for name in new
                    if name not in found and name not in live
                }
            elif any(map(ne, _said(live.values()), _said(new.values()))):
                found[object()] = (line, {"$kept": list(new.values())})
            live = new
        elif not entry.keys() & {"$set", "$patch", "projectHash"}:
            name = text(entry.get("id")) or object()
            found[name], live[name] = (line, entry), entry
    return list(found.values())


def _said(messages: Iterable[Json]) -> list[str]:
    """What the user wrote. A resumed session has the same words under new ids."""
    parts = (part for each in messages if each.get("type") == "user" for part in _parts(each))
    return [as_text(part["text"]) for part in parts if "text" in part]


def _masked(messages: list[Json]) -> set[str]:
    """The ids of the results that the CLI has replaced with a short note."""
    results = [
        call.get("result") for each in messages for call in map(obj, seq(each.get("toolCalls")))
    ]
    answers = (
        response_in(p) for each in results + list(map(_parts, messages)) for p in parts_of(each)
    )
    return {
        as_text(a.get("id"))
        for a in answers
        if "<tool_output_masked>" in as_text(a.get("response"))[:100]
    }


def _reply(log: Builder, message: Json, parts: list[Json], answered: set[str]) -> None:
    log.reply()
    calls = [obj(call) for call in seq(message.get("toolCalls"))]
    add_reply(log, [part for part in parts if not (calls and "functionCall" in part)])
    for thought in map(obj, seq(message.get("thoughts"))):
        log.think(f"{text(thought.get('subject'))}\n{text(thought.get('description'))}\n")
    for call in calls:
        name = log.call(call.get("id"), call.get("name"), call.get("args"))
        if result := parts_of(call.get("result")):
            said = (
                as_text(response_in(p).get("response")) if response_in(p) else p for p in result
            )
            log.result(name, list(said))
            answered.add(name)
        elif call.get("status") == "cancelled":
            log.excuse(name)
    log.bill(partial(_request, message))


def _request(message: Json) -> Request:
    """The counts are the API's, under shorter names."""
    tokens = obj(message.get("tokens"))
    prompt = count(tokens, "input") + count(tokens, "tool")
    usage = Usage(
        prompt, count(tokens, "output") + count(tokens, "thoughts"), count(tokens, "cached")
    )
    model = text(message.get("model")) or None
    time = seconds(message.get("timestamp"))
    return Request(
        usage, time=time, model=model, key=f"{message.get('id')} {time}" if time else None
    )


READER = Reader("Gemini CLI", recognises, read)
