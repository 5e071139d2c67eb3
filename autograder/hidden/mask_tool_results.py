"""Hidden checks for exercise 08."""

from functools import cache
from random import Random
from typing import NamedTuple

from autograder.answer import Answer
from autograder.cases import Case, smallest_first
from autograder.checks import mask_tool_results as visible
from autograder.exercise import Checks
from autograder.generated import Draw, generate
from autograder.hidden import recipes
from autograder.hidden.histories import DEVELOPER, call_id, in_parts
from course_lib import History, assistant, mask_tool_results, result, tool_call, user

checks = Checks()
TOOLS = ["ls", "grep", "read_file", "run_the_test_suite"]


class Cases(NamedTuple):
    plain: list[Case]
    counting: list[Case]
    naming: list[Case]
    lengths: list[Case]
    others: list[Case]
    everything: list[Case]


def solved(history: History, *keep_last: int) -> Case:
    return Case.solved_by(mask_tool_results, history, *keep_last)


def long_text(rng: Random) -> str:
    return f"Line {rng.randrange(1_000)} of the output.\n" * rng.randint(3, 5)


def group(rng: Random, names: list[str], first: int = 0) -> History:
    """One call for each name, answered at length and in any order."""
    calls = [tool_call(call_id(n), name) for n, name in enumerate(names, first)]
    results = [result(call["id"], long_text(rng)) for call in calls]
    return [assistant(None, *calls), *rng.sample(results, len(results))]


def reads(rng: Random, widths: list[int]) -> History:
    """One tool and no id twice, so that only the counting can go wrong."""
    history = [user("Go.")]
    for width in widths:
        history += group(rng, ["read_file"] * width, len(history))
    return history


def names_to_try(rng: Random) -> list[Case]:
    first, *results = group(rng, TOOLS)
    backwards = sorted(results, key=lambda message: message["tool_call_id"], reverse=True)
    naming = [solved([user("Go."), first, *backwards], keep) for keep in (0, 1)]
    again = [message for name in TOOLS for message in group(rng, [name])]
    naming += [solved(again, keep) for keep in (0, 1, 2)]
    naming.append(solved(group(rng, ["Read", "mcp__GitHub__list_pull_request_review_comments"]), 0))
    misnamed = {**results[0], "name": "another_tool"}
    naming.append(solved([first, misnamed, *results[1:]], 0))
    for _ in range(3):
        groups = [group(rng, rng.sample(TOOLS, rng.randint(1, 3))) for _ in range(3)]
        naming.append(solved([message for one in groups for message in one], rng.randint(0, 2)))
    return naming


def lengths_to_try(rng: Random) -> list[Case]:
    lengths = []
    for name in ("ls", rng.choice(TOOLS[1:])):
        caller, size = assistant(None, tool_call("a", name)), len(visible.cleared(name))
        texts = ["", "x" * (size - 1), "x" * size, "x" * (size + 1), "读" * size, " " * (size + 1)]
        answers = [result("a", text) for text in [*texts, visible.cleared(name)]]
        answers.append(result("a", f"{visible.cleared(name)} and more"))
        answers += [in_parts(result("a", text)) for text in ("ok", long_text(rng))]
        answers += [{**result("a"), "content": None}, result("a", f"[Cleared {long_text(rng)}")]
        answers.append(result("a", visible.cleared("a_tool_with_a_very_long_name")))
        answers.append(result("a") | {"content": [{"type": "text", "text": "x" * (size - 1)}] * 2})
        lengths += [solved([caller, answer], 0) for answer in answers]
    for short, text in ((1, "ok"), (3, "ok"), (4, "")):
        history = reads(rng, [1, 1, 1, 1])
        history[2 * short] = {**history[2 * short], "content": text}
        lengths.append(solved(history, 2))
    return lengths


