"""Conversations and skills on which to try memory (chapter 12)."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from course_lib.messages.builders import assistant, call, result, system, tool_call, user
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message
from course_lib.teaching.scenarios import filler
from course_lib.teaching.simulated import Behaviour
from course_lib.techniques.compaction import facts_in


def new_folder() -> Path:
    """An empty folder, which is removed when Python exits."""
    return Path(mkdtemp(dir=_scratch().name))


@cache
def _scratch() -> TemporaryDirectory[str]:
    # It is kept here and not in a cell, where running the cell again would remove every folder.
    return TemporaryDirectory()


def answer_from_request(request: History) -> Message:
    """A behaviour for the simulated model: answer "What is NAME?" if the request states it."""
    asked = re.match(r"What is (\w+)\?", text_of(request[-1]))
    facts = facts_in(request)
    return assistant(facts[asked[1]] if asked and asked[1] in facts else "I do not know.")


def load_skill_first(name: str, behaviour: Behaviour) -> Behaviour:
    """Like `behaviour`, but its first call loads the skill `name`. It never loads it again."""

    def reply(request: History) -> Message:
        if any(message["role"] == "assistant" for message in request):
            return behaviour(request)
        return assistant(None, tool_call("skill", "load_skill", name=name))

    return reply


def growing_chat(turns: int, work_tokens: int) -> Iterator[tuple[int, History]]:
    """The turn and the record at each request. In a turn the agent reads one result and answers."""
    record = [system(filler(6_000))]
    for turn in range(turns):
        record = [*record, user(f"Please look into question {turn}.")]
        yield turn, record
        record = [*record, call(f"c{turn}"), result(f"c{turn}", filler(4 * work_tokens, turn))]
        yield turn, record
        record = [*record, assistant(filler(200, turn))]
