"""Every promise of docs/engine.md, with all additions on, in seeded runs of random events."""

import asyncio
import copy
import json
from collections import Counter
from random import Random
from types import SimpleNamespace

import pytest

from course_lib import (
    ContextEngine,
    ContextOverflowError,
    Nudge,
    Recall,
    TaskState,
    Usage,
    as_transcript,
    assistant,
    handoff_request,
    pairing_errors,
    result,
    split_groups,
    summary_request,
    system,
    text_of,
    tool_call,
    user,
    whole_tokens,
)
from tests.engine.shapes import START, image

TOOLS = [{"type": "function", "function": {"name": "read_file", "description": "x" * 300}}]
SCHEMA_TOKENS = 94
MOODS = ["works"] * 4 + ["fails", "empty", "too much"]


def size(messages):
    return sum(map(whole_tokens, messages))


class Run:
    def __init__(self, seed):
        self.rng = Random(seed)
        self.limit = self.rng.choice([1_500, 3_000, 8_000])
        self.state, self.mood = TaskState("Ship it."), "works"
        self.record, self.serial = list(START), 0
        self.summarised, self.calls, self.undone = Counter(), 0, set()
        self.engine, self.last = self.new_engine(), None

    def new_engine(self):
        memory = SimpleNamespace(recall=lambda query: f"about {query[:20]} " * 10)
        additions = [self.state, Recall(memory), Nudge(place="new message")]
        Random(self.limit).shuffle(additions)
        return ContextEngine(self.limit, summarize=self.summarize, additions=additions)

    def summarize(self, messages):
        self.calls += 1
        assert pairing_errors(messages) == []
        assert max(size(summary_request(messages)), size(handoff_request(messages))) <= self.limit
        results = [m["serial"] for m in messages if m["role"] == "tool"]
        if self.mood == "fails":
            raise TimeoutError
        self.summarised.update(results if self.mood != "empty" else [])
        read = " ".join(f"<{serial}>" for serial in results[-9:])
        return {"works": f"Read {read}", "empty": " ", "too much": "long " * 4_000}[self.mood]

    def step(self):
        rng, calls = self.rng, []
        for name in "abc"[: rng.choice([1, 1, 2, 3])]:
            tool = rng.choice(["read_file"] * 9 + ["load_skill"])
            many = {"rows": list(range(2_000))} if rng.random() < 0.03 else {}
            calls.append(tool_call(name, tool, path=f"f{rng.randrange(9)}.txt", **many))
        caller = assistant(None, *calls) | {"reasoning": "hm " * rng.choice([0, 0, 0, 200])}
        return [caller, *(result(call["id"], self.output()) for call in calls)]

    def output(self):
        text = self.rng.choice("xxxxyyyy字") * self.rng.choice([0, 40, 300, 300, 900, 9_000])
        text = text and f"step_{self.serial + 1}_ {text}"  # A name, for the working set.
        return (
            [{"type": "text", "text": text}, image(600, 400)] if self.rng.random() < 0.2 else text
        )

    def event(self):
        """Change something. True if the view may now differ from the last in more than its end."""
        kind = self.rng.choice(["step"] * 14 + ["ask", "ask", "undo", "restart", "note", "other"])
        if kind == "step":
            return self.append(*self.step())
        if kind == "ask":
            words = {"type": "text", "text": f"Request {self.serial}. " * self.rng.randint(1, 30)}
            self.append(user([words, image(300, 200)][: self.rng.randint(1, 2)]))
        elif kind == "undo":
            for group in split_groups(self.record[2:])[-self.rng.choice([1, 1, 2, 9]) :]:
                self.undone.update(message["serial"] for message in self.record[-len(group) :])
                del self.record[-len(group) :]
            self.summarised.clear()  # An undo may reach back into what was summarised.
        elif kind == "restart":
            return self.restart()
        elif kind == "note":
            self.state.update_task("set_goal", f"Ship version {self.serial}.")
        else:
            self.mood = self.rng.choice(MOODS)
            self.record[0] = system(f"Version {self.serial}.")
        return True

    def append(self, *messages):
        for message in messages:
            self.serial += 1
            self.record.append(message | {"serial": self.serial})

    def restart(self):
        saved, calls = json.loads(json.dumps(self.engine.state())), self.calls
        expected = self.engine.prepare(self.record, tools=TOOLS)
        self.engine, self.record = self.new_engine(), json.loads(json.dumps(self.record))
        self.engine.restore(saved)
        assert self.engine.prepare(self.record, tools=TOOLS)[:2] == expected[:2]
        assert self.calls == calls

    def check(self, may_differ):
        before = copy.deepcopy(self.record)
        if self.rng.random() < 0.05:
            view = asyncio.run(self.engine.aprepare(self.record, tools=TOOLS))
        else:
            view = self.engine.prepare(self.record, tools=TOOLS)
        assert self.record == before
        assert pairing_errors(view.messages) == []
        assert view.tokens == size(view.messages) <= self.limit - SCHEMA_TOKENS
        assert max(self.summarised.values(), default=1) == 1

        sent = [m for m in view.messages if not text_of(m).startswith("[Context is")]
        said, asked = as_transcript(sent), [m for m in self.record if m["role"] == "user"]
        assert sent[0] == self.record[0] and self.state.render() in said
        assert text_of(asked[0]) in said and text_of(asked[-1]) in said
        assert said.count("<memory-context>") == 1
        assert sent[-1].get("serial") == self.record[-1].get("serial")
        assert not any(f"<{serial}>" in said or f"step_{serial}_" in said for serial in self.undone)
        assert not self.undone.intersection(m.get("serial") for m in sent)
        if self.last and not view.compacted and not may_differ:
            assert sent[: len(self.last)] == self.last
        self.last = sent
        self.engine.observe(Usage(view.tokens + SCHEMA_TOKENS))
        return view


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 10))]
)
def test_the_promises_hold(seed):
    run = Run(seed)
    run.check(True)
    views = [run.check(run.event()) for _ in range(100)]
    assert sum(view.compacted for view in views) >= 3


def test_a_required_addition_that_cannot_fit_is_an_overflow():
    engine = ContextEngine(100, additions=[TaskState("word " * 200)])
    with pytest.raises(ContextOverflowError):
        engine.prepare(START)
