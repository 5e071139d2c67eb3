"""Exercise 00: the agent loop."""

from autograder.answer import Answer
from autograder.cases import Callback, Case
from autograder.exercise import Checks, Exercise
from course_lib import History, assistant, call, result, system, tool_call, user

checks = Checks()
exercise = Exercise(
    "00_run_agent",
    minutes=10,
    given=("AskModel", "History", "RunTool", "calls_of", "check_counts", "check_messages"),
    checks=checks,
    revision=2,
    hints=(
        "Start with one step. Ask the model, and look at its reply. What must be added to the "
        "history before the model can be asked again?",
        "Work on a copy of `messages`. Each step adds the reply, and then one result for each "
        "call in calls_of(reply). A reply may make no call, one call or several.",
        "Copy the list. Then repeat at most `max_steps` times: give the whole copy to `model`; add "
        "its reply; for each of the reply's calls, add what `run_tool` returns; and leave the loop "
        "if there was no call. After the loop, return the copy.",
    ),
)


def saying(replies: History, earlier: int = 0) -> Callback:
    """A model that gives these replies in turn, and repeats the last one.

    It remembers nothing: it counts the replies in the request, of which `earlier` are not its own.
    """
    lines = [
        f"replies = {replies!r}",
        f"given = sum(message['role'] == 'assistant' for message in request) - {earlier}",
        "return replies[max(0, min(given, len(replies) - 1))]",
    ]
    return Callback.written("model", "request", "\n    ".join(lines))


TOOL = Callback.written(
    "run_tool", "call", "return {'role': 'tool', 'tool_call_id': call['id'], 'content': 'ok'}"
)
FAILS = Callback.written("model", "request", "raise TimeoutError('no reply')")
START = [system("Be brief."), user("Read the files.")]
DONE = assistant("Done.")
A, B, C = ([call(name), result(name)] for name in "abc")
BOTH = [call("a", "b"), result("a"), result("b")]
CHATTY = [assistant("I will look.", tool_call("a")), result("a")]


def adding(added: History, *max_steps: int) -> Case:
    replies = [message for message in added if message["role"] == "assistant"]
    return Case(START, saying(replies or [DONE]), TOOL, *max_steps, expected=[*START, *added])


TWO_ROUNDS = Case(
    START,
    saying([A[0], B[0], DONE]),
    TOOL,
    expected=[*START, *A, *B, DONE],
    calls=[[START], [tool_call("a")], [START + A], [tool_call("b")], [START + A + B]],
)
SEVERAL = [adding([*BOTH, DONE])]
LOST = Callback.written(
    "run_tool", "call", "return {'role': 'tool', 'tool_call_id': call['id'], 'content': 'Error'}"
)
TROUBLE = [
    Case(START, saying([A[0], DONE]), LOST, expected=[*START, A[0], result("a", "Error"), DONE])
]
ENDINGS = [adding([DONE]), adding([*CHATTY, DONE]), adding([*A, assistant("")])]
ENDINGS += [adding([DONE | {"tool_calls": nothing}]) for nothing in (None, ())]
LIMITS = [Case(START, saying([A[0]]), TOOL, n, expected=START + A * n) for n in (2, 1, 0)]
LIMITS += [adding([*BOTH, *C], 2), Case(START, saying([A[0]]), TOOL, expected=START + A * 50)]


@checks.rule(0.75, "sends the whole history, and adds each reply and its results")
def rounds(answer: Answer) -> None:
    answer.expect([TWO_ROUNDS], why="Return the messages that you were given, and all that follow.")
    why = "Each request holds the whole history so far, and each call is run exactly once."
    answer.expect_calls([TWO_ROUNDS], why=why)
    answer.expect(SEVERAL, why="This reply makes two calls. Each needs its result, in that order.")
    answer.expect_input_unchanged([TWO_ROUNDS])


@checks.rule(0.75, "stops at the first reply that makes no call")
def ending(answer: Answer) -> None:
    answer.expect(ENDINGS, why="Only the calls decide whether to go on, and never the text.")
    answer.expect(TROUBLE, why="A tool's error is a result like any other. The model reads it.")


@checks.rule(0.5, "stops at the step limit, or at an error")
def limit(answer: Answer) -> None:
    why = "Ask the model `max_steps` times at most. The last reply's calls still get their results."
    answer.expect(LIMITS, why=why)
    why = "Do not catch an error from the model. The caller needs to see it."
    answer.expect([Case(START, FAILS, TOOL, raises=TimeoutError)], why=why)
