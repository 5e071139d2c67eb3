"""Hidden checks for exercise 08, the engine's step."""

from functools import cache
from random import Random
from typing import Any, NamedTuple

from autograder.answer import Answer
from autograder.cases import Callback, Case
from autograder.checks import next_view as visible
from autograder.exercise import Checks
from autograder.generated import Draw, Recipe, generate
from autograder.hidden import recipes
from course_lib import History, cached_cost, call, count_tokens, next_view, result, system, user

checks = Checks()
ROUNDS, TRIGGER, TARGET = 24, 400, 180
ALLOWANCE = 1.05

TO_TARGET = Callback.written(
    "drop_to_target",
    "messages, target",
    "from course_lib import count_tokens, split_groups\n"
    "    groups = split_groups(messages)\n"
    "    while len(groups) > 2 and count_tokens(sum(groups, [])) > target:\n"
    "        del groups[1]\n"
    "    return sum(groups, [])",
)
WITH_OVERHEAD = Callback.written("size", "messages", "return len(messages) + 3")
SAFE = (visible.CLEAR, TO_TARGET, visible.stage("keep_all", "messages"), visible.NOTE)
RISKY = (
    visible.CARELESS,
    visible.SILENT,
    visible.stage("drop_the_last", "messages[:-1]"),
    visible.stage("drop_calls", "[m for m in messages if not m.get('tool_calls')]"),
    visible.stage("repeat_the_last", "messages + messages[-1:]"),
    visible.stage("reverse", "messages[::-1]"),
)


class Cases(NamedTuple):
    roomy: list[Case]
    full: list[Case]
    risky: list[Case]
    measured: list[Case]


def parts(draw: Draw) -> tuple[History, History]:
    """The view is never empty of calls, so that the stages have something to cut."""
    middle = [call("z"), result("z", "data" * draw.number(5, 30))]
    view = [*recipes.history(draw, 2), *middle]
    return view, [message for group in draw.some(recipes.group, 0, 2) for message in group]


def roomy(draw: Draw) -> list[Any]:
    view, new = parts(draw)
    view = draw.pick(view, view, view, [])
    trigger = count_tokens(view + new) + draw.pick(0, 0, 1, 50)
    return [view, new, [visible.CLEAR, visible.NOTE], trigger, draw.number(0, trigger)]


