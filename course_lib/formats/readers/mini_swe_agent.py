"""A trajectory of mini-swe-agent. The model may write its command as text, in a fenced block."""

import re
from dataclasses import replace
from functools import partial

from course_lib.formats.builder import Builder
from course_lib.formats.readers.swe_agent import add_reply
from course_lib.formats.responses import is_call, is_output
from course_lib.formats.source import (
    MAX_COUNT,
    Json,
    Reader,
    Source,
    money,
    obj,
    seconds,
    seq,
    text,
)
from course_lib.formats.transcript import Request, Transcript
from course_lib.formats.usage import requests_in
from course_lib.messages.read import text_of

_COMMAND = re.compile(r"```(?:mswea_bash_command|bash)[ \t]*\r?\n(.*?)\r?\n```", re.DOTALL)


def recognises(source: Source) -> bool:
    if text(source.body.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    said = (_text(message) for message in source.values if message.get("role") == "user")
    return any(each.startswith("<returncode>") for each in said)


def _text(message: Json) -> str:
    return text(message.get("content")) or text_of({"content": seq(message.get("content"))})


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "openai-chat", strict=True)
    command = None
    for message in log.walk():
        role, content = message.get("role"), message.get("content")
        if role == "assistant":
            # The agent runs a command only if the reply has exactly one.
            found = [] if message.get("tool_calls") else _COMMAND.findall(_text(message))
            is_command = len(found) == 1
            add_reply(log, message, _COMMAND.sub("", _text(message)) if is_command else content)
            command = log.call(None, "bash", found[0]) if is_command else None
            _bill(log, obj(obj(message.get("extra")).get("response")), message)
        elif message.get("object") == "response":
            _response(log, message)
        elif role == "tool" or is_output(message):
            log.result(
                message.get("tool_call_id", message.get("call_id")),
                content or message.get("output"),
            )
        elif role == "user" and command:
            log.result(command, content)
            command = None
        elif role in ("user", "system"):
            log.say(role, content)
        elif role != "exit":
            log.skip("a message", message)
    found_run = log.finish(source="mini-swe-agent")
    match obj(source.body.get("info")).get("model_stats"):
        case {"instance_cost": float(cost)} if 0 < cost < MAX_COUNT and found_run.requests:
            return [replace(found_run, stated_cost=cost)]
        case {"instance_cost": float(cost)} if 0 < cost < MAX_COUNT:
            found_run.notes.append(f"it states a cost of ${cost:,.2f}, but no counts of tokens")
    return [found_run]


def _response(log: Builder, response: Json) -> None:
    """With the Responses API, the whole response is saved in place of a message."""
    log.reply()
    for item in map(obj, seq(response.get("output"))):
        if is_call(item):
            log.call(item["call_id"], item.get("name"), item.get("arguments"))
        elif item.get("type") == "message":
            log.write(item.get("content"))
        else:
            log.skip("an item", item)
    _bill(log, response, response)


def _bill(log: Builder, response: Json, message: Json) -> None:
    if response.get("usage"):
        log.bill(partial(_request, response, obj(message.get("extra"))))


def _request(response: Json, extra: Json) -> list[Request]:
    time = seconds(extra.get("timestamp") or response.get("created"))
    model = text(response.get("model")) or None
    return requests_in(response, {}, time=time, model=model, cost=money(extra.get("cost")))


READER = Reader("mini-swe-agent", recognises, read)
