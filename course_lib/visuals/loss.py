"""What replayed policies lose, and how far back the calls of a run reach (chapter 16)."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.ticker import NullLocator

from course_lib.accounting.frontier import Point
from course_lib.teaching.experiments.results import Rate
from course_lib.visuals.figure import THOUSANDS, Chart, bar_chart, new_axes
from course_lib.visuals.html import Html, table
from course_lib.visuals.long_context import rate_chart
from course_lib.visuals.palette import BLUE, GREY, VERMILION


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


def reach_chart(reaches: Sequence[int], window: int) -> Chart:
    """A dot for each calling message, at the distance in tokens to its furthest need."""
    beyond = {at: reach for at, reach in enumerate(reaches) if reach > window}
    within = {at: reach for at, reach in enumerate(reaches) if reach <= window}
    finding = (
        f"{len(beyond)} of {len(reaches):,} calls ({len(beyond) / len(reaches):.1%}) "
        f"reach back further than {window:,} tokens"
    )
    figure, axes = new_axes(
        finding, "Calls, in order, one run after another", "Reach (tokens, log scale)", height=4.2
    )
    axes.scatter(list(within), list(within.values()), s=7, color=BLUE, alpha=0.6, linewidths=0)
    axes.scatter(list(beyond), list(beyond.values()), s=18, color=VERMILION, marker="x")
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
    low, high = min(reaches), max(reaches)
    return Chart(figure, f"Each call's reach, from {low:,} to {high:,} tokens. {finding}.")


def steps_chart(points: Sequence[Point]) -> Chart:
    """A bar for each step of building a policy, with the share of calls that it leaves short."""
    shares = {point.policy: 100 * point.short_share for point in points}
    first, last = points[0], points[-1]
    return bar_chart(
        shares,
        title=f"Calls left short: {first.short_share:.1%} before, {last.short_share:.1%} after",
        alt="; ".join(f"{name}: {share:.1f}% left short" for name, share in shares.items()),
        xlabel=f"Calls left short (%), under a budget of {first.budget:,} tokens",
        colours=[GREY] + [BLUE] * (len(points) - 1),
        number_format="{:.1f}%",
        simulated=True,
    )


def copying_chart(rates: Mapping[str, Rate]) -> Chart:
    """How often the model finished a name that was "absent", "listed" or in its "source"."""
    words = {"absent": "absent", "listed": "in a list", "source": "in its source"}
    shares = ", ".join(f"{rate.share:.0%} {words[where]}" for where, rate in rates.items())
    return rate_chart(
        {words[where]: rate for where, rate in rates.items()},
        title=f"Names that the model finishes: {shares}",
        xlabel="Where the name was",
    )
