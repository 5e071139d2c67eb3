from datetime import UTC, datetime

import genai_prices
import pytest

from course_lib import Usage, assistant, count_tokens, result, system, tool_call, user
from course_lib.formats import Request, read_transcripts, transcript_of
from course_lib.inspection import Report, transcript_of_trace
from course_lib.inspection.prices import in_dollars
from course_lib.visuals.transcript_tables import report_tables
from tests.transcripts import samples
from tests.transcripts.recorded import DATA, needs_recordings
from tests.transcripts.test_reading import lines, read


def history(rounds, prompt="Be brief. " * 500):
    found = [system(prompt), user("Read them.")]
    for n in range(rounds):
        found += [
            assistant(None, tool_call(f"c{n}", path=f"{n}.py")),
            result(f"c{n}", f"{n:3} " * 300),
        ]
    return found


def report_on(values, budget=None):
    return Report([transcript_of(value) for value in values], budget)


def test_a_conversation_saved_one_request_a_line_is_priced_once():
    report = report_on({"messages": history(n)} for n in range(20))
    assert (report.costs[0].requests, report.misses) == (20, [])
    assert report.actual.cost == report.costs[0].cost == report_on([history(19)]).costs[0].cost
    assert sum(report.tokens.values()) == count_tokens(history(19))


@pytest.mark.parametrize("prompt", ["Be brief. " * 500, "Be brief. "])
def test_a_clock_in_the_system_prompt_is_named(prompt):
    report = report_on(
        {"model": "gpt-4o", "messages": history(n, f"{prompt}It is 10:{n:02}:00.")}
        for n in range(20)
    )
    assert (report.actual.requests, len(report.misses)) == (20, 19)
    assert all(miss.detail.startswith("a clock in the system prompt") for miss in report.misses)
    assert report.actual.cost > 4 * report.costs[0].cost
    if len(prompt) > 4_096:  # Every request is long enough to be cached.
        assert report.findings[0].cost == pytest.approx(report.actual.cost - report.costs[0].cost)
    assert "10:01:00" in report.as_json()[1]["notes"][0]


def test_requests_that_were_trimmed_or_mixed_with_others_are_still_followed():
    def trimmed(n):
        return history(n)[:2] + history(n)[2:][-6:]

    def other(n):
        return [user("Count."), *[m for k in range(n) for m in (assistant(f"{k}"), user("More."))]]

    report = report_on(request for n in range(8) for request in (trimmed(n), other(n)))
    assert [each.history for each in report.conversations] == [history(7), other(7)]


def test_separate_runs_are_not_taken_for_one():
    runs = [history(3), history(3), [*history(0), assistant("No."), user("Why?"), assistant("So.")]]
    assert report_on(runs).costs[0].requests == 4 + 4 + 2


def exchange(n, cached, time=0, **body):
    size = 2_000 + 300 * n
    usage = {"prompt_tokens": size, "prompt_tokens_details": {"cached_tokens": cached}}
    request = {"model": "gpt-4o", "messages": history(n), **body}
    return {"request": request, "response": {"usage": usage, "created": 1_760_000_000 + time}}


@pytest.mark.parametrize(
    ("change", "cause", "detail"),
    [
        ({}, "unknown", "unknown"),
        ({"time": 1_200}, "pause", "20 minutes"),
        ({"model": "gpt-4o-mini"}, "model", "from gpt-4o to gpt-4o-mini"),
        ({"tools": [{"function": {"name": "grep"}}]}, "tools", "grep was added"),
        ({"reasoning_effort": "high"}, "thinking", "to high"),
        ({"messages": history(2, "Be kind. " * 500)}, "text", "the system prompt changed: 'Be br"),
    ],
)
def test_each_miss_has_its_cause(change, cause, detail):
    report = report_on([exchange(0, 0), exchange(1, 1_920), exchange(2, 0, **change)])
    (miss,) = [miss for each in report.as_json() for miss in each["reported"]["cache_misses"]]
    assert (miss["request"], miss["tokens"], miss["cause"]) == (3, 2_300, cause)
    assert detail in miss["detail"]


def test_money_is_the_files_own_or_the_list_price_or_unknown(tmp_path):
    listed = report_on([exchange(0, 0), exchange(1, 0)])
    assert listed.bill.cost == pytest.approx(4_300 * 2.5e-6)
    assert listed.misses[0].extra_dollars == pytest.approx(2_000 * (2.5e-6 - 1.25e-6))
    assert report_on([exchange(0, 0, model="openai/gpt-4o")]).bill.cost == pytest.approx(0.005)
    for make in (samples.opencode, samples.swe_agent, samples.mini_swe_agent):
        assert Report(read(tmp_path, lines(make(False)))).bill.cost == pytest.approx(0.75)
    unknown = report_on([exchange(0, 0), exchange(1, 0, model="home-made")])
    assert unknown.bill.cost is None
    assert "No price is known for home-made" in report_tables(unknown).text


