"""Hidden checks for exercise 16."""

from functools import cache, partial
from typing import NamedTuple

from autograder.answer import Answer
from autograder.cases import Case
from autograder.checks import missing_needs as visible
from autograder.exercise import Checks
from autograder.generated import Draw, Recipe, generate
from autograder.hidden.recipes import IMAGE
from course_lib import History, Message, assistant, missing_needs, result, system, tool_call, user

checks = Checks()
solved = partial(Case.solved_by, missing_needs)
LINE = "run every test again with the cache off"
PASSAGE = 'if full:\n\tprint("没有")'


class Cases(NamedTuple):
    plain: list[Case]
    new: list[Case]
    kinds: list[Case]
    places: list[Case]
    matching: list[Case]
    order: list[Case]
    mixed: list[Case]


def using(*values: object) -> Message:
    return assistant(None, tool_call("z", "act", **{f"k{n}": v for n, v in enumerate(values)}))


def read(text: str) -> History:
    return [assistant(None, tool_call("a")), result("a", text)]


def name(draw: Draw) -> str:
    return draw.pick("AB{}XY", "order_{}", "src/f{}.py").format(draw.number(10, 99))


def plain(draw: Draw) -> list[object]:
    """One name is needed, and any of the results may have been dropped."""
    names = draw.some(name, 1, 4)
    groups = [read(f"Found {one} here") for one in names]
    view = [message for group in groups if draw.one_in(3) for message in group]
    return [using(draw.pick(*names)), [message for group in groups for message in group], view]


def holding(draw: Draw, text: str) -> History:
    """A group that holds `text`, in any of the places where a model can read it."""
    text = draw.pick("", "See ", "x/", "12:  ") + text + draw.pick("", ".", "9", "\nMore")
    parts = {"role": "user", "content": [IMAGE, {"type": "text", "text": text}]}
    argument = [using({"in": [text]}), result("z")]
    return draw.pick(read(text), [user(text)], [assistant(text)], [system(text)], [parts], argument)


def mixed(draw: Draw) -> list[object]:
    def value(draw: Draw) -> str:
        return draw.pick(name(draw), LINE, PASSAGE, f"cat {name(draw)}", "plain", "order_10")

    def history(values: list[str], one_in: int) -> History:
        pieces = [piece for one in values for piece in (one, one.split()[-1], one.upper())]
        return [m for piece in pieces if draw.one_in(one_in) for m in holding(draw, piece)]

    values = draw.some(value, 0, 4)
    calls = [tool_call(f"c{n}", "act", k=draw.pick(v, [v], {"k": v})) for n, v in enumerate(values)]
    return [assistant(draw.pick(None, "order_10"), *calls), history(values, 2), history(values, 5)]


