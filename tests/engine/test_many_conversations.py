"""One engine serves many conversations, and a view is made only from its own record."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from course_lib import (
    ContextEngine,
    Usage,
    as_transcript,
    assistant,
    pairing_errors,
    result,
    split_groups,
    tool_call,
    user,
)
from course_lib.engine.engine import REQUESTS_REMEMBERED
from tests.engine.shapes import START, Recording, long_run, requests, step

MARK = re.compile(r"mark_\d+_")


def marks_in(messages):
    return set(MARK.findall(as_transcript(messages)))


def new_engine():
    """Its summary repeats the first and the last marks that it has read, so a leak shows."""

    def summarize(messages):
        marks = MARK.findall(as_transcript(messages))
        return "Seen: " + " ".join(marks[:6] + marks[-6:])

    return ContextEngine(1_500, summarize=summarize)


class Talk:
    """Every conversation opens with the same words and uses the same call ids."""

    def __init__(self, rng, marks):
        self.rng, self.marks, self.record = rng, marks, list(START)

    def text(self, *lengths):
        return f"mark_{next(self.marks)}_ " + "word " * self.rng.choice(lengths)

    def go_on(self):
        if self.rng.random() < 0.2:
            self.record += [assistant(self.text(5, 40)), user(self.text(3, 20))]
        else:
            caller = assistant(self.text(0, 9), tool_call("a", path=self.text(0)))
            self.record += [caller, result("a", self.text(5, 80, 300, 2_000))]

    def undo(self):
        groups = split_groups(self.record)
        self.record = sum(groups[: self.rng.randint(2, len(groups))], [])

    def edit(self):
        place = self.rng.randrange(1, len(self.record))
        self.record[place] = self.record[place] | {"content": self.text(3, 30)}


def talks(rng):
    marks = iter(range(10**6))
    return [Talk(rng, marks) for _ in range(4)]


SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_view_holds_text_that_its_record_lacks(seed):
    rng, engine, compactions = Random(seed), new_engine(), 0
    everyone = talks(rng)
    for _ in range(250):
        talk = rng.choice(everyone)
        if rng.random() < 0.02:
            talk.record = list(rng.choice(everyone).record)  # A fork.
        rng.choice([talk.go_on] * 16 + [talk.undo, talk.edit, talk.edit])()
        view = engine.prepare(talk.record)
        assert marks_in(view.messages) <= marks_in(talk.record)
        assert view.tokens <= 1_500 and not pairing_errors(view.messages)
        compactions += view.compacted
    assert compactions > 30


@pytest.mark.parametrize("seed", SEEDS)
def test_each_conversation_gets_the_views_that_it_would_get_alone(seed):
    rng, shared = Random(seed), new_engine()
    everyone = [(talk, new_engine(), rng.choice([0, 50, 400])) for talk in talks(rng)]
    waiting = {}  # A conversation's usage comes back after the requests of others.
    for _ in range(150):
        talk, alone, uncounted = rng.choice(everyone)
        if talk in waiting:
            shared.observe(Usage(waiting[talk].tokens + uncounted), waiting[talk])
        talk.go_on()
        waiting[talk] = shared.prepare(talk.record)
        assert waiting[talk] == alone.prepare(talk.record)
        alone.observe(Usage(waiting[talk].tokens + uncounted))


def test_threads_and_tasks_do_not_mix_their_usage():
    def play(engine, size):
        views = []
        for record in requests(long_run(30, size)):
            views.append(engine.prepare(record))
            engine.observe(Usage(views[-1].tokens + size))
        return views

    async def aplay(engine, size):
        views = []
        for record in requests(long_run(30, size)):
            views.append(await engine.aprepare(record))
            await asyncio.sleep(0)
            engine.observe(Usage(views[-1].tokens + size))
        return views

    async def together(engine):
        return await asyncio.gather(*(aplay(engine, size) for size in sizes))

    sizes, shared = [100, 500, 900], ContextEngine(3_000)
    alone = [play(ContextEngine(3_000), size) for size in sizes]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(play, [shared] * 3, sizes)) == alone
    assert asyncio.run(together(ContextEngine(3_000))) == alone


def test_a_sub_agent_on_the_same_engine_costs_its_parent_nothing():
    summarize, record = Recording(), long_run(60, 800)
    engine = ContextEngine(4_000, summarize=summarize)
    before, calls = engine.prepare(record).messages, len(summarize.calls)
    engine.prepare([user("Look this up.")])
    assert engine.prepare(record + step(99, 9)).messages == before + step(99, 9)
    assert len(summarize.calls) == calls


def test_memory_does_not_grow_with_the_number_of_conversations():
    engine = ContextEngine()
    for number in range(REQUESTS_REMEMBERED + 50):
        engine.prepare([user(f"Question {number}")])
    assert len(engine._states._values) == REQUESTS_REMEMBERED
    assert len(engine._reader._recent) < 50
