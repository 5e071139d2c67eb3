"""Generated cases, their shrinking, and the code that a failure gives to paste."""

import ast

import pytest

import course_lib
from autograder.answer import SHRINKING_CALLS, Answer, CheckFailed, Outcome
from autograder.cases import Callback, Case, as_json
from autograder.exercise import find_exercise
from autograder.feedback import as_code, describe_failure
from autograder.generated import generate
from autograder.hidden import recipes
from course_lib import assistant, call, pairing_errors, result, tool_call, user

PLAIN = find_exercise("truncate")  # Its result has no fields.


def failure_of(function, cases):
    with pytest.raises(CheckFailed) as caught:
        Answer(PLAIN, lambda case: Outcome(function(*case.args))).expect(cases)
    return caught.value


def numbers(draw):
    return [draw.some(lambda d: d.number(3, 50), 2, 12)]


def test_the_seed_decides_the_cases():
    one, again, other = ([c.args for c in generate(sum, numbers, s, 20)] for s in "aab")
    assert one == again != other


@pytest.mark.parametrize("seed", "abc")
def test_a_failure_shrinks_and_stays_within_its_recipe(seed):
    largest = generate(sum, numbers, seed, 20)[-1:]
    assert len(largest[0].args[0]) > 8
    assert failure_of(lambda items: sum(items[1:]), largest).case.args == ([3, 3],)


def test_shrinking_has_a_limit():
    tried = []
    cases = generate(sum, lambda d: [d.some(lambda d: d.number(0, 9), 60, 60)], "a", 1)

    def wrong_only_at_first(items):
        tried.append(items)
        return sum(items) + (len(tried) == 1)

    assert failure_of(wrong_only_at_first, cases).case is cases[0]
    assert len(tried) == 1 + SHRINKING_CALLS


def test_a_time_limit_is_not_waited_for_twice():
    tried = []
    answer = Answer(PLAIN, lambda case: tried.append(case) or Outcome(error="was stopped"))
    with pytest.raises(CheckFailed, match="was stopped"):
        answer.expect(generate(sum, numbers, "a", 5))
    assert len(tried) == 1


def test_generated_and_shrunk_histories_are_valid():
    cases = generate(len, lambda draw: [recipes.history(draw)], "a", 60)
    for case in [*cases, *cases[-1].simpler(), *cases[30].simpler()]:
        assert pairing_errors(case.args[0]) == []


def test_pasted_code_makes_the_very_same_call():
    awkward = [
        Case("x" * 20_001 + "'\"\\\n\u2028\ud800" + "ab" * 40, -1, None, {"a": [1.5, True]}),
        Case([user("Go."), call("a", "b"), result("b"), result("a") | {"name": "ls"}], []),
    ]
    for case in awkward + generate(len, lambda draw: [recipes.history(draw)], "a", 60):
        *setup, last = ast.parse(as_code("function", case)).body
        names = {"function": lambda *args: list(args)}
        exec(ast.unparse(setup), names)
        assert eval(ast.unparse(last), names) == as_json(case.args)


def test_pasted_code_defines_a_callback():
    summarize = Callback.written("summarize", "messages", "return 'Short.'")
    code = as_code("kept = compact_history", Case([user("Go on.")], 0, summarize, 0))
    names = {"compact_history": course_lib.compact_history}
    exec(code, names)
    assert names["kept"].messages == [user("[Compacted]\n\nShort.")]


def test_no_code_is_given_where_it_could_not_be_used():
    assert as_code("f", Case(Callback("summarize", str))) == ""
    assert as_code("f", Case(list(range(5_000)))) == ""


def test_a_failure_shows_what_was_printed():
    answer = Answer(PLAIN, lambda case: Outcome("b", printed="room is -2\n"))
    with pytest.raises(CheckFailed, match="your function printed:\nroom is -2"):
        answer.expect([Case("a", 1, expected="a")])


def test_a_value_that_cannot_be_shown_is_still_a_plain_failure():
    unusable = [user("Go.") | {"extra": 10**5_000}]  # Python refuses to print so long a number.
    failure = failure_of(lambda _: unusable, [Case([], expected=[user("Go.")])])
    assert "could not be shown" in failure.feedback.text


def test_an_input_that_waits_for_its_result_is_not_drawn_as_a_fault():
    case = Case([user("Go."), call("a")], {"prompt_tokens": 9}, expected=9)
    shown = describe_failure("context_tokens", case, "", "", {"yours": 0, "expected": 9})
    assert "call(a)" in shown.text and "has no result" not in shown.text + shown.html


def test_requests_that_differ_only_a_little_look_different():
    first, second = call("a"), assistant(None, tool_call("a", path="x"))
    case = Case([[user("Go."), first], [user("Go."), second]], 0)
    lists = {"yours": [0] * 10, "expected": [0] * 9 + [7]}
    text = describe_failure("cached_cost", case, "", "read", lists).text
    assert text.startswith("cached_cost(requests, 0)")
    assert "requests = [[m1, m2], [m1, m3]]" in text and "m2 = call('a')" in text
    assert "Item [9] is 0, and should be 7." in text
