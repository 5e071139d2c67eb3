"""Figures for measurements of a real model: rates with intervals, and attention maps."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from course_lib.teaching.experiments.results import Rate
from course_lib.visuals.figure import Chart, new_axes, new_figure
from course_lib.visuals.palette import BLUE, GREY, INK


def rate_chart(rates: Mapping[str, Rate], *, title: str, xlabel: str) -> Chart:
    """A dot for each rate, on a bar that spans its interval, with the counts beside it."""
    figure, axes = new_axes(title, xlabel, "Right replies, with 95% interval", height=3.5)
    for x, rate in enumerate(rates.values()):
        axes.plot([x, x], [rate.low, rate.high], color=BLUE, alpha=0.3, lw=9, solid_capstyle="butt")
        axes.plot(x, rate.share, "o", color=BLUE, markersize=8)
        label = f"{rate.right} of {rate.trials}"
        axes.annotate(label, (x, rate.share), (9, 0), textcoords="offset points", va="center")
    axes.set_xticks(range(len(rates)), list(rates))
    axes.set(xlim=(-0.5, len(rates) - 0.35), ylim=(-0.04, 1.06))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    described = "; ".join(f"{name}: {rate}" for name, rate in rates.items())
    return Chart(figure, f"Right replies with 95% intervals. {xlabel}. {described}.")


def attention_map(tokens: Sequence[str], weights: Sequence[Sequence[float]], layer: int) -> Chart:
    """One row for each token, showing how it shares its attention among those so far."""
    shares = np.array(weights)
    first = shares[1:, 0].mean()
    finding = f"In layer {layer}, the other tokens give {first:.0%} of their attention to the first"
    figure = new_figure(finding, height=4.6)
    axes = figure.subplots()
    colours = LinearSegmentedColormap.from_list("attention", ["#F2F6FA", BLUE, INK])
    future = ~np.tri(len(tokens), dtype=bool)
    image = axes.imshow(np.where(future, np.nan, shares), colours, vmin=0, vmax=1, aspect="auto")
    labels = [token.strip() for token in tokens]
    axes.set_xticks(range(len(tokens)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(tokens)), labels)
    axes.set(xlabel="Token looked at", ylabel="Token looking")
    axes.spines[:].set_visible(False)
    axes.text(0.95, 0.85, "no token sees ahead", transform=axes.transAxes, ha="right", color=GREY)
    figure.colorbar(image, label="Share of attention", format=PercentFormatter(1))
    return Chart(
        figure, f"A triangular heat map of attention among {len(tokens)} tokens. {finding}."
    )
