"""What is sent, and what is made of the reply."""

import copy
import json
from functools import partial

import pytest

from course_lib import (
    Agent,
    ContextOverflowError,
    Scenario,
    Usage,
    assistant,
    call,
    count_tokens,
    pairing_errors,
    recover_from_overflow,
    result,
    system,
    text_of,
    user,
)
from course_lib.agent.clients import AnthropicModel, OpenAIModel
from course_lib.agent.summarizer import ModelSummarizer
from course_lib.techniques.caching import place_breakpoints
from tests.clients.loopback import failure, reply

TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
TASK = Scenario("Read both.", {"a": "apples", "b": "beans"})


def test_parallel_calls_are_run_and_answered(api, model, server):
    server.script = [reply(api, None, "a", "b"), reply(api, "Done.")]
    run = TASK.run(model=model)
    assert (run.outcome, run.answer, pairing_errors(run.record)) == ("finished", "Done.", [])
    assert [step.usage for step in run.steps] == [Usage(100, 7, 60)] * 2
    body = server.bodies[1]
    if api == "openai":
        assert server.paths[0] == "/v1/chat/completions"
        assert body["messages"][-2:] == [result("t0", "apples"), result("t1", "beans")]
        assert set(body["messages"][2]) == {"role", "content", "tool_calls"}
        assert set(body["messages"][2]["tool_calls"][0]) == {"id", "type", "function"}
    else:
        assert server.paths[0] == "/v1/messages"
        results = [(b["tool_use_id"], b["content"]) for b in body["messages"][-1]["content"]]
        assert results == [("t0", "apples"), ("t1", "beans")]
        assert set(body["tools"][0]) == {"name", "description", "input_schema"}
        assert json.dumps(body).count("cache_control") == 4


def test_an_overflow_is_recovered_from_with_the_models_own_summary(api, model, server):
    server.script = [
        reply(api, None, "a"),
        reply(api, None, "b"),
        failure(400, "prompt is too long: 210 tokens > 200 maximum"),
        reply(api, "The first file was fruit."),
        reply(api, "Done."),
    ]
    summarize = ModelSummarizer(model, TOOLS)
    recover = partial(recover_from_overflow, summarize=summarize, keep_tail=2)
    run = TASK.run(model=model, on_overflow=recover)
    assert (run.answer, run.steps[2].usage) == ("Done.", None)
    assert server.bodies[3]["tool_choice"] == ("none" if api == "openai" else {"type": "none"})
    last = json.dumps(server.bodies[4])
    assert "was fruit" in last and "beans" in last and "apples" not in last


@pytest.mark.parametrize("nothing", [None, " \n"])
def test_an_empty_reply_is_neither_kept_nor_sent(api, model, server, nothing):
    server.script = [reply(api, nothing), reply(api, "Hello.")]
    agent = Agent(model)
    assert (agent.run("Hi.").answer, agent.history) == ("", [user("Hi.")])
    model.complete([user("Hi."), assistant(nothing), user("Hello?")])
    assert "assistant" not in json.dumps(server.bodies[1])


def test_options_are_sent_and_an_empty_list_of_tools_is_not(api, client, server):
    server.script = [reply(api, "Hello.")]
    model = client("tiny", server.url, max_tokens=9, options={"temperature": 0})
    model.complete([user("Hi.")], tool_choice="none")
    del server.bodies[0]["messages"]
    assert server.bodies == [{"model": "tiny", "max_tokens": 9, "temperature": 0}]


def test_reasoning_content_goes_back(server):
    server.script = [reply("openai", None, "a"), reply("openai", "Done.")]
    server.script[0][1]["choices"][0]["message"]["reasoning_content"] = "Hm."
    TASK.run(model=OpenAIModel("tiny", server.url))
    assert server.bodies[1]["messages"][2]["reasoning_content"] == "Hm."


def test_thinking_blocks_go_back_unchanged(server):
    server.script = [reply("anthropic", "Reading.", "a"), reply("anthropic", "Done.")]
    server.script[0][1]["content"].insert(0, THOUGHT)
    TASK.run(model=AnthropicModel("tiny", server.url))
    assert server.bodies[1]["messages"][1]["content"][0] == THOUGHT


def test_openai_is_sent_only_its_own_fields(server):
    server.script = [reply("openai", "Done.")]
    parts = [THOUGHT, {"type": "text", "text": "So.", "citations": None}]
    asked = {**call("a"), "content": parts, "anthropic": {"calls": [0]}}
    asked["tool_calls"][0]["function"]["arguments"] = '{"path": "cut of'
    history = place_breakpoints([system("S"), user("U"), asked, {**result("a"), "is_error": True}])
    before = copy.deepcopy(history)
    OpenAIModel("tiny", server.url).complete(history)
    expected = {**call("a"), "content": [{"type": "text", "text": "So."}]}
    wrapped = json.dumps({"invalid_json": '{"path": "cut of'})
    expected["tool_calls"][0]["function"]["arguments"] = wrapped
    assert server.bodies[0]["messages"] == [system("S"), user("U"), expected, result("a")]
    assert history == before


def test_a_loose_reply_is_put_in_order(server):
    loose = {"tool_calls": [{"function": {"name": "read_file", "arguments": {}}}]}
    declined = {"content": None, "refusal": "No."}
    server.script = [(200, {"choices": [{"message": m}]}) for m in (loose, declined)]
    model = OpenAIModel("tiny", server.url)
    message, usage = model.complete([user("Twelve chars")])
    assert (message, usage.input_tokens) == (call("call_0"), 3)
    assert text_of(model.complete([user("Hi.")]).message) == "No."


def test_a_silent_cut_is_an_overflow(api, model, server):
    server.script = [reply(api, "A guess.", tokens=2_048)]
    with pytest.raises(ContextOverflowError, match="read only 2,048") as caught:
        model.complete([user("word " * 4_000)])
    assert (caught.value.tokens, caught.value.limit) == (5_000, None)


def test_a_cut_that_leaves_only_a_short_last_message_is_noticed(server):
    server.script = [reply("openai", "A guess.", tokens=70)]
    with pytest.raises(ContextOverflowError, match="read only 70"):
        OpenAIModel("tiny", server.url).complete([user("word " * 5_000), user("And now?")])


@pytest.mark.parametrize("text", ["你好" * 2_000, ("x" + " " * 40) * 1_000], ids=["zh", "spaces"])
def test_a_high_estimate_is_not_taken_for_a_cut(server, text):
    server.script = [reply("openai", "Fine.", tokens=2_000)]
    assert count_tokens([user(text)]) >= 6_000
    assert OpenAIModel("tiny", server.url).complete([user(text)]).usage.input_tokens == 2_000
