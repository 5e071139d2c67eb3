"""OpenAI's Responses format, in which calls, results and reasoning are items of a flat list."""

from typing import Any

from course_lib.formats.builder import Remarks, describe
from course_lib.formats.readers import api, chat
from course_lib.formats.responses import (
    Item,
    fault_in,
    from_responses,
    is_call,
    is_item,
    is_message,
    is_output,
    result_of,
)
from course_lib.formats.source import Reader, Source, text
from course_lib.formats.transcript import Breach, Transcript


def responses_errors(items: list[Item], request: dict[str, Any]) -> list[Breach]:
    # The call may be on the server, where the request continues or refers to a stored response.
    continues = request.get("previous_response_id") or request.get("conversation")
    # OpenAI lets a message come between a call and its output, and DeepSeek does not.
    at_once = "deepseek" in str(request.get("model")).lower()
    errors: list[Breach] = []
    waiting: dict[str, int] = {}
    answered: set[str] = set()
    last_message = -1
    for position, item in enumerate(items):
        kind, name = item.get("type"), item.get("call_id", "")
        if is_call(item):
            if name in waiting:
                errors.append(Breach(position, "reused", name))
            waiting[name] = position
        elif is_output(item):
            if name in waiting:
                if waiting.pop(name) < last_message and at_once:
                    errors.append(Breach(position, "misplaced", name))
            elif name in answered:
                errors.append(Breach(position, "duplicate", name))
            elif not continues:
                errors.append(Breach(position, "orphan", name))
            answered.add(name)
        elif kind == "reasoning":
            if _is_stranded(item, items[position + 1 : position + 2], request):
                errors.append(Breach(position, "reasoning", item["id"]))
        elif is_message(item):
            last_message = position
        elif kind in (None, "item_reference"):
            continues = True
    return errors + [Breach(position, "unanswered", name) for name, position in waiting.items()]


def _is_stranded(reasoning: Item, following: list[Item], request: dict[str, Any]) -> bool:
    """OpenAI knows its own reasoning by its id, and looks for the item that it made next."""
    if not str(reasoning.get("id")).startswith("rs_"):
        return False
    if not following or is_output(following[0]):
        return True
    if not is_message(item := following[0]):
        return False
    return item["role"] != "assistant" or (not item.get("id") and request.get("store") is not False)


_PARTS = {"input_text", "output_text", "input_image", "input_file"}


def recognises(source: Source) -> bool:
    if chat.has_calls(source) or source.part_types & {"tool_use", "tool_result", "thinking"}:
        return False
    if source.name == "input" or source.part_types & _PARTS:
        return True
    # Other agents' logs have entries called "tool_call" or "reasoning" too.
    items = list(filter(is_item, source.values))
    return (
        bool(items)
        if "role" in source.keys
        else any(map(is_call, items)) or any(map(is_output, items))
    )


def read(source: Source) -> list[Transcript]:
    api.check(source, fault_in)
    unread = Remarks()
    for line, item in source.entries:
        if is_message(item):
            unread.add_parts(line, item.get("content"))
            api.add_unknown_fields(unread, line, item)
        elif is_output(item):
            unread.add_parts(line, result_of(item)["content"])
        elif item.get("type") == "reasoning":
            if item.get("encrypted_content"):
                unread.add(line, "encrypted reasoning")
        elif not is_call(item):
            unread.add(line, describe("an item", item))
    history = from_responses(source.values, text(source.body.get("instructions")))
    errors = responses_errors(source.values, source.body)
    return [api.transcript(source, "openai-responses", history, errors, unread)]


READER = Reader("OpenAI Responses", recognises, read)
