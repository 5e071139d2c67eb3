"""A simulated model that answers a nudge, and an agent that has the tool for it (chapter 10)."""

import re

from course_lib.agent.files import FileTools
from course_lib.agent.loop import Agent, Run
from course_lib.agent.model import Model
from course_lib.agent.tools import ToolRegistry
from course_lib.engine.folding import FoldingPolicy
from course_lib.messages.builders import assistant, tool_call
from course_lib.messages.read import call_name, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.teaching.reader import read_and_report
from course_lib.teaching.scenarios import Scenario
from course_lib.teaching.simulated import Behaviour, SimulatedModel
from course_lib.techniques.folding import NUDGE

_TOOL = FoldingPolicy.compact_context.__name__
_NUDGED = re.compile(r"(\d+)".join(map(re.escape, NUDGE.split("{percent}"))) + r"\Z")


def fold_when_nudged(behaviour: Behaviour = read_and_report, from_percent: int = 0) -> Behaviour:
    """Like `behaviour`, but calls compact_context if a nudge says `from_percent` full or more.

    It does not do so twice running, nor when it is ready to answer.
    """

    def reply(request: History) -> Message:
        usual = behaviour(request)
        nudges = (_NUDGED.search(text_of(message)) for message in request[:1] + request[-1:])
        urgent = any(nudge and int(nudge[1]) >= from_percent for nudge in nudges)
        latest = next((calls_of(m) for m in reversed(request) if m["role"] == "assistant"), [])
        if urgent and calls_of(usual) and _TOOL not in map(call_name, latest):
            return assistant(None, tool_call("fold", _TOOL))
        return usual

    return reply


def run_folding(
    scenario: Scenario, policy: FoldingPolicy, *, model: Model | None = None, max_steps: int = 50
) -> Run:
    """As `Scenario.run`, with compact_context among the tools and a model that will call it."""
    with scenario.folder() as folder:
        tools = ToolRegistry([*FileTools(folder).all(), policy.compact_context])
        model = model or SimulatedModel(behaviour=fold_when_nudged())
        agent = Agent(model, tools, scenario.system_prompt, policy, max_steps=max_steps)
        return agent.run(scenario.task)
