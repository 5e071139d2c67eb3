"""For pydantic-ai: `Agent(model, capabilities=[EngineCapability(engine)])`."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai import messages as theirs
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext

from course_lib.adapters import SOURCE
from course_lib.engine.engine import ContextEngine
from course_lib.engine.sync import OUTPUT_ROLE
from course_lib.messages.read import call_arguments, calls_of, parts_of, text_of, type_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage


@dataclass
class EngineCapability(AbstractCapability[Any]):
    """Sends the model the engine's view, and tells the engine each request's usage."""

    engine: ContextEngine

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        history, parameters = request_context.messages, request_context.model_request_parameters
        record = [chat for place, one in enumerate(history) for chat in _as_chat(one, place)]
        # Instructions are sent beside the messages, so they take room as the schemas do.
        beside = [
            *([part.content] for part in parameters.instruction_parts or []),
            *(
                [t.name, t.description, t.parameters_json_schema]
                for t in parameters.tool_defs.values()
            ),
        ]
        view = await self.engine.aprepare(record, tools=beside)
        return replace(request_context, messages=_from_chat(view.messages, record, history))

    async def after_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        response: theirs.ModelResponse,
    ) -> theirs.ModelResponse:
        self.engine.observe(Usage(response.usage.input_tokens))
        return response


def _as_chat(message: theirs.ModelMessage, place: int) -> History:
    """A response is one message, and a request is one for each of its parts."""
    if isinstance(message, theirs.ModelResponse):
        return [_reply(message) | {SOURCE: [place]}]
    chats = [_said(part) | {SOURCE: [place, n]} for n, part in enumerate(message.parts)]
    return sorted(chats, key=lambda chat: chat["role"] != "tool")  # Results follow their call.


def _reply(response: theirs.ModelResponse) -> Message:
    content: list[Any] = []
    for part in response.parts:
        if isinstance(part, theirs.TextPart):
            content.append({"type": "text", "text": part.content})
        elif isinstance(part, theirs.ThinkingPart) and part.provider_name == "anthropic":
            content.append({"type": "thinking", "thinking": part.content})  # It is signed.
        elif isinstance(part, theirs.CompactionPart):
            content.append(
                {"type": "compaction", "content": part.content or part.encrypted_content}
            )
        elif not isinstance(part, theirs.ToolCallPart):
            content.append(_other(getattr(part, "content", part)))
    calls = [
        {"id": c.tool_call_id, "function": {"name": c.tool_name, "arguments": c.args_as_json_str()}}
        for c in response.tool_calls
    ]
    return {"role": "assistant", "content": content, "tool_calls": calls}


def _said(part: Any) -> Message:
    if isinstance(part, theirs.SystemPromptPart):
        return {"role": "system", "content": part.content}
    if isinstance(part, theirs.UserPromptPart):
        items = [part.content] if isinstance(part.content, str) else part.content
        return {"role": "user", "content": _content(items)}
    if isinstance(part, theirs.BaseToolReturnPart):
        content = _content([part.model_response_str(), *part.files])
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": content}
    text = part.model_response() if hasattr(part, "model_response") else repr(part)
    if getattr(part, "tool_name", None):  # A retry, in a history that an older version saved.
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": text}
    return {"role": OUTPUT_ROLE, "content": text}


def _content(items: Any) -> list[Any]:
    return [
        {"type": "text", "text": item} if isinstance(item, str) else _other(item) | {SOURCE: n}
        for n, item in enumerate(items)
    ]


def _other(item: object) -> dict[str, Any]:
    """A part that the engine can measure, for something that is not plain text."""
    if isinstance(item, theirs.BinaryContent):
        return {"type": "image" if item.is_image else "file", "data": item.base64}
    if isinstance(item, theirs.FileUrl):
        return {"type": "image" if isinstance(item, theirs.ImageUrl) else "file", "url": item.url}
    return {"type": "other", "content": str(item)}


def _from_chat(view: History, record: History, history: list[Any]) -> list[theirs.ModelMessage]:
    was = {tuple(message[SOURCE]): message for message in record}
    messages: list[Any] = []
    for message in view:
        source = message.get(SOURCE)
        unchanged = source is not None and message == was[tuple(source)]
        if source and message["role"] == "assistant":
            response = history[source[0]]
            messages.append(response if unchanged else _edited_reply(response, message))
            continue
        if source:
            part = history[source[0]].parts[source[1]]
            part = part if unchanged else _edited_part(part, message)
        elif message["role"] == "system":
            part = theirs.SystemPromptPart(text_of(message))
        else:
            part = theirs.UserPromptPart(text_of(message))
        # Neighbouring parts make one request, which keeps the newest one's other fields.
        last = messages.pop() if messages and messages[-1].kind == "request" else None
        model = history[source[0]] if source else last or theirs.ModelRequest([])
        messages.append(replace(model, parts=[*(last.parts if last else []), part]))
    return messages


def _edited_part(part: Any, message: Message) -> Any:
    if isinstance(part, theirs.BaseToolReturnPart):
        items: Any = ["", *part.files]
    elif hasattr(part, "content"):
        items = part.content
    else:
        return part
    files = [items[p[SOURCE]] for p in parts_of(message) if SOURCE in p]
    return replace(part, content=[text_of(message), *files] if files else text_of(message))


def _edited_reply(response: theirs.ModelResponse, message: Message) -> theirs.ModelResponse:
    arguments = {call["id"]: call_arguments(call) for call in calls_of(message)}
    signed = any(type_of(part) == "thinking" for part in parts_of(message))
    text = text_of(message)
    parts: list[Any] = []
    for part in response.parts:
        if isinstance(part, theirs.ToolCallPart):
            parts.append(replace(part, args=arguments[part.tool_call_id]))
        elif isinstance(part, theirs.TextPart):
            parts += [replace(part, content=text)] if text else []
            text = ""
        elif (
            signed or not isinstance(part, theirs.ThinkingPart) or part.provider_name != "anthropic"
        ):
            parts.append(part)
    return replace(response, parts=parts)
