"""What a chart shows, without drawing it. A chapter's kernel imports this, so it is kept light."""

import hashlib
from typing import Any

from course_lib.visuals.figure import Chart


def chart_digest(chart: Chart) -> str:
    """It changes with the chart's words, lines, bars, points and images."""
    parts: list[Any] = [text.get_text() for text in chart.figure.texts]
    for axes in chart.figure.axes:
        parts += [text.get_text() for text in axes.texts]
        parts += [line.get_xydata() for line in axes.lines]
        parts += [bar.get_bbox().bounds for bar in axes.patches if hasattr(bar, "get_bbox")]
        for points in axes.collections:
            parts += [points.get_offsets(), points.get_array()]
        parts += [image.get_array() for image in axes.images]
    plain = [part.tolist() if hasattr(part, "tolist") else part for part in parts]
    return f"the data in the chart: {hashlib.sha256(ascii(plain).encode()).hexdigest()[:12]}"


def describe_charts() -> None:
    """From now on a chart's HTML is its digest, also inside a widget."""
    Chart._repr_html_ = chart_digest  # type: ignore[method-assign, assignment]
