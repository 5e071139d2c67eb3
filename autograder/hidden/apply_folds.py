"""Hidden checks for exercise 10."""

from functools import cache, partial
from itertools import combinations
from random import Random
from typing import Any, NamedTuple

from autograder.answer import Answer
from autograder.cases import Case, smallest_first
from autograder.exercise import Checks
from autograder.generated import Draw, generate
from autograder.hidden import recipes
from autograder.hidden.histories import call_id, random_history, tool_group
from course_lib import History, assistant, call, result, system, tool_call, user
from course_lib.techniques.folding import Fold, apply_folds, make_fold

checks = Checks()
CHAT = [user("Go."), assistant("One."), user("On."), assistant("Two."), user("End.")]


class Cases(NamedTuple):
    plain: list[Case]
    replacing: list[Case]
    cuts: list[Case]
    stale: list[Case]
    overlaps: list[Case]
    everything: list[Case]


def folds_of(history: History, *ranges: tuple[int, int]) -> list[Fold]:
    return [make_fold(history, *span, f"Note {n}.") for n, span in enumerate(ranges)]


def solved(history: History, folds: list[Any]) -> Case:
    return Case.solved_by(apply_folds, history, folds)


def folded(history: History, *ranges: tuple[int, int]) -> Case:
    return solved(history, folds_of(history, *ranges))


def safe_cuts(history: History) -> list[int]:
    return [i for i, message in enumerate(history) if message["role"] != "tool"] + [len(history)]


def replacing_to_try(rng: Random) -> list[Case]:
    repeated = [user("Go."), *[call("a"), result("a")] * 3]
    cases = [folded([]), folded(CHAT), folded(CHAT, (0, 5)), folded(CHAT, (4, 5), (0, 1))]
    cases += [folded(repeated, (3, 5)), folded([system("Be brief."), *CHAT], (0, 3))]
    cases += [folded(CHAT, (0, 2), (2, 4)), folded(CHAT, (2, 4), (0, 2))]
    cases += [
        solved(CHAT, [make_fold(CHAT, 1, 3, text)])
        for text in ("", "[Compacted]\n\nOld.", " 读 it.\n" * 40)
    ]
    for _ in range(3):
        history = random_history(rng, rng.randint(5, 7))
        cuts = sorted(rng.sample(safe_cuts(history), 6))
        ranges = list(zip(cuts[::2], cuts[1::2], strict=True))
        cases.append(folded(history, *rng.sample(ranges, 3)))
    return cases


def cuts_to_try(rng: Random) -> list[Case]:
    # Every range of one small history, so that no seed can miss a corner.
    small = [user("Go."), *tool_group(rng, ["a", "b"]), *tool_group(rng, ["a"])]
    cases = [folded(small, span) for span in combinations(range(len(small) + 1), 2)]
    wide = [user("Go."), *tool_group(rng, [call_id(n) for n in range(rng.randint(4, 7))])]
    return cases + [folded(wide, span) for span in ((1, 4), (4, len(wide)), (1, len(wide)))]


def stale_to_try(rng: Random) -> list[Case]:
    history = [user("Go."), call("a"), result("a", "3 files"), assistant("Done."), user("More.")]
    (fold,) = folds_of(history, (1, 4))
    edits = [
        (0, user("Stop.")),
        (1, assistant(None, tool_call("a", path="other.txt"))),
        (2, result("a", f"{rng.randint(4, 9)} files")),
        (3, user("Done.")),
        (3, assistant("Gone.")),
        (3, assistant("Done.") | {"name": "editor"}),
        (4, user("Less.")),
    ]
    cases = [solved([*history[:i], new, *history[i + 1 :]], [fold]) for i, new in edits]
    cases += [solved(other, [fold]) for other in ([], history[:3], [user("Hi."), *history])]
    group = [call("a", "b"), result("a"), result("b")]
    cases.append(solved([group[0], group[2], group[1]], folds_of(group, (0, 3))))
    # Python's forgiving slices would match each of these to its fingerprints.
    (last,) = folds_of(CHAT, (3, 5))
    cases += [solved(CHAT, [{**last, **change}]) for change in ({"end": 6}, {"start": -2})]
    cases += [solved(CHAT, [{**last, "end": end, "fingerprints": []}]) for end in (3, 2)]
    cases.append(solved(CHAT, [{**last, "fingerprints": last["fingerprints"][:1]}]))
    cases.append(solved(CHAT, [{**last, "fingerprints": last["fingerprints"] * 2}]))
    cases.append(solved(CHAT, [{**last, "call_ids": ["z"]}]))
    cases.append(solved(CHAT, [{**last, "fingerprints": []}]))
    return [*cases, solved([user("Hi."), *CHAT[1:]], folds_of(CHAT, (2, 4), (0, 2), (4, 5)))]


