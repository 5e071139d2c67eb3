"""The size and the cost of each way of researching (chapter 11)."""

from collections.abc import Mapping

from course_lib.teaching.lessons.research import Research
from course_lib.visuals.figure import Chart, draw_bars, line_chart, new_figure, style_axes
from course_lib.visuals.palette import BLUE, GREEN, GREY, VERMILION

WAY_COLOURS = (GREY, BLUE, VERMILION, GREEN)


def peaks_chart(ways: Mapping[str, Research]) -> Chart:
    """The size of each of the parent's requests."""
    peaks = "; ".join(f"{way}: {outcome.peak:,}" for way, outcome in ways.items())
    return line_chart(
        {way: outcome.parent.sizes for way, outcome in ways.items()},
        colours=WAY_COLOURS,
        limits={"window": 8_192},
        xlabel="The parent's round",
        ylabel="The parent's request (tokens)",
        title=f"The parent peaks at {ways['sub-agents'].peak:,} tokens with answers, "
        f"and at {ways['records pasted'].peak:,} with records",
        alt=f"The parent's request size by round. Peaks: {peaks}",
        simulated=True,
    )


def bills_chart(ways: Mapping[str, Research]) -> Chart:
    """Every agent's input beside its cost with caching, on one scale."""
    tokens = {way: outcome.total for way, outcome in ways.items()}
    costs = {way: outcome.cost for way, outcome in ways.items()}
    shares = [bill["sub-agents"] / bill["inline"] for bill in (tokens, costs)]
    title = "Sub-agents use {:.0%} of the inline agent's tokens, at {:.0%} of its cost"
    figure = new_figure(title.format(*shares), simulated=True, height=3.2)
    panels = {"Input tokens, all agents": tokens, "Cost (token units)": costs}
    for axes, (label, bill) in zip(figure.subplots(1, 2, sharex=True), panels.items(), strict=True):
        draw_bars(style_axes(axes, label), bill, WAY_COLOURS, margin=0.25)
        axes.locator_params(axis="x", nbins=3)
    values = "; ".join(f"{way}: {tokens[way]:,} and {costs[way]:,}" for way in ways)
    return Chart(figure, f"Bars of input tokens and of cost with caching. {values}.")
