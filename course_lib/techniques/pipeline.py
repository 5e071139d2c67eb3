"""The three cuts in order of cost (chapter 06)."""

from typing import NamedTuple

from course_lib.messages.types import History, Summarizer
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.compaction import compact_history
from course_lib.techniques.truncation import truncate
from course_lib.techniques.window import trim_history


class ManageResult(NamedTuple):
    messages: History
    truncated: int
    dropped: int
    compacted: bool


def manage_context(
    messages: History,
    summarize: Summarizer,
    max_result_chars: int = 800,
    max_messages: int = 12,
    head: int = 2,
    threshold: int = 6_000,
    keep_tail: int = 8,
) -> ManageResult:
    """Truncate long tool results, then trim, then summarise only if still over the threshold.

    >>> from course_lib import call, result, user
    >>> history = [user("Go."), call("a"), result("a", "x" * 5_000)]
    >>> managed = manage_context(history, lambda middle: "A summary.")
    >>> managed.truncated, managed.dropped, managed.compacted
    (1, 0, False)
    """
    check_messages(messages)
    check_counts(max_result_chars=max_result_chars)
    ### BEGIN SOLUTION
    view, truncated = [], 0
    for message in messages:
        text = message.get("content")
        if message["role"] == "tool" and isinstance(text, str) and len(text) > max_result_chars:
            message = {**message, "content": truncate(text, max_result_chars)}
            truncated += 1
        view.append(message)
    view, trimmed = trim_history(view, max_messages, head)
    view, summarised, compacted = compact_history(view, threshold, summarize, keep_tail)
    return ManageResult(view, truncated, trimmed + summarised, compacted)
    ### END SOLUTION
