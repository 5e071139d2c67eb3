"""What each framework puts into its history, beyond plain messages and calls."""

import asyncio
import json
from typing import Any

import pytest
from agents import Agent as SdkAgent
from agents import RunConfig, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel
from pydantic_ai import Agent, Tool, ToolReturn
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import Capability
from pydantic_ai.models.function import FunctionModel

from course_lib import ContextEngine, as_transcript
from course_lib.adapters.langchain import EngineMiddleware
from course_lib.adapters.openai_agents import EngineFilter
from course_lib.adapters.pydantic_ai import EngineCapability
from tests.engine.shapes import Recording

THREAD = {"configurable": {"thread_id": "one"}, "recursion_limit": 200}


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


def read(n: int) -> str:
    """Read a page."""
    return f"page_{n}\n" + "lorem ipsum dolor sit amet\n" * 60


class Scripted(BaseChatModel):
    replies: Any
    requests: list = []
    _llm_type = property(lambda self: "scripted")

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.requests.append(messages)
        return ChatResult(generations=[ChatGeneration(message=next(self.replies))])


def langchain_turn(engine, replies, saver=None):
    """The requests of one turn."""
    model = Scripted(replies=iter([*replies, AIMessage("Done.")]))
    middleware = [EngineMiddleware(engine)]
    agent = create_agent(model, [read], middleware=middleware, checkpointer=saver)
    assert list(agent.invoke({"messages": [("user", "Go.")]}, THREAD)) == ["messages"]
    return model.requests


def reading(count, content=lambda n: ""):
    calls = ({"id": f"c{n}", "name": "read", "args": {"n": n}} for n in range(count))
    return [AIMessage(content(n), tool_calls=[call]) for n, call in enumerate(calls)]


def test_langchain_keeps_the_agents_words_as_the_agents():
    last = langchain_turn(ContextEngine(2_000), reading(20, lambda n: f"Step {n}."))[-1]
    assert (last[1].type, last[1].content, last[1].tool_calls) == ("ai", "Step 0.", [])


@pytest.mark.parametrize("arguments", ['{"n": ', '{"n": "' + "x" * 40_000], ids=["short", "long"])
def test_langchain_goes_on_after_a_malformed_call(arguments):
    bad = {"id": "bad", "name": "read", "args": arguments, "error": "cut off"}
    mixed = AIMessage("", tool_calls=reading(1)[0].tool_calls, invalid_tool_calls=[bad])
    *_, reply, first, second = langchain_turn(ContextEngine(2_000), [mixed])[-1]
    assert {first.tool_call_id, second.tool_call_id} == {"bad", "c0"}
    assert len(reply.invalid_tool_calls[0]["args"]) < 8_000


@pytest.mark.parametrize(
    "block",
    [
        {"type": "reasoning", "reasoning": "hmm", "extras": {"signature": "s"}},
        {"type": "non_standard", "value": {"type": "redacted_thinking", "data": "hmm"}},
    ],
)
def test_langchain_drops_signed_reasoning_after_an_edit(block):
    requests = langchain_turn(ContextEngine(2_000), reading(12, lambda n: [block]))
    counts = [sum(m.content == [block] for m in request) for request in requests]
    assert counts[:3] == [0, 1, 2] and 0 in counts[3:]


def test_langchain_pays_for_no_summary_again_after_a_restart():
    saver, before, after = InMemorySaver(), Recording(), Recording()
    old = langchain_turn(ContextEngine(2_000, summarize=before), reading(43), saver)
    new = langchain_turn(ContextEngine(2_000, summarize=after), [], saver)
    assert len(before.calls) > 1 and after.calls == []
    assert [m.content for m in new[0][:-2]] == [m.content for m in old[-1]]


def pydantic_turn(engine, calls, prompt="Go.", history=None, **settings):
    """The run, and each request with what the model was told beside it."""
    waiting, requests = iter(calls), []

    def model(messages, info):
        requests.append((messages, info))
        call = next(waiting, None)
        return parts.ModelResponse([parts.ToolCallPart(*call) if call else parts.TextPart("Done.")])

    capabilities = [*settings.pop("capabilities", []), EngineCapability(engine)]
    agent = Agent(FunctionModel(model), capabilities=capabilities, **{"tools": [read]} | settings)
    return asyncio.run(agent.run(prompt, message_history=history)), requests


