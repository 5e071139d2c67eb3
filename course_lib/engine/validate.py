"""The engine's promises: which messages are pinned, and whether a stage has kept them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from course_lib.engine.sync import Entry, Record, is_result
from course_lib.messages.labels import is_request
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import call_name, calls_of, has_provider_summary, parts_of, type_of
from course_lib.messages.types import INSTRUCTION_ROLES
from course_lib.messages.validation import MessageError
from course_lib.techniques.masking import call_key

_PROTECTED_SHARE = 0.75  # Of the limit. More would leave no room for the agent to work in.


class Protected(NamedTuple):
    """A message that must stay whole while there is room, and the group that it needs."""

    what: str
    entry: Entry
    group: list[Entry]


def tokens_of(entries: Iterable[Entry]) -> int:
    return sum(entry.tokens for entry in entries)


def pinned(view: list[Entry], record: Record) -> set[Entry]:
    """What every view has: the opening, the user's latest message and the newest step."""
    return {*opening(view, record), *first_request(view[::-1]), *group_at(view, len(view) - 1)}


def opening(view: list[Entry], record: Record) -> list[Entry]:
    """The system prompt, the provider's own summary if there is one, and the task."""
    entries = record.entries[: record.head]
    if len(view) > record.head and has_provider_summary(view[record.head].message):
        entries += group_at(view, record.head)
    return entries + first_request(view)


def first_request(view: Sequence[Entry]) -> list[Entry]:
    """In a record that was compacted before it came here, a summary may be the only task."""
    summary: list[Entry] = []
    for entry in view:
        if entry.message["role"] == "user" and entry.position is not None:
            if is_request(entry.message):
                return [entry]
            summary = summary or [entry]
    return summary


def group_at(view: list[Entry], index: int) -> list[Entry]:
    """The entry at `index`, with the call and the results that belong to it."""
    start = end = index
    while start > 0 and is_result(view[start].message):
        start -= 1
    while end + 1 < len(view) and is_result(view[end + 1].message):
        end += 1
    return view[start : end + 1]


def protectable(view: list[Entry], record: Record, tools: Collection[str]) -> list[Protected]:
    """The instructions in mid-conversation, and then the results of `tools`, newest first.

    Of two that are the same instruction, or answer the same call, only the newer one counts.
    """
    newest: dict[object, Protected] = {}
    for entry in reversed(view[record.head :]):
        if entry.message["role"] in INSTRUCTION_ROLES:
            key = repr(entry.message.get("content"))
            newest.setdefault(key, Protected("an instruction", entry, [entry]))
    for call, one in _results_of(tools, view):
        newest.setdefault(call, one)
    return [one for one in newest.values() if is_whole(one.entry, record)]


def protected_that_fit(wanted: list[Protected], pins: set[Entry], limit: int) -> list[Protected]:
    chosen: list[Protected] = []
    staying, size = set(pins), tokens_of(pins)
    for one in wanted:
        more = tokens_of(set(one.group) - staying)
        if size + more <= (_PROTECTED_SHARE * limit if chosen else limit):
            chosen.append(one)
            staying.update(one.group)
            size += more
    return chosen


def is_whole(entry: Entry, record: Record) -> bool:
    return entry.position is not None and entry is record.entries[entry.position]


def broken_promise(before: list[Entry], after: list[Entry], pins: Collection[int]) -> str:
    """Why a stage's output cannot be used, or "". `pins` holds positions in the record."""
    if errors := pairing_errors([entry.message for entry in after]):
        return str(errors[0])
    if lost := set(pins) - {entry.position for entry in after}:
        return f"it dropped or reworded the pinned messages[{min(lost)}]"
    if [entry.position for entry in after[-1:]] != [entry.position for entry in before[-1:]]:
        return "it did not leave the newest step last"
    return ""


def refuse_anthropic_format(view: list[Entry]) -> None:
    """The engine cannot see the pairs in that format, so a cut might part one."""
    for entry in view:
        if any(type_of(part) == "tool_result" for part in parts_of(entry.message)):
            raise MessageError(
                f"messages[{entry.position}] is in Anthropic's format, which cannot be cut safely. "
                "Pass from_anthropic(messages), and send to_anthropic(view.messages)."
            )


def _results_of(tools: Collection[str], view: list[Entry]) -> Iterator[tuple[object, Protected]]:
    for index in reversed(range(len(view))):
        for call in reversed(calls_of(view[index].message)):
            if (name := call_name(call)) in tools:
                group = group_at(view, index)
                for entry in group[1:]:
                    if entry.message.get("tool_call_id") == call["id"]:
                        yield call_key(call), Protected(f"the result of {name}", entry, group)
