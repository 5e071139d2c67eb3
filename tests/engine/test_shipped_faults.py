"""Shapes of history that have broken real agents. Each comment gives the public report."""

import json

import pytest

from course_lib import (
    ContextEngine,
    ContextOverflowError,
    assistant,
    call,
    count_tokens,
    fit_to_budget,
    pairing_errors,
    result,
    system,
    tool_call,
    trim_history,
    user,
)
from tests.engine.shapes import START, Recording, assert_promises, long_run, requests, step

WRITE = [assistant(None, tool_call("w", "write_file", text='a "b"\n' * 4_000)), result("w")]


def test_a_cut_between_parallel_results():  # MoonshotAI/kimi-code#1053
    history = long_run(12, 100, 200, 100)
    for limit in range(150, 1_400, 11):
        assert_promises(ContextEngine(limit).prepare(history), history, limit)
        assert pairing_errors(fit_to_budget(history, limit).messages) == []


def test_room_for_a_result_but_not_for_its_call():  # langchain-ai/langchain#35313
    history = [*START, *WRITE, assistant("Written.")]
    assert fit_to_budget(history, 100) == ([*START, history[-1]], 2)
    assert_promises(ContextEngine(100).prepare(history), history, 100)
    with pytest.raises(ContextOverflowError, match="newest group"):
        fit_to_budget(history[:-1], 100)


def test_one_long_turn_with_no_recent_user_message():  # langchain-ai/langchain#39261
    history, summarize = long_run(400, 400), Recording()
    view = ContextEngine(3_000, summarize=summarize).prepare(history)
    assert view.messages[:2] == START and view.messages[-2:] == history[-2:]
    assert summarize.calls[0][:3] == history[1:4]  # The task comes first.


def test_four_messages_with_a_limit_of_two():  # openai/openai-agents-python#4322
    history = [user("Go."), call("a"), result("a"), assistant("Done.")]
    assert trim_history(history, 2, 0).messages == history[1:]
    assert fit_to_budget(history, count_tokens(history[-2:]), 0).messages == history[-1:]
    assert ContextEngine(3).prepare(history).messages == [history[0], history[-1]]


def test_large_arguments_count():  # run-llama/llama_index#21950
    history = [*START, *WRITE, *step(1, 10)]
    view = ContextEngine(2_000).prepare(history)
    assert view.compacted and len(json.dumps(view.messages)) < 8_000


def test_clipped_arguments_still_parse():  # NousResearch/hermes-agent#13574
    for limit in range(60, 2_000, 97):
        view = ContextEngine(limit).prepare(START + WRITE)
        assert_promises(view, START + WRITE, limit)
        assert json.loads(view.messages[2]["tool_calls"][0]["function"]["arguments"])["text"]


def test_a_history_too_long_for_the_summary_request():  # anthropics/claude-code#26317
    history, summarize = [*START, *step(-1, 99_000), *long_run(300, 800)[2:]], Recording()
    ContextEngine(4_000, summarize=summarize).prepare(history)
    assert len(summarize.calls) > 10
    assert all(count_tokens(c) <= 4_000 and not pairing_errors(c) for c in summarize.calls)


def test_a_compaction_that_frees_little_does_not_loop():  # openai/codex#20983
    history = [system("x" * 14_800), *long_run(100, 40)[1:]]  # 93% of the budget cannot be freed.
    engine = ContextEngine(4_000, summarize=Recording(lambda _: "wordy " * 9_000))
    views = [engine.prepare(record) for record in requests(history)]
    assert all(view.tokens <= 4_000 for view in views)
    assert sum(view.compacted for view in views) <= len(views) / 5