def others_to_try(rng: Random) -> list[Case]:
    text = long_text(rng)
    caller = assistant(text, tool_call("a", "write_file", text=text))
    labelled = {**result("a", text), "name": "write_file", "is_error": False}
    wordy = [{**DEVELOPER, "content": text}, user(text), caller, labelled, assistant(text)]
    others = [solved(wordy, 0), solved([], 0), solved([user(text), assistant(text)], 0)]
    others.append(solved([{**assistant(text), "tool_calls": None}, *wordy[1:]], 0))
    failed = {**result("a", f"Error: {text}"), "is_error": True}
    return [*others, solved([caller, failed], 0)]


def any_history(draw: Draw) -> tuple[History, int]:
    history = recipes.history(draw, 5, least=2)
    for message in history:  # Most results are worth masking.
        if message["role"] == "tool" and not draw.one_in(3):
            message["content"] = "x" * draw.number(26, 46)
    return history, draw.number(0, 3)


@cache
def cases(seed: str) -> Cases:
    rng = Random(f"mask_tool_results {seed}")
    plain = [solved(reads(rng, [1] * rng.randint(5, 7)), rng.randint(1, 2)) for _ in range(5)]
    parallel = reads(rng, [2, 3])
    counting = [solved(parallel, keep) for keep in (*range(8), 9)]
    counting += [solved(reads(rng, [1] * 5)), solved(reads(rng, [rng.randint(12, 16)]), 3)]
    counting.append(solved([*reads(rng, [1, 1, 1]), assistant("Done."), user("More.")], 2))
    same = group(rng, ["read_file"])
    counting += [solved([user("Go."), *same * 4], keep) for keep in (1, 3)]
    kinds = [plain, counting, names_to_try(rng), lengths_to_try(rng), others_to_try(rng)]
    kinds[-1] += generate(mask_tool_results, any_history, seed, 14)
    everything = [case for kind in kinds for case in kind] + visible.ALL
    return Cases(*map(smallest_first, (*kinds, everything)))


def require_masking(answer: Answer) -> None:
    def masks(case: Case) -> bool:
        kept, history = answer.result(case, "messages"), case.args[0]
        return isinstance(kept, list) and history[2] not in kept and history[-1] in kept

    answer.require_effort(cases(answer.seed).plain, masks, "clears old results and keeps new ones")


@checks.rule(4, "keeps each call with all of its results")
def pairing(answer: Answer) -> None:
    require_masking(answer)
    answer.expect_paired(cases(answer.seed).everything)


@checks.rule(1, "clears all but the last keep_last results")
def counting(answer: Answer) -> None:
    why = (
        "Count results by position, not messages, rounds or ids. `keep_last` is 3 by default, and "
        "may be 0 or more than there are."
    )
    answer.expect(cases(answer.seed).plain + cases(answer.seed).counting, "messages", why=why)


@checks.rule(1, "names the tool that gave each result")
def naming(answer: Answer) -> None:
    why = "Take the name from the call. Results come in any order, and ids are used again."
    answer.expect(cases(answer.seed).naming, "messages", why=why)


@checks.rule(0.75, "replaces only a text longer than its placeholder")
def lengths(answer: Answer) -> None:
    why = (
        "Compare the length of text_of(message) with that of its own placeholder. A short result "
        "stays, and still counts as one of the results."
    )
    answer.expect(cases(answer.seed).lengths, "messages", why=why)


@checks.rule(0.5, "changes nothing but the content of results")
def others(answer: Answer) -> None:
    why = "Other messages stay as they are, however long, and so do a result's other keys."
    answer.expect(cases(answer.seed).others, "messages", why=why)


@checks.rule(0.25, "reports how many it replaced")
def report(answer: Answer) -> None:
    why = "`masked` counts the results that this call really replaced."
    answer.expect(cases(answer.seed).everything, "masked", why=why)


@checks.rule(0.25, "leaves its input as it was")
def input_unchanged(answer: Answer) -> None:
    require_masking(answer)
    answer.expect_input_unchanged(cases(answer.seed).everything)


NEGATIVE = [Case(visible.READS, -1, raises=ValueError), *visible.NEGATIVE]


@checks.rule(0.25, "refuses a negative keep_last")
def negative(answer: Answer) -> None:
    require_masking(answer)
    answer.expect(NEGATIVE, why="Check `keep_last` first, whether or not there is work to do.")
