"""What a call copied from earlier messages, and whether the view still held it (chapter 16)."""

import json
import re
from functools import lru_cache

from course_lib.messages.read import call_arguments, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_messages

MIN_LINE = 30

# Six characters or more. A word may hold dots, slashes and dashes, but does not end with one.
WORD = re.compile(r"[A-Za-z0-9_][\w./@-]{4,}\w")
# Ordinary words have no digit, none of these signs, and no capital after a small letter.
_SIGN_OF_A_NAME = re.compile(r"[\d_./@]|[a-z][A-Z]")


def names_in(text: str) -> list[str]:
    """The ids, paths and identifiers in `text`, in order and with repeats."""
    return [word for word in WORD.findall(text) if _SIGN_OF_A_NAME.search(word)]


def lines_in(text: str) -> list[str]:
    """The lines of 30 characters or more, without the spaces around them."""
    return [line for line in map(str.strip, text.splitlines()) if len(line) >= MIN_LINE]


def parts_of(value: str) -> set[str]:
    """What one argument may have copied: its names, its long lines, and itself as a passage."""
    passage = [value.strip()] if "\n" in value.strip() else []
    return {*names_in(value), *lines_in(value), *passage}


def argument_values(message: Message) -> list[str]:
    """Every string in the message's calls, at any depth. Keys and numbers are left out."""
    return [value for call in calls_of(message) for value in _strings(call_arguments(call))]


def readable_text(message: Message) -> str:
    """All that a model could copy from the message: its text and its calls' strings."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = [text_of({"content": [part]}) for part in parts]
    return "\n".join(texts + argument_values(message))


def missing_needs(reply: Message, record: History, view: History) -> list[str]:
    """The parts of the reply's arguments that appear in `record` but not in `view`, sorted."""
    check_messages([reply])
    check_messages(record)
    check_messages(view)
    ### BEGIN SOLUTION
    used: set[str] = set()
    for value in argument_values(reply):
        used |= parts_of(value)

    # A part that is not in the record is new. The model made it up, so no policy lost it.
    earlier = "\n".join(readable_text(message) for message in record)
    needs = [part for part in used if part in earlier]

    shown = "\n".join(readable_text(message) for message in view)
    return sorted(need for need in needs if need not in shown)
    ### END SOLUTION


@lru_cache(maxsize=4_096)  # A replay reads the same calls again before every reply.
def _strings(arguments: str) -> tuple[str, ...]:
    try:
        waiting = [json.loads(arguments)]
    except (ValueError, RecursionError):
        return (arguments,)  # Not JSON, so the whole text is one value.
    found = []
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, dict):
            waiting.extend(reversed(value.values()))
        elif isinstance(value, list):
            waiting.extend(reversed(value))
    return tuple(found)
