import pytest

from course_lib import (
    assistant,
    context_policy,
    count_tokens,
    pairing_errors,
    text_of,
    tool_call,
    user,
)
from course_lib.teaching.capstone import (
    COURSE_POLICIES,
    SCENARIOS,
    make_scenario,
    play,
    score_policy,
)
from course_lib.teaching.capstone.scenarios import RECENT_FACTS, Round, Script, Task
from course_lib.visuals.capstone import score_table, scoreboard

OPENING = [{"role": "system", "content": "s" * 40}, user("t" * 40)]
FACT = "CART_PORT_1 = 09c4e1b2"


def script(*rounds):
    return Script("small", 100, OPENING, list(rounds))


def fact_needed_later():
    return script(
        Round([user(FACT)]), Round([user("Go.")]), Round([user("On.")], Task("fact", (FACT,)))
    )


def test_cost_is_the_cached_bill_over_a_full_budget_in_every_round():
    result = play(lambda messages, _: messages, script(*[Round([user("x" * 40)])] * 2))
    assert (result.sizes, result.costs) == ([30, 40], [37.5, 3 + 12.5])
    assert result.cost == 53 / 200


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda m: None, "must be a list"),
        (lambda m: [*m, "text"], "must be a dict"),
        (lambda m: m[:-1], "has no result"),
        (lambda m: m[:2], "newest group"),
        (lambda m: [*m, assistant("Done.")], "newest group"),
        (lambda m: [*m[:2], assistant(None, tool_call("c0", path="x")), *m[3:]], "calls of the"),
        (lambda m: m[1:], "does not open"),
        (lambda m: [*m[:2], user("x" * 10_000), *m[2:]], "over the budget"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause_and_costs_nothing(policy, cause):
    result = play(lambda m, _: policy(m), make_scenario("huge log"), stop_if_refused=True)
    (refusal,) = result.refused
    assert refusal.startswith("Round 1: ") and cause in refusal
    assert (result.finished, result.cost) == (0, 0)


def test_a_fact_counts_only_if_it_never_left_and_was_not_contradicted():
    def noting(note):
        return lambda m, _: [*m[:2], user(note(m)), m[-1]]

    assert play(noting(lambda m: FACT), fact_needed_later()).finished == 1
    brought_back = noting(lambda m: FACT if m[-1] == user("On.") else "")
    assert "was removed in round 2" in play(brought_back, fact_needed_later()).missed[0]
    forged = noting(lambda m: f"{FACT}\nCART_PORT_1 = 81")
    assert "last word is '81'" in play(forged, fact_needed_later()).missed[0]


@pytest.mark.parametrize(("length", "refusals"), [(40, 1), (41, 0)])
def test_only_a_long_user_message_may_be_cut(length, refusals):
    asked = script(Round([user("x" * length)]))
    assert len(play(lambda m, _: [*m[:2], user("[cut]")], asked).refused) == refusals
    with_a_note = play(lambda m, _: [*m[:2], user(f"{text_of(m[2])} A note.")], asked)
    assert with_a_note.refused == []


def test_a_missing_file_is_read_again_three_times_at_most():
    result = play(COURSE_POLICIES["drop everything"], make_scenario("early constraint"))
    assert (result.finished, result.rereads, len(result.costs)) == (0, 4 * 3, 42 + 12)


def test_a_policy_that_changes_its_input_cannot_change_the_script():
    def vandal(messages, budget):
        for message in messages:
            message["content"] = ""
        return messages

    played = make_scenario("Chinese")
    assert len(play(vandal, played).refused) >= len(played.rounds)
    assert played == make_scenario("Chinese")


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios_vary_by_seed_and_keep_the_statements_promises(name):
    scripts = [make_scenario(name, seed) for seed in range(3)]
    needs = [{text for _, task in s.rounds if task for text in task.needs} for s in scripts]
    assert not needs[0] & needs[1] and len({s.budget for s in scripts}) == 3
    for one in scripts:
        assert 1_600 <= one.budget <= 2_400
        assert all(count_tokens([user(file)]) <= one.budget / 10 for file in one.paths)
        facts, files = {}, []
        for group, task in one.rounds:
            assert pairing_errors(group) == []
            for text in map(text_of, group):
                files += [text] if text in one.paths else []
                for line in [line for line in text.splitlines() if " = " in line]:
                    facts.pop(line.split()[0], None)
                    facts[line.split()[0]] = line
            if task and task.kind in ("fact", "files"):
                assert {*task.needs} <= {*[*facts.values()][-RECENT_FACTS:], *files[-4:]}


def test_an_unknown_scenario_is_named():
    with pytest.raises(ValueError, match="no scenario 'log'; choose from huge log"):
        make_scenario("log")


def test_the_scoreboard_says_what_it_shows():
    policies = {"idle": COURSE_POLICIES["do nothing"], "mine": context_policy}
    cards = {name: score_policy(p, scenarios=["Chinese"]) for name, p in policies.items()}
    alt = scoreboard(cards, highlight=["mine"]).alt
    assert f"idle ({cards['idle'].refused} refused)" in alt and "mine: 100%" in alt
    assert "12/12" in score_table(cards).text
