"""For the OpenAI Agents SDK: `RunConfig(call_model_input_filter=EngineFilter(engine))`."""

from typing import Any, cast

from agents import Agent, FunctionTool, ModelResponse, RunContextWrapper, RunHooks
from agents.run import CallModelData, ModelInputData

from course_lib.engine.engine import ContextEngine
from course_lib.formats.responses import from_responses, to_responses
from course_lib.messages.usage import Usage


class EngineFilter(RunHooks[Any]):
    """Sends the model the engine's view. Pass it as `hooks` too, and the engine learns the usage.

    Without the usage, the engine leaves no room for hosted tools, MCP tools or handoffs.
    """

    def __init__(self, engine: ContextEngine) -> None:
        self.engine = engine

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        record = from_responses(data.model_data.input, data.model_data.instructions)
        tools = [tool for tool in data.agent.tools if isinstance(tool, FunctionTool)]
        schemas = [[tool.name, tool.description, tool.params_json_schema] for tool in tools]
        view = await self.engine.aprepare(record, tools=schemas)
        instructions, items = to_responses(view.messages)
        return ModelInputData(input=cast(Any, items), instructions=instructions)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        self.engine.observe(Usage(response.usage.input_tokens))
