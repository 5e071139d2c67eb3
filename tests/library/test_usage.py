import json
from pathlib import Path

import pytest

from course_lib import Usage, assistant, call, extract_summary, result, user
from course_lib.accounting.ledger import Ledger, Prices
from course_lib.engine.budget import Budget, Calibrator
from course_lib.engine.summarizers import MeteredSummarizer
from course_lib.messages.usage import read_usage
from course_lib.techniques.sizes import context_tokens

REQUESTS = Path(__file__).resolve().parents[3] / "shared" / "data" / "requests"
CHAT = [user("Go."), assistant("Gone.")]
DETAILS = {"cached_tokens": 800, "cache_write_tokens": 150}
ANTHROPIC = {"cache_read_input_tokens": 800, "cache_creation_input_tokens": 150}
DEEPSEEK = {"prompt_cache_hit_tokens": 800, "prompt_cache_miss_tokens": 200}
WHOLE = {"prompt_tokens": 1_000, "completion_tokens": 9}


@pytest.mark.parametrize(
    ("report", "written"),
    [
        (WHOLE | {"prompt_tokens_details": DETAILS}, 150),
        ({"input_tokens": 1_000, "output_tokens": 9, "input_tokens_details": DETAILS}, 150),
        ({"input_tokens": 50, "output_tokens": 9, **ANTHROPIC}, 150),
        (WHOLE | DEEPSEEK, 0),
        (WHOLE | DEEPSEEK | {"prompt_tokens_details": {"cached_tokens": 800}}, 0),
        (WHOLE | ANTHROPIC | {"prompt_tokens_details": {"cached_tokens": 800}}, 150),
    ],
)
def test_every_provider_gives_the_same_size(report, written):
    assert read_usage(report) == Usage(1_000, 9, 800, written)
    assert context_tokens(CHAT, report) == 1_009


def test_cached_tokens_are_not_counted_twice():
    """The figures of anomalyco/opencode#4416, which compacted with half the window free."""
    details = {"cached_tokens": 183_936}
    report = {"input_tokens": 184_704, "output_tokens": 49, "input_tokens_details": details}
    budget, size = Budget(400_000), context_tokens(CHAT, report)
    assert read_usage(report) == Usage(184_704, 49, 183_936)
    assert (size, budget.status(size)) == (184_753, "ok")
    assert budget.status(size + details["cached_tokens"]) == "compact"


def test_recorded_responses_agree_with_their_own_totals():
    if not REQUESTS.is_dir():
        pytest.skip("the recorded API responses are not part of the repository")
    texts = [path.read_text(encoding="utf-8") for path in REQUESTS.glob("*.jsonl")]
    exchanges = [json.loads(line) for text in texts for line in text.split("\n") if line]
    reports = [e["response"]["usage"] for e in exchanges if e["status"] == 200]
    assert len(reports) == 52
    for report in reports:
        usage = read_usage(report)
        total = report.get("total_tokens") or sum(v for v in report.values() if type(v) is int)
        assert usage.input_tokens + usage.output_tokens == total == context_tokens(CHAT, report)


def test_a_count_left_out_is_zero():
    assert read_usage({"input_tokens": 0, "cache_read_input_tokens": 5}) == Usage(5, 0, 5)
    assert read_usage({"input_tokens": 5, "cache_read_input_tokens": None}) == Usage(5)
    assert read_usage({"prompt_tokens": 5, "prompt_tokens_details": None}) == Usage(5)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: read_usage(None), "must be a dict"),
        (lambda: read_usage({"usage": WHOLE}), "keys are .'usage'"),
        (lambda: read_usage({"prompt_tokens": "9"}), "prompt_tokens must be a whole"),
        (lambda: read_usage(WHOLE | {"completion_tokens": -1}), "completion_tokens must"),
        (lambda: read_usage(WHOLE | {"prompt_tokens_details": 3}), "details must be a dict"),
        (lambda: read_usage({"prompt_tokens": 9, **DEEPSEEK}), "cannot include the 800"),
        (lambda: context_tokens(CHAT, Usage(9)), "provider's dict"),
        (lambda: context_tokens(CHAT, {"prompt_tokens": "9"}), "prompt_tokens.*whole number"),
        (lambda: Budget(8_192), "reserve=16000 leaves no room"),
        (lambda: Budget(soft=50), "soft must be"),
        (lambda: Prices(output=float("nan")), "price output"),
        (lambda: Prices().cost(Usage(5, 0, 9)), "include both cache counts"),
        (lambda: Calibrator(1), "memory"),
    ],
)
def test_bad_input_is_named(attempt, words):
    with pytest.raises((TypeError, ValueError), match=words):
        attempt()


def test_the_trigger_is_the_lower_of_the_ratio_and_the_reserve():
    assert (Budget().trigger, Budget(100_000).trigger) == (230_400, 84_000)
    assert (Budget().soft_limit, Budget(soft=0.8).soft_limit) == (128_000, 204_800)
    assert Budget(32_000, soft=0.8).soft_limit == 16_000
    sizes = (128_000, 128_001, 230_400, 230_401, 256_000, 256_001)
    assert [*map(Budget().status, sizes)] == "ok soft soft compact compact overflow".split()


def test_one_huge_result_jumps_every_budget():
    step, report = [call("a"), result("a", "x" * 1_100_000)], {"prompt_tokens": 100}
    assert Budget().status(context_tokens(step[:1], report)) == "ok"
    assert Budget().status(context_tokens(step, report)) == "overflow"


def test_calibration_learns_the_overhead_then_the_scale_and_forgets_an_old_model():
    calibrated = Calibrator(memory=3)
    assert calibrated(100) == 100
    calibrated.observe(100, Usage(750, cached_tokens=700))
    assert calibrated(200) == 850
    calibrated.observe(1_000, Usage(2_100))
    assert calibrated(200) == 900
    for estimate in (100, 200, 300):
        calibrated.observe(estimate, Usage(estimate * 2))
    assert calibrated(1_000) == 2_000


@pytest.mark.parametrize("second", [(1_000, 1_300), (1_001, 1_300), (2_000, 900)])
def test_calibration_takes_no_slope_from_noise(second):
    calibrated = Calibrator()
    for estimate, reported in ((1_000, 1_200), second):
        calibrated.observe(estimate, Usage(reported))
    assert calibrated.scale == 1


def test_the_ledger_keeps_compaction_apart_at_its_own_prices():
    ledger, meter = Ledger(Prices(2, 10, 0.5, 3)), MeteredSummarizer(extract_summary)
    for _ in range(2):
        ledger.add(Usage(1_000, 9, 800, 150))
    meter(CHAT)
    ledger.add(meter.usage, "compaction", Prices(input=1, output=2))
    summary = meter.input_tokens + 2 * meter.output_tokens
    assert summary > 0
    assert ledger.costs == {"agent": 2 * (100 + 90 + 400 + 450), "compaction": summary}
    assert ledger.usage["agent"] == Usage(2_000, 18, 1_600, 300)
    assert ledger.total == 2_080 + summary
