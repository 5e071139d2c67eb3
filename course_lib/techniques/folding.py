"""Folds: summaries that replace a range of the record while it is unchanged (chapter 10)."""

import hashlib
import json
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypedDict, get_args

from course_lib.messages.builders import system, user
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import calls_of, text_of
from course_lib.messages.types import INSTRUCTION_ROLES, History, Message
from course_lib.messages.validation import check_counts, check_messages, check_text
from course_lib.techniques.tokens import count_tokens


class Fold(TypedDict):
    """A summary of `messages[start:end]`. It is plain JSON, so it can be saved with the record.

    `call_ids` helps you to find the fold in a log. Ids can be used again, so only `fingerprints`
    can show that the messages are unchanged.
    """

    start: int
    end: int
    call_ids: list[str]
    fingerprints: list[str]
    summary: str


class FoldResult(NamedTuple):
    messages: History
    lapsed: list[int]


def fingerprint(message: Message) -> str:
    """A short hash of everything in a message. It is the same in every process, unlike `hash`."""
    canonical = json.dumps(message, sort_keys=True, default=repr)
    return hashlib.sha256(canonical.encode("ascii")).hexdigest()[:16]


def make_fold(messages: History, start: int, end: int, summary: str) -> Fold:
    """A fold for `messages[start:end]`. `apply_folds` decides whether it is safe to use.

    >>> fold = make_fold([user("one"), user("two")], 0, 1, "Counted.")
    >>> fold["fingerprints"] == [fingerprint(user("one"))]
    True
    """
    check_messages(messages)
    check_text(summary=summary)
    if not 0 <= start < end <= len(messages):
        raise ValueError(f"0 <= start < end <= {len(messages)} must hold, got {start=} and {end=}")
    covered = messages[start:end]
    return {
        "start": start,
        "end": end,
        "call_ids": [call["id"] for message in covered for call in calls_of(message)],
        "fingerprints": [fingerprint(message) for message in covered],
        "summary": summary,
    }


def check_folds(folds: object) -> None:
    """Raise TypeError at the first fold that is not shaped like one."""
    if not isinstance(folds, list | tuple):
        raise TypeError(f"folds must be a list, not {type(folds).__name__}")
    kinds = {"start": int, "end": int, "call_ids": list, "fingerprints": list, "summary": str}
    for number, fold in enumerate(folds):
        if not isinstance(fold, dict):
            raise TypeError(f"folds[{number}] must be a dict, not {type(fold).__name__}")
        for key, kind in kinds.items():
            if not isinstance(fold.get(key), kind):
                raise TypeError(f"folds[{number}] has no {key!r} of type {kind.__name__}")


def apply_folds(messages: History, folds: list[Fold]) -> FoldResult:
    """Replace the range of each valid fold with its summary. If two overlap, use the later.

    >>> from course_lib import make_fold, user
    >>> history = [user("one"), user("two"), user("three")]
    >>> view, lapsed = apply_folds(history, [make_fold(history, 0, 2, "Counted.")])
    >>> [message["content"].split() for message in view], lapsed
    ([['[Compacted]', 'Counted.'], ['three']], [])
    """
    check_messages(messages)
    check_folds(folds)
    ### BEGIN SOLUTION
    results = {position for position, m in enumerate(messages) if m["role"] == "tool"}
    used: list[Fold] = []
    lapsed = []
    for number, fold in reversed(list(enumerate(folds))):
        start, end = fold["start"], fold["end"]
        if (
            0 <= start < end <= len(messages)
            and start not in results  # Neither cut may separate a result from its call.
            and end not in results
            and all(end <= other["start"] or other["end"] <= start for other in used)
            and [fingerprint(m) for m in messages[start:end]] == fold["fingerprints"]
        ):
            used.append(fold)
        else:
            lapsed.append(number)

    view = list(messages)
    # A replacement moves all messages after it. So replace the rightmost range first.
    for fold in sorted(used, key=lambda one: one["start"], reverse=True):
        summary = {"role": "user", "content": "[Compacted]\n\n" + fold["summary"]}
        view[fold["start"] : fold["end"]] = [summary]
    return FoldResult(view, sorted(lapsed))
    ### END SOLUTION


def finished_ranges(
    messages: History,
    folded: Iterable[tuple[int, int]] = (),
    keep_last: int = 2,
    min_tokens: int = 500,
    max_tokens: int = 20_000,
) -> list[tuple[int, int]]:
    """The (start, end) of each range of calls and results that is ready to be folded.

    The newest `keep_last` groups are left alone. A range ends at the user's words, at an answer, at
    a range in `folded`, and before it would pass `max_tokens`. One under `min_tokens` is left out.

    >>> from course_lib import call, result
    >>> history = [user("Go."), call("a"), result("a"), call("b"), result("b")]
    >>> finished_ranges(history, keep_last=1, min_tokens=0)
    [(1, 3)]
    """
    check_counts(keep_last=keep_last, min_tokens=min_tokens, max_tokens=max_tokens)
    groups = split_groups(messages)
    taken = {position for start, end in folded for position in range(start, end)}
    runs: list[tuple[int, int, int]] = []
    end = 0
    for group in groups[: max(len(groups) - keep_last, 0)]:
        start, end = end, end + len(group)
        if not calls_of(group[0]) or not taken.isdisjoint(range(start, end)):
            continue
        size = count_tokens(group)
        if runs and runs[-1][1] == start and runs[-1][2] + size <= max_tokens:
            start, _, earlier = runs.pop()
            size += earlier
        runs.append((start, end, size))
    return [(start, end) for start, end, size in runs if size >= min_tokens]


NUDGE = "[Context is {percent}% full. Call compact_context when you finish a piece of work.]"
NudgePlace = Literal["system prompt", "last message", "new message"]


def add_nudge(messages: History, text: str, place: NudgePlace = "last message") -> History:
    """Add `text` to the system prompt, to the last message, or as a new message at the end.

    >>> add_nudge([user("Go on.")], "[80% full]")[-1]["content"].splitlines()
    ['Go on.', '', '[80% full]']
    """
    check_messages(messages)
    check_text(text=text)
    if place not in get_args(NudgePlace):
        raise ValueError(f"place must be one of {get_args(NudgePlace)}, got {place!r}")
    if place == "system prompt":
        if messages and messages[0]["role"] in INSTRUCTION_ROLES:
            return [_with_text(messages[0], text), *messages[1:]]
        return [system(text), *messages]
    # Added to the assistant's message, the nudge would read as the model's own words.
    if place == "new message" or not messages or messages[-1]["role"] == "assistant":
        return [*messages, user(text)]
    return [*messages[:-1], _with_text(messages[-1], text)]


def _with_text(message: Message, text: str) -> Message:
    if isinstance(parts := message.get("content"), list):
        return {**message, "content": [*parts, {"type": "text", "text": f"\n\n{text}"}]}
    return {**message, "content": f"{text_of(message)}\n\n{text}"}
