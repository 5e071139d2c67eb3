"""Making a text, a call's arguments or a few messages shorter (chapter 02)."""

import json
from bisect import bisect_right
from collections.abc import Callable
from itertools import takewhile

from course_lib.messages.labels import COMPACTED, RECORD_NOTE, is_summary
from course_lib.messages.read import call_arguments, calls_of, is_thinking, text_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.messages.validation import check_text
from course_lib.techniques.tokens import message_tokens


def truncate(text: str, max_length: int, marker: str = "…") -> str:
    """Cut `text` to at most `max_length` characters, ending with `marker` if anything was cut.

    >>> truncate("Hello, world", 6)
    'Hello…'
    """
    check_text(text=text, marker=marker)
    ### BEGIN SOLUTION
    if max_length <= 0:
        return ""
    if len(text) <= max_length:
        return text
    # The marker is part of the limit. If it fills the limit, there is no room for any text.
    room = max(max_length - len(marker), 0)
    return text[:room] + marker[:max_length]
    ### END SOLUTION


END_SHARE = 0.4


def clip_middle(text: str, max_length: int, advice: str = "") -> str:
    """Cut the middle out of a text, because errors and totals often come last.

    Each end gets 40% of the limit. A notice between them says how much is missing, and `advice`
    tells the model how to get it. The result is never longer than the limit. If the notice does not
    fit, we leave out the advice first, and then the count.

    >>> clip_middle("The build failed at step 7", 10)
    'The …ep 7'
    """
    check_text(text=text, advice=advice)
    if len(text) <= max_length:
        return text
    if max_length <= 0:
        return ""
    keep = int(max_length * END_SHARE)
    missing = len(text) - 2 * keep
    count = f"{missing:,} of {len(text):,} characters cut"
    notices = [f"\n[… {count}. {advice} …]\n"] if advice else []
    notices += [f"\n[… {count} …]\n", f"[…{missing} cut…]", "…"]
    notice = next(notice for notice in notices if len(notice) <= max_length - 2 * keep)
    return text[:keep] + notice + text[len(text) - keep :]


def clip_arguments(arguments: str, max_value_length: int) -> str:
    """Shorten a call's JSON arguments by clipping each long string inside, so they still parse.

    Keys and numbers do not change, so this limits each string and not the total. Arguments that
    are not JSON, or have nothing to clip, are returned unchanged.

    >>> clip_arguments('{"text": "The build failed at step 7", "line": 12}', 10)
    '{"text": "The …ep 7", "line": 12}'
    """
    check_text(arguments=arguments)

    def clip(value: object) -> object:
        if isinstance(value, dict):
            return {key: clip(item) for key, item in value.items()}
        if isinstance(value, list):
            return [clip(item) for item in value]
        return clip_middle(value, max_value_length) if isinstance(value, str) else value

    try:
        parsed = json.loads(arguments)
        clipped = clip(parsed)
        if clipped == parsed:
            return arguments
        return json.dumps(clipped, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        return arguments


SHORTEST = 24


def squeeze(
    messages: History, max_tokens: int, count: Callable[[Message], int] = message_tokens
) -> History:
    """Make the messages fit `max_tokens` without dropping any. Arguments stay valid JSON.

    Every text is clipped to one length, the longest at which they all fit. That length is never
    below `SHORTEST` characters, so the result may still be too large.

    >>> from course_lib import user
    >>> [len(m["content"]) for m in squeeze([user("Go."), user("x" * 4_000)], max_tokens=26)]
    [3, 100]
    """
    if sum(map(count, messages)) <= max_tokens:
        return list(messages)

    def clipped(length: int, keep_shape: bool) -> History:
        return [_clip(message, length, keep_shape) for message in messages]

    # Clipping each string does not help arguments that hold thousands of short values. Those must
    # lose their shape, and become one clipped string.
    keep_shape = sum(map(count, clipped(SHORTEST, True))) <= max_tokens
    longest = max((len(text) for message in messages for text in _texts(message)), default=0)
    lengths = range(SHORTEST, longest)
    fit = bisect_right(lengths, max_tokens, key=lambda n: sum(map(count, clipped(n, keep_shape))))
    return clipped(lengths[fit - 1] if fit else SHORTEST, keep_shape)


def _texts(message: Message) -> list[str]:
    return [text_of(message), *map(call_arguments, calls_of(message))]


def _clip(message: Message, length: int, keep_shape: bool) -> Message:
    copy, text = dict(message), text_of(message)
    if len(text) > length:
        short = _clip_summary(text, length) if is_summary(message) else clip_middle(text, length)
        copy["content"] = short
        if isinstance(parts := message["content"], list):
            others = [p for p in parts if isinstance(p, dict) and not text_of({"content": [p]})]
            # Thinking that opened the message must still open it.
            opening = len(list(takewhile(is_thinking, others)))
            others.insert(opening, {"type": "text", "text": short})
            copy["content"] = others
    if calls := calls_of(message):
        copy["tool_calls"] = [_clip_call(call, length, keep_shape) for call in calls]
    return copy


def _clip_summary(text: str, length: int) -> str:
    """Clip a summary but keep its label. Remove a line whose start, and so its speaker, was cut."""
    label = next(one for one in (COMPACTED + RECORD_NOTE, COMPACTED) if text.startswith(one))
    body = text.removeprefix(label)
    clipped = clip_middle(body, length)
    if clipped == body or "\n" not in body:
        return label + clipped
    tail = int(length * END_SHARE)
    end = clipped[len(clipped) - tail :]
    return label + clipped.removesuffix(end).rstrip("\n") + "".join(end.partition("\n")[1:])


def _clip_call(call: ToolCall, length: int, keep_shape: bool) -> ToolCall:
    arguments = call_arguments(call)
    if len(arguments) <= length:
        return call
    if "function" not in call:  # A custom tool takes plain text.
        return {**call, "custom": {**call["custom"], "input": clip_middle(arguments, length)}}
    short = clip_arguments(arguments, length)
    if not keep_shape:
        flat = json.dumps({"clipped": clip_middle(arguments, length)}, ensure_ascii=False)
        short = min(short, flat, key=len)
    return {**call, "function": {**call["function"], "arguments": short}}
