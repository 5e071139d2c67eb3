"""Replacing old or repeated tool results with a short placeholder (chapter 08)."""

import json
from collections.abc import Collection
from typing import NamedTuple

from course_lib.messages.labels import SPILLED
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, ToolCall
from course_lib.messages.validation import check_messages


class MaskResult(NamedTuple):
    messages: History
    masked: int


def mask_tool_results(messages: History, keep_last: int = 3) -> MaskResult:
    """Keep the newest results whole. Replace the text of each older one with a placeholder.

    >>> from course_lib import call, result
    >>> history = [call("a"), result("a", "x" * 500)]
    >>> mask_tool_results(history, keep_last=0).messages[1]["content"]
    '[Cleared: old result of read_file]'
    """
    check_messages(messages)
    ### BEGIN SOLUTION
    if keep_last < 0:
        raise ValueError(f"a count cannot be negative, got {keep_last=}")
    # How many of the results still to come are too old to keep.
    old = sum(message["role"] == "tool" for message in messages) - keep_last
    view, masked = [], 0
    names: dict[str, str] = {}
    for message in messages:
        # A later turn may use an id again. A result answers the latest call with its id.
        names.update((call["id"], call_name(call)) for call in calls_of(message))
        if message["role"] == "tool":
            placeholder = f"[Cleared: old result of {names.get(message['tool_call_id'])}]"
            if old > 0 and len(text_of(message)) > len(placeholder):
                message = {**message, "content": placeholder}
                masked += 1
            old -= 1
        view.append(message)
    return MaskResult(view, masked)
    ### END SOLUTION


REPEATED = "[Cleared: see the later call]"


def mask_repeats(messages: History, readers: Collection[str] = ("read_file",)) -> MaskResult:
    """Clear a result if the same call is made in a later group.

    For a tool in `readers`, the newer result replaces the older one. Any other tool may have done
    something else the second time, so its older result is cleared only if the content is the same.

    >>> from course_lib import call, result
    >>> history = [call("a"), result("a", "old " * 50), call("b"), result("b", "new")]
    >>> [m["content"] for m in mask_repeats(history).messages if m["role"] == "tool"]
    ['[Cleared: see the later call]', 'new']
    """
    if isinstance(readers, str):
        raise TypeError(f"readers must be a collection of names, such as [{readers!r}]")
    later: set[tuple[str, str, str]] = set()
    view, masked = [], 0
    for group in reversed(split_groups(messages)):
        calls = {call["id"]: call for call in calls_of(group[0])}
        keys = []
        for message in reversed(group):
            if call := calls.get(message.get("tool_call_id")):
                name, text = call_name(call), text_of(message)
                content = "" if name in readers else repr(message.get("content"))
                key = (*call_key(call), content)
                if key in later and len(text) > len(REPEATED):
                    message = {**message, "content": REPEATED}
                    masked += 1
                elif not text.startswith(("Error", "[Cleared", SPILLED)):
                    keys.append(key)  # Only a whole result can stand in for an older one.
            view.append(message)
        later.update(keys)
    return MaskResult(view[::-1], masked)


def call_key(call: ToolCall) -> tuple[str, str]:
    """Equal for two calls that differ only in the order or the spacing of their arguments."""
    try:
        return call_name(call), json.dumps(json.loads(call_arguments(call)), sort_keys=True)
    except (ValueError, RecursionError):
        return call_name(call), call_arguments(call)
