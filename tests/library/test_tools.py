import json
from dataclasses import dataclass
from typing import Literal, TypedDict

import pytest

from course_lib import ToolRegistry, ToolSearch, result, tool_call
from course_lib.agent.tools import tool_schema


def repeat(text: str, times: int = 1):
    return text * times


def fail(message: str):
    raise RuntimeError(message)


def output(name, registry=None, **arguments):
    registry = registry or ToolRegistry([repeat, fail])
    return registry.run(tool_call("a", name, **arguments))["content"]


def test_a_result_answers_its_call():
    assert ToolRegistry([repeat]).run(tool_call("a", "repeat", text="hi")) == result("a", "hi")


def test_the_limit_is_40_000_unless_lifted():
    assert output("repeat", text="x", times=40_000) == "x" * 40_000
    assert "8,001 of 40,001 characters cut. Ask for" in output("repeat", text="x", times=40_001)
    assert len(output("repeat", ToolRegistry([repeat], None), text="x", times=50_000)) == 50_000
    with pytest.raises(ValueError, match="max_chars"):
        ToolRegistry(max_chars=-1)


def test_neither_errors_nor_later_tools_escape():
    registry = ToolRegistry(max_chars=100)
    registry.add(fail)
    text = output("fail", registry, message="x" * 500)
    assert text.startswith("Error: x") and len(text) <= 100


def test_failures_are_explained():
    assert output("fail", message="") == "Error: RuntimeError"
    assert output("nope") == "Error: there is no tool 'nope'; the tools are repeat, fail"
    assert "'text'" in output("repeat")


@pytest.mark.parametrize(
    ("arguments", "why"), [('{"text', "not valid JSON"), ("[]", "JSON object")]
)
def test_bad_arguments_are_explained(arguments, why):
    call = {"id": "a", "function": {"name": "repeat", "arguments": arguments}}
    assert why in ToolRegistry([repeat]).run(call)["content"]


def test_schema_follows_the_signature():
    def tool(a: "int", b: list[float], c: bool | None = None, d="x", *args, **kwargs):
        """Do it."""

    function = tool_schema(tool)["function"]
    assert (function["name"], function["description"]) == ("tool", "Do it.")
    assert function["parameters"]["required"] == ["a", "b"]
    assert function["parameters"]["properties"] == {
        "a": {"type": "integer"},
        "b": {"type": "array", "items": {"type": "number"}},
        "c": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        "d": {"type": "string"},
    }


@dataclass
class Point:
    x: int
    y: int


def move(to: Point, way: Literal["walk", "fly"], size: tuple[int, int] = None):
    """Go to a place on the map."""
    return repr((to, way, size))


def test_literals_dataclasses_and_tuples_are_described_and_arrive_as_themselves():
    parameters = tool_schema(move)["function"]["parameters"]
    to, way, size = parameters["properties"].values()
    assert to == {"$ref": "#/$defs/Point"} and parameters["$defs"]["Point"]["required"] == [
        "x",
        "y",
    ]
    assert way == {"enum": ["walk", "fly"], "type": "string"}
    assert (size["type"], size["minItems"], size["maxItems"]) == ("array", 2, 2)

    def moved(**changes):
        arguments = {"to": {"x": 1, "y": 2}, "way": "fly"} | changes
        return output("move", ToolRegistry([move]), **arguments)

    assert moved(size=[3, 4]) == "(Point(x=1, y=2), 'fly', (3, 4))"
    assert moved(size=None) == "(Point(x=1, y=2), 'fly', None)"
    assert moved(way="swim") == "Error: way: Input should be 'walk' or 'fly'"
    assert moved(to={"x": 1}) == "Error: to.y: Field required"


def test_awkward_annotations_still_give_a_schema():
    class Options(TypedDict):
        deep: bool

    def tool(a: "Unknown", b: ToolRegistry): ...  # noqa: F821

    def other(options: Options): ...

    described = tool_schema(tool)["function"]["parameters"]["properties"]
    assert described == {"a": {"type": "string"}, "b": {"type": "string"}}
    assert '"string"' not in json.dumps(tool_schema(other))


def test_a_tool_is_found_and_used_while_the_tool_list_stays_the_same():
    registry = ToolRegistry(ToolSearch([repeat, fail, move]).all())
    listed = registry.schemas()
    assert json.loads(output("find_tools", registry, query="map")) == [tool_schema(move)]
    assert output("find_tools", registry, query="weather").startswith("No tool")

    def use(name, **arguments):
        return registry.run(tool_call("a", "use_tool", name=name, arguments=arguments))["content"]

    assert use("repeat", text="ab", times=2) == "abab"
    assert use("jump") == "Error: there is no tool 'jump'; search with find_tools"
    assert registry.schemas() == listed and len(listed) == 2
