"""What requests cost under a prefix cache, and where to mark a prefix for it (chapter 07)."""

from collections.abc import Callable
from typing import Any, NamedTuple

from course_lib.messages.pairing import leading_instructions
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.tokens import message_tokens

MessageSize = Callable[[Message], int]


class CacheBill(NamedTuple):
    """`cost` is in token units. `read` and `written` have a count for each request."""

    cost: float
    read: list[int]
    written: list[int]


def cached_cost(
    requests: list[History],
    min_tokens: int = 1_024,
    read_price: float = 0.1,
    write_price: float = 1.25,
    size: MessageSize = message_tokens,
) -> CacheBill:
    """Each request reads the longest start that it shares with an earlier one, and writes the rest.

    The cache ignores a request, or a shared start, of fewer than `min_tokens` tokens.

    >>> from course_lib import user
    >>> first = [user("x" * 8_000)]
    >>> cached_cost([first, first])
    CacheBill(cost=2700.0, read=[0, 2000], written=[2000, 0])
    """
    check_counts(min_tokens=min_tokens, read_price=read_price, write_price=write_price)
    for request in requests:
        check_messages(request)
    ### BEGIN SOLUTION
    cost, read, written = 0.0, [], []
    stored: list[History] = []
    for request in requests:
        # `shared` counts the messages at the start that some earlier request also starts with.
        shared = 0
        for earlier in stored:
            if earlier[:shared] == request[:shared]:
                most = min(len(earlier), len(request))
                while shared < most and earlier[shared] == request[shared]:
                    shared += 1
        stored.append(request)

        sizes = list(map(size, request))
        total, hit = sum(sizes), sum(sizes[:shared])
        read.append(hit if hit >= min_tokens else 0)
        written.append(total - read[-1] if total >= min_tokens else 0)
        ordinary = total - read[-1] - written[-1]
        cost += ordinary + read[-1] * read_price + written[-1] * write_price
    return CacheBill(cost, read, written)
    ### END SOLUTION


MAX_BREAKPOINTS = 4


def place_breakpoints(messages: History, last: int = 3) -> History:
    """A view with `cache_control` on the end of the system prompt and on the `last` messages.

    Earlier marks are removed, so that there are never too many. The mark is a key of the
    message; Anthropic's own format wants it on the message's last content block.

    >>> from course_lib import assistant, system, user
    >>> history = [system("Be brief."), user("Hi."), assistant("Hello."), user("Bye.")]
    >>> breakpoints_in(place_breakpoints(history, last=1))
    [0, 3]
    """
    old_marks = breakpoints_in(messages)
    if not 0 <= last < MAX_BREAKPOINTS:
        raise ValueError(f"last must be from 0 to {MAX_BREAKPOINTS - 1}, got {last}")
    total, head = len(messages), len(leading_instructions(messages))
    view = list(messages)
    for position in old_marks:
        view[position] = _without_marks(view[position])
    end_of_prompt = [head - 1] if head else []
    for position in [*end_of_prompt, *range(max(total - last, head), total)]:
        view[position] = {**view[position], "cache_control": {"type": "ephemeral"}}
    return view


def breakpoints_in(messages: History) -> list[int]:
    """The position of each breakpoint, whether it is on a message or on a part of its content."""
    check_messages(messages)
    positions = []
    for position, message in enumerate(messages):
        if message.get("cache_control"):
            positions.append(position)
        if isinstance(parts := message.get("content"), list):
            positions += [position for p in parts if isinstance(p, dict) and p.get("cache_control")]
    return positions


def _without_marks(message: Message) -> Message:
    def without_mark(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if key != "cache_control"}

    plain = without_mark(message)
    if isinstance(parts := plain.get("content"), list):
        plain["content"] = [without_mark(p) if isinstance(p, dict) else p for p in parts]
    return plain
