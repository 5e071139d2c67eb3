"""For pydantic-ai: `Agent(model, capabilities=[EngineCapability(engine)])`."""

from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai import messages as theirs
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext

from course_lib.adapters import SOURCE, STATE, state_to_store
from course_lib.engine.engine import ContextEngine
from course_lib.engine.policy import View
from course_lib.engine.sync import OUTPUT_ROLE
from course_lib.messages.read import call_arguments, calls_of, parts_of, text_of, type_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage

# pydantic-ai keeps its own state in the history: which instructions and tools are in force. The
# engine never sees these parts, and every request has them.
_STATE_PARTS = (
    theirs.InstructionBaselinePart,
    theirs.InstructionDeltaPart,
    theirs.ToolAvailabilityDeltaPart,
    theirs.CapabilityLoadDeltaPart,
    theirs.ModelSettingsDeltaPart,
)


@dataclass
class EngineCapability(AbstractCapability[Any]):
    """Sends the model the engine's view, and tells the engine each request's usage."""

    engine: ContextEngine
    _view: View | None = field(default=None, init=False, repr=False)

    async def for_run(self, ctx: RunContext[Any]) -> "EngineCapability":
        return replace(self)  # Each run has its own last view.

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        history, parameters = request_context.messages, request_context.model_request_parameters
        for stored in [m.metadata[STATE] for m in history if m.metadata and STATE in m.metadata]:
            self.engine.restore(stored)
        history = list(map(_without_state, history))
        record = [chat for place in range(len(history)) for chat in _as_chat(history, place)]
        # Instructions are sent beside the messages, so they take room as the schemas do.
        parts: list[Any] = [part for message in history for part in message.parts]
        beside = [
            *([part.content] for part in parameters.instruction_parts or []),
            *([part.content] for part in parts if isinstance(part, theirs.InstructionDeltaPart)),
            *([str(part.content)] for part in parts if _stand_in(part) and _is_result(part)),
            *(
                [t.name, t.description, t.parameters_json_schema]
                for t in parameters.tool_defs.values()
            ),
        ]
        self._view = await self.engine.aprepare(record, tools=beside)
        return replace(request_context, messages=_from_chat(self._view.messages, record, history))

    async def after_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        response: theirs.ModelResponse,
    ) -> theirs.ModelResponse:
        if self._view:
            self.engine.observe(Usage(response.usage.input_tokens), self._view)
            if state := state_to_store(self.engine, self._view):
                ctx.messages[:] = map(_without_state, ctx.messages)  # Only the newest is needed.
                response = replace(response, metadata={**(response.metadata or {}), STATE: state})
        return response


def _without_state(message: Any) -> Any:
    if STATE not in (message.metadata or {}):
        return message
    others = {key: value for key, value in message.metadata.items() if key != STATE}
    return replace(message, metadata=others or None)


def _is_result(part: object) -> bool:
    return isinstance(part, theirs.BaseToolReturnPart)


def _stand_in(part: Any) -> Any:
    """What must be sent in the place of a part that the view lacks. For most parts, nothing."""
    if isinstance(part, theirs.ToolSearchReturnPart | theirs.NativeToolSearchReturnPart):
        found = [tool["name"] for tool in part.discovered_tools]
        return theirs.ToolAvailabilityDeltaPart(tools_added=found) if found else None
    if isinstance(part, theirs.LoadCapabilityCallPart) and part.capability_id:
        return theirs.CapabilityLoadDeltaPart(loaded=[part.capability_id])
    return part if isinstance(part, _STATE_PARTS) else None


def _as_chat(history: list[Any], place: int) -> History:
    """A response is one message, and a request is one for each of its parts."""
    message = history[place]
    if isinstance(message, theirs.ModelResponse):
        return [_reply(message) | {SOURCE: [place]}]
    chats = [
        _said(part) | {SOURCE: [place, n]}
        for n, part in enumerate(message.parts)
        if not isinstance(part, _STATE_PARTS)
    ]
    if any(chat["role"] == "tool" for chat in chats):
        # The content of a `ToolReturn` comes as a user's prompt, after the results. The user's own
        # prompt stands there only as the last part of the request that starts a run.
        starts_run = not message.run_id or message.run_id != history[place - 1].run_id
        for chat in chats[:-1] if starts_run else chats:
            chat["role"] = OUTPUT_ROLE if chat["role"] == "user" else chat["role"]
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
        elif isinstance(part, theirs.NativeToolCallPart):
            content.append({"type": "server_tool_use", "input": part.args_as_json_str()})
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
    if isinstance(part, theirs.CapabilityPart):
        role = {"operator": "system", "user": "user"}.get(part.source.authority, OUTPUT_ROLE)
        is_data = part.rendering.voice == "data" and role == "system"
        return {"role": OUTPUT_ROLE if is_data else role, "content": str(part.model_content())}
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
    sent = {tuple(message[SOURCE]) for message in view if SOURCE in message}
    waiting = [
        ((place, n), stand_in)
        for place, message in enumerate(history)
        for n, part in enumerate(message.parts)
        if (stand_in := _stand_in(part)) and not {(place,), (place, n)} & sent
    ]
    messages: list[Any] = []

    def add(part: Any, place: int | None) -> None:
        """Neighbouring parts make one request, which keeps the newest one's other fields."""
        last = messages.pop() if messages and messages[-1].kind == "request" else None
        is_request = place is not None and history[place].kind == "request"
        model = history[place or 0] if is_request else last or theirs.ModelRequest([])
        messages.append(replace(model, parts=[*(last.parts if last else []), part]))

    for message in view:
        source = tuple(message.get(SOURCE, ()))
        while waiting and waiting[0][0] < source:
            (place, _), part = waiting.pop(0)
            add(part, place)
        if source:
            original, unchanged = history[source[0]], message == was[source]
            if message["role"] == "assistant":
                messages.append(original if unchanged else _edited_reply(original, message))
            else:
                part = original.parts[source[1]]
                add(part if unchanged else _edited_part(part, message), source[0])
        elif message["role"] == "assistant":
            messages.append(theirs.ModelResponse([theirs.TextPart(text_of(message))]))
        else:
            add(_prompt_part(message), None)
    for (place, _), part in waiting:
        add(part, place)
    return messages


def _prompt_part(message: Message) -> theirs.SystemPromptPart | theirs.UserPromptPart:
    kind = theirs.SystemPromptPart if message["role"] == "system" else theirs.UserPromptPart
    return kind(text_of(message))


def _edited_part(part: Any, message: Message) -> Any:
    if isinstance(part, theirs.ToolSearchReturnPart | theirs.LoadCapabilityReturnPart):
        return part  # The framework reads these, and they are short.
    if not _is_result(part) and not isinstance(part, theirs.UserPromptPart):
        is_retry = "tool_call_id" in message
        return replace(part, content=text_of(message)) if is_retry else _prompt_part(message)
    items = ["", *part.files] if _is_result(part) else part.content
    files = [items[p[SOURCE]] for p in parts_of(message) if SOURCE in p]
    content = [text_of(message), *files] if files else text_of(message)
    if getattr(part, "tool_kind", None):  # A typed result, whose type this text does not have.
        return theirs.ToolReturnPart(part.tool_name, content, part.tool_call_id)
    return replace(part, content=content)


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
