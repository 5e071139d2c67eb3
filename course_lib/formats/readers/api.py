"""What the readers of the providers' own formats share."""

import re
from collections.abc import Callable
from itertools import groupby

from course_lib.formats.finishing import completed, model_of, request_from, side_steps
from course_lib.formats.remarks import BAD_USAGE, Remarks
from course_lib.formats.source import Json, Source, as_text, first, obj, seconds, seq, text
from course_lib.formats.transcript import Breach, Compaction, Request, Transcript, TranscriptError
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
            "model": text(owner.get("model")) or model_of(source),
            "thinking": thinking,
        }
        try:
            steps = [request_from(step, covers=0, **fields) for step in side_steps(owner["usage"])]
            requests += [*steps, request_from(owner["usage"], reply=place, **fields)]
        except (TypeError, ValueError) as error:
            notes.append(f"its usage cannot be read: {error}")
            unread.add(line, f"{BAD_USAGE}: {error}")
    if source.body.get("previous_response_id") or source.body.get("conversation"):
        notes.append("it continues a conversation that is stored on the server")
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
