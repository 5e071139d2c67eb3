"""Keeping the view in step with the record, which grows and may be edited or undone."""

from dataclasses import replace

from course_lib.engine.draft import Draft, Line, group_start
from course_lib.engine.record import Record
from course_lib.messages.labels import is_request
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.types import INSTRUCTION_ROLES
from course_lib.messages.validation import BrokenPairingError
from course_lib.techniques.folding import fingerprint

_SEALED_MESSAGES = 4


def catch_up(draft: Draft, record: Record) -> Draft:
    """Add what is new in the record. The time depends only on the view and on what is new."""
    draft = _without_changed_messages(draft, record)
    start = group_start(record, draft.seen)
    messages = record[start:]
    if errors := pairing_errors(messages):
        error = errors[0]._replace(position=start + errors[0].position)
        raise BrokenPairingError(f"the history cannot be sent: {error}")
    new = (draft.line(messages[p - start], p) for p in range(draft.seen, len(record)))
    return replace(draft, lines=(*draft.lines, *new), seen=len(record))


def seal(record: Record, end: int) -> str:
    """A fingerprint of the last few messages before `end`. The system prompt may change freely."""
    last = record[max(end - _SEALED_MESSAGES, 0) : end]
    return fingerprint({"last": [m for m in last if m["role"] not in INSTRUCTION_ROLES]})


def _without_changed_messages(draft: Draft, record: Record) -> Draft:
    """Remove the messages that were edited or undone in the record, and all that follow them."""
    lines = list(draft.lines)
    for index, line in enumerate(lines):
        position = line.position
        if position is None or record.says(position, line.original):
            continue
        now = record[position : position + 1]
        if now and {line.original["role"], now[0]["role"]} <= set(INSTRUCTION_ROLES):
            lines[index] = draft.line(now[0], position)
            continue  # A rebuilt system prompt changes nothing else.
        return _rewound(replace(draft, lines=tuple(lines)), record, min(position, len(record)))
    return replace(draft, lines=tuple(lines))


def _rewound(draft: Draft, record: Record, changed: int) -> Draft:
    """The draft with only what still holds, now that the record differs from `changed` onwards."""

    def holds(line: Line) -> bool:
        return line.made_from <= changed and line.seal == seal(record, line.made_from)

    # One group further back, so that the newest step is whole even if it had been masked.
    start = group_start(record, changed - 1)
    summaries = tuple(filter(holds, draft.summaries))
    written = [line for line in draft.lines if line.position is None and holds(line)]
    if summaries != draft.summaries or changed < draft.removed_to:
        # The change is among the messages that have left the view. Go back to the last summary
        # that is still true, and read the record again from there.
        if not summaries:
            return Draft(draft.count)
        start, written = min(start, summaries[-1].made_from), [summaries[-1]]

    older = [line for line in draft.lines if line.position is not None and line.position < start]
    asked = next((p for p in range(start, -1, -1) if record and is_request(record[p])), start)
    if asked not in {start, *(line.position for line in older)}:
        older.append(draft.line(record[asked], asked))
    lines = sorted([*older, *written], key=lambda line: line.end)
    return Draft(draft.count, tuple(lines), start, min(draft.removed_to, start), summaries)
