"""Words stay while there is room, and a summariser that fails costs nothing for good."""

import threading

import pytest

from course_lib import ContextEngine, Usage, as_transcript, assistant, system, user
from course_lib.engine.stages import WORDS_REMOVED
from tests.engine.shapes import START, Recording, long_run, requests, step

WORK = long_run(120, 800)[2:]


@pytest.mark.parametrize(
    "said",
    [
        system("From now on, answer in French."),
        {"role": "developer", "content": "Use metric units."},
        user("Ändere niemals das Schema."),
        assistant("根本原因是缓存没有失效。"),
    ],
    ids=lambda message: message["role"],
)
def test_words_outlive_the_work_around_them(said):
    engine, record = ContextEngine(4_000), [*START, *step(-1, 9), said, user("Go on."), *WORK]
    views = [engine.prepare(request) for request in requests(record)]
    assert sum(view.compacted for view in views) > 5
    assert said in views[-1].messages and WORDS_REMOVED not in views[-1].messages


def test_the_view_and_the_report_say_when_words_must_go():
    chat = [m for n in range(80) for m in (assistant(f"Answer {n}. " * 30), user(f"And {n}?"))]
    view = ContextEngine(2_000).prepare(START + chat)
    assert WORDS_REMOVED in view.messages and "dropped the words" in view.report[-1].note
    assert all(message in view.messages for message in chat[1::2])  # The user's words go last.


def test_summaries_come_back_after_an_outage():
    summarize = Recording(lambda messages: "All is well." if len(summarize.calls) > 5 else 1 / 0)
    engine = ContextEngine(1_500, summarize=summarize)
    views = [engine.prepare(record) for record in requests(START + WORK)]
    assert "All is well." in as_transcript(views[-1].messages)
    assert any("not tried this time" in row.note for view in views for row in view.report)


def test_a_summariser_that_hangs_does_not_hang_the_agent():
    released = threading.Event()
    engine = ContextEngine(1_500, summarize=lambda _: released.wait(), summary_timeout=0.01)
    view = engine.prepare(START + WORK)
    released.set()
    assert view.tokens <= 1_500 and any("no answer in" in row.note for row in view.report)


SEARCHED = assistant([{"type": "server_tool_use", "name": "web_search", "input": {}}])


@pytest.mark.parametrize(
    ("extra", "reply"),
    [({"server_tool_use": {"web_search_requests": 4}}, assistant("Found.")), ({}, SEARCHED)],
)
def test_usage_that_is_summed_over_a_hosted_tools_passes_cuts_nothing(extra, reply):
    engine, record = ContextEngine(4_000), long_run(10, 800)
    engine.observe({"input_tokens": 5 * engine.prepare(record).tokens, "output_tokens": 9, **extra})
    record += [reply, user("Go on.")]
    assert engine.prepare(record).messages == record


def test_one_usage_that_was_too_high_does_not_cut_the_history_for_good():
    engine, record = ContextEngine(4_000), long_run(10, 800)
    engine.observe(Usage(engine.prepare(record).tokens + 3_300))
    cut = engine.prepare(record := record + step(10, 80))
    engine.observe(Usage(cut.tokens))
    assert cut.compacted and engine.prepare(record + step(11, 80)).messages[:-2] == record
