from functools import partial
from io import BytesIO

from matplotlib.image import imread

from course_lib import (
    Prices,
    call,
    compact_history,
    reading_task,
    replay,
    result,
    trim_history,
    user,
)
from course_lib.visuals.bills import cache_chart, price_chart, runs_table
from course_lib.visuals.credit import Credit, set_credit_source
from course_lib.visuals.prefix import prefix_chart
from course_lib.visuals.sliding_window import cut_map, refusal_map, view_map


def points(axes):
    return {dots.get_label(): {*map(tuple, dots.get_offsets())} for dots in axes.collections}


def legend(chart):
    return [text.get_text() for text in chart.figure.axes[0].get_legend().get_texts()]


def test_the_cut_map_accepts_only_cuts_between_groups():
    chart = cut_map([user("Go"), call("a"), result("a")])
    assert points(chart.figure.axes[0]) == {
        "accepted": {(1, 0), (3, 1)},
        "refused": {(2, 0), (2, 1), (3, 2)},
    }
    assert "2 of the 5" in chart.alt


def test_the_refusal_map_counts_orphans_errors_and_empty_requests():
    trimmers = {
        "slice": lambda record, limit: record[-limit:],
        "raises": lambda record, limit: record[99],
        "empty": lambda record, limit: [],
        "whole": lambda record, limit: record,
    }
    chart = refusal_map(trimmers, {1: reading_task([50] * 3).run()}, limits=[3, 4])
    assert [axes.get_title(loc="left") for axes in chart.figure.axes] == [
        "slice: fails in 1 of 2 (broken pairing)",
        "raises: fails in 2 of 2 (IndexError)",
        "empty: fails in 2 of 2 (empty request)",
        "whole: fails in 0 of 2",
    ]
    assert points(chart.figure.axes[0]) == {"accepted": {(4, 1)}, "refused": {(3, 1)}}
    assert chart.figure.get_suptitle() == "Only whole works in every setting"


def test_the_view_map_greys_out_what_was_dropped():
    run = reading_task([50] * 3).run(partial(trim_history, max_messages=4))
    last_row = view_map(run, title="t", alt="a").figure.axes[0].collections[-1]
    assert [red > 0.8 and blue > 0.8 for red, _, blue, _ in last_row.get_facecolor()] == [
        False
    ] * 2 + [True] * 4 + [False] * 2


def test_the_view_map_names_only_the_kinds_that_it_draws():
    task = reading_task([50] * 3)
    assert legend(view_map(task.run(), title="t", alt="a")) == ["system", "user", "call", "result"]
    policy = partial(compact_history, threshold=0, summarize=lambda _: task.task, keep_tail=2)
    assert "summary" in legend(view_map(task.run(policy), title="t", alt="a"))


def test_the_prefix_chart_splits_each_bar_at_the_change():
    (axes,) = prefix_chart({"memory": 300}, 1_000, title="t", alt="a").figure.axes
    assert [(bar.get_x(), bar.get_width()) for bar in axes.patches] == [(0, 300), (300, 700)]


def test_the_credit_line_is_drawn_below_a_chart_and_moves_nothing():
    runs = {"whole": replay(reading_task([50] * 3).run().record)}
    plain = imread(BytesIO(cache_chart(runs, "Title").png))
    set_credit_source(lambda: Credit(("trim_history",)))
    credited = imread(BytesIO(cache_chart(runs, "Title").png))
    assert credited[len(plain) :].min() < 0.6
    assert (credited[: len(plain)] == plain).all()


def test_the_price_chart_and_the_table_agree_with_a_replay_at_those_prices():
    records = [reading_task([size] * 9).run().record for size in (2_000, 4_000)]
    policies = {"whole": list, "sliding": partial(trim_history, max_messages=8)}

    def replays(**prices):
        return {n: [replay(r, p, **prices) for r in records] for n, p in policies.items()}

    repriced = replays(prices=Prices(input=2, cache_read=0.3, cache_write=2))
    ratio = sum(a.cost / b.cost for b, a in zip(*repriced.values(), strict=True)) / 2
    assert f"sliding {ratio:.2f}" in price_chart(replays(), read=0.3, write=2).alt
    assert runs_table(repriced).text.splitlines()[-1].split()[2] == f"{ratio:.2f}"