def overlaps_to_try(rng: Random) -> list[Case]:
    pairs = [((0, 3), (2, 5)), ((1, 4), (2, 3)), ((1, 3), (1, 4)), ((1, 3), (1, 3))]
    cases = [folded(CHAT, *order) for pair in pairs for order in (pair, pair[::-1])]
    cases += [folded(CHAT, (0, 2), (1, 4), (3, 5)), folded(CHAT, (0, 2), (3, 5), (1, 2))]
    cases.append(solved([*CHAT[:3], assistant("Six."), CHAT[4]], folds_of(CHAT, (1, 3), (1, 5))))
    cases.append(folded([*CHAT[:2], call("a"), result("a")], (0, 2), (0, 3)))
    (fold,) = folds_of(CHAT, (1, 3))
    cases.append(solved(CHAT, [fold, fold]))
    return cases


def any_folds(draw: Draw, spoilt: bool) -> tuple[History, list[Fold]]:
    """Folds that overlap or repeat. With `spoilt`, some folds or messages changed afterwards."""
    history = recipes.history(draw, 4, least=2)

    def one_fold(draw: Draw) -> list[Fold]:
        cuts = safe_cuts(history)
        first = draw.number(0, len(cuts) - 2)
        end = cuts[draw.number(first + 1, min(first + 3, len(cuts) - 1))]
        summary = draw.pick("Note.", "Other.", "", "[Compacted]\n\nOld.", " {x}\n")
        fold: Any = make_fold(history, cuts[first], end, summary)
        prints, size = fold["fingerprints"], len(history)
        faults = [{"call_ids": []}, {"fingerprints": prints * 2}, {"fingerprints": prints[::-1]}]
        faults += [{"fingerprints": []}, {"start": cuts[first] - size}, {"end": end - size}]
        faults += [{"start": size, "end": size + 1}, {"start": size + 1}, {"end": end + 1}]
        return [fold | draw.pick(*[{}] * 6, *faults) if spoilt else fold] * draw.pick(1, 1, 1, 2)

    folds = [fold for some in draw.some(one_fold, 1, 1 if spoilt else 4) for fold in some]
    if spoilt and draw.one_in(2):
        place = draw.number(0, len(history) - 1)
        history[place] = history[place] | draw.pick({"content": "Edited."}, {"name": "editor"})
    return history, folds


@cache
def cases(seed: str) -> Cases:
    rng = Random(f"apply_folds {seed}")
    chats = [random_history(rng, rng.randint(4, 6), calls=0) for _ in range(5)]
    plain = [folded(chat, (1, rng.randint(3, 4))) for chat in chats]
    kinds = [replacing_to_try(rng), cuts_to_try(rng), stale_to_try(rng), overlaps_to_try(rng)]
    kinds[2] += generate(apply_folds, partial(any_folds, spoilt=True), seed, 10)
    kinds[3] += generate(apply_folds, partial(any_folds, spoilt=False), seed, 10)
    everything = plain + [case for kind in kinds for case in kind]
    return Cases(*map(smallest_first, (plain, *kinds, everything)))


def require_folding(answer: Answer) -> None:
    job = "puts a fold in place of its range"
    answer.require_effort(cases(answer.seed).plain, answer.shortens, job)


@checks.rule(4, "keeps each call with all of its results")
def pairing(answer: Answer) -> None:
    require_folding(answer)
    answer.expect_paired(cases(answer.seed).everything)


@checks.rule(1, "puts every good fold in place of its own range")
def replacing(answer: Answer) -> None:
    why = (
        "Each range counts positions in the history as it was given, and folds come in any "
        "order. A fold becomes one user message, with its summary exactly as it is."
    )
    answer.expect(cases(answer.seed).plain + cases(answer.seed).replacing, "messages", why=why)


@checks.rule(1.25, "lets a fold lapse if its range or its messages are wrong")
def stale(answer: Answer) -> None:
    require_folding(answer)
    why = "A range must lie inside the history, and match its fingerprints one for one, in order."
    answer.expect(cases(answer.seed).stale, "messages", why=why)
    why = "A fold that cuts a group lapses, and one that does not is used. Never move a range."
    answer.expect(cases(answer.seed).cuts, "messages", why=why)


@checks.rule(1, "prefers the later of two folds that overlap")
def overlaps(answer: Answer) -> None:
    why = "Work from the last fold to the first. A fold that lapsed stops no other fold."
    answer.expect(cases(answer.seed).overlaps, "messages", why=why)


@checks.rule(0.5, "reports which folds lapsed")
def report(answer: Answer) -> None:
    why = "`lapsed` lists the position in `folds` of every fold not used, in rising order."
    answer.expect(cases(answer.seed).everything, "lapsed", why=why)


@checks.rule(0.25, "leaves its input as it was")
def input_unchanged(answer: Answer) -> None:
    require_folding(answer)
    answer.expect_input_unchanged(cases(answer.seed).everything)
