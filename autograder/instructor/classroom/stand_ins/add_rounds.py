"""The rounds of a model that makes one call at a time, as in chapter 00. It declines any other."""

from collections.abc import Callable
from typing import Any

from course_lib.messages.types import History, Message, ToolCall


def stand_in(
    task: Message,
    ask: Callable[[], Message],
    run_tool: Callable[[ToolCall], Message],
    keep: Callable[[History], None],
    max_steps: int,
) -> Any:
    for _ in range(max_steps):
        match ask():
            case {"tool_calls": [only]} as said:
                keep([said, run_tool(only)])
            case {"tool_calls": [_, *_]}:
                return NotImplemented
            case said:
                return keep([said])
    return None
