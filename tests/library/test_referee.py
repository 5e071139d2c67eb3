"""The rules of a request, and the adapter between the two forms of a policy."""

import pytest

from course_lib import ContextEngine, ContextOverflowError, load_traces, replay, user
from course_lib.teaching.referee import Referee, RefusedError, as_budget_policy

RUN = load_traces("airline", only=[0])[0].history()


def test_the_engine_sends_the_same_requests_in_either_form():
    direct = replay(RUN, ContextEngine(2_500).prepare)
    adapted = as_budget_policy(ContextEngine)
    for _ in range(2):  # The second conversation must not go on from the first.
        referee = Referee(adapted, 2_500)
        assert replay(RUN, referee).usages == direct.usages
        assert referee.refused == []
    assert direct.peak_view <= 2_500 < replay(RUN).peak_view


def give_up(messages, budget):
    raise ContextOverflowError("no room")


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        (lambda messages, budget: None, "must be a list"),
        (lambda messages, budget: messages[1:], "does not open with"),
        (lambda messages, budget: messages[:2], "does not end with the newest group"),
        (lambda messages, budget: [*messages[:2], user("x" * 40_000), *messages[2:]], "over the"),
        (give_up, "gave up: no room"),
    ],
)
def test_a_refused_request_is_replaced_by_the_opening(policy, why):
    referee = Referee(policy, 9_000)
    assert referee(RUN[:4]) == RUN[:2]
    (refusal,) = referee.refused
    assert refusal.position == 4 and why in refusal.why
    with pytest.raises(RefusedError, match=f"before message 4: .*{why}"):
        Referee(policy, 9_000, stop_if_refused=True)(RUN[:4])


def test_an_extra_rule_sees_what_is_new():
    referee = Referee(lambda m, budget: m, 9_000, extra_rule=lambda _, new: f"{len(new)} are new")
    referee(RUN[:4])
    assert referee.refused == [(4, "2 are new")]
