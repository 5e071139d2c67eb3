"""Playing a scenario under a policy, and counting tasks finished, requests refused and cost."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from course_lib.accounting.cache import PrefixCache
from course_lib.accounting.replay import Player, Replay
from course_lib.agent.model import Model
from course_lib.messages.builders import assistant, result, tool_call
from course_lib.messages.read import calls_of, text_of
from course_lib.messages.types import History
from course_lib.teaching.capstone.questions import Answer, Question, ask, pass_rate, pose
from course_lib.teaching.capstone.scenarios import SCENARIOS, Script, Task, make_scenario
from course_lib.teaching.experiments.results import Rate
from course_lib.teaching.referee import BudgetPolicy, Referee, RefusedError
from course_lib.techniques.compaction import facts_in
from course_lib.techniques.tokens import message_tokens

MAX_REREADS = 3


@dataclass
class Result:
    """One scenario's run. `missed` and `refused` hold a sentence for each failure."""

    script: Script
    run: Replay = field(repr=False)  # The size and the cost of each request.
    finished: int = 0
    rereads: int = 0
    missed: list[str] = field(default_factory=list, repr=False)
    refused: list[str] = field(default_factory=list, repr=False)
    questions: list[Question] = field(default_factory=list, repr=False)  # For a real model.

    @property
    def sizes(self) -> list[int]:
        return self.run.sizes

    @property
    def costs(self) -> list[float]:
        return self.run.costs

    @property
    def tasks(self) -> int:
        return sum(round_.task is not None for round_ in self.script.rounds)

    @property
    def share_finished(self) -> float:
        return self.finished / self.tasks

    @property
    def cost(self) -> float:
        """The bill in token units, divided by the budget and by the number of scripted rounds."""
        return self.run.cost / (len(self.script.rounds) * self.script.budget)


class Scorecard(NamedTuple):
    """Every scenario weighs the same, however long it is."""

    results: list[Result]
    answers: Sequence[Answer] = ()  # Empty unless a model was asked.

    @property
    def questions(self) -> list[Question]:
        return [question for result in self.results for question in result.questions]

    @property
    def pass_rate(self) -> Rate:
        """The model's right answers, with a 95% interval. Every question weighs the same."""
        return pass_rate(self.answers)

    @property
    def share_finished(self) -> float:
        return fmean(result.share_finished for result in self.results)

    @property
    def refused(self) -> int:
        return sum(len(result.refused) for result in self.results)

    @property
    def cost(self) -> float:
        return fmean(result.cost for result in self.results)


def score_policy(
    policy: BudgetPolicy,
    seed: str | int = "practice",
    scenarios: Iterable[str] = SCENARIOS,
    *,
    model: Model | None = None,
) -> Scorecard:
    """Play the scenarios. With a `model`, also ask it for each rule, fact and error that is needed.

    That takes one request for each question. The number is printed before the first is sent.
    """
    card = Scorecard([play(policy, make_scenario(name, seed)) for name in scenarios])
    return card if model is None else card._replace(answers=ask(model, card.questions))


def play(policy: BudgetPolicy, script: Script, *, stop_if_refused: bool = False) -> Result:
    """Each round, the policy gets its own last request plus what is new, and the budget.

    After a refusal the agent starts again from the system prompt and the task.
    """
    agent = _Agent(policy, script, stop_if_refused)
    with suppress(RefusedError):
        for agent.round, (messages, task) in enumerate(script.rounds, 1):
            agent.send(messages)
            if task:
                agent.attempt(task)
    return agent.result


class _Agent:
    """The scripted agent. It finishes a task exactly when what the task needs is in view."""

    def __init__(self, policy: BudgetPolicy, script: Script, stop_if_refused: bool) -> None:
        self.script, self.round = script, 0
        self.record = self.view = script.opening
        self.referee = Referee(
            policy, script.budget, extra_rule=self._extra_rule, stop_if_refused=stop_if_refused
        )
        # The budgets are small, so the cache has no minimum size.
        self.player = Player(self.referee, cache=PrefixCache(min_tokens=0))
        self.result = Result(script, self.player.run)
        self.wanted = {text for _, task in script.rounds if task for text in task.needs}
        # A text counts only while it has been in every request since it arrived. So nothing is
        # gained by making one up, or by bringing one back from a global variable.
        self.held: set[str] = set()
        self.lost_in: dict[str, int] = {}

    def send(self, new: History) -> None:
        for text in map(text_of, new):
            self.held |= self.wanted.intersection([text, *text.split("\n")])
        self.record = self.record + new
        try:
            self.view = self.player.send(self.record)
        finally:
            for refusal in self.referee.refused[len(self.result.refused) :]:
                self.result.refused.append(f"Round {self.round}: {refusal.why}.")
        in_view = "\n".join(map(text_of, self.view))
        lost = {text for text in self.held if text not in in_view}
        self.held -= lost
        self.lost_in |= dict.fromkeys(lost, self.round)

    def attempt(self, task: Task) -> None:
        for _ in range(MAX_REREADS if task.kind == "files" else 0):
            if missing := [text for text in task.needs if text not in self.held]:
                read = tool_call("c0", "read_file", path=self.script.paths[missing[0]])
                self.result.rereads += 1
                self.send([assistant(None, read), result("c0", missing[0])])
        problem = self._problem(task)
        if task.kind != "files":  # The files hold only filler words, so there is nothing to ask.
            self.result.questions.append(pose(task, self.view, in_view=not problem))
        if problem:
            self.result.missed.append(f"Round {self.round}: {problem}.")
        else:
            self.result.finished += 1

    def _problem(self, task: Task) -> str:
        text = task.needs[0]
        if not self.held.issuperset(task.needs):
            if task.kind == "files":
                paths = " and ".join(self.script.paths[file] for file in task.needs)
                return f"{paths} were not both whole in view, even after {MAX_REREADS} more reads"
            lost_in = self.lost_in[text]
            return f"the {task.kind} {text!r} was needed, but was removed in round {lost_in}"
        name, _, value = text.partition(" = ")
        if task.kind == "fact" and (believed := facts_in(self.view).get(name)) != value:
            return f"the fact {text!r} was needed, but the request's last word is {believed!r:.80}"
        return ""

    def _extra_rule(self, request: History, new: History) -> str:
        if calls_of(request[-len(new)]) != calls_of(new[0]):
            return "the calls of the newest group must be sent unchanged"
        if must_stay_whole(new, self.script.budget) and text_of(new[0]) not in text_of(request[-1]):
            return (
                "the user's new message is at most a tenth of the budget, so it must be sent whole"
            )
        return ""


def must_stay_whole(group: History, budget: int) -> bool:
    """The agent has to see what the user asks for. Only a long pasted text may be cut."""
    return group[0]["role"] == "user" and message_tokens(group[0]) <= budget / 10
