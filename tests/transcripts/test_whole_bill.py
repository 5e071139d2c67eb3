"""Every request counts once, at its own price, and a bill that is too low says so."""

import json

import pytest

from course_lib import assistant, user
from course_lib.formats import TranscriptError
from course_lib.visuals.transcript_bill import bill_parts
from course_lib.visuals.transcript_tables import joined
from tests.transcripts import samples
from tests.transcripts.sessions import SONNET, START, Claude, codex, exchange, report, save, usage
from tests.transcripts.test_inspect import inspect
from tests.transcripts.test_reading import lines


def bill_text(found):
    return " ".join(joined(bill_parts(found)).text.split())


def folder_bill(tmp_path, logs):
    for name, log in logs.items():
        save(tmp_path / name, log)
    objects = json.loads(inspect(tmp_path, "--json"))
    bills = [each["reported"] for each in objects if each["reported"]]
    return [
        sum(bill[key] for bill in bills) for key in ("requests", "input_tokens", "output_tokens")
    ]


def with_subagent(output=40):
    """The main session, whose progress lines hold the first of the sub-agent's two requests."""
    helper = Claude("h", isSidechain=True, agentId="h1").says("Search.")
    helper.replies(usage(written=5_000, output=output), "g", model="claude-haiku-4-5").gets("g")
    main = Claude().says().replies(usage(written=2_000), "task")
    for entry in helper.entries:
        inner = {key: entry[key] for key in ("type", "uuid", "message")}
        main.add(
            type="progress", data={"type": "agent_progress", "agentId": "h1", "message": inner}
        )
    main.gets("task", toolUseResult={"agentId": "h1"}).replies(usage(read=2_000))
    return main, helper.replies(usage(read=5_000), model="claude-haiku-4-5")


def test_a_subagent_in_progress_lines_is_billed_at_its_own_model(tmp_path):
    found = report(tmp_path, with_subagent()[0])
    assert found.bill.requests == 3
    main, helper = 2_000 * (3.75 + 0.3) + 100 * 15, 5_000 * 1.25 + 40 * 5
    assert found.bill.cost == pytest.approx((main + helper) / 1e6)
    assert "The bill: at least $" in bill_text(found) and "sub-agents" in bill_text(found)


def test_a_subagents_own_file_completes_the_bill_and_its_later_count_wins(tmp_path):
    logs = {"s.jsonl": with_subagent(output=9)[0], "s/subagents/h.jsonl": with_subagent()[1]}
    assert folder_bill(tmp_path, logs) == [4, 14_000, 190]
    assert inspect(tmp_path).startswith("The bill: $0.0168 for 4 requests in 2 files")


def test_a_fork_adds_only_its_own_requests_and_a_lookalike_adds_all(tmp_path):
    def session(name):
        return Claude(name).says().replies(usage(written=3_000)).says().replies(usage(read=3_000))

    fork = session("a").says().replies(usage(plain=7, read=3_000))
    logs = {
        "a.jsonl": session("a"),
        "b.jsonl": fork,
        "c.jsonl": session("a"),
        "d.jsonl": session("d"),
    }
    assert folder_bill(tmp_path, logs) == [5, 15_007, 250]
    assert "Copies of requests, which are not counted again: 4." in " ".join(
        inspect(tmp_path).split()
    )
    copy = json.loads(inspect(tmp_path, "--json"))[2]
    assert (copy["reported"], copy["findings"]) == (None, [])


def test_a_side_question_in_the_same_file_does_not_repeat_the_session(tmp_path):
    main = Claude().says().replies(usage(written=3_000))
    aside = Claude(isSidechain=True, agentId="q").says().replies(usage(written=3_000))
    found = report(tmp_path, main.entries + aside.says().replies(usage(read=3_000)).entries)
    assert (found.bill.requests, found.bill.undercounts) == (2, [])


FORKED = {"forked_from_id": "a"}
SPAWNED = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": "a"}}}}


