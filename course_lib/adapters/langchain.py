"""For LangChain: `create_agent(model, tools, middleware=[EngineMiddleware(engine)])`."""

import json
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command

from course_lib.adapters import SOURCE, STATE, state_to_store
from course_lib.engine.engine import ContextEngine
from course_lib.engine.policy import View
from course_lib.messages.builders import tool_call
from course_lib.messages.read import call_arguments, calls_of, is_thinking, parts_of, type_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.messages.usage import Usage

# Some models repeat each call in the content. LangChain makes those again from `tool_calls`.
_CALL_BLOCKS = ("tool_use", "tool_call", "invalid_tool_call", "function_call")
_CLASSES = {"system": SystemMessage, "assistant": AIMessage}


class _State(AgentState[Any]):
    """A checkpointer stores this with each thread. It is not part of the agent's output."""

    context_engine: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class EngineMiddleware(AgentMiddleware[Any]):
    """Sends the model the engine's view, and tells the engine each request's usage."""

    state_schema = _State

    def __init__(self, engine: ContextEngine) -> None:
        super().__init__()
        self.engine = engine

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ExtendedModelResponse[Any]:
        record = self._before(request)
        view = self.engine.prepare(record, tools=_schemas(request))
        return self._after(view, handler(_with_view(request, record, view.messages)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ExtendedModelResponse[Any]:
        record = self._before(request)
        view = await self.engine.aprepare(record, tools=_schemas(request))
        return self._after(view, await handler(_with_view(request, record, view.messages)))

    def _before(self, request: ModelRequest) -> History:
        if stored := dict(request.state).get(STATE):
            self.engine.restore(stored)  # type: ignore[arg-type]
        return [_as_chat(message) | {SOURCE: n} for n, message in enumerate(_theirs(request))]

    def _after(self, view: View, response: ModelResponse) -> ExtendedModelResponse[Any]:
        for message in response.result:
            if isinstance(message, AIMessage) and message.usage_metadata:
                self.engine.observe(Usage(message.usage_metadata["input_tokens"]), view)
        state = state_to_store(self.engine, view)
        return ExtendedModelResponse(response, Command(update={STATE: state}) if state else None)


def _schemas(request: ModelRequest) -> list[dict[str, Any]]:
    return [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools]


def _theirs(request: ModelRequest) -> list[BaseMessage]:
    return [*filter(None, [request.system_message]), *request.messages]


def _as_chat(message: BaseMessage) -> Message:
    content = message.content
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": content}
    if not isinstance(message, AIMessage):
        role = "system" if isinstance(message, SystemMessage) else "user"
        return {"role": role, "content": content}
    if isinstance(content, list):
        content = [_as_part(part) for part in content if type_of(part) not in _CALL_BLOCKS]
    chat = {"role": "assistant", "content": content, "tool_calls": _calls(message)}
    return chat | {"reasoning_content": message.additional_kwargs.get("reasoning_content")}


def _as_part(block: Any) -> Any:
    """LangChain's standard blocks have other names for signed thinking."""
    match block:
        case {"type": "reasoning", "extras": {"signature": _}}:
            return {"type": "thinking", "thinking": block.get("reasoning"), SOURCE: block}
        case {"type": "non_standard", "value": value} if is_thinking(value):
            return {**value, SOURCE: block}
    return block


def _calls(message: AIMessage) -> list[ToolCall]:
    """LangChain answers a call with malformed arguments too, so that is a call like the others."""
    calls = [tool_call(str(c["id"]), c["name"], **c["args"]) for c in message.tool_calls]
    for call in message.invalid_tool_calls:
        function = {"name": call["name"] or "unknown", "arguments": call["args"] or ""}
        calls += [{"id": call["id"], "function": function}] if call["id"] is not None else []
    return calls


def _with_view(request: ModelRequest, record: History, view: History) -> ModelRequest:
    theirs = _theirs(request)
    messages: list[Any] = []
    for message in view:
        if (source := message.get(SOURCE)) is None:
            messages.append(_CLASSES.get(message["role"], HumanMessage)(message["content"]))
        elif message == record[source]:
            messages.append(theirs[source])
        else:
            messages.append(_edited(theirs[source], message))
    system = messages.pop(0) if request.system_message else None
    return request.override(messages=messages, system_message=system)


def _edited(original: BaseMessage, message: Message) -> BaseMessage:
    changes: dict[str, Any] = {"content": message["content"] or ""}
    if isinstance(original, AIMessage):
        if parts := parts_of(message):
            changes["content"] = [p.get(SOURCE, p) if is_thinking(p) else p for p in parts]
        arguments = {call["id"]: call_arguments(call) for call in calls_of(message)}
        changes["tool_calls"] = [
            {**call, "args": json.loads(arguments[str(call["id"])])} for call in original.tool_calls
        ]
        changes["invalid_tool_calls"] = [
            {**call, "args": arguments.get(call["id"], call["args"])}
            for call in original.invalid_tool_calls
        ]
    return original.model_copy(update=changes)
