"""The policies that the final project is measured against. None protects the user's words."""

from course_lib.engine.engine import ContextEngine
from course_lib.messages.builders import user
from course_lib.messages.labels import COMPACTED
from course_lib.messages.pairing import split_groups
from course_lib.messages.types import History
from course_lib.teaching.capstone.scoring import BudgetPolicy
from course_lib.techniques.needs import names_in, readable_text
from course_lib.techniques.tokens import count_tokens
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


def halving_with_names(messages: History, budget: int) -> History:
    """Halving, and a bare list of the names that it dropped. The oldest names go first."""
    kept = halving(messages, budget)
    if kept == messages:
        return kept
    shown = set(names_in("\n".join(map(readable_text, kept))))
    names = dict.fromkeys(reversed(names_in("\n".join(map(readable_text, messages)))))
    listed = " ".join(name for name in names if name not in shown)
    length = max(budget - count_tokens(kept[:2]), 0)  # In characters, so a quarter of the room.
    oldest_first = " ".join(reversed(listed[:length].split()))
    return [*kept[:2], user(COMPACTED + oldest_first), *kept[2:]]


class EnginePolicy:
    """The default engine. It needs the whole record, so this keeps one for each run."""

    def __init__(self) -> None:
        self._engine: ContextEngine | None = None
        self._record: History = []
        self._last: History = []

    def __call__(self, messages: History, budget: int) -> History:
        if self._engine is None or messages[: len(self._last)] != self._last:
            self._engine, self._record, self._last = ContextEngine(budget), [], []
        self._record = self._record + messages[len(self._last) :]
        self._last = self._engine.prepare(self._record).messages
        return self._last


def course_policies() -> dict[str, BudgetPolicy]:
    return {
        "always full": cut_to(1),
        "cut to 3/4": cut_to(0.75),
        "halving": halving,
        "cut to 1/4": cut_to(0.25),
        "halving + names": halving_with_names,
        "ContextEngine": EnginePolicy(),
    }