@pytest.mark.parametrize(
    ("others", "sizes"),
    [
        ([codex("b", [30], FORKED, [10, 20])], [30]),
        ([codex("b", [30], SPAWNED, [10, 20], replay_time=START + 9)], [30]),
        ([codex("b", [30], FORKED, before=30)], [30]),  # Only the total is inherited.
        ([codex("b", [30], FORKED, [10, 20]), codex("c", [30], FORKED, [10, 20])], [30, 30]),
        ([codex("b", [20], FORKED, [10])], [20]),  # Its own request is like its parent's next.
        ([codex("b", [10, 20])], [10, 20]),
        ([codex("a", [10, 20])], []),
    ],
)
def test_codex_counts_a_replayed_request_once(tmp_path, others, sizes):
    logs = {f"{n}.jsonl": log for n, log in enumerate([*others, codex("a", [10, 20])])}
    assert folder_bill(tmp_path, logs)[:2] == [2 + len(sizes), 30 + sum(sizes)]


def test_two_forks_count_their_absent_parent_once(tmp_path):
    logs = {f"{name}.jsonl": codex(name, [30], FORKED, [10, 20]) for name in "bc"}
    assert folder_bill(tmp_path, logs)[:2] == [4, 90]


def test_a_copy_of_a_pi_session_counts_once(tmp_path):
    logs = {"a.jsonl": samples.pi(False), "b.jsonl": samples.pi(False)}
    assert folder_bill(tmp_path, logs) == [3, 6_000, 90]


CHAT = {"prompt_tokens": 100_000, "completion_tokens": 0}
INPUT = usage(100_000, output=0)


@pytest.mark.parametrize(
    ("log", "cost"),
    [
        (exchange(INPUT | {"speed": "fast"}, "claude-opus-4-7"), 3),
        (exchange(INPUT | {"speed": "fast"}, "claude-opus-4-8"), 1),
        (exchange(INPUT, "anthropic/claude-opus-4.6-fast"), 3),
        (exchange(INPUT | {"speed": "standard"}, "claude-opus-4-8", {"speed": "fast"}), 0.5),
        (exchange(INPUT | {"service_tier": "batch"}), 0.15),
        (exchange(CHAT, "gpt-5-mini", service_tier="priority"), 0.045),
        (exchange(CHAT, "gpt-5-mini", {"service_tier": "flex"}), 0.0125),
        (exchange(CHAT, "gpt-5-mini", {"service_tier": "priority"}, service_tier="default"), 0.025),
        (exchange(CHAT | {"cost": 0}, "gpt-5-mini"), 0.025),
        (exchange(CHAT | {"cost": 0}, "home-made"), None),
        (exchange(CHAT, "gpt-4o", service_tier="flex"), None),
        (exchange(CHAT, "gpt-5", service_tier="scale"), None),
        (exchange(INPUT | {"speed": "fast"}), None),
    ],
)
def test_a_request_has_its_own_tiers_price_or_none(tmp_path, log, cost):
    found = report(tmp_path, log)
    assert found.bill.cost == pytest.approx(cost)
    assert ("No price is known" in bill_text(found)) == (cost is None)


def test_the_priced_part_of_a_bill_is_a_lower_limit(tmp_path):
    found = report(tmp_path, [exchange(INPUT), exchange(INPUT, "home-made")])
    assert found.bill.cost is None and "at least $0.30" in bill_text(found)


@pytest.mark.parametrize(
    ("output", "category", "billed"), [(30, "cyber", True), (0, "cyber", False), (0, "bio", True)]
)
def test_a_declined_attempt_is_billed_as_anthropic_bills_it(tmp_path, output, category, billed):
    first, second = {"model": "claude-fable-5"}, {"model": "claude-opus-4-8"}
    steps = [
        usage(1_000, output=output, type="message", **first),
        usage(400, output=5, type="message", **second),
        usage(600, output=5, type="fallback_message", **second),
    ]
    block = {"type": "fallback", "from": first, "to": second, "trigger": {"category": category}}
    totals = usage(1_000, output=10, iterations=steps)
    session = Claude().says().replies(totals, content=[block], **second)
    for log in (session, exchange(totals, first["model"], content=[block])):
        expected = 1_000 * 5 + 10 * 25 + billed * (1_000 * 10 + output * 50)
        assert report(tmp_path, log).bill.cost == pytest.approx(expected / 1e6)


