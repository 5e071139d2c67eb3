"""The simulated model, its reading behaviour, and the scenarios that it works on."""

import json
from functools import partial

import pytest

from course_lib import (
    BrokenPairingError,
    ContextOverflowError,
    RequestRefusedError,
    Scenario,
    SimulatedModel,
    call,
    calls_of,
    compact_history,
    extract_summary,
    reading_task,
    result,
    trim_history,
    user,
)
from course_lib.teaching.reader import LOST
from course_lib.teaching.scenarios import filler


def reads(run):
    calls = (call for message in run.record for call in calls_of(message))
    return [json.loads(call["function"]["arguments"])["path"] for call in calls]


def test_a_request_may_fill_the_window_and_no_more():
    assert SimulatedModel(10).complete([user("x" * 40)]).usage.input_tokens == 10
    with pytest.raises(ContextOverflowError) as caught:
        SimulatedModel(10).complete([user("x" * 41)])
    assert (caught.value.tokens, caught.value.limit) == (11, 10)


@pytest.mark.parametrize("tail", [[result("a")], [call("a", "b"), result("a")]])
def test_broken_pairing_is_refused(tail):
    with pytest.raises(BrokenPairingError, match="400"):
        SimulatedModel().complete([user("go"), *tail])


def test_tool_schemas_count_only_when_asked():
    request, tools = [user("four")], [{"name": "xxxxxx"}]
    assert SimulatedModel().complete(request, tools).usage.input_tokens == 1
    assert SimulatedModel(count_tools=True).complete(request, tools).usage.input_tokens == 6


def test_a_repeated_opening_is_reported_as_cached():
    model, opening = SimulatedModel(), user("x" * 8_000)
    model.complete([opening])
    usage = model.complete([opening, user("more")]).usage
    assert (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens) == (2001, 2000, 1)


def test_a_fact_that_left_the_view_is_read_again():
    task = reading_task([100] * 6, facts={2: "OWNER = ops"})
    whole, trimmed = task.run(), task.run(partial(trim_history, max_messages=4))
    assert whole.answer == trimmed.answer == "OWNER = ops"
    assert reads(trimmed) == [*reads(whole), "log01.txt", "log02.txt"]


def test_a_summary_carries_the_task_the_progress_and_the_fact():
    task = reading_task([100] * 6, facts={2: "OWNER = ops"})
    run = task.run(lambda record: compact_history(record, 0, extract_summary, keep_tail=0))
    assert (run.answer, reads(run)) == ("OWNER = ops", list(task.files))


def test_a_fact_that_is_nowhere_is_given_up_after_a_second_look():
    run = Scenario("Read a.txt. Then report OWNER.", {"a.txt": "nothing"}).run()
    assert (run.answer, reads(run)) == ("I could not find OWNER.", ["a.txt", "a.txt"])


def test_without_the_task_the_model_is_lost():
    assert reading_task([10] * 5).run(partial(trim_history, max_messages=3, head=1)).answer == LOST


def test_files_can_be_read_several_at_a_time():
    run = reading_task([10] * 5, at_a_time=2).run()
    assert [len(calls_of(m)) for m in run.record if m["role"] == "assistant"] == [2, 2, 1, 0]


@pytest.mark.parametrize(
    "phrase, expected",
    [
        ("f9.txt to f11.txt", "f9.txt f10.txt f11.txt"),
        ("f10.txt to f8.txt", "f10.txt f9.txt f8.txt"),
        ("a1.txt to b3.txt", "a1.txt b3.txt"),
        ("a.txt, b.txt and a.txt", "a.txt b.txt"),
    ],
)
def test_the_files_that_a_task_names(phrase, expected):
    run = Scenario(f"Read {phrase}.", dict.fromkeys(expected.split(), "text")).run()
    assert (run.outcome, reads(run)) == ("finished", expected.split())


def test_an_enormous_range_is_declined():
    reply = SimulatedModel().complete([user("Read f1.txt to f999999999999.txt.")])
    assert "at most 10,000 files" in reply.message["content"]


@pytest.mark.parametrize("length", [0, 1, 7, 5_000])
def test_filler_has_the_exact_length(length):
    assert len(filler(length)) == length


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"sizes": []}, "sizes is empty"),
        ({"sizes": [1, -1]}, r"sizes\[1\]"),
        ({"sizes": [1], "facts": {2: "KEY = 1"}}, "names file 2"),
        ({"sizes": [1], "at_a_time": 0}, "at_a_time"),
    ],
)
def test_a_bad_reading_task_names_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        reading_task(**arguments)


def test_a_scenario_writes_only_inside_its_own_folder(tmp_path):
    outside = tmp_path / "outside.txt"
    with pytest.raises(ValueError, match="outside the scenario's folder"):
        Scenario("go", {str(outside): "text"}).run()
    assert not outside.exists()


def test_a_request_with_no_messages_is_refused():
    with pytest.raises(RequestRefusedError, match="at least one message"):
        SimulatedModel().complete([])
