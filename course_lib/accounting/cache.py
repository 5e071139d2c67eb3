"""A provider's prompt cache, simulated: it matches an exact prefix of whole messages."""

from collections.abc import Iterator
from itertools import accumulate
from operator import itemgetter

from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import RequestRefusedError, check_counts
from course_lib.techniques.caching import MAX_BREAKPOINTS, breakpoints_in, cached_cost
from course_lib.techniques.tokens import message_tokens

_TOKENS = itemgetter("tokens")


class PrefixCache:
    """`cached_cost`, one request at a time. A prefix shorter than `min_tokens` earns nothing."""

    def __init__(self, min_tokens: int = 1_024) -> None:
        self.min_tokens = min_tokens
        self._labels: dict[tuple[object, ...], Message] = {}
        self._first_with: dict[int, History] = {}

    def send(self, messages: History) -> tuple[int, int]:
        """Take a request, and return how many of its tokens were read from cache and written."""
        request = list(map(self._label, messages))
        # Only the earlier request that is most like this one can change its price.
        closest: History = []
        for prefix in _fingerprints(request):
            if (earlier := self._first_with.setdefault(prefix, request)) is not request:
                closest = earlier
        return price_after(closest, request, self.min_tokens)

    def _label(self, message: Message) -> Message:
        """A short message in its place, so that a long one is compared and counted only once."""
        key: tuple[object, ...] = (message["role"], text_of(message), message.get("tool_call_id"))
        for call in calls_of(message):
            key += (call["id"], call_name(call), call_arguments(call))
        if isinstance(content := message.get("content"), list):
            key += tuple(_not_text(content))
        if (label := self._labels.get(key)) is None:
            name, tokens = f"message {len(self._labels)}", message_tokens(message)
            label = self._labels[key] = {"role": key[0], "content": name, "tokens": tokens}
        return label


def price_after(earlier: History, request: History, min_tokens: int) -> tuple[int, int]:
    """The tokens that `request` reads and writes. Each message holds its size, in "tokens"."""
    bill = cached_cost([earlier, request], max(min_tokens, 0), size=_TOKENS)
    return bill.read[-1], bill.written[-1]


def _not_text(parts: list[object]) -> Iterator[str]:
    """Images and the like. A breakpoint on one does not make it another."""
    for part in parts:
        if isinstance(part, dict) and "text" not in part:
            yield repr({name: value for name, value in part.items() if name != "cache_control"})


def _fingerprints(labels: History) -> Iterator[int]:
    """One for each prefix."""
    prefix = 0
    for label in labels:
        yield (prefix := hash((prefix, label["content"])))


class BreakpointCache(PrefixCache):
    """Stores a prefix only where the request marks a breakpoint (chapter 07).

    A stored prefix is found if it ends at a breakpoint, or up to `lookback` messages before one.
    What follows the last breakpoint is neither read nor written.
    """

    def __init__(self, min_tokens: int = 1_024, lookback: int = 20) -> None:
        check_counts(min_tokens=min_tokens, lookback=lookback)
        super().__init__(min_tokens)
        self.lookback = lookback
        self._seen: set[int] = set()

    def send(self, messages: History) -> tuple[int, int]:
        marks = breakpoints_in(messages)
        if len(marks) > MAX_BREAKPOINTS:
            raise RequestRefusedError(
                f"400 invalid request: {len(marks)} cache breakpoints, at messages {marks}, "
                f"and the most allowed is {MAX_BREAKPOINTS}"
            )
        labels = list(map(self._label, messages[: marks[-1] + 1])) if marks else []
        prefixes = list(zip(_fingerprints(labels), accumulate(map(_TOKENS, labels)), strict=True))
        near = (p for mark in marks for p in prefixes[max(mark - self.lookback, 0) : mark + 1])
        read = max((size for prefix, size in near if prefix in self._seen), default=0)
        stored = dict(prefixes[mark] for mark in marks if prefixes[mark][1] >= self.min_tokens)
        self._seen.update(stored)
        return read, max(stored.values(), default=read) - read
