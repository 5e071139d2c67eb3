"""What crosses between the grader and an answer during one call."""

from contextlib import closing

import pytest

from autograder.cases import Callback, Case
from autograder.grading.intake.files import Cell
from autograder.grading.intake.program import find_program
from autograder.grading.loader import Loader, Setup
from autograder.grading.runner import Runner
from course_lib import MessageError
from tests.support import TRIM


def call(grader, body, *args):
    source = f"from course_lib import MessageError\ndef trim_history(*args):\n    {body}"
    program = find_program([Cell(1, source)], TRIM.spellings, ())
    with closing(Runner(Loader(Setup(TRIM), program), grader.sandbox)) as runner:
        return runner.run(Case(*args))


class QuotaError(ConnectionError):
    pass


@pytest.mark.parametrize(
    ("error", "caught_as"),
    [
        (TimeoutError("no reply"), "TimeoutError"),
        (KeyError("id"), "KeyError"),
        (ValueError(), "ValueError"),
        (FileNotFoundError(2, "No such file", "a.txt"), "FileNotFoundError"),
        (UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"), "UnicodeDecodeError"),
        (MessageError("bad role"), "MessageError"),
        (QuotaError("used up"), "ConnectionError"),
        (KeyboardInterrupt(), "KeyboardInterrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_callbacks_exception_keeps_its_type_and_text(grader, error, caught_as):
    def fail():
        raise error

    body = f"try: args[0]()\n    except {caught_as} as e: return type(e).__name__, str(e)"
    assert call(grader, body, Callback("f", fail)).value == [type(error).__name__, str(error)]


def test_callbacks_in_a_list_are_recorded_in_order(grader):
    stages = [Callback("double", lambda n: 2 * n), Callback("negate", lambda n: -n)]
    outcome = call(grader, "return [stage(args[0]) for stage in args[1][::-1]]", 3, stages)
    assert (outcome.value, outcome.called) == ([-3, 6], ["negate", "double"])
    assert (outcome.calls, outcome.changed_args) == ([[3], [3]], None)
    assert call(grader, "args[0].pop()", stages).changed_args == [[None]]


def test_what_is_printed_arrives_even_if_the_call_never_returns(grader):
    assert call(grader, "print('n is', args[0])", 3).printed == "n is 3\n"
    outcome = call(grader, "while True: print('again')")
    assert "time limit" in outcome.error and outcome.printed.startswith("again\nagain\n")
    assert outcome.printed.endswith("[the rest is left out]") and len(outcome.printed) < 2_100


def test_cases_that_are_sent_together_get_their_own_outcomes(grader):
    source = """
def trim_history(job, helper=None):
    if job == "import":
        import colorsys
        return colorsys.ONE_THIRD
    while job == "loop":
        pass
    return helper(job) if helper else job
"""
    twice = Callback("twice", lambda text: text * 2)
    cases = [Case("a", twice), Case("import"), Case("b", twice), Case("loop"), Case("c"), Case("d")]
    program = find_program([Cell(1, source)], TRIM.spellings, ())
    with closing(Runner(Loader(Setup(TRIM), program), grader.sandbox)) as runner:
        *returned, stopped = runner.run_some(cases)
        assert [outcome.value for outcome in returned] == ["aa", 1 / 3, "bb"]
        assert "time limit" in stopped.error
        assert [outcome.value for outcome in runner.run_some(cases[4:])] == ["c"]
