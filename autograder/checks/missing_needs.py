"""Exercise 16: what a call needed and its view lacked."""

from autograder.answer import Answer
from autograder.cases import Case
from autograder.exercise import Checks, Exercise
from course_lib import assistant, call, result, tool_call, user

checks = Checks()
exercise = Exercise(
    "16_missing_needs",
    minutes=15,
    given=(
        "History",
        "Message",
        "argument_values",
        "check_messages",
        "parts_of",
        "readable_text",
    ),
    checks=checks,
    revision=2,
    hints=(
        "There are three questions. What did the calls use? Which of that is in the record? "
        "Which of that is not in the view? Answer them one after another.",
        "Take parts_of only from the reply. Do not take the record or the view apart: make one "
        "long text of each, and look for each part in it with `in`.",
        "Put parts_of(value) in one set, for each value in argument_values(reply). Join "
        "readable_text of the record's messages with newlines, and do the same for the view. "
        "Return, sorted, the parts that are in the first text and not in the second.",
    ),
)

ASK = user("Cancel my booking.")
RECORD = [ASK, call("a"), result("a", "Booking ZFA04Y, paid with card_4421.")]
CANCEL = assistant(None, tool_call("b", "cancel", booking="ZFA04Y", refund_to="card_4421"))
LOST = [
    Case(CANCEL, RECORD, [ASK], expected=["ZFA04Y", "card_4421"]),
    Case(CANCEL, RECORD, [ASK, user("Summary: booking ZFA04Y.")], expected=["card_4421"]),
    Case(CANCEL, RECORD, RECORD, expected=[]),
]
WRITE = assistant("I saw card_4421.", tool_call("b", "write", path="note_1.txt", text="ZFA04Y"))
NEW = [Case(WRITE, RECORD, [ASK], expected=["ZFA04Y"])]

OLD = 'if full:\n    print("no room")'
READ = [assistant(None, tool_call("a", "read", path="src/shop/cart.py")), result("a", f"{OLD}\n")]
EDIT = assistant(None, tool_call("b", "edit", path="shop/cart.py", changes=[{"old": OLD}]))
INSIDE = [
    Case(EDIT, READ, [], expected=[OLD, "shop/cart.py"]),
    Case(EDIT, READ, [READ[0], result("a", "[Cleared]")], expected=[OLD]),
]
ALL = LOST + NEW + INSIDE


@checks.rule(1, "finds what the calls copied and the view lacks")
def lost(answer: Answer) -> None:
    answer.expect(
        LOST, why="Return the parts that appear in the record and not in the view, sorted."
    )
    why = "A part that is not in the record is new, and the reply's own text is not an argument."
    answer.expect(NEW, why=why)


@checks.rule(1, "finds a need inside longer text, and inside an earlier call")
def inside(answer: Answer) -> None:
    why = "Look for each part with `in`, in the readable_text of the messages."
    answer.expect(INSIDE, why=why)
