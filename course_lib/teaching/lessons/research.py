"""Chapter 11's experiment: three topics, and ways for the simulated model to research them.

The task has a line for each topic, such as `Read a.txt, b.txt. Then report OWNER, LIMIT.`
"""

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from course_lib.accounting.cache import PrefixCache
from course_lib.accounting.ledger import Prices
from course_lib.agent.loop import Agent, Run
from course_lib.agent.tools import Tool, ToolRegistry
from course_lib.engine.policy import Policy
from course_lib.messages.builders import assistant, tool_call, user
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_counts
from course_lib.teaching.reader import LOST, read_and_report
from course_lib.teaching.scenarios import SYSTEM_PROMPT, Scenario, filler
from course_lib.teaching.simulated import Behaviour, SimulatedModel
from course_lib.techniques.compaction import facts_in

_BRIEF = re.compile(r"^(Read (.+)\. Then report (.+)\.)$", re.MULTILINE)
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
        """The same in token units, with caching."""
        steps = (step for run in (self.parent, *self.subagents) for step in run.steps)
        prices = Prices(input=1.25, output=0)
        return round(sum(prices.cost(step.usage) for step in steps if step.usage))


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


def read_inline(request: History) -> Message:
    """Read every topic's files in turn, and report."""
    briefs, files, wanted = _plan(request)
    if not briefs:
        return assistant(LOST)
    whole = user(f"Read {', '.join(files)}. Then report {', '.join(wanted)}.")
    return read_and_report([whole, *(m for m in request if m["role"] != "user")])


def hand_out(request: History) -> Message:
    """Ask a sub-agent about each topic in turn, and report what came back."""
    briefs, _, wanted = _plan(request)
    done = sum(message["role"] == "tool" for message in request)
    if done < len(briefs):
        return assistant(None, tool_call(f"s{done + 1}", "ask_subagent", brief=briefs[done]))
    return _report(request, wanted)


def take_notes(request: History) -> Message:
    """Note what each file says while asking for the next. Then read the notes, and report."""
    briefs, files, wanted = _plan(request)
    latest = next((calls_of(m) for m in reversed(request) if calls_of(m)), [])
    if not briefs or (latest and call_name(latest[-1]) == "read_notes"):
        return _report(request, wanted)
    calls, done = [], 0
    if latest:
        path = json.loads(call_arguments(latest[-1]))["path"]
        found = [f"{k} = {v}" for k, v in facts_in(request[-1:]).items() if k in wanted]
        note = "\n".join(f"{path}: {line}" for line in found or ["nothing needed"])
        done = files.index(path) + 1
        calls.append(tool_call(f"n{done}", "write_note", text=note))
    if done < len(files):
        return assistant(None, *calls, tool_call(f"c{done + 1}", "read_file", path=files[done]))
    return assistant(None, *calls, tool_call("all", "read_notes"))


def write_notes(request: History) -> Message:
    """Like `take_notes`, for an agent whose notes are in every request. It never asks for them."""
    if request[-1]["role"] == "tool" and not _is_reading(request):
        return _report(request, _plan(request)[2])
    reply = take_notes(request)
    calls = [call for call in calls_of(reply) if call_name(call) != "read_notes"]
    return assistant(None, *calls) if calls else reply


def _is_reading(request: History) -> bool:
    latest = next((calls_of(m) for m in reversed(request) if calls_of(m)), [])
    return "read_file" in map(call_name, latest)


def _plan(request: History) -> tuple[list[str], list[str], list[str]]:
    """The topics' lines, all their files, and all the facts that they ask for."""
    topics = _BRIEF.findall("\n".join(text_of(m) for m in request if m["role"] == "user"))
    files = dict.fromkeys(name for _, names, _ in topics for name in names.split(", "))
    wanted = [name for _, _, names in topics for name in names.split(", ")]
    return [line for line, _, _ in topics], list(files), wanted


def _report(request: History, wanted: list[str]) -> Message:
    seen = facts_in(request)
    lines = (f"{n} = {seen[n]}" if n in seen else f"I could not find {n}." for n in wanted)
    return assistant("\n".join(lines) or LOST)
