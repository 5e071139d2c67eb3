"""The size and the cost of each way of researching (chapter 11)."""

from collections.abc import Mapping

from course_lib.teaching.lessons.research import Research
from course_lib.visuals.figure import Chart, draw_bars, new_figure, style_axes
from course_lib.visuals.palette import BLUE, GREEN, GREY, VERMILION

WAY_COLOURS = (GREY, BLUE, VERMILION, GREEN)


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
