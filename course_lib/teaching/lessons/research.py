"""Chapter 11's experiment: three topics researched in four ways."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from course_lib.accounting.cache import PrefixCache
from course_lib.accounting.ledger import Prices
from course_lib.agent.loop import Agent, Run
from course_lib.agent.notes import Notes
from course_lib.agent.subagents import SubAgents
from course_lib.agent.tools import Tool, ToolRegistry
from course_lib.engine.policy import Policy
from course_lib.messages.builders import result, user
from course_lib.messages.read import as_transcript
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_counts
from course_lib.teaching.lessons.researchers import hand_out, read_inline, take_notes
from course_lib.teaching.scenarios import SYSTEM_PROMPT, Scenario, filler
from course_lib.teaching.simulated import Behaviour, SimulatedModel
from course_lib.techniques.delegation import delegate
from course_lib.techniques.window import trim_history

WAYS = ("inline", "sub-agents", "traces pasted", "notes")
MAX_FILES = 30
_TOPICS = {
    "login": ("platform team", "5 keys", "sessions never expire"),
    "queue": ("payments team", "10,000 jobs", "retries are not idempotent"),
    "search": ("data team", "40 shards", "the index is a week old"),
}


class Research(NamedTuple):
    parent: Run
    subagents: list[Run]

    @property
    def peak(self) -> int:
        """The parent's largest request."""
        return max(self.parent.sizes)

    @property
    def total(self) -> int:
        """The input tokens of every agent."""
        return sum(run.billed_tokens for run in (self.parent, *self.subagents))

    @property
    def cost(self) -> int:
        """The same with caching: a token read from the cache counts 0.1, and any other 1.25."""
        steps = (step for run in (self.parent, *self.subagents) for step in run.steps)
        cached = sum(step.usage.cached_tokens for step in steps if step.usage)
        return round(Prices.cache_read * cached + Prices.cache_write * (self.total - cached))


@dataclass
class Team:
    """Agents that share a scenario's files, its system prompt and one cache.

    Each agent has a `window` of its own. `runs` lists what `run` has done, in order of finishing.
    """

    scenario: Scenario
    window: int | None = None
    cache: PrefixCache = field(default_factory=PrefixCache, repr=False)
    runs: list[Run] = field(default_factory=list, repr=False)

    def read_file(self, path: str) -> str:
        """Read a file."""
        return self.scenario.files[path]

    def agent(self, behaviour: Behaviour, tools: list[Tool], policy: Policy = list) -> Agent:
        """A new agent, with an empty history and enough steps to read every file."""
        model = SimulatedModel(self.window, behaviour, cache=self.cache)
        registry, steps = ToolRegistry(tools, max_chars=None), 2 * len(self.scenario.files) + 2
        return Agent(model, registry, self.scenario.system_prompt, policy, max_steps=steps)

    def run(self, agent: Agent, task: str | None = None) -> Run:
        """Give `agent` a task, by default the scenario's, and keep the run for the bill."""
        run = agent.run(self.scenario.task if task is None else task)
        self.runs.append(run)
        return run

    @property
    def outcome(self) -> Research:
        """The runs so far. The parent is the agent that finished last."""
        return Research(self.runs[-1], self.runs[:-1])


def research_task(files: int = 6, file_chars: int = 2_000, rules_tokens: int = 0) -> Scenario:
    """Three topics of `files` files each. `rules_tokens` lengthens every agent's system prompt.

    Each topic has an owner and a limit, which the task asks for, and a risk, which it does not.
    """
    check_counts(file_chars=file_chars, rules_tokens=rules_tokens)
    if not 1 <= files <= MAX_FILES:
        raise ValueError(f"files must be from 1 to {MAX_FILES}, got {files}")
    texts: dict[str, str] = {}
    lines = []
    for topic, values in _TOPICS.items():
        owner, limit, risk = (f"{topic.upper()}_{kind}" for kind in ("OWNER", "LIMIT", "RISK"))
        openings = [""] * files
        for place, name, value in zip(
            (0, -1, files // 2), (owner, limit, risk), values, strict=True
        ):
            openings[place] += f"{name} = {value}\n"
        names = [f"{topic}{number}.txt" for number in range(1, files + 1)]
        for name, opening in zip(names, openings, strict=True):
            texts[name] = opening + filler(max(file_chars - len(opening), 0), len(texts))
        lines.append(f"Read {', '.join(names)}. Then report {owner}, {limit}.")
    return Scenario("\n".join(lines), texts, SYSTEM_PROMPT + filler(4 * rules_tokens))


def research(
    way: str,
    task: Scenario,
    window: int | None = None,
    *,
    delegate: Callable[..., Message] = delegate,
    notes_policy: Policy | None = None,
) -> Research:
    """Run the task in one of the WAYS. Every agent has a `window` of its own; the cache is shared.

    Unless given a `notes_policy`, the note-taker is sent only the task and its newest group.
    """
    if way not in WAYS:
        raise ValueError(f"way must be one of {', '.join(map(repr, WAYS))}, got {way!r}")
    team = Team(task, window)
    if way == "inline":
        return Research(team.run(team.agent(read_inline, [team.read_file])), [])
    if way == "notes":
        policy = notes_policy or partial(trim_history, max_messages=3)
        tools = [team.read_file, *Notes().all()]
        return Research(team.run(team.agent(take_notes, tools, policy)), [])
    readers = SubAgents(
        lambda: team.agent(read_inline, [team.read_file]),
        delegate=delegate if way == "sub-agents" else _paste_trace,
    )
    return Research(team.run(team.agent(hand_out, [readers.ask_subagent])), readers.runs)


def _paste_trace(
    call_id: str, brief: str, subagent: Callable[[History], History], _max_chars: int
) -> Message:
    """The mistake: all that the sub-agent saw and did goes back to the parent."""
    trace = subagent([user(brief)])
    return result(call_id, as_transcript([m for m in trace if m["role"] != "system"]))
