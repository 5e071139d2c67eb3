"""A policy turns the record of a run into the view that is sent to the model."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from course_lib.messages.types import History
from course_lib.messages.usage import Usage


class StageReport(NamedTuple):
    stage: str
    tokens_before: int
    tokens_after: int
    messages_before: int
    messages_after: int
    note: str = ""


class _ViewFields(NamedTuple):
    messages: History
    tokens: int
    report: list[StageReport]
    compacted: bool


class View(_ViewFields):
    """`report` has a row for each stage that ran. `compacted` means that the prefix has changed."""

    digest = ""  # Of the record that it was made from. It tells `observe` whose view this is.

    def made_from(self, digest: str) -> "View":
        self.digest = digest
        return self


class HasMessages(Protocol):
    @property
    def messages(self) -> History: ...


# Any function from the record to the view is a policy.
Policy = Callable[[History], History | HasMessages]


@runtime_checkable
class FullPolicy(Protocol):
    """All that an agent or a replay asks of a policy. `as_policy` gives any policy this form."""

    def __call__(self, record: History, /) -> History | HasMessages: ...

    def observe(self, usage: Usage, /) -> None:
        """Learn what the provider reported for the last view."""

    def reset(self) -> None:
        """Forget the last view, because the record has been replaced."""


def as_policy(policy: Policy) -> FullPolicy:
    """The policy, with a method that does nothing for each one that it lacks."""
    return policy if isinstance(policy, FullPolicy) else _Completed(policy)


class _Completed:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.observe = getattr(policy, "observe", lambda usage: None)
        self.reset = getattr(policy, "reset", lambda: None)

    def __call__(self, record: History) -> History | HasMessages:
        return self.policy(record)


def view_of(outcome: History | HasMessages) -> History:
    """A policy may return the view itself, or a result such as `TrimResult` that holds it."""
    view = getattr(outcome, "messages", outcome)
    if not isinstance(view, list):
        raise TypeError(
            "a policy must return a list of messages, or a result with one in `.messages`, "
            f"not {type(view).__name__}"
        )
    return view


class Incremental:
    """Applies a policy to its own last view plus what is new, instead of to the whole record.

    Without this a policy that summarises pays for the same messages again at every step.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._record: History = []
        self._view: History = []

    def __call__(self, record: History) -> History | HasMessages:
        seen = len(self._record)
        if record[:seen] == self._record:
            start = self._view + record[seen:]
        elif record[1:seen] == self._record[1:] and self._view[:1] == self._record[:1]:
            start = record[:1] + self._view[1:] + record[seen:]  # The system prompt was rebuilt.
        else:
            start = record
        outcome = self.policy(start)
        self._record, self._view = list(record), list(view_of(outcome))
        return outcome
