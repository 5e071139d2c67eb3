"""What each call of a recorded run needed, and where it could have found it (chapter 16)."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from course_lib.messages.types import History
from course_lib.messages.usage import Usage
from course_lib.messages.validation import check_messages
from course_lib.techniques.needs import argument_values, names_in, parts_of, readable_text
from course_lib.techniques.tokens import message_tokens


class Need(NamedTuple):
    """Text that a call copied. `source` is the position of the newest message that held it."""

    text: str
    source: int

    @property
    def kind(self) -> str:
        """One of "name", "line" and "passage"."""
        if "\n" in self.text:
            return "passage"
        return "name" if names_in(self.text) == [self.text] else "line"


def find_needs(record: History) -> dict[int, list[Need]]:
    """For the position of each message whose calls copied something, what they copied."""
    check_messages(record)
    texts = [readable_text(message) + "\n" for message in record]
    starts = [0, *accumulate(map(len, texts))]
    whole = "".join(texts)
    needs: dict[int, list[Need]] = {}
    for position, message in enumerate(record):
        used = {part for value in argument_values(message) for part in parts_of(value)}
        for part in sorted(used):
            found = whole.rfind(part, 0, starts[position])
            if found >= 0:
                needs.setdefault(position, []).append(Need(part, bisect_right(starts, found) - 1))
    return needs


def lacking(needs: Iterable[Need], view: History) -> list[Need]:
    """The needs that the view does not hold."""
    missing, texts = list(needs), []
    for message in reversed(view):  # Most needs are recent, so most of the view is never read.
        if not missing:
            return []
        texts.append(readable_text(message))
        missing = [need for need in missing if need.text not in texts[-1]]
    shown = "\n".join(reversed(texts))  # A passage may run on from one message to the next.
    return [need for need in missing if need.text not in shown]


def refetch_usage(missing: list[Need], record: History, request: Usage) -> Usage:
    """One more request, which holds the same view and each source of a missing need.

    This is the best case. The agent notices what it lacks, knows where to look, and gets it all in
    one step. Later requests are not charged for carrying what was fetched.
    """
    if not missing:
        return Usage(0)
    fetched = sum(message_tokens(record[source]) for source in {need.source for need in missing})
    cached = request.cached_tokens + request.cache_write_tokens
    written = fetched if cached else 0  # A view that is not cached writes nothing now either.
    return Usage(request.input_tokens + fetched, 0, cached, written)
