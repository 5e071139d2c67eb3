"""Building the system prompt from layers (chapter 05)."""

from collections.abc import Iterable, Mapping
from datetime import date
from html import escape
from typing import Any

from course_lib.messages.validation import check_counts, check_text
from course_lib.techniques.truncation import truncate

Layer = dict[str, Any]


def build_system_prompt(layers: list[Layer]) -> str:
    """Write a `## name` section for each layer that has content. Cut each to its own limit.

    >>> print(build_system_prompt([{"name": "Identity", "content": "You fix bugs."}]))
    ## Identity
    You fix bugs.
    """
    check_layers(layers)
    ### BEGIN SOLUTION
    sections = []
    for layer in layers:
        content = (layer["content"] or "").strip()
        max_chars = layer.get("max_chars")
        if max_chars is None:  # A limit of 0 is a real limit, so `or` would be wrong here.
            max_chars = 20_000
        if content:
            sections.append(f"## {layer['name']}\n{truncate(content, max_chars)}")
    return "\n\n".join(sections)
    ### END SOLUTION


def check_layers(layers: object) -> None:
    """Raise an error that names the first malformed layer. Content of None counts as empty."""
    if not isinstance(layers, list | tuple):
        raise TypeError(f"layers must be a list, not {type(layers).__name__}")
    for index, layer in enumerate(layers):
        where = f"layers[{index}]"
        if not isinstance(layer, dict):
            raise TypeError(f"{where} must be a dict, not {type(layer).__name__}")
        for key in ("name", "content"):
            if key not in layer:
                raise ValueError(f"{where} has no {key!r} (its keys are {list(layer)})")
        if not isinstance(layer["content"], str | None):
            raise TypeError(f"{where}['content'] must be text, not {layer['content']!r}")
        if not isinstance(layer.get("max_chars"), int | None):
            raise TypeError(f"{where}['max_chars'] must be an int, not {layer['max_chars']!r}")
        check_counts(**{f"{where}['max_chars']": layer.get("max_chars") or 0})


def standard_layers(
    *,
    identity: str = "",
    behaviour: str = "",
    memory: str = "",
    skills: str = "",
    project_rules: str = "",
    runtime: str = "",
) -> list[Layer]:
    """Layers for `build_system_prompt`. Those that change least come first, to help the cache.

    >>> [layer["name"] for layer in standard_layers()]
    ['Identity', 'Behaviour', 'Memory', 'Skills', 'Project rules', 'Runtime']
    """
    contents = {
        "Identity": identity,
        "Behaviour": behaviour,
        "Memory": memory,
        "Skills": skills,
        "Project rules": project_rules,
        "Runtime": runtime,
    }
    return [{"name": name, "content": content} for name, content in contents.items()]


def environment_block(directory: str, today: date, time_zone: str, shell: str) -> str:
    """Where and when the agent works. The time is left out, so the text changes once a day.

    >>> environment_block("/app", date(2026, 1, 31), "UTC", "bash").splitlines()[2]
    '  <date>2026-01-31</date>'
    """
    check_text(directory=directory, time_zone=time_zone, shell=shell)
    if not isinstance(today, date):
        raise TypeError(f"today must be a date or a datetime, not {type(today).__name__}")
    day = date(today.year, today.month, today.day).isoformat()
    fields = {"directory": directory, "date": day, "time_zone": time_zone, "shell": shell}
    lines = [f"  {_element(tag, text)}" for tag, text in fields.items()]
    return "\n".join(["<environment>", *lines, "</environment>"])


def tools_block(schemas: Iterable[Mapping[str, Any]]) -> str:
    """Each tool's name and description. They are sorted, so the same tools give the same text.

    >>> print(tools_block([{"name": "ls", "description": "List files."}]))
    <tools>
      <tool><name>ls</name><description>List files.</description></tool>
    </tools>
    """
    tools = []
    for index, schema in enumerate(schemas):
        tool = schema.get("function", schema) if isinstance(schema, Mapping) else None
        if not isinstance(tool, Mapping) or not isinstance(tool.get("name"), str):
            raise ValueError(f"schemas[{index}] is not a tool schema with a 'name': {schema!r}")
        tools.append((tool["name"], str(tool.get("description") or "")))
    lines = [
        f"  <tool>{_element('name', name)}{_element('description', description)}</tool>"
        for name, description in sorted(tools)
    ]
    return "\n".join(["<tools>", *lines, "</tools>"]) if lines else ""


def _element(tag: str, text: str) -> str:
    # Other people write these texts, and an unescaped "</tools>" in one would end the list.
    return f"<{tag}>{escape(text, quote=False)}</{tag}>"
