"""Hidden checks for exercise 00."""

from functools import cache
from typing import Any, NamedTuple

from autograder.answer import Answer
from autograder.cases import Callback, Case
from autograder.checks.run_agent import DONE, ENDINGS, FAILS, START, saying
from autograder.exercise import Checks
from autograder.generated import Draw, generate
from autograder.hidden import recipes
from course_lib import Message, assistant, call, run_agent, tool_call

checks = Checks()
# Its result depends on the call and has a key of its own, so that one made by hand shows.
ECHO = Callback.written(
    "run_tool",
    "call",
    "name = call['function']['name']\n    text = 'Error: no match' if name == 'grep' else name[2:]"
    "\n    return {'role': 'tool', 'tool_call_id': call['id'], 'content': text, 'name': name}",
)

LONG = Callback.written(
    "run_tool",
    "call",
    "return {'role': 'tool', 'tool_call_id': call['id'], 'content': 'log ' * 8_000}",
)


class Cases(NamedTuple):
    finishing: list[Case]
    limited: list[Case]
    failing: list[Case]


def calling(draw: Draw) -> Message:
    """Ids and whole calls recur from reply to reply."""
    names = draw.some(lambda d: d.pick(*recipes.TOOLS), 1, 3)
    made = [tool_call(one, name) for one, name in zip(draw.shuffled("abc"), names, strict=False)]
    return recipes.message(draw, "assistant") | {"tool_calls": made}


def conversation(draw: Draw, least: int) -> list[Any]:
    start = recipes.history(draw, 2)
    replies = [*draw.some(calling, least, 4), recipes.message(draw, "assistant"), call("late")]
    earlier = sum(message["role"] == "assistant" for message in start)
    return [start, saying(replies, earlier), ECHO]


@cache
def cases(seed: str) -> Cases:
    finishing = generate(run_agent, lambda draw: conversation(draw, 0), seed, 16)
    finishing += [Case.solved_by(run_agent, *case.args) for case in ENDINGS]
    last_words = assistant("Done. That is my final answer.", tool_call("a"))
    finishing += [
        Case.solved_by(run_agent, [], saying([call("a"), DONE]), ECHO),
        Case.solved_by(run_agent, START, saying([last_words, DONE]), ECHO),
        Case.solved_by(run_agent, START, saying([call(*"abcdefghijkl"), DONE]), ECHO),
        Case.solved_by(run_agent, START, saying([call("a"), DONE]), LONG),
    ]
    limited = generate(run_agent, lambda d: [*conversation(d, 1), d.number(0, 4)], seed, 12)
    endless = saying([call("a")])
    limited += [Case.solved_by(run_agent, START, endless, ECHO, *limit) for limit in ([], [53])]
    lines = f"if len(request) > 2:\n        raise ValueError('too long')\n    return {call('a')!r}"
    later = Callback.written("model", "request", lines)
    failing = [Case(START, FAILS, ECHO, raises=TimeoutError)]
    for kind in (ConnectionError, RuntimeError, KeyboardInterrupt):
        model = Callback.written("model", "request", f"raise {kind.__name__}('no reply')")
        failing.append(Case(START, model, ECHO, raises=kind))
    return Cases(finishing, limited, [*failing, Case(START, later, ECHO, raises=ValueError)])


def require_looping(answer: Answer) -> None:
    def runs_a_tool(case: Case) -> bool:
        history = answer.result(case)
        return isinstance(history, list) and len(history) > len(case.args[0]) + 1

    working = [case for case in cases(answer.seed).finishing if len(case.calls) > 1]
    answer.require_effort(working, runs_a_tool, "asks the model and runs its calls")


@checks.rule(4, "gives every call its result")
def pairing(answer: Answer) -> None:
    require_looping(answer)
    answer.expect_paired(cases(answer.seed).finishing + cases(answer.seed).limited)


@checks.rule(1.25, "sends the whole history each time, and runs each call once")
def requests(answer: Answer) -> None:
    why = "The model gets all the messages so far. Then run_tool gets each of its calls, in order."
    answer.expect_calls(cases(answer.seed).finishing, why=why)


@checks.rule(1.25, "returns the history up to the first reply that makes no call")
def record(answer: Answer) -> None:
    why = "Keep each reply and each result exactly as it came, whatever its text."
    answer.expect(cases(answer.seed).finishing, why=why)


@checks.rule(0.75, "asks the model at most max_steps times")
def limit(answer: Answer) -> None:
    why = "A step is one request to the model, however many calls it makes. The default is 50."
    answer.expect(cases(answer.seed).limited, why=why)
    answer.expect_calls(cases(answer.seed).limited, why=why)


@checks.rule(0.25, "lets the model's error through")
def errors(answer: Answer) -> None:
    def asks_once(case: Case) -> None:
        calls = answer.outcome(case).calls
        if len(calls) > 1 and calls[-1] == calls[-2]:
            answer.fail(case, "The model raised an error, and your function asked it again.")

    answer.expect(cases(answer.seed).failing, why="The caller decides what to do about an error.")
    answer.each(cases(answer.seed).failing, asks_once)


@checks.rule(0.5, "leaves its input unchanged")
def unchanged(answer: Answer) -> None:
    require_looping(answer)
    answer.expect_input_unchanged(cases(answer.seed).finishing + cases(answer.seed).limited)
