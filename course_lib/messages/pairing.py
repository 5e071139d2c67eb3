"""The order that messages must keep: calls with their results, groups, and turns.

The pairing rule says that each call has one result, and that the results come directly after the
message that made the calls, in any order. A group is that message with all of its results. It is
the smallest piece of a history that may be dropped.
"""

from itertools import takewhile
from typing import Any, Literal, NamedTuple

from course_lib.messages.builders import assistant, user
from course_lib.messages.read import calls_of
from course_lib.messages.types import INSTRUCTION_ROLES, History, Message
from course_lib.messages.validation import check_messages

WORDING = {
    "orphan": "the result for {!r} does not follow a message that makes that call",
    "duplicate": "the call {!r} has been answered already",
    "unanswered": "the call {!r} has no result",
}


class PairingError(NamedTuple):
    """One place that breaks the rule. `position` is the index of the message at fault."""

    position: int
    kind: Literal["orphan", "duplicate", "unanswered"]
    call_id: str | None

    def __str__(self) -> str:
        return f"messages[{self.position}]: " + WORDING[self.kind].format(self.call_id)


def pairing_errors(messages: History) -> list[PairingError]:
    """Every place that breaks the pairing rule. A valid history gives an empty list.

    >>> from course_lib import call
    >>> print(*pairing_errors([user("Go."), call("a")]))
    messages[1]: the call 'a' has no result
    """
    check_messages(messages)
    errors = []
    # Only the latest call counts, because a later turn may use the same id again.
    caller = 0
    asked: list[str] = []
    waiting: list[str] = []
    for position, message in enumerate(messages):
        if message["role"] != "tool":
            errors += [PairingError(caller, "unanswered", call_id) for call_id in waiting]
            caller, asked = position, [call["id"] for call in calls_of(message)]
            waiting = asked.copy()
        elif (answers := message.get("tool_call_id")) in waiting:
            waiting.remove(answers)
        else:
            errors.append(
                PairingError(position, "duplicate" if answers in asked else "orphan", answers)
            )
    errors += [PairingError(caller, "unanswered", call_id) for call_id in waiting]
    return sorted(errors, key=lambda error: error.position)


def split_groups(messages: History) -> list[History]:
    """Cut the history wherever a cut is safe. A message that makes no call is a group of one.

    >>> from course_lib import call, result
    >>> [len(group) for group in split_groups([call("a", "b"), result("a"), result("b"), user("")])]
    [3, 1]
    """
    check_messages(messages)
    groups: list[History] = []
    for message in messages:
        if message["role"] == "tool" and groups:
            groups[-1].append(message)
        else:
            groups.append([message])
    return groups


def leading_instructions(messages: History) -> History:
    """The system and developer messages that open a history."""
    return list(takewhile(lambda message: message["role"] in INSTRUCTION_ROLES, messages))


NO_WORDS = "(no message)"


def alternate_roles(messages: History) -> History:
    """The same content, with the user's and the assistant's turns one after the other.

    Two neighbours of one role become one message. Calls and results do not count as turns. Where
    they stand between two turns of one role, the other side gets the turn "(no message)".
    """
    check_messages(messages)
    joined: History = []
    for message in messages:
        last = joined[-1] if joined else None
        if last and _is_turn(last) and last["role"] == message["role"]:
            joined[-1] = _joined(last, message)
        else:
            joined.append(message)

    view: History = []
    users_turn = True
    for message in joined:
        if message["role"] == "assistant" and users_turn:
            view.append(user(NO_WORDS))
            users_turn = False
        elif message["role"] == "user" and not users_turn:
            view.append(assistant(NO_WORDS))
            users_turn = True
        view.append(message)
        if _is_turn(message):
            users_turn = not users_turn
    return view


def _is_turn(message: Message) -> bool:
    return message["role"] in ("user", "assistant") and not calls_of(message)


def _joined(first: Message, second: Message) -> Message:
    contents = [content for m in (first, second) if (content := m.get("content"))]
    if all(isinstance(content, str) for content in contents):
        return {**first, **second, "content": "\n\n".join(contents)}
    parts: list[Any] = []
    for content in contents:
        parts += content if isinstance(content, list) else [{"type": "text", "text": content}]
    return {**first, **second, "content": parts}
