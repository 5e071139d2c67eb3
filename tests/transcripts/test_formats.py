import copy
import json
import random

import pytest

from course_lib import assistant, text_of, user
from course_lib.formats import TranscriptError, transcript_of
from course_lib.formats.registry import READERS
from course_lib.inspection import Report
from course_lib.visuals.transcript_bill import bill_parts, finding_parts, miss_parts
from course_lib.visuals.transcript_tables import overview_parts, pairing_parts, report_tables
from tests.transcripts import samples
from tests.transcripts.samples import FORMATS, claude_entry, text, use
from tests.transcripts.test_reading import lines, read

each_format = pytest.mark.parametrize("make", FORMATS, ids=lambda make: make.__name__)


def test_every_reader_has_a_sample():
    assert len({source for source, _ in FORMATS.values()}) == len(READERS)


@each_format
def test_each_format_gives_its_calls_results_and_usage(tmp_path, make):
    source, requests = FORMATS[make]
    entries = make(broken=False)
    for saved in (lines(entries), json.dumps(entries, indent=1)):
        (found,) = Report(transcripts := read(tmp_path, saved)).as_json()
        assert (found["source"], found["calls"]) == (source, 2)
        assert (found["pairing_errors"], found["unread"]) == ([], [])
        results = [text_of(m) for m in transcripts[0].history if m["role"] == "tool"]
        assert [each.count("北京") for each in results] == [50, 50]
        reported = found["reported"] or {}
        totals = [reported.get(key, 0) for key in ("requests", "input_tokens", "output_tokens")]
        assert totals == [requests, 2_000 * requests, 30 * requests]
        assert not reported.get("undercounts")
        assert reported.get("cached_tokens", 0) == 1_500 * requests * (source != "swe-agent")


@each_format
def test_a_removed_result_is_flagged(tmp_path, make):
    (found,) = read(tmp_path, lines(make(broken=True)))
    assert [error.kind for error in found.pairing_errors] == ["unanswered"]


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@each_format
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, make, tries=25):
    chance = random.Random(0)
    for _ in range(tries):
        entries = json.loads(json.dumps(make(broken=False)))
        owner, key = chance.choice(list(places(entries)))
        owner[key] = copy.deepcopy(
            chance.choice([None, -1, 1e300, "x", "", [], {}, [1], {"a": []}])
        )
        try:
            report = Report(read(tmp_path, lines(entries)))
        except TranscriptError as error:
            assert "line" in str(error)
            continue
        assert json.dumps(report.as_json(), allow_nan=False)
        assert overview_parts(report) and pairing_parts(report, 5)
        assert bill_parts(report) and report.runs is not None
        assert miss_parts(report, 5) is not None and finding_parts(report) is not None


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([*samples.pi(False), {"type": "novel"}, {"type": "novel"}], "type 'novel' (and 1 more)"),
        ([*samples.codex(False), {"type": "novel", "payload": {}}], "an entry of type 'novel'"),
        ([claude_entry("user", {"type": "image"})], "a part of type 'image'"),
        ([[user("Hi"), {"role": "assistant", "toolCalls": [{}]}]], "the field 'toolCalls'"),
        ([[user("Hi"), {"role": "assistant", "says": "Hello"}]], "the field 'says'"),
        ([[user([text("Hi"), {"kind": "x"}])]], "a part with the keys ['kind']"),
        ([{"message": user("Hi")}, {"type": "tool.start"}], "an entry of type 'tool.start'"),
        (
            [{"message": user("Hi"), "tokenCounts": {"in": 3}}],
            "the field 'tokenCounts' of an entry",
        ),
        ([[user("Hi"), assistant("Yes") | {"usage": {"spent": 3}}]], "usage that cannot be read"),
    ],
)
def test_what_is_not_understood_is_listed_and_qualifies_the_totals(tmp_path, entries, expected):
    report = Report(read(tmp_path, lines(entries)))
    (unread,) = report.transcripts[0].unread
    assert expected in unread
    assert "Pairing errors: none in what was read" in report_tables(report).text


