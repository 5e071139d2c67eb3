from copy import deepcopy
from functools import partial

import pytest

from course_lib import (
    ContextEngine,
    MaskOldResults,
    assistant,
    calls_of,
    default_stages,
    mask_tool_results,
    result,
    tool_call,
    user,
)
from course_lib.accounting.replay import replay
from course_lib.teaching.lessons.comparer import run_comparison
from course_lib.techniques.masking import REPEATED, mask_repeats

OLD, NEW = "old text " * 10, "new text " * 10


def step(text, name="read_file", **arguments):
    return [assistant(None, tool_call("a", name, **arguments)), result("a", text)]


def contents(outcome):
    return [m["content"] for m in outcome.messages if m["role"] == "tool"]


def reads(run):
    return sum(len(calls_of(message)) for message in run.record)


def test_old_results_are_named_by_their_own_call_and_short_ones_stay():
    history = [user(OLD), *step(OLD, "grep"), *step("ok"), *step(OLD, "ls"), *step(NEW)]
    before = deepcopy(history)
    masked = mask_tool_results(history, 1)
    cleared = "[Cleared: old result of {}]".format
    assert contents(masked) == [cleared("grep"), "ok", cleared("ls"), NEW]
    assert (masked.masked, history) == (2, before)
    assert mask_tool_results(masked.messages, 1) == (masked.messages, 0)


def test_only_the_newest_of_repeated_reads_stays():
    history = [*step(OLD, path="a"), *step(OLD, path="b"), *step(OLD, path="a")]
    history += step(NEW, path="a")
    before = deepcopy(history)
    masked = mask_repeats(history)
    assert (contents(masked), masked.masked) == ([REPEATED, OLD, REPEATED, NEW], 2)
    assert history == before
    assert mask_repeats(masked.messages) == (masked.messages, 0)


def test_the_order_of_arguments_does_not_matter_but_their_values_do():
    history = [*step(OLD, path="a", offset=0), *step(OLD, path="a", offset=9)]
    history += step(NEW, offset=0, path="a")
    assert contents(mask_repeats(history)) == [REPEATED, OLD, NEW]


def test_arguments_that_are_not_json_are_compared_as_text():
    history = [*step(OLD), *step(OLD), *step(NEW)]
    for message, arguments in zip(history[::2], ["{a", "{b", "{a"], strict=True):
        message["tool_calls"][0]["function"]["arguments"] = arguments
    assert contents(mask_repeats(history)) == [REPEATED, OLD, NEW]


def test_another_tool_loses_its_result_only_to_an_equal_one():
    history = [*step(OLD, "pytest"), *step(NEW, "pytest"), *step(NEW, "pytest")]
    assert contents(mask_repeats(history)) == [OLD, REPEATED, NEW]
    assert contents(mask_repeats(history, ["pytest"])) == [REPEATED, REPEATED, NEW]
    with pytest.raises(TypeError, match="collection of names"):
        mask_repeats(history, "pytest")


def test_two_pictures_with_one_caption_are_not_repeats():
    def shot(url):
        parts = [{"type": "text", "text": OLD}, {"type": "image_url", "image_url": {"url": url}}]
        return step(parts, "screenshot")

    assert mask_repeats([*shot("1.png"), *shot("2.png")]).masked == 0


@pytest.mark.parametrize("later", ["Error: gone", "[Cleared: old result of ls]", "[Spilled: 9"])
def test_a_failed_or_shortened_read_does_not_replace_a_whole_one(later):
    assert contents(mask_repeats([*step(OLD), *step(later)])) == [OLD, later]


def test_repeats_within_one_round_stay():
    history = [assistant(None, tool_call("a"), tool_call("b")), result("a", OLD), result("b", OLD)]
    assert mask_repeats(history) == (history, 0)


def test_masking_in_batches_keeps_more_of_the_cache_than_masking_on_every_call():
    history = [user(OLD * 50), *(m for n in range(40) for m in step(f"{n:4}" * 400, path=n))]
    every_call = replay(history, mask_tool_results)
    batches = replay(
        history, ContextEngine(8_000, stages=[MaskOldResults()], trigger=0.9, target=0.3)
    )
    assert every_call.mean_view < batches.mean_view
    assert batches.cost < 0.7 * every_call.cost


def test_clearing_old_results_causes_repeated_reads():  # shareAI-lab/learn-claude-code#62
    files = [2_000] * 5
    looping = run_comparison(files, partial(mask_tool_results, keep_last=3))
    assert (looping.outcome, reads(looping)) == ("step limit", 30)

    # The engine clears nothing while there is room.
    patient = run_comparison(files, ContextEngine(6_656))
    assert (patient.outcome, reads(patient)) == ("finished", 5)


def test_a_full_engine_keeps_as_many_results_as_half_its_target_holds():
    history = [user("Go."), *(m for n in range(50) for m in step(f"{n:4}" * 200, path=n))]
    view = ContextEngine(10_000, stages=default_stages(working_set=False), target=0.3)
    view = view.prepare(history)
    assert [row.stage for row in view.report] == ["MaskRepeats", "MaskOldResults"]
    assert sum(not text.startswith("[Cleared") for text in contents(view)) == 7


def test_the_engine_never_masks_a_result_that_has_not_been_read():
    wide = [assistant(None, *map(tool_call, "abcdef")), *(result(i, i * 2_000) for i in "abcdef")]
    history = [user("Go."), *step(OLD * 100), *wide]
    assert mask_tool_results(history).messages[-7:] != wide
    view = ContextEngine(4_000).prepare(history)
    assert view.compacted
    assert view.messages[-7:] == wide


def test_no_engine_helps_when_the_files_cannot_be_in_view_together():
    assert run_comparison([2_000] * 5, ContextEngine(2_000)).outcome == "step limit"
