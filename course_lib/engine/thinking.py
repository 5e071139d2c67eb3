"""Dropping the thinking blocks that an edit has made invalid.

Anthropic's newer models sign a thinking block over all that stood before it in the request. If any
of that changes, the next request is refused. So we remember a digest of what each block followed.
"""

from typing import NamedTuple

from course_lib.engine.sync import Cache, Count, Entry, chained
from course_lib.messages.read import has_thinking, without_thinking

_MESSAGES_REMEMBERED = 20_000


class Signatures(NamedTuple):
    request: str = ""  # The digest of the last request.
    valid: frozenset[str] = frozenset()  # For each block in it, the digest up to its message.


def signatures_of(request: list[Entry]) -> Signatures:
    """For a request whose blocks are all valid."""
    digest, valid = "", set()
    for entry in request:
        digest = chained(digest, entry.digest)
        if has_thinking(entry.message):
            valid.add(digest)
    return Signatures(digest, frozenset(valid))


class ThinkingFilter:
    def __init__(self, count: Count) -> None:
        self.count = count
        self._met: Cache[bool] = Cache(_MESSAGES_REMEMBERED)

    def with_new(self, signatures: Signatures, new: list[Entry]) -> Signatures:
        """Take in the record's new messages. Their blocks were made after the last request.

        The first new message is the reply to that request. If we have met a later one before, it
        only looks new because something before it was edited, and so its block is invalid.
        """
        digest, valid = signatures.request, set(signatures.valid)
        for entry in new:
            digest = chained(digest, entry.digest)
            if has_thinking(entry.message) and (entry is new[0] or not self._met.get(entry.digest)):
                valid.add(digest)
        return Signatures(digest, frozenset(valid))

    def filter(self, request: list[Entry], valid: frozenset[str]) -> tuple[list[Entry], Signatures]:
        """The request without its invalid blocks, and its signatures."""
        digest, kept, still_valid = "", [], set()
        for entry in request:
            if has_thinking(entry.message):
                if (signed := chained(digest, entry.digest)) in valid:
                    still_valid.add(signed)
                else:
                    entry = Entry.of(without_thinking(entry.message), self.count, entry.position)
            digest = chained(digest, entry.digest)
            kept.append(entry)
        return kept, Signatures(digest, frozenset(still_valid))

    def remember(self, new: list[Entry]) -> None:
        for entry in new:
            if has_thinking(entry.message):
                self._met.put(entry.digest, True)
