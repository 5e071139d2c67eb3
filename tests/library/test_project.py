"""The final project's jobs and scorer."""

import json

import pytest

from autograder.checks.real_policy import describe_misses, practice_jobs
from autograder.hidden.real_policy import hidden_jobs
from course_lib import (
    COMPACTED,
    ContextOverflowError,
    Incremental,
    assistant,
    load_traces,
    make_trace,
    pairing_errors,
    protected_words,
    real_policy,
    recent_words,
    replay,
    result,
    split_groups,
    squeeze,
    system,
    tool_call,
    user,
)
from course_lib.accounting.traces import write_traces
from course_lib.teaching.project import (
    course_policies,
    halving,
    job_of,
    load_jobs,
    make_jobs,
    practice_standings,
    score,
)
from course_lib.teaching.project.jobs import PRACTICE_AIRLINE_RUNS, PRACTICE_CODING_RUNS
from course_lib.visuals.project import frontier, misses_chart, project_chart

BOOKING = [
    system("You book flights."),
    user("Cancel my flight to Oslo."),
    assistant(None, tool_call("a", "bookings")),
    result("a", "I found one. The flight to Oslo: ZFA04Y, paid.\n   seat 12A_aisle"),
    assistant("Shall I cancel it?"),
    user("Yes, but keep the hotel."),
    assistant(None, tool_call("b", "cancel", id="ZFA04Y", seat="12A_aisle")),
]


@pytest.fixture
def jobs():
    return practice_jobs()


def with_note(note):
    return lambda messages, budget: [*messages[:2], user(note), *split_groups(messages)[-1]]


def test_it_measures_what_replay_does(jobs):
    for job in (jobs[0], jobs[-1]):
        ours = score(halving, [job])
        theirs = replay(job.history, Incremental(lambda view, job=job: halving(view, job.budget)))
        assert (ours.left_short, ours.calls) == (theirs.left_short, theirs.calls_with_needs)
        assert (ours.bill, ours.sizes) == (pytest.approx(theirs.cost), theirs.sizes)


def test_misses_are_told_apart_by_kind_and_by_distance():
    path, command = "/srv/shop/checkout/prices/cart.py", "run all of the tests with no cache"
    run = [*BOOKING[:2], assistant(None, tool_call("a", run=command)), result("a", "x" * 4_000)]
    run += [assistant(None, tool_call("b")), result("b", path), assistant("Good."), user("Go on.")]
    run += [assistant(None, tool_call("c", open=path)), result("c")]
    job = job_of([*run, assistant(None, tool_call("d", run=command))], 900)

    def only(note):
        return lambda m, budget: [*m[:2], user(note), *squeeze(split_groups(m)[-1], 100)]

    forgetful = score(only("Nothing"), [job])
    counts = {kind: list(row.values()) for kind, row in forgetful.count_misses().items()}
    assert counts == {"name": [1, 0, 0], "line": [0, 0, 1], "passage": [0, 0, 0]}
    assert (forgetful.far_calls, forgetful.far_served) == (1, 0)
    assert score(only(command), [job]).far_served == 1
    feedback = describe_misses(forgetful)
    assert feedback[2].startswith("Calls that lacked a line: 1 (0 under half a budget back,")
    assert command in feedback[3]


def test_a_policy_sees_no_future_and_cannot_change_the_job():
    job, seen = job_of(BOOKING, 500), []
    before = repr(job.history)

    def meddling(messages, budget):
        seen.append(len(messages))
        messages[2]["tool_calls"][0]["function"]["arguments"] = messages[3]["content"] = ""
        return messages

    assert score(meddling, [job]).left_short == 1
    assert (seen, repr(job.history)) == ([4, 6], before)


def giving_up(messages, budget):
    raise ContextOverflowError("no room")


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        (lambda messages, budget: None, "must be a list"),
        (lambda messages, budget: ["text"], "messages[0]"),
        (lambda messages, budget: messages[:3], "has no result"),
        (lambda messages, budget: messages[1:], "does not open"),
        (lambda messages, budget: messages[:2], "does not end with the newest group"),
        (with_note("long " * 500), "over the budget of 500"),
        (giving_up, "gave up"),
    ],
)
def test_what_is_refused(policy, why):
    assert why in score(policy, [job_of(BOOKING, 500)]).refused[0]


