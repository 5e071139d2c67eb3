"""What the reader of a format is given, and small helpers for JSON of uncertain shape."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

from course_lib.formats.transcript import Transcript

Json = dict[str, Any]
Entry = tuple[int, Json]  # A JSON object, and the line on which it starts.
MAX_COUNT = 10**15
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_YEAR_3000 = 32_503_680_000


@dataclass(frozen=True)
class Source:
    """A list of messages, or a log's entries. `body` is the object that held it, under `name`."""

    line: int
    entries: list[Entry]
    name: str = "messages"
    body: Json = field(default_factory=dict)
    response: Json = field(default_factory=dict)
    time: float | None = None

    @property
    def is_request(self) -> bool:
        """True if the messages were sent as they stand. A log may end in the middle of a call."""
        return bool(self.response or self.body.keys() & {"model", "modelId", "max_tokens"})

    @property
    def model(self) -> str | None:
        names = ("model", "modelId", "modelVersion", "model_version")
        found = (first(owner, *names) for owner in (self.response, self.body))
        return next(filter(None, (text(obj(each).get("modelId", each)) for each in found)), None)

    @cached_property
    def values(self) -> list[Json]:
        return [value for _, value in self.entries]

    @cached_property
    def types(self) -> set[str]:
        return {text(value.get("type")) for value in self.values}

    @cached_property
    def keys(self) -> set[str]:
        return {key for value in self.values for key in value}

    @cached_property
    def parts(self) -> list[Json]:
        """The parts of every message, which is where formats differ most."""
        lists = (seq(value.get("content")) or seq(value.get("parts")) for value in self.values)
        return [part for parts in lists for part in parts if isinstance(part, dict)]

    @cached_property
    def part_types(self) -> set[str]:
        return {text(part.get("type")) for part in self.parts}


class Reader(NamedTuple):
    """One row of the registry. `title` is the format's name for people."""

    title: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterable[Transcript]]


def obj(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def seq(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_text(value: object) -> str:
    """Structured output reaches a model as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return _ENCODER.encode(value)


def first(fields: Json, *names: str) -> Any:
    """The value under the first of these names that has one. SDKs spell a field in several ways."""
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None


def whole(value: Any) -> Any:
    """A count that has been through a data frame or a log may come back as 12.0 or "12"."""
    if isinstance(value, dict):
        return {key: each if type(each) is int else whole(each) for key, each in value.items()}
    if isinstance(value, str):
        return int(value) if value.strip().isdecimal() and len(value) < 20 else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def count(fields: Json, *names: str) -> int:
    """A number of tokens, or 0 if there is none. Raises ValueError for anything else."""
    value = whole(first(fields, *names))
    if value is not None and (type(value) is not int or not 0 <= value < MAX_COUNT):
        raise ValueError(f"{names[0]} must be a whole number of tokens, got {value!r}")
    return value or 0


def money(value: Any) -> float | None:
    """An amount, or None if there is none. Raises ValueError for anything else."""
    if value is None:
        return None
    if type(value) not in (int, float, str) or not 0 <= float(str(value)) < MAX_COUNT:
        raise ValueError(f"a cost must be a number, got {value!r}")
    return float(value)


def seconds(value: Any) -> float | None:
    """Seconds since 1970, from an ISO date or a number of seconds or milliseconds."""
    if type(value := whole(value)) in (int, float):
        if not 0 < value < _YEAR_3000 * 1_000:
            return None
        return float(value if value < _YEAR_3000 else value / 1_000)
    try:
        moment = datetime.fromisoformat(text(value).strip())
    except ValueError:
        return None
    found = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return found if 0 < found < _YEAR_3000 else None
