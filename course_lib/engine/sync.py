"""Reading the record, and finding the earlier work that it still supports.

The engine has one rule for safety: a view is made only from the record that this call was given.
Earlier work is stored under a digest of the whole record that it was made from. It is used again
only if the new record starts with exactly those messages. So an undo, an edit, a removed secret, a
second user and a sub-agent all need no code of their own.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

from course_lib.formats.anthropic import from_anthropic
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import copy_of
from course_lib.messages.types import INSTRUCTION_ROLES, History, Message
from course_lib.messages.validation import BrokenPairingError, check_message, check_messages
from course_lib.techniques.folding import fingerprint

Count = Callable[[Message], int]
Value = TypeVar("Value")

# Inside the engine, a tool's output that came as a user message has this role. It is the Chat
# format's role for a result that needs no call.
OUTPUT_ROLE = "function"
_SENT_AS = "sent_as"

RECORDS_KEPT = 32  # Only for speed. A record that is not kept is read again from its start.
_LOCK = threading.Lock()  # Conversations may run in several threads.


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """A message and what is known about it. A message that a stage wrote has no `position`."""

    message: Message
    tokens: int
    digest: str
    position: int | None = None  # Its place in the record.

    @staticmethod
    def of(message: Message, count: Count, position: int | None = None) -> "Entry":
        return Entry(message, count(message), fingerprint(message), position)


@dataclass(frozen=True, eq=False)
class Record(Sequence[Message]):
    """A checked copy of the agent's history. `digests[n]` identifies its first `n` messages.

    The system prompt, which is the first `head` messages, is not part of a digest. It may change
    from one request to the next, so each view takes it from the newest record.
    """

    entries: list[Entry]
    digests: list[str]
    head: int
    given: History  # As the agent wrote them, to compare with its next history.

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> History: ...
    def __getitem__(self, index: int | slice) -> Message | History:
        """A copy, so that no stage can change what the engine has stored."""
        found = self.entries[index]
        copy: Message | History = copy_of(
            found.message if isinstance(found, Entry) else [entry.message for entry in found]
        )
        return copy


class RecordReader:
    """Turns a history into a `Record`.

    Each message is compared in every call, which is quick. Copying, counting and hashing are slow,
    so those are done only for the messages that a recent record did not have.
    """

    def __init__(self, count: Count, is_tool_output: Callable[[Message], object] | None) -> None:
        self.count, self.is_tool_output = count, is_tool_output
        self._recent: list[Record] = []

    def read(self, history: Sequence[Any]) -> Record:
        if not isinstance(history, list | tuple):
            check_messages(history)
        items = list(history)  # The agent may append while `aprepare` is at work.
        given: History = []
        for position, item in enumerate(items):
            if (message := _plain(item, position))["role"] not in INSTRUCTION_ROLES:
                break
            given.append(message)
        head = len(given)
        entries = [Entry.of(message, self.count, n) for n, message in enumerate(given)]
        digests = [f"{n} instructions" for n in range(head + 1)]

        known, same = self._most_alike(items, head)
        if known:
            given += known.given[head:same]
            entries += known.entries[head:same]
            digests += known.digests[head + 1 : same + 1]
        for position in range(same, len(items)):
            given.append(_plain(items[position], position))
            entries.append(Entry.of(self._with_role(given, head), self.count, position))
            digests.append(chained(digests[-1], entries[-1].digest))
        _check_pairing(given, group_start(given, same - 1))

        record = Record(entries, digests, head, given)
        with _LOCK:
            others = [one for one in self._recent if one is not known or same < len(one)]
            self._recent = [record, *others][:RECORDS_KEPT]
        return record

    def _most_alike(self, items: list[Any], head: int) -> tuple[Record | None, int]:
        """The recent record that shares the longest start with `items`, and that length."""
        best, longest = None, head
        for record in self._recent:
            if record.head == head and (same := _same_start(items, record)) > longest:
                best, longest = record, same
                if same == len(record):
                    break
        return best, longest

    def _with_role(self, given: History, head: int) -> Message:
        """The last message. If it only looks like the user's, it gets the role of a result."""
        message, is_task = given[-1], len(given) == head + 1
        if self.is_tool_output and message["role"] == "user" and not is_task:
            return as_output(message) if self.is_tool_output(copy_of(message)) else message
        return message


class Cache(Generic[Value]):
    """Values stored under digests. When it is full, the one that was used longest ago goes."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._values: OrderedDict[str, Value] = OrderedDict()

    def get(self, digest: str) -> Value | None:
        with _LOCK:
            if digest in self._values:
                self._values.move_to_end(digest)
            return self._values.get(digest)

    def put(self, digest: str, value: Value) -> None:
        with _LOCK:
            self._values[digest] = value
            self._values.move_to_end(digest)
            if len(self._values) > self.size:
                self._values.popitem(last=False)

    def latest(self, record: Record, end: int) -> Value | None:
        """The value for the longest start of `record[:end]` that has one."""
        starts = (record.digests[length] for length in range(end, record.head, -1))
        return self.get(next((digest for digest in starts if digest in self._values), ""))


def chained(digest: str, next_digest: str) -> str:
    """The digest of a list of messages, with one more message at its end."""
    return hashlib.sha256((digest + next_digest).encode()).hexdigest()[:32]


def as_output(message: Message) -> Message:
    return {**message, "role": OUTPUT_ROLE, _SENT_AS: message["role"]}


def as_sent(message: Message) -> Message:
    """A copy of the message, with the role that it has in the agent's history."""
    copy: Message = copy_of(message)
    if _SENT_AS in copy:
        copy["role"] = copy.pop(_SENT_AS)
    return copy


def is_result(message: Message) -> bool:
    return message["role"] in ("tool", OUTPUT_ROLE)


def group_start(messages: Sequence[Message], position: int) -> int:
    """The position of the call that the message at `position` answers, or else `position`."""
    while 0 < position < len(messages) and is_result(messages[position]):
        position -= 1
    return max(position, 0)


def _same_start(items: list[Any], record: Record) -> int:
    end = min(len(items), len(record))
    if items[record.head : end] == record.given[record.head : end]:
        return end
    for position in range(record.head, end):
        item, known = items[position], record.given[position]
        if item != known and _plain(item, position) != known:  # It may be an SDK's object.
            return position
    return end


def _plain(item: Any, position: int) -> Message:
    message: Message = copy_of(item)
    check_message(message, position)
    if not isinstance(item, dict) and "usage" in message:  # A whole reply from Anthropic.
        return from_anthropic([{"role": "assistant", "content": message["content"]}])[0]
    return message


def _check_pairing(messages: History, start: int) -> None:
    if errors := pairing_errors(messages[start:]):
        error = errors[0]._replace(position=start + errors[0].position)
        raise BrokenPairingError(f"the history cannot be sent: {error}")
