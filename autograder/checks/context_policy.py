"""Exercise 15: the capstone. The agent runs in the grader, and calls the answer once a round."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NoReturn, TypeVar, cast
from weakref import WeakKeyDictionary

from autograder.answer import Answer, CheckFailed
from autograder.cases import Case
from autograder.exercise import Checks, Exercise
from course_lib import History
from course_lib.teaching.capstone import Scorecard, make_scenario, play
from course_lib.teaching.capstone.scoring import Result
from course_lib.visuals.html import Html, paragraph

checks = Checks()
exercise = Exercise(
    "15_context_policy",
    minutes=120,
    given=(
        "History",
        "check_counts",
        "check_messages",
        "clip_middle",
        "count_tokens",
        "split_groups",
        "text_of",
        "user",
    ),
    checks=checks,
    open_ended=True,
    revision=2,  # An answer may use ContextEngine, and a new engine must not lower an old mark.
    call_seconds=0.5,
    hints=(
        "Work in the order of the points. First make sure that no request is refused: shorten "
        "the newest group when it is too large, and drop old groups until the request fits. "
        "Then read `missed` in each result, to see what you removed too early. Work on the cost "
        "last.",
        "Ask of each text whether the agent can fetch it again. It can fetch a file. It cannot "
        "fetch a rule, a fact or an error, but each of those is one line that is easy to "
        "recognise. Before you cut or drop a message, save those lines. Do this for your own "
        "earlier note too.",
        "Follow these steps.\n"
        "1. Write a helper that reduces some messages to one text: all rule lines, the last "
        "error line, and the latest line for each of the 20 names that got a value most "
        "recently, oldest first.\n"
        "2. Split the messages after the opening into groups. If the newest group takes more "
        "than a quarter of the budget, replace each text in it with what the helper gives for "
        "that message.\n"
        "3. If the request now takes at most two thirds of the budget, return it.\n"
        "4. Otherwise return the opening, one user message that the helper makes from all "
        "groups but the last two, and then those two groups.",
    ),
)

# These need no other exercise, and are short, since a chapter runs them to choose a policy.
PRACTICE = ("huge log", "parallel calls", "early constraint")
_script = lru_cache(maxsize=32)(make_scenario)
_played: WeakKeyDictionary[Answer, dict[tuple[str, ...], Any]] = WeakKeyDictionary()
_Played = TypeVar("_Played")


def play_once(run: Callable[..., _Played], answer: Answer, *names: str) -> _Played:
    """`run(answer, *names)`. Its result or its failure is kept for the other checks."""
    played = _played.setdefault(answer, {})
    if names not in played:
        try:
            played[names] = run(answer, *names)
        except CheckFailed as failure:
            played[names] = failure.feedback
    if isinstance(played[names], Html):
        raise CheckFailed(played[names])
    return cast(_Played, played[names])


def scorecard(answer: Answer, names: Iterable[str], seed: str) -> Scorecard:
    """Fails at the first refusal. A scenario is played once, however many checks look at it."""
    return Scorecard([play_once(_play, answer, name, seed) for name in names])


def _play(answer: Answer, name: str, seed: str) -> Result:
    last = Case()

    def policy(messages: History, budget: int) -> Any:
        nonlocal last
        last = Case(messages, budget)
        return answer.result(last)

    result = play(policy, _script(name, seed), stop_if_refused=True)
    if result.refused:
        why = f"A request was refused in the scenario {name!r}. {result.refused[0]}"
        if seed == "practice":  # Any other seed is the instructor's secret.
            why += (
                "\nTo play the whole scenario, paste this into a new cell below your answer:\n"
                "from course_lib.teaching.capstone import make_scenario, play\n"
                f"play(context_policy, make_scenario({name!r}, {seed!r})).refused"
            )
        answer.fail(last, why, yours=answer.result(last))
    return result


def require_finished(card: Scorecard, share: float) -> None:
    if card.share_finished < share:
        missed = [f"{r.script.name}: {line}" for r in card.results for line in r.missed[:2]]
        finished = int(100 * card.share_finished)
        fail(f"{finished}% of the tasks were finished, and this needs {share:.0%}.", *missed)


def fail(*lines: str) -> NoReturn:
    raise CheckFailed(paragraph("\n".join(lines)))


@checks.rule(1, "is never refused in practice, and finishes 25% of the tasks")
def accepted(answer: Answer) -> None:
    require_finished(scorecard(answer, PRACTICE, "practice"), 0.25)


@checks.rule(1, "is never refused in practice, and finishes 60% of the tasks")
def useful(answer: Answer) -> None:
    require_finished(scorecard(answer, PRACTICE, "practice"), 0.6)
