"""Estimating tokens without a tokenizer, and a toy tokenizer (chapter 01)."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_counts, check_messages, check_text


def estimate_tokens(text: str) -> int:
    """Count 1.5 tokens for each Chinese character and 0.25 for any other. Round the sum up.

    >>> estimate_tokens("Hello, world"), estimate_tokens("你好")
    (3, 3)
    """
    check_text(text=text)
    ### BEGIN SOLUTION
    import math
    import re

    chinese = 0
    if not text.isascii():  # A shortcut: ASCII text has no Chinese characters.
        chinese = len(re.findall("[\u3400-\u4dbf\u4e00-\u9fff]", text))
    other = len(text) - chinese
    return math.ceil(1.5 * chinese + 0.25 * other)
    ### END SOLUTION


def message_tokens(message: Message) -> int:
    """The estimate for one message: its text, and each call's name and arguments."""
    tokens = estimate_tokens(text_of(message))
    for call in calls_of(message):
        tokens += estimate_tokens(call_name(call)) + estimate_tokens(call_arguments(call))
    return tokens


def count_tokens(messages: History) -> int:
    """The estimate for a whole history.

    >>> from course_lib import assistant, user
    >>> count_tokens([user("x" * 40), assistant("y" * 8)])
    12
    """
    check_messages(messages)
    return sum(map(message_tokens, messages))


_Pair = tuple[bytes, bytes]
# No token crosses the edge of a word, and a word takes the space before it.
_WORD = re.compile(r" ?\w+| ?[^\w\s]+|\s+")


def learn_merges(text: str, count: int) -> list[_Pair]:
    """Learn by byte pair encoding: join the most common pair of neighbours, up to `count` times.

    >>> learn_merges("low lower lowest", 2)
    [(b'l', b'o'), (b'lo', b'w')]
    """
    check_text(text=text)
    check_counts(count=count)
    words = _words(text)
    merges: list[_Pair] = []
    while len(merges) < count:
        pairs = Counter(pair for word in words for pair in pairwise(word))
        if not pairs:
            break
        merges.append(pairs.most_common(1)[0][0])
        words = [_join(word, merges[-1]) for word in words]
    return merges


def apply_merges(text: str, merges: Sequence[_Pair]) -> list[bytes]:
    """The tokens of `text`: its bytes, with the merges replayed in the order they were learnt.

    >>> apply_merges("slow", [(b"l", b"o"), (b"lo", b"w")])
    [b's', b'low']
    """
    check_text(text=text)
    words = _words(text)
    for pair in merges:
        words = [_join(word, pair) for word in words]
    return [token for word in words for token in word]


def _words(text: str) -> list[list[bytes]]:
    return [[bytes([b]) for b in word.encode(errors="replace")] for word in _WORD.findall(text)]


def _join(word: list[bytes], pair: _Pair) -> list[bytes]:
    if pair[0] not in word:
        return word
    joined: list[bytes] = []
    for token in word:
        if joined and (joined[-1], token) == pair:
            joined[-1] += token
        else:
            joined.append(token)
    return joined
