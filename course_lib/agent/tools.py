"""The tool registry. Every result passes through it before it enters the record (chapter 02)."""

import inspect
import json
from collections.abc import Callable, Iterable
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from course_lib.agent.model import ToolSchema
from course_lib.locks import LockedError
from course_lib.messages.builders import result
from course_lib.messages.read import call_arguments, call_name
from course_lib.messages.types import Message, ToolCall
from course_lib.messages.validation import check_counts
from course_lib.techniques.truncation import clip_middle

Tool = Callable[..., object]
_JSON_TYPES: dict[object, str] = {int: "integer", float: "number", bool: "boolean", dict: "object"}


class ToolRegistry:
    """Runs calls to plain functions. A result is clipped to `max_chars`. None means no limit."""

    def __init__(self, tools: Iterable[Tool] = (), max_chars: int | None = 40_000) -> None:
        check_counts(max_chars=max_chars or 0)
        self.tools = {tool.__name__: tool for tool in tools}
        self.max_chars = max_chars

    def add(self, tool: Tool) -> None:
        self.tools[tool.__name__] = tool

    def schemas(self) -> list[ToolSchema]:
        return [tool_schema(tool) for tool in self.tools.values()]

    def run(self, call: ToolCall) -> Message:
        """Run a call. An error becomes its result, because an API refuses a call with no result."""
        try:
            text = self._output(call_name(call), call_arguments(call))
        except LockedError:
            raise  # For the student to read, not the model.
        except Exception as error:
            text = f"Error: {str(error) or type(error).__name__}"
        if self.max_chars is not None:
            text = clip_middle(text, self.max_chars, "Ask for a smaller part to see them.")
        return result(call["id"], text)

    def _output(self, name: str, arguments: str) -> str:
        if name not in self.tools:
            raise LookupError(f"there is no tool {name!r}; the tools are {', '.join(self.tools)}")
        try:
            parsed = json.loads(arguments or "{}")
        except ValueError as error:
            raise ValueError(f"the arguments of {name} are not valid JSON: {error}") from error
        if not isinstance(parsed, dict):
            raise ValueError(f"the arguments of {name} must be a JSON object, with names as keys")
        return str(self.tools[name](**parsed))


def tool_schema(tool: Tool) -> ToolSchema:
    """Describe a function to a model, from its signature and docstring."""
    try:
        signature = inspect.signature(tool, eval_str=True)
    except NameError:  # An annotation names something that only a type checker imports.
        signature = inspect.signature(tool)
    parameters = [
        p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    return {
        "type": "function",
        "function": {
            "name": tool.__name__,
            "description": inspect.getdoc(tool) or "",
            "parameters": {
                "type": "object",
                "properties": {p.name: _json_type(p.annotation) for p in parameters},
                "required": [p.name for p in parameters if p.default is p.empty],
            },
        },
    }


def _json_type(annotation: object) -> dict[str, Any]:
    kind = get_origin(annotation) or annotation
    inner = next((a for a in get_args(annotation) if a is not NoneType), str)
    if kind in (Union, UnionType):
        return _json_type(inner)
    if kind is list:
        return {"type": "array", "items": _json_type(inner)}
    return {"type": _JSON_TYPES.get(kind, "string")}
