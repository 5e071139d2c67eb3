"""How much of a request a prefix cache can reuse after a change (chapter 05)."""

from collections.abc import Mapping

from course_lib.visuals.figure import THOUSANDS, Chart, new_axes
from course_lib.visuals.palette import BLUE, VERMILION


def prefix_chart(shared: Mapping[str, int], total: int, *, title: str, alt: str) -> Chart:
    """A bar of `total` tokens for each change, split where the request starts to differ."""
    height = 1.7 + 0.4 * len(shared)
    figure, axes = new_axes(title, "Position in the request (tokens)", height=height)
    rows, kept = range(len(shared)), list(shared.values())
    axes.barh(rows, kept, height=0.62, color=BLUE, label="unchanged prefix")
    lost = [total - tokens for tokens in kept]
    bars = axes.barh(rows, lost, left=kept, height=0.62, color=VERMILION, label="processed again")
    axes.bar_label(bars, [f"{tokens:,} again" for tokens in lost], padding=4)
    axes.set_yticks(rows, list(shared))
    axes.set_xlim(0, total * 1.18)
    axes.xaxis.set_major_formatter(THOUSANDS)
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    return Chart(figure, alt)
