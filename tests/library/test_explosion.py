"""The opening experiment, and its charts."""

from functools import partial
from itertools import combinations

import pytest

from course_lib import (
    ContextOverflowError,
    GuardedCompactor,
    extract_summary,
    growing_files,
    manage_context,
    run_explosion,
)
from course_lib.teaching.lessons.explosion import default_policy
from course_lib.visuals.explosion import bill_chart, explosion_chart, view_chart

PUBLISHED = {1: (130, 130), 5: (870, 813), 10: (2920, 1104), 15: (6221, 1104), 20: (10773, 1104)}


@pytest.fixture(scope="module")
def explosion():
    return run_explosion()


def labels(chart):
    (axes,) = chart.figure.axes
    return [text.get_text() for text in axes.texts] + axes.get_legend_handles_labels()[1]


def crosses(chart):
    lines = chart.figure.axes[0].lines
    return [tuple(line.get_xydata()[0]) for line in lines if line.get_marker() == "X"]


@pytest.mark.parametrize("number", PUBLISHED)
def test_the_run_is_within_two_percent_of_the_published_table(explosion, number):
    row = explosion.rows()[number - 1]
    assert row["round"] == number
    assert (row["raw"], row["managed"]) == pytest.approx(PUBLISHED[number], rel=0.02)


def test_the_raw_agent_is_refused_at_round_18_and_the_others_finish(explosion):
    assert explosion.refused_at == 18
    assert isinstance(explosion.raw.error, ContextOverflowError)
    assert explosion.unlimited.outcome == explosion.managed.outcome == "finished"
    assert len(explosion.unlimited.steps[20].request) == 42


def test_managing_changes_the_requests_and_not_the_record(explosion):
    assert explosion.managed.record == explosion.unlimited.record


def test_rows_end_where_a_refused_managed_run_ends():
    rows = run_explosion(10, window=1_000).rows()
    assert [row["round"] for row in rows if row["managed"] is None] == [8, 9, 10]


@pytest.mark.parametrize(
    "name, value",
    [("rounds", 0), ("rounds", 201), ("growth", -1), ("growth", 10**9), ("window", 0)],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        run_explosion(**{name: value})


def test_the_chart_marks_the_limits_and_the_refusal(explosion):
    chart = explosion_chart(explosion)
    expected = {"window: 8,192", "input budget: 6,656", "raw: refused at round 18"}
    assert expected <= set(labels(chart))
    assert crosses(chart) == [(18, explosion.raw.sizes[-1])]
    [dashed] = [line for line in chart.figure.axes[0].lines if line.get_linestyle() == "--"]
    assert list(dashed.get_xdata()) == [18, 19, 20]
    assert list(dashed.get_ydata()) == explosion.unlimited.sizes[18:]


def test_the_bill_leaves_out_the_refused_request(explosion):
    chart = bill_chart(explosion)
    assert crosses(chart) == [(18, sum(explosion.raw.sizes[:18]))]
    assert f"{sum(explosion.unlimited.sizes):,}" in chart.alt


@pytest.mark.parametrize("draw", [explosion_chart, bill_chart])
@pytest.mark.parametrize(
    "arguments, refused",
    [
        ({"window": 100_000}, []),
        ({"window": 1_000}, [6, 7]),
        ({"rounds": 1, "growth": 0, "window": 1}, [0, 0]),
        ({"policy": GuardedCompactor(10, extract_summary, keep_tail=0)}, [18, 0]),
        ({"policy": partial(manage_context, summarize=extract_summary, head=1)}, [18]),
    ],
    ids=["no refusal", "both refused", "refused at once", "policy gives up", "task lost"],
)
def test_every_outcome_can_be_drawn(draw, arguments, refused):
    chart = draw(run_explosion(**arguments))
    assert [x for x, _ in crosses(chart)] == refused
    assert chart.png.startswith(b"\x89PNG")
    chart.figure.draw_without_rendering()
    (axes,) = chart.figure.axes
    boxes = [part.get_window_extent() for part in (axes, *axes.texts, *chart.figure.legends)]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_the_view_chart_measures_what_is_in_view(explosion):
    record = explosion.unlimited.steps[-1].request
    chart = view_chart(record, default_policy(record).messages)
    whole, kept = ([bar.get_height() for bar in bars] for bars in chart.figure.axes[0].containers)
    assert whole == [len(text) // 4 for text in growing_files().files.values()]
    assert kept == [0] * 15 + [200] * 5
    with pytest.raises(ValueError, match="no tool results"):
        view_chart(record[:2], record[:2])
