"""The message strip: histories drawn one above another, with every broken pair marked."""

import math
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from html import escape
from itertools import pairwise
from typing import NamedTuple

from course_lib.messages.labels import kind_of, label_of
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message
from course_lib.visuals.html import Html, with_credit
from course_lib.visuals.palette import KIND_COLOURS, VERMILION

_FAULTS = {
    "orphan": "result({}) is an orphan: its call is missing",
    "duplicate": "result({}) appears twice",
    "unanswered": "call {} has no result",
}
# In pixels: a notebook's output area on a laptop, one letter of a label, and the box around it.
_PAGE, _LETTER, _BOX = 840, 7.3, 17


class _Row(NamedTuple):
    name: str
    cells: dict[int, tuple[Message, bool]]  # by column: the message, and whether it is at fault
    note: str


def strip(rows: History | Mapping[str, History], *, mark_faults: bool = True) -> Html:
    """Draw one history, or several by name. Each message stands under its place in the first."""
    histories = rows if isinstance(rows, Mapping) else {"": rows}
    record = next(iter(histories.values()), [])
    laid_out = [_lay_out(name, record, history, mark_faults) for name, history in histories.items()]
    columns = range(max((max(row.cells, default=-1) + 1 for row in laid_out), default=0))
    html = "".join(_as_html(laid_out, band) for band in _bands(laid_out, columns))
    return with_credit(Html(html, _as_text(laid_out, columns)))


def _lay_out(name: str, record: History, view: History, mark_faults: bool) -> _Row:
    errors = pairing_errors(view) if mark_faults else []
    at_fault = {error.position for error in errors}
    cells = {
        column: (view[position], position in at_fault)
        for position, column in enumerate(_columns(record, view))
    }
    faults = [_FAULTS[error.kind].format(error.call_id) for error in errors]
    more = f", and {len(faults) - 1} more" if len(faults) > 1 else ""
    return _Row(name, cells, f"← {faults[0]}{more}" if faults else "")


def _columns(record: History, view: History) -> Iterator[int]:
    """A rising column for each message of the view: its place in the record, where it has one."""
    if view is record:
        yield from range(len(view))
        return
    matcher = SequenceMatcher(None, _keys(record), _keys(view), autojunk=False)
    places = {b + i: a + i for a, b, size in matcher.get_matching_blocks() for i in range(size)}
    same_object: dict[int, list[int]] = {}  # A list, since `[message] * 3` is one object thrice.
    for column, message in enumerate(record):
        same_object.setdefault(id(message), []).append(column)
    column = -1
    for position, message in enumerate(view):
        options = same_object.get(id(message), [places.get(position, 0)])
        column = next((option for option in options if option > column), column + 1)
        yield column


def _keys(messages: History) -> list[tuple[str, str]]:
    # The start of the text is enough to tell messages apart, and it survives truncation.
    return [(label_of(message), text_of(message)[:24]) for message in messages]


def _as_text(rows: list[_Row], columns: range) -> str:
    grid = [
        [row.name, *(label_of(row.cells[c][0]) if c in row.cells else "" for c in columns)]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = []
    for row, labels in zip(rows, grid, strict=True):
        padded = [label.ljust(width) for label, width in zip(labels, widths, strict=True) if width]
        lines.append("  ".join([*padded, row.note]).rstrip())
    return "\n".join(lines)


def _bands(rows: list[_Row], columns: range) -> list[range]:
    """The columns in as few runs as fit the page, of about equal width."""
    room = max(_PAGE - _BOX - _LETTER * max((len(row.name) for row in rows), default=0), _PAGE / 2)
    widths = [
        _BOX
        + _LETTER * max((len(label_of(r.cells[c][0])) for r in rows if c in r.cells), default=1)
        for c in columns
    ]
    share = sum(widths) / max(math.ceil(sum(widths) / room), 1)
    starts, used = [0], 0.0
    for column, width in enumerate(widths):
        if used and (used >= share or used + width > room):
            starts.append(column)
            used = 0
        used += width
    return [range(start, stop) for start, stop in pairwise([*starts, len(columns)])]


def _as_html(rows: list[_Row], columns: range) -> str:
    pad = "padding:2px;border:0;text-align:left;white-space:nowrap"
    lines = []
    for row in rows:
        chips = (_chip(*row.cells[c]) if c in row.cells else _GAP for c in columns)
        cells = "".join(f'<td style="{pad}">{chip}</td>' for chip in chips)
        label = escape(row.name) + (" …" if columns.start else "")
        name = f'<th style="{pad};padding-right:8px">{label}</th>' if label else ""
        lines.append(f'<tr style="background:none">{name}{cells}</tr>')
        if next((c for c, (_, at_fault) in row.cells.items() if at_fault), -1) in columns:
            note = escape(row.note.replace("←", "✗", 1))
            lines.append(
                f'<tr style="background:none">{"<td></td>" if name else ""}'
                f'<td colspan="{len(columns)}" style="{pad};color:{VERMILION}">{note}</td></tr>'
            )
    return (
        '<div style="overflow-x:auto"><table style="margin:4px 0;width:auto;table-layout:auto;'
        f'border-collapse:collapse;font-size:12px;line-height:1.5">{"".join(lines)}</table></div>'
    )


_GAP = '<div style="text-align:center;opacity:.7">•</div>'


def _chip(message: Message, at_fault: bool) -> str:
    colour = KIND_COLOURS[kind_of(message)]
    border = f"2px dashed {VERMILION}" if at_fault else f"1px solid {colour}"
    return (
        f'<div title="{escape(text_of(message)[:200])}" style="padding:2px 5px;border-radius:4px;'
        f'text-align:center;font-family:monospace;background:{colour}33;border:{border}">'
        f"{escape(label_of(message))}</div>"
    )
