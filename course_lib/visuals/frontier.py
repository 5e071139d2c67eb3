"""Cost against loss: where each policy stands, and where yours does (chapter 16)."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, cycle, product

from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator, PercentFormatter
from matplotlib.transforms import Bbox

from course_lib.accounting.frontier import Point, best_points
from course_lib.visuals.figure import THOUSANDS, Chart, new_axes
from course_lib.visuals.palette import GREY, INK, SERIES

Place = tuple[float, float]  # A cost, and the share of calls left short.

_MARKERS = "osD^v<>Pph"
_COSTS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 7, 10, 20)


def frontier_chart(
    points: Sequence[Point],
    title: str = "",
    *,
    policies: Collection[str] | None = None,
    extra: Mapping[str, Place] | None = None,
) -> Chart:
    """A line for each policy, with a point for each budget. Lower and further left is better.

    A point's bar is its 95% interval over the runs. `policies` chooses which policies to draw.
    `extra` holds named places, such as a learner's: a cost and the share of calls left short.
    """
    names = list(dict.fromkeys(point.policy for point in points))
    if unknown := set(policies or ()) - set(names):
        raise ValueError(f"no points for {sorted(unknown)}; there are points for {names}")
    names = [name for name in names if policies is None or name in policies]
    drawn = [point for point in points if point.policy in names]
    best, extra = best_points(drawn), extra or {}
    figure, axes = new_axes(
        title or _finding(best),
        "Cost, as a multiple of never trimming (log scale)",
        "Calls left short, with a 95% interval over runs",
        simulated=True,
        height=5,
    )
    if best:
        steps = [point.cost for point in best], [point.short_share for point in best]
        axes.step(*steps, where="post", color="#DDDDDD", lw=7, label="the frontier", zorder=1)
    colours = chain(SERIES[:1], cycle(SERIES[1:]))  # No other line has the first one's colour.
    for number, (name, colour, marker) in enumerate(zip(names, colours, cycle(_MARKERS))):
        own = sorted((point for point in drawn if point.policy == name), key=lambda p: p.budget)
        line = "-" if number < len(SERIES) else ":"  # The colours are used twice.
        _draw_policy(axes, own, colour, marker, line)
    if not all(point.sendable for point in drawn):
        axes.plot([], [], "o", color=GREY, mfc="white", label="hollow: went over its budget")
    for place in extra.values():
        axes.plot(*place, "*", color=INK, markersize=15, markeredgecolor="white", zorder=5)

    costs = [point.cost for point in drawn] + [cost for cost, _ in extra.values()]
    set_cost_axis(axes, 0.92 * max(min(costs, default=1), 0.01), 1.08 * max(costs, default=1))
    axes.yaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    label_points(axes, {name: (*place, INK) for name, place in extra.items()})

    places = [(f"{p.policy} at {p.budget:,} tokens", (p.cost, p.short_share)) for p in best]
    alt = f"Calls left short against cost. On the frontier: {_in_words(places)}."
    return Chart(figure, alt + (f" Marked: {_in_words(list(extra.items()))}." if extra else ""))


def set_cost_axis(axes: Axes, left: float, right: float) -> None:
    """A logarithmic axis that has several ticks, however narrow its range is."""
    axes.set(xscale="log", xlim=(left, right))
    round_costs = [cost for cost in _COSTS if left <= cost <= right]
    ticks = FixedLocator(round_costs) if len(round_costs) >= 4 else MaxNLocator(6, steps=[1, 2, 5])
    axes.xaxis.set(major_locator=ticks, minor_locator=NullLocator(), major_formatter=THOUSANDS)


def label_points(axes: Axes, labels: Mapping[str, tuple[float, float, str]]) -> None:
    """Write each text, in its colour, at the nearest free place beside its point (x, y)."""
    figure = axes.get_figure(root=True)
    if not labels or figure is None:
        return
    figure.draw_without_rendering()  # Settles the layout, so that sizes on the page are known.
    dot = 6 * figure.dpi / 72
    pixels = [axes.transData.transform((x, y)) for x, y, _ in labels.values()]
    taken = [Bbox([[x - dot, y - dot], [x + dot, y + dot]]) for x, y in pixels]
    for text, (x, y, colour) in labels.items():
        label = axes.annotate(text, (x, y), (0, 0), textcoords="offset points", color=colour)
        label.set(va="center", parse_math=False, in_layout=False)
        for up, across in product((0, 11, -11, 22, -22, 33, -33, 44, -44), (9, -9)):
            label.xyann = across, up
            label.set(ha="left" if across > 0 else "right")
            box = label.get_window_extent()
            inside = axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max)
            if inside and not box.count_overlaps(taken):
                break
        taken.append(box)
        if abs(up) > 11:  # It is too far from its point to be read without a line.
            line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6}
            axes.annotate("", (x, y), (across, up), textcoords="offset points", arrowprops=line)


def _draw_policy(axes: Axes, points: list[Point], colour: str, marker: str, line: str) -> None:
    costs, shares = [point.cost for point in points], [point.short_share for point in points]
    lows, highs = zip(*(point.short_interval for point in points), strict=True)
    axes.vlines(costs, lows, highs, color=colour, linewidth=1, alpha=0.45)
    axes.plot(costs, shares, marker + line, color=colour, lw=1.2, ms=5, label=points[0].policy)
    for point in points:
        if not point.sendable:
            axes.plot(point.cost, point.short_share, marker, color=colour, mfc="white", ms=5)


def _finding(best: list[Point]) -> str:
    if not best:
        return "Cost against calls left short"
    policies = [point.policy for point in best]
    leader = max(policies, key=policies.count)
    return f"“{leader}” has {policies.count(leader)} of the {len(best)} points on the frontier"


def _in_words(places: Sequence[tuple[str, Place]]) -> str:
    return "; ".join(
        f"{name}, cost {cost:.2f}, {short:.1%} short" for name, (cost, short) in places
    )
