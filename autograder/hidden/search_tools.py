"""Hidden checks for exercise 17."""

from functools import cache, partial
from typing import Any, NamedTuple

from autograder.answer import Answer
from autograder.cases import Case
from autograder.checks import search_tools as visible
from autograder.checks.search_tools import tool
from autograder.exercise import Checks
from autograder.generated import Draw, Recipe, generate
from course_lib import schema_tokens, search_tools
from course_lib.teaching.mcp_servers import load_servers, load_tool_tasks

checks = Checks()
solved = partial(Case.solved_by, search_tools)
Tools = list[dict[str, Any]]
WORDS = ("file", "page", "list", "send", "zip", "profile")
PLENTY = 100_000
REAL_BUDGET = 250


class Cases(NamedTuple):
    matching: list[Case]
    rare: list[Case]
    named: list[Case]
    tight: list[Case]
    mixed: list[Case]


def word(draw: Draw) -> str:
    return draw.pick(*WORDS)


def untidy_text(draw: Draw) -> str:
    forms = ("{}", "{}s", "the {}", "({}),", "{}_x", "{}\n")
    words = draw.some(lambda draw: draw.pick(*forms).format(word(draw)), 0, 4)
    text = " ".join(words)
    return draw.pick(text, text.title(), text.upper())


def untidy_tools(draw: Draw) -> Tools:
    def parts(draw: Draw) -> tuple[str, str | None, dict[str, Any]]:
        first, second = word(draw), word(draw)
        name = draw.pick("act", first, f"{first}_{second}", f"API-{first}", first + second.title())
        description = None if draw.one_in(6) else untidy_text(draw)
        about = {"description": "x" * draw.pick(0, 40, 200)}
        more = {"parameters": {"properties": {word(draw): about}}} if draw.one_in(2) else {}
        return name, description, more

    made = draw.some(parts, 1, 7)
    return [tool(f"{name}_{9 - n}", text, **more) for n, (name, text, more) in enumerate(made)]


def tight_budget(draw: Draw, tools: Tools) -> int:
    """The size of some of the tools together, or one token more or less."""
    sizes = [schema_tokens(one) for one in tools if draw.one_in(2)]
    return max(sum(sizes) + draw.pick(0, -1, 1), 0)


def matching(draw: Draw) -> list[object]:
    return [untidy_text(draw), untidy_tools(draw), PLENTY]


def rare(draw: Draw) -> list[object]:
    """No name holds a word of the query, so only the weights decide."""
    texts = draw.some(lambda draw: " ".join(draw.some(word, 1, 3)), 2, 7)
    tools = [tool(f"t{n}", text) for n, text in enumerate(texts)]
    return [" ".join(draw.some(word, 2, 4)), tools, PLENTY]


def named(draw: Draw) -> list[object]:
    """The query has one word, so its weight decides nothing."""
    places = draw.some(lambda draw: (draw.pick("act", "zip"), draw.pick("Zip.", "Act.")), 2, 6)
    numbers = draw.shuffled(range(len(places)))
    tools = [tool(f"{name}_{n}", text) for n, (name, text) in zip(numbers, places, strict=True)]
    return ["zip", tools, PLENTY]


def equal_scores(draw: Draw) -> list[object]:
    """Every tool matches equally well, so only the sizes decide."""
    lengths = draw.some(lambda draw: draw.pick(0, 30, 100, 300), 1, 6)
    tools = [
        tool(f"t{n}", "Zip.", parameters={"description": "x" * length})
        for n, length in enumerate(lengths)
    ]
    return ["zip", tools, tight_budget(draw, tools)]


def mixed(draw: Draw) -> list[object]:
    tools = untidy_tools(draw)
    return [untidy_text(draw), tools, tight_budget(draw, tools)]


