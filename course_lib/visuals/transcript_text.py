"""Small pieces that the tables, the chart and the page of a report share."""

import textwrap
from collections import Counter
from collections.abc import Mapping
from html import escape

from course_lib.inspection import Report
from course_lib.inspection.sources import RESULTS
from course_lib.visuals.html import Html

_WIDTH = 96


def printable(text: str, limit: int = 300) -> str:
    """With control characters spelt out, so that a transcript cannot drive a terminal."""
    if len(text) > limit:  # Long names and paths tend to differ at their ends.
        text = text[: limit // 2] + "…" + text[-((limit - 1) // 2) :]
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def heading(text: str) -> Html:
    return Html(f"<h4>{escape(text)}</h4>", f"\n{text}")


def prose(text: str, indent: int = 0) -> Html:
    """A paragraph that a browser wraps to its window, and a terminal gets ready wrapped."""
    margin = " " * indent
    lines = textwrap.fill(
        text, _WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
    style = f"margin:4px 0 4px {indent / 2}em;overflow-wrap:anywhere"
    return Html(f'<p style="{style}">{escape(text)}</p>', lines)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def money(known: float, is_too_low: bool) -> str:
    """A bill's figure, or nothing if none of it has a price."""
    return f"{'at least ' * is_too_low}{dollars(known)}" if known else ""


def amount(report: Report, cost: float) -> str:
    """A cost in the report's unit."""
    return dollars(cost) if report.is_in_dollars else f"{cost:,.0f} token units"


def largest(tokens: Mapping[str, int], tools: int = 6, limit: int = 70) -> dict[str, int]:
    """With the results of all but the largest `tools` put together, and no two labels alike."""
    small = set([name for name in tokens if name.startswith(RESULTS)][tools:])
    shown: Counter[str] = Counter()
    for name, size in tokens.items():
        label = stem = printable(name, limit)
        number = 1
        while label in shown and name != f"{RESULTS}other tools":
            label = f"{stem} ({(number := number + 1)})"
        shown[f"{RESULTS}other tools" if name in small else label] += size
    return dict(shown.most_common())
