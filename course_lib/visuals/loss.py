"""What replayed policies lose, and how far back the calls of a run reach (chapter 16)."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.ticker import NullLocator

from course_lib.accounting.frontier import Point
from course_lib.accounting.replay import Replay
from course_lib.teaching.experiments.results import Rate
from course_lib.visuals.figure import THOUSANDS, Chart, new_axes
from course_lib.visuals.html import Html, table
from course_lib.visuals.long_context import rate_chart
from course_lib.visuals.palette import BLUE, GREY, SERIES, VERMILION


def loss_table(runs: Mapping[str, Replay | Sequence[Replay]]) -> Html:
    """A row for each policy, from one replay or several. Costs are multiples of the first row's."""
    lists = {name: [run] if isinstance(run, Replay) else run for name, run in runs.items()}
    costs = {name: sum(run.cost for run in each) for name, each in lists.items()}
    baseline, rows = next(iter(costs.values())), []
    for name, each in lists.items():
        short = sum(run.left_short for run in each)
        calls = sum(run.calls_with_needs for run in each)
        rows.append(
            {
                "policy": name,
                "cost": costs[name] / baseline,
                "calls left short": short,
                "share": f"{short / max(calls, 1):.1%}",
                "cost of fetching again": sum(run.refetch_cost for run in each) / baseline,
            }
        )
    return table(rows)


def points_table(points: Sequence[Point]) -> Html:
    """A row for each policy that `measure_policy` measured. Never trimming has a cost of 1."""
    return table(
        [
            {
                "policy": point.policy,
                "cost": point.cost,
                "left short": f"{point.short_share:.1%}",
                "agent's words kept": f"{point.agent_words_kept:.0%}",
                "user's words kept": f"{point.user_words_kept:.0%}",
            }
            for point in points
        ]
    )


def reach_chart(reaches: Mapping[int, int], window: int) -> Chart:
    """A dot for each calling message, at the distance in tokens to its furthest need."""
    beyond = {at: reach for at, reach in reaches.items() if reach > window}
    within = {at: reach for at, reach in reaches.items() if reach <= window}
    finding = (
        f"{len(beyond)} of {len(reaches)} calls ({len(beyond) / len(reaches):.1%}) "
        f"reach back further than {window:,} tokens"
    )
    figure, axes = new_axes(
        finding, "Position of the call in the run", "Reach (tokens, log scale)", height=4.2
    )
    axes.scatter(list(within), list(within.values()), s=12, color=BLUE, alpha=0.6, linewidths=0)
    axes.scatter(list(beyond), list(beyond.values()), s=26, color=VERMILION, marker="x")
    axes.axhline(window, color=GREY, linestyle="--", linewidth=1)
    for text, colour, side, shift in (
        ("lost", VERMILION, "bottom", 3),
        ("in view", BLUE, "top", -3),
    ):
        place: dict[str, Any] = {
            "xycoords": axes.get_yaxis_transform(),
            "textcoords": "offset points",
        }
        axes.annotate(text, (1, window), (4, shift), color=colour, weight="bold", va=side, **place)
    axes.set_yscale("log")
    axes.yaxis.set(major_formatter=THOUSANDS, minor_locator=NullLocator())
    low, high = min(reaches.values()), max(reaches.values())
    return Chart(figure, f"Each call's reach, from {low:,} to {high:,} tokens. {finding}.")


def miss_chart(sizes: Sequence[int], missed: Mapping[str, Sequence[float]]) -> Chart:
    """For each rule, the percentage of uses that a cache of each size misses."""
    best = min(missed, key=lambda rule: sum(missed[rule]))
    size, least = min(zip(sizes, missed[best], strict=True), key=lambda pair: pair[::-1])
    finding = f'With room for {size:,} names, "{best}" misses {least:.0f}% of their uses'
    figure, axes = new_axes(finding, "Names that the cache holds (log scale)", "Uses missed (%)")
    for number, (rule, values) in enumerate(missed.items()):
        axes.plot(sizes, values, color=SERIES[number], marker="o", linewidth=2.2, clip_on=False)
        # The lines end close together, so each is named further left, and the highest from above.
        above = values[1] == max(other[1] for other in missed.values())
        axes.annotate(
            rule,
            (sizes[1], values[1]),
            (8, 6) if above else (-8, -12),
            textcoords="offset points",
            ha="left" if above else "right",
            color=SERIES[number],
            weight="bold",
        )
    axes.set(xscale="log", ylim=(0, None))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    ends = "; ".join(f"{rule}, {each[0]:.1f}% to {each[-1]:.1f}%" for rule, each in missed.items())
    return Chart(figure, f"Uses missed as the cache grows from {sizes[0]} to {sizes[-1]}: {ends}.")


def copying_chart(rates: Mapping[str, Rate]) -> Chart:
    """How often the model finished a name that was "absent", "listed" or in its "source"."""
    words = {"absent": "absent", "listed": "in a list", "source": "in its source"}
    shares = ", ".join(f"{rate.share:.0%} {words[where]}" for where, rate in rates.items())
    return rate_chart(
        {words[where]: rate for where, rate in rates.items()},
        title=f"Names that the model finishes: {shares}",
        xlabel="Where the name was",
    )
