"""The agent's record, as the engine reads it."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from course_lib.formats.anthropic import from_anthropic
from course_lib.messages.read import copy_of
from course_lib.messages.types import INSTRUCTION_ROLES, History, Message
from course_lib.messages.validation import check_message, check_messages

# Inside the engine, tool output that came as a user message has this role. It is the Chat
# format's role for a result that needs no call.
OUTPUT_ROLE = "function"
_SENT_AS = "sent_as"


class Record(Sequence[Message]):
    """Gives a checked, plain copy of any message. A message that nobody asks for costs no time."""

    def __init__(
        self, items: Sequence[Any], is_tool_output: Callable[[Message], object] | None = None
    ) -> None:
        if not isinstance(items, list | tuple):
            check_messages(items)
        self._items, self._is_tool_output = items, is_tool_output
        self._length = len(items)  # The agent may append while `aprepare` is at work.

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> History: ...
    def __getitem__(self, index: int | slice) -> Message | History:
        positions = range(self._length)
        if isinstance(index, slice):
            return [self._read(position) for position in positions[index]]
        return self._read(positions[index])

    def says(self, position: int, message: Message) -> bool:
        """True if the record still has this message at this position."""
        if position >= self._length:
            return False
        return bool(self._items[position] == message or self._read(position) == message)

    def _read(self, position: int) -> Message:
        message = self._plain(position)
        if self._is_tool_output and message["role"] == "user" and position:
            is_task = self._plain(position - 1)["role"] in INSTRUCTION_ROLES
            if not is_task and self._is_tool_output(message):
                return {**message, "role": OUTPUT_ROLE, _SENT_AS: "user"}
        return message

    def _plain(self, position: int) -> Message:
        item = self._items[position]
        message: Message = copy_of(item)
        check_message(message, position)
        if not isinstance(item, dict) and "usage" in message:  # A whole reply from Anthropic.
            return from_anthropic([{"role": "assistant", "content": message["content"]}])[0]
        return message


def as_sent(message: Message) -> Message:
    """A copy of the message, with the role that it has in the record."""
    copy: Message = copy_of(message)
    if _SENT_AS in copy:
        copy["role"] = copy.pop(_SENT_AS)
    return copy
