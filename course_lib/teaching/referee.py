"""The rules that every request must keep in the capstone and in the final project.

A policy has one of two forms. The library's policies take the whole record. The policies that you
write for chapters 15 and 18 take their own last request plus what is new, and a budget.
"""

from collections.abc import Callable
from typing import NamedTuple

from course_lib.engine.policy import Policy, view_of
from course_lib.messages.pairing import pairing_errors, split_groups
from course_lib.messages.read import call_name, calls_of, copy_of
from course_lib.messages.types import History
from course_lib.messages.validation import ContextOverflowError, MessageError
from course_lib.techniques.tokens import message_tokens

BudgetPolicy = Callable[[History, int], History]
# Given a request and the messages that are new in it, says what is wrong, or returns "".
Rule = Callable[[History, History], str]


def as_budget_policy(make_policy: Callable[[int], Policy]) -> BudgetPolicy:
    """Let a policy of the record take part, as in `as_budget_policy(ContextEngine)`.

    The result keeps the record itself. When it is given messages that do not start with its last
    request, or another budget, a new run has begun, and it calls `make_policy(budget)` again.
    """
    policy: Policy | None = None
    record: History = []
    last_request: History = []
    last_budget = 0

    def budget_policy(messages: History, budget: int) -> History:
        nonlocal policy, record, last_request, last_budget
        goes_on = budget == last_budget and messages[: len(last_request)] == last_request
        if policy is None or not goes_on:
            policy, record, last_request, last_budget = make_policy(budget), [], [], budget
        record = record + messages[len(last_request) :]
        try:
            last_request = list(view_of(policy(record)))
        except Exception:
            policy = None  # There is no last request to go on from.
            raise
        return list(last_request)

    return budget_policy


class Refusal(NamedTuple):
    """`position` is the length of the record when the request was made."""

    position: int
    why: str


class RefusedError(Exception):
    """The text says which request was refused, and why."""


class Referee:
    """Runs a budget policy for one conversation, and refuses each request that breaks a rule.

    A referee is a policy of the record, so `replay` and `Player` can count its requests. The
    record must open with a system prompt and a task. After a refusal the agent starts again from
    those two, unless `stop_if_refused` asks for a RefusedError.
    """

    def __init__(
        self,
        policy: BudgetPolicy,
        budget: int,
        *,
        extra_rule: Rule = lambda request, new: "",
        stop_if_refused: bool = False,
    ) -> None:
        self.policy, self.budget = policy, budget
        self.extra_rule, self.stop_if_refused = extra_rule, stop_if_refused
        self.refused: list[Refusal] = []
        self._request: History = []
        self._seen = 2

    def __call__(self, record: History) -> History:
        opening, new = record[:2], record[self._seen :]
        last_request = self._request or opening
        if not new:
            return last_request
        try:
            # The policy gets a copy, so it cannot change the record that it is judged against.
            request = self.policy(copy_of(last_request + new), self.budget)
            why = self._fault(request, opening, new) or self.extra_rule(request, new)
        except ContextOverflowError as error:
            why = f"the policy gave up: {error}"
        if why:
            self.refused.append(Refusal(len(record), why))
            if self.stop_if_refused:
                raise RefusedError(f"before message {len(record)}: {why}.")
        self._request, self._seen = opening if why else request, len(record)
        return self._request

    def _fault(self, request: History, opening: History, new: History) -> str:
        if not isinstance(request, list):
            return f"a request must be a list of messages, not {type(request).__name__}"
        try:
            errors = pairing_errors(request)
        except MessageError as error:
            return str(error)[:300]
        if errors:
            return str(errors[0])[:300]
        if request[:2] != opening:
            return "the request does not open with the system prompt and the task, unchanged"
        newest = split_groups(new)[-1]
        if _outline(request[2:][-len(newest) :]) != _outline(newest):
            return "the request does not end with the newest group"
        if (size := sum(map(message_tokens, request))) > self.budget:
            return f"the request has {size:,} tokens, over the budget of {self.budget:,}"
        return ""


def _outline(group: History) -> list[object]:
    """What must stay of the newest group. Its texts and its arguments may be shortened."""
    return [(m["role"], [(call["id"], call_name(call)) for call in calls_of(m)]) for m in group]
