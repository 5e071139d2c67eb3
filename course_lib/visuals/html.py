"""Output that is HTML in a notebook and plain text elsewhere."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from course_lib.visuals.credit import current_credit


@dataclass(frozen=True)
class Html:
    """Colours are translucent and text inherits its colour, so that both themes work."""

    html: str
    text: str

    def __add__(self, other: "Html") -> "Html":
        return Html(self.html + other.html, f"{self.text}\n{other.text}")

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def paragraph(text: str) -> Html:
    return Html(f'<p style="margin:4px 0;white-space:pre-wrap">{escape(text)}</p>', text)


def with_credit(picture: Html) -> Html:
    """Add a line that says whose code is in use, once any of the learner's has been."""
    credit = current_credit()
    if credit is None or not (credit.yours or credit.replaced):
        return picture
    line = f'<p style="margin:2px 0;font-size:11px;opacity:.7">{escape(str(credit))}</p>'
    return picture + Html(line, str(credit))


def image_tag(png_in_base64: str, alt: str, width: int) -> str:
    return (
        f'<img src="data:image/png;base64,{png_in_base64}" alt="{escape(alt)}" '
        f'width="{width}" style="max-width:100%">'
    )


def table(rows: Sequence[Mapping[str, object]]) -> Html:
    """A table whose columns are the first row's keys. Numbers are aligned to the right."""
    names = list(rows[0]) if rows else []
    cells = [names, *([_cell(row[name]) for name in names] for row in rows)]
    numeric = [any(_is_number(row[name]) for row in rows) for name in names]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    html, lines = [], []
    for number, row in enumerate(cells):
        tag = "td" if number else "th"
        columns = list(zip(row, numeric, widths, strict=True))
        lines.append("  ".join(c.rjust(w) if right else c.ljust(w) for c, right, w in columns))
        tagged = (
            f'<{tag} style="text-align:{"right" if right else "left"}">{escape(c)}</{tag}>'
            for c, right, _ in columns
        )
        html.append(f"<tr>{''.join(tagged)}</tr>")
    drawn = Html(
        f"<table><thead>{html[0]}</thead><tbody>{''.join(html[1:])}</tbody></table>",
        "\n".join(line.rstrip() for line in lines),
    )
    return with_credit(drawn)


def _is_number(value: object) -> bool:
    is_percentage = isinstance(value, str) and re.fullmatch(r"[-+−]?[\d.,]+%", value)
    return type(value) in (int, float) or bool(is_percentage)


def _cell(value: object) -> str:
    if type(value) is int:
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.2f}"
    return "–" if value is None else str(value)