def test_a_known_undercount_is_said_beside_the_figure(tmp_path):
    whole = Claude().says().replies(usage(2_000))
    assert "at least" not in bill_text(report(tmp_path, whole))
    early = Claude().says().replies(usage(2_000, output=1), content=[samples.text("word " * 99)])
    unbilled = Claude().says().replies(usage(2_000)).says().replies(None)
    for log in (early, unbilled, whole.compacts().replies(usage(900))):
        found = report(tmp_path, log)
        assert bill_text(found).startswith("The bill: at least $")
        assert len(found.as_json()[0]["reported"]["undercounts"]) == 1


def test_a_refused_request_costs_nothing_and_is_no_undercount(tmp_path):
    declined = exchange(INPUT, stop_reason="refusal", stop_details={"category": "cyber"})
    bill = report(tmp_path, [exchange(None, error="Too long."), declined, exchange(INPUT)]).bill
    assert (bill.requests, bill.undercounts) == (1, [])


def test_a_log_may_be_cut_at_any_byte_of_its_last_line(tmp_path):
    start = lines(Claude().says().replies(usage(2_000)).entries).encode()
    last = '{"a": [true, null, -1.5e+3], "b": "北\\u4eac\\n"}'.encode()
    for end in range(1, len(last)):
        found = report(tmp_path, start + last[:end])
        assert found.bill.requests == 1
        assert found.bill.undercounts == ["line 3 is cut off, and was left out"]
    for broken in (start + b'{"a": nope}', start + b'{"a": \n' + start, last[:9]):
        with pytest.raises(TranscriptError, match="line [13]"):
            report(tmp_path, broken)


def test_opencodes_banner_is_passed_over_and_other_text_is_not(tmp_path):
    export = json.dumps(samples.opencode_export(False)[0], indent=1)
    for banner in ("Exporting session: ses_4fA", "Exporting session: ses_4fA\r\n"):
        assert report(tmp_path, banner + export).bill.requests == 3
    with pytest.raises(TranscriptError, match="line 1, column 1"):
        report(tmp_path, "Session not found\n" + export)


V4, V5 = {"promptTokens": 900, "completionTokens": 50}, {"inputTokens": 900, "outputTokens": 50}
BOTH = {"cacheReadInputTokens": 200, "cacheWriteInputTokens": 100}
DETAILS = {"inputTokenDetails": {"cacheReadTokens": 200, "cacheWriteTokens": 100}}


@pytest.mark.parametrize(
    ("counts", "providers", "expected"),
    [
        (V4, {"azure": {"cachedPromptTokens": 200}}, (900, 50, 200, 0)),
        (V4, {"deepseek": {"promptCacheHitTokens": 200}}, (900, 50, 200, 0)),
        (V4, {"bedrock": {"usage": BOTH}}, (1_200, 50, 200, 100)),
        (
            V5 | {"cachedInputTokens": 200},
            {"anthropic": {"cacheCreationInputTokens": 9}},
            (1_109, 50, 200, 9),
        ),
        (V5 | {"cachedInputTokens": 200}, {"openai": {}}, (900, 50, 200, 0)),
        (V5 | {"reasoningTokens": 20, "totalTokens": 970}, {"vertex": {}}, (900, 70, 0, 0)),
        (V5 | {"reasoningTokens": 20, "totalTokens": 950}, {"openai": {}}, (900, 50, 0, 0)),
        (V5 | DETAILS | {"reasoningTokens": 20}, {"bedrock": {"usage": BOTH}}, (900, 50, 200, 100)),
    ],
)
def test_each_version_of_the_ai_sdk_is_read_as_it_counts(tmp_path, counts, providers, expected):
    output = {
        "text": "Yes.",
        "finishReason": "stop",
        "usage": counts,
        "providerMetadata": providers,
    }
    log = {"input": {"model": "m", "prompt": "Hi"}, "output": output}
    assert report(tmp_path, log).bill.usage == expected


