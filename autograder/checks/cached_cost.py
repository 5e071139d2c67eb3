"""Exercise 07: the bill under a prefix cache."""

import math
from collections.abc import Iterable
from typing import Any

from autograder.answer import Answer
from autograder.cases import Callback, Case
from autograder.exercise import Checks, Exercise
from course_lib import History, assistant, call, result, system, user

checks = Checks()
exercise = Exercise(
    "07_cached_cost",
    minutes=20,
    given=(
        "CacheBill",
        "History",
        "MessageSize",
        "check_counts",
        "check_messages",
        "message_tokens",
    ),
    fields=("cost", "read", "written"),
    checks=checks,
    revision=2,
    hints=(
        "First write a helper for two requests: how many messages at their start are equal? It "
        "must stop at the first difference, and at the end of the shorter request.",
        "A request may match any earlier request, and not only the last one. Take the longest "
        "match, and add up the sizes of those messages. Only then think about `min_tokens`.",
        "For each request, find its total size and the size of its longest match (0 for the first "
        "request). If the total is below `min_tokens`, it reads 0, writes 0 and costs its total. "
        "Otherwise it reads the match, or 0 if the match is below `min_tokens`, and it writes the "
        "rest. Multiply those two counts by their prices, and add both to the cost.",
    ),
)

# Four letters make one token.
RULES, TASK, OTHER = system("rule" * 100), user("task" * 20), user("else" * 20)
REPLY, MORE = assistant("done" * 10), user("more" * 30)


def bill(requests: list[History], *options: Any, expected: tuple[Any, ...]) -> Case:
    return Case(requests, *options, expected=expected)


FIRST, SECOND = [RULES, TASK], [RULES, TASK, REPLY, MORE]
GROWING = [
    bill([FIRST], 0, expected=(150, [0], [120])),
    bill([FIRST, SECOND], 0, expected=(212, [0, 120], [120, 40])),
    bill([SECOND, FIRST], 0, expected=(212, [0, 120], [160, 0])),
    bill([], 0, expected=(0, [], [])),
    bill([[], FIRST], 0, expected=(150, [0, 0], [0, 120])),
]
EDITED = [
    bill([SECOND, [RULES, OTHER, REPLY, MORE]], 0, expected=(285, [0, 100], [160, 60])),
    bill([SECOND, SECOND[1:]], 0, expected=(275, [0, 0], [160, 60])),
    bill([[TASK], [assistant("task" * 20)]], 0, expected=(50, [0, 0], [20, 20])),
    bill([[call("a"), result("a")], [call("b"), result("b")]], 0, expected=(12.5, [0, 0], [5, 5])),
]
RETURNING = [
    bill([FIRST, [RULES, OTHER], SECOND], 0, expected=(247, [0, 100, 120], [120, 20, 40])),
    bill([FIRST, [OTHER, REPLY], [RULES, REPLY]], 0, expected=(210, [0, 0, 100], [120, 30, 10])),
]
SHORT = [
    bill([FIRST, FIRST], 121, expected=(240, [0, 0], [0, 0])),
    bill([FIRST, FIRST], 120, expected=(162, [0, 120], [120, 0])),
    bill([FIRST, SECOND], 120, expected=(212, [0, 120], [120, 40])),
    bill([FIRST, [RULES, OTHER]], 101, expected=(300, [0, 0], [120, 120])),
    bill([[user("four" * 1_023)]], expected=(1_023, [0], [0])),
    bill([[user("four" * 1_024)]], expected=(1_280, [0], [1_024])),
]
ONE_EACH = Callback.written("size", "message", "return 1")
OPTIONS = [
    bill([FIRST, SECOND], 0, 0, 0, expected=(0, [0, 120], [120, 40])),
    bill([FIRST, SECOND], 0, 0.5, 2, expected=(380, [0, 120], [120, 40])),
    bill([FIRST, SECOND], 3, 0.5, 2, ONE_EACH, expected=(10, [0, 0], [0, 4])),
    bill([FIRST, SECOND], 0, 0.5, 2, ONE_EACH, expected=(9, [0, 2], [2, 2])),
]


def expect_bill(answer: Answer, cases: Iterable[Case], why: str) -> None:
    """Floats that are added in another order differ a little, so the cost need only be close."""

    def judge(case: Case) -> None:
        yours, expected = answer.result(case), case.expected
        for place in (1, 2):
            if yours[place] != expected[place]:
                about = exercise.fields[place]
                answer.fail(case, why, about, yours=yours[place], expected=expected[place])
        if not isinstance(yours[0], int | float) or not math.isclose(yours[0], expected[0]):
            prices = "The counts are right. Price each kind of token, and do not round the sum."
            answer.fail(case, prices, "cost", yours=yours[0], expected=expected[0])

    answer.each(cases, judge)


@checks.rule(0.5, "reads what was sent before, and writes the rest")
def growing(answer: Answer) -> None:
    expect_bill(answer, GROWING, "A request reads the start that an earlier request also had.")
    answer.expect_input_unchanged(GROWING)


@checks.rule(0.75, "matches from the start, against any earlier request")
def matching(answer: Answer) -> None:
    why = "The match ends at the first message that differs in any way, whatever follows it."
    expect_bill(answer, EDITED, why)
    why = "Use the one earlier request that shares the longest start. It may not be the last one."
    expect_bill(answer, RETURNING, why)


@checks.rule(0.75, "follows min_tokens, the prices and size")
def options(answer: Answer) -> None:
    why = "The cache ignores a request, and a match, that is below min_tokens (1,024 by default)."
    expect_bill(answer, SHORT, why)
    expect_bill(answer, OPTIONS, "Use the prices that you are given, and measure with `size`.")
