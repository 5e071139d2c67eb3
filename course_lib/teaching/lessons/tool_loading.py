"""What it costs to load tools by search, into the tool list or into the history (chapter 17)."""

import json
from collections.abc import Sequence

from course_lib.accounting.replay import Replay, replay
from course_lib.messages.builders import assistant, result, system, tool_call
from course_lib.messages.types import History, ToolSchema

FIND_TOOLS: ToolSchema = {
    "type": "function",
    "function": {
        "name": "find_tools",
        "description": "Find more tools: for time zones, git, memory, files, a browser and Notion.",
        "parameters": {
            "type": "object",
            "properties": {"query": {"type": "string", "description": "A few keywords."}},
            "required": ["query"],
        },
    },
}


def with_tools(tools: Sequence[ToolSchema], messages: History) -> History:
    """A request in the order that a cache reads it: the tool list, and then the messages."""
    return [system(json.dumps(list(tools), ensure_ascii=False)), *messages]


def first_replies(run: History, count: int) -> History:
    """The start of `run`, which ends just before the reply after the first `count`."""
    replies = [index for index, message in enumerate(run) if message["role"] == "assistant"]
    return run[: replies[count]] if count < len(replies) else run


def replay_with_searches(
    run: History, finds: Sequence[Sequence[ToolSchema]], every: int, *, into: str
) -> Replay:
    """Replay `run` with a search before its first reply, and again after `every` replies.

    Each search costs a request of its own, and finds the next of `finds`. With `into="list"` those
    schemas replace the last search's in the tool list. With `into="history"` the list never
    changes, and they are the search's result.
    """
    if into not in ("list", "history"):
        raise ValueError(f"into must be 'list' or 'history', got {into!r}")
    if every < 1:
        raise ValueError(f"every must be at least 1, got {every}")
    if len(finds) * every < sum(message["role"] == "assistant" for message in run):
        raise ValueError(f"the run has more searches than the {len(finds)} in finds")
    record: History = []
    lists: dict[int, Sequence[ToolSchema]] = {0: []}  # By the length of the record.
    searches, replies = iter(finds), 0
    for message in run:
        if message["role"] == "assistant":
            if replies % every == 0:
                found, call_id = next(searches), f"search_{replies}"
                text = json.dumps(found, ensure_ascii=False) if into == "history" else "Loaded."
                search = tool_call(call_id, "find_tools", query="a few keywords")
                record += [assistant(None, search), result(call_id, text)]
                lists[len(record)] = found if into == "list" else []
            replies += 1
        record.append(message)

    def request(so_far: History) -> History:
        newest = max(length for length in lists if length <= len(so_far))
        return with_tools([FIND_TOOLS, *lists[newest]], so_far)

    return replay(record, request)
