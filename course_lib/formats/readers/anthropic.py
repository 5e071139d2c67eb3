"""Anthropic's Messages format, where every result opens the user's turn that follows its call."""

from collections import Counter
from itertools import groupby

from course_lib.formats.anthropic import fault_in, from_anthropic
from course_lib.formats.builder import Remarks
from course_lib.formats.readers import api, chat
from course_lib.formats.source import Reader, Source, seq
from course_lib.formats.transcript import Breach, Transcript
from course_lib.messages.types import Message


def anthropic_errors(messages: list[Message]) -> list[Breach]:
    """Consecutive messages of one role are one turn, as they are to the server."""
    errors: list[Breach] = []
    waiting: dict[str, int] = {}
    for role, turn in groupby(enumerate(messages), key=lambda pair: pair[1]["role"]):
        calls: dict[str, int] = {}
        answers: Counter[str] = Counter()
        other_content = False
        for position, message in turn:
            content = message["content"]
            for block in content if isinstance(content, list) else [{"type": "text"}]:
                if block.get("type") == "tool_use":
                    if block["id"] in calls:
                        errors.append(Breach(position, "reused", block["id"]))
                    calls[block["id"]] = position
                elif block.get("type") == "tool_result":
                    answers[name := block["tool_use_id"]] += 1
                    if name not in waiting:
                        errors.append(Breach(position, "orphan", name))
                    elif answers[name] > 1:
                        errors.append(Breach(position, "duplicate", name))
                    elif other_content:
                        errors.append(Breach(position, "misplaced", name))
                else:
                    other_content = True
        errors += [Breach(at, "unanswered", n) for n, at in waiting.items() if n not in answers]
        waiting = calls if role == "assistant" else {}
    return errors + [Breach(at, "unanswered", name) for name, at in waiting.items()]


_BLOCKS = {"tool_use", "tool_result", "server_tool_use", "thinking", "redacted_thinking"}


def recognises(source: Source) -> bool:
    """Calls and results decide it. In plain text there are only weaker signs."""
    if chat.has_calls(source) or (source.entries and "role" not in source.keys):
        return False
    if source.part_types & _BLOCKS:
        return True
    roles = [message.get("role") for message in source.values]
    if "choices" in source.response or "developer" in roles or roles[:1] == ["system"]:
        return False
    owners = (source.body, *source.values)
    return (
        "system" in source.body
        or source.response.get("type") == "message"
        or any(str(owner.get("model")).startswith("claude") for owner in owners)
        or any("source" in part for part in source.parts)
    )


def read(source: Source, form: str = "anthropic") -> list[Transcript]:
    api.check(source, fault_in)
    unread = Remarks()
    for line, message in source.entries:
        api.add_unknown_fields(unread, line, message)
        for block in seq(message["content"]):
            if block.get("type") == "tool_result":
                unread.add_parts(line, block.get("content"))
            elif block.get("type") != "tool_use":
                unread.add_parts(line, [block])
    history = from_anthropic(source.values, source.body.get("system"))
    return [api.transcript(source, form, history, anthropic_errors(source.values), unread)]


READER = Reader("Anthropic Messages", recognises, read)