GEMINI = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
CHUNKS = [
    {"usageMetadata": {"promptTokenCount": 700, "candidatesTokenCount": n}} for n in (4, 30)
] + [{"candidates": []}]
BEDROCK = {"modelId": "m", "messages": [user([{"text": "Hi"}])]}
EVENTS = [{"messageStop": {}}, {"metadata": {"usage": {"inputTokens": 700, "outputTokens": 30}}}]


@pytest.mark.parametrize(("body", "events"), [(GEMINI, CHUNKS), (BEDROCK, EVENTS)])
def test_a_stream_gives_its_last_counts_however_it_was_saved(tmp_path, body, events):
    as_events = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    texts = (json.dumps(events), lines(events), as_events)
    for saved in (events, {"stream": events}, {"body": events}, *texts):
        assert report(tmp_path, {"request": body, "response": saved}).bill.usage == (700, 30, 0, 0)


def test_braintrust_gives_the_model_and_the_cache_and_a_parent_span_is_not_added(tmp_path):
    metrics = {"prompt_tokens": 9_000.0, "completion_tokens": 0, "prompt_cached_tokens": 5_000}
    metrics |= {"prompt_cache_creation_5m_tokens": 1_000, "prompt_cache_creation_1h_tokens": 2_000}
    span = {"input": [user("Hi")], "output": assistant("Yes."), "metrics": metrics}
    spans = [
        span | {"span_id": "run"},
        span | {"span_id": "llm", "span_parents": ["run"], "metadata": {"model": SONNET}},
        {"span_id": "tool", "span_parents": ["run"], "input": {"city": "Oslo"}},
    ]
    for log in (spans, json.dumps(spans)):
        bill = report(tmp_path, log).bill
        assert (bill.requests, bill.usage) == (1, (9_000, 0, 5_000, 3_000))
        assert bill.cost == pytest.approx((3_000 + 1_500 + 3_750 + 12_000) / 1e6)


def gemini_session(change):
    """`change` makes the lines that replace the history, from the messages so far."""
    call = {"id": "c", "name": "ls", "result": [{"functionResponse": {"id": "c", "response": "a"}}]}
    old = [
        {"id": "u", "type": "user", "content": "List them."},
        {"id": "g", "type": "gemini", "toolCalls": [call], "tokens": {"input": 9_000, "cached": 1}},
    ]
    last = {"id": "z", "type": "gemini", "content": "Done.", "tokens": {"input": 9_100}}
    return [{"projectHash": "p"}, *old, *change(old), last]


SUMMARY = {"id": "n", "type": "user", "content": "<state_snapshot>Listed.</state_snapshot>"}
MASKED = [{"functionResponse": {"id": "c", "response": {"output": "<tool_output_masked>"}}}]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda old: [{"$set": {"messages": [SUMMARY, old[1] | {"id": "k"}]}}], "compaction"),
        (lambda old: [SUMMARY, {"$patch": {"removeIds": ["u", "g"]}}], "compaction"),
        (lambda old: [{"$patch": {"updates": [{"toolCalls": [{"result": MASKED}]}]}}], "clearing"),
        (lambda old: [{"$set": {"messages": old}}], "unknown"),
        (lambda old: [{"$set": {"messages": [m | {"id": m["id"] * 2} for m in old]}}], "unknown"),
    ],
)
def test_gemini_cli_tells_a_compression_from_a_copy_of_the_history(tmp_path, change, cause):
    found = report(tmp_path, gemini_session(change))
    (session,) = found.transcripts
    assert (session.calls, session.pairing_errors, session.unread) == (1, [], [])
    assert (found.bill.requests, [miss.cause for miss in found.misses]) == (2, [cause])
    assert len(session.compactions) == (cause == "compaction")
