"""Finding the few tools that a task needs, so that the rest need not be sent (chapter 17)."""

import json
import re
from functools import lru_cache

from course_lib.messages.builders import system
from course_lib.messages.types import ToolSchema
from course_lib.messages.validation import check_counts, check_text
from course_lib.techniques.tokens import message_tokens

# Words that say nothing about which tool is wanted.
_STOP_WORDS = frozenset(
    "a an and are as at be by can do for from how i in is it me my of on or our please that the "
    "this to we what which with you your".split()
)
_BEFORE_A_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")


def words_in(text: str) -> set[str]:
    """The words to search by, in small letters. "listFiles" and "list_file" give the same two.

    A few very common words are left out, and a long word loses its final "s".

    >>> sorted(words_in("listFiles in the folder"))
    ['file', 'folder', 'list']
    """
    check_text(text=text)
    return set(_words(text))


def schema_tokens(tool: ToolSchema) -> int:
    """The estimate for one tool's whole schema, written as JSON."""
    return message_tokens(system(json.dumps(tool, ensure_ascii=False)))


def check_tools(tools: object) -> None:
    """Raise an error unless `tools` is a list of schemas, each with a name of its own."""
    if not isinstance(tools, list):
        raise TypeError(f"tools must be a list of schemas, not {type(tools).__name__}")
    names = set()
    for index, tool in enumerate(tools):
        function = tool.get("function") if isinstance(tool, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise TypeError(
                f"tools[{index}] must look like "
                '{"type": "function", "function": {"name": ..., "description": ...}}'
            )
        if not isinstance(function.get("description", ""), str):
            raise TypeError(f"the description of {function['name']!r} must be a string")
        if function["name"] in names:
            raise ValueError(f"two tools are named {function['name']!r}; give each its own name")
        names.add(function["name"])


def search_tools(query: str, tools: list[ToolSchema], budget: int) -> list[str]:
    """The names of the tools that match `query`, best first. Their schemas fit in `budget`.

    >>> tools = [{"function": {"name": "read_file"}}, {"function": {"name": "get_time"}}]
    >>> search_tools("what time is it", tools, budget=100)
    ['get_time']
    """
    check_text(query=query)
    check_tools(tools)
    check_counts(budget=budget)
    ### BEGIN SOLUTION
    functions = [tool["function"] for tool in tools]
    in_name = [words_in(function["name"]) for function in functions]
    in_description = [words_in(function.get("description", "")) for function in functions]

    scores = [0] * len(tools)
    for word in words_in(query):
        holders = [i for i in range(len(tools)) if word in in_name[i] or word in in_description[i]]
        for i in holders:
            weight = len(tools) // len(holders)  # A rare word says more than a common one.
            scores[i] += 2 * weight if word in in_name[i] else weight

    chosen, room = [], budget
    # `sorted` keeps equal scores in the order that they had.
    for i in sorted(range(len(tools)), key=lambda i: -scores[i]):
        if scores[i] and (size := schema_tokens(tools[i])) <= room:
            chosen.append(functions[i]["name"])
            room -= size
    return chosen
    ### END SOLUTION


@lru_cache(maxsize=4_096)  # Every search reads the same descriptions again.
def _words(text: str) -> frozenset[str]:
    words = set(_WORD.findall(_BEFORE_A_CAPITAL.sub(" ", text).lower())) - _STOP_WORDS
    return frozenset(word.removesuffix("s") if len(word) > 3 else word for word in words)
