"""A job of many turns, with things to remember from the user and from the files (chapter 09)."""

from collections.abc import Iterable
from typing import NamedTuple

from course_lib.accounting.ledger import Prices
from course_lib.agent.loop import Agent, Step
from course_lib.agent.model import Model
from course_lib.agent.tools import ToolRegistry
from course_lib.engine.additions import TaskState
from course_lib.engine.policy import Policy
from course_lib.messages.builders import assistant, tool_call, user
from course_lib.messages.labels import COMPACTED
from course_lib.messages.read import as_transcript, call_name, calls_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage
from course_lib.teaching.reader import read_and_report
from course_lib.teaching.scenarios import SYSTEM_PROMPT, filler
from course_lib.teaching.simulated import SimulatedModel
from course_lib.techniques.compaction import extract_summary, facts_in

RULES = (
    "Keep your answers short.",
    "Never touch the production database.",
    "Give times in UTC.",
    "Leave the billing service alone.",
    "Quote errors in full.",
    "Name no customers.",
    "Use British spelling.",
    "Ask before deleting anything.",
    "Give sizes in megabytes.",
    "Skip the staging alerts.",
    "Put the worst problem first.",
    "Do not restart any server.",
    "Cite a file for each claim.",
    "Round to whole seconds.",
    "Send no email.",
    "Mark guesses as guesses.",
)
FINDINGS = tuple(f"LIMIT{n:02} = {37 * n} jobs" for n in range(1, len(RULES) + 1))
_FILES = {
    f"log{3 * turn + n:02}.txt": (f"{finding}\n" if n == 1 else "") + filler(1_600, 3 * turn + n)
    for turn, finding in enumerate(FINDINGS)
    for n in (1, 2, 3)
}


class Audit(NamedTuple):
    """`turns` holds the requests of each turn."""

    agent: Agent
    turns: list[list[Step]]

    @property
    def steps(self) -> list[Step]:
        return [step for turn in self.turns for step in turn]

    def in_view(self, lines: tuple[str, ...], turn: int = -1) -> list[str]:
        """Those of `lines` that the last request of a turn holds word for word."""
        text = as_transcript(self.turns[turn][-1].request)
        return [line for line in lines if line in text]

    def results(self, other_usage: Iterable[Usage] = ()) -> dict[str, int]:
        """What the last request holds, and the input bill. `other_usage` is a summariser's."""
        usages = [*(step.usage for step in self.steps if step.usage), *other_usage]
        return {
            "rules": len(self.in_view(RULES)),
            "findings": len(self.in_view(FINDINGS)),
            "requests": len(usages),
            "cost (token units)": round(sum(map(Prices(input=1.25, output=0).cost, usages))),
        }


def facts_left(room: int, new_facts: int) -> list[int]:
    """How many of eight early facts are left, at the start and after each of ten summaries."""
    early = FINDINGS[:8]
    summary, counts = assistant("\n".join(early)), [len(early)]
    for number in range(10):
        news = assistant("\n".join(f"NEW_{number}_{i} = {i}" for i in range(new_facts)))
        summary = user(COMPACTED + extract_summary([summary, news], room))
        counts.append(sum(fact in summary["content"] for fact in early))
    return counts


def read_file(path: str) -> str:
    """Read one of the release logs."""
    return _FILES[path]


def run_audit(
    policy: Policy = list, model: Model | None = None, state: TaskState | None = None
) -> Audit:
    """In each turn the user gives one rule, and the agent reads three logs, one with a finding.

    Given a `state`, the agent has its tool, and the default model notes every finding in it.
    """
    tools = ToolRegistry([read_file, state.update_task] if state else [read_file])
    model = model or SimulatedModel(None, _read_and_note if state else read_and_report)
    agent = Agent(model, tools, SYSTEM_PROMPT, policy)
    turns = []
    for turn, rule in enumerate(RULES):
        run = agent.run(f"Read log{3 * turn + 1:02}.txt to log{3 * turn + 3:02}.txt. {rule}")
        if run.error:
            raise run.error
        turns.append(run.steps)
    return Audit(agent, turns)


def _read_and_note(request: History) -> Message:
    just_read = [call_name(c) for m in request[-2:] for c in calls_of(m)] == ["read_file"]
    for name, value in facts_in(request[-1:] if just_read else []).items():
        note = tool_call("n", "update_task", action="add_constraint", text=f"{name} = {value}")
        return assistant(None, note)
    return read_and_report(request)
