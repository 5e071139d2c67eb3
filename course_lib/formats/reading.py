"""Finding the transcripts in a file, in each of the shapes that people save."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from course_lib.formats.json_values import json_values
from course_lib.formats.registry import read_source, refusal
from course_lib.formats.responses import is_item
from course_lib.formats.source import Json, Source, first, obj, seconds, seq
from course_lib.formats.streams import response_in
from course_lib.formats.transcript import Transcript, TranscriptError

_LISTS = ("messages", "input", "contents")
# These words have other uses, so they count only where they hold a list of objects.
_OTHER_LISTS = ("history", "prompt", "all_messages", "traj")


def read_transcripts(path: Path | str) -> list[Transcript]:
    """Every transcript in the file. Raises TranscriptError, with the line and the cause."""
    try:
        sources = _sources(json_values(Path(path)))
        found = [each for source in sources for each in read_source(source)]
    except TranscriptError as error:
        raise TranscriptError(f"{path}: {error}") from None
    if not found:
        raise TranscriptError(f"{path}: it holds no transcript; {refusal([])}")
    return sorted(found, key=lambda each: each.line)


def transcript_of(value: Any) -> Transcript:
    """The same for one message list, request body or recorded exchange that is in memory."""
    if not _is_whole(value):
        raise TranscriptError("expected a list of messages, a request body or an exchange")
    return read_source(_whole(1, value, {}))[0]


def _sources(values: Iterable[tuple[int, Any, dict[int, int]]]) -> Iterator[Source]:
    singles = []
    for line, value, lines in values:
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
    if isinstance(value, dict) and isinstance(value.get("body"), dict | str):
        value = value["body"]
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return response_in(value) or {"unparsed": value}
    return obj(value)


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
    metrics = obj(value.get("metrics"))
    beside = value.get("usage") or (metrics if "prompt_tokens" in metrics else None)
    return {**response, "usage": beside} if beside and not response.get("usage") else response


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
