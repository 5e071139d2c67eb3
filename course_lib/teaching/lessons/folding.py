"""A task with facts to remember, and agents that answer a nudge (chapter 10)."""

import re

from course_lib.agent.files import FileTools
from course_lib.agent.loop import Agent, Run
from course_lib.agent.tools import ToolRegistry
from course_lib.engine.engine import ContextEngine
from course_lib.engine.folding import FoldingPolicy
from course_lib.engine.policy import Policy, View
from course_lib.messages.builders import assistant, tool_call
from course_lib.messages.read import call_name, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.teaching.reader import read_and_report
from course_lib.teaching.scenarios import Scenario, reading_task
from course_lib.teaching.simulated import Behaviour, SimulatedModel
from course_lib.techniques.folding import NUDGE

_TOOL = FoldingPolicy.compact_context.__name__
_NUDGED = re.compile(r"(\d+)".join(map(re.escape, NUDGE.split("{percent}"))) + r"\Z")


def task_with(facts: int) -> Scenario:
    """36 files, with this number of facts spread evenly among them."""
    gap = 36 // facts
    return reading_task([2_000] * 36, {n: f"KEY{n:02} = {37 * n}" for n in range(gap, 37, gap)})


def count_reads(run: Run) -> int:
    return sum(call_name(c) == "read_file" for message in run.record for c in calls_of(message))


def fold_when_nudged(behaviour: Behaviour = read_and_report, from_percent: int = 0) -> Behaviour:
    """Like `behaviour`, but calls compact_context if a nudge says `from_percent` full or more.

    It does not do so twice in a row, or when it is ready to answer.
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
    scenario: Scenario, policy: FoldingPolicy, calls_at: int = 0, *, max_steps: int = 50
) -> Run:
    """As `Scenario.run`, with compact_context among the tools and a model that will call it."""
    with scenario.folder() as folder:
        tools = ToolRegistry([*FileTools(folder).all(), policy.compact_context])
        model = SimulatedModel(behaviour=fold_when_nudged(from_percent=calls_at))
        agent = Agent(model, tools, scenario.system_prompt, policy, max_steps=max_steps)
        return agent.run(scenario.task)


def fold_at_each_nudge(budget: int) -> Policy:
    """For a replay. The recorded agent never had the tool, so we call it in the agent's place."""
    policy = FoldingPolicy(budget, engine=ContextEngine(budget))

    def view_for(record: History) -> View:
        view = policy(record)
        if not _NUDGED.search(text_of(view.messages[-1])):
            return view
        policy.compact_context()
        return policy(record)

    return view_for
