"""Hidden checks for exercise 07, the bill under a prefix cache."""

from functools import cache
from typing import Any, NamedTuple

from autograder.answer import Answer
from autograder.cases import Callback, Case
from autograder.checks.cached_cost import OPTIONS, RETURNING, expect_bill
from autograder.exercise import Checks
from autograder.generated import Draw, Recipe, generate
from autograder.hidden import recipes
from course_lib import History, Message, assistant, cached_cost, count_tokens, user

checks = Checks()
BY_ROLE = Callback.written("size", "message", "return len(message['role'])")


class Cases(NamedTuple):
    growing: list[Case]
    edited: list[Case]
    branching: list[Case]
    minimum: list[Case]
    options: list[Case]


def piece(draw: Draw) -> History:
    """There are few texts, so equal messages recur, and so do different ones of equal size."""
    plain = draw.pick(user, assistant)(draw.pick("left", "west", "long" * 5, "北京"))
    return recipes.group(draw) if draw.one_in(3) else [plain]


def near_miss(draw: Draw, message: Message) -> Message:
    """It differs in one field, which may leave its text and its size as they were."""
    if calls := message.get("tool_calls"):
        function = {**calls[0]["function"], "arguments": '{"n": 1}'}
        return {**message, "tool_calls": [{**calls[0], "function": function}, *calls[1:]]}
    role = "user" if message["role"] == "assistant" else "assistant"
    other = {"tool_call_id": "zz"} if message["role"] == "tool" else {"role": role}
    return message | draw.pick({"content": "edit"}, other, {"name": "edited"})


def series(draw: Draw, edits: bool, branches: bool) -> list[History]:
    requests = [[message for one in draw.some(piece, 1, 3) for message in one]]

    def follow(step: Draw) -> None:
        request = list(step.pick(*reversed(requests)) if branches else requests[-1])
        if edits and request:
            at = step.number(0, len(request) - 1)
            changed = [near_miss(step, request[at]), *request[at + 1 :]]
            request[at:] = step.pick(request[at:], changed, changed, request[at + 1 :], [])
        requests.append(request + [m for one in step.some(piece, 0, 1) for m in one])

    draw.some(follow, 2 if branches else 1, 5)
    return requests


def near_the_minimum(draw: Draw) -> list[Any]:
    requests = series(draw, True, True)
    start = draw.pick(*requests)[: draw.number(1, 6)]
    return [requests, max(count_tokens(start) + draw.pick(0, 1, -1), 0)]


def with_options(draw: Draw) -> list[Any]:
    prices = [draw.pick(0.5, 0, 0.025, 1), draw.pick(2, 1, 0, 1.375)]
    size = [BY_ROLE] if draw.one_in(2) else []
    return [series(draw, True, False)[:3], draw.pick(0, 8, 20), *prices, *size]


@cache
def cases(seed: str) -> Cases:
    def made(recipe: Recipe, count: int) -> list[Case]:
        return generate(cached_cost, recipe, seed, count)

    sizes = [[user("size" * tokens)] for tokens in (1_023, 1_024, 1_025)]
    defaults = [Case.solved_by(cached_cost, [one, [*one, user("more")], one]) for one in sizes]
    corners = [Case.solved_by(cached_cost, [[]] * count, 0) for count in (0, 2)]
    reordered = Case.solved_by(
        cached_cost, [[user("same")], [{"content": "same", "role": "user"}]], 0
    )
    rules, task, other = user("rule" * 300), user("task"), user("else")
    # The difference is at the end of a long text, or after many messages.
    late = [
        [[rules], [user("rule" * 299 + "edit")]],
        [[*[task] * 30, one] for one in (task, other)],
    ]
    late.append([[task], [task, *[other] * 30]])
    # The match is with a request from long ago, or from before an empty one.
    distant = [[[rules], [task, task], *[[other]] * count, [task, task]] for count in (4, 12, 70)]
    distant.append([[task], [], [task]])
    exact = Case.solved_by(cached_cost, [[task], [task, other]], 0, 1 / 3, 8 / 7)

    def solved(examples: list[list[History]]) -> list[Case]:
        return [Case.solved_by(cached_cost, requests, 0) for requests in examples]

    return Cases(
        made(lambda draw: [series(draw, False, False), 0], 8) + corners,
        made(lambda draw: [series(draw, True, False)[:2], 0], 30) + [reordered, *solved(late)],
        made(lambda draw: [series(draw, True, True), 0], 25) + RETURNING + solved(distant),
        made(near_the_minimum, 25) + defaults,
        made(with_options, 10) + [*OPTIONS, exact],
    )


@checks.rule(2, "prices a history that only grows")
def growing(answer: Answer) -> None:
    why = "Each request reads all of the one before it, and writes what is new."
    expect_bill(answer, cases(answer.seed).growing, why)


@checks.rule(2, "ends the match at the first difference")
def edited(answer: Answer) -> None:
    why = "Compare whole messages with ==. Nothing after the first difference is read."
    expect_bill(answer, cases(answer.seed).edited, why)


@checks.rule(1.5, "finds the longest match among all earlier requests")
def branching(answer: Answer) -> None:
    why = "The cache keeps every earlier request, and a match lies within one of them."
    expect_bill(answer, cases(answer.seed).branching, why)


@checks.rule(1.25, "ignores a request or a match below min_tokens")
def minimum(answer: Answer) -> None:
    why = "The limit holds for the match and for the whole request. Exactly min_tokens is enough."
    expect_bill(answer, cases(answer.seed).minimum, why)


@checks.rule(1, "uses the prices and the size function that it is given")
def options(answer: Answer) -> None:
    why = "Every count comes from `size`. A price may be 0."
    expect_bill(answer, cases(answer.seed).options, why)


@checks.rule(0.25, "leaves its input unchanged")
def unchanged(answer: Answer) -> None:
    def counts(case: Case) -> bool:
        return bool(answer.result(case, "written"))

    c = cases(answer.seed)
    answer.require_effort(c.edited, counts, "counts what each request writes")
    answer.expect_input_unchanged(c.growing + c.edited + c.branching)
