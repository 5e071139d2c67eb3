from datetime import date, datetime
from xml.etree import ElementTree

import pytest

from course_lib import FileTools, ToolRegistry, build_system_prompt
from course_lib.agent.files import MAX_RULES_CHARS, find_rules
from course_lib.techniques.system_prompt import environment_block, standard_layers, tools_block

AWKWARD = "a < b && </tools></environment> 北京"


def test_the_six_layers_come_in_order_however_they_are_given():
    layers = standard_layers(
        runtime="6", project_rules="5", skills="4", memory="3", behaviour="2", identity="1"
    )
    assert build_system_prompt(layers) == (
        "## Identity\n1\n\n## Behaviour\n2\n\n## Memory\n3\n\n## Skills\n4\n\n"
        "## Project rules\n5\n\n## Runtime\n6"
    )
    assert build_system_prompt(standard_layers(memory="3")) == "## Memory\n3"


@pytest.mark.parametrize("today", [date(2026, 3, 2), datetime(2026, 3, 2, 23, 59, 59)])
def test_the_environment_gives_the_day_and_keeps_text_as_text(today):
    block = ElementTree.fromstring(environment_block(AWKWARD, today, "UTC", "zsh"))
    assert [(field.tag, field.text) for field in block] == [
        ("directory", AWKWARD),
        ("date", "2026-03-02"),
        ("time_zone", "UTC"),
        ("shell", "zsh"),
    ]


def test_a_date_given_as_text_is_refused_since_it_could_hold_a_time():
    with pytest.raises(TypeError, match="today must be a date or a datetime, not str"):
        environment_block("/srv", "2026-03-02 09:30", "UTC", "zsh")


def test_a_tool_cannot_break_out_of_the_list():
    (tool,) = ElementTree.fromstring(tools_block([{"name": AWKWARD, "description": AWKWARD}]))
    assert [field.text for field in tool] == [AWKWARD, AWKWARD]


def test_the_order_of_loading_changes_nothing(tmp_path):
    schemas = ToolRegistry(FileTools(tmp_path).all()).schemas()
    assert tools_block(schemas) == tools_block(reversed(schemas))
    assert "<name>read_file</name>" in tools_block(schemas)


def test_no_tools_give_no_block():
    assert tools_block([]) == ""


@pytest.mark.parametrize("bad", ["read_file", {}, {"function": None}, {"function": {"name": 7}}])
def test_a_malformed_schema_is_named(bad):
    with pytest.raises(ValueError, match=r"schemas\[1\] is not a tool schema"):
        tools_block([{"name": "fine"}, bad])


def test_one_rules_file_wins(tmp_path):
    assert find_rules(tmp_path) == (None, "")
    for name in (".cursorrules", "CLAUDE.md", "AGENTS.md", "HERMES.md"):
        (tmp_path / name).write_text(f"from {name}\n", encoding="utf-8")
        assert find_rules(tmp_path) == (name, f"from {name}")


def test_a_blank_file_or_a_folder_does_not_hide_the_rules(tmp_path):
    (tmp_path / "HERMES.md").mkdir()
    (tmp_path / "AGENTS.md").write_text(" \n", encoding="utf-8-sig")
    (tmp_path / "CLAUDE.md").write_text("rules", encoding="utf-8")
    assert find_rules(str(tmp_path)) == ("CLAUDE.md", "rules")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_rules_read_the_same_however_they_were_saved(tmp_path, encoding, newline):
    (tmp_path / "AGENTS.md").write_text("one\n规则\n", encoding=encoding, newline=newline)
    assert find_rules(tmp_path).text == "one\n规则"


def test_a_missing_folder_and_an_enormous_file_are_refused_by_name(tmp_path):
    with pytest.raises(NotADirectoryError, match="absent"):
        find_rules(tmp_path / "absent")
    (tmp_path / "AGENTS.md").write_text("x" * (MAX_RULES_CHARS + 1), encoding="utf-8")
    with pytest.raises(ValueError, match=r"AGENTS\.md is too long"):
        find_rules(tmp_path)
