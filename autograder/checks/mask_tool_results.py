"""Exercise 08: masking old tool results."""

from autograder.answer import Answer
from autograder.cases import Case
from autograder.exercise import Checks, Exercise
from course_lib import History, assistant, call, result, tool_call, user

checks = Checks()
exercise = Exercise(
    "08_mask_tool_results",
    alias="maskToolResults",
    minutes=25,
    given=("History", "MaskResult", "call_name", "calls_of", "check_messages", "text_of"),
    fields=("messages", "masked"),
    checks=checks,
    revision=2,
    hints=(
        "Count the results first. That tells you how many are old. Then go through the history "
        "once, from the start, and build a new list of the same length.",
        "A result holds only an id. The name of its tool is in the call before it. Keep a dict "
        "from id to name, and update it each time you pass a call. Then an id that is used "
        "again gets the right name both times.",
        "Follow these steps.\n"
        "1. Raise ValueError if keep_last is negative.\n"
        "2. Let `old` be the number of results minus keep_last.\n"
        "3. Go through the messages. For each call in calls_of(message), store its name under "
        "its id in a dict.\n"
        "4. If the message is a result, build its placeholder with the name from the dict. If "
        "old > 0 and text_of(message) is longer than the placeholder, make a copy with the "
        "placeholder as its content, and count it.\n"
        "5. After every result, replaced or not, subtract 1 from `old`.\n"
        "6. Add each message, or its copy, to a new list. Return that list and the count.",
    ),
)


def cleared(name: str) -> str:
    return f"[Cleared: old result of {name}]"


def two_reads(first: str, second: str) -> History:
    return [user("Read both."), call("a"), result("a", first), call("b"), result("b", second)]


def same_id_twice(first: str, second: str) -> History:
    grep, pytest = (assistant(None, tool_call("a", name)) for name in ("grep", "pytest"))
    return [grep, result("a", first), pytest, result("a", second)]


MAY = "In May we sold 40 bicycles and 12 helmets."
JUNE = "In June we sold 55 bicycles and 31 helmets."
GONE = cleared("read_file")
READS = two_reads(MAY, JUNE)
PLAIN = [
    Case(READS, 1, expected=(two_reads(GONE, JUNE), 1)),
    Case(READS, 0, expected=(two_reads(GONE, GONE), 2)),
    Case(READS, 3, expected=(READS, 0)),
]
BOTH_NAMED = same_id_twice(cleared("grep"), cleared("pytest"))
NAMED = [Case(same_id_twice(MAY, JUNE), 0, expected=(BOTH_NAMED, 2))]
SHORT = [Case(two_reads("ok", JUNE), 0, expected=(two_reads("ok", GONE), 1))]


def three_at_once(grep: str, ls: str) -> History:
    calls = tool_call("a", "ls"), tool_call("b", "grep"), tool_call("c")
    named = result("b", grep) | {"name": "search", "is_error": False}
    asked = assistant("Which?") | {"tool_calls": None}
    return [asked, assistant(MAY, *calls), named, result("a", ls), result("c", JUNE), user(MAY)]


PARALLEL = [
    Case(three_at_once(MAY, MAY), 1, expected=(three_at_once(cleared("grep"), cleared("ls")), 2))
]
DEFAULT = [Case(READS * 2, expected=(two_reads(GONE, JUNE) + READS, 1))]
SHORT += [
    Case(two_reads(text, JUNE), 1, expected=(two_reads(text, JUNE), 0))
    for text in ("读" * 34, GONE)
]
SHORT.append(Case(two_reads(MAY, "ok"), 1, expected=(two_reads(GONE, "ok"), 1)))
IN_PARTS = result("a") | {"content": [{"type": "text", "text": MAY}]}
NO_TEXT = [call("b"), result("b") | {"content": None}]
FORMS = [
    Case([*NO_TEXT, call("a"), IN_PARTS], 0, expected=([*NO_TEXT, call("a"), result("a", GONE)], 1))
]
NEGATIVE = [Case([], -1, raises=ValueError)]
ALL = PLAIN + NAMED + SHORT + PARALLEL + DEFAULT + FORMS


@checks.rule(1, "puts a placeholder in each old result")
def plain(answer: Answer) -> None:
    answer.expect_paired(PLAIN)
    why = f"All but the last `keep_last` results get the content {GONE!r}. Every message stays."
    answer.expect(PLAIN, "messages", why=why)
    answer.expect(PLAIN, why="`masked` counts the results that were replaced.")
    answer.expect(DEFAULT, why="`keep_last` is 3 by default. Count results by position, not by id.")
    answer.expect_input_unchanged(PLAIN)


@checks.rule(1, "copes with reused ids, short results and a negative keep_last")
def corners(answer: Answer) -> None:
    answer.expect(NAMED, why="A result answers the call just before it, whoever else has that id.")
    why = (
        "Each result counts as one, takes its tool's name from its call, and keeps its other keys."
    )
    answer.expect(PARALLEL, why=why)
    why = "A result no longer than its placeholder stays. It counts for `keep_last`, not `masked`."
    answer.expect(SHORT, why=why)
    answer.expect(FORMS, why="Content may be None or a list of parts. Measure text_of(message).")
    answer.expect(NEGATIVE, why="Check `keep_last` first, even if there is nothing to mask.")
