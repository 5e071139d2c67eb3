"""The bill that some transcripts report."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from course_lib.accounting.ledger import Prices
from course_lib.formats import Request, Transcript
from course_lib.formats.builder import BAD_USAGE, REFUSED
from course_lib.inspection.misses import Miss
from course_lib.inspection.prices import Charge, in_dollars
from course_lib.messages.usage import Usage


@dataclass(frozen=True)
class Bill:
    """The usage that some transcripts report. `misses` are the cache misses among it."""

    transcripts: list[Transcript]
    misses: list[Miss]

    @cached_property
    def all_requests(self) -> list[Request]:
        return [request for each in self.transcripts for request in each.requests]

    @cached_property
    def charges(self) -> list[Charge | None]:
        """In dollars, for each of `all_requests`."""
        return list(map(in_dollars, self.all_requests))

    @property
    def requests(self) -> int:
        return sum(request.covers for request in self.all_requests)

    @cached_property
    def usage(self) -> Usage:
        return Usage(*map(sum, zip(Usage(0), *(r.usage for r in self.all_requests), strict=True)))

    @cached_property
    def dollars(self) -> Charge:
        """The sum for the requests that have a price."""
        known = (charge[:3] for charge in self.charges if charge)
        return Charge(*map(math.fsum, zip(*known, strict=True)))

    @property
    def cost(self) -> float | None:
        """In US dollars. None unless every request has a price: a part would pass for the whole."""
        return None if self.unpriced else self.dollars.total

    @cached_property
    def unpriced(self) -> list[str]:
        """Each model, with its tier, that has no known price."""
        pairs = zip(self.all_requests, self.charges, strict=True)
        names = {(r.model or "an unnamed model", r.tier) for r, charge in pairs if charge is None}
        return sorted(f"{model} in the tier {tier!r}" if tier else model for model, tier in names)

    @cached_property
    def undercounts(self) -> list[str]:
        """Each reason why the real bill is known to be higher than this one."""
        found = [reason for each in self.transcripts for reason in each.undercounts]
        if agents := {name for each in self.transcripts for name in each.agents_elsewhere}:
            found.append(f"sub-agents whose requests are not all in this file: {len(agents):,}")
        if any(BAD_USAGE in line for each in self.transcripts for line in each.unread):
            found.append("some usage could not be read")
        unbilled = (each for each in self.transcripts if not (each.requests or each.copies))
        if silent := sum(not any(n.startswith(REFUSED) for n in each.notes) for each in unbilled):
            found.append(f"transcripts that give no usage: {silent:,}")
        return list(dict.fromkeys(found))

    @property
    def input_in_tokens(self) -> float:
        """The cost of the input in token units, which is the unit of a replay."""
        return Prices(output=0).cost(self.usage)

    def as_json(self) -> dict[str, Any] | None:
        if not self.all_requests:
            return None
        return {
            "requests": self.requests,
            **self.usage._asdict(),
            "cost": self.cost,
            "unpriced": self.unpriced,
            "undercounts": self.undercounts,
            "cache_misses": [miss.as_json() for miss in self.misses],
        }
