"""What a policy loses: the needs that a view lacks, and the words that it no longer holds."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage
from course_lib.messages.validation import check_messages
from course_lib.techniques.needs import (
    argument_values,
    missing_needs,
    names_in,
    parts_of,
    readable_text,
)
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
        # A long path with its leading "/" is found as a line, but a reader would call it a name.
        return "name" if names_in(self.text) == [self.text.lstrip("./@-")] else "line"


class Words(NamedTuple):
    """How many characters someone `said`, and how many of them a view has `kept`."""

    kept: int = 0
    said: int = 0

    @property
    def share(self) -> float:
        """1 if nothing was said, because then nothing was lost."""
        return self.kept / self.said if self.said else 1.0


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


def needs_not_in_view(
    reply: Message, needs: list[Need], record: History, view: History
) -> list[Need]:
    """Those of the reply's `needs` that the view lacks, as the graded `missing_needs` finds."""
    gone = {source for source in {need.source for need in needs} if record[source] not in view}
    in_doubt = [need for need in needs if need.source in gone or "\n" in need.text]
    # The needs are all that the reply copied from the record, so they can take its place. That
    # saves searching the whole record again before every reply.
    copied = [{"role": "user", "content": need.text} for need in in_doubt]
    missing = set(missing_needs(reply, copied, view)) if copied else set()
    return [need for need in needs if need.text in missing]


def words_kept(record: History, view: History, role: str) -> Words:
    """How much of one role's text the view holds. A message counts only if it is there whole."""
    said = [text_of(message) for message in record if message["role"] == role]
    lost = set(said) - {text_of(message) for message in view if message["role"] == role}
    if lost:  # They may still be quoted in another message.
        shown = "\n".join(map(readable_text, view))
        lost = {text for text in lost if text not in shown}
    return Words(sum(len(text) for text in said if text not in lost), sum(map(len, said)))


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