def full(draw: Draw, choices: tuple[Callback, ...]) -> list[Any]:
    view, new = parts(draw)
    stages = draw.some(lambda d: d.pick(*choices), 1, 4)
    trigger = count_tokens(view + new) - draw.pick(1, 1, 2, 5)
    # Often the first stage lands on the target, or just beside it.
    after = count_tokens(stages[0].function(view + new, trigger))
    target = draw.pick(0, after, after - 1, after + 1, trigger // 2, trigger)
    return [view, new, stages, trigger, max(0, min(target, trigger))]


def measured(draw: Draw) -> list[Any]:
    view, new = parts(draw)
    size = draw.pick(visible.MESSAGES, WITH_OVERHEAD)
    trigger = size.function(view + new) - draw.pick(1, 0)
    stages = draw.some(lambda d: d.pick(visible.CLEAR, TO_TARGET, visible.NOTE), 2, 3)
    return [view, new, stages, trigger, draw.number(0, trigger), size]


@cache
def cases(seed: str) -> Cases:
    def made(recipe: Recipe, count: int) -> list[Case]:
        return generate(next_view, recipe, seed, count)

    cut = made(lambda draw: full(draw, (*SAFE, *SAFE, visible.EMPTY)), 25)
    risky = made(lambda draw: full(draw, RISKY + SAFE[:2]), 25)
    cut += [Case.solved_by(next_view, *case.args) for case in visible.FULL + visible.ODD]
    risky += [Case.solved_by(next_view, *case.args) for case in visible.BROKEN]
    rules, task, nothing = system("rule" * 30), user("task" * 30), SAFE[2]
    drop_first = visible.stage("drop_the_first", "messages[1:]")
    cut += [
        Case.solved_by(next_view, [], [task], [drop_first], 10, 5),
        Case.solved_by(next_view, [rules], [task], [drop_first], 50, 40),
        Case.solved_by(next_view, [rules], [task], [drop_first, drop_first], 0, 0),
        Case.solved_by(next_view, [rules], [task], [*[nothing] * 11, drop_first], 50, 40),
    ]
    said_twice = Case.solved_by(next_view, [rules, task], [task], [drop_first], 500, 400)
    return Cases([*made(roomy, 10), said_twice], cut, risky, made(measured, 20) + visible.MEASURED)


@cache
def long_run(seed: str) -> tuple[list[Case], float]:
    """The steps of a whole run as the library takes them, and what its requests cost."""
    rng, view, steps = Random(f"long run {seed}"), [system("rule" * 30)], []
    for number in range(ROUNDS):
        new = [call(f"c{number}"), result(f"c{number}", "data" * rng.randint(25, 45))]
        new = new if number else [user("Read every file.")]
        steps.append(Case.solved_by(next_view, view, new, [TO_TARGET], TRIGGER, TARGET))
        view = steps[-1].expected
    return steps, cached_cost([step.expected for step in steps], 0).cost


def require_cutting(answer: Answer) -> None:
    def cuts(case: Case) -> bool:
        view = answer.history(case)
        return case.args[1][-1] in view and len(view) < len(case.args[0] + case.args[1])

    over = [step for step in long_run(answer.seed)[0] if step.calls]
    answer.require_effort(over, cuts, "runs the stages on a view that is over the trigger")


@checks.rule(4, "never lets a stage separate a call from its result")
def pairing(answer: Answer) -> None:
    require_cutting(answer)
    answer.expect_paired(cases(answer.seed).risky)


@checks.rule(1.5, "keeps a long run cheap under a prefix cache")
def cheap(answer: Answer) -> None:
    require_cutting(answer)
    steps, best = long_run(answer.seed)
    views: list[History] = []
    strayed = None
    for step in steps:
        own = Case(views[-1], *step.args[1:], expected=step.expected) if strayed else step
        views.append(answer.history(own))
        if not strayed and views[-1] != step.expected:
            strayed = step
        if count_tokens(views[-1]) > TRIGGER:
            answer.fail(own, "This view is over the trigger, and the stage could have cut it.")
    if strayed and (cost := cached_cost(views, 0).cost) > ALLOWANCE * best:
        why = (
            f"Over {ROUNDS} rounds your views cost {cost:,.0f}, and the task's rules cost "
            f"{best:,.0f}. Each cut spoils the cache, so cut seldom and cut deep. This is the "
            "first round in which you did something else."
        )
        answer.fail(strayed, why, yours=answer.history(strayed), expected=strayed.expected)


@checks.rule(0.5, "calls no stage until the size passes the trigger")
def appends(answer: Answer) -> None:
    require_cutting(answer)
    why = "At the trigger or below it, the result is the view plus the new messages."
    answer.expect(cases(answer.seed).roomy, why=why)
    answer.expect_calls(cases(answer.seed).roomy, why=why)


@checks.rule(1, "runs the stages in order, and stops at the target")
def cuts(answer: Answer) -> None:
    why = "Each stage gets the last paired output, once. Stop as soon as that is within the target."
    answer.expect(cases(answer.seed).full, why=why)
    answer.expect_calls(cases(answer.seed).full, why=why)


@checks.rule(0.5, "goes on after a stage that it ignored")
def goes_on(answer: Answer) -> None:
    why = "Throw away only that stage's output. Keep the earlier cuts, and try the next stage."
    answer.expect(cases(answer.seed).risky, why=why)
    answer.expect_calls(cases(answer.seed).risky, why=why)


@checks.rule(0.25, "measures with the size function that it is given")
def measures(answer: Answer) -> None:
    why = "Both limits are in the unit of `size`, which here counts messages."
    answer.expect(cases(answer.seed).measured, why=why)


@checks.rule(0.25, "leaves its input unchanged")
def unchanged(answer: Answer) -> None:
    require_cutting(answer)
    answer.expect_input_unchanged(cases(answer.seed).roomy + cases(answer.seed).full)
