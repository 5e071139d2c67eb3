import copy
import itertools
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from course_lib import (
    ContextEngine,
    ContextOverflowError,
    Summarize,
    assistant,
    count_tokens,
    default_stages,
    fit_to_budget,
    result,
    split_groups,
    system,
    tool_call,
    user,
)
from tests.engine.shapes import START, assert_promises, step

SEEDED = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
SIZES = st.sampled_from([0, 30, 200, 900, 6_000])
REPLIES = {
    "works": lambda: "Some work was done.",
    "fails": lambda: 1 / 0,
    "empty": lambda: "  ",
    "none": lambda: None,
    "too much": lambda: "很长 " * 4_000,
}


class EngineMachine(RuleBasedStateMachine):
    @initialize(limit=st.sampled_from([150, 600, 2_500]), order=st.permutations(range(5)))
    def start(self, limit, order):
        stages = default_stages(self.summarize)
        self.engine = ContextEngine(limit, stages=[stages[index] for index in order])
        self.record, self.limit, self.mood = list(START), limit, "works"
        self.summarised, self.serial, self.last = Counter(), itertools.count(), None

    def summarize(self, messages):
        assert count_tokens(messages) <= self.limit
        if self.mood in ("works", "too much"):  # After a failure, the messages are read again.
            self.summarised.update(m["serial"] for m in messages if "serial" in m)
        return REPLIES[self.mood]()

    @rule(mood=st.sampled_from(list(REPLIES)), forgive=st.booleans())
    def change_the_summariser(self, mood, forgive):
        self.mood = mood
        if forgive:
            next(s for s in self.engine.stages if isinstance(s, Summarize)).failures.clear()

    @rule(sizes=st.lists(SIZES, min_size=1, max_size=3), written=SIZES, fill=st.sampled_from("x字"))
    def use_tools(self, sizes, written, fill):
        calls = [tool_call(one, text="y" * written) for one in "abc"[: len(sizes)]]
        results = [result(one, fill * size) for one, size in zip("abc", sizes, strict=False)]
        self.append(assistant(None, *calls), *reversed(results))

    @rule(size=SIZES, speaker=st.sampled_from([user, assistant]), parts=st.booleans())
    def talk(self, size, speaker, parts):
        self.append(speaker([{"type": "text", "text": "z" * size}] if parts else "z" * size))

    @rule(count=st.integers(3, 12))
    def work_quietly(self, count):
        self.append(*(message for number in range(count) for message in step(number, 120)))

    @rule(version=st.integers(0, 9))
    def rebuild_the_prompt(self, version):
        self.record[0], self.last = system(f"Version {version}."), None
        self.append()

    @precondition(lambda self: len(self.record) > 2)
    @rule()
    def undo(self):
        del self.record[-len(split_groups(self.record)[-1]) :]
        self.summarised.clear()  # An undo may reach back into what was summarised.
        self.last = None
        self.append()

    def append(self, *messages):
        self.record += [{**message, "serial": next(self.serial)} for message in messages]
        before = copy.deepcopy(self.record)
        try:
            view = self.engine.prepare(self.record)
        except ContextOverflowError:
            asked = [message for message in self.record if message["role"] == "user"]
            assert count_tokens([*self.record[:2], asked[-1]]) > self.limit - 160
            del self.record[len(self.record) - len(messages) :]
            self.last = None
            return
        assert self.record == before
        assert_promises(view, self.record, self.limit)
        assert max(self.summarised.values(), default=1) == 1
        if self.last is not None and not view.compacted:
            assert view.messages[: len(self.last)] == self.last
        self.last = view.messages


TestEngine = pytest.mark.slow(EngineMachine.TestCase)
TestEngine.settings = settings(SEEDED, max_examples=40, stateful_step_count=30)


@SEEDED
@given(st.lists(st.lists(SIZES, max_size=3), max_size=9), st.integers(0, 3_000), st.integers(0, 5))
def test_fit_to_budget_keeps_the_head_and_all_the_newest_groups_that_fit(steps, budget, head):
    history = START + [message for n, sizes in enumerate(steps) for message in step(n, *sizes)]
    kept, rest = [], split_groups(history)
    while rest and len(kept) < head:
        kept += rest.pop(0)
    views = [kept + sum(rest[start:], []) for start in range(max(len(rest), 1))]
    expected = next((view for view in views if count_tokens(view) <= budget), None)
    try:
        assert fit_to_budget(history, budget, head) == (
            expected,
            len(history) - len(expected or []),
        )
    except ContextOverflowError:
        assert expected is None
