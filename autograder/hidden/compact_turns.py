"""Hidden checks for exercise 09."""

from functools import cache
from random import Random
from typing import NamedTuple

from autograder.answer import Answer
from autograder.cases import Case, smallest_first
from autograder.checks import compact_turns as visible
from autograder.exercise import Checks
from autograder.generated import Draw, generate
from autograder.hidden import recipes
from autograder.hidden.histories import DEVELOPER, call_id, in_parts, tool_group
from course_lib import History, assistant, call, count_tokens, result, system, tool_call, user
from course_lib.techniques.handoff import compact_turns

checks = Checks()
RULES = visible.RULES


class Cases(NamedTuple):
    chats: list[Case]
    budgets: list[Case]
    instructions: list[Case]
    long_turns: list[Case]
    everything: list[Case]


def solved(history: History, *keep_tokens: int) -> Case:
    return Case.solved_by(compact_turns, history, *keep_tokens)


def either_side(history: History, tail: int) -> list[Case]:
    """With exactly the room for the last `tail` messages, and with one token less."""
    return [solved(history, max(count_tokens(history[-tail:]) - less, 0)) for less in (0, 1)]


def budgets_to_try(rng: Random) -> list[Case]:
    write = assistant(None, tool_call("a", "write_file", text="x" * rng.randint(40, 90)))
    asked, done = user("Go on."), assistant("Done.")
    budgets = either_side([RULES, asked, write, result("a"), done], 3)
    budgets += either_side([asked, assistant("请帮我查一下天气"), asked, done], 3)
    budgets += either_side([asked, done, in_parts(user("What does this show?")), done], 3)
    budgets += either_side([asked, assistant("a"), assistant("b"), system("Hurry."), done], 4)
    budgets += either_side([done, asked, done], 3)
    # A small group beyond one that does not fit is not part of the tail.
    budgets.append(solved([asked, assistant("Yes."), write, result("a"), done], 8))
    budgets += [solved([], 0), solved([RULES], 0), solved(visible.CHAT, 1_000)]
    # 19,998 tokens, so that these two lie either side of the default.
    long = assistant("字" * 13_332)
    budgets += [solved([asked, assistant("x" * length), long]) for length in (8, 9)]
    # Groups that cost nothing: one as the newest, and one before a tail that is full or too large.
    for empty in (assistant(""), user("")):
        budgets += [solved([asked, done, done, empty], 1), solved([asked, done, empty], 0)]
    budgets += [solved([done, assistant(None), done], keep) for keep in (1, 2)]
    return budgets


def long_turns_to_try(rng: Random) -> list[Case]:
    turn = [RULES, user("Go."), *tool_group(rng, ["a", "b"]), *[call("a"), result("a")] * 2]
    cases = [case for tail in range(1, 8) for case in either_side(turn, tail)]
    cases += [solved(turn[2:], 0), solved(turn[2:5], 0), solved([*turn, user("Stop that.")], 0)]
    for width in (3, rng.randint(4, 7), rng.randint(18, 24)):
        wide = tool_group(rng, [call_id(n) for n in range(width)])
        cases += [solved([*turn[:5], *wide], 1)]
        cases += either_side([*turn[:2], *wide, assistant("Done.")], width + 2)
    return cases


def any_budget(draw: Draw) -> tuple[History, int]:
    """The limit is what some of the last messages count, or one token less."""
    history = recipes.history(draw, 5, least=2)
    return history, max(
        count_tokens(history[-draw.number(1, len(history)) :]) - draw.number(0, 1), 0
    )


@cache
def cases(seed: str) -> Cases:
    rng = Random(f"compact_turns {seed}")
    chats = []
    for _ in range(5):
        turns = [(user(f"Do {n}."), assistant(f"Did {n}.")) for n in rng.sample(range(99), 4)]
        chat = [RULES, *(message for turn in turns for message in turn)]
        chats.append(solved(chat, count_tokens(chat[-2:])))

    again, done = user("Again."), assistant("Done.")
    older = [DEVELOPER, system("Hurry."), again, in_parts(again), user("[Compacted]\n\nNotes.")]
    older += [{**again, "name": "reviewer"}, user("Mind this. " * 40), user("")]
    instructions = [solved([RULES, again, done, one, done, done], 2) for one in older]
    instructions += [solved([done, again, done], 2), solved([again, again, again], 0)]

    budgets = budgets_to_try(rng) + generate(compact_turns, any_budget, seed, 20)
    parts = [chats, budgets, instructions, long_turns_to_try(rng)]
    everything = [case for part in parts for case in part] + visible.TURNS + visible.ONE_TURN
    return Cases(*map(smallest_first, (*parts, everything)))


def require_compacting(answer: Answer) -> None:
    job = "drops old replies and keeps new ones"
    answer.require_effort(cases(answer.seed).chats, answer.shortens, job)


@checks.rule(4, "keeps each call with all of its results")
def pairing(answer: Answer) -> None:
    require_compacting(answer)
    answer.expect_paired(cases(answer.seed).everything)


@checks.rule(1.25, "keeps as many of the newest groups as fit")
def budget(answer: Answer) -> None:
    why = (
        "The tail is an unbroken run of groups that counts at most `keep_tokens` (20,000 by "
        "default), with every message in it counted. Stop at the first group that does not fit."
    )
    answer.expect(cases(answer.seed).chats + cases(answer.seed).budgets, "messages", why=why)


@checks.rule(1, "keeps every older instruction, once and in order")
def instructions(answer: Answer) -> None:
    why = "Before the tail, every system, developer and user message stays as it is, and is free."
    answer.expect(cases(answer.seed).instructions, "messages", why=why)


@checks.rule(1, "cuts inside a long turn, and never drops the newest group")
def long_turn(answer: Answer) -> None:
    why = "The tail may start at any group, and holds the newest one however large that is."
    answer.expect(cases(answer.seed).long_turns, "messages", why=why)


@checks.rule(0.5, "reports how many messages were dropped")
def report(answer: Answer) -> None:
    why = "`dropped` counts the messages that are gone. An instruction that stays is not one."
    answer.expect(cases(answer.seed).everything, "dropped", why=why)


@checks.rule(0.25, "leaves its input as it was")
def input_unchanged(answer: Answer) -> None:
    require_compacting(answer)
    answer.expect_input_unchanged(cases(answer.seed).everything)
