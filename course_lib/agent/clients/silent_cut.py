"""Noticing that a server has dropped part of a prompt and said nothing, as Ollama does.

Ollama drops whole messages, oldest first, and keeps the system prompt and the newest message. The
count that it reports is what was left. That may be far below its window, so it is no limit.
"""

import re

from course_lib.messages.read import call_arguments, calls_of, text_of
from course_lib.messages.types import History
from course_lib.messages.usage import Usage
from course_lib.messages.validation import ContextOverflowError
from course_lib.techniques.tokens import count_tokens

# A word, a number or up to four Chinese characters: each costs at least a token. The usual
# estimate will not do here, since it can be several times too high for spaces or for Chinese.
_PIECE = re.compile(r"[A-Za-z']*[A-Za-z]|\d+|[\u4e00-\u9fff]{1,4}")
_SMALLEST_WINDOW = 2_048


def check_nothing_was_cut(messages: History, usage: Usage) -> None:
    """Raise if the server read clearly fewer tokens than the messages have words."""
    texts = [*map(text_of, messages), *(call_arguments(c) for m in messages for c in calls_of(m))]
    fewest = sum(len(_PIECE.findall(text)) for text in texts)
    tokens, read = max(count_tokens(messages), fewest), usage.input_tokens
    # A low count for a request that fits any window has some other cause.
    if read < 0.9 * fewest and max(tokens, 2 * read) >= _SMALLEST_WINDOW:
        raise ContextOverflowError(
            f"the server read only {read:,} tokens of about {tokens:,}, so it must have dropped "
            "the rest. Send less, or give the server a longer context.",
            tokens,
        )