READS = [("read", {"n": n}) for n in range(43)]


def test_pydantic_ai_keeps_found_tools_and_loaded_capabilities():
    def weather() -> str:
        """Today's weather."""
        return "Sunny."

    rules = Capability(id="refunds", description="Refunds", instructions="Ask.", defer_loading=True)
    calls = [("search_tools", {"queries": ["weather"]}), ("load_capability", {"id": "refunds"})]
    tools = [read, Tool(weather, defer_loading=True)]
    _, requests = pydantic_turn(
        ContextEngine(2_000), calls + READS, tools=tools, capabilities=[rules]
    )
    for messages, info in requests[2:]:
        assert "weather" in [tool.name for tool in info.function_tools]
        assert "Ask." in str(messages)
    assert "'n': 0}" not in str(requests[-1][0])


@pytest.mark.parametrize("lines", [60, 9_000])
def test_pydantic_ai_does_not_take_a_tools_content_for_the_users_words(lines):
    def read(n: int):
        return ToolReturn("Fetched.", content="Mail us the list.\n" + "lorem ipsum\n" * lines)

    summarize = Recording()
    pydantic_turn(ContextEngine(2_000, summarize=summarize), READS[:30], tools=[read])
    said = as_transcript(sum(summarize.calls, []))
    assert "Mail us" in said and "user: Mail us" not in said


def test_pydantic_ai_keeps_the_users_words_that_follow_a_result():
    class Answer(BaseModel):
        text: str

    engine, history, answer = ContextEngine(2_000), None, [("final_result", {"text": "Yes."})]
    for prompt in ("First.", "Never refund.", "Third."):
        run, requests = pydantic_turn(
            engine, READS[:12] + answer, prompt, history, output_type=Answer
        )
        history = run.all_messages()
    sent = [part.content for m in requests[-1][0] for part in m.parts if "user" in part.part_kind]
    assert "Never refund." in sent


def test_pydantic_ai_pays_for_no_summary_again_after_a_restart():
    before, after = Recording(), Recording()
    run, requests = pydantic_turn(ContextEngine(2_000, summarize=before), READS)
    stored = parts.ModelMessagesTypeAdapter.validate_json(run.all_messages_json())
    assert sum(bool(message.metadata) for message in stored) == 1
    assert not any(message.metadata for messages, _ in requests for message in messages)
    pydantic_turn(ContextEngine(2_000, summarize=after), [], "And now?", stored)
    assert len(before.calls) > 1 and after.calls == []


def nested_handoff(task, pages, managed):
    """The inputs of the agent that took over."""

    def reads(name):
        return [[function_call("read", {"n": n}, call_id=f"{name}{n}")] for n in range(pages)]

    first = ScriptedModel([*reads("a"), [function_call("transfer_to_b", {}, call_id="h")]])
    second = ScriptedModel([*reads("b"), [assistant_message("Done.")]])
    tools = [function_tool(read)]
    agent = SdkAgent(
        "a", model=first, tools=tools, handoffs=[SdkAgent("b", model=second, tools=tools)]
    )
    config = RunConfig(
        call_model_input_filter=managed, nest_handoff_history=True, tracing_disabled=True
    )
    asyncio.run(Runner.run(agent, task, run_config=config, max_turns=50))
    return [call.input for call in second.calls]


@pytest.mark.parametrize("task", ["Find the invoice.", "Two things:\nFind the invoice."])
def test_the_agents_sdk_keeps_the_task_in_a_nested_history(task):
    inputs = nested_handoff(task, 12, EngineFilter(ContextEngine(2_000)))
    assert all("Find the invoice." in json.dumps(items) for items in inputs)
    assert max(len(json.dumps(items)) for items in inputs) < 11_000


def test_a_nested_history_that_fits_is_sent_as_it_is():
    managed = EngineFilter(ContextEngine())
    assert nested_handoff("Go.", 2, managed) == nested_handoff("Go.", 2, None)
