"""Running the additions, and holding each to the room that it asked for."""

from typing import Any

from course_lib.engine.addition import Addition, Request
from course_lib.engine.compactor import Compactor
from course_lib.engine.draft import Draft
from course_lib.engine.policy import StageReport
from course_lib.engine.room import Plan
from course_lib.engine.stage import stage_name
from course_lib.messages.pairing import common_prefix, pairing_errors
from course_lib.messages.read import copy_of
from course_lib.messages.types import History


def plan_additions(
    additions: list[Addition], draft: Draft, kept: dict[str, dict[str, Any]], budget: int
) -> list[Plan]:
    """Ask each addition how much room it needs."""
    asked = next(iter(draft.latest_request()), None) if additions else None
    plans: list[Plan] = []
    for number, addition in enumerate(additions):
        name = f"{number} {stage_name(addition)}"
        question, turn = (copy_of(asked.original), asked.position) if asked else (None, None)
        request = Request(budget, question, turn, draft.count, copy_of(kept.get(name, {})))
        plans.append(Plan(name, addition, request, addition.room(request)))
    return plans


def with_additions(
    job: Compactor, plans: list[Plan], fitting: list[Plan], overhead: int, compacted: bool
) -> tuple[History, int]:
    """The request, and the tokens that the additions have put into it."""
    draft, added = job.draft, 0
    messages = draft.messages
    for plan in plans:
        request, before, grown = plan.request, messages, 0
        request.tokens, request.compacted = draft.tokens + overhead, compacted
        if any(plan is one for one in fitting):
            proposal = plan.addition.add(copy_of(before), request)
            errors = pairing_errors(proposal)
            proposal, grown = _measured(draft, before, proposal)
            if errors or grown > plan.tokens:
                fault = errors[0] if errors else f"it asked for {plan.tokens:,} and used {grown:,}"
                request.notes.append(f"ignored, because {fault}")
                grown = 0
            else:
                messages = proposal
        if request.notes:
            size = draft.tokens + added
            sizes = (size, size + grown, len(before), len(messages))
            note = "; ".join(request.notes)
            job.report.append(StageReport(stage_name(plan.addition), *sizes, note))
        added += grown
    return messages, added


def _measured(draft: Draft, before: History, after: History) -> tuple[History, int]:
    """`after`, sharing the ends that did not change, and by how many tokens it has grown."""
    head = common_prefix(before, after)
    tail = common_prefix(before[head:][::-1], after[head:][::-1])
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    grown = sum(map(draft.count, new)) - sum(map(draft.count, old))
    return before[:head] + copy_of(new) + before[len(before) - tail :], grown
