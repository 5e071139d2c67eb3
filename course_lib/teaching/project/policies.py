"""The policies that the final project is measured against."""

from course_lib.engine.engine import ContextEngine
from course_lib.messages.builders import user
from course_lib.messages.labels import COMPACTED
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.teaching.referee import BudgetPolicy, as_budget_policy
from course_lib.techniques.final_project import recent_words
from course_lib.techniques.needs import readable_text
from course_lib.techniques.passages import whole_names
from course_lib.techniques.tokens import count_tokens, estimate_tokens
from course_lib.techniques.truncation import squeeze
from course_lib.techniques.window import fit_to_budget


def cut_to(share: float) -> BudgetPolicy:
    """When the request is full, keep only `share` of the room that the opening leaves."""

    def policy(messages: History, budget: int) -> History:
        if count_tokens(messages) <= budget:
            return messages
        fixed = count_tokens(messages[:2])
        newest = split_groups(messages)[-1]
        short = squeeze(newest, int(share * (budget - fixed)))
        limit = max(int(share * (budget - fixed)), count_tokens(short))
        return fit_to_budget(messages[: -len(newest)] + short, fixed + limit).messages

    return policy


halving = cut_to(0.5)


def window_with_names(window_share: float = 0.35, names_share: float = 0.15) -> BudgetPolicy:
    """A window that also keeps the recent words, and a bare list of the newest names that it lost.

    Both shares are of the room that the opening leaves.
    """

    def policy(messages: History, budget: int) -> History:
        if count_tokens(messages) <= budget:
            return messages
        opening, rest = messages[:2], messages[2:]
        window = cut_to(window_share)(messages, budget)[2:]
        in_window = set(map(text_of, window))
        words = [m for m in recent_words(rest, budget) if text_of(m) not in in_window]

        shown = "\n".join(map(readable_text, words + window))
        free = budget - count_tokens([*opening, user(COMPACTED), *words, *window])
        room, listed = min(names_share * (budget - count_tokens(opening)), free), []
        names = [name for message in rest for name in whole_names(readable_text(message))]
        for name in dict.fromkeys(reversed(names)):
            if name not in shown and (size := estimate_tokens(name + " ")) <= room:
                listed.append(name)
                room -= size
        return [*opening, user(COMPACTED + " ".join(reversed(listed))), *words, *window]

    return policy


def course_policies() -> dict[str, BudgetPolicy]:
    return {
        "always full": cut_to(1),
        "cut to 3/4": cut_to(0.75),
        "halving": halving,
        "cut to 1/4": cut_to(0.25),
        "window + names": window_with_names(),
        "ContextEngine": as_budget_policy(ContextEngine),
    }
