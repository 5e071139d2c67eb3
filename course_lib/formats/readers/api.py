"""What the readers of the providers' own formats share."""

import re
from collections.abc import Callable
from itertools import groupby, takewhile

from course_lib.formats.builder import BAD_USAGE, NEVER_SENT, Remarks, completed
from course_lib.formats.source import Json, Source, as_text, first, obj, seconds, seq, text
from course_lib.formats.transcript import Breach, Compaction, Request, Transcript, TranscriptError
from course_lib.formats.usage import requests_in
from course_lib.messages.read import call_name, calls_of
from course_lib.messages.types import History

# A field with such a name may hold a part of the conversation, in a format that we do not know.
_SUSPECT = re.compile(
    r"call|tool|result|part|content|text|image|audio|attach|block|usage|token|cost|metric", re.I
)
_READ = {
    "content",
    "tool_calls",
    "tool_call_id",
    "call_id",
    "reasoning_content",
    "tool_name",
    "reasoning",
}
_HARMLESS = {"role", "type", "name", "id", "model", "usage", "timestamp", "status", "stop_reason"}
_LOG_FIELDS = {"usage", "metrics", "model", "modelInfo", "timestamp", "ts", "stop_reason"}
_LAST_CALL = "attempt_completion"  # Cline ends a task with this call, and never answers it.


def check(source: Source, fault_in: Callable[[Json], str | None]) -> None:
    for position, (line, item) in enumerate(source.entries):
        if fault := fault_in(item):
            raise TranscriptError(f"line {line}: {source.name}[{position}] {fault}")


def add_unknown_fields(unread: Remarks, line: int, message: Json) -> None:
    is_empty = not (message.get("content") or message.get("tool_calls"))
    for key in sorted(message.keys() - _READ - _HARMLESS):
        holds_text = is_empty and isinstance(message[key], str | list | dict)
        if message[key] and (holds_text or is_suspect(key)):
            unread.add(line, f"the field {key[:60]!r} of a message")


def is_suspect(key: str) -> bool:
    return bool(_SUSPECT.search(key))


def transcript(
    source: Source,
    form: str,
    history: History,
    errors: list[Breach],
    unread: Remarks,
) -> Transcript:
    """With the usage of the response, or else of each reply that carries its own."""
    requests: list[Request] = []
    notes = []
    thinking = as_text(first(source.body, "thinking", "reasoning", "reasoning_effort")) or None
    for line, place, owner in _billed(source, history):
        fields = {
            "line": line,
            "time": seconds(owner.get("timestamp")) or source.time,
            "model": text(owner.get("model")) or source.model,
            "thinking": thinking,
        }
        try:
            requests += requests_in(owner, source.body, reply=place, **fields)
        except (TypeError, ValueError) as error:
            notes.append(f"its usage cannot be read: {error}")
            unread.add(line, f"{BAD_USAGE}: {error}")
    if source.body.get("previous_response_id") or source.body.get("conversation"):
        notes.append("it continues a conversation that is stored on the server")
    if running := _still_running(source, history, errors):
        errors = [error for error in errors if error not in running]
        notes.append(f"{NEVER_SENT}: {len(running)}")
    lines = [line for line, _ in source.entries]
    return completed(
        source,
        form,
        source.values,
        history,
        [error._replace(line=lines[error.position], list_name=source.name) for error in errors],
        requests=requests,
        notes=notes,
        unread=unread.as_list(),
        compactions=[
            Compaction(source.line, at, [])
            for at, message in enumerate(history)
            if any(obj(part).get("type") == "compaction" for part in seq(message.get("content")))
        ],
    )


def _still_running(source: Source, history: History, errors: list[Breach]) -> list[Breach]:
    """The errors for the calls that a log ends with. Their results go with the next request.

    A list with only the API's own fields may be about to be sent, so it does not count as a log.
    """
    if source.is_request or not errors:
        return []
    calls = calls_of(next((m for m in reversed(history) if m["role"] != "tool"), {}))
    ends_task = any(call_name(call) == _LAST_CALL for call in calls)
    if source.body and not source.keys & _LOG_FIELDS and not ends_task:
        return []
    answered = {m.get("tool_call_id") for m in takewhile(_is_result, reversed(history))}
    newest = {error.call_id: error for error in errors if error.kind == "unanswered"}
    return [newest[name] for name in {call["id"] for call in calls} - answered if name in newest]


def _is_result(message: Json) -> bool:
    return bool(message["role"] == "tool")


def _billed(source: Source, history: History) -> list[tuple[int, int, Json]]:
    """For each usage: its line, the place of its reply, and the object that holds it."""
    if source.response.get("usage"):
        return [(source.line, len(history), source.response)]
    if "usage" not in source.keys:
        return []
    # Some formats join neighbouring replies, so each run of them is matched with a run.
    roles = [None, *(message["role"] for message in history)]
    starts = (n for n in range(len(history)) if roles[n + 1] == "assistant" != roles[n])
    found = {}
    for is_reply, run in groupby(source.entries, lambda entry: entry[1].get("role") == "assistant"):
        place = next(starts, len(history)) if is_reply else 0
        for line, item in run if is_reply else ():
            if usage := item.get("usage"):  # A reply that takes many lines repeats it on each.
                found[text(item.get("id")) or (place, as_text(usage))] = (line, place, item)
    return list(found.values())
