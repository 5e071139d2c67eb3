"""A report on transcripts as tables: HTML in a notebook, and plain text at a terminal."""

import sys
from collections.abc import Iterable
from typing import Any

from course_lib.formats import Transcript
from course_lib.formats.builder import REFUSED
from course_lib.inspection import Report
from course_lib.inspection.folder import FileSummary
from course_lib.inspection.policies import PolicyCost
from course_lib.locks import LockedError
from course_lib.visuals.html import Html, paragraph, table
from course_lib.visuals.transcript_bill import bill_parts, finding_parts, miss_parts
from course_lib.visuals.transcript_text import (
    counted,
    heading,
    largest,
    money,
    printable,
    prose,
)

MOST_ROWS = 50


def largest_sources(report: Report, tools: int = 6) -> dict[str, int]:
    return largest(report.tokens, tools)


def joined(parts: Iterable[Html]) -> Html:
    found = list(parts)
    # Without this class, a notebook shows the text between two dollar signs as a formula.
    html = f'<div class="mathjax_ignore">{"".join(part.html for part in found)}</div>'
    return Html(html, "\n".join(part.text for part in found))


def report_tables(report: Report, *, every_fault: bool = False) -> Html:
    """All that `course inspect` prints. Long lists are cut short, unless `every_fault` is set."""
    most = sys.maxsize if every_fault else MOST_ROWS
    bill = [*bill_parts(report), *finding_parts(report), *miss_parts(report, MOST_ROWS)]
    rest = [*token_parts(report), *pairing_parts(report, most), *cost_parts(report)]
    return joined([*overview_parts(report, most), *bill, *rest])


def overview_parts(report: Report, most: int = MOST_ROWS, *, quotes: bool = True) -> list[Html]:
    """Without `quotes`, a server's error is left out, since it may repeat text from the request."""
    transcripts = report.transcripts
    rows = [_row(each, report.bill is not None) for each in transcripts[:most]]
    parts = [table(rows), *_more(len(transcripts) - most, "transcripts")]
    if len(report.conversations) < len(transcripts):
        many = counted(len(report.conversations), "conversation")
        parts.append(prose(f"These are {len(transcripts):,} requests of {many}."))
    notes = [
        f"line {each.line}: {REFUSED if note.startswith(REFUSED) and not quotes else note}"
        for each in transcripts
        for note in each.remarks
    ]
    parts += _lines(notes, "notes", most)
    if unread := [line for each in transcripts for line in each.unread]:
        parts.append(heading("Not read, so every estimate below leaves it out"))
        parts += _lines(unread, "unread content", most)
    return parts


def _row(transcript: Transcript, with_usage: bool) -> dict[str, object]:
    row: dict[str, object] = {
        "line": transcript.line,
        "format": transcript.source or transcript.format,
        "messages": len(transcript.items),
        "calls": transcript.calls,
        "tokens": transcript.estimated_tokens,
        "errors": len(transcript.pairing_errors),
    }
    if with_usage:
        row["requests"] = sum(each.covers for each in transcript.requests) or None
        row["input billed"] = sum(each.usage.input_tokens for each in transcript.requests) or None
    return row


def qualifier(report: Report) -> str:
    return ", without what was not read" * any(each.unread for each in report.transcripts)


def token_parts(report: Report) -> list[Html]:
    total = sum(report.tokens.values())
    rows = [
        {"tokens": tokens, "%": round(100 * tokens / total), "source": name}
        for name, tokens in largest_sources(report).items()
    ]
    parts = [heading(f"Where the {total:,} tokens go (estimated{qualifier(report)})"), table(rows)]
    if extra := ", ".join(f"{name} {tokens:,}" for name, tokens in report.uncounted.items()):
        parts.append(prose(f"Not included: {extra}."))
    return parts


def pairing_parts(report: Report, most: int = MOST_ROWS) -> list[Html]:
    errors = [f"line {e.line}: {e}" for each in report.transcripts for e in each.pairing_errors]
    none = "none in what was read" if qualifier(report) else "none"
    return [heading(f"Pairing errors: {len(errors) or none}"), *_lines(errors, "errors", most)]


