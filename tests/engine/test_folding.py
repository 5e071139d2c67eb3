import json
from copy import deepcopy
from random import Random

import pytest

from course_lib import (
    ContextEngine,
    Usage,
    assistant,
    call,
    count_tokens,
    extract_summary,
    facts_in,
    pairing_errors,
    reading_task,
    result,
    system,
    text_of,
    tool_call,
    user,
)
from course_lib.engine.folding import FoldingPolicy, FoldWorker
from course_lib.teaching.lessons.folding import fold_when_nudged, run_folding
from course_lib.techniques.folding import (
    NUDGE,
    add_nudge,
    apply_folds,
    fingerprint,
    finished_ranges,
    make_fold,
)
from course_lib.visuals.folding import nudge_chart

TASK = reading_task([2_000] * 20, {n: f"KEY{n:02} = {n}" for n in range(1, 21)})


def reads(*numbers):
    """Every call has the same id."""
    return [m for n in numbers for m in (call("a"), result("a", f"KEY{n} = {n}\n" + "x" * 2_000))]


def record_of(count):
    return [system("Be brief."), user("Go."), *reads(*range(count))]


def run(policy, calls_at=0, task=TASK):
    return run_folding(task, policy, calls_at, max_steps=200)


def test_a_fingerprint_ignores_key_order_and_nothing_else():
    assert fingerprint({"content": "\ud800读", "role": "user"}) == fingerprint(user("\ud800读"))
    different = [user("a"), assistant("a"), result("a", "a"), result("b", "a"), call("a")]
    different.append(assistant(None, tool_call("a", path="x")))
    assert len(set(map(fingerprint, different))) == len(different)


def test_a_block_records_its_range_and_covers_nothing_else_with_the_same_id():
    record = record_of(3)
    fold = json.loads(json.dumps(make_fold(record, 4, 6, "Read.")))
    assert (fold["start"], fold["end"], fold["call_ids"]) == (4, 6, ["a"])
    assert apply_folds(record, [fold]) == (
        [*record[:4], user("[Compacted]\n\nRead."), *record[6:]],
        [],
    )
    swapped = [*record[:2], *reads(1, 0, 2)]
    assert apply_folds(swapped, [fold]) == (swapped, [0])


def test_any_blocks_keep_the_pairing_and_stand_for_each_message_once():
    rng = Random(10)
    for _ in range(200):
        record = [user("Go.")]
        for _ in range(5):
            ids = "abc"[: rng.randint(0, 3)]
            record += [call(*ids), *map(result, ids)]
        spans = [sorted(rng.sample(range(len(record) + 1), 2)) for _ in range(5)]
        folds = [make_fold(record, a, b, f"{a} {b}") for a, b in spans]
        before = deepcopy((record, folds))
        view = apply_folds(record, folds).messages
        unfolded = []
        for message in view:
            span = text_of(message).split()[1:]
            unfolded += record[slice(*map(int, span))] if span else [message]
        assert (pairing_errors(view), unfolded, (record, folds)) == ([], record, before)


@pytest.mark.parametrize(
    ("attempt", "says"),
    [
        (lambda: apply_folds([], None), "folds must be a list"),
        (lambda: apply_folds([], ["x"]), r"folds\[0\] must be a dict"),
        (lambda: FoldingPolicy(folds=[{"start": 0}]), r"folds\[0\] has no 'end'"),
        (lambda: make_fold([user("a")], 0, 2, "s"), "end=2"),
        (lambda: FoldingPolicy(0), "max_input_tokens"),
        (lambda: FoldingPolicy(nudge_at=50), "nudge_at"),
        (lambda: FoldingPolicy(nudge_in="top"), "'top'"),
        (lambda: FoldWorker(keep_last=-1), "keep_last"),
        (lambda: FoldWorker(max_blocks=0), "max_blocks"),
        (lambda: FoldWorker(max_tokens=10), "above max_tokens"),
    ],
)
def test_bad_input_is_named(attempt, says):
    with pytest.raises((TypeError, ValueError), match=says):
        attempt()


def test_finished_ranges_spare_the_conversation_and_the_newest_groups():
    record = [*record_of(2), assistant("Done."), user("More."), *reads(2, 3, 4)]
    assert finished_ranges(record) == [(2, 6), (8, 10)]
    assert finished_ranges(record, [(2, 4)], keep_last=0) == [(4, 6), (8, 14)]
    assert finished_ranges(record, min_tokens=600) == [(2, 6)]
    assert finished_ranges(record_of(5), keep_last=0, max_tokens=1_100) == [
        (2, 6),
        (6, 10),
        (10, 12),
    ]
    assert finished_ranges(record, keep_last=9) == finished_ranges([]) == []


def test_a_nudge_goes_on_a_copy_whatever_the_content():
    parts = [{"type": "image_url", "image_url": {"url": "a.png"}}]
    history = [system("Rules."), {"role": "user", "content": parts}]
    before = deepcopy(history)
    assert add_nudge(history, "N")[1]["content"] == [*parts, {"type": "text", "text": "\n\nN"}]
    assert add_nudge(history, "N", "system prompt") == [system("Rules.\n\nN"), history[1]]
    assert add_nudge(history, "N", "new message") == [*history, user("N")]
    assert add_nudge([assistant("Hi.")], "N") == [assistant("Hi."), user("N")]
    assert add_nudge([user("Hi.")], "N", "system prompt") == [system("N"), user("Hi.")]
    assert history == before


