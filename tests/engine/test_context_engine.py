import copy

import pytest

from course_lib import (
    BrokenPairingError,
    ContextEngine,
    ContextOverflowError,
    DropOldest,
    MessageError,
    SimulatedModel,
    Usage,
    assistant,
    call,
    count_tokens,
    default_stages,
    extract_summary,
    facts_in,
    reading_task,
    result,
    system,
    user,
)
from tests.engine.shapes import START, Recording, assert_promises, long_run, requests, step


def test_a_history_that_fits_is_sent_as_it_is():
    history = long_run(5, 400)
    assert ContextEngine().prepare(history) == (history, count_tokens(history), [], False)
    assert ContextEngine().prepare([]).messages == []


def test_the_prefix_changes_only_at_a_compaction():
    engine, last, compactions = ContextEngine(4_000), [], 0
    for record in requests(long_run(100, 800)):
        view = engine.prepare(record)
        assert (view.messages[: len(last)] != last) == view.compacted == bool(view.report)
        assert engine.prepare(copy.deepcopy(record)).messages == view.messages
        last, compactions = view.messages, compactions + view.compacted
    assert 5 <= compactions <= 15


def test_stages_run_in_order_until_the_target_is_met():
    masked = ContextEngine(8_000, stages=default_stages(working_set=False), target=0.6)
    masked = masked.prepare(long_run(10, 4_000))
    ran = [row.stage for row in masked.report]
    assert ran == ["MaskRepeats", "MaskOldResults"]
    assert masked.report[-1].tokens_after == masked.tokens < masked.report[-1].tokens_before
    engine = ContextEngine(4_000, summarize=extract_summary)
    assert engine.prepare(long_run(200, 800)).report[3].stage == "Summarize"


def test_the_summariser_reads_what_was_masked():
    history = [
        *START,
        call("a"),
        result("a", "OWNER = platform\n" + "x" * 900),
        *long_run(200, 800)[2:],
    ]
    view = ContextEngine(8_000, summarize=extract_summary).prepare(history)
    assert facts_in(view.messages) == {"OWNER": "platform"}


def test_summaries_that_came_with_the_record_are_merged():
    folds = [user(f"[Compacted]\n\nFACT_{n} = {n}\n" + " " * 800) for n in range(8)]
    view = ContextEngine(1_500, summarize=extract_summary).prepare([*START, *folds, *step(1, 9)])
    assert view.compacted and len(facts_in(view.messages)) == 8


def test_earlier_instructions_outlive_the_work_around_them():
    rule = user("Never touch the schema.")
    history = [*START, *step(-1, 9), rule, *long_run(200, 800)[2:], user("Go on."), *step(-2, 9)]
    assert rule in ContextEngine(4_000, summarize=None).prepare(history).messages


def test_a_newest_step_is_clipped_only_if_it_cannot_fit():
    history = long_run(30, 800) + step(99, 14_000)
    assert ContextEngine(4_000).prepare(history).messages[-2:] == history[-2:]
    history = long_run(30, 800) + step(99, 900_000, 50)
    view = ContextEngine(4_000).prepare(history)
    assert_promises(view, history, 4_000)
    assert "characters cut" in view.messages[-2]["content"] and view.messages[-1] == history[-1]
    assert view.messages[2]["content"].startswith("[Compacted]")


def test_the_impossible_is_refused_before_any_summary_and_can_be_undone():
    summarize, history = Recording(), long_run(200, 800)
    engine = ContextEngine(4_000, summarize=summarize)
    with pytest.raises(
        ContextOverflowError, match="need 5,007 tokens, and there is room for 4,000"
    ):
        engine.prepare([*history, user("x" * 20_000)])
    assert summarize.calls == []
    assert_promises(engine.prepare(history), history, 4_000)


