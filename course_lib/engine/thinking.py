"""Dropping the thinking blocks that an edit has made invalid."""

from course_lib.messages.pairing import common_prefix
from course_lib.messages.read import has_thinking, without_thinking
from course_lib.messages.types import History


def without_stale_thinking(messages: History, before: History) -> History:
    """Remove every thinking block, starting at the first message that differs from `before`.

    Anthropic's newer models sign a block over all that precedes it, and refuse it after an edit.
    """
    if not any(map(has_thinking, messages)):
        return messages
    edit = common_prefix(messages, before)
    if edit == len(before):  # Only appended to.
        return messages
    return messages[:edit] + [without_thinking(message) for message in messages[edit:]]
