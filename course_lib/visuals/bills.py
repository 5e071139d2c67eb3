"""What replayed policies send and what they pay (chapters 04 to 08)."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from course_lib.accounting.frontier import pool
from course_lib.accounting.ledger import Prices
from course_lib.accounting.replay import Replay
from course_lib.messages.usage import Usage
from course_lib.visuals.figure import Chart, line_chart, new_figure, style_axes
from course_lib.visuals.html import Html, table
from course_lib.visuals.palette import BLUE, GREEN, GREY, INK, ORANGE, SKY, VERMILION

POLICY_COLOURS = (GREY, VERMILION, GREEN, BLUE)


def runs_table(policies: Mapping[str, Sequence[Replay]]) -> Html:
    """A row for each policy, from its replays of the same runs. The first row's cost is 1."""
    baseline = [run.cost for run in next(iter(policies.values()))]
    rows = []
    for name, runs in policies.items():
        point = pool(name, 0, runs, baseline)
        rows.append(
            {
                "policy": name,
                "average view (tokens)": round(fmean(run.mean_view for run in runs)),
                "cost": point.cost,
                "calls left short": f"{point.short_share:.1%}",
            }
        )
    return table(rows)


def price_chart(policies: Mapping[str, Sequence[Replay]], read: float, write: float) -> Chart:
    """Each policy's cost as a multiple of the first's, for every price of a read from the cache.

    A dot marks the price `read`. The requests are the same at every price, so nothing is replayed.
    """
    totals = {name: [_total_usage(run) for run in runs] for name, runs in policies.items()}
    first, second = list(policies)[:2]

    def cost(name: str, read: float) -> float:
        prices = Prices(input=write, output=0, cache_read=read, cache_write=write)
        pairs = zip(totals[name], totals[first], strict=True)
        return fmean(prices.cost(usage) / prices.cost(baseline) for usage, baseline in pairs)

    reads = [step / 100 for step in range(2, 101)]
    costs = "; ".join(f"{name} {cost(name, read):.2f}" for name in policies)
    chart = line_chart(
        {name: [cost(name, price) for price in reads] for name in policies},
        x=reads,
        title=f"At {read:g} a read and {write:g} a write, {second} costs "
        f"{cost(second, read):.2f} times as much as {first}",
        alt=f"Cost against the price of a read. At {read:g} a read and {write:g} a write: {costs}.",
        xlabel="Price of a token read from the cache (token units)",
        ylabel=f"Cost ({first} = 1)",
        colours=POLICY_COLOURS,
        simulated=True,
    )
    for name, colour in zip(policies, POLICY_COLOURS, strict=False):
        chart.figure.axes[0].plot(read, cost(name, read), "o", color=colour, markersize=8)
    return chart


def _total_usage(run: Replay) -> Usage:
    return Usage(*map(sum, zip(*run.usages, strict=True)))


def cache_chart(runs: Mapping[str, Replay], title: str) -> Chart:
    """A panel for each run. A request is a column, split into its cached part and the rest."""
    figure = new_figure(title, simulated=True, height=1.2 + 1.45 * len(runs))
    panels = figure.subplots(len(runs), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (name, run) in zip(panels, runs.items(), strict=True):
        cached = [usage.cached_tokens for usage in run.usages]
        edges = range(len(cached) + 1)
        axes.stairs(run.sizes, edges, fill=True, color=ORANGE, label="written to the cache")
        axes.stairs(cached, edges, fill=True, color=SKY, label="read from the cache")
        style_axes(axes, ylabel="Tokens").set_title(name, loc="left", fontsize=10, color=INK)
    panels[-1].set(xlabel="Request")
    panels[-1].margins(x=0)
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower left", ncols=2, frameon=False)
    shares = "; ".join(f"{name}, {run.cached_share:.0%}" for name, run in runs.items())
    return Chart(figure, f"Each request's size, and the part read from the cache: {shares}.")
