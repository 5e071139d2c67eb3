import pytest

from course_lib import (
    ContextEngine,
    ContextOverflowError,
    PrefixCache,
    Usage,
    assistant,
    call,
    fit_to_budget,
    pairing_errors,
    result,
    user,
)
from course_lib.accounting.cache import BreakpointCache
from course_lib.accounting.ledger import Prices
from course_lib.accounting.replay import Replay, coding_run, replay
from course_lib.techniques.caching import place_breakpoints

RECORD = coding_run()
SHORT = [user("x" * 400), call("a"), result("a", "y" * 384), assistant("Done")]


@pytest.fixture(scope="module")
def untrimmed():
    return replay(RECORD)


def test_the_coding_run_is_whole_and_valid(untrimmed):
    assert (len(RECORD), pairing_errors(RECORD)) == (900, [])
    assert (len(untrimmed.sizes), untrimmed.peak_view, untrimmed.oversized) == (438, 120_063, 332)


def test_the_default_engine_is_cheap_without_starving_the_model(untrimmed):
    run = replay(RECORD, ContextEngine(max_input_tokens=50_000), limit=50_000)
    assert run.cost <= 0.55 * untrimmed.cost
    assert run.mean_view >= 20_000
    assert (run.invalid, run.oversized) == (0, 0)


def test_a_replay_worked_by_hand():
    run = replay(SHORT, limit=100, cache=PrefixCache(min_tokens=0))
    assert run.usages == [Usage(100, 4, 0, 100), Usage(200, 1, 100, 100)]
    assert run.costs == [125, 135]
    assert (run.mean_view, run.peak_view, run.invalid, run.oversized) == (150, 200, 0, 1)


def test_what_follows_the_last_breakpoint_is_counted_at_the_ordinary_price():
    def mark_the_first(record):
        return [*place_breakpoints(record[:1]), *record[1:]]

    run = replay(SHORT, mark_the_first, prices=Prices(), cache=BreakpointCache(min_tokens=0))
    assert (run.sizes, run.costs) == ([100, 200], [125, 110])


def test_a_total_is_the_same_on_every_python():
    # The built-in sum gives 0.9999999999999999 here before Python 3.12.
    assert Replay([], [0.1] * 10, invalid=0, oversized=0).cost == 1


def test_a_broken_pair_is_counted():
    assert replay(SHORT, lambda record: record[-1:]).invalid == 1


def test_a_policy_that_observes_is_told_each_usage():
    def policy(record):
        return record

    seen = []
    policy.observe = seen.append
    assert replay(SHORT, policy).usages == seen


def test_errors_name_their_cause_and_place():
    with pytest.raises(ValueError, match="no assistant message"):
        replay(SHORT[:1])
    with pytest.raises(ContextOverflowError, match=r"messages\[3\]"):
        replay(SHORT, lambda record: fit_to_budget(record, 150))
