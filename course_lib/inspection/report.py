"""Everything that is worked out about some transcripts, in one object."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from course_lib.accounting.traces import Trace, make_trace
from course_lib.formats import Request, Transcript, transcript_of
from course_lib.inspection import sources
from course_lib.inspection.bill import Bill
from course_lib.inspection.conversation import Conversation, Step, conversations
from course_lib.inspection.findings import Finding, find
from course_lib.inspection.misses import Miss, misses_in
from course_lib.inspection.policies import (
    PolicyCost,
    Run,
    actual_cost,
    opening_length,
    policy_costs,
    run_of,
    runs_to_replay,
)
from course_lib.inspection.prices import Charge, in_units, with_stated_cost
from course_lib.messages.types import History


class Report:
    """Totals over the transcripts. Each is worked out when it is first asked for.

    The default `budget` holds the largest conversation's system prompt and task and half of the
    rest of it, within 1,000 to 100,000 tokens, so that the policies have something to do. `name`
    goes on charts and pages, and `progress` is told of each step that may take a while.
    """

    def __init__(
        self,
        transcripts: Sequence[Transcript],
        budget: int | None = None,
        *,
        name: str = "",
        progress: Callable[[str], object] = str,
    ) -> None:
        if budget is not None and budget < 1:
            raise ValueError(f"budget must be at least 1, got {budget}")
        self.transcripts = list(map(with_stated_cost, transcripts))
        self.name = name
        self.progress = progress
        self.conversations = conversations(self.transcripts)
        self.budget = budget or min(max([1_000, *map(_half, self.conversations)]), 100_000)

    @cached_property
    def misses(self) -> list[Miss]:
        """With no reported usage, these are the requests of a series that any cache would miss."""
        return [miss for each in self.conversations for miss in misses_in(each)]

    @cached_property
    def bill(self) -> Bill | None:
        """None if no transcript reports its usage."""
        if not any(each.requests for each in self.transcripts):
            return None
        return Bill(self.transcripts, [miss for miss in self.misses if miss.step.is_reported])

    @cached_property
    def steps(self) -> list[Step]:
        return [step for each in self.conversations for step in each.steps]

    @cached_property
    def is_simulated(self) -> bool:
        """True if no single request has usage, so that the findings rest on an ideal cache."""
        return not any(step.is_reported for step in self.steps)

    @cached_property
    def is_in_dollars(self) -> bool:
        """The unit of `charge` and of the findings. If False, it is token units."""
        return bool(self.bill and self.bill.cost and not self.is_simulated)

    @cached_property
    def _charges(self) -> dict[int, Charge]:
        if not self.bill or self.is_simulated:
            return {id(step.request): in_units(step.request) for step in self.steps}
        requests = self.bill.all_requests
        found = self.bill.charges if self.is_in_dollars else map(in_units, requests)
        return {id(r): charge for r, charge in zip(requests, found, strict=True) if charge}

    def charge(self, request: Request) -> Charge:
        """What a request cost. Beside requests with usage, one with none adds nothing."""
        return self._charges.get(id(request), Charge())

    def input_cost(self, step: Step) -> float:
        return self.charge(step.request).input

    def extra_cost(self, miss: Miss) -> float:
        return miss.extra(self.charge(miss.step.request))

    @cached_property
    def total(self) -> float:
        """The whole cost, of which each finding is a separate part."""
        return math.fsum(charge.total for charge in self._charges.values())

    @cached_property
    def findings(self) -> list[Finding]:
        return find(self.conversations, self.misses, self.charge, self.total)

    @cached_property
    def tokens(self) -> dict[str, int]:
        """The estimate by source, largest first. A message that many requests held counts once."""
        totals: Counter[str] = Counter()
        for each in self.conversations:
            totals.update(sources.by_source(each.history, each.sizes))
        return dict(totals.most_common())

    @cached_property
    def uncounted(self) -> dict[str, int]:
        """Estimates of what a provider may also bill, and `count_tokens` leaves out."""
        totals = {
            sources.TOOLS: sum(each.transcripts[-1].tool_tokens for each in self.conversations),
            sources.REASONING: sum(sources.reasoning_tokens(c.history) for c in self.conversations),
        }
        return {name: tokens for name, tokens in totals.items() if tokens}

    @cached_property
    def peak(self) -> tuple[Step, dict[str, int]] | None:
        """The largest request, and what filled it."""
        pairs = [(each, step) for each in self.conversations for step in each.steps]
        # A compaction on the server reads all that was sent, and the reply reads only its summary.
        pairs += [
            (each, step._replace(request=side))
            for each, step in pairs
            if step.request.server_work == "compaction"
            for side in step.transcript.requests
            if side.purpose == "compaction" and side.line == step.request.line
        ]
        if not (found := max(pairs, key=lambda p: p[1].request.usage.input_tokens, default=None)):
            return None
        conversation, step = found
        size, (window, sizes) = step.request.usage.input_tokens, conversation.window(step)
        parts = sources.by_source(window, sizes)
        if step.is_reported:
            parts[sources.TOOLS] = step.transcript.tool_tokens
            parts[sources.REASONING] = sources.reasoning_tokens(window)
            parts[sources.HIDDEN] = max(
                int(conversation.overhead - conversation.visible_overhead), 0
            )
        if (estimate := parts.total()) > size:
            parts = Counter({name: tokens * size // estimate for name, tokens in parts.items()})
        parts[sources.UNEXPLAINED] = size - parts.total()
        return step, dict((+parts).most_common())

    @cached_property
    def runs(self) -> list[Run]:
        """What `costs` covers. A very long file is replayed only in part."""
        return list(runs_to_replay(self.conversations))

    @property
    def replayed(self) -> list[History]:
        return [run.history for run in self.runs]

    @cached_property
    def costs(self) -> list[PolicyCost]:
        """A row for each policy, with an ideal cache. The first is for sending everything."""
        return policy_costs(self.runs, self.budget, self.progress)

    @cached_property
    def actual(self) -> PolicyCost | None:
        """A row for the same requests as they were billed or sent, if the file has them."""
        return actual_cost(self.runs, self.budget)

    def traces(self) -> list[Trace]:
        """One for each conversation that has a request."""
        return [_trace_of(run) for run in map(run_of, self.conversations) if run.history]

    def as_json(self) -> list[dict[str, Any]]:
        """An object for each transcript. Nothing is replayed."""
        misses: dict[int, list[Miss]] = defaultdict(list)
        for miss in self.misses:
            misses[id(miss.step.transcript)].append(miss)
        found: list[dict[str, Any]] = []
        for each in self.transcripts:
            own = misses[id(each)]
            fields: dict[str, Any] = each.as_json() | {
                "reported": Bill([each], own).as_json(),
                "findings": [],
            }
            certain = (miss.detail for miss in own if not miss.step.is_reported)
            fields["notes"] = each.remarks + [f"it would miss the cache: {why}" for why in certain]
            found.append(fields)
        about = {
            "unit": "USD" if self.is_in_dollars else "token units",
            "simulated": self.is_simulated,
        }
        for fields in found[:1]:  # The findings are about the whole file.
            fields["findings"] = [finding._asdict() | about for finding in self.findings]
        return found


def _half(conversation: Conversation) -> int:
    hidden, scale = conversation.calibration
    opening = sum(conversation.sizes[: opening_length(conversation.history)])
    largest = max((step.shown for step in conversation.steps), default=0)
    return round(int(hidden + scale * (opening + largest) / 2), -2)


def _trace_of(run: Run) -> Trace:
    """It holds all the reported usage, whether or not a reply goes with it."""
    places = {id(step.request): at for at, step in run.steps.items()}
    requests = (request for each in run.conversation.transcripts for request in each.requests)
    return make_trace(run.history, [r._replace(reply=places.get(id(r))) for r in requests])


def transcript_of_trace(trace: Trace) -> Transcript:
    """With generated text, and the real usage, pauses and stated costs."""
    return replace(transcript_of(trace.history()), requests=trace.requests, source="trace")
