"""For the OpenAI Agents SDK: `RunConfig(call_model_input_filter=EngineFilter(engine))`."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, cast

from agents import Agent, FunctionTool, ModelResponse, RunContextWrapper, RunHooks
from agents.handoffs import get_conversation_history_wrappers
from agents.run import CallModelData, ModelInputData

from course_lib.engine.engine import ContextEngine
from course_lib.engine.sync import OUTPUT_ROLE
from course_lib.formats.responses import NOTE, Item, from_responses, to_responses
from course_lib.messages.read import copy_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage

# With `nest_handoff_history`, the SDK writes the conversation so far into one assistant message,
# as numbered lines. The engine gets each line as a message with its own role, so that it knows
# which of them are the user's words. The lines that stay are put back into one message.
_NESTED = "nested_in"
_ROLES = ("user", "assistant", "system", "developer")


class EngineFilter(RunHooks[Any]):
    """Sends the model the engine's view. Pass it as `hooks` too, and the engine learns the usage.

    Without the usage, the engine leaves no room for hosted tools, MCP tools or handoffs.
    """

    def __init__(self, engine: ContextEngine) -> None:
        self.engine = engine

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        items = [line for item in copy_of(data.model_data.input) for line in _unnested(item)]
        record = list(map(_with_role, from_responses(items, data.model_data.instructions)))
        tools = [tool for tool in data.agent.tools if isinstance(tool, FunctionTool)]
        schemas = [[tool.name, tool.description, tool.params_json_schema] for tool in tools]
        view = await self.engine.aprepare(record, tools=schemas)
        messages: History = [m | {"role": "user"} if _is_line(m) else m for m in view.messages]
        instructions, items = to_responses(messages)
        return ModelInputData(input=cast(Any, list(_nested(items))), instructions=instructions)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        self.engine.observe(Usage(response.usage.input_tokens))  # For this task's last view.


def _unnested(item: Item) -> list[Item]:
    start, end = get_conversation_history_wrappers()
    text = text_of(item) if item.get("role") == "assistant" else ""
    opening, _, body = text.partition(f"\n{start}\n")
    if not body.endswith(f"\n{end}"):
        return [item]
    lines = body.removesuffix(f"\n{end}").split("\n")
    return [{"role": "user", "content": line, _NESTED: opening} for line in lines]


def _is_line(message: Message) -> bool:
    return _NESTED in message.get(NOTE, {}).get("fields", {})


def _with_role(message: Message) -> Message:
    if not _is_line(message):
        return message
    line = message["content"].partition(". ")[2]  # Either an item as JSON, or "user: Hello."
    try:
        role = json.loads(line).get("role")
    except (ValueError, AttributeError):
        role = re.split("[ :]", line, maxsplit=1)[0]
    return message | {"role": role if role in _ROLES else OUTPUT_ROLE}


def _nested(items: list[Item]) -> Iterator[Item]:
    start, end = get_conversation_history_wrappers()
    for opening, run in groupby(items, key=lambda item: item.get(_NESTED)):
        if opening is None:
            yield from run
        else:
            lines = [opening, start, *map(text_of, run), end]
            yield {"role": "assistant", "content": "\n".join(lines)}
