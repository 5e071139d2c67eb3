"""Conversations and skills on which to try memory (chapter 12)."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from course_lib.accounting.replay import Player
from course_lib.memory.skills import Skills
from course_lib.messages.builders import assistant, call, result, system, user
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message
from course_lib.teaching.scenarios import Scenario, filler, reading_task
from course_lib.techniques.compaction import facts_in
from course_lib.techniques.memory_fence import inject_memory
from course_lib.techniques.tokens import count_tokens

_FACTS = {
    f"HOST{n:02}": f"rack {37 * n % 101}, keep it powered during the move" for n in range(1, 61)
}


def new_folder() -> Path:
    """An empty folder, which is removed when Python exits."""
    return Path(mkdtemp(dir=_scratch().name))


@cache
def _scratch() -> TemporaryDirectory[str]:
    # It is kept here and not in a cell, where running the cell again would remove every folder.
    return TemporaryDirectory()


def rack_task() -> Scenario:
    """Read 60 logs. Each says in which rack one host stands."""
    lines = {n: f"{name} = {value}" for n, (name, value) in enumerate(_FACTS.items(), 1)}
    task = reading_task([1_000] * 60, lines)
    task.task = "Read log01.txt to log60.txt in order."
    return task


class Score(NamedTuple):
    right: int
    tokens: int  # The mean size of a request.


def quiz(request_for: Callable[[Message], History]) -> Score:
    """Ask about each host of `rack_task`. An answer is right if its request states the fact."""
    requests = {name: request_for(user(f"What is {name}?")) for name in _FACTS}
    right = sum(facts_in(requests[name]).get(name) == value for name, value in _FACTS.items())
    return Score(right, round(fmean(map(count_tokens, requests.values()))))


def recall_bills(recall_tokens: int, work_tokens: int, turns: int = 20) -> dict[str, list[float]]:
    """The cost so far, for each of three places that recalled text could go.

    A turn has two requests: one with the question, and one after a result of `work_tokens`.
    """
    places = ("in this turn only", "in the system prompt", "kept in the record")
    players = {place: Player(list) for place in places}
    record = [system(filler(6_000))]
    with_all_recalled = list(record)
    for turn in range(turns):
        recalled = filler(4 * recall_tokens, seed=100 + turn)
        question = [user(f"Please look into question {turn}.")]
        fenced = inject_memory(question, recalled)
        prompt = system(text_of(record[0]) + recalled)
        work = [call(f"c{turn}"), result(f"c{turn}", filler(4 * work_tokens, turn))]
        for done in ([], work):
            players["in this turn only"].send(record + fenced + done)
            players["in the system prompt"].send([prompt, *record[1:], *question, *done])
            players["kept in the record"].send(with_all_recalled + fenced + done)
        answer = assistant(filler(200, turn))
        record += [*question, *work, answer]
        with_all_recalled += [*fenced, *work, answer]
    return {place: [0, *accumulate(player.run.costs)] for place, player in players.items()}


def twelve_skills() -> Skills:
    """A new folder of skills. Each has 3,000 characters of filler as its instructions."""
    skills = Skills(new_folder())
    for verb in ("deploy", "debug", "back-up"):
        for thing in ("api", "site", "queue", "store"):
            description = f"Use when asked to {verb.replace('-', ' ')} the {thing}."
            skills.create_skill(f"{verb}-{thing}", description, filler(3_000))
    return skills
