"""Exercise 07: the size of the next request."""

from autograder.answer import Answer
from autograder.cases import Case
from autograder.exercise import Checks, Exercise
from course_lib import assistant, call, result, system, user

checks = Checks()
exercise = Exercise(
    "07_context_tokens",
    minutes=20,
    given=("History", "check_messages", "count_tokens", "estimate_tokens"),
    checks=checks,
    revision=2,
    hints=(
        "Divide the request into two parts: what the provider has already counted, and what it "
        "has not seen. With no usage, everything is in the second part, including the tools.",
        "The provider has counted the last prompt and its own reply, which is the last "
        "assistant message. Only Anthropic leaves the cached tokens out of its prompt count. It "
        "reports them in two other fields.",
        "Follow these steps.\n"
        "1. If `usage is None`, return count_tokens(messages). If there are any tools, add the "
        "estimate of their JSON, as rule 1 shows.\n"
        "2. If 'prompt_tokens' is a key of usage, choose the two fields of rule 3. If not, and "
        "'input_tokens' is a key, choose the four fields of rule 4. Otherwise raise ValueError.\n"
        "3. Find the position of the last assistant message. If there is none, raise "
        "ValueError.\n"
        "4. Add up the chosen fields. Read each with `usage.get(name) or 0`.\n"
        "5. Return that sum plus count_tokens of the messages after that position.",
    ),
)

STEP = [system("Be brief."), user("Read it."), call("a"), result("a", "x" * 40)]
FIRST = [Case(STEP[:2], expected=5), Case(STEP[:2], None, [{"name": "read_file"}], expected=11)]
CHAT = {
    "prompt_tokens": 2_000,
    "completion_tokens": 30,
    "prompt_tokens_details": {"cached_tokens": 1_900},
}
ANTHROPIC = {
    "input_tokens": 5,
    "cache_read_input_tokens": 1_900,
    "cache_creation_input_tokens": 95,
    "output_tokens": 30,
}
INCLUDED = [Case(STEP[:3], CHAT, expected=2_030), Case(STEP, CHAT, expected=2_040)]
APART = [Case(STEP, ANTHROPIC, expected=2_040)]
UNWRITTEN = [
    Case(STEP, {**ANTHROPIC, "cache_creation_input_tokens": None}, expected=1_945),
    Case(STEP, {"input_tokens": 0}, expected=10),
    Case(STEP, {"prompt_tokens": 0, "completion_tokens": None}, expected=10),
]
TOOLS = [
    Case(STEP[:2], None, [], expected=5),
    Case([], None, [{"name": "读取文件", "by": "é"}], expected=13),
]
AGAIN = [assistant("Hello."), *STEP[2:], *STEP[2:], user("Stop"), system("Now.")]
LATER = [Case(AGAIN, CHAT, [{"name": "read_file"}], expected=2_042)]
RESPONSES = {"input_tokens": 70, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 64}}
OTHER_FIELDS = [
    Case(
        STEP[:3],
        ANTHROPIC | CHAT | {"total_tokens": 35, "prompt_cache_hit_tokens": 9},
        expected=2_030,
    ),
    Case(STEP[:3], RESPONSES, expected=79),
]
UNUSABLE = [Case(STEP, {}, raises=ValueError), Case(STEP[:2], CHAT, raises=ValueError)]


@checks.rule(0.5, "estimates a first request, and refuses a usage that it cannot use")
def first(answer: Answer) -> None:
    answer.expect(FIRST, why="With no usage, estimate all the messages and the tools' JSON.")
    answer.expect(TOOLS, why="An empty list of tools adds nothing. Use ensure_ascii=False.")
    answer.expect_type(FIRST, int)
    answer.expect(
        UNUSABLE, why="A usage needs a prompt count, and an assistant message to go with."
    )


@checks.rule(0.75, "adds what is new to what OpenAI reported")
def included(answer: Answer) -> None:
    why = "Add the prompt, which includes its cached part, the output, and what follows the reply."
    answer.expect(INCLUDED, why=why)
    why = "Estimate all that follows the last assistant message. Add nothing for the tools."
    answer.expect(LATER, why=why)
    answer.expect(OTHER_FIELDS, why="Add only the fields that the rule in use names.")


@checks.rule(0.75, "gets the same size from Anthropic's report")
def apart(answer: Answer) -> None:
    answer.expect(APART, why="Anthropic reports the prompt in three parts. Add them all.")
    answer.expect(UNWRITTEN, why="A count that is None or absent is 0. A count of 0 is a count.")
    answer.expect_input_unchanged(FIRST + INCLUDED + APART + UNWRITTEN)
