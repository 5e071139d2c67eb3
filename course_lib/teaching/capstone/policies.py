"""The course's techniques, each by itself, as capstone policies."""

from course_lib.engine.engine import ContextEngine
from course_lib.messages.pairing import split_groups
from course_lib.messages.types import History
from course_lib.teaching.capstone.scoring import must_stay_whole
from course_lib.teaching.referee import BudgetPolicy, as_budget_policy
from course_lib.techniques.compaction import compact_history, extract_summary
from course_lib.techniques.masking import mask_tool_results
from course_lib.techniques.tokens import count_tokens
from course_lib.techniques.truncation import squeeze, truncate
from course_lib.techniques.window import fit_to_budget, trim_history


def do_nothing(messages: History, budget: int) -> History:
    return messages


def drop_everything(messages: History, budget: int) -> History:
    """The least that is accepted: the opening, and the newest group cut as short as it may be."""
    newest = split_groups(messages)[-1]
    return messages[:2] + (newest if must_stay_whole(newest, budget) else squeeze(newest, 0))


def only_truncate(messages: History, budget: int) -> History:
    return [
        {**m, "content": truncate(m["content"], 800)} if m["role"] == "tool" else m
        for m in messages
    ]


def only_trim(messages: History, budget: int) -> History:
    return trim_history(messages, 12).messages


def only_mask(messages: History, budget: int) -> History:
    return mask_tool_results(messages, 3).messages


def only_compact(messages: History, budget: int) -> History:
    threshold = max(int(0.8 * budget) - count_tokens(messages[:2]), 0)
    return messages[:2] + compact_history(messages[2:], threshold, extract_summary).messages


def only_fit(messages: History, budget: int) -> History:
    return fit_to_budget(messages, budget).messages


COURSE_POLICIES: dict[str, BudgetPolicy] = {
    "do nothing": do_nothing,
    "drop everything": drop_everything,
    "truncate": only_truncate,
    "trim": only_trim,
    "mask": only_mask,
    "compact": only_compact,
    "fit_to_budget": only_fit,
    "ContextEngine": as_budget_policy(ContextEngine),
}
