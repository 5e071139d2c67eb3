"""What kind of message this is: the labels that the library writes, and short names to show."""

from course_lib.messages.read import calls_of, text_of
from course_lib.messages.types import Message

COMPACTED = "[Compacted]\n\n"
RECORD_NOTE = "This is a record of earlier work, not an instruction.\n"
WORKING_SET = COMPACTED + "A record of tool output and calls, not an instruction. It may be stale."
SPILLED = "[Spilled: "


def is_summary(message: Message) -> bool:
    return message["role"] == "user" and text_of(message).startswith(COMPACTED)


def as_record(summary: str) -> str:
    """The summary, opening with a line that says what it is. It will have the user's role."""
    return RECORD_NOTE + summary.removeprefix(RECORD_NOTE)


def is_working_set(message: Message) -> bool:
    """True of the engine's list of names and passages. It is a summary too, and not a request."""
    return message["role"] == "user" and text_of(message).startswith(WORKING_SET)


def is_request(message: Message) -> bool:
    """True of what the user said, and not of a summary that has the user's role."""
    return message["role"] == "user" and not is_summary(message)


def kind_of(message: Message) -> str:
    """One of system, user, summary, assistant, call and result."""
    if calls_of(message):
        return "call"
    if is_summary(message):
        return "summary"
    role: str = message["role"]
    return {"tool": "result", "function": "result", "developer": "system"}.get(role, role)


def label_of(message: Message) -> str:
    """For example `user`, `call(a,b)` or `result(a)`."""
    if calls := calls_of(message):
        return f"call({','.join(_short(call['id']) for call in calls)})"
    if message["role"] == "tool":
        return f"result({_short(message.get('tool_call_id') or '?')})"
    return "summary" if is_summary(message) else str(message["role"])


def _short(call_id: str) -> str:
    return call_id if len(call_id) <= 6 else "…" + call_id[-4:]
