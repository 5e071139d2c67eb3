"""The view while the stages work on it.

A stage gets plain messages and returns plain messages. The draft finds out which message of the
record each of them stands for, so that it can hold the stage to the engine's promises.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from course_lib.engine.policy import StageReport
from course_lib.engine.state import Summary
from course_lib.engine.sync import Cache, Count, Entry, Record, RecordReader
from course_lib.engine.validate import (
    Protected,
    broken_promise,
    opening,
    pinned,
    refuse_anthropic_format,
    tokens_of,
)
from course_lib.messages.labels import label_of
from course_lib.messages.read import IMAGE_CLEARED, copy_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_messages
from course_lib.techniques.sizes import whole_tokens

# A stage is given the messages and a target in tokens, as in `next_view`, and returns new messages.
# It runs only during a compaction, unless it has the attribute `always = True`.
Stage = Callable[[History, int], History]


@dataclass
class Draft:
    """`entries` is the view so far. Each stage that runs adds a row to `report`."""

    entries: list[Entry]
    record: Record
    count: Count
    summaries: Cache[Summary]
    limit: int = 0
    protected: list[Protected] = field(default_factory=list)
    report: list[StageReport] = field(default_factory=list)

    @property
    def messages(self) -> History:
        return [entry.message for entry in self.entries]

    @property
    def tokens(self) -> int:
        return tokens_of(self.entries)

    def fixed(self) -> int:
        """The tokens that no compaction frees: the system prompt, the task, what is protected."""
        return tokens_of(self._with_protected(opening(self.entries, self.record)))

    def pinned(self) -> set[Entry]:
        return self._with_protected(pinned(self.entries, self.record))

    def size(self, messages: History) -> int:
        return self.tokens if messages == self.messages else sum(map(self.count, messages))

    def checked(self, stage: Stage) -> Stage:
        """The same stage, but its output is ignored if it breaks a promise."""
        return partial(self.run, stage)

    def run(self, stage: Stage, messages: History, target: int) -> History:
        self.follow(messages)
        given = copy_of(self.messages)
        compaction = Compaction(target, self, given)
        self._accept(name_of(stage), given, stage(list(given), compaction), compaction.notes)
        return self.messages

    def follow(self, messages: History) -> None:
        """`next_view` may be a learner's, so what it changes by itself is checked too."""
        if messages != self.messages:
            self._accept("next_view", self.messages, messages, [])

    def replace(self, name: str, entries: list[Entry], note: str = "") -> None:
        sizes = (self.tokens, tokens_of(entries), len(self.entries), len(entries))
        self.report.append(StageReport(name, *sizes, note))
        self.entries = entries

    def entries_for(self, given: History, messages: History) -> list[Entry]:
        """An entry for each of `messages`, which were made from `given`, a copy of the view."""
        entries = []
        for index, message in zip(_sources(given, messages), messages, strict=True):
            source = None if index is None else self.entries[index]
            if source and message == source.message:
                entries.append(source)
            else:
                is_same = source and _likeness(message) == _likeness(source.message)
                position = source.position if source and is_same else None
                entries.append(Entry.of(copy_of(message), self.count, position))
        return entries

    def _accept(self, name: str, given: History, messages: History, notes: list[str]) -> None:
        if not isinstance(messages, list):
            raise TypeError(f"the stage {name} must return a list of messages")
        check_messages(messages)
        whole = {one.entry.position: one.entry for one in self.protected}
        after = [whole.get(entry.position, entry) for entry in self.entries_for(given, messages)]
        pins = [entry.position for entry in self.pinned() if entry.position is not None]
        if fault := broken_promise(self.entries, after, pins):
            notes, after = [*notes, f"ignored, because {fault}"], self.entries
        if {entry.position for entry in self.entries} - {entry.position for entry in after}:
            refuse_anthropic_format(self.entries)
        self.replace(name, after, "; ".join(notes))

    def _with_protected(self, entries: Iterable[Entry]) -> set[Entry]:
        positions = {entry.position for one in self.protected for entry in one.group}
        return {*entries, *(entry for entry in self.entries if entry.position in positions)}


class Compaction(int):
    """The target that the engine gives a stage. It is a number of tokens, and it also knows more.

    The view must never exceed `limit`. `fixed` is the part of both numbers that no stage can free.
    `record` is the whole record. What a stage appends to `notes` goes into the report.
    """

    def __new__(cls, target: int, draft: Draft, given: History) -> "Compaction":
        return super().__new__(cls, target)

    def __init__(self, target: int, draft: Draft, given: History) -> None:
        self.target, self.limit, self.fixed = int(target), draft.limit, draft.fixed()
        self.record, self.summaries = draft.record, draft.summaries
        self.notes: list[str] = []
        self._count, self._pinned = draft.count, draft.pinned()
        self._entries = dict(zip(map(id, given), draft.entries, strict=True))

    @staticmethod
    def of(messages: History, target: int) -> "Compaction":
        """For a stage that `next_view` calls outside an engine, with a plain number."""
        if isinstance(target, Compaction):
            return target
        record = RecordReader(whole_tokens, None).read(messages)
        draft = Draft(record.entries, record, whole_tokens, Cache(1), limit=2 * target)
        return Compaction(target, draft, messages)

    def count(self, message: Message) -> int:
        entry = self._entries.get(id(message))
        return entry.tokens if entry else self._count(message)

    def size(self, messages: Iterable[Message]) -> int:
        return sum(map(self.count, messages))

    def is_pinned(self, message: Message) -> bool:
        """True of the instructions, the task, the user's latest message and the newest step.

        It is also true of a protected result and its call.
        """
        return self._entries.get(id(message)) in self._pinned

    def position(self, message: Message) -> int | None:
        """The message's place in the record, or None if a stage wrote it."""
        entry = self._entries.get(id(message))
        return entry.position if entry else None

    def original(self, message: Message) -> Message:
        """The message as it stands in the record, before any stage shortened it."""
        position = self.position(message)
        return message if position is None else self.record[position]


def name_of(stage: object) -> str:
    return getattr(stage, "__name__", type(stage).__name__)


def _sources(given: History, messages: History) -> list[int | None]:
    """For each message, the index in `given` of the one that it was made from, if any."""
    unused = {id(message): index for index, message in enumerate(given)}
    sources = [unused.pop(id(message), None) for message in messages]
    # The others were edited, copied or written. Going backwards, give each the latest unused
    # message that looks like it, and that stands before the source of the message after it.
    alike: dict[str, list[int]] = defaultdict(list)
    for index in unused.values():
        alike[_likeness(given[index])].append(index)
    before = len(given)
    for place in reversed(range(len(messages))):
        if sources[place] is None:
            candidates = alike[_likeness(messages[place])]
            while candidates and candidates[-1] >= before:
                candidates.pop()
            sources[place] = candidates.pop() if candidates else None
        if (source := sources[place]) is not None and given[source]["role"] != "user":
            before = source  # A summary has the user's role, and a stage may move it.
    return sources


def _likeness(message: Message) -> str:
    """A stage may shorten what the agent wrote or read, and must keep the rest word for word."""
    if message["role"] in ("assistant", "tool", "function"):
        return label_of(message)
    return label_of(message) + text_of(message).replace(IMAGE_CLEARED, "")
