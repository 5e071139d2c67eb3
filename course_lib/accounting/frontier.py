"""Cost against loss over many runs, for many policies and budgets (chapter 16)."""

import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean, quantiles
from typing import NamedTuple

from course_lib.accounting.loss import Words
from course_lib.accounting.replay import Player, Replay, replay
from course_lib.engine.policy import Policy
from course_lib.messages.types import History

RECORDED = Path(__file__).parent / "data" / "frontier.csv"
_RESAMPLES = 2_000


class Point(NamedTuple):
    """One policy under one budget, on a set of runs.

    `cost` is the mean of each run's cost, as a multiple of never trimming that run. Calls and
    words are added up over the runs before a share is taken.
    """

    run: str
    policy: str
    budget: int
    cost: float
    left_short: int
    calls: int  # The calling messages that needed anything.
    oversized: int  # Requests over the budget.
    invalid: int  # Requests with broken pairing.
    agent_words_kept: float = 1.0
    user_words_kept: float = 1.0
    short_low: float = 0.0
    short_high: float = 0.0

    @property
    def short_share(self) -> float:
        return self.left_short / max(self.calls, 1)

    @property
    def short_interval(self) -> tuple[float, float]:
        """A 95% interval for `short_share`, which shows how much it depends on the runs chosen."""
        return self.short_low, self.short_high

    @property
    def sendable(self) -> bool:
        """False if a provider would have refused any of its requests."""
        return not self.oversized and not self.invalid


def measure_policy(
    name: str, make_policy: Callable[[int], Policy], histories: Sequence[History], budget: int
) -> Point:
    """Replay each history with a new policy, `make_policy(budget)`, and pool the results."""
    replays = [replay(history, make_policy(budget), limit=budget) for history in histories]
    return pool(name, budget, replays, list(map(untrimmed_cost, histories)))


def untrimmed_cost(history: History) -> float:
    """The bill when every request holds the whole record."""
    player = Player(list)
    for position, message in enumerate(history):
        if message["role"] == "assistant":
            player.send(history[:position])
    return player.run.cost


def pool(
    name: str, budget: int, replays: Sequence[Replay], untrimmed: Sequence[float], run: str = ""
) -> Point:
    """One point for many replays. `untrimmed` has the cost of never trimming each of their runs."""
    if not replays:
        raise ValueError("there is no history to measure the policy on")
    low, high = _short_interval(replays)
    return Point(
        run,
        name,
        budget,
        cost=fmean(one.cost / whole for one, whole in zip(replays, untrimmed, strict=True)),
        left_short=sum(one.left_short for one in replays),
        calls=sum(one.calls_with_needs for one in replays),
        oversized=sum(one.oversized for one in replays),
        invalid=sum(one.invalid for one in replays),
        agent_words_kept=_share_kept([one.agent_words for one in replays]),
        user_words_kept=_share_kept([one.user_words for one in replays]),
        short_low=low,
        short_high=high,
    )


def _share_kept(words: list[Words]) -> float:
    return Words(sum(one.kept for one in words), sum(one.said for one in words)).share


def _short_interval(replays: Sequence[Replay]) -> tuple[float, float]:
    """A bootstrap. It draws whole runs, because the calls of one run often fail together."""
    counts = [(one.left_short, one.calls_with_needs) for one in replays]
    chance, shares = Random(0), []
    for _ in range(_RESAMPLES):
        drawn = chance.choices(counts, k=len(counts))
        shares.append(sum(short for short, _ in drawn) / max(sum(calls for _, calls in drawn), 1))
    cuts = quantiles(shares, n=40)
    return cuts[0], cuts[-1]


def best_points(points: Iterable[Point]) -> list[Point]:
    """The frontier: each sendable point that loses less than every cheaper one, cheapest first."""
    best: list[Point] = []
    for point in sorted(points, key=lambda point: (point.cost, point.short_share)):
        if point.sendable and (not best or point.short_share < best[-1].short_share):
            best.append(point)
    return best


def load_frontier(run: str = "coding-runs") -> list[Point]:
    """What `benchmarks/frontier.py` recorded on the traces of that name."""
    types = Point.__annotations__
    with RECORDED.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    points = [Point(**{name: types[name](text) for name, text in row.items()}) for row in rows]
    runs = sorted({point.run for point in points})
    if run not in runs:
        raise ValueError(f"no frontier was recorded for {run!r}; choose from {', '.join(runs)}")
    return [point for point in points if point.run == run]


def save_frontier(points: Iterable[Point]) -> None:
    with RECORDED.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(Point._fields)
        for point in points:
            writer.writerow(round(one, 5) if isinstance(one, float) else one for one in point)
