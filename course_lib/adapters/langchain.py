"""For LangChain: `create_agent(model, tools, middleware=[EngineMiddleware(engine)])`."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.utils.function_calling import convert_to_openai_tool

from course_lib.adapters import SOURCE
from course_lib.engine.engine import ContextEngine
from course_lib.messages.builders import tool_call
from course_lib.messages.read import call_arguments, calls_of, type_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage

# Some models repeat each call in the content. LangChain makes those again from `tool_calls`.
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")


class EngineMiddleware(AgentMiddleware):
    """Sends the model the engine's view, and tells the engine each request's usage."""

    def __init__(self, engine: ContextEngine) -> None:
        super().__init__()
        self.engine = engine

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        record = _record(request)
        view = self.engine.prepare(record, tools=_schemas(request))
        return self._observed(handler(_with_view(request, record, view.messages)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        record = _record(request)
        view = await self.engine.aprepare(record, tools=_schemas(request))
        return self._observed(await handler(_with_view(request, record, view.messages)))

    def _observed(self, response: ModelResponse) -> ModelResponse:
        for message in response.result:
            if isinstance(message, AIMessage) and message.usage_metadata:
                self.engine.observe(Usage(message.usage_metadata["input_tokens"]))
        return response


def _schemas(request: ModelRequest) -> list[dict[str, Any]]:
    return [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools]


def _theirs(request: ModelRequest) -> list[BaseMessage]:
    return [*filter(None, [request.system_message]), *request.messages]


def _record(request: ModelRequest) -> History:
    return [_as_chat(message) | {SOURCE: n} for n, message in enumerate(_theirs(request))]


def _as_chat(message: BaseMessage) -> Message:
    content = message.content
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": content}
    if not isinstance(message, AIMessage):
        role = "system" if isinstance(message, SystemMessage) else "user"
        return {"role": role, "content": content}
    if isinstance(content, list):
        content = [part for part in content if type_of(part) not in _CALL_BLOCKS]
    calls = [tool_call(str(c["id"]), c["name"], **c["args"]) for c in message.tool_calls]
    chat = {"role": "assistant", "content": content, "tool_calls": calls}
    return chat | {"reasoning_content": message.additional_kwargs.get("reasoning_content")}


def _with_view(request: ModelRequest, record: History, view: History) -> ModelRequest:
    theirs = _theirs(request)
    messages: list[Any] = []
    for message in view:
        if (source := message.get(SOURCE)) is None:
            kind = SystemMessage if message["role"] == "system" else HumanMessage
            messages.append(kind(message["content"]))
        elif message == record[source]:
            messages.append(theirs[source])
        else:
            messages.append(_edited(theirs[source], message))
    system = messages.pop(0) if request.system_message else None
    return request.override(messages=messages, system_message=system)


def _edited(original: BaseMessage, message: Message) -> BaseMessage:
    changes: dict[str, Any] = {"content": message["content"] or ""}
    if isinstance(original, AIMessage):
        pairs = zip(original.tool_calls, calls_of(message), strict=True)
        changes["tool_calls"] = [{**a, "args": json.loads(call_arguments(b))} for a, b in pairs]
    return original.model_copy(update=changes)
