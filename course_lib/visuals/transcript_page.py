"""A report as one web page that needs no other file, no script and no network.

People share such a page, so of the log's text it holds only the names of files and tools, and the
first line of a command.
"""

import math
from collections.abc import Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from course_lib.inspection import Report
from course_lib.inspection.folder import FileSummary
from course_lib.inspection.sources import HIDDEN, RESULTS, UNEXPLAINED
from course_lib.visuals import transcript_tables as tables
from course_lib.visuals.transcript_bill import bill_parts, finding_parts, miss_parts
from course_lib.visuals.transcript_text import amount, largest, money, printable

_MOST_COLUMNS = 600
_MOST_ROWS = 500


def report_page(report: Report) -> str:
    sections = {
        "overview": tables.overview_parts(report, _MOST_ROWS, quotes=False),
        "bill": bill_parts(report),
        "findings": finding_parts(report),
        "misses": miss_parts(report, _MOST_ROWS, quotes=False),
        "tokens": tables.token_parts(report),
        "pairing": tables.pairing_parts(report, _MOST_ROWS),
        "costs": tables.cost_parts(report),
    }
    return _render(
        report.name or "A transcript",
        sections={name: Markup(tables.joined(parts).html) for name, parts in sections.items()},
        figures=_figures(report),
        has_unread=bool(tables.qualifier(report)),
        timeline=_timeline(report),
        peak=_peak(report),
    )


def folder_page(name: str, files: dict[str, FileSummary | str]) -> str:
    parts = tables.folder_parts(files, file_first=True)
    return _render(name, table=Markup(tables.joined(parts).html))


def _render(name: str, **fields: Any) -> str:
    loader = PackageLoader("course_lib.visuals")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return pages.get_template("inspect.html").render(name=printable(name), **fields)


def _figures(report: Report) -> dict[str, str]:
    if not (bill := report.bill):
        return {"estimated tokens": f"{sum(report.tokens.values()):,}"}
    usage = bill.usage
    total = money(bill.dollars.total, bool(bill.undercounts or bill.unpriced))
    return ({"in all": total} if total else {}) | {
        "request" + "s" * (bill.requests != 1): f"{bill.requests:,}",
        "input tokens": f"{usage.input_tokens:,}",
        "read from the cache": f"{usage.cached_tokens / max(usage.input_tokens, 1):.0%}",
        "cache miss" + "es" * (len(bill.misses) != 1): f"{len(bill.misses):,}",
    }


def _timeline(report: Report) -> dict[str, Any] | None:
    steps = report.steps
    if not (highest := max((step.request.usage.input_tokens for step in steps), default=0)):
        return None
    ticks = MaxNLocator(4, integer=True).tick_values(0, highest)
    each = math.ceil(len(steps) / _MOST_COLUMNS)
    return {
        "columns": list(_columns(report, each, float(ticks[-1]))),
        "ticks": [(f"{tick:,.0f}", 100 * tick / ticks[-1]) for tick in ticks],
        "each": each,
        "apart": sum(
            r.usage.input_tokens for t in report.transcripts for r in t.requests if r.reply is None
        ),
        "requests": f"{len(steps):,}",
        "is_reported": all(step.is_reported for step in steps),
    }


def _columns(report: Report, each: int, top: float) -> Iterator[dict[str, Any]]:
    """Where a column stands for several requests, it shows a miss or else the largest."""
    misses = {id(miss.step): miss for miss in report.misses}
    numbered = list(enumerate(report.steps, 1))
    for start in range(0, len(numbered), each):
        group = numbered[start : start + each]
        number, step = max(group, key=lambda p: (id(p[1]) in misses, p[1].request.usage[0]))
        usage, miss = step.request.usage, misses.get(id(step))
        cost = amount(report, report.input_cost(step))
        hint = (
            f"Request {number:,}, line {step.request.line:,}: {usage.input_tokens:,} tokens, "
            f"{usage.cached_tokens:,} cached. Input cost: {cost}."
        )
        yield {
            "size": round(100 * usage.input_tokens / top, 2),
            "cached": round(100 * usage.cached_tokens / max(usage.input_tokens, 1), 2),
            "is_miss": bool(miss),
            "compacted": any(step.compacted for _, step in group),
            "hint": hint + (f" A miss. Cause: {printable(miss.summary)}" if miss else ""),
        }


def _peak(report: Report) -> dict[str, Any] | None:
    if not report.peak or not report.peak[1]:
        return None
    step, found = report.peak
    parts = largest(found, 8, limit=120)
    return {
        "size": f"{step.request.usage.input_tokens:,}",
        "is_reported": step.is_reported,
        "line": step.request.line,
        "parts": [
            {
                "name": name,
                "tokens": f"{tokens:,}",
                "width": round(100 * tokens / max(parts.values()), 2),
                "kind": "result"
                if name.startswith(RESULTS)
                else "unseen" * (name in (HIDDEN, UNEXPLAINED)),
            }
            for name, tokens in parts.items()
        ],
    }