def pi_log(compact_at=None):
    """Six reads of 1,000 tokens, the last of a file read before, behind 5,000 that are hidden."""
    entries, shown, last = [{"type": "message", "message": user("Read")}], 1, 0
    for n, name in enumerate("abcdea"):
        if n == compact_at:
            entries.append({"type": "compaction", "summary": "", "firstKeptEntryId": "none"})
            shown, last = 4, 0
        size = 5_000 + shown
        usage = {"input": 0, "cacheRead": last, "cacheWrite": size - last, "output": 5}
        call = {"type": "toolCall", "id": f"c{n}", "name": "read", "arguments": {"path": name}}
        reply = {
            "role": "assistant",
            "content": [call],
            "usage": usage,
            "timestamp": 1e12 + n * 9e3,
        }
        answer = {"role": "toolResult", "toolCallId": f"c{n}", "content": name * 4_000}
        entries += [{"type": "message", "message": message} for message in (reply, answer)]
        shown, last = shown + 1_005, size
    usage = {"input": 0, "cacheRead": last, "cacheWrite": 1_005, "output": 5}
    reply = {"role": "assistant", "content": "Done.", "usage": usage, "timestamp": 1e12 + 6e4}
    return lines([*entries, {"type": "message", "message": reply}])


def test_findings_come_in_order_of_cost_and_policies_start_from_the_reported_sizes(tmp_path):
    report = Report(read(tmp_path, pi_log()), budget=8_000)
    fixed, largest, again = report.findings
    assert fixed.cost > largest.cost > again.cost > 0
    assert "about 5,000 tokens" in fixed.title
    assert (largest.examples[0], again.examples) == (
        "1,000 tokens: read a",
        ["1 more time: read a"],
    )
    assert report.costs[0].sizes == report.actual.sizes
    assert report.costs[0].cost == pytest.approx(report.bill.input_in_tokens)
    assert report.costs[2].peak <= 8_000
    assert report.peak[1]["fixed prompt that the file does not show"] == 5_000


def test_after_a_compaction_the_old_messages_are_not_in_the_window(tmp_path):
    report = Report(read(tmp_path, pi_log(compact_at=2)))
    assert [(miss.number, miss.cause) for miss in report.misses] == [(3, "compaction")]
    assert report.peak[1]["results of read"] == 4_000
    assert not any("again" in each.title for each in report.findings)


def test_a_trace_keeps_the_bill_and_the_pauses(tmp_path):
    report = report_on([exchange(0, 0), exchange(1, 1_920), exchange(2, 0, time=900)])
    (trace,) = report.traces()
    again = Report([transcript_of_trace(trace)])
    assert "gpt" not in str(vars(trace))
    assert again.bill.usage == report.bill.usage
    assert [(miss.number, miss.detail) for miss in again.misses] == [(3, "a pause of 15 minutes")]


def test_chinese_is_replayed_at_its_estimated_size():
    run = [user("读一下。"), assistant("好"), user("北京😀é\n" * 900), assistant("好")]
    assert report_on([run]).costs[0].sizes == [count_tokens(run[:1]), count_tokens(run[:3])]


@needs_recordings
@pytest.mark.parametrize(
    ("name", "calls", "expected"),
    [
        ("pi.jsonl", 391, (439, 47_526_750, 43_229_469, 83_156, 37)),
        ("claude-code.jsonl", 46, (31, 1_860_971, 1_764_804, 5_635, 1)),
        ("codex.jsonl", 3, (1, 1_000, 200, 150, 0)),
        ("codex-newer.jsonl", 4, (1, 16_341, 3_584, 81, 0)),
        ("opencode.jsonl", 3, (5, 49_406, 48_616, 334, 0)),
        ("gemini-cli.json", 3, (5, 1_310, 600, 215, 0)),
        ("bedrock-exchange.jsonl", 1, (2, 936, 0, 236, 0)),
        ("anthropic-compaction.jsonl", 0, (2, 55_655, 0, 143, 0)),
        ("responses-compaction.jsonl", 0, (4, 534, 0, 216, 0)),
        ("bedrock-request.json", 1, None),
        ("gemini-request.json", 1, None),
        ("ai-sdk-spans.json", 3, None),
        ("swe-agent.traj", 11, None),
        ("mini-swe-agent.json", 10, None),
    ],
)
def test_public_logs_add_up_to_their_own_usage(name, calls, expected):
    report = Report(read_transcripts(DATA / "logs" / name))
    bill = report.bill
    usage = bill and (bill.usage.input_tokens, bill.usage.cached_tokens, bill.usage.output_tokens)
    assert (bill and (bill.requests, *usage, len(bill.misses))) == expected
    assert report.transcripts[-1].calls == calls
    if name == "pi.jsonl":
        extra = sum(miss.extra_dollars for miss in bill.misses)
        assert (round(bill.cost, 2), round(extra / bill.dollars.input, 2)) == (30.33, 0.49)
    if name == "claude-code.jsonl":
        assert round(bill.input_in_tokens) == 296_616


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gemini-2.5-pro", "deepseek-chat", "gpt-5"])
@pytest.mark.parametrize("size", [900, 200_000, 200_001, 700_000])
def test_the_rates_give_what_the_price_list_gives(model, size):
    request = Request(
        Usage(size, 70, 500, 300), time=1.76e9, model=model, hour_writes=100, searches=2
    )
    counts = {"cache_read_tokens": 500, "cache_write_tokens": 300, "cache_write_1h_tokens": 100}
    usage = genai_prices.Usage(input_tokens=size, output_tokens=70, web_searches=2, **counts)
    moment = datetime.fromtimestamp(1.76e9, UTC)
    listed = genai_prices.calc_price(usage, model, genai_request_timestamp=moment)
    assert in_dollars(request).total == pytest.approx(float(listed.total_price))


def test_a_bill_with_usage_that_cannot_be_read_says_so(tmp_path):
    saved = lines(samples.opencode(False)).replace('"input": 100', '"input": "n/a"', 1)
    report = Report(read(tmp_path, saved))
    assert report.bill.requests == 2
    assert "This bill is too low" in report_tables(report).text
