"""Turning usage into a bill (chapter 07)."""

import math
from dataclasses import dataclass, field

from course_lib.messages.usage import Usage
from course_lib.messages.validation import check_counts


@dataclass(frozen=True)
class Prices:
    """The price of one token, in any unit. In the defaults, an ordinary input token costs 1."""

    input: float = 1.0
    output: float = 5.0
    cache_read: float = 0.1
    cache_write: float = 1.25

    def __post_init__(self) -> None:
        for name, price in vars(self).items():
            if not isinstance(price, int | float) or not 0 <= price < math.inf:
                raise ValueError(f"the price {name} must be a number, 0 or more, got {price!r}")

    def cost(self, usage: Usage) -> float:
        check_counts(**usage._asdict())
        ordinary = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        if ordinary < 0:
            raise ValueError(f"input_tokens must include both cache counts, got {usage}")
        return (
            ordinary * self.input
            + usage.cached_tokens * self.cache_read
            + usage.cache_write_tokens * self.cache_write
            + usage.output_tokens * self.output
        )


@dataclass
class Ledger:
    """A bill with one account for each purpose, so that the cost of summaries can be seen."""

    prices: Prices = Prices()
    usage: dict[str, Usage] = field(default_factory=dict, init=False)
    costs: dict[str, float] = field(default_factory=dict, init=False)

    def add(self, usage: Usage, account: str = "agent", prices: Prices | None = None) -> None:
        """Enter a call. Give `prices` if another model made it, such as a cheaper summariser."""
        cost = (prices or self.prices).cost(usage)
        self.costs[account] = self.costs.get(account, 0.0) + cost
        so_far = self.usage.get(account, Usage(0))
        self.usage[account] = Usage(*(a + b for a, b in zip(so_far, usage, strict=True)))

    @property
    def total(self) -> float:
        return math.fsum(self.costs.values())
