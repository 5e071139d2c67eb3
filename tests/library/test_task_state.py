"""The task state, its tool, and its place in the request."""

from itertools import pairwise

import pytest

from course_lib import (
    ContextEngine,
    ToolRegistry,
    Usage,
    as_transcript,
    assistant,
    count_tokens,
    system,
    tool_call,
    user,
)
from course_lib.engine.additions import TaskState
from course_lib.teaching.lessons.audit import FINDINGS, run_audit

START = [system("Be brief."), user("Go.")]


def edit(state, action, text):
    call = tool_call("n", "update_task", action=action, text=text)
    return [assistant(None, call), ToolRegistry([state.update_task]).run(call)]


def test_every_action_through_the_tool():
    state = TaskState()
    edit(state, "set_goal", "发布\nit")
    for text in "abc":
        edit(state, "add_todo", text)
    for text in "xxy":
        edit(state, "add_constraint", text)
    edit(state, "finish_todo", "a")
    edit(state, "remove", "c")
    shown = edit(state, "remove", "y")[1]["content"]
    assert shown.splitlines()[1:-1] == ["Goal: 发布 it", "[x] a", "[ ] b", "Constraint: x"]


@pytest.mark.parametrize(
    ("action", "text", "why"),
    [
        ("clear", "a", "must be one of"),
        ("add_todo", " ", "empty"),
        ("add_todo", 7, "text"),
        ("finish_todo", "b", "no item 'b'"),
        ("remove", "b", "no item 'b'"),
        ("add_constraint", "x" * 4_000, "remove an item first"),
    ],
    ids=range(6),
)
def test_a_bad_edit_is_explained_and_changes_nothing(action, text, why):
    state = TaskState("Ship.", {"a": False})
    answer = edit(state, action, text)[1]["content"]
    assert answer.startswith("Error:")
    assert why in answer
    assert state == TaskState("Ship.", {"a": False})


def test_an_edit_by_the_tool_keeps_the_prefix_and_one_by_the_program_shows_at_once():
    state = TaskState("Ship.")
    policy = ContextEngine(additions=[state])
    first = policy(START).messages
    step = edit(state, "add_todo", "Test.")
    assert policy(START + step).messages == first + step
    state.constraints.append("Send no email.")
    assert policy(START + step).messages == [START[0], user(state.render()), START[1], *step]


def test_room_is_set_aside_for_the_state_once():
    policy = ContextEngine(1_000, additions=[TaskState("word " * 480)])
    history = [*START, assistant("x" * 1_000)]
    policy.observe(Usage(policy(history).tokens))
    assert policy(history).messages[-1] == history[-1]
    view = policy([*history, *[assistant("y" * 400)] * 5])
    assert view.tokens == count_tokens(view.messages) <= 1_000


def test_findings_outlast_compaction_and_only_compaction_changes_the_prefix():
    state, views = TaskState("Audit."), []
    wrapped = ContextEngine(4_000, additions=[state])

    def policy(record):
        views.append(wrapped(record))
        assert state.render() in as_transcript(views[-1].messages)
        return views[-1]

    assert run_audit(policy, state=state).in_view(FINDINGS) == list(FINDINGS)
    assert max(view.tokens for view in views) <= 4_000
    assert sum(view.compacted for view in views) > 3
    for before, after in pairwise(views):
        assert after.compacted or after.messages[: len(before.messages)] == before.messages
    assert len(run_audit(ContextEngine(4_000)).in_view(FINDINGS)) < len(FINDINGS)
