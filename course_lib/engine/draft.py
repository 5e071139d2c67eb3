"""The engine's working copy of the view, which remembers where each message came from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from course_lib.engine.record import OUTPUT_ROLE
from course_lib.messages.labels import is_request
from course_lib.messages.read import has_provider_summary
from course_lib.messages.types import INSTRUCTION_ROLES, History, Message


@dataclass(frozen=True, eq=False, slots=True)
class Line:
    """One message of the view. `position` is its place in the record.

    A message that a stage wrote has no position. It was made from `record[:made_from]`, and `seal`
    is a fingerprint of the last of those messages. An undo or an edit there makes it out of date.
    """

    message: Message
    tokens: int
    original: Message
    position: int | None = None
    made_from: int = 0
    seal: str = ""

    @property
    def end(self) -> int:
        """How much of the record it depends on."""
        return self.made_from if self.position is None else self.position + 1


@dataclass(frozen=True)
class Draft:
    """It is never changed, so a step that fails leaves the engine as it was."""

    count: Callable[[Message], int]
    lines: tuple[Line, ...] = ()
    seen: int = 0  # How much of the record it stands for.
    removed_to: int = 0  # Every message from here on is still in the view.
    summaries: tuple[Line, ...] = ()  # The last few, oldest first. An undo goes back to one.

    @property
    def messages(self) -> History:
        return [line.message for line in self.lines]

    @cached_property
    def tokens(self) -> int:
        return tokens_of(self.lines)

    def line(self, message: Message, position: int) -> Line:
        return Line(message, self.count(message), message, position)

    def keeping(self, lines: Iterable[Line]) -> "Draft":
        """The draft with these lines as its view."""
        lines = tuple(lines)
        gone = {line.position for line in self.lines} - {line.position for line in lines}
        ends = [position + 1 for position in gone if position is not None]
        return replace(self, lines=lines, removed_to=max([self.removed_to, *ends]))

    def instructions(self) -> list[Line]:
        lines: list[Line] = []
        for line in self.lines:
            if line.message["role"] not in INSTRUCTION_ROLES or line.position != len(lines):
                break
            lines.append(line)
        return lines

    def opening(self) -> list[Line]:
        """The system prompt, the provider's own summary if any, and the user's first message."""
        lines = self.instructions()
        rest = self.lines[len(lines) :]
        if rest and has_provider_summary(rest[0].message):
            lines += self.group_of(len(lines))
        return lines + _first_request(rest)

    def latest_request(self) -> list[Line]:
        return _first_request(self.lines[::-1])

    def group_of(self, index: int) -> list[Line]:
        """The line at `index`, with the call and the results that belong to it."""
        messages = self.messages
        end = index + 1
        while end < len(messages) and is_result(messages[end]):
            end += 1
        return list(self.lines[group_start(messages, index) : end])

    def newest_step(self) -> list[Line]:
        return self.group_of(len(self.lines) - 1)

    def pinned(self) -> list[Line]:
        return list(dict.fromkeys([*self.opening(), *self.latest_request(), *self.newest_step()]))


def tokens_of(lines: Iterable[Line]) -> int:
    return sum(line.tokens for line in lines)


def is_result(message: Message) -> bool:
    return message["role"] in ("tool", OUTPUT_ROLE)


def group_start(messages: Sequence[Message], position: int) -> int:
    while 0 < position < len(messages) and is_result(messages[position]):
        position -= 1
    return max(position, 0)


def _first_request(lines: Sequence[Line]) -> list[Line]:
    """In a record that was compacted before it came here, a summary may be the only task."""
    fallback: list[Line] = []
    for line in lines:
        if line.position is not None and line.original["role"] == "user":
            if is_request(line.original):
                return [line]
            fallback = fallback or [line]
    return fallback
