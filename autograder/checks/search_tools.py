"""Exercise 17: finding the right tool within a token budget."""

from typing import Any

from autograder.answer import Answer
from autograder.cases import Case
from autograder.exercise import Checks, Exercise

checks = Checks()
exercise = Exercise(
    "17_search_tools",
    minutes=25,
    given=("ToolSchema", "check_counts", "check_text", "check_tools", "schema_tokens", "words_in"),
    checks=checks,
    revision=2,
    hints=(
        "There are three steps: give each tool a score, put the tools in order, and fill the "
        "budget. Print the scores before you go on to the second step.",
        "A word's weight depends on all the tools. So take one word of the query at a time, find "
        "the tools that have it, and only then add its weight to their scores.",
        "Sort the positions of the tools with `key=lambda i: -scores[i]`. Python's sort keeps "
        "equal items in order. Go through them with a variable for the tokens that are left. Pass "
        "over a tool whose score is 0 or whose schema is too large, with `continue` and not "
        "`break`.",
    ),
)


def tool(name: str, description: str | None = None, **more: Any) -> dict[str, Any]:
    described = {} if description is None else {"description": description}
    return {"type": "function", "function": {"name": name, **described, **more}}


READ = tool("read_file", "Show the text of a file.")  # 25 tokens
WRITE = tool("write_file", "Save text in a file, in place of all that it held before.")  # 33
LOG = tool("git_log", "Show old commits.")  # 23
TOOLS = [READ, WRITE, LOG]
PING = tool("ping", parameters={"type": "object", "properties": {"file": {"type": "string"}}})

MATCHES = [
    Case("Which commits?", TOOLS, 1_000, expected=["git_log"]),
    Case("weather", TOOLS, 1_000, expected=[]),
    Case("file", [PING, READ], 1_000, expected=["read_file"]),
]
RARE = [Case("text commit", TOOLS, 1_000, expected=["git_log", "read_file", "write_file"])]
NAMED = [
    Case("log", [tool("tail", "End of a log."), LOG], 1_000, expected=["git_log", "tail"]),
    Case("log", [LOG, tool("log", "The log.")], 1_000, expected=["git_log", "log"]),
]
TIED = [Case("file", [WRITE, READ], 1_000, expected=["write_file", "read_file"])]
PAIRS = [tool("both", "Copy, move."), tool("one", "Zip."), tool("other", "Copy, move.")]
ROUNDED = [Case("copy move zip", PAIRS, 1_000, expected=["one", "both", "other"])]
BUDGETS = [
    Case("file", TOOLS, 58, expected=["read_file", "write_file"]),
    Case("file", TOOLS, 57, expected=["read_file"]),
    Case("save file", TOOLS, 30, expected=["read_file"]),
    Case("file", TOOLS, 0, expected=[]),
]
COPY, MOVE = tool("one", "Copy."), tool("two", "Move.")
COUNTED = [Case("copy move", [COPY, MOVE, tool("big", "Copy. " * 40)], 40, expected=["two", "one"])]
ALL = MATCHES + RARE + NAMED + TIED + ROUNDED + BUDGETS + COUNTED


@checks.rule(1, "returns the names of the matching tools, best first")
def ranked(answer: Answer) -> None:
    why = "A tool matches if its name or its description has one of the words_in the query."
    answer.expect(MATCHES, why=why)
    answer.expect(RARE, why="A word that fewer tools have gives more points.")
    why = "A word in the name gives twice its weight, whether or not the description has it too."
    answer.expect(NAMED, why=why)
    answer.expect(TIED, why="Tools with equal scores stay in the order of `tools`.")
    why = "Round each weight down, with //. Here 3 // 2 is 1, so two such words give less than 3."
    answer.expect(ROUNDED, why=why)


@checks.rule(1, "takes each tool that still fits in the budget")
def within_budget(answer: Answer) -> None:
    why = (
        "The schemas of read_file and write_file have 25 and 33 tokens. Together they may fill the "
        "budget exactly. If one does not fit, go on to the next."
    )
    answer.expect(BUDGETS, why=why)
    answer.expect(COUNTED, why="A tool that is too large still counts for the weight of a word.")
