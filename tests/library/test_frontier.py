"""Cost against loss: measuring a point, finding the frontier, and drawing it."""

import pytest

from course_lib import ContextEngine, assistant, call, load_traces, result, system, tool_call, user
from course_lib.accounting.frontier import Point, best_points, load_frontier, measure_policy
from course_lib.visuals.frontier import frontier_chart


def point(policy, cost, short, oversized=0):
    return Point("run", policy, 1_000, cost, short, 100, oversized, 0)


POINTS = [point("a", 0.3, 9), point("b", 0.4, 12), point("c", 0.5, 2), point("d", 0.1, 0, 5)]


def test_a_point_adds_up_its_histories():
    run = [system("Be brief."), user("Go."), call("a"), result("a", "ZFA04Y")]
    run += [assistant(None, tool_call("b", code="ZFA04Y")), result("b", "done")]
    whole = measure_policy("all", lambda budget: list, [run, run], 1_000)
    nothing = measure_policy("none", lambda budget: lambda record: record[:2], [run, run], 1_000)
    assert (whole.cost, whole.left_short, whole.calls) == (1, 0, 2)
    assert nothing.cost < 1 and nothing.short_share == 1


def test_the_frontier_leaves_out_what_is_beaten_and_what_cannot_be_sent():
    assert [found.policy for found in best_points(POINTS)] == ["a", "c"]


def test_the_recorded_results_are_those_of_the_present_engine():
    """If this fails, run `benchmarks/frontier.py --only ContextEngine --record`."""
    (recorded,) = (
        p for p in load_frontier("airline") if (p.policy, p.budget) == ("ContextEngine", 3_000)
    )
    histories = [trace.history(0) for trace in load_traces("airline")]
    now = measure_policy("engine", ContextEngine, histories, 3_000)
    assert now.cost == pytest.approx(recorded.cost, abs=0.03)
    assert now.short_share == pytest.approx(recorded.short_share, abs=0.01)


def test_an_unknown_run_or_policy_is_named():
    with pytest.raises(ValueError, match="'codign'; choose from airline"):
        load_frontier("codign")
    with pytest.raises(ValueError, match=r"no points for \['z'\]"):
        frontier_chart(POINTS, policies=["z"])


def test_the_chart_marks_a_learner():
    chart = frontier_chart(POINTS, extra={"$you_^$": (0.45, 0.04)})
    assert "a at 1,000 tokens, cost 0.30, 9.0% short" in chart.alt
    assert "$you_^$, cost 0.45, 4.0% short" in chart.alt
    assert chart.png
