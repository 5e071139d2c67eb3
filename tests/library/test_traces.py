import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import (
    ContextEngine,
    Usage,
    assistant,
    call_arguments,
    call_name,
    calls_of,
    find_needs,
    lines_in,
    load_traces,
    make_trace,
    message_tokens,
    names_in,
    pairing_errors,
    read_transcripts,
    readable_text,
    replay,
    result,
    tool_call,
    user,
)
from course_lib.accounting.traces import SHIPPED, read_traces, write_traces
from course_lib.formats.transcript import Request
from tests.library.real_runs import DATA, needs_real_runs, real_runs

LINE = "return compute_total(items) or nothing at all"
CODE = f"def price(items):\n\t{LINE}\n"
RUN = [
    user("请修改 src/shop/cart.py 里的价格"),
    assistant(None, tool_call("a", "grep", path="shop/cart.py"), tool_call("b", "read", start=1)),
    result("a", f"cart.py:12: {LINE}\r\nunused_name is never used again"),
    result("b", f"# The cart\n{CODE}"),
    assistant("Now the edit.", tool_call("a", "edit", changes=[{"old": CODE, "new": '"x"'}])),
    result("a"),
    assistant(None, tool_call("c", "read", start=1), tool_call("d", "read", start=2)),
    result("c"),
    result("d"),
    assistant("Done"),
]
load = cache(load_traces)


def pattern(history):
    """What a history built from a trace must have in common with the run."""
    texts = list(map(readable_text, history))
    return {
        "roles": [message["role"] for message in history],
        "sizes": list(map(message_tokens, history)),
        "names": [list(map(len, names_in(text))) for text in texts],
        "lines": [list(map(len, lines_in(text))) for text in texts],
        "needs": {
            at: sorted((need.kind, len(need.text), need.source) for need in needs)
            for at, needs in find_needs(history).items()
        },
    }


def leaves(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value]


def test_a_built_history_has_the_same_pattern_and_none_of_the_text():
    built = make_trace(RUN).history()
    assert pattern(built) == pattern(RUN)
    assert {kind for kind, _, _ in pattern(RUN)["needs"][4]} == {"name", "line", "passage"}
    assert pairing_errors(built) == []
    assert not any(word in json.dumps(built) for word in ("cart", "price", "grep", "unused"))


def test_equal_calls_stay_equal_and_others_differ():
    calls = [c for message in make_trace(RUN).history() for c in calls_of(message)]
    grep, read, edit, again, other = [(call_name(c), call_arguments(c)) for c in calls]
    assert read == again != other
    assert read[0] == other[0] and len({grep[0], read[0], edit[0]}) == 3


def test_the_seed_chooses_the_words_and_nothing_else():
    trace = make_trace(RUN)
    assert trace.history(1) == trace.history(1) != trace.history("another")
    assert pattern(trace.history(1)) == pattern(trace.history("another"))


def test_a_result_is_spelt_the_same_whichever_of_its_names_is_used_later():
    def built(used):
        start = [user("Go"), assistant(None, tool_call("a")), result("a", "AB1234 and CD5678")]
        return make_trace([*start, assistant(None, tool_call("b", id=used))]).history()

    first, second = built("AB1234"), built("CD5678")
    assert first[:3] == second[:3] and first[3] != second[3]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text('ab Z9_./\n\r\t\x0b"中é', max_size=60), min_size=2, max_size=2))
def test_any_text_keeps_its_length(texts):
    broken = {"id": "a", "function": {"name": "f", "arguments": "{" + texts[1]}}
    history = [user(texts[0]), assistant(None, broken)]
    built = make_trace(history).history()
    assert len(built[0]["content"]) == len(texts[0])
    assert len(call_arguments(calls_of(built[1])[0])) >= len(texts[1]) + 1


def test_times_and_usage_survive_a_file(tmp_path):
    usage = Usage(900, 20, 800, 100)
    requests = [Request(usage, reply=n, time=1_000 + n / 2, model="big") for n in (1, 4, 6, 9)]
    trace = make_trace(RUN, [*requests, Request(usage, model="small", cost=0.0)])
    write_traces(tmp_path / "t", [trace, make_trace(RUN, requests[1:])])
    timed, partly_timed = read_traces(tmp_path / "t")
    assert timed == trace
    assert (timed.times, partly_timed.times) == ([0, 1.5, 2.5, 4], None)
    assert timed.requests[0] == Request(usage, reply=1, time=0, model="model 0")
    assert timed.requests[-1] == Request(usage, model="model 1", cost=0.0)


