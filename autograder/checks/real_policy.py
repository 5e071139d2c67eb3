"""Exercise 18: the final project. The runs stay in the grader, so no answer sees ahead."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from autograder.answer import Answer
from autograder.cases import Case
from autograder.checks.context_policy import fail, play_once
from autograder.exercise import Checks, Exercise
from course_lib import History
from course_lib.teaching.project import Job, Score, Standing, make_jobs, practice_standings, score
from course_lib.teaching.project.scoring import WORDS_REQUIRED
from course_lib.teaching.referee import RefusedError

if TYPE_CHECKING:
    from course_lib.visuals.figure import Chart


def draw(measured: Sequence[Mapping[str, float]], own: bool) -> "Chart":
    """The learner's `own` point, or a class's points, among the course's policies."""
    from course_lib.visuals.project import project_chart

    # A mark from before the rules changed has other figures, which this chart cannot show.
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
        "Passage",
        "argument_values",
        "check_counts",
        "check_messages",
        "count_tokens",
        "estimate_tokens",
        "is_summary",
        "lines_in",
        "names_in",
        "passages_of",
        "protected_words",
        "readable_text",
        "recent_words",
        "split_groups",
        "squeeze",
        "text_of",
        "user",
        "whole_names",
    ),
    checks=checks,
    open_ended=True,
    revision=2,
    call_seconds=2,
    allowance=6,
    draw=draw,
    forbidden=(
        "ContextEngine",
        "DropOldest",
        "KeepWorkingSet",
        "MaskOldResults",
        "MaskRepeats",
        "Summarize",
        "working_set",
        "techniques.working_set.rank_names",
        "techniques.working_set.rank_passages",
        "accounting.traces.read_traces",
    ),
    hints=(
        "Work in the order of the points. Return the messages unchanged while they fit. When "
        "they do not, keep the opening, the `recent_words`, and the newest groups. Use `squeeze` "
        "on the newest group if it is large. This earns half of the points. Then draw "
        "`misses_chart`, and see which kinds of need you lose.",
        "Most of what halving loses is names, and a note can hold hundreds of them. Find them "
        "with `whole_names`, which keeps the `/` at the start of a path. No list serves the far "
        "calls. For those, keep the whole record in a global variable, and at each cut quote the "
        "best of its `passages_of`.",
        "When the request is full, rebuild it to about 60% of the room that the opening leaves.\n"
        "1. Keep the newest group, squeezed to a quarter of that room at most. Add earlier groups "
        "while all of them take under 8% of the room.\n"
        "2. Keep the recent words that are not in those groups.\n"
        "3. Give up to 40% of the remaining space to names. Short names that came up often and "
        "lately go first.\n"
        "4. Fill the rest with passages, ranked as in chapter 16. Count a passage of a call three "
        "times as much as one of a result. Skip a passage if most of its lines are in the request "
        "already.",
    ),
)

PRACTICE = "practice"
practice_jobs = cache(make_jobs)


def scored(answer: Answer, seed: str, jobs: list[Job]) -> Score:
    """Fails at the first refusal. The jobs are replayed once, however many checks look at them."""
    return play_once(partial(_score, jobs=jobs), answer, seed)


def _score(answer: Answer, seed: str, jobs: list[Job]) -> Score:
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
        result = score(policy, jobs, stop_if_refused=True)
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
        fail(share, *describe_misses(result))


def require_words(result: Score) -> None:
    require_useful(result)
    if not (standing := result.standing).keeps_the_words:
        fail(
            f"Your requests held {standing.user_words:.1%} of the user's recent words and "
            f"{standing.agent_words:.1%} of the agent's. Each must reach {WORDS_REQUIRED:.0%}.",
            "`recent_words(messages[2:], budget)` gives the messages to keep. The first loss:",
            result.words_lost[0],
        )


def describe_misses(result: Score) -> list[str]:
    """What kinds of need were missed and how far back they stood, with an example of each."""
    lines = []
    for kind, counts in result.count_misses().items():
        if total := sum(counts.values()):
            where = ", ".join(f"{count} {distance}" for distance, count in counts.items())
            example = next(miss for miss in result.missed if miss.hardest.kind == kind)
            lines += [f"Calls that lacked a {kind}: {total} ({where}).", f"  Such as {example}"]
    return lines


@checks.rule(1, "is never refused in practice, and leaves at most 40% of the calls short")
def accepted(answer: Answer) -> None:
    require_useful(scored(answer, PRACTICE, practice_jobs()))


@checks.rule(1, "also keeps the recent words in practice")
def faithful(answer: Answer) -> None:
    require_words(scored(answer, PRACTICE, practice_jobs()))
