import re
import sys

import pytest

from course_lib import pairing_errors, text_of
from course_lib.messages.read import as_transcript
from course_lib.teaching.experiments import __main__ as command
from course_lib.teaching.experiments.recall import POSITIONS, haystack
from course_lib.teaching.experiments.results import load_results, recall_rate, select, wilson
from course_lib.teaching.experiments.small_model import MODEL, REVISION, Shape, SmallModel, pairs
from course_lib.teaching.experiments.summaries import JOBS


@pytest.mark.parametrize("facts", [1, 4, 5, 16, 41])
@pytest.mark.parametrize("position", POSITIONS)
def test_a_haystack_holds_just_its_facts_and_one_is_where_asked(facts, position):
    stack = haystack(41, facts, position, seed=3)
    with_digits = {n: line for n, line in enumerate(stack.lines) if re.search(r"\d", line)}
    assert with_digits == {f.line: f"The code for {f.city} is {f.code}." for f in stack.facts}
    assert len(stack.lines) == 41
    assert len({f.city for f in stack.facts}) == len({f.code for f in stack.facts}) == facts
    assert stack.fact_at(position).line == position * 40 // 100


def test_the_seed_decides_the_haystack():
    assert haystack(40, 8, seed=1) == haystack(40, 8, seed=1)
    assert len({tuple(haystack(40, 8, seed=seed).lines) for seed in range(20)}) == 20


def test_questions_share_the_notes_and_do_not_give_the_answer_away():
    stack = haystack(40, 8)
    for fact in stack.facts:
        notes, question = text_of(stack.request(fact)[-1]).split("\n\n")
        assert notes.splitlines() == stack.lines
        assert question == f"What is the code for {fact.city}?"
        assert fact.code not in fact.opening


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((40, 0), "facts"), ((3, 4), "facts"), ((99, 99), "facts"), ((40, 1, 33), "position")],
)
def test_an_impossible_haystack_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        haystack(*arguments)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (" {mine}.", "right"),
        (' "{mine}", not {other}', "right"),
        (" {other} or {mine}", "another fact"),
        (" {mine}0", "neither"),
        (" not given", "neither"),
        ("", "neither"),
    ],
)
def test_only_the_first_whole_number_is_marked(reply, verdict):
    stack = haystack(40, 2)
    mine, other = stack.facts
    assert stack.mark(mine, reply.format(mine=mine.code, other=other.code)) == verdict


@pytest.mark.parametrize("trials", [1, 10, 263])
def test_wilsons_ends_are_the_rates_that_a_score_test_just_accepts(trials):
    for right in range(trials + 1):
        rate = wilson(right, trials)
        assert 0 <= rate.low <= rate.share <= rate.high <= 1 and rate.low < rate.high
        for end in (rate.low, rate.high):
            variance = end * (1 - end) / trials
            assert (rate.share - end) ** 2 == pytest.approx(1.959964**2 * variance)


def test_a_perfect_score_still_leaves_doubt():
    assert str(wilson(10, 10)) == "10 of 10 (72% to 100%)"


@pytest.mark.parametrize("counts", [(0, 0), (3, 2), (-1, 5)])
def test_impossible_counts_are_refused(counts):
    with pytest.raises(ValueError):
        wilson(*counts)


def test_questions_about_one_context_are_not_counted_as_trials():
    rows = [
        {"lines": 40, "facts": 8, "seed": seed, "position": position, "verdict": verdict}
        for seed, verdict in enumerate(["right", "right", "another fact"])
        for position in (0, 100)
    ]
    assert recall_rate(rows, position=0) == wilson(2, 3)
    with pytest.raises(ValueError, match="6 questions share 3 contexts"):
        recall_rate(rows)


def test_the_shape_accounts_for_the_models_135_million_weights():
    embeddings = 49_152 * Shape().width
    assert round((Shape().per_token / 2 + embeddings) / 1e5) == 1_345
    assert [pairs(n) for n in (0, 1, 4)] == [0, 1, 10]


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_jobs_details_are_in_its_history(job):
    assert pairing_errors(job.history) == []
    assert job.kept_in(as_transcript(job.history).upper()) == list(job.details)
    assert job.kept_in("The agent fixed a bug.") == []


def test_the_data_is_the_whole_plan_and_nothing_else():
    (about,) = load_results("about")
    assert (about["model"], about["revision"]) == (MODEL, REVISION)
    data = {name: load_results(name) for name in ("attention", "summaries", "timing", "recall")}
    found = [len(select(data[name], **unit)) for name, _, unit in command.plan()]
    assert all(found) and sum(found) == sum(map(len, data.values()))


def test_every_recorded_reply_gets_its_verdict_from_todays_prompt():
    for row in load_results("recall"):
        stack = haystack(row["lines"], row["facts"], row["position"], row["seed"])
        fact = stack.fact_at(row["position"])
        assert (fact.code, stack.mark(fact, row["reply"])) == (row["code"], row["verdict"])
        assert row["first"] == (row["position"] == POSITIONS[row["seed"] % 5])
        assert row["first"] == (row["cached"] == 0)


def test_recorded_attention_adds_up_and_never_looks_ahead():
    rows = load_results("attention")
    for row in rows:
        assert sum(row["by_token"]) == pytest.approx(1, abs=0.002)
        by_layer = sum(row["first_by_layer"]) / Shape().layers
        assert by_layer == pytest.approx(row["by_token"][0], abs=0.001)
    for layer in rows[0]["maps"]:
        for number, shares in enumerate(layer):
            assert sum(shares) == pytest.approx(1, abs=0.07) and not any(shares[number + 1 :])


def test_an_interrupted_run_carries_on_where_it_stopped(tmp_path, monkeypatch):
    calls = []

    def work(model, seed):
        calls.append(seed)
        if calls == [0, 1]:
            raise KeyboardInterrupt
        return [{"reply": "ok"}]

    monkeypatch.setattr(command, "plan", lambda: [("recall", work, {"seed": n}) for n in range(3)])
    with pytest.raises(KeyboardInterrupt):
        command.record(None, tmp_path)
    command.record(None, tmp_path)
    assert calls == [0, 1, 1, 2]
    assert [row["seed"] for row in load_results("recall", tmp_path)] == [0, 1, 2]


def test_a_damaged_line_is_named(tmp_path):
    (tmp_path / "recall.jsonl").write_bytes(b'\xef\xbb\xbf{"seed": 0}\r\n\r\n{"se')
    with pytest.raises(ValueError, match="line 3 of .*recall.jsonl"):
        load_results("recall", tmp_path)


def test_without_torch_the_model_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="needs torch.*`models` extra"):
        SmallModel()
