"""Exercise 18: the final project. The runs stay in the grader, so no answer sees ahead."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn

from autograder.answer import Answer
from autograder.cases import Case
from autograder.checks.context_policy import fail, play_once
from autograder.exercise import Checks, Exercise
from course_lib import History
from course_lib.teaching.project import Score, Standing, make_jobs, practice_standings, score
from course_lib.teaching.project.scoring import RefusedError

if TYPE_CHECKING:
    from course_lib.visuals.figure import Chart


def draw(measured: Sequence[Mapping[str, float]], own: bool) -> "Chart":
    """The learner's `own` point, or a class's points, among the course's policies."""
    from course_lib.visuals.project import project_chart

    usable = (figures for figures in measured if figures.keys() == set(Standing._fields))
    points = [Standing._make(figures[name] for name in Standing._fields) for figures in usable]
    if own:
        return project_chart(practice_standings() | {"yours": points[0]}, highlight="yours")
    return project_chart(practice_standings(), crowd=points)


checks = Checks()
exercise = Exercise(
    "18_real_policy",
    minutes=180,
    given=(
        "COMPACTED",
        "History",
        "argument_values",
        "check_counts",
        "check_messages",
        "count_tokens",
        "estimate_tokens",
        "is_summary",
        "lines_in",
        "names_in",
        "protected_words",
        "readable_text",
        "split_groups",
        "squeeze",
        "text_of",
        "user",
    ),
    checks=checks,
    open_ended=True,
    revision=2,
    call_seconds=2,
    allowance=4,
    draw=draw,
    forbidden=(
        "ContextEngine",
        "DropOldest",
        "KeepWorkingSet",
        "MaskOldResults",
        "MaskRepeats",
        "Summarize",
        "working_set",
        "accounting.traces.read_traces",
    ),
    hints=(
        "Work in the order of the points. Return the messages unchanged while they fit. When "
        "they do not, keep the opening, the user's protected words, and the newest groups. Use "
        "`squeeze` on the newest group if it is large. This earns about half of the points. Then "
        "print `missed`, and count which kinds of need you lose.",
        "Most of what halving loses is names. A name and its label take about ten tokens, so a "
        "note can hold hundreds of them, but only if it holds each name once. When the note is "
        "full, drop the names that were mentioned longest ago. At the next cut, copy the names "
        "from your old note, or keep them in a global variable.",
        "When the request is full, rebuild it to about 70% of the room that the opening leaves.\n"
        "1. Keep the newest group, squeezed to a quarter of that room at most. If it takes less "
        "than 10% of that room, add earlier groups up to 10%.\n"
        "2. Keep the user's protected words.\n"
        "3. Give a third of the remaining space to whole texts, newest first: long arguments of "
        "old calls, and short results. An agent often edits what it has just written.\n"
        "4. Fill the rest with names. Go through the old lines from the newest to the oldest, "
        "starting with those of the calls. "
        "For each name that you do not have yet, copy it with the 20 characters before it. If "
        "two such pieces overlap, copy them as one. Write the note oldest first.",
    ),
)

PRACTICE = "practice"
jobs_for = lru_cache(maxsize=4)(make_jobs)


def scored(answer: Answer, seed: str) -> Score:
    """Fails at the first refusal. The jobs are replayed once, however many checks look at them."""
    return play_once(_score, answer, seed)


def _score(answer: Answer, seed: str) -> Score:
    last = Case()

    def policy(messages: History, budget: int) -> Any:
        nonlocal last
        answer.forget(last)  # Together the requests would fill hundreds of megabytes.
        last = Case(messages, budget)
        outcome = answer.outcome(last)
        if outcome.error:
            _stop(f"Your function {outcome.error}", outcome.printed, seed)
        return outcome.value

    try:
        result = score(policy, jobs_for(seed), stop_if_refused=True)
    except RefusedError as error:
        _stop(f"A request was refused: {error}", answer.outcome(last).printed, seed)
    if seed == PRACTICE:
        answer.figures |= result.standing._asdict()
    return result


def _stop(why: str, printed: str, seed: str) -> NoReturn:
    """The request is too long to draw, so the learner is told how to get it."""
    lines = [why, *([f"In that call it printed:\n{printed}"] if printed else [])]
    if seed == PRACTICE:  # Any other seed is the instructor's secret.
        lines += [
            "To see it happen, paste this into a new cell below your answer:",
            "from course_lib.teaching.project import make_jobs, score",
            "score(real_policy, make_jobs(), stop_if_refused=True)",
        ]
    else:
        lines += ["Try your policy on other seeds, such as make_jobs(1) and make_jobs(2)."]
    fail(*lines)


def require_useful(result: Score) -> None:
    """Sending next to nothing is never refused, and must earn nothing."""
    if result.short_share > 0.4:
        share = f"{result.left_short} of {result.calls} calls were left short, which is over 40%."
        fail(share, *examples(result))


def require_words(result: Score) -> None:
    require_useful(result)
    if lost := result.words_lost:
        fail(f"{len(lost)} requests lacked some of the user's protected words. The first:", lost[0])


def examples(result: Score) -> list[str]:
    """The first miss of each kind."""
    return list({miss.needs[0].kind: str(miss) for miss in reversed(result.missed)}.values())


@checks.rule(1, "is never refused in practice, and leaves at most 40% of the calls short")
def accepted(answer: Answer) -> None:
    require_useful(scored(answer, PRACTICE))


@checks.rule(1, "also keeps the user's words in practice")
def faithful(answer: Answer) -> None:
    require_words(scored(answer, PRACTICE))
