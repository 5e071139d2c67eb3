"""What the agent loop needs from a model."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from course_lib.messages.types import History, Message
from course_lib.messages.types import ToolSchema as ToolSchema
from course_lib.messages.usage import Usage

ToolChoice = Literal["auto", "none"]


class Reply(NamedTuple):
    message: Message
    usage: Usage

    @property
    def cut_off(self) -> bool:
        """True if the model ran out of tokens before it had finished."""
        return False

    @property
    def refused(self) -> bool:
        """True if the model declined to answer, or the provider's filter stopped it."""
        return False


class CutOffReply(Reply):
    """A class of its own, so that every reply still unpacks as `message, usage`."""

    @property
    def cut_off(self) -> bool:
        return True


class RefusedReply(Reply):
    """Its text is a refusal, or the start of an answer that a filter stopped."""

    @property
    def refused(self) -> bool:
        return True


class Model(Protocol):
    def complete(
        self,
        messages: History,
        tools: Sequence[ToolSchema] = (),
        *,
        tool_choice: ToolChoice = "auto",
    ) -> Reply:
        """Answer one request, or raise RequestRefusedError. With "none", no tool may be called."""
        ...


def check_tool_choice(tool_choice: object) -> None:
    if tool_choice not in ("auto", "none"):
        raise ValueError(f"tool_choice must be 'auto' or 'none', got {tool_choice!r}")
