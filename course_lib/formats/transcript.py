"""One conversation from a file, in whichever format it was saved."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from course_lib.messages.pairing import WORDING
from course_lib.messages.read import calls_of
from course_lib.messages.types import History
from course_lib.messages.usage import Usage
from course_lib.techniques.tokens import message_tokens

Kind = Literal["orphan", "duplicate", "unanswered", "misplaced", "reused", "reasoning"]

_WORDING = WORDING | {
    "misplaced": "the result for {!r} must come before any other content that follows its call",
    "reused": "two calls of one turn have the id {!r}",
    "reasoning": "the reasoning item {!r} is not followed by the item that was made with it",
}


class TranscriptError(ValueError):
    """A file cannot be read as transcripts. The message gives the place and the cause."""


class Breach(NamedTuple):
    """A pairing error. `position` counts from 0 in the file's own list of messages or items."""

    position: int
    kind: Kind
    call_id: str | None
    line: int = 1
    list_name: str = "messages"

    def __str__(self) -> str:
        return f"{self.list_name}[{self.position}]: " + _WORDING[self.kind].format(self.call_id)


class Request(NamedTuple):
    """One request to a model, as the file reports it. Money is in US dollars, time in seconds.

    `reply` is the place of its reply in the history. It is None for usage that belongs to no reply,
    such as a summary's or a whole run's, and `covers` then says how many requests that is.
    """

    usage: Usage
    line: int = 1
    reply: int | None = None
    time: float | None = None
    model: str | None = None
    cost: float | None = None
    input_cost: float | None = None
    hour_writes: int = 0  # The cache writes that are kept for an hour, at a higher price.
    searches: int = 0  # Web searches, which a provider charges for one by one.
    thinking: str | None = None  # The setting for how much the model reasons.
    covers: int = 1
    tier: str | None = None  # Such as "fast" or "flex". None is the standard price.
    purpose: str | None = None  # If not for a reply: "compaction", "declined" or "advisor".
    server_work: str | None = (
        None  # After "tools" or a "compaction", input is not the prompt's size.
    )
    miss_cause: str | None = None  # A change since the last request that the file records.
    key: str | None = None  # The same in every copy of this request.
    session: str | None = ""  # Where `key` is unique. None if it is replayed from another session.


class Compaction(NamedTuple):
    """From `history[at]` on, the model saw `kept` in place of the conversation before it."""

    line: int
    at: int
    kept: History


@dataclass(frozen=True)
class Transcript:
    """`items` is the list as it was saved, and `history` the same in the Chat format.

    `requests` has all the reported usage. `usage` is the last request's, and `usage_estimate` our
    estimate of its messages. `tool_tokens` estimates the tool definitions, which
    `estimated_tokens` leaves out. `unread` lists the content that no estimate includes.
    `source` names the reader, and `stated_cost` is a cost that the file gives for the whole run.

    `undercounts` gives each reason why the real bill is higher than `requests` says. So does
    `agents_elsewhere`, the ids of sub-agents whose requests are in other files, where `agent` is
    that id. `copies` counts the requests that were left out because another transcript has them.
    `cleared` says, for a call's id, from which place in the history its result was no longer sent.
    """

    format: str
    line: int
    items: list[Any] = field(repr=False)
    history: History = field(repr=False)
    pairing_errors: list[Breach]
    estimated_tokens: int
    tool_tokens: int = 0
    usage: Usage | None = None
    usage_estimate: int = 0
    notes: list[str] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list, repr=False)
    compactions: list[Compaction] = field(default_factory=list, repr=False)
    unread: list[str] = field(default_factory=list)
    source: str = ""
    model: str | None = None
    tools: list[Any] = field(default_factory=list, repr=False)
    stated_cost: float | None = None
    undercounts: list[str] = field(default_factory=list)
    agent: str = ""
    agents_elsewhere: set[str] = field(default_factory=set)
    copies: int = 0
    cleared: dict[str, int] = field(default_factory=dict, repr=False)

    @cached_property
    def sizes(self) -> list[int]:
        """The estimate for each message of `history`."""
        return list(map(message_tokens, self.history))

    @property
    def calls(self) -> int:
        return sum(len(calls_of(message)) for message in self.history)

    @property
    def remarks(self) -> list[str]:
        copies = f"requests that are copies, and are counted in another transcript: {self.copies}"
        return self.notes + [copies] * bool(self.copies)

    def as_json(self) -> dict[str, Any]:
        fields = ("position", "kind", "call_id", "line")
        return {
            "format": self.format,
            "messages": len(self.items),
            "estimated_tokens": self.estimated_tokens,
            "pairing_errors": [
                {**{name: getattr(error, name) for name in fields}, "message": str(error)}
                for error in self.pairing_errors
            ],
            "line": self.line,
            "tool_tokens": self.tool_tokens,
            "usage": self.usage._asdict() if self.usage else None,
            "notes": self.remarks,
            "source": self.source,
            "calls": self.calls,
            "compactions": [each.line for each in self.compactions],
            "unread": self.unread,
        }