@cache
def cases(seed: str) -> Cases:
    def made(recipe: Recipe, count: int) -> list[Case]:
        return generate(search_tools, recipe, seed, count)

    corners = [
        solved("file", [], PLENTY),
        solved("", visible.TOOLS, PLENTY),
        solved("None xxxx", [visible.PING], PLENTY),  # Nothing stands in for a description.
        solved("the", visible.TOOLS, PLENTY),
        solved("file", [tool("get_profile", "A profile.")], PLENTY),
        solved("Files?", [tool("listFiles"), tool("open", "One FILE."), visible.PING], PLENTY),
    ]
    words = [f"word{letter}" for letter in "abcdefghijkl"]
    corners += [
        solved("readFile", [tool("t0", "One file.")], PLENTY),
        solved("file", [tool("t0", "Calls readFile.")], PLENTY),
        solved("pag", [tool("page", "Pages."), tool("pag")], PLENTY),
        solved("zip", [tool("t0", "It has many uses. " * 60 + "Zip.")], PLENTY),
        solved("zip", [tool(f"t{n}", "Zip.") for n in range(25)], PLENTY),
        solved(" ".join(words), [tool(word) for word in words], PLENTY),
    ]
    # Among many tools, a word that one has still weighs more than a word that two have.
    pages = [tool("t0", "Page."), tool("t1", "Page."), tool("t2", "Zip.")]
    repeated = [
        solved("page zip", [*pages, *(tool(f"other{n}") for n in range(27))], PLENTY),
        solved("page page page zip", [tool("t0", "Zip."), tool("t1", "Page.")], PLENTY),
        solved("page zip", [tool("t0", "Zip."), tool("t1", "Page, page, page.")], PLENTY),
    ]
    # A word in a name is worth exactly two words in a description, and counts towards rarity.
    two = [tool("zip"), tool("t0", "Send a page.")]
    twice = [solved("zip send page", tools, PLENTY) for tools in (two, two[::-1])]
    twice.append(solved("zip page", [tool("t0", "Zip."), tool("t1", "Page."), tool("zip")], PLENTY))
    # A tool that is too large still makes its words less rare.
    large = tool("t2", "Zip.", parameters={"description": "x" * 900})
    too_large = solved("zip page", [tool("t0", "Zip."), tool("t1", "Page."), large], 100)
    passed_over = [tool(f"t{n}", "Zip.", parameters={"description": "x" * 300}) for n in range(12)]
    small_one_last = solved("zip", [*passed_over, tool("t12", "Zip.")], 40)
    return Cases(
        corners + made(matching, 15),
        visible.RARE + visible.ROUNDED + repeated + made(rare, 15),
        visible.NAMED + visible.TIED + twice + made(named, 10),
        [*visible.BUDGETS, small_one_last, *made(equal_scores, 15)],
        [too_large, *made(mixed, 30)],
    )


@cache
def real_cases() -> dict[Case, list[str]]:
    """Tasks with their right tools. Only those that the statement's rule answers are asked."""
    servers = load_servers()
    tools = servers["time"].tools + servers["git"].tools
    asked = {solved(r.keywords, tools, REAL_BUDGET): r.right for r in load_tool_tasks()}
    return {case: right for case, right in asked.items() if set(right) & set(case.expected)}


def names(answer: Answer, case: Case) -> list[str]:
    found = answer.result(case)
    if not isinstance(found, list) or not all(isinstance(name, str) for name in found):
        why = "Return a list of the tools' names, and not their schemas or scores."
        answer.fail(case, why, yours=found, expected=case.expected)
    return found


def require_finding(answer: Answer) -> None:
    findable = [case for case in cases(answer.seed).matching if case.expected]
    answer.require_effort(findable, lambda case: bool(names(answer, case)), "finds a tool")


def expect_it_fits(answer: Answer, case: Case) -> None:
    _, tools, budget = case.args
    found = names(answer, case)
    size = sum(schema_tokens(one) for one in tools if one["function"]["name"] in found)
    if size > budget:
        why = f"These tools' whole schemas have {size} tokens together, and the budget is {budget}."
        answer.fail(case, why, yours=found, expected=case.expected)


@checks.rule(1.25, "finds the tools that share a word with the query, and no others")
def matches(answer: Answer) -> None:
    def judge(case: Case) -> None:  # The order has rules of its own.
        if sorted(found := names(answer, case)) != sorted(case.expected):
            why = "Compare the words_in the query with those in each name and description."
            answer.fail(case, why, yours=found, expected=case.expected)

    answer.each(cases(answer.seed).matching, judge)


@checks.rule(1.25, "gives a rare word more weight")
def weights(answer: Answer) -> None:
    why = "A weight is the number of tools // the number that have the word. A repeat adds nothing."
    answer.expect(cases(answer.seed).rare, why=why)


@checks.rule(1, "counts a word in the name twice, and keeps equal scores in order")
def name_and_ties(answer: Answer) -> None:
    why = (
        "A word in the name gives twice its weight, and no more if the description has it too. "
        "Equal scores keep the order of `tools`."
    )
    answer.expect(cases(answer.seed).named, why=why)


@checks.rule(1.25, "never goes over the budget")
def fits(answer: Answer) -> None:
    require_finding(answer)
    answer.each(cases(answer.seed).tight, partial(expect_it_fits, answer))


@checks.rule(1, "passes over a tool that is too large, and takes the next that fits")
def fills(answer: Answer) -> None:
    why = "Try every matching tool in turn. The schemas may fill the budget exactly."
    answer.expect(cases(answer.seed).tight, why=why)


@checks.rule(1.25, "finds the right tool of a real server within the budget")
def real(answer: Answer) -> None:
    def judge(case: Case) -> None:
        expect_it_fits(answer, case)
        right = real_cases()[case]
        if not set(right) & set(found := names(answer, case)):
            why = f"This query should find {' or '.join(right)}. The stated rules do find it."
            answer.fail(case, why, yours=found, expected=case.expected)

    answer.each(real_cases(), judge)


@checks.rule(0.75, "follows all the rules together")
def together(answer: Answer) -> None:
    why = "Work this case out on paper: first the weights, then the scores, then the budget."
    answer.expect(cases(answer.seed).mixed, why=why)


@checks.rule(0.25, "leaves its input as it was")
def input_unchanged(answer: Answer) -> None:
    require_finding(answer)
    answer.expect_input_unchanged(visible.ALL + cases(answer.seed).mixed)
