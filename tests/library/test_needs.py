import runpy

import pytest

from course_lib import (
    Need,
    PrefixCache,
    Prices,
    argument_values,
    assistant,
    find_needs,
    lines_in,
    missing_needs,
    names_in,
    parts_of,
    replay,
    result,
    tool_call,
    user,
)
from tests.library.real_runs import DATA, needs_real_runs, real_runs

COMMAND = "run all of the tests with no cache"
OLD = 'if ready:\n\tsay("go")'
RUN = [
    user(f"Please {COMMAND}."),
    assistant(None, tool_call("a", "read", path="src/app.py")),
    result("a", f"order_17 is late\n{OLD}\n" + "x" * 362),
    assistant("Now the edit.", tool_call("b", "edit", path="src/app.py", old=OLD, new="new_name")),
    result("b"),
    assistant(None, tool_call("c", "bash", command=COMMAND, about={"ids": ["order_17"]})),
    result("c"),
    assistant("Done"),
]


def test_names_are_told_from_prose():
    text = "Please see src/app.py, getUser and ABC123 (or a_b), not well-known words. x@y.org."
    assert names_in(text) == ["src/app.py", "getUser", "ABC123", "x@y.org"]


def test_a_line_has_thirty_characters_without_its_indent():
    assert lines_in(f"    {'a' * 29}\n\t{'b' * 30} \r\n") == ["b" * 30]


def test_a_passage_is_a_whole_value_of_several_lines():
    assert parts_of(f"\n{OLD}\n") == {OLD}
    assert parts_of("one line\n") == set()


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ('{"a": ["x", {"b": "y"}], "c": 12, "d": "z\\n"}', ["x", "y", "z\n"]),
        ('{"cut": "sho', ['{"cut": "sho']),
        ({"parsed": "already"}, ["already"]),
        ("[" * 5_000, ["[" * 5_000]),
    ],
    ids=["nested", "cut off", "parsed", "too deep"],
)
def test_argument_values(arguments, values):
    made = {"id": "a", "function": {"name": "f", "arguments": arguments}}
    assert argument_values(assistant(None, made)) == values


def test_needs_have_their_kind_and_newest_source():
    needs = find_needs(RUN)
    assert needs == {
        3: [Need(OLD, 2), Need("src/app.py", 1)],
        5: [Need("order_17", 2), Need(COMMAND, 0)],
    }
    assert [need.kind for need in needs[3] + needs[5]] == ["passage", "name", "name", "line"]


def test_a_replay_counts_what_the_graded_function_finds():
    run = replay(RUN, lambda record: record[-2:])
    assert run.missing == {3: [], 5: [Need("order_17", 2), Need(COMMAND, 0)]}
    assert missing_needs(RUN[5], RUN[:5], RUN[3:5]) == ["order_17", COMMAND]
    assert (run.left_short, run.calls_with_needs, run.short_share) == (1, 2, 0.5)


def test_words_count_if_the_last_view_holds_them_whole():
    def quoting(text):
        return replay(RUN, lambda record: [user(f"Earlier: {text}")])

    assert quoting("Now the edit.").agent_words == (13, 13)
    assert quoting("Now the").agent_words == (0, 13)
    assert quoting(RUN[0]["content"]).user_words.share == 1
    assert quoting("Now the edit.").user_words.share == 0
    assert replay(RUN[:2]).agent_words.share == 1  # The agent had said nothing yet.


def test_sending_everything_loses_nothing():
    run = replay(RUN)
    assert (run.left_short, run.calls_with_needs, run.refetch_cost) == (0, 2, 0)


def test_fetching_again_reads_the_view_and_writes_each_source_once():
    run = replay(RUN, lambda record: record[-2:], cache=PrefixCache(min_tokens=0))
    assert run.refetch_cost == pytest.approx(0.1 * run.sizes[2] + 1.25 * (100 + 11))


def test_a_long_pause_empties_the_cache():
    def cached(**options):
        run = replay(RUN, cache=PrefixCache(min_tokens=0), **options)
        return [usage.cached_tokens > 0 for usage in run.usages]

    times = [0, 300, 601, 603]
    assert cached() == cached(times=times, cache_lifetime=3_600) == [False, True, True, True]
    assert cached(times=times) == [False, True, False, True]


def test_the_prices_of_a_longer_lifetime_are_settings():
    options = {"cache": PrefixCache(min_tokens=0), "times": [0] * 4, "cache_lifetime": 3_600}
    assert replay(RUN, prices=Prices(cache_write=2), **options).costs[0] == 2 * 11


@pytest.mark.parametrize("options", [{"times": [1]}, {"times": [None] * 4}, {"cache_lifetime": -1}])
def test_bad_times_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        replay(RUN, **options)


@pytest.mark.slow
@needs_real_runs
def test_the_measure_agrees_with_a_second_implementation_on_real_runs():
    other = runpy.run_path(str(DATA.parent / "needs.py"))
    for record in real_runs("coding-runs") + real_runs("airline"):
        found = {at: {need.text for need in needs} for at, needs in find_needs(record).items()}
        assert found == other["needs"](record)
        run = replay(record, last_twenty)
        views = other["views_of"](record, last_twenty)
        assert (run.left_short, run.calls_with_needs) == other["left_short"](record, views)
        assert run.agent_words == other["words_kept"](record, views, "assistant")
        assert run.user_words == other["words_kept"](record, views, "user")


def last_twenty(record):
    return record[-20:]
