"""The sliding window, measured in messages or in tokens (chapter 03)."""

from typing import NamedTuple

from course_lib.messages.types import History
from course_lib.messages.validation import (
    ContextOverflowError,
    check_counts,
    check_message,
    check_messages,
)
from course_lib.techniques.tokens import message_tokens


class TrimResult(NamedTuple):
    messages: History
    dropped: int


def trim_history(messages: History, max_messages: int = 10, head: int = 2) -> TrimResult:
    """Keep the first `head` messages and the newest ones. Each call stays with its results.

    >>> from course_lib import user
    >>> view, dropped = trim_history([user(letter) for letter in "abcde"], max_messages=3, head=1)
    >>> [message["content"] for message in view], dropped
    (['a', 'd', 'e'], 2)
    """
    check_messages(messages)
    ### BEGIN SOLUTION
    if max_messages < 0 or head < 0:
        raise ValueError(f"a count cannot be negative, got {max_messages=} and {head=}")
    total = len(messages)
    if total <= max_messages:
        return TrimResult(list(messages), 0)

    # Results come right after their call. So a cut is unsafe if the next message is a result.
    head_end = min(head, total)
    while head_end < total and messages[head_end]["role"] == "tool":
        head_end += 1
    # The tail may be empty, and it never starts inside the head.
    tail_start = max(total - max(max_messages - head, 0), head_end)
    while head_end < tail_start < total and messages[tail_start]["role"] == "tool":
        tail_start -= 1
    return TrimResult([*messages[:head_end], *messages[tail_start:]], tail_start - head_end)
    ### END SOLUTION


def fit_to_budget(messages: History, max_tokens: int, head: int = 2) -> TrimResult:
    """The first `head` messages, and as many of the newest whole groups as fit.

    It reads only those and the group that did not fit, so a long record costs no extra time.

    >>> from course_lib import user
    >>> fit_to_budget([user("x" * 40)] * 5, max_tokens=30, head=1).dropped
    2
    """
    check_counts(max_tokens=max_tokens, head=head)
    if not isinstance(messages, list | tuple):
        check_messages(messages)
    total = len(messages)

    used = head_end = 0
    while head_end < total:
        check_message(messages[head_end], head_end)
        if head_end >= head and messages[head_end]["role"] != "tool":
            break
        used += message_tokens(messages[head_end])
        head_end += 1

    tail_start, needed = total, used
    for position in range(total - 1, head_end - 1, -1):
        message = messages[position]
        check_message(message, position)
        needed += message_tokens(message)
        if message["role"] != "tool":  # The start of a group.
            if needed > max_tokens:
                break
            tail_start = position
    if tail_start == total and needed > max_tokens:
        text = (
            f"the head and the newest group need {needed:,} tokens, over the {max_tokens:,} given"
        )
        raise ContextOverflowError(text, needed, max_tokens)
    kept = list(messages[:head_end]) + list(messages[tail_start:])
    return TrimResult(kept, total - len(kept))
