"""Replaying jobs under a policy: was it refused, and what did it cost and lose?"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from course_lib.accounting.cache import PrefixCache
from course_lib.accounting.ledger import Prices
from course_lib.accounting.loss import Need
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import call_name, calls_of, copy_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import ContextOverflowError, check_counts
from course_lib.teaching.capstone.scoring import BudgetPolicy, fault_in
from course_lib.teaching.project.jobs import Job
from course_lib.teaching.project.labels import LABEL_LENGTH
from course_lib.teaching.project.policies import halving
from course_lib.teaching.project.standings import Standing
from course_lib.techniques.final_project import protected_words
from course_lib.techniques.tokens import message_tokens


class Miss(NamedTuple):
    """A call that was left short. `position` is its place in the job's history."""

    job: Job
    position: int
    needs: list[Need]

    def __str__(self) -> str:
        need = self.needs[0]
        label = ", with its label" if need.kind == "name" else ""
        return (
            f"{self.job.name}, message {self.position}: the call needed the {need.kind} "
            f"{need.text[:50]!r}{label}. It was last in message {need.source}."
        )


@dataclass
class Score:
    """`refused` and `words_lost` have a sentence for each request that was at fault."""

    jobs: list[Job] = field(repr=False)
    label_length: int = field(default=LABEL_LENGTH, repr=False)
    calls: int = 0  # The calling messages that needed anything.
    bill: float = 0.0
    missed: list[Miss] = field(default_factory=list, repr=False)
    refused: list[str] = field(default_factory=list, repr=False)
    words_lost: list[str] = field(default_factory=list, repr=False)
    sizes: list[int] = field(default_factory=list, repr=False)  # Of each request.

    @property
    def left_short(self) -> int:
        return len(self.missed)

    @property
    def short_share(self) -> float:
        return self.left_short / max(self.calls, 1)

    @property
    def cost(self) -> float:
        """The bill, as a multiple of halving's."""
        return self.bill / math.fsum(one.bill for one in self._halved())

    @property
    def loss(self) -> float:
        """The calls left short, as a multiple of halving's. If that is 0, it counts as 1."""
        return self.left_short / max(sum(one.left_short for one in self._halved()), 1)

    @property
    def standing(self) -> Standing:
        cost, loss, share = (round(x, 4) for x in (self.cost, self.loss, self.short_share))
        return Standing(cost, loss, share, len(self.refused), len(self.words_lost))

    def _halved(self) -> list["Score"]:
        return [_halved(job, self.label_length) for job in self.jobs]


class RefusedError(Exception):
    """The text says which request was refused, and why."""


def score(
    policy: BudgetPolicy,
    jobs: Iterable[Job],
    *,
    label_length: int = LABEL_LENGTH,
    stop_if_refused: bool = False,
) -> Score:
    """Before each reply, the policy gets its own last request plus what is new, and the budget.

    After a refusal the agent starts again from the opening, unless `stop_if_refused` asks for a
    RefusedError. With `label_length=0` a bare name counts, as it does in chapter 16.
    """
    check_counts(label_length=label_length)
    total = Score(list(jobs), label_length)
    if not total.jobs:
        raise ValueError("there is no job to score the policy on")
    for job in total.jobs:
        _Referee(policy, job, total, stop_if_refused).play()
    return total


@lru_cache(maxsize=64)
def _halved(job: Job, label_length: int) -> Score:
    return score(halving, [job], label_length=label_length)


class _Referee:
    """The policy gets copies of what has happened so far, and never the job itself."""

    def __init__(self, policy: BudgetPolicy, job: Job, total: Score, stop: bool) -> None:
        self.policy, self.job, self.total, self.stop = policy, job, total, stop
        self.opening = job.history[:2]

    def play(self) -> None:
        job, total, cache = self.job, self.total, PrefixCache()
        view, seen, said = self.opening, 2, list[Message]()
        for position in job.replies:
            if new := job.history[seen:position]:
                where = f"{job.name}, before message {position}"
                view, seen = self._request(view, new, where), position
                said += [message for message in new if message["role"] == "user"]
                self._check_words(said, view, where)
            read, written = cache.send(view)
            total.sizes.append(read + written or sum(map(message_tokens, view)))
            total.bill += Prices.cache_read * read + Prices.cache_write * (total.sizes[-1] - read)
            if position in job.needs.by_position:
                total.calls += 1
                if lacking := job.needs.lacking(position, view, total.label_length):
                    total.missed.append(Miss(job, position, lacking))

    def _request(self, view: History, new: History, where: str) -> History:
        try:
            request = self.policy(copy_of(view + new), self.job.budget)
            if not (fault := self._fault(request, new)):
                return request
        except ContextOverflowError as error:
            fault = f"the policy gave up: {error}"
        self.total.refused.append(f"{where}: {fault}.")
        if self.stop:
            raise RefusedError(self.total.refused[-1])
        return self.opening

    def _check_words(self, said: History, view: History, where: str) -> None:
        shown = "\n".join(text_of(message) for message in view if message["role"] == "user")
        protected = map(text_of, protected_words(said, self.job.budget))
        if gone := [text for text in protected if text not in shown]:
            self.total.words_lost.append(f"{where}: the user's message {gone[-1][:50]!r} is gone.")

    def _fault(self, request: History, new: History) -> str:
        if fault := fault_in(request, self.opening):
            return fault
        newest = split_groups(new)[-1]
        if _outline(request[2:][-len(newest) :]) != _outline(newest):
            return "the request does not end with the newest group"
        if (size := sum(map(message_tokens, request))) > self.job.budget:
            return f"the request has {size:,} tokens, over the budget of {self.job.budget:,}"
        return ""


def _outline(group: History) -> list[object]:
    """What must stay of the newest group. Its texts and its arguments may be shortened."""
    return [(m["role"], [(call["id"], call_name(call)) for call in calls_of(m)]) for m in group]
