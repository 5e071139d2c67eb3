"""How far a rate measured in a few trials can be trusted."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

from course_lib.messages.validation import check_counts

_Z = NormalDist().inv_cdf(0.975)


class Rate(NamedTuple):
    right: int
    trials: int
    low: float
    high: float

    @property
    def share(self) -> float:
        return self.right / self.trials

    def __str__(self) -> str:
        return f"{self.right} of {self.trials} ({self.low:.0%} to {self.high:.0%})"


def wilson(right: int, trials: int) -> Rate:
    """A rate with Wilson's 95% interval. The trials must be independent of each other."""
    check_counts(right=right, trials=trials)
    if trials == 0 or right > trials:
        raise ValueError(f"a rate needs a trial, and at most all right; got {right} of {trials}")
    centre = (right + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(right * (trials - right) / trials + _Z**2 / 4) / (trials + _Z**2)
    # The ends are exact, where rounding would leave them a hair off.
    low = centre - reach if right else 0.0
    high = centre + reach if right < trials else 1.0
    return Rate(right, trials, low, high)