def test_a_file_saved_by_a_windows_editor_is_the_same(tmp_path):
    write_traces(tmp_path / "t", [make_trace(RUN)])
    text = (tmp_path / "t").read_text(encoding="utf-8")
    (tmp_path / "t").write_text(f"{text}\n", encoding="utf-8-sig", newline="\r\n")
    assert read_traces(tmp_path / "t") == [make_trace(RUN)]


def test_the_coding_trace_has_the_whole_bill():
    (trace,) = load("coding")
    assert sum(request.usage.input_tokens for request in trace.requests) == 47_526_750
    assert (len(trace.requests), len(trace.times)) == (439, 438)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no traces"),
        (b'{"trace": 1, "par', "damaged"),
        (b'{"messages": []}', "no format number"),
        (b'{"trace": 2}', "format 2"),
        (b'{"trace": 1, "parts": []}', "no list of names"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_traces(tmp_path / "t")


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="trace is damaged"):
        replace(make_trace(RUN), names=[]).history()
    with pytest.raises(ValueError, match="choose from coding"):
        load_traces("codng")
    with pytest.raises(ValueError, match="at 11"):
        make_trace(RUN, [Request(Usage(1), reply=11)])


@pytest.mark.slow
@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_traces_hold_only_numbers_and_build_valid_histories(name):
    for trace in load(name):
        assert {type(leaf) for leaf in leaves(vars(trace))} <= {int, float}
        assert pairing_errors(trace.history()) == []


def test_a_trace_that_the_first_release_wrote_still_opens():
    (trace,) = read_traces(Path(__file__).with_name("format_1.trace.jsonl"))
    assert pattern(trace.history()) == pattern(RUN)
    assert trace.times == [0, 3, 5, 8]
    assert trace.requests[0] == Request(Usage(900, 20, 800, 100), reply=1, time=0, model="model 0")


def test_some_runs_can_be_picked_from_a_compressed_file(tmp_path):
    traces, path = [make_trace(RUN[:n]) for n in (4, 6, 9)], tmp_path / "runs.xz"
    write_traces(path, traces)
    assert read_traces(path, only=[2, 0]) == [traces[2], traces[0]]
    with pytest.raises(ValueError, match=r"no run 3: runs\.xz has runs 0 to 2"):
        read_traces(path, only=[3])
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="is damaged"):
        read_traces(path)


def test_a_path_keeps_its_leading_slash():
    (message,) = make_trace([user("open /srv/app/main.go and ./build/run.sh")]).history()
    absolute, relative = names_in(message["content"])
    assert f"/{absolute}" in message["content"] and f"./{relative}" in message["content"]


@pytest.mark.slow
@needs_real_runs
@pytest.mark.parametrize(("name", "budget"), [("coding", 50_000), ("airline", 3_000)])
def test_the_traces_stand_in_for_the_real_text(name, budget):
    def measured(runs):
        replays = [replay(run, ContextEngine(budget)) for run in runs]
        short = sum(r.left_short for r in replays) / sum(r.calls_with_needs for r in replays)
        return short, sum(r.cost for r in replays)

    built = [trace.history() for trace in load(name)]
    for ours, real in zip(map(pattern, built), map(pattern, real_runs(name)), strict=True):
        assert (ours["sizes"], ours["lines"]) == (real["sizes"], real["lines"])
        assert ours["needs"].keys() == real["needs"].keys()
        # A name that ends inside a part of another, as getUser does in getUsers, is not kept in it.
        assert sum(ours["needs"][at] != needs for at, needs in real["needs"].items()) <= 3
    (short, cost), (real_short, real_cost) = measured(built), measured(real_runs(name))
    assert short == pytest.approx(real_short, abs=0.02)
    assert cost == pytest.approx(real_cost, rel=0.04)


@needs_real_runs
def test_any_agents_log_gives_a_trace_with_the_same_sizes_and_needs():
    for name in ("claude-code.jsonl", "swe-agent.traj", "anthropic-web-search.jsonl"):
        for run in read_transcripts(DATA / "logs" / name):
            built, real = (
                pattern(make_trace(run.history, run.requests).history()),
                pattern(run.history),
            )
            assert (built["sizes"], built["needs"].keys()) == (real["sizes"], real["needs"].keys())
