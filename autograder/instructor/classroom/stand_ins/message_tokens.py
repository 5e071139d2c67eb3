"""Counting by the rule of thumb, four characters to a token. It is no good for Chinese."""

import math
import unicodedata
from typing import Any

from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import Message


def stand_in(message: Message) -> Any:
    texts = [text_of(message)]
    texts += [part(call) for call in calls_of(message) for part in (call_name, call_arguments)]
    unusual = {character for text in texts if not text.isascii() for character in text}
    if any(unicodedata.name(character, "").startswith("CJK UNIFIED") for character in unusual):
        return NotImplemented
    return sum(math.ceil(len(text) / 4) for text in texts)
