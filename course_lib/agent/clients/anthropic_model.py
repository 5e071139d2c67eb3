"""A model behind Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

from course_lib.agent.clients.base import SDKModel
from course_lib.agent.model import ToolChoice, ToolSchema
from course_lib.formats.anthropic import from_anthropic, to_anthropic
from course_lib.messages.types import History, Message
from course_lib.techniques.caching import breakpoints_in, place_breakpoints

_MAX_TOKENS = 4_096  # This API has no default of its own.


class AnthropicModel(SDKModel):
    """`AnthropicModel(name)`, or `AnthropicModel(name, "http://127.0.0.1:8080")`.

    A request with no cache breakpoint is given some, since without them nothing is cached.
    """

    _api = "anthropic"

    def _resource(self) -> Any:
        return self._client.messages

    def _request(
        self, messages: History, tools: Sequence[ToolSchema], tool_choice: ToolChoice
    ) -> dict[str, Any]:
        if not breakpoints_in(messages) and "cache_control" not in self.options:
            messages = place_breakpoints(messages)
        system, turns = to_anthropic(messages)
        request: dict[str, Any] = {"messages": turns, "max_tokens": self.max_tokens or _MAX_TOKENS}
        if system:
            request["system"] = system
        if tools:
            request |= {"tools": list(map(_tool, tools)), "tool_choice": {"type": tool_choice}}
        return request

    def _message(self, body: dict[str, Any]) -> Message:
        return from_anthropic([{"role": "assistant", "content": body["content"]}])[0]


def _tool(schema: ToolSchema) -> ToolSchema:
    if "function" not in schema:  # Already in Anthropic's format.
        return schema
    function = schema["function"]
    tool = {name: function[name] for name in ("name", "description") if function.get(name)}
    return tool | {"input_schema": function.get("parameters") or {"type": "object"}}
