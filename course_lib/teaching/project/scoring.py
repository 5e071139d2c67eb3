"""Replaying jobs under a policy: was it refused, and what did it cost and lose?"""

import json
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from course_lib.accounting.loss import Need, Words, words_kept
from course_lib.accounting.replay import Replay, replay
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.teaching.project.jobs import Job
from course_lib.teaching.project.policies import halving
from course_lib.teaching.referee import BudgetPolicy, Referee, RefusedError
from course_lib.techniques.final_project import recent_words

GOAL_COST, GOAL_LOSS, GOAL_FAR = 1.4, 0.65, 0.06
WORDS_REQUIRED = 0.9  # Of the user's recent words, and of the agent's, over all requests.
KINDS = ("name", "line", "passage")
DISTANCES = ("under half a budget back", "up to one budget back", "further back")
RECORDED = Path(__file__).parent / "data" / "practice.json"


class Standing(NamedTuple):
    """A policy's place on the chart. `cost` and `loss` are multiples of halving's."""

    cost: float
    loss: float
    short_share: float
    far_served: float = 0.0
    refused: int = 0
    user_words: float = 1.0  # The share of the user's recent words that the requests held.
    agent_words: float = 1.0

    @property
    def keeps_the_words(self) -> bool:
        return min(self.user_words, self.agent_words) >= WORDS_REQUIRED

    @property
    def keeps_the_rules(self) -> bool:
        return not self.refused and self.keeps_the_words

    @property
    def reaches_the_goal(self) -> bool:
        in_the_box = self.cost <= GOAL_COST and self.loss <= GOAL_LOSS
        return self.keeps_the_rules and in_the_box and self.far_served >= GOAL_FAR


def practice_standings() -> dict[str, Standing]:
    """The course's policies on the practice jobs, as `benchmarks/project.py` recorded them."""
    recorded = json.loads(RECORDED.read_text(encoding="utf-8"))
    return {name: Standing(**figures) for name, figures in recorded.items()}


class Miss(NamedTuple):
    """A call that was left short. `position` is its place in the job's history."""

    job: Job
    position: int
    needs: list[Need]

    @property
    def hardest(self) -> Need:
        """The need of the largest kind. If there are several, the one that stood furthest back."""
        return max(self.needs, key=lambda need: (KINDS.index(need.kind), -need.source))

    @property
    def reach(self) -> int:
        """How many tokens back the hardest need stood."""
        return self.job.reach(self.position, self.hardest)

    @property
    def distance(self) -> str:
        """The reach, as one of `DISTANCES`."""
        reach, budget = self.reach, self.job.budget
        return DISTANCES[0 if reach < budget / 2 else 1 if reach <= budget else 2]

    def __str__(self) -> str:
        need = self.hardest
        return (
            f"{self.job.name}, message {self.position}: the call needed the {need.kind} "
            f"{need.text[:50]!r}, from message {need.source}, {self.reach:,} tokens back."
        )


@dataclass
class Score:
    """`refused` has a sentence for each refused request, and `words_lost` for the first ten losses.

    `words` adds up, for each role, the recent words that the requests should have held.
    """

    jobs: list[Job] = field(repr=False)
    calls: int = 0  # The calling messages that needed anything.
    far_calls: int = 0  # Those that needed a line or a passage from beyond any window.
    far_calls_served: int = 0
    bill: float = 0.0
    missed: list[Miss] = field(default_factory=list, repr=False)
    refused: list[str] = field(default_factory=list, repr=False)
    words: dict[str, Words] = field(default_factory=lambda: {"user": Words(), "assistant": Words()})
    words_lost: list[str] = field(default_factory=list, repr=False)
    sizes: list[int] = field(default_factory=list, repr=False)  # Of each request.

    @property
    def left_short(self) -> int:
        return len(self.missed)

    @property
    def short_share(self) -> float:
        return self.left_short / max(self.calls, 1)

    @property
    def far_served(self) -> float:
        """The share of the far calls whose request held all of their far lines and passages."""
        return self.far_calls_served / max(self.far_calls, 1)

    @property
    def cost(self) -> float:
        """The bill, as a multiple of halving's."""
        return self.bill / math.fsum(_halved(job).cost for job in self.jobs)

    @property
    def loss(self) -> float:
        """The calls left short, as a multiple of halving's. If that is 0, it counts as 1."""
        return self.left_short / max(sum(_halved(job).left_short for job in self.jobs), 1)

    @property
    def standing(self) -> Standing:
        figures = (self.cost, self.loss, self.short_share, self.far_served)
        cost, loss, share, far = (round(figure, 4) for figure in figures)
        user, agent = (round(self.words[role].share, 4) for role in ("user", "assistant"))
        return Standing(cost, loss, share, far, len(self.refused), user, agent)

    def count_misses(self) -> dict[str, dict[str, int]]:
        """The calls left short, by the kind of their hardest need and by how far back it stood."""
        counts = Counter((miss.hardest.kind, miss.distance) for miss in self.missed)
        return {kind: {far: counts[kind, far] for far in DISTANCES} for kind in KINDS}


def score(policy: BudgetPolicy, jobs: Iterable[Job], *, stop_if_refused: bool = False) -> Score:
    """Before each reply, the policy gets its own last request plus what is new, and the budget.

    After a refusal the agent starts again from the opening, unless `stop_if_refused` asks for a
    RefusedError.
    """
    total = Score(list(jobs))
    if not total.jobs:
        raise ValueError("there is no job to score the policy on")
    for job in total.jobs:
        try:
            _add_job(total, job, Referee(policy, job.budget, stop_if_refused=stop_if_refused))
        except RefusedError as error:
            raise RefusedError(f"{job.name}, {error}") from None
    return total


@lru_cache(maxsize=64)
def _halved(job: Job) -> Replay:
    return replay(job.history, Referee(halving, job.budget), needs=job.needs)


def _add_job(total: Score, job: Job, referee: Referee) -> None:
    def next_request(record: History) -> History:
        request = referee(record)
        _add_words(total, job, record, request)
        return request

    run = replay(job.history, next_request, limit=job.budget, needs=job.needs)
    total.calls += run.calls_with_needs
    total.bill += run.cost
    total.sizes += run.sizes
    total.missed += [Miss(job, at, needs) for at, needs in run.missing.items() if needs]
    for position, needs in job.far_needs.items():
        total.far_calls += 1
        total.far_calls_served += needs.isdisjoint(run.missing[position])
    total.refused += [f"{job.name}, before message {at}: {why}." for at, why in referee.refused]


def _add_words(total: Score, job: Job, record: History, request: History) -> None:
    recent = recent_words(record[2:], job.budget)
    for role, whose in (("user", "user's"), ("assistant", "agent's")):
        now, before = words_kept(recent, request, role), total.words[role]
        total.words[role] = Words(before.kept + now.kept, before.said + now.said)
        if now.kept < now.said and len(total.words_lost) < 10:
            gone = next(m for m in recent if words_kept([m], request, role).share < 1)
            total.words_lost.append(
                f"{job.name}, before message {len(record)}: "
                f"the {whose} message {text_of(gone)[:50]!r} is gone."
            )
