"""A model behind the OpenAI Chat API, which DeepSeek, vLLM, llama.cpp and Ollama also speak."""

import json
from collections.abc import Sequence
from typing import Any

from course_lib.agent.clients.base import SDKModel
from course_lib.agent.model import ToolChoice, ToolSchema
from course_lib.messages.read import call_arguments, call_name, calls_of, without_thinking
from course_lib.messages.types import History, Message, ToolCall

# Servers that give these want them back. OpenAI itself neither gives nor takes them.
_REASONING = ("reasoning_content", "reasoning", "reasoning_details")
_PARTS = ("text", "refusal", "image_url", "input_audio", "file")


class OpenAIModel(SDKModel):
    """`OpenAIModel("gpt-4.1-mini")`, or `OpenAIModel(name, "http://127.0.0.1:8080/v1")`."""

    _api = "openai"

    def _resource(self) -> Any:
        return self._client.chat.completions

    def _request(
        self, messages: History, tools: Sequence[ToolSchema], tool_choice: ToolChoice
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"messages": [_sent(m, self._at_provider) for m in messages]}
        if tools:  # An empty list is refused, and so is a choice among no tools.
            request |= {"tools": list(tools), "tool_choice": tool_choice}
        if self.max_tokens:  # OpenAI has renamed the field, and not every other server has.
            field = "max_completion_tokens" if self._at_provider else "max_tokens"
            request[field] = self.max_tokens
        return request

    def _message(self, body: dict[str, Any]) -> Message:
        given = body["choices"][0]["message"]
        message = {"role": "assistant", "content": given.get("content") or given.get("refusal")}
        message |= {name: given[name] for name in _REASONING if given.get(name) is not None}
        if calls := calls_of(given):
            message["tool_calls"] = [_call(c, f"call_{n}") for n, c in enumerate(calls)]
        return message


def _call(call: ToolCall, spare_id: str) -> ToolCall:
    """Local servers may leave out the id, or give the arguments already parsed."""
    function = {"name": call_name(call), "arguments": call_arguments(call)}
    plain = {"id": call.get("id") or spare_id, "type": "function", "function": function}
    # Gemini signs its calls in this field, and wants the signature back.
    return plain | {name: call[name] for name in ("extra_content",) if name in call}


def _sent(message: Message, strict: bool) -> Message:
    """Only the fields that the API takes: no cache marks, thinking blocks or notes of our own."""
    role, content = message["role"], without_thinking(message).get("content")
    if isinstance(content, list):
        content = [_part(part) for part in content]
    sent = {"role": role, "content": content or (None if calls_of(message) else "")}
    names = ["tool_call_id"] if role == "tool" else ["name"]
    if role == "assistant" and not strict:
        names += _REASONING
    sent |= {name: message[name] for name in names if message.get(name) is not None}
    if calls := calls_of(message):
        sent["tool_calls"] = [_sent_call(call, strict) for call in calls]
    return sent


def _part(part: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if (kind := part.get("type")) in _PARTS:
        return {"type": kind, kind: part.get(kind)}
    return {name: value for name, value in part.items() if name != "cache_control"}


def _sent_call(call: ToolCall, strict: bool) -> ToolCall:
    if "custom" in call:
        return {"id": call["id"], "type": "custom", "custom": call["custom"]}
    sent = _call(call, call["id"])
    if strict:
        sent.pop("extra_content", None)
    arguments = sent["function"]["arguments"] or "{}"
    try:
        json.loads(arguments)
    except ValueError:  # Cut off in mid-call. A server that parses it would refuse every request.
        arguments = json.dumps({"invalid_json": arguments}, ensure_ascii=False)
    sent["function"]["arguments"] = arguments
    return sent
