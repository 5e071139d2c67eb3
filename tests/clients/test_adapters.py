"""Each real framework makes 100 tool calls, against a server that refuses what an API refuses."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from course_lib import (
    ContextEngine,
    Recall,
    TaskState,
    count_tokens,
    from_responses,
    to_responses,
)
from course_lib.formats import transcript_of
from tests.clients.loopback import failure

CALLS, WINDOW, TASK = 100, 3_000, "Read every file."


def read_file(path: str, note: str) -> str:
    """Read a file."""
    return f"{path}\n" + "x" * (40_000 if path == "f50" else 500)


def is_whole(results):
    return results == [read_file(f"f{n}", "") for n in range(CALLS)]


class Strict:
    """Asks for two files at a time. Its count is 200 above the estimate, plus the schemas."""

    def __init__(self):
        self.calls = self.refused = 0
        self.last = ""

    def __call__(self, body):
        is_chat = "messages" in body
        history = (
            body["messages"] if is_chat else from_responses(body["input"], body["instructions"])
        )
        tokens = count_tokens(history) + len(json.dumps(body["tools"])) // 4 + 200
        if transcript_of(body).pairing_errors or tokens > WINDOW:
            self.refused += 1
            return failure(400, f"prompt is too long or unpaired: {tokens} tokens > {WINDOW}")
        self.last = json.dumps(history)
        assert all(words in self.last for words in (TASK, "Be brief.", "Ship it.", "ops"))
        numbers = range(self.calls, min(self.calls + 2, CALLS))
        self.calls += len(numbers)
        calls = {f"c{n}": {"path": f"f{n}", "note": "y" * 20_000 * (n == 70)} for n in numbers}
        return 200, (chat_reply if is_chat else responses_reply)(calls, tokens, self.calls)


def chat_reply(calls, tokens, number):
    message = {"role": "assistant", "content": "Reading." if calls else "Done."}
    if calls:
        message["tool_calls"] = [
            {
                "id": i,
                "type": "function",
                "function": {"name": "read_file", "arguments": json.dumps(a)},
            }
            for i, a in calls.items()
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
    fields = {"object": "chat.completion", "created": 1, "model": "tiny"}
    return {"id": f"r{number}{bool(calls)}", "choices": [choice], "usage": usage, **fields}


def responses_reply(calls, tokens, number):
    output = [{"type": "reasoning", "id": f"rs_{number}{bool(calls)}", "summary": []}]
    for name, arguments in calls.items():
        call = {"type": "function_call", "id": f"fc_{name}", "call_id": name, "name": "read_file"}
        output.append(call | {"arguments": json.dumps(arguments)})
    if not calls:
        said = [{"type": "output_text", "text": "Done.", "annotations": []}]
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": said})
        output[-1]["status"] = "completed"
    usage = {"input_tokens": tokens, "output_tokens": 9, "total_tokens": tokens + 9}
    return {"id": f"resp_{number}", "object": "response", "output": output, "usage": usage}


@pytest.fixture
def engine(server, monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    server.otherwise = strict = Strict()
    memory = SimpleNamespace(recall=lambda query: "The owner is ops.")
    yield ContextEngine(WINDOW - 100, additions=[TaskState("Ship it."), Recall(memory)])
    assert (strict.calls, strict.refused) == (CALLS, 0) and '"c0"' not in strict.last


@pytest.mark.parametrize("is_async", [False, True])
def test_langchain(server, engine, is_async):
    pytest.importorskip("langchain_openai", reason="needs langchain and langchain-openai")
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from course_lib.adapters.langchain import EngineMiddleware

    model = ChatOpenAI(model="tiny", base_url=server.url, api_key="none")
    middleware = [EngineMiddleware(engine)]
    agent = create_agent(model, [read_file], system_prompt="Be brief.", middleware=middleware)
    task = {"messages": [("user", TASK)]}, {"recursion_limit": 500}
    record = (asyncio.run(agent.ainvoke(*task)) if is_async else agent.invoke(*task))["messages"]
    assert is_whole([message.content for message in record if message.type == "tool"])
    assert (record[0].content, record[-1].content, len(record)) == (TASK, "Done.", 152)


def test_pydantic_ai(server, engine):
    pytest.importorskip("pydantic_ai", reason="needs the pydantic-ai extra")
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from course_lib.adapters.pydantic_ai import EngineCapability

    Agent.instrument_all(False)
    model = OpenAIChatModel("tiny", provider=OpenAIProvider(base_url=server.url, api_key="none"))
    capabilities = [EngineCapability(engine)]
    agent = Agent(model, instructions="Be brief.", tools=[read_file], capabilities=capabilities)
    run = asyncio.run(agent.run(TASK, usage_limits=UsageLimits(request_limit=None)))
    parts = [part for message in run.all_messages() for part in message.parts]
    assert is_whole([part.content for part in parts if part.part_kind == "tool-return"])
    assert [part.content for part in parts if part.part_kind == "user-prompt"] == [TASK]
    assert run.output == "Done."


def test_openai_agents(server, engine):
    agents = pytest.importorskip("agents", reason="needs the openai-agents extra")
    from openai import AsyncOpenAI

    from course_lib.adapters.openai_agents import EngineFilter

    agents.set_tracing_disabled(True)
    model = agents.OpenAIResponsesModel("tiny", AsyncOpenAI(base_url=server.url, api_key="none"))
    tools = [agents.function_tool(read_file)]
    agent = agents.Agent("reader", instructions="Be brief.", model=model, tools=tools)
    managed = EngineFilter(engine)
    config = agents.RunConfig(call_model_input_filter=managed, tracing_disabled=True)
    run = asyncio.run(
        agents.Runner.run(agent, TASK, max_turns=99, run_config=config, hooks=managed)
    )
    items = run.to_input_list()
    assert is_whole([item["output"] for item in items if "output" in item])
    assert run.final_output == "Done." and to_responses(from_responses(items))[1] == items
    assert any(item.get("type") == "reasoning" for item in server.bodies[-1]["input"])
