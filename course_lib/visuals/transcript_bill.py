"""The parts of a report that are about money: the bill, the misses and the findings."""

import math
from collections import Counter

from course_lib.inspection import Bill, Report
from course_lib.visuals.html import Html, table
from course_lib.visuals.transcript_text import (
    amount,
    counted,
    dollars,
    heading,
    money,
    printable,
    prose,
)


def bill_parts(report: Report) -> list[Html]:
    if not (bill := report.bill):
        return [
            heading("The bill"),
            prose("No usage was read from the file, so all costs are simulated."),
        ]
    usage = bill.usage
    rows = {
        "input, read from the cache": usage.cached_tokens,
        "input, written to the cache": usage.cache_write_tokens,
        "input, neither": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
        "all input": usage.input_tokens,
        "output": usage.output_tokens,
    }
    total = money(bill.dollars.total, bool(bill.undercounts or bill.unpriced))
    requests = counted(bill.requests, "request")
    parts = [
        heading(f"The bill: {total} for {requests}" if total else f"The bill: {requests}"),
        table([{"reported": name, "tokens": tokens} for name, tokens in rows.items()]),
        prose(
            f"{_money(bill)} The input is {bill.input_in_tokens:,.0f} token units, where an "
            "ordinary token costs 1, a cache read 0.1 and a write 1.25."
        ),
    ]
    if bill.undercounts:
        parts.append(prose("This bill is too low. The real one is at least this much, because:"))
        parts += [prose(f"- {printable(reason)}", 2) for reason in bill.undercounts]
    if any(each.agents_elsewhere for each in report.transcripts):
        parts.append(prose("Inspect the whole folder to include the sub-agents' own files."))
    if any(each.unread for each in report.transcripts):
        parts.append(prose("If an entry that was not read reports usage, that is not counted."))
    if report.peak and (step := report.peak[0]).is_measured:
        size, shown = step.request.usage.input_tokens, step.shown + step.transcript.tool_tokens
        hidden = (
            f" The other {size - shown:,} are content that it leaves out or that was not read, "
            "and the error of our estimate."
        )
        parts.append(
            prose(
                f"The largest request had {size:,} tokens, and we estimate {shown:,} from what the "
                f"file shows.{hidden * (size > shown)}"
            )
        )
    if lines := [each.line for found in report.conversations for each in found.compactions]:
        more = "…" * (len(lines) > 10)
        places = ", ".join(map(str, lines[:10]))
        parts.append(prose(f"Compactions: {len(lines):,} (line {places}{more})."))
    return parts


def _money(bill: Bill) -> str:
    unknown = f"No price is known for {printable(', '.join(bill.unpriced))}."
    if bill.cost is None:
        return unknown + " The figure above leaves those requests out." * bool(bill.dollars.total)
    stated = {bool(request.cost) for request in bill.all_requests}
    origins = {True: "the file's own figures", False: "list prices, from genai-prices"}
    spent = bill.dollars
    fees = f", with {dollars(spent.fees)} in fees" * bool(spent.fees)
    tiers = sorted({request.tier for request in bill.all_requests if request.tier})
    return (
        f"Input cost {dollars(spent.input)} and output {dollars(spent.output)}{fees}, by "
        f"{' and '.join(origins[each] for each in sorted(stated, reverse=True))}."
        + f" Tiers other than the standard one: {printable(', '.join(tiers))}."
        * bool(tiers)
    )


def miss_parts(report: Report, most: int, *, quotes: bool = True) -> list[Html]:
    """Without `quotes`, the text that changed in a prompt is not shown."""
    misses = report.misses
    if not misses:
        has_pairs = any(
            step.is_measured or (each.is_series and not step.is_reported)
            for each in report.conversations
            for step in each.steps[:-1]
        )
        return [heading("Cache misses: none")] if has_pairs else []
    extra = math.fsum(report.extra_cost(miss) for miss in misses)
    share = _percent(extra / (report.total or 1))
    simulated = "" if all(miss.step.is_reported for miss in misses) else " (simulated)"
    title = f"{len(misses):,}, which added {amount(report, extra)}, {share} of the cost"
    costliest = sorted(misses, key=lambda miss: -report.extra_cost(miss))[:most]
    rows = [
        {
            "request": miss.number,
            "line": miss.step.request.line,
            "extra cost": amount(report, report.extra_cost(miss)),
            "tokens lost": miss.lost,
            "cause": printable(miss.detail if quotes else miss.summary, 200),
        }
        for miss in sorted(costliest, key=lambda miss: miss.step.request.line)
    ]
    causes = ", ".join(f"{c} {n:,}" for c, n in Counter(m.cause for m in misses).most_common())
    parts = [
        heading(f"Cache misses: {title}{simulated}"),
        prose(f"A miss reads under half of the last prompt from the cache. Causes: {causes}."),
        *_pattern(report),
        table(rows),
    ]
    if len(misses) > most:
        parts.append(prose(f"These are the {most} that cost most. --json lists all the misses."))
    return parts


def _pattern(report: Report) -> list[Html]:
    """What the unexplained misses have in common, if anything."""
    if not (unknown := [miss for miss in report.misses if miss.cause == "unknown"]):
        return []
    after_user = sum(miss.follows_user for miss in unknown)
    # In a plain chat every request follows the user, so that would say nothing.
    if 4 * after_user < 3 * len(unknown) or not any(each.calls for each in report.transcripts):
        return []
    return [
        prose(
            f"Of the unknown, {after_user:,} came right after a message from the user. Check what "
            "the agent changes in its prompt when a turn begins."
        )
    ]


def finding_parts(report: Report) -> list[Html]:
    if not report.findings:
        return []
    parts = [heading(f"What to look at first{' (simulated)' * report.is_simulated}")]
    for number, each in enumerate(report.findings, 1):
        cost = f"{amount(report, each.cost)}, {_percent(each.share)} of the cost"
        line = prose(f"{number}. {each.title}: {cost}")
        parts.append(
            Html(f'<div style="font-weight:600;margin-top:8px">{line.html}</div>', line.text)
        )
        parts += [prose(printable(example, 88), 6) for example in each.examples]
        parts.append(prose(f"{each.advice} See {each.chapter}.", 3))
    return parts


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
