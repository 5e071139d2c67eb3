"""Trying a policy on a finished run, with no model: what would it have cost, and lost?"""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import pairwise

from course_lib.accounting.cache import PrefixCache
from course_lib.accounting.ledger import Prices
from course_lib.accounting.loss import (
    Need,
    Words,
    find_needs,
    needs_not_in_view,
    refetch_usage,
    words_kept,
)
from course_lib.accounting.traces import load_traces
from course_lib.engine.policy import Policy, as_policy, view_of
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.types import History
from course_lib.messages.usage import Usage
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.tokens import message_tokens

# Every token that is not read from the cache pays the price of a write, even in a short request.
_PRICES = Prices(input=1.25)


@dataclass
class Replay:
    """`usages` and `costs` have an entry for each request, and `costs` are for input alone.

    `invalid` counts the requests with broken pairing and `oversized` those over the limit. Both
    are billed like any other, so that a run with no trimming can be the baseline.

    `missing` has the position of each reply whose calls copied something from earlier messages,
    with the needs that its view lacked. `refetch_cost` is what fetching those again would add.
    `agent_words` and `user_words` say how much of their text the last view still held.
    """

    usages: list[Usage] = field(default_factory=list, repr=False)
    costs: list[float] = field(default_factory=list, repr=False)
    invalid: int = 0
    oversized: int = 0
    missing: dict[int, list[Need]] = field(default_factory=dict, repr=False)
    refetch_cost: float = field(default=0.0, repr=False)
    agent_words: Words = field(default=Words(), repr=False)
    user_words: Words = field(default=Words(), repr=False)

    @property
    def cost(self) -> float:
        return math.fsum(self.costs)

    @property
    def calls_with_needs(self) -> int:
        return len(self.missing)

    @property
    def left_short(self) -> int:
        """How many calling messages lacked something that they went on to use."""
        return sum(map(bool, self.missing.values()))

    @property
    def short_share(self) -> float:
        """`left_short` as a share of `calls_with_needs`, or 0 if no call needed anything."""
        return self.left_short / max(self.calls_with_needs, 1)

    @property
    def sizes(self) -> list[int]:
        return [usage.input_tokens for usage in self.usages]

    @property
    def mean_view(self) -> float:
        return sum(self.sizes) / len(self.usages)

    @property
    def peak_view(self) -> int:
        return max(self.sizes)

    @property
    def cached_share(self) -> float:
        """The share of all input tokens that was read from the cache."""
        return sum(usage.cached_tokens for usage in self.usages) / max(sum(self.sizes), 1)


class Player:
    """Asks a policy for one request after another, and counts each of them in `run`.

    `replay` uses it for a recorded run. The capstone uses it for an agent whose next step depends
    on the view.
    """

    def __init__(
        self,
        policy: Policy,
        *,
        limit: int = 50_000,
        prices: Prices = _PRICES,
        cache: PrefixCache | None = None,
    ) -> None:
        check_counts(limit=limit)
        self.policy, self.limit = as_policy(policy), limit
        self.prices = replace(prices, output=0)  # No policy changes what the replies cost.
        self.cache = cache or PrefixCache()
        self.run = Replay()

    def send(self, record: History, output_tokens: int = 0) -> History:
        """Bill the policy's view of `record`, tell the policy its usage, and return the view."""
        view = view_of(self.policy(list(record)))
        self.run.invalid += bool(pairing_errors(view))
        read, written = self.cache.send(view)
        # An automatic cache has counted the whole request already, unless it was too short.
        counted = type(self.cache) is PrefixCache and read + written
        usage = Usage(counted or sum(map(message_tokens, view)), output_tokens, read, written)
        self.run.usages.append(usage)
        self.run.costs.append(self.prices.cost(usage))
        self.run.oversized += usage.input_tokens > self.limit
        self.policy.observe(usage)
        return view


def replay(
    history: History,
    policy: Policy = list,
    *,
    limit: int = 50_000,
    prices: Prices = _PRICES,
    cache: PrefixCache | None = None,
    times: Sequence[float] | None = None,
    cache_lifetime: float = 300,
    needs: Mapping[int, list[Need]] | None = None,
) -> Replay:
    """Before each assistant message, give `policy` the record so far, and measure its view.

    The replies are the recorded ones whatever the view holds. So a reply may use something that
    the view had lost, and this is counted. An error that the policy raises ends the replay.

    `times` gives each reply's time in seconds. The cache is then emptied by any pause between
    requests of over `cache_lifetime` seconds. Without `times` it never expires.

    To replay one history many times, work out `needs=find_needs(history)` once.
    """
    check_messages(history)
    replies = [index for index, message in enumerate(history) if message["role"] == "assistant"]
    if not replies:
        raise ValueError("the history has no assistant message, so there is no request to replay")
    player = Player(policy, limit=limit, prices=prices, cache=cache)
    expired = _after_a_pause(replies, times, cache_lifetime)
    unused_cache = deepcopy(player.cache) if expired else player.cache
    run, needs = player.run, find_needs(history) if needs is None else needs
    for index in replies:
        record, reply = history[:index], history[index]
        if index in expired:
            player.cache = deepcopy(unused_cache)
        try:
            view = player.send(record, message_tokens(reply))
        except Exception as error:
            error.add_note(f"This was the request for the reply at messages[{index}].")
            raise
        if index in needs:
            missing = run.missing[index] = needs_not_in_view(reply, needs[index], record, view)
            run.refetch_cost += player.prices.cost(refetch_usage(missing, record, run.usages[-1]))
    run.agent_words = words_kept(record, view, "assistant")
    run.user_words = words_kept(record, view, "user")
    return run


def _after_a_pause(replies: list[int], times: Sequence[float] | None, lifetime: float) -> set[int]:
    """The replies whose request came too long after the one before it."""
    if not isinstance(lifetime, int | float) or not lifetime >= 0:
        raise ValueError(f"cache_lifetime must be a number of seconds, 0 or more, got {lifetime!r}")
    if times is None:
        return set()
    if len(times) != len(replies) or not all(isinstance(time, int | float) for time in times):
        raise ValueError(f"times must hold one number for each of the {len(replies)} replies")
    pauses = (now - before for before, now in pairwise(times))
    return {index for index, pause in zip(replies[1:], pauses, strict=True) if pause > lifetime}


def coding_run() -> History:
    """A real coding agent's run of 438 replies, with made-up text. It is the trace "coding"."""
    return load_traces("coding")[0].history()
