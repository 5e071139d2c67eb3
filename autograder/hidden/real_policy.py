"""Hidden checks for exercise 18: runs that practice never uses, with other budgets and words."""

from functools import lru_cache, partial

from autograder.answer import Answer
from autograder.checks.context_policy import fail
from autograder.checks.real_policy import describe_misses, require_useful, require_words, scored
from autograder.exercise import Checks
from course_lib.teaching.project import Job, Score
from course_lib.teaching.project.jobs import jobs_from_traces
from course_lib.teaching.project.scoring import GOAL_COST, GOAL_FAR, GOAL_LOSS

checks = Checks()
# The points, the most loss, the most cost, and the least share of far calls served.
# `benchmarks/project.py` shows the margins.
STEPS = (
    (1, 1.25, 1.6, 0),
    (2, 0.8, GOAL_COST, 0),
    (1, 0.8, GOAL_COST, GOAL_FAR),
    (2, GOAL_LOSS, GOAL_COST, GOAL_FAR),
)


@lru_cache(maxsize=2)
def hidden_jobs(seed: str) -> list[Job]:
    """Every seed has the same runs, so that a mark depends little on the seed."""
    return jobs_from_traces(airline=(1, 3, 5), coding=range(1, 26, 2), seed=seed)


def unseen(answer: Answer) -> Score:
    seed = f"graded {answer.seed}"
    return scored(answer, seed, hidden_jobs(seed))


@checks.rule(1, "is never refused, and leaves at most 40% of the calls short")
def accepted(answer: Answer) -> None:
    require_useful(unseen(answer))


@checks.rule(1, "also keeps the recent words, which every check below needs too")
def faithful(answer: Answer) -> None:
    require_words(unseen(answer))


def reaches(answer: Answer, loss: float, cost: float, far: float) -> None:
    require_words(result := unseen(answer))
    if result.loss > loss or result.cost > cost or result.far_served < far:
        fail(
            f"On the hidden jobs the loss was {result.loss:.3f} and the cost {result.cost:.3f}. "
            f"Of {result.far_calls} far calls, {result.far_calls_served} were served.",
            *(describe_misses(result) if result.loss > loss or result.far_served < far else []),
        )


for points, most_loss, most_cost, least_far in STEPS:
    name = f"has a loss of at most {most_loss:g} at a cost of at most {most_cost:g}"
    name += f", and serves {least_far:.0%} of the far calls" if least_far else ""
    checks.rule(points, name)(partial(reaches, loss=most_loss, cost=most_cost, far=least_far))