@pytest.mark.parametrize(
    ("entries", "looks"),
    [
        ([{"role": "user", "words": "Hi"}], "other data, with the keys role, words"),
        ([{"role": "robot"}], "looks like OpenAI Chat"),
        ([{"choices": []}], "responses without their requests"),
        ([{"type": "tool_call", "input": {}}], "an unknown agent, with entries of type tool_call"),
        ([{"name": "x", "version": 1}], "other data, with the keys name, version"),
    ],
)
def test_a_refusal_says_what_the_file_looks_like_and_what_can_be_read(tmp_path, entries, looks):
    with pytest.raises(TranscriptError, match=f"{looks}. These can be read: .*Claude Code"):
        read(tmp_path, lines(entries))


def test_claude_code_may_log_a_result_before_the_rest_of_its_reply(tmp_path):
    def answers(name):
        return claude_entry("user", {"type": "tool_result", "tool_use_id": name, "content": "ok"})

    a, b, c = (claude_entry("assistant", use(n), id="m", usage=samples.ANTHROPIC) for n in "abc")
    aside = claude_entry("user", text("A skill's text."))
    (found,) = read(tmp_path, lines([a, b, answers("a"), aside, c, answers("c"), answers("b")]))
    assert (found.pairing_errors, len(found.requests)) == ([], 1)
    assert [m["role"] for m in found.history] == ["assistant", "tool", "tool", "tool", "user"]


def test_a_compaction_step_is_billed_though_anthropics_totals_leave_it_out(tmp_path):
    step = {"type": "compaction", "input_tokens": 50_000, "output_tokens": 100}
    usage = {"input_tokens": 200, "iterations": [step, {"type": "message", "input_tokens": 200}]}
    exchange = {"request": {"messages": [user("Hi")]}, "response": {"usage": usage}}
    bill = Report(read(tmp_path, lines([exchange]))).bill
    assert (bill.requests, bill.usage.input_tokens) == (1, 50_200)


def test_a_response_saved_as_a_stream_gives_its_usage():
    start = {"message": {"model": "m", "usage": samples.ANTHROPIC | {"output_tokens": 1}}}
    end = {"usage": {"input_tokens": None, "output_tokens": 30}}
    stream = "".join(f"event: e\r\ndata: {json.dumps(event)}\r\n\r\n" for event in (start, end))
    found = transcript_of({"request": {"messages": [user("Hi")]}, "response": {"body": stream}})
    assert (found.usage, found.model) == ((2_000, 30, 1_500, 400), "m")
    silent = transcript_of({"request": {"input": "Hi"}, "response": "Hello."})
    assert silent.notes == ["its response gives no usage"]


@pytest.mark.slow
def test_what_langchain_and_pydantic_ai_really_save_is_read(tmp_path):
    from langchain_core import load, messages
    from pydantic_ai import Agent

    usage = {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10}
    asks = messages.AIMessage(
        "", tool_calls=[{"id": "a", "name": "f", "args": {}}], usage_metadata=usage
    )
    run = [messages.HumanMessage("Go."), asks, messages.ToolMessage("ok", tool_call_id="a")]
    for saved in (messages.messages_to_dict(run), load.dumpd(run), [m.model_dump() for m in run]):
        (found,) = read(tmp_path, json.dumps(saved))
        assert (found.calls, found.usage, found.unread, found.pairing_errors) == (
            1,
            (9, 1, 0, 0),
            [],
            [],
        )

    def double(number: int) -> int:
        return 2 * number

    done = Agent("test", tools=[double], instructions="Be brief.").run_sync("Go.")
    report = Report(read(tmp_path, done.all_messages_json()))
    (found,) = report.transcripts
    assert (found.calls, found.unread, found.pairing_errors) == (1, [], [])
    replies = [each for each in done.all_messages() if each.kind == "response"]
    assert report.bill.usage.input_tokens == sum(each.usage.input_tokens for each in replies) > 0
