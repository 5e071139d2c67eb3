"""An agent's tools: their schemas, running them (chapter 02), and searching them (chapter 17)."""

import inspect
import json
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, is_typeddict

from course_lib.locks import LockedError
from course_lib.messages.builders import result
from course_lib.messages.read import call_arguments, call_name, copy_of
from course_lib.messages.types import Message, ToolCall, ToolSchema
from course_lib.messages.validation import check_counts
from course_lib.techniques.tool_search import search_tools
from course_lib.techniques.truncation import clip_middle

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Tool = Callable[..., object]


class ToolRegistry:
    """Runs calls to plain functions. A result is clipped to `max_chars`. None means no limit."""

    def __init__(self, tools: Iterable[Tool] = (), max_chars: int | None = 40_000) -> None:
        check_counts(max_chars=max_chars or 0)
        self.tools = {tool.__name__: tool for tool in tools}
        self.max_chars = max_chars
        self._schemas: dict[Tool, ToolSchema] = {}  # They are needed for every request.

    def add(self, tool: Tool) -> None:
        self.tools[tool.__name__] = tool

    def schemas(self) -> list[ToolSchema]:
        for tool in self.tools.values():
            if tool not in self._schemas:
                self._schemas[tool] = tool_schema(tool)
        return [copy_of(self._schemas[tool]) for tool in self.tools.values()]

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
        return _call(self.tools[name], parsed)


class ToolSearch:
    """Offers many tools through two small ones, so that their schemas are not in every request.

    A search's result holds the schemas that it found. So the tool list never changes, and the
    provider's cache stays valid. `budget` is the most tokens that one search may return.

    >>> def get_weather(city: str) -> str:
    ...     return f"Sunny in {city}."
    >>> search = ToolSearch([get_weather])
    >>> list(ToolRegistry(search.all()).tools)
    ['find_tools', 'use_tool']
    >>> search.use_tool("get_weather", {"city": "Oslo"})
    'Sunny in Oslo.'
    """

    def __init__(self, tools: Iterable[Tool], budget: int = 2_000) -> None:
        check_counts(budget=budget)
        self.tools = {tool.__name__: tool for tool in tools}
        self.budget = budget

    def all(self) -> list[Tool]:
        return [self.find_tools, self.use_tool]

    def find_tools(self, query: str) -> str:
        """Find more tools by a few keywords. Returns their schemas. Run one with use_tool."""
        schemas = {name: tool_schema(tool) for name, tool in self.tools.items()}
        names = search_tools(query, list(schemas.values()), self.budget)
        if not names:
            return "No tool was found. Try other words."
        return json.dumps([schemas[name] for name in names], ensure_ascii=False)

    def use_tool(self, name: str, arguments: dict[str, Any]) -> str:
        """Run a tool that find_tools has found."""
        if name not in self.tools:
            raise LookupError(f"there is no tool {name!r}; search with find_tools")
        return _call(self.tools[name], arguments)


def tool_schema(tool: Tool) -> ToolSchema:
    """Describe a function to a model, from its signature and docstring.

    A parameter is described as a string if it has no annotation that JSON can express.

    >>> def add(a: int, b: int = 1): ...
    >>> tool_schema(add)["function"]["parameters"]["properties"]
    {'a': {'type': 'integer'}, 'b': {'type': 'integer'}}
    """
    from pydantic import TypeAdapter  # Here, so that `import course_lib` stays light.

    parameters = _parameters(tool)
    # Described together, so that a class which several parameters use is defined once.
    described, definitions = TypeAdapter.json_schemas(
        [(p.name, "validation", _adapter(p.annotation) or TypeAdapter(str)) for p in parameters]
    )
    return {
        "type": "function",
        "function": {
            "name": tool.__name__,
            "description": inspect.getdoc(tool) or "",
            "parameters": {
                "type": "object",
                "properties": {name: schema for (name, _), schema in described.items()},
                "required": [p.name for p in parameters if p.default is p.empty],
                **definitions,
            },
        },
    }


def _call(tool: Tool, arguments: object) -> str:
    """Run a tool. Each argument is first turned into its annotated type, such as a dataclass."""
    from pydantic import ValidationError

    if not isinstance(arguments, dict):
        raise ValueError(
            f"the arguments of {tool.__name__} must be a JSON object, with names as keys"
        )
    values = dict(arguments)
    for parameter in _parameters(tool):
        name, adapter = parameter.name, _adapter(parameter.annotation)
        # A default need not have the annotated type, as in `limit: int = None`.
        if adapter and name in values and values[name] is not parameter.default:
            try:
                values[name] = adapter.validate_python(values[name])
            except ValidationError as error:
                first = error.errors()[0]
                place = ".".join(map(str, [name, *first["loc"]]))
                raise ValueError(f"{place}: {first['msg']}") from error
    return str(tool(**values))


def _parameters(tool: Tool) -> list[inspect.Parameter]:
    """The parameters that have names, so not `*args` or `**kwargs`."""
    try:
        signature = inspect.signature(tool, eval_str=True)
    except NameError:  # An annotation names something that only a type checker imports.
        signature = inspect.signature(tool)
    parameters = signature.parameters.values()
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _adapter(annotation: Any) -> "TypeAdapter[Any] | None":
    """What pydantic knows of this type. None if there is no type that JSON can express."""
    from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter

    if annotation is inspect.Parameter.empty:
        return None
    if is_typeddict(annotation) and sys.version_info < (3, 12):
        annotation = dict  # Pydantic cannot read the fields of Python 3.11's TypedDict.
    try:
        adapter = TypeAdapter(annotation)
        adapter.json_schema()
    except (PydanticUserError, PydanticUndefinedAnnotation):
        return None
    return adapter
