"""Exercise 08: the engine's step."""

from autograder.answer import Answer
from autograder.cases import Callback, Case
from autograder.exercise import Checks, Exercise
from course_lib import History, call, result, user

checks = Checks()
exercise = Exercise(
    "08_next_view",
    minutes=15,
    given=("History", "HistorySize", "Stages", "count_tokens", "pairing_errors"),
    checks=checks,
    revision=2,
    hints=(
        "There are two limits, and each answers its own question. `trigger` says whether to start "
        "cutting at all. `target` says when to stop.",
        "Keep a stage's output in a variable of its own until pairing_errors has found nothing "
        "wrong with it. Otherwise you cannot go back to what you had.",
        "Join `view` and `new` into a new list, and return it if its size is at most `trigger`. "
        "Otherwise loop over the stages. Call each with your list and `target`. If the output has "
        "no pairing errors, make it your list. Leave the loop once your list's size is at most "
        "`target`. After the loop, return your list, even if it is still too large.",
    ),
)


def stage(name: str, returns: str) -> Callback:
    return Callback.written(name, "messages, target", f"return {returns}")


CLEAR = stage(
    "clear_results", "[m | {'content': ''} if m['role'] == 'tool' else m for m in messages]"
)
DROP = stage("drop_one_round", "messages[:1] + messages[3:]")
CARELESS = stage("keep_both_ends", "messages[:1] + messages[-1:]")
SILENT = stage("delete_results", "[m for m in messages if m['role'] != 'tool']")
NOTE = stage("add_note", "[*messages, {'role': 'user', 'content': 'Note'}]")
EMPTY = stage("drop_everything", "[]")
MESSAGES = Callback.written("size", "messages", "return len(messages)")

# The task has 2 tokens, a call has 4, and a result has 20 until it is cleared.
TASK = [user("Read it.")]
A, B = ([call(name), result(name, "text" * 20)] for name in "ab")
CLEARED_A, CLEARED_B = ([call(name), result(name, "")] for name in "ab")
WHOLE, CLEARED = TASK + A + B, TASK + CLEARED_A + CLEARED_B


def step(stages: list[Callback], trigger: int, target: int, expected: History) -> Case:
    """From a view of 26 tokens and a new group of 24."""
    return Case(TASK + A, B, stages, trigger, target, expected=expected)


ROOMY = [step([CLEAR], 100, 60, WHOLE), step([CLEAR], 60, 30, WHOLE), step([CLEAR], 50, 30, WHOLE)]
FULL = [
    Case(TASK + A, B, [CLEAR, DROP], 49, 10, expected=CLEARED, calls=[[WHOLE, 10]]),
    Case(
        *(TASK + A, B, [DROP, CLEAR], 40, 10),
        expected=TASK + CLEARED_B,
        calls=[[WHOLE, 10], [TASK + B, 10]],
    ),
]
STUCK = [step([DROP], 20, 10, TASK + B), step([], 20, 10, WHOLE)]
ODD = [step([NOTE], 40, 10, [*WHOLE, user("Note")]), step([EMPTY, NOTE], 40, 10, [])]
BROKEN = [
    step([CARELESS, CLEAR], 40, 30, CLEARED),
    step([SILENT], 40, 30, WHOLE),
    step([DROP, CARELESS], 40, 10, TASK + B),
]
MEASURED = [
    Case(TASK + A, B, [DROP], 5, 3, MESSAGES, expected=WHOLE),
    Case(TASK + A, B, [DROP, CLEAR], 4, 3, MESSAGES, expected=TASK + B),
]


@checks.rule(0.5, "only appends until the size passes the trigger")
def appends(answer: Answer) -> None:
    why = "This view is not over the trigger. A cut now would spoil the cache for nothing."
    answer.expect(ROOMY, why=why)
    answer.expect_calls(ROOMY, why="A stage may cost money. Call none until the trigger is passed.")
    answer.expect_input_unchanged(ROOMY + FULL)


@checks.rule(0.75, "runs the stages in order, down to the target")
def cuts(answer: Answer) -> None:
    answer.expect(FULL, why="Go on until the size is at most `target`, and no further.")
    answer.expect_calls(FULL, why="Call each stage once, with the messages so far and `target`.")
    answer.expect(STUCK, why="When no stage is left, return what you have.")
    answer.expect(ODD, why="Accept every output that is paired, even a larger or an empty one.")
    answer.expect(MEASURED, why="Measure with `size`. This one counts messages.")


@checks.rule(0.75, "ignores a stage that breaks pairing")
def safe(answer: Answer) -> None:
    answer.expect_paired(BROKEN)
    answer.expect(BROKEN, why="Keep what you had before that stage, and go on with the next one.")
