"""A finding, a cause of a miss and a pairing error are given only where they are true."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import assistant, call, result, system, user
from course_lib.formats import transcript_of
from course_lib.inspection import Report
from course_lib.visuals.transcript_page import report_page
from course_lib.visuals.transcript_tables import report_tables
from tests.transcripts import samples
from tests.transcripts.sessions import START, Claude, exchange, report, usage

FILE = "a line of the file\n" * 80


def kinds(found):
    return [finding.kind for finding in found.findings]


def asks(*calls):
    return Claude().says().replies(usage(900), *calls)


def ui(*tool_parts):
    parts = [{"type": "tool-rm", "toolCallId": "a", **part} for part in tool_parts]
    return [
        [{"role": "assistant", "parts": parts}, {"role": "user", "parts": [samples.text("So?")]}]
    ]


def aborted_pi(reason):
    entries = samples.pi(True)
    entries[2]["message"]["stopReason"] = reason
    return entries


def bedrock(*blocks):
    return {"modelId": "m", "messages": [assistant(list(blocks)), user([{"text": "So?"}])]}


SERVER_CALL = {"toolUse": {"toolUseId": "s", "name": "search", "type": "server_tool_use"}}
SERVER_RESULT = {"toolResult": {"toolUseId": "s", "content": []}}
APPROVAL = [
    assistant(
        [
            {"type": "tool-call", "toolCallId": "a", "toolName": "rm"},
            {"type": "tool-approval-request", "toolCallId": "a", "approvalId": "p"},
        ]
    ),
    {"role": "tool", "content": [{"type": "tool-approval-response", "approvalId": "p"}]},
]


@pytest.mark.parametrize(
    ("log", "lost"),
    [
        (asks("a"), ""),
        (asks("a", "b").gets("b"), ""),
        (asks("a").compacts().replies(usage(500)), ""),
        (asks("a").says(parentUuid="s0").replies(usage(900)), ""),
        (asks("a").says(), "a"),
        (asks("a", "b").gets("b").replies(usage(990), "c"), "a"),
        (asks("a").replies(usage(990)).compacts(), "a"),
        (aborted_pi("aborted"), ""),
        (aborted_pi("toolUse"), "a"),
        ([user("Go."), call("a")], ""),
        ([[user("Go."), call("a") | {"timestamp": START}]], ""),
        ([[user("Go."), assistant([samples.use("a") | {"name": "attempt_completion"}])]], ""),
        ([[call("a") | {"timestamp": START}, user("Go."), call("a")]], "a"),
        ([[user("Go."), call("a")]], "a"),
        ({"model": "m", "messages": [user("Go."), call("a") | {"timestamp": START}]}, "a"),
        (ui({"state": "output-denied"}), ""),
        (ui({"state": "input-streaming"}), ""),
        (ui({"state": "input-available"}), "a"),
        ({"model": "m", "messages": APPROVAL}, ""),
        ({"model": "m", "messages": APPROVAL[:1]}, "a"),
        (bedrock(SERVER_CALL, SERVER_RESULT), ""),
        (bedrock(SERVER_CALL, SERVER_RESULT, {"toolUse": {"toolUseId": "a"}}), "a"),
    ],
)
def test_a_call_is_an_error_only_if_it_was_sent_without_its_result(tmp_path, log, lost):
    (found,) = report(tmp_path, log).transcripts
    assert "".join(error.call_id for error in found.pairing_errors) == lost


def test_the_ai_sdks_data_parts_are_not_sent(tmp_path):
    parts = [samples.text("Hi"), {"type": "data-map", "data": "x" * 900}]
    (found,) = report(
        tmp_path, [[{"role": r, "parts": parts} for r in ("user", "assistant")]]
    ).transcripts
    assert (found.unread, found.estimated_tokens) == ([], 2)


def reads(second, between=lambda log: log):
    log = Claude().says().replies(usage(written=2_000), "a").gets("a", FILE)
    between(log.replies(usage(read=2_000, written=400), "b").gets("b"))
    log.replies(usage(read=2_400), "c").gets("c", second)
    return log.replies(usage(read=2_400, written=400))


def clears(log, *ids):
    about = {"compactedToolIds": ids}
    return log.add(type="system", subtype="microcompact_boundary", microcompactMetadata=about)


@pytest.mark.parametrize(
    ("log", "is_repeat"),
    [
        (reads(FILE), True),
        (reads(FILE, lambda log: clears(log, "b")), True),
        (reads(FILE + "one more\n"), False),
        (reads(FILE, Claude.compacts), False),
        (reads(FILE, lambda log: clears(log, "a")), False),
    ],
)
def test_read_again_means_the_same_text_while_it_was_still_sent(tmp_path, log, is_repeat):
    assert ("read again" in kinds(report(tmp_path, log))) == is_repeat


def test_a_recorded_change_is_the_cause_of_the_next_miss_and_of_no_later_one(tmp_path):
    log = clears(Claude().says().replies(usage(written=9_000), "a").gets("a"), "a")
    log.replies(usage(written=8_000)).says().replies(usage(written=8_100)).says()
    log.replies(usage(written=8_200), diagnostics={"cache_miss_reason": {"type": "tools_changed"}})
    log.says().replies(usage(written=8_300), context_management={"applied_edits": [{}]})
    causes = [miss.cause for miss in report(tmp_path, log).misses]
    assert causes == ["clearing", "unknown", "tools", "clearing"]


def test_opencode_says_when_it_cleared_a_result(tmp_path):
    (export,) = samples.opencode_export(False)
    for number, message in enumerate(export["messages"]):
        message["info"]["time"] = {"created": START + 9 * number}
    export["messages"][1]["parts"][1]["state"]["time"] = {"compacted": START + 20}
    requests = report(tmp_path, export).transcripts[0].requests
    assert [each.miss_cause for each in requests] == [None, None, "clearing"]


@pytest.mark.parametrize(("field", "kind"), [("plain", "caching off"), ("written", "cache misses")])
def test_caching_that_is_off_is_told_from_caching_that_fails(tmp_path, field, kind):
    log = Claude()
    for number in range(5):
        log.says().replies(usage(**{field: 20_000 + 50 * number}))
    first = report(tmp_path, log).findings[0]
    assert (first.kind, first.advice.startswith("Turn caching on")) == (kind, field == "plain")
    assert first.cost == pytest.approx(80_300 * ((3 if field == "plain" else 3.75) - 0.3) / 1e6)


COMPACTION = usage(80_000, type="compaction")


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        (exchange(usage(300, output=9_000)), "output"),
        (exchange(usage(300, iterations=[COMPACTION, usage(300, type="message")])), "compaction"),
        (exchange(usage(80_000), object="response.compaction"), "compaction"),
        (exchange(usage(30_000, server_tool_use={"web_search_requests": 3})), "server tools"),
        (exchange(usage(9_000), body={"system": "Be brief. " * 3_600}), "fixed overhead"),
        (exchange(usage(9_000), body={"messages": [user("Read. " * 6_000)]}), "large results"),
    ],
)
def test_what_is_nearly_all_of_a_bill_is_its_only_finding(tmp_path, log, kind):
    (finding,) = json.loads(json.dumps(report(tmp_path, log).as_json()))[0]["findings"]
    assert (finding["kind"], finding["unit"]) == (kind, "USD") and finding["share"] > 0.95


def test_a_log_that_begins_in_the_middle_has_the_overhead_of_its_smallest_request(tmp_path):
    log = Claude().says().replies(usage(read=90_000)).compacts().replies(usage(written=12_060))
    titles = [finding.title for finding in report(tmp_path, log).findings]
    assert "A fixed overhead of about 12,000 tokens in each request" in titles


def check_the_parts(found):
    costs = [finding.cost for finding in found.findings]
    assert costs == sorted(costs, reverse=True) and all(cost > 0 for cost in costs)
    assert sum(costs) <= found.total * (1 + 1e-9)
    assert all(each.share == pytest.approx(each.cost / found.total) for each in found.findings)
    assert found.total == pytest.approx(found.bill.cost or found.total)
    for each in found.conversations:
        assert 0 <= each.overhead <= min(step.request.usage.input_tokens for step in each.steps)
    step, parts = found.peak
    assert sum(parts.values()) == step.request.usage.input_tokens


COUNTS = st.sampled_from([0, 3, 700, 5_000, 90_000])
EXTRAS = [{}, {}, {"iterations": [COMPACTION]}, {"server_tool_use": {"web_search_requests": 1}}]
USAGES = st.builds(
    lambda counts, extra: usage(*counts, **extra),
    st.tuples(COUNTS.map(lambda n: n + 1), COUNTS, COUNTS, COUNTS),
    st.sampled_from(EXTRAS),
)
STEPS = st.lists(
    st.tuples(USAGES, st.sampled_from([0, 1, 30]), st.integers(0, 4)), min_size=1, max_size=7
)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(STEPS, st.sampled_from(["claude-sonnet-4-5", "home-made"]))
def test_the_findings_are_separate_parts_of_any_bill(tmp_path_factory, steps, model):
    """The usage has nothing to do with the text here, which is the hardest case for the sums."""
    log, history, requests = Claude().says(FILE), [system(FILE), user(FILE)], []
    for number, (billed, size, event) in enumerate(steps):
        name = f"c{number}"
        log.replies(billed, name, model=model).gets(name, FILE * size)
        requests.append(transcript_of(exchange(billed, model, {"messages": history})))
        history = [*history, call(name), result(name, FILE * size)]
        if event == 0:
            log.compacts()
            history = history[:2] + history[2:][-4:]
        elif event == 1:
            clears(log, f"c{number - 1}")
    check_the_parts(report(tmp_path_factory.getbasetemp(), log))
    check_the_parts(Report(requests))


def test_the_page_quotes_only_file_names_and_commands(tmp_path):
    arguments = [
        {"file_path": "notes.txt", "content": "SECRET"},
        {"command": "cat > keys <<END\nSECRET\nEND"},
        {"query": "SECRET", "description": "SECRET", "url": "SECRET", "pattern": "SECRET"},
    ]
    log = Claude().says("SECRET " * 400)
    for number, each in enumerate(arguments):
        log.replies(usage(9_000), (f"c{number}", "Run", each)).gets(f"c{number}", f"{number}{FILE}")
    page = report_page(report(tmp_path, log.replies(usage(9_900))))
    assert "SECRET" not in page and "Run notes.txt" in page and "Run cat &gt; keys" in page
    series = [
        exchange(usage(written=9_000), body={"system": f"SECRET {n}"}, error="SECRET")
        for n in (1, 2)
    ]
    found = report(tmp_path, series)
    assert "the system prompt changed" in report_page(found) and "SECRET" not in report_page(found)
    assert "'SECRET 1' became 'SECRET 2'" in report_tables(found).text