def test_bad_input_is_placed_in_the_record():
    engine = ContextEngine(4_000)
    history = long_run(50, 800)
    engine.prepare(history)
    with pytest.raises(MessageError, match=r"messages\[102\] has no 'role'"):
        engine.prepare([*history, {"content": "hello"}])
    with pytest.raises(MessageError, match=r"messages\[101\] must be a dict"):
        engine.prepare([*history[:-1], "hello"])
    for tail in ([call("a")], [history[-1]]):
        with pytest.raises(BrokenPairingError, match=r"messages\[102\]"):
            engine.prepare(history + tail)
    with pytest.raises(ValueError, match="max_input_tokens cannot be negative"):
        ContextEngine(-1)


def test_an_edit_an_undo_or_a_new_system_prompt_costs_no_new_summary():
    summarize, history = Recording(), long_run(200, 800)
    engine = ContextEngine(4_000, summarize=summarize)
    engine.prepare(history)
    calls = len(summarize.calls)
    history[0] = system("Be quick.")
    history[-1]["content"] = "redacted"
    view = engine.prepare(history).messages
    assert (view[0], view[-1]) == (history[0], history[-1])
    assert engine.prepare(history[:-8]).messages[-2:] == history[-10:-8]
    assert len(summarize.calls) == calls
    other = [system("Be quick."), user("Something else.")]
    assert engine.prepare(other).messages == other


def test_changing_a_view_changes_neither_the_record_nor_the_next_view():
    history, engine = long_run(3, 80), ContextEngine()
    view = engine.prepare(history).messages
    view[1]["content"] = view[2]["tool_calls"][0]["id"] = "changed"
    assert history == long_run(3, 80) == engine.prepare(history).messages


@pytest.mark.parametrize(
    ("stage", "note"),
    [
        (lambda messages, _: messages[:2] + messages[-1:], "does not follow"),
        (lambda messages, _: messages[2:], "pinned messages[0]"),
        (lambda messages, _: messages[:-2], "pinned"),
        (lambda messages, _: [messages[0], user("Do less."), *messages[2:]], "pinned messages[1]"),
        (lambda messages, _: messages[1].update(content="") or messages, "pinned messages[1]"),
        (lambda messages, _: copy.deepcopy(messages[:2] + messages[-2:]), ""),
    ],
)
def test_the_promises_hold_whatever_a_stage_does(stage, note):
    history = long_run(30, 800)
    view = ContextEngine(4_000, stages=[stage]).prepare(history)
    assert_promises(view, history, 4_000)
    assert note in view.report[0].note and bool(note) == bool(view.report[0].note)
    assert history == long_run(30, 800)


def test_stages_can_be_reordered_and_extended():
    def shout(messages, compaction):
        return [{**m, "content": "OK"} if m["role"] == "tool" else m for m in messages]

    shout.always = True
    view = ContextEngine(stages=[shout, *default_stages()]).prepare(long_run(1, 80))
    assert view.messages[-1]["content"] == "OK"
    view = ContextEngine(4_000, stages=[DropOldest(), *default_stages()]).prepare(long_run(30, 800))
    assert [row.stage for row in view.report] == ["DropOldest"]


def test_every_message_is_in_the_view_or_was_handed_to_on_remove():
    removed, history = [], long_run(150, 800)
    engine = ContextEngine(2_000, on_remove=removed.extend)
    views = [engine.prepare(record) for record in requests(history)]
    still_there = len(views[-1].messages) - 3  # Less the opening and the working set.
    assert removed == history[2:-still_there]


def test_reserve_reported_usage_and_manual_compaction_shrink_the_view():
    history, engine = long_run(10, 800), ContextEngine(4_000)
    whole = engine.prepare(history).tokens
    assert ContextEngine(4_000).prepare(history, reserve=2_500).tokens <= 1_500 < whole
    assert ContextEngine(4_000).prepare(history, compact=True).tokens < whole / 2
    engine.observe(Usage(whole + 2_500))
    assert engine.prepare([*history, assistant("Done.")]).tokens <= 1_500


def test_an_agent_finishes_a_task_five_times_its_window():
    task = reading_task([1_600] * 45, {3: "OWNER = platform"})
    run = task.run(ContextEngine(3_000), model=SimulatedModel(3_000, count_tools=True))
    assert run.answer == "OWNER = platform"
