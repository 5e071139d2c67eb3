"""The real runs on which the chapters try a policy."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from course_lib.accounting.frontier import Point, pool, untrimmed_cost
from course_lib.accounting.replay import Replay, replay
from course_lib.accounting.traces import load_traces
from course_lib.engine.policy import Policy
from course_lib.messages.types import History


@cache
def real_runs() -> list[History]:
    """Every second one of the 26 coding runs, so that a cell takes only a few seconds."""
    return [trace.history() for trace in load_traces("coding-runs", only=range(1, 26, 2))]


def replay_all(make_policy: Callable[[], Policy]) -> list[Replay]:
    """Replay each of `real_runs` with a new policy, because a policy may remember its views."""
    return [replay(history, make_policy()) for history in real_runs()]


def on_real_runs(
    policies: Mapping[str, Callable[[int], Policy]], budget: int = 30_000
) -> list[Point]:
    """The pooled results on `real_runs`, for each function that makes a policy from a budget."""
    return [
        pool(name, budget, replay_all(partial(make_policy, budget)), _untrimmed_costs())
        for name, make_policy in policies.items()
    ]


@cache
def _untrimmed_costs() -> list[float]:
    return [untrimmed_cost(history) for history in real_runs()]
