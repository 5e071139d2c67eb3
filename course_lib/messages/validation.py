"""The library's errors, and the checks that say what is wrong with an input, and where."""

from course_lib.messages.types import ROLES


class MessageError(ValueError):
    """A message does not have the shape of a chat message."""


class RequestRefusedError(Exception):
    """A request cannot be sent as it is. An API answers such a request with a 400."""


class BrokenPairingError(RequestRefusedError):
    """A tool call lacks its result, or a result lacks its call."""


class ContextOverflowError(RequestRefusedError):
    """A request needs more tokens than there is room for. The counts are None where unknown."""

    def __init__(self, message: str, tokens: int | None = None, limit: int | None = None) -> None:
        super().__init__(message)
        self.tokens = tokens
        self.limit = limit


_TEXT_OR_NONE = (str, type(None))
_CONTENT = (*_TEXT_OR_NONE, list)


def check_messages(messages: object) -> None:
    """Raise MessageError at the first message that is not shaped like one."""
    if not isinstance(messages, list | tuple):
        raise MessageError(f"messages must be a list, not {type(messages).__name__}")
    for index, message in enumerate(messages):
        # A replay checks millions of messages, and most are plain text, which this test passes.
        if not (
            type(message) is dict
            and type(message.get("content")) is type(message.get("tool_call_id", "")) is str
            and "tool_calls" not in message
            and message.get("role") in ROLES
        ):
            check_message(message, index)


def check_message(message: object, index: int) -> None:
    if fault := _fault(message):
        raise MessageError(f"messages[{index}] {fault}")


def _fault(message: object) -> str | None:
    if not isinstance(message, dict):
        return f"must be a dict, not {type(message).__name__}"
    if "role" not in message:
        return f"has no 'role' (its keys are {list(message)})"
    if message["role"] not in ROLES:
        return f"has the role {message['role']!r}, which is none of {', '.join(ROLES)}"
    content = message.get("content")
    if not isinstance(content, _CONTENT):
        return f"has content of type {type(content).__name__}; use text, None or a list of parts"
    if not isinstance(message.get("tool_call_id"), _TEXT_OR_NONE):
        return f"has the tool_call_id {message['tool_call_id']!r}, which is not text"
    calls = message.get("tool_calls")
    return None if calls is None else _calls_fault(calls)


def _calls_fault(calls: object) -> str | None:
    if not isinstance(calls, list):
        return f"has tool_calls of type {type(calls).__name__}; use a list"
    for position, call in enumerate(calls):
        if not isinstance(call, dict) or not isinstance(call.get("id"), str):
            return f"has no text 'id' in tool_calls[{position}]"
        if not isinstance(call.get("function") or call.get("custom") or {}, dict):
            return f"has a 'function' that is not a dict in tool_calls[{position}]"
    return None


def check_text(**values: object) -> None:
    """Raise TypeError, naming the argument, for any value that is not a string."""
    for name, value in values.items():
        if not isinstance(value, str):
            raise TypeError(f"{name} must be a string, not {type(value).__name__}")


def check_counts(**values: float) -> None:
    """Raise ValueError, naming the argument, for any value below zero."""
    for name, value in values.items():
        if value < 0:
            raise ValueError(f"{name} cannot be negative, got {value}")
