"""One look for every chart, and a way to show it with alt text."""

import base64
import io
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import FuncFormatter, MaxNLocator

from course_lib.visuals.credit import current_credit
from course_lib.visuals.html import image_tag
from course_lib.visuals.palette import GREY, INK, SERIES

DPI = 144
THOUSANDS = FuncFormatter(lambda value, _: f"{value:,.10g}")


@dataclass
class Chart:
    """A figure with its alt text. As the last expression of a cell, it displays itself.

    In a chapter, a line below the figure says whose code was in use when it was made.
    """

    figure: Figure
    alt: str

    def __post_init__(self) -> None:
        self.credit = str(current_credit() or "")

    @cached_property
    def png(self) -> bytes:
        # The line is drawn by itself, so that it cannot cover or move any part of the figure.
        parts = [self.figure]
        if self.credit:
            parts.append(_caption(self.credit, self.figure.get_figwidth()))
        buffer = io.BytesIO()
        pixels = np.vstack([_pixels(part) for part in parts])
        no_version: dict[str, Any] = {"Software": None}
        imsave(buffer, pixels, format="png", dpi=DPI, metadata=no_version)
        return buffer.getvalue()

    @property
    def width(self) -> int:
        """The width on screen, in CSS pixels."""
        return round(self.figure.get_figwidth() * 96)

    def save(self, path: Path | str) -> None:
        self.figure.savefig(path, dpi=DPI)

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        return self.png, {"alt": self.alt, "width": self.width}

    def _repr_html_(self) -> str:
        """JupyterLab gives a plain PNG no alt text, so the picture is offered as HTML too."""
        alt = f"{self.alt} {self.credit}".strip()
        return image_tag(base64.b64encode(self.png).decode("ascii"), alt, self.width)

    def __repr__(self) -> str:
        return f"[Chart: {self.alt}]"


def _caption(text: str, width: float) -> Figure:
    lines = textwrap.wrap(text, 120)
    figure = Figure(figsize=(width, 0.05 + 0.15 * len(lines)), facecolor="white")
    figure.text(0.01, 0.5, "\n".join(lines), va="center", fontsize=8.5, color=GREY)
    return figure


def _pixels(figure: Figure) -> np.ndarray:
    figure.set_dpi(DPI)
    buffer, (width, height) = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return np.frombuffer(buffer, np.uint8).reshape(height, width, 4)


def new_figure(title: str, *, simulated: bool = False, height: float = 4.0) -> Figure:
    """An empty figure whose title states a finding. It is white, so it reads on a dark page too."""
    figure = Figure(figsize=(8, height), layout="constrained", facecolor="white")
    figure.suptitle(title, x=0.01, ha="left", fontsize=12, fontweight="bold", color=INK, wrap=True)
    if simulated:
        figure.text(0.995, 0.01, "simulated", ha="right", fontsize=9, color=GREY, style="italic")
    return figure


def style_axes(axes: Axes, xlabel: str = "", ylabel: str = "") -> Axes:
    axes.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#E6E6E6")
    axes.yaxis.set_major_formatter(THOUSANDS)
    return axes


def new_axes(
    title: str, xlabel: str = "", ylabel: str = "", *, simulated: bool = False, height: float = 4.0
) -> tuple[Figure, Axes]:
    figure = new_figure(title, simulated=simulated, height=height)
    return figure, style_axes(figure.subplots(), xlabel, ylabel)


def draw_limit(axes: Axes, value: float, label: str, linestyle: str = "--") -> None:
    """A labelled horizontal line, such as the window."""
    axes.axhline(value, color=GREY, linestyle=linestyle, linewidth=1)
    where = axes.get_yaxis_transform()
    axes.text(0.01, value, f"{label}: {value:,.0f}", transform=where, va="bottom", color=GREY)


def label_ends(axes: Axes, ends: Sequence[tuple[str, float, float, str]]) -> None:
    """Write each (text, x, y, colour) to the right of its point, spread so that none overlap."""
    to_axes = axes.transScale + axes.transLimits
    axes.get_ylim()  # Settles the limits that the transform depends on.
    gap = 0.24 / axes.figure.bbox.height * axes.figure.dpi
    floor = -1.0
    for text, x, y, colour in sorted(ends, key=lambda end: end[2]):
        across, height = to_axes.transform((x, y))
        height = max(height, floor)
        floor = height + gap
        place = (across + 0.012, height)
        axes.text(*place, text, transform=axes.transAxes, va="center", color=colour, weight="bold")


def line_chart(
    series: Mapping[str, Sequence[float]],
    *,
    title: str,
    alt: str,
    x: Sequence[float] | None = None,
    xlabel: str = "Round",
    ylabel: str = "Request size (tokens)",
    limits: Mapping[str, float] | None = None,
    colours: Sequence[str] = SERIES,
    simulated: bool = False,
) -> Chart:
    """Lines labelled at their ends. `x` is 0, 1, 2… unless given; a line may stop early."""
    figure, axes = new_axes(title, xlabel, ylabel, simulated=simulated)
    ends = []
    for (name, values), colour in zip(series.items(), colours, strict=False):
        across = list(range(len(values)) if x is None else x)[: len(values)]
        axes.plot(across, values, color=colour, linewidth=2.2)
        ends.append((name, across[-1], values[-1], colour))
    for name, value in (limits or {}).items():
        draw_limit(axes, value, name)
    axes.margins(x=0.01)  # So that the axis ends before the labels begin.
    axes.set_ylim(0, axes.get_ylim()[1] * 1.04)
    axes.xaxis.set_major_formatter(THOUSANDS)
    if x is None or all(isinstance(value, int) for value in x):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    label_ends(axes, ends)
    return Chart(figure, alt)


def bar_chart(
    values: Mapping[str, float],
    *,
    title: str,
    alt: str,
    xlabel: str,
    colours: Sequence[str] | str = SERIES[0],
    number_format: str = "{:,.0f}",
    simulated: bool = False,
) -> Chart:
    """Horizontal bars, top to bottom, each with its value at its end."""
    height = 1.3 + 0.42 * len(values)
    figure, axes = new_axes(title, xlabel, simulated=simulated, height=height)
    draw_bars(axes, values, colours, margin=0.12, number_format=number_format)
    return Chart(figure, alt)


def draw_bars(
    axes: Axes,
    values: Mapping[str, float],
    colours: Sequence[str] | str,
    *,
    margin: float,
    number_format: str = "{:,.0f}",
) -> None:
    """`margin` is the room that is left for the values, as a share of the longest bar."""
    bars = axes.barh(range(len(values)), list(values.values()), color=colours, height=0.62)
    axes.bar_label(bars, [number_format.format(value) for value in values.values()], padding=4)
    axes.set_yticks(range(len(values)), list(values))
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.margins(x=margin)
    axes.xaxis.set_major_formatter(THOUSANDS)