@cache
def cases(seed: str) -> Cases:
    def made(recipe: Recipe, count: int) -> list[Case]:
        return generate(missing_needs, recipe, seed, count)

    seen = read("AB12XY")
    new = [
        solved(using("AB12XY CD34XY"), seen, []),
        solved(using("CD34XY"), [], []),
        solved(using("CD34XY"), seen, [user("CD34XY")]),
        solved(assistant("AB12XY", tool_call("z", AB12XY=1)), seen, []),
        solved(assistant("AB12XY"), seen, []),
    ]
    broken = {"id": "z", "type": "function", "function": {"name": "act", "arguments": "{AB12XY"}}
    kinds = [solved(using(value), read(f"{value}\n"), []) for value in (LINE, PASSAGE, "plain")]
    kinds += [
        solved(using({"in": [1, None, ["AB12XY"]]}), seen, []),
        solved(assistant(None, tool_call("y"), tool_call("z", id="AB12XY")), seen, []),
        solved(assistant(None, broken), seen, []),
        solved(using("CD34XY", "plain", "AB12XY"), read("AB12XY CD34XY"), []),
        solved(using(f"{LINE}\nAB12XY"), read(f"{LINE}\nAB12XY"), [user(f"AB12XY {LINE}")]),
    ]
    kinds += [
        solved(using("order_1", "order_10"), read("order_10"), []),
        solved(using("one\ntwo\n"), read("one\ntwo\n"), [user("one\ntwo")]),
    ]
    # The text may stand far from the end of a history, or far from the start of a message.
    places = []
    for group in ([user("AB12XY"), *[user("Go on.")] * 70], read("filler " * 2_000 + "AB12XY")):
        places += [solved(using("AB12XY"), group, []), solved(using("AB12XY"), seen, group)]
    places.append(solved(using("AB12XY"), seen, [{"role": "developer", "content": "AB12XY"}]))
    for text in ("AB12XY", PASSAGE):
        parts = {"role": "user", "content": [IMAGE, {"type": "text", "text": text}]}
        for group in ([system(text)], [assistant(text)], [parts], [using(text), result("z")]):
            places += [solved(using(text), group, []), solved(using(text), read(text), group)]
    halves = [user("AB1"), user("2XY")]
    matching = [
        solved(using("AB12XY"), read("x/AB12XY9"), []),
        solved(using("AB12XY"), seen, [user("x/AB12XY9")]),
        solved(using("AB12XY"), seen, [user("ab12xy")]),
        solved(using("AB12XY"), halves, []),
        solved(using("AB12XY"), seen, halves),
        solved(using("one\ntwo"), [user("one"), user("two")], []),
        solved(using("one\n\ntwo"), [user("one"), user(""), user("two")], []),
        solved(using("one\ntwo"), read("one\ntwo"), [user("one"), user("two")]),
        solved(using("one\ntwo"), read("one\ntwo"), [user("one"), user(""), user("two")]),
        solved(using("one\ntwo"), read("one\ntwo"), [user("one"), user(" two")]),
        solved(using("one\ntwo"), [user("one"), user("two")], [user("one")]),
    ]
    many = ["order_9", "src/a.py", "order_10", "ZZ99ZZ", "getUser", "AB12XY", "order_9"]
    many += [f"id_{number}" for number in range(100, 125)]
    order = [
        solved(using(*many), read(" ".join(many)), []),
        solved(using(*many[:7:6]), read("order_9"), []),
    ]
    simple = [solved(using("AB12XY"), seen, view) for view in ([], seen)]
    return Cases(simple + made(plain, 15), new, kinds, places, matching, order, made(mixed, 40))


def require_finding(answer: Answer) -> None:
    lost = [case for case in cases(answer.seed).plain if case.expected]
    answer.require_effort(lost, lambda case: bool(answer.result(case)), "finds a missing need")


def expect_in_any_order(answer: Answer, chosen: list[Case], why: str) -> None:
    """Order and repeats have a rule of their own, so that one slip does not cost every point."""
    require_finding(answer)

    def judge(case: Case) -> None:
        found = answer.result(case)
        if not isinstance(found, list) or set(map(repr, found)) != set(map(repr, case.expected)):
            answer.fail(case, why, yours=found, expected=case.expected)

    answer.each(chosen, judge)


@checks.rule(2, "reports a need only if the view lacks it")
def lacks(answer: Answer) -> None:
    why = "A need is missing if it appears in the record and not in the view."
    expect_in_any_order(answer, cases(answer.seed).plain, why)


@checks.rule(1.5, "counts only what the calls copied from the record")
def copied(answer: Answer) -> None:
    why = "A part that is new is not a need. Nor is a key, or the reply's own text."
    expect_in_any_order(answer, cases(answer.seed).new, why)


@checks.rule(1, "finds names, lines and passages in every argument")
def kinds(answer: Answer) -> None:
    why = "Take parts_of each of the argument_values. A passage is a need apart from its lines."
    expect_in_any_order(answer, cases(answer.seed).kinds, why)


@checks.rule(1, "reads every message of the record and the view, calls too")
def places(answer: Answer) -> None:
    why = "Any role can hold a need, and so can an earlier call. readable_text gives all of it."
    expect_in_any_order(answer, cases(answer.seed).places, why)


@checks.rule(1, "matches exact text, also inside a longer word")
def matching(answer: Answer) -> None:
    why = "Join the messages' texts with one newline, and test each part with `in`."
    expect_in_any_order(answer, cases(answer.seed).matching, why)


@checks.rule(0.75, "follows all the rules together")
def together(answer: Answer) -> None:
    why = "This case mixes several calls, kinds of need and kinds of message."
    expect_in_any_order(answer, cases(answer.seed).mixed, why)


@checks.rule(0.5, "returns a sorted list with no repeats")
def order(answer: Answer) -> None:
    answer.expect(cases(answer.seed).order, why="Each need appears once, in the order of `sorted`.")


@checks.rule(0.25, "leaves its input as it was")
def input_unchanged(answer: Answer) -> None:
    require_finding(answer)
    answer.expect_input_unchanged(cases(answer.seed).mixed + visible.ALL)