def cost_parts(report: Report) -> list[Html]:
    try:
        costs = report.costs
    except LockedError as error:
        return [heading("Policies are not compared yet"), prose(str(error))]
    parts = []
    if costs:
        shown = [report.actual, *costs] if report.actual else costs
        title = f"{counted(costs[0].requests, 'request')} with a budget of {report.budget:,}"
        sizes = " Sizes are scaled to the reported ones." * any(s.is_measured for s in report.steps)
        parts += [
            heading(f"The cost of {title} (simulated{qualifier(report)})"),
            table([_cost_row(row, shown[0].cost) for row in shown]),
            prose(
                "The policies have an ideal cache, where a token that is read costs 0.1 and any "
                f"other 1.25.{sizes} 'left short' counts the replies whose calls copied something "
                "that the policy had removed (chapter 16)."
            ),
        ]
    replayed = sum(len(run.steps) for run in report.runs)
    if left := len(report.steps) - replayed:
        parts.append(
            prose(
                f"Not replayed: {counted(left, 'request')}, of {len(report.steps):,}. "
                "Only the start of a long file is replayed, and a request needs a valid message."
            )
        )
    if costs and any(each.pairing_errors for each in report.transcripts):
        parts.append(prose("Calls and results with a pairing error are left out of the replay."))
    return parts


def _cost_row(row: PolicyCost, first: float) -> dict[str, object]:
    short = f"{row.left_short:,} of {row.calls_with_needs:,}" if row.calls_with_needs else None
    return {
        "policy": row.policy,
        "cost (token units)": round(row.cost),
        "left short": short,
        "% of first": round(100 * row.cost / first) if first else None,
        "% cached": int(100 * row.cached_share),
        "largest": row.peak,
        "over budget": row.over_budget,
    }


def folder_parts(files: dict[str, FileSummary | str], *, file_first: bool = False) -> list[Html]:
    """A total, a row for each log, and the cause for each file that is no log."""
    logs = {name: each for name, each in files.items() if isinstance(each, FileSummary)}
    refused = {name: each for name, each in files.items() if isinstance(each, str)}
    rows = [_file_row(printable(name), log, file_first) for name, log in logs.items()]
    parts = [*_folder_total(list(logs.values())), table(rows)] if rows else []
    if refused:
        parts.append(heading(f"Files that cannot be read: {len(refused):,}"))
        causes = (f"{name}: {why.partition(' These can be')[0]}" for name, why in refused.items())
        parts += [prose(printable(cause, 400), 2) for cause in causes]
    return parts


def _bills(log: FileSummary) -> list[dict[str, Any]]:
    return [each["reported"] for each in log.objects if each["reported"]]


def _is_too_low(log: FileSummary) -> bool:
    return bool(log.undercounts) or any(bill["unpriced"] for bill in _bills(log))


def _folder_total(logs: list[FileSummary]) -> list[Html]:
    bills = [bill for log in logs for bill in _bills(log)]
    if not bills:
        return [heading("The bill"), prose("No usage was read from these files.")]
    requests, sent, written = (
        sum(bill[key] for bill in bills) for key in ("requests", "input_tokens", "output_tokens")
    )
    gaps = {
        "are known to leave out some usage": sum(bool(log.undercounts) for log in logs),
        "have a model with no known price": sum(
            any(b["unpriced"] for b in _bills(log)) for log in logs
        ),
        "give no usage": sum(not (_bills(log) or log.copies) for log in logs),
    }
    total = money(sum(log.dollars for log in logs), any(gaps.values()))
    scope = f"{counted(requests, 'request')} in {counted(len(logs), 'file')}"
    notes = [f"{sent:,} input tokens and {written:,} output tokens."]
    if copies := sum(log.copies for log in logs):
        notes.append(f"Copies of requests, which are not counted again: {copies:,}.")
    notes += [f"Files that {gap}: {number:,}." for gap, number in gaps.items() if number]
    return [heading(f"The bill: {total + ' for ' if total else ''}{scope}"), prose(" ".join(notes))]


def _file_row(name: str, log: FileSummary, file_first: bool) -> dict[str, object]:
    """A terminal gets the name last, because names can be long."""
    bills = _bills(log)
    row = {
        "cost": money(log.dollars, _is_too_low(log)) or ("no price" if bills else None),
        "requests": sum(bill["requests"] for bill in bills) if bills or log.copies else None,
        "input billed": sum(bill["input_tokens"] for bill in bills) if bills else None,
        "misses": log.misses if bills or log.misses else None,
        "calls": log.calls,
        "errors": sum(len(each["pairing_errors"]) for each in log.objects),
        "unread": sum(len(each["unread"]) for each in log.objects),
        "format": log.objects[0]["source"],
    }
    return {"file": name, **row} if file_first else {**row, "file": name}


def _lines(lines: list[str], name: str, most: int) -> list[Html]:
    shown = [paragraph("  " + printable(line)) for line in lines[:most]]
    return shown + _more(len(lines) - most, name)


def _more(left: int, name: str) -> list[Html]:
    return [paragraph(f"… and {left:,} more. --json lists all the {name}.")] if left > 0 else []
