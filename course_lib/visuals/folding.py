"""What a nudge and a fold do to the cache, request by request (chapter 10)."""

from collections.abc import Mapping

from matplotlib.ticker import MaxNLocator

from course_lib.agent.loop import Run
from course_lib.messages.read import text_of
from course_lib.techniques.folding import NUDGE
from course_lib.visuals.figure import Chart, new_figure, style_axes
from course_lib.visuals.palette import BLUE, INK, SKY, VERMILION

_NUDGE_END = NUDGE.partition("{percent}")[2]


def nudge_chart(runs: Mapping[str, Run]) -> Chart:
    """A panel for each run, with a bar for each accepted request and a dot over each nudge."""
    accepted = {
        name: [(step, step.usage) for step in run.steps if step.usage] for name, run in runs.items()
    }
    missed = {
        name: sum(usage.input_tokens - usage.cached_tokens for _, usage in steps)
        for name, steps in accepted.items()
    }
    title = "Uncached tokens: " + ", ".join(f"{n:,} ({name})" for name, n in missed.items())
    figure = new_figure(title, simulated=True, height=1.2 + 1.8 * len(runs))
    panels = figure.subplots(len(runs), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (name, steps) in zip(panels, accepted.items(), strict=True):
        style_axes(axes, ylabel="Tokens")
        edges = [number - 0.5 for number in range(len(steps) + 1)]
        axes.stairs([usage.input_tokens for _, usage in steps], edges, fill=True, color=VERMILION)
        axes.stairs([usage.cached_tokens for _, usage in steps], edges, fill=True, color=SKY)
        axes.vlines(edges, 0, 1, transform=axes.get_xaxis_transform(), color="white", linewidth=1)
        nudged = [s for s, _ in steps if any(text_of(m).endswith(_NUDGE_END) for m in s.request)]
        axes.scatter([s.round for s in nudged], [s.tokens + 350 for s in nudged], s=9, color=INK)
        axes.set_title(f"Nudge: {name}", loc="left", fontsize=10, color=INK)
    for text, x, colour in (
        ("cached", 0.6, BLUE),
        ("uncached", 0.71, VERMILION),
        ("• nudged", 0.85, INK),
    ):
        panels[0].text(x, 1.06, text, transform=panels[0].transAxes, color=colour, weight="bold")
    panels[-1].set_xlabel("Round")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return Chart(figure, f"Each request, split into cached and uncached tokens. {title}.")
