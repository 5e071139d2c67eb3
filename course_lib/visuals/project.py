"""The final project's results: cost against loss, and what a policy's requests hold."""

from collections.abc import Mapping, Sequence

from matplotlib.ticker import MaxNLocator

from course_lib.teaching.project.scoring import DISTANCES, GOAL_COST, GOAL_LOSS, Score, Standing
from course_lib.visuals.figure import Chart, new_axes
from course_lib.visuals.frontier import label_points, set_cost_axis
from course_lib.visuals.html import Html, table
from course_lib.visuals.palette import BLUE, GREEN, GREY, INK, ORANGE, SKY, VERMILION


def project_table(scores: Mapping[str, Score]) -> Html:
    """A row for each policy. Cost and loss are multiples of halving's."""
    return table(
        [
            {
                "policy": name,
                "cost": f"{one.cost:.2f}",
                "loss": f"{one.loss:.2f}",
                "calls left short": f"{one.left_short} of {one.calls}",
                "far calls served": f"{one.far_calls_served} of {one.far_calls}",
                "refused": len(one.refused),
                "user's recent words": f"{one.words['user'].share:.0%}",
                "agent's": f"{one.words['assistant'].share:.0%}",
            }
            for name, one in scores.items()
        ]
    )


def misses_chart(result: Score) -> Chart:
    """The calls that were left short, by what they lacked and by how far back it stood."""
    counts = result.count_misses()
    totals = {kind: sum(row.values()) for kind, row in counts.items()}
    rows = {"name": "only names", "line": "a line", "passage": "a passage"}
    commonest = max(totals, key=totals.__getitem__)
    title = f"Of {result.left_short} calls left short, {totals[commonest]} lack {rows[commonest]}"
    figure, axes = new_axes(title, "Calls left short", simulated=True, height=3)
    starts = [0] * len(rows)
    for distance, colour in zip(DISTANCES, (SKY, BLUE, ORANGE), strict=True):
        widths = [counts[kind][distance] for kind in rows]
        bars = axes.barh(range(len(rows)), widths, 0.62, starts, color=colour, label=distance)
        starts = [start + width for start, width in zip(starts, widths, strict=True)]
    axes.bar_label(bars, list(map(str, starts)), padding=4)
    axes.set_yticks(range(len(rows)), list(rows.values()))
    axes.set_xlim(0, 1.1 * max(*starts, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.legend(title="Where it last stood", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    described = (
        f"{rows[kind]}: {totals[kind]} ({', '.join(f'{n} {far}' for far, n in row.items())})"
        for kind, row in counts.items()
    )
    return Chart(figure, f"Calls left short, by what they lacked. {'; '.join(described)}")


def project_chart(
    results: Mapping[str, Score | Standing], highlight: str = "", crowd: Sequence[Standing] = ()
) -> Chart:
    """Each policy as a point, with a star for `highlight`. `crowd` holds a class's points.

    All must be measured on the same jobs. The frontier joins the best of the named policies, but
    leaves out the highlighted one and any that was refused.
    """
    points = {n: one if isinstance(one, Standing) else one.standing for n, one in results.items()}
    if not points:
        raise ValueError("results is empty, so there is no policy to draw")
    if highlight and highlight not in points:
        raise ValueError(f"there is no {highlight!r} to highlight among {list(points)}")
    figure, axes = new_axes(
        _finding(points, highlight, crowd),
        "Cost, as a multiple of halving's (log scale)",
        "Loss: calls left short, as a multiple of halving's",
        simulated=True,
        height=4.8,
    )
    drawn = [*points.values(), *crowd]
    left = 0.8 * min(0.8, *(max(one.cost, 0.01) for one in drawn))
    right = 1.4 * max(GOAL_COST, *(one.cost for one in drawn))
    top = 1.12 * max(1, *(one.loss for one in drawn))
    axes.set_ylim(0, top)
    set_cost_axis(axes, left, right)
    axes.fill_between([left, GOAL_COST], 0, GOAL_LOSS, color=GREEN, alpha=0.15, linewidth=0)
    axes.text(1.03 * left, 0.02 * top, "the goal", color=GREEN, weight="bold")

    best = frontier([one for name, one in points.items() if name != highlight])
    if best:
        costs, losses = [one.cost for one in best], [one.loss for one in best]
        steps = [costs[0], *costs, right], [top, *losses, losses[-1]]
        axes.step(*steps, where="post", color="#DDDDDD", lw=5, label="the frontier", zorder=1)
    for keeps, label in ((True, "a student"), (False, "a student who lost recent words")):
        if own := [one for one in crowd if one.keeps_the_rules == keeps]:
            dots = [one.cost for one in own], [one.loss for one in own]
            fill = BLUE if keeps else "none"
            axes.plot(*dots, "o", color=BLUE, mfc=fill, ms=5.5, alpha=0.6, label=label)
    if best or crowd:
        axes.legend(loc="lower right", frameon=False, fontsize=9)

    labels = {}
    for name, one in sorted(points.items(), key=lambda item: item[0] != highlight):
        chosen = name == highlight
        colour = VERMILION if one.refused else BLUE if chosen else GREY
        marker = "*" if chosen else "X" if one.refused else "o"
        axes.plot(one.cost, one.loss, marker, color=colour, ms=16 if chosen else 7, zorder=4)
        text = f"{name} ({one.refused} refused)" if one.refused else name
        labels[text] = (one.cost, one.loss, INK if colour == GREY else colour)
    label_points(axes, labels)
    places = (f"{text}: {loss:.2f} at {cost:.2f}" for text, (cost, loss, _) in labels.items())
    alt = "Loss against cost. " + "; ".join(places) + "."
    return Chart(figure, alt + (f" {_finding(points, '', crowd)}." if crowd else ""))


def frontier(points: Sequence[Standing]) -> list[Standing]:
    """Each point that was never refused and loses less than every cheaper one, cheapest first."""
    best: list[Standing] = []
    for point in sorted(points):
        if not point.refused and (not best or point.loss < best[-1].loss):
            best.append(point)
    return best


def _finding(points: Mapping[str, Standing], highlight: str, crowd: Sequence[Standing]) -> str:
    if crowd:
        inside = sum(one.reaches_the_goal for one in crowd)
        return f"{inside} of {len(crowd)} students' policies reach the goal on the practice jobs"
    name = highlight or min(points, key=lambda name: (points[name].refused > 0, points[name].loss))
    one = points[name]
    start = f"{name[:1].upper()}{name[1:]}:" if highlight else f"The least loss: {name}, with"
    words = ", but it loses recent words" if highlight and not one.keeps_the_words else ""
    return f"{start} a loss of {one.loss:.2f} at a cost of {one.cost:.2f}{words}"
