"""What the engine remembers of one conversation after a request, and the same as plain JSON."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from course_lib.engine.budget import LastRequest
from course_lib.engine.sync import Count, Entry, Record
from course_lib.engine.thinking import Signatures, signatures_of
from course_lib.messages.read import copy_of
from course_lib.messages.types import INSTRUCTION_ROLES, Message
from course_lib.messages.validation import check_messages
from course_lib.techniques.folding import fingerprint

FORMAT = 2
Json = dict[str, Any]


class Summary(NamedTuple):
    """A summary of `record[:end]`, whose digest is `digest`."""

    message: Message
    end: int
    digest: str


@dataclass(frozen=True)
class ViewState:
    """The work that was done on `record[:seen]`, whose digest is `digest`. It never changes.

    The view is `start`, and then the record's own messages from `start_end` onwards. In `start`, a
    number stands for the record's message at that position.
    """

    digest: str = ""
    seen: int = 0
    start: tuple[int | Entry, ...] = ()
    start_end: int = 0
    room: int | None = None  # What the last compaction had for the messages that are not pinned.
    summary: Summary | None = None
    last: LastRequest = LastRequest()
    signatures: Signatures = Signatures()
    kept: dict[str, Json] = field(default_factory=dict)  # For each addition.

    def view(self, record: Record) -> list[Entry]:
        """The last view, and after it what is new in `record`."""
        start = [record.entries[row] if isinstance(row, int) else row for row in self.start]
        return start + record.entries[self.start_end :]


def as_start(view: list[Entry], record: Record) -> tuple[int | Entry, ...]:
    """The view in the form that `ViewState.start` has."""
    return tuple(
        one.position if one.position is not None and one is record.entries[one.position] else one
        for one in view
    )


def to_json(state: ViewState) -> Json:
    saved: Json = copy_of(
        {
            "format": FORMAT,
            "digest": state.digest,
            "seen": state.seen,
            "start": [
                row if isinstance(row, int) else {"at": row.position, "message": row.message}
                for row in state.start
            ],
            "start_end": state.start_end,
            "room": state.room,
            "summary": state.summary._asdict() if state.summary else None,
            "last": [state.last.estimate, state.last.uncounted],
            "uncounted_before": state.last.uncounted_before,
            "signatures": [state.signatures.request, sorted(state.signatures.valid)],
            "kept": state.kept,
        }
    )
    return saved


def from_json(saved: Json, count: Count) -> ViewState:
    """Read a state of today's format."""
    seen, start_end = int(saved["seen"]), int(saved["start_end"])
    start = tuple(row if isinstance(row, int) else _entry(row, count) for row in saved["start"])
    positions = [row if isinstance(row, int) else row.position or 0 for row in start]
    if not all(0 <= position < start_end <= seen for position in positions):
        raise ValueError("it names a message that its record does not have")
    summary = Summary(**saved["summary"]) if saved["summary"] else None
    check_messages([summary.message] if summary else [])
    request, valid = saved["signatures"]
    return ViewState(
        str(saved["digest"]),
        seen,
        start,
        start_end,
        None if saved["room"] is None else int(saved["room"]),
        summary,
        LastRequest(*map(int, [*saved["last"], saved["uncounted_before"]])),
        Signatures(str(request), frozenset(valid)),
        {name: dict(kept) for name, kept in dict(saved["kept"]).items()},
    )


def check_json(saved: object, count: Count) -> None:
    """Raise ValueError unless this is a state that can be read."""
    if not isinstance(saved, dict) or "format" not in saved:
        raise ValueError("this is not an engine's state: pass the dict that engine.state() gave")
    if saved["format"] not in (1, FORMAT):
        raise ValueError(
            f"the state has format {saved['format']!r}, and this version reads formats 1 and 2"
        )
    try:
        if saved["format"] == 1:
            from_format_1(saved, Record([], [""], 0, []), count)
        else:
            from_json(saved, count)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"the state is damaged: {type(error).__name__}: {error}") from error


def from_format_1(saved: Json, record: Record, count: Count) -> ViewState | None:
    """Read a state of format 1. None if it is not the state of `record`.

    That format has no digest of the whole record, so we check what it does have: a fingerprint of
    each message in the view, and one of the four messages before each message that a stage wrote.
    """

    def still_true(row: Json) -> bool:
        if "at" in row:
            is_prompt = row["role"] in INSTRUCTION_ROLES and row["at"] < record.head
            return is_prompt or [e.digest for e in record.entries[row["at"] :][:1]] == [row["is"]]
        before = record[max(row["made_from"] - 4, 0) : row["made_from"]]
        said = [message for message in before if message["role"] not in INSTRUCTION_ROLES]
        return bool(fingerprint({"last": said}) == row["seal"])

    seen, rows = int(saved["seen"]), list(saved["lines"])
    start = tuple(_entry(row, count) if "message" in row else int(row["at"]) for row in rows)
    check_messages([row["message"] for row in saved["summaries"]])
    sent = [start[one] if isinstance(one, int) else Entry.of(one, count) for one in saved["sent"]]
    last, kept = LastRequest(*map(int, saved["last"])), dict(saved["kept"])

    summary = None
    for row in filter(still_true, saved["summaries"]):
        if row["made_from"] <= len(record):
            summary = Summary(row["message"], row["made_from"], record.digests[row["made_from"]])
    if not all([*map(still_true, rows), seen <= len(record)]):
        return ViewState(summary=summary) if summary else None
    request = [record.entries[row] if isinstance(row, int) else row for row in sent]
    signatures = signatures_of(request)
    return ViewState(record.digests[seen], seen, start, seen, None, summary, last, signatures, kept)


def _entry(row: Json, count: Count) -> Entry:
    check_messages([row["message"]])
    return Entry.of(row["message"], count, None if row.get("at") is None else int(row["at"]))