def test_the_nudge_starts_at_half_and_only_with_something_to_fold():
    record = record_of(4)
    size = count_tokens(record)
    assert FoldingPolicy(2 * size + 1)(record).messages == record
    view = FoldingPolicy(2 * size)(record)
    assert text_of(view.messages[-1]).endswith(NUDGE.format(percent=50))
    assert view.tokens == count_tokens(view.messages)
    assert FoldingPolicy(100)(record_of(2)).messages == record_of(2)


def test_reported_usage_brings_the_nudge_forward():
    policy, record = FoldingPolicy(10_000), record_of(4)
    assert policy(record).messages == record
    policy.observe(Usage(6_000))
    assert text_of(policy(record).messages[-1]).endswith(NUDGE.format(percent=60))


def test_a_block_is_paid_for_once_lapses_on_an_edit_and_returns_on_an_undo():
    policy, record = FoldingPolicy(), record_of(5)
    assert "no finished work" in policy.compact_context()
    policy(record)
    assert "has been folded" in policy.compact_context()
    assert "no finished work" in policy.compact_context()
    first, second = policy(record), policy(record)
    assert (len(first.messages), first.compacted, second.compacted) == (7, True, False)
    edited = [*record[:3], result("a", "KEY0 = new"), *record[4:]]
    view = policy(edited)
    assert (view.messages, view.report[0].note) == (edited, "0 in use, 1 lapsed")
    assert policy(record).messages == first.messages
    assert policy.worker.meter.calls == 1
    assert policy.worker.meter.input_tokens > count_tokens(record[2:8])
    restarted = FoldingPolicy(folds=json.loads(json.dumps(policy.folds)))
    assert restarted(record).messages == first.messages


@pytest.mark.parametrize("summarize", [lambda m: 1 / 0, lambda m: " ", lambda m: "x" * 99_999])
def test_failed_summaries_lose_nothing_and_end_the_nudging(summarize):
    policy, record = FoldingPolicy(3_000, FoldWorker(summarize)), record_of(5)
    for _ in range(5):
        policy(record)
        assert "summary failed" in policy.compact_context()
    assert (policy(record).messages, policy.worker.meter.calls) == (record, 3)


def test_blocks_side_by_side_are_merged_from_their_summaries():
    record, worker = record_of(5), FoldWorker(extract_summary, max_tokens=600, max_blocks=2)
    folds = worker.write(record)
    view, lapsed = apply_folds(record, folds)
    assert (len(view), lapsed, facts_in(view)) == (7, [0, 1, 2], facts_in(record))
    assert worker.meter.input_tokens < 1.5 * count_tokens(record[2:8])


def test_the_simulated_model_folds_only_on_a_nudge_in_this_request():
    behaviour, request = fold_when_nudged(from_percent=60), [user("Read a.txt.")]

    def asks_for(history, percent):
        reply = behaviour(add_nudge(history, NUDGE.format(percent=percent)))
        return reply["tool_calls"][0]["function"]["name"]

    assert [asks_for(request, n) for n in (60, 59, 60)] == [
        "compact_context",
        "read_file",
        "compact_context",
    ]
    just_folded = [*request, assistant(None, tool_call("f", "compact_context")), result("f")]
    assert asks_for(just_folded, 90) == "read_file"


def test_a_whole_run_keeps_every_fact_and_no_nudge_enters_the_record():
    done = run(FoldingPolicy(6_656, FoldWorker(extract_summary)))
    assert len(facts_in([user(done.answer)])) == 20
    assert sum(text_of(m).startswith("KEY") for m in done.record[2:-1]) == 20
    assert "% full" not in json.dumps(done.record)


def test_a_nudge_in_the_system_prompt_loses_the_cache_and_one_at_the_end_does_not():
    places = ("system prompt", "last message", "new message")
    runs = {place: run(FoldingPolicy(6_656, nudge_in=place), 80) for place in places}
    top, last, new = (done.steps[9].usage.cached_tokens for done in runs.values())
    previous = runs["new message"].steps[8].request[:-1]
    assert (top, last, new) == (0, count_tokens(previous[:-1]), count_tokens(previous))
    assert "(system prompt)" in nudge_chart(runs).alt


@pytest.mark.parametrize("calls_at", [0, 85, 101])
def test_an_engine_behind_it_keeps_every_request_within_the_budget(calls_at):
    task = reading_task([1_500] * 50, {3: "OWNER = ops"}, at_a_time=2)
    engine = ContextEngine(4_000, summarize=extract_summary)
    done = run(FoldingPolicy(4_000, FoldWorker(extract_summary), engine), calls_at, task)
    assert (done.answer, max(done.sizes) <= 4_000) == ("OWNER = ops", True)


def test_without_an_engine_a_model_that_never_folds_is_refused():
    assert run(FoldingPolicy(6_656), 101).outcome == "refused"


def test_a_result_that_the_engine_protects_is_not_folded():
    rules = [assistant(None, tool_call("r", "read_rules")), result("r", "x" * 4_000)]
    record = [*record_of(2), *rules, *reads(2, 3, 4, 5)]
    policy = FoldingPolicy(engine=ContextEngine(protect=["read_rules"]))
    policy(record)
    assert "has been folded" in policy.compact_context()
    assert rules[1] in policy(record).messages and len(policy.folds) == 2
