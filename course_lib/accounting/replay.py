"""Trying a policy on a finished run, with no model: what would it have cost, and lost?"""

import csv
import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from course_lib.accounting.cache import PrefixCache
from course_lib.accounting.ledger import Prices
from course_lib.accounting.loss import Need, find_needs, lacking, refetch_usage
from course_lib.engine.policy import Policy, as_policy, view_of
from course_lib.messages.builders import assistant, result, system, tool_call, user
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.types import History
from course_lib.messages.usage import Usage
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.tokens import message_tokens
from course_lib.text_files import open_text

_SIZES = Path(__file__).parent / "data" / "coding-run-sizes.csv"
# Every token that is not read from the cache pays the price of a write, even in a short request.
_PRICES = Prices(input=1.25)


@dataclass(frozen=True)
class Replay:
    """`usages` and `costs` have an entry for each request, and `costs` are for input alone.

    `invalid` counts the requests with broken pairing and `oversized` those over the limit. Both
    are billed like any other, so that a run with no trimming can be the baseline.

    `missing` has the position of each reply whose calls copied something from earlier messages,
    with the needs that its view lacked. `refetch_cost` is what fetching those again would add.
    """

    usages: list[Usage] = field(repr=False)
    costs: list[float] = field(repr=False)
    invalid: int
    oversized: int
    missing: dict[int, list[Need]] = field(default_factory=dict, repr=False)
    refetch_cost: float = field(default=0.0, repr=False)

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


def replay(
    history: History,
    policy: Policy = list,
    *,
    limit: int = 50_000,
    prices: Prices = _PRICES,
    cache: PrefixCache | None = None,
    times: Sequence[float] | None = None,
    cache_lifetime: float = 300,
) -> Replay:
    """Before each assistant message, give `policy` the record so far, and measure its view.

    The replies are the recorded ones whatever the view holds. So a reply may use something that
    the view had lost, and this is counted. An error that the policy raises ends the replay.

    `times` gives each reply's time in seconds. The cache is then emptied by any pause between
    requests of over `cache_lifetime` seconds. Without `times` it never expires.
    """
    check_messages(history)
    check_counts(limit=limit)
    replies = [index for index, message in enumerate(history) if message["role"] == "assistant"]
    if not replies:
        raise ValueError("the history has no assistant message, so there is no request to replay")
    cache = cache or PrefixCache()
    expired = _after_a_pause(replies, times, cache_lifetime)
    unused_cache = deepcopy(cache) if expired else cache
    needs = find_needs(history)
    usages, refetches, missing, invalid = [], [], {}, 0
    for index in replies:
        if index in expired:
            cache = deepcopy(unused_cache)
        try:
            view = view_of(policy(list(history[:index])))
            invalid += bool(pairing_errors(view))
            read, written = cache.send(view)
        except Exception as error:
            error.add_note(f"This was the request for the reply at messages[{index}].")
            raise
        # An automatic cache has counted the whole request already, unless it was too short.
        counted = type(cache) is PrefixCache and read + written
        size = counted or sum(map(message_tokens, view))
        usages.append(Usage(size, message_tokens(history[index]), read, written))
        if index in needs:
            missing[index] = lacking(needs[index], view)
            refetches.append(refetch_usage(missing[index], history, usages[-1]))
        as_policy(policy).observe(usages[-1])
    price = replace(prices, output=0).cost
    oversized = sum(usage.input_tokens > limit for usage in usages)
    refetch_cost = math.fsum(map(price, refetches))
    return Replay(usages, list(map(price, usages)), invalid, oversized, missing, refetch_cost)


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
    """A real coding agent's run of 438 calls, with filler of the same size in place of its text.

    The system prompt, of 100 tokens, is an addition. data/README.md has the credit.
    """
    history = [system(_filler("system", 400))]
    waiting: list[str] = []
    with open_text(_SIZES) as file:
        for number, row in enumerate(csv.DictReader(file)):
            text = _filler(str(number), int(row["text_chars"]))
            if row["role"] == "tool":
                history.append(result(waiting.pop(0), text))
            elif row["role"] == "user":
                history.append(user(text))
            else:
                waiting = [f"c{number}_{n}" for n in range(int(row["tool_calls"]))]
                each = int(row["argument_chars"]) // max(len(waiting), 1) - len('{"a": ""}')
                calls = (tool_call(name, "t", a=_filler(name, each)) for name in waiting)
                history.append(assistant(text, *calls))
    return history


def _filler(word: str, length: int) -> str:
    """Each message repeats a word of its own, so that the cache cannot take one for another."""
    return (f"{word} " * (length // (len(word) + 1) + 1))[: max(length, 0)]