@pytest.mark.parametrize(("role", "other"), [("user", "assistant"), ("assistant", "user")])
def test_the_recent_words_of_both_must_be_whole(role, other):
    def rewriting(messages, budget):
        cut = [{**m, "content": "Yes, but"} if m["role"] == role else m for m in messages[2:]]
        return messages[:2] + cut

    job = job_of(BOOKING, 500)
    assert score(halving, [job]).standing.keeps_the_rules
    found = score(rewriting, [job])
    assert (found.words[role].share, found.words[other].share) == (0, 1)
    assert {"user": "keep the hotel", "assistant": "Shall I cancel"}[role] in found.words_lost[0]
    assert not found.standing.keeps_the_rules


def test_the_agents_recent_words_have_a_twentieth_and_no_calls():
    said = [assistant("a" * 4), assistant("b" * 16, tool_call("x")), result("x", "y"), user("c")]
    assert recent_words(said, 99) == [assistant("b" * 16), user("c")]
    assert recent_words(said, 100) == [assistant("a" * 4), assistant("b" * 16), user("c")]


def test_protected_words_stop_at_the_first_that_does_not_fit():
    old, long, new = user("a" * 4), user("b" * 36), user("c" * 8)
    messages = [old, long, user(COMPACTED + "a note"), new, assistant("d")]
    assert protected_words(messages, 109) == [new]
    assert protected_words(messages, 110) == [long, new]


def test_a_seed_chooses_the_runs_the_budgets_and_the_words(jobs):
    other = make_jobs(1)
    assert [job.name for job in jobs] != [job.name for job in other]
    assert [job.budget for job in jobs] != [job.budget for job in other]
    assert len({str(job.history[:2]) for job in jobs + other}) == 10


@pytest.mark.slow
def test_no_hidden_run_is_a_practice_run():
    practice = {f"coding run {number}" for number in PRACTICE_CODING_RUNS}
    practice |= {f"airline run {number}" for number in PRACTICE_AIRLINE_RUNS}
    assert {job.name for job in make_jobs(2)} < practice
    assert practice.isdisjoint(job.name for job in hidden_jobs("graded public"))


def test_the_solution_does_not_carry_one_conversation_into_another():
    def conversation(secret):
        run = [*BOOKING[:3], result("a", secret), assistant(None, tool_call("b"))]
        return [*run, result("b", "x " * 2_000)]

    assert "card_1111" in str(real_policy(conversation("card_1111"), 500))
    assert "card_1111" not in str(real_policy(conversation("card_2222"), 500))


@pytest.mark.slow
def test_the_recorded_points_are_those_of_the_practice_jobs(jobs):
    policies, recorded = course_policies(), practice_standings()
    assert list(policies) == list(recorded)
    assert not any(standing.refused for standing in recorded.values())
    for name in ("window + names", "ContextEngine"):  # The others are halving with other numbers.
        found = score(policies[name], jobs).standing
        assert found == recorded[name], "run `python benchmarks/project.py --record`"


def test_a_learners_own_run_becomes_a_job(tmp_path):
    chinese = [result("z", "没有调用"), assistant("好"), user("请继续。" * 40), *BOOKING[2:]] * 6
    histories = [load_traces("claude-code")[0].history(), chinese]
    write_traces(tmp_path / "mine.jsonl", map(make_trace, histories))
    for job in load_jobs(tmp_path / "mine.jsonl", 1_500):
        assert [message["role"] for message in job.history[:2]] == ["system", "user"]
        assert pairing_errors(job.history) == []
        assert score(real_policy, [job]).standing.keeps_the_rules
    with pytest.raises(ValueError, match="leaves no room"):
        load_jobs(tmp_path / "mine.jsonl", 50)
    with pytest.raises(ValueError, match="no assistant message"):
        job_of(BOOKING[:2], 500)


def test_a_log_needs_no_trace_first_and_a_wrong_path_says_where_it_looked(tmp_path, monkeypatch):
    (tmp_path / "run.json").write_text(json.dumps(BOOKING), encoding="utf-8")
    (job,) = load_jobs(tmp_path / "run.json", 500)
    assert score(halving, [job]).calls == 1 and "Oslo" not in str(job.history)
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    with pytest.raises(FileNotFoundError, match=r"notebooks.run\.json.*full path"):
        load_jobs("run.json", 500)


def test_the_charts_say_what_they_show():
    points = practice_standings()
    assert points["halving"] in frontier([points["halving"], points["halving"]._replace(cost=2)])
    assert frontier([points["halving"]._replace(refused=1)]) == []
    assert "halving: 1.00 at 1.00" in project_chart(points, highlight="halving").alt
    axes = project_chart(points | {"yours": points["halving"]}, "yours").figure.axes[0]
    boxes = [text.get_window_extent() for text in axes.texts if text.get_text()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert "only names: 1" in misses_chart(score(with_note(""), [job_of(BOOKING, 500)])).alt
