"""What the engine remembers between two requests, and the same as plain JSON."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from course_lib.engine.draft import Draft, Line
from course_lib.engine.record import Record
from course_lib.engine.room import LastRequest
from course_lib.messages.read import copy_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_messages
from course_lib.techniques.folding import fingerprint

FORMAT = 1
State = dict[str, Any]


@dataclass(frozen=True)
class Remembered:
    draft: Draft
    sent: History = field(default_factory=list)  # The last request, with its additions.
    last: LastRequest = LastRequest()
    kept: dict[str, dict[str, Any]] = field(default_factory=dict)  # For each addition.


def to_state(remembered: Remembered) -> State:
    """It holds no message that the record has, only the fingerprint of each."""
    draft = remembered.draft
    places = {id(line.message): index for index, line in enumerate(draft.lines)}
    state: State = {
        "format": FORMAT,
        "seen": draft.seen,
        "removed_to": draft.removed_to,
        "lines": [_row(line) for line in draft.lines],
        "summaries": [_row(line) for line in draft.summaries],
        "sent": [places.get(id(message), message) for message in remembered.sent],
        "last": list(remembered.last),
        "kept": remembered.kept,
    }
    copy: State = copy_of(state)
    return copy


def check_state(state: object) -> None:
    """Raise ValueError unless this is a state that `from_state` can read."""
    if not isinstance(state, dict) or "format" not in state:
        raise ValueError("this is not an engine's state: pass the dict that engine.state() gave")
    if state["format"] != FORMAT:
        raise ValueError(
            f"the state has format {state['format']!r}, and this version reads format {FORMAT}"
        )
    try:
        remembered = from_state(state, Record([]), lambda message: 0)
        check_messages(remembered.draft.messages + remembered.sent)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"the state is damaged: {type(error).__name__}: {error}") from error


def from_state(state: State, record: Record, count: Callable[[Message], int]) -> Remembered:
    lines, summaries = (
        tuple(_line(row, record, count) for row in state[name]) for name in ("lines", "summaries")
    )
    return Remembered(
        Draft(count, lines, int(state["seen"]), int(state["removed_to"]), summaries),
        [lines[item].message if isinstance(item, int) else item for item in state["sent"]],
        LastRequest(*map(int, state["last"])),
        {name: dict(kept) for name, kept in dict(state["kept"]).items()},
    )


def _row(line: Line) -> dict[str, Any]:
    if line.position is None:
        return {"message": line.message, "made_from": line.made_from, "seal": line.seal}
    row = {"at": line.position, "role": line.original["role"], "is": fingerprint(line.original)}
    return row if line.message == line.original else row | {"message": line.message}


def _line(row: dict[str, Any], record: Record, count: Callable[[Message], int]) -> Line:
    if "at" not in row:
        message = row["message"]
        return Line(message, count(message), message, None, int(row["made_from"]), row["seal"])
    position, expected = int(row["at"]), row["is"]
    if position >= len(record) or fingerprint(original := record[position]) != expected:
        # No record holds this message, so the engine will take it for an edit.
        original = {"role": row["role"], "content": expected}
    message = row.get("message", original)
    return Line(message, count(message), original, position)
