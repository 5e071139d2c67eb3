"""Finding the transcripts in a file, in each of the shapes that people save."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from course_lib.formats.copies import find_copies, without_copies
from course_lib.formats.json_values import CutOffError, json_values
from course_lib.formats.registry import read_source, refusal
from course_lib.formats.responses import is_item
from course_lib.formats.source import Json, Source, first, obj, seconds, seq, text
from course_lib.formats.transcript import Transcript, TranscriptError
from course_lib.formats.usage import response_from_stream, usage_in_metrics

_LISTS = ("messages", "input", "contents")
# These words have other uses, so they count only where they hold a list of objects.
_OTHER_LISTS = ("history", "prompt", "all_messages", "traj")


def read_transcripts(path: Path | str) -> list[Transcript]:
    """Every transcript in the file. Raises TranscriptError, with the line and the cause."""
    values, cut_off = [], []
    try:
        try:
            for value in json_values(Path(path)):
                values.append(value)
        except CutOffError as error:
            cut_off.append(str(error))
        found = [each for source in _sources(values) for each in read_source(source)]
    except TranscriptError as error:
        raise TranscriptError(f"{path}: {'. '.join([*cut_off, str(error)])}") from None
    if not found:
        raise TranscriptError(f"{path}: it holds no transcript; {refusal([])}")
    found.sort(key=lambda each: each.line)
    found[-1].notes.extend(cut_off)
    found[-1].undercounts.extend(cut_off)
    return list(map(without_copies, found, find_copies(each.requests for each in found)))


def transcript_of(value: Any) -> Transcript:
    """The same for one message list, request body or recorded exchange that is in memory."""
    if not _is_whole(value):
        raise TranscriptError("expected a list of messages, a request body or an exchange")
    return read_source(_whole(1, value, {}))[0]


def _sources(values: list[tuple[int, Any, dict[int, int]]]) -> Iterator[Source]:
    listed = (each for _, value, _ in values for each in seq(value) or [value])
    other_spans = _other_spans([each for each in listed if "span_id" in obj(each)])
    singles = []
    for line, value, lines in values:
        if id(value) in other_spans:
            continue
        if other_spans and isinstance(value, list):
            value = [each for each in value if id(each) not in other_spans]
        if isinstance(value, list) and value and all(map(_is_whole, value)):
            yield from (_whole(lines.get(id(each), line), each, lines) for each in value)
        elif _is_whole(value):
            yield _whole(line, value, lines)
        elif isinstance(value, dict):
            singles.append((line, value))
        else:
            raise TranscriptError(f"line {line}: {refusal([value])}")
    if singles:
        yield Source(singles[0][0], singles)


def _other_spans(spans: list[Json]) -> set[int]:
    """The `id` of each Braintrust span that is no request: a tool's, or one that sums up others."""
    billed = [span for span in spans if "prompt_tokens" in obj(span.get("metrics"))]
    parents = {text(name) for span in billed for name in seq(span.get("span_parents"))}
    calls = billed + [s for s in spans if obj(s.get("span_attributes")).get("type") == "llm"]
    requests = {id(span) for span in calls if text(span["span_id"]) not in parents}
    return set(map(id, spans)) - requests if billed else set()


def _is_whole(value: object) -> bool:
    """True of what holds a conversation, and not of one message or one entry of a log."""
    if not isinstance(value, dict):
        return isinstance(value, list)
    inner = obj(first(value, "message", "payload"))
    if "role" in value or is_item(value) or "role" in inner or is_item(inner):
        return False
    body = _request(value)
    if "type" in value and isinstance(body.get("input"), dict):  # A call, with its arguments.
        return False
    return _list_name(body) is not None


def _list_name(body: Json) -> str | None:
    others = (name for name in _OTHER_LISTS if any(map(obj, seq(body.get(name)))))
    found = next((name for name in _LISTS if name in body), None) or next(others, None)
    return found or ("prompt" if "prompt" in body and "model" in body else None)


def _body(value: object) -> Json:
    """A recorder may keep a body under `body`, and as JSON text."""
    if isinstance(value, dict) and isinstance(value.get("body"), dict | list | str):
        value = value["body"]
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return response_from_stream(value) or {"unparsed": value}
    events = obj(value).get("stream", value)  # Bedrock's SDK puts them under this name.
    return response_from_stream(events) if isinstance(events, list) else obj(value)


def _request(value: Json) -> Json:
    """A tracing tool's span has the request under `input`, and a recorder's under `request`."""
    if _list_name(span := obj(value.get("input"))):
        return span
    return value if _list_name(value) else _body(value.get("request", value))


def _response(value: Json) -> Json:
    """With the usage, wherever the recorder put it."""
    found = first(value, "response", "output")
    is_whole = isinstance(obj(found).get("usage"), dict) or "steps" in obj(found)
    response = obj(found) if is_whole else _body(found)
    response = response or ({"unparsed": found} if found else {})
    beside = {"usage": value.get("usage")}
    if "prompt_tokens" in (metrics := obj(value.get("metrics"))):  # A span of Braintrust's.
        about = obj(value.get("metadata"))
        beside = {
            "usage": value.get("usage") or usage_in_metrics(metrics),
            "model": about.get("model"),
            "speed": about.get("usage_speed"),
            "service_tier": first(about, "usage_service_tier", "service_tier"),
            "created": metrics.get("start"),
        }
    return response | {name: v for name, v in beside.items() if v and not response.get(name)}


def _whole(line: int, value: Any, lines: dict[int, int]) -> Source:
    body = _request(value) if isinstance(value, dict) else {"messages": value}
    name = _list_name(body) or "messages"
    items, response = body[name], _response(obj(value))
    if len(seq(response.get("messages"))) > len(seq(items)):  # A graph returns the whole history.
        items, response = response["messages"], {}
    if name != "messages" and isinstance(items, str):
        items = [{"role": "user", "content": items}]
    if not isinstance(items, list):
        raise TranscriptError(f"line {line}: {name!r} must be a list, not {type(items).__name__}")
    if len(items) == 1 and isinstance(items[0], list):  # LangChain sends a batch of one.
        items = items[0]
    for position, item in enumerate(items):
        if not isinstance(item, dict):
            cause = f"must be an object, not {type(item).__name__}"
            raise TranscriptError(f"line {line}: {name}[{position}] {cause}")
    times = ("timestamp", "time", "created_at", "created")
    time = seconds(first(obj(value), *times)) or seconds(first(response, *times))
    entries = [(lines.get(id(item), line), item) for item in items]
    return Source(line, entries, name, body, response, time)
