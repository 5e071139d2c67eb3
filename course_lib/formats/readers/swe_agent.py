"""A trajectory of SWE-agent. Its `history` is close to Chat, and it gives only total usage."""

from functools import partial

from course_lib.formats.builder import Builder
from course_lib.formats.source import Json, Reader, Source, count, first, money, obj, seq, text
from course_lib.formats.transcript import Request, Transcript
from course_lib.messages.usage import Usage


def recognises(source: Source) -> bool:
    return "tool_call_ids" in source.keys or (
        source.name == "history" and "trajectory" in source.body
    )


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "swe-agent", strict=True)
    command = None  # A call that the model wrote as text. Its result comes as the user's message.
    for message in log.walk():
        role, content = message.get("role"), message.get("content")
        if role == "assistant":
            action = "" if message.get("tool_calls") else text(message.get("action")).strip()
            add_reply(log, message, text(content).replace(action, "") if action else content)
            command = log.call(None, action.split()[0], action) if action else None
        elif role == "tool":
            log.result(
                [*seq(message.get("tool_call_ids")), message.get("tool_call_id")][0], content
            )
        elif role == "user" and command:
            log.result(command, content)
            command = None
        elif role in ("user", "system"):
            log.say(role, content)
        else:
            log.skip("a message", message)
    info = obj(source.body.get("info"))
    log.bill(partial(_total, obj(info.get("model_stats"))), apart=True)
    return [log.finish()]


def add_reply(log: Builder, message: Json, content: object) -> None:
    """Add a Chat reply, with `content` in place of its own."""
    log.reply()
    log.write(content)
    log.think(message.get("reasoning_content"))
    for call in map(obj, seq(message.get("tool_calls"))):
        function = obj(call.get("function"))
        log.call(call.get("id"), function.get("name"), function.get("arguments"))


def _total(stats: Json) -> Request:
    usage = Usage(count(stats, "tokens_sent"), count(stats, "tokens_received"))
    cost = money(first(stats, "instance_cost", "total_cost"))
    return Request(usage, cost=cost, covers=count(stats, "api_calls"))


READER = Reader("SWE-agent", recognises, read)
