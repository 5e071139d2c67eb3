"""Tasks for the agent, each with the files that it needs."""

import json
import random
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from course_lib.agent.files import FileTools
from course_lib.agent.loop import Agent, Run
from course_lib.agent.model import Model
from course_lib.agent.tools import ToolRegistry
from course_lib.engine.policy import Policy
from course_lib.messages.read import call_arguments, call_name, calls_of
from course_lib.messages.validation import check_counts
from course_lib.teaching.simulated import SimulatedModel

SYSTEM_PROMPT = (
    "You are a careful research agent. Use read_file to open the files that the user names, and "
    "base every statement on what they say. When you have read them all, give a short answer and "
    "stop."
)
_WORDS = (
    "the team shipped a fix for slow checkout and tested it on staging while support traced two "
    "reports to an old cache that nobody had cleared since the spring release of our search service"
).split()


@dataclass
class Scenario:
    task: str
    files: dict[str, str] = field(repr=False)
    system_prompt: str = field(default=SYSTEM_PROMPT, repr=False)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A temporary folder that holds the files."""
        with tempfile.TemporaryDirectory() as name:
            for path, text in self.files.items():
                file = Path(name, path).resolve()
                if not file.is_relative_to(Path(name).resolve()):
                    raise ValueError(f"the file {path!r} would lie outside the scenario's folder")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, encoding="utf-8", newline="\n")
            yield Path(name)

    def run(
        self,
        policy: Policy = list,
        *,
        model: Model | None = None,
        on_overflow: Policy | None = None,
        max_steps: int = 50,
    ) -> Run:
        """Set a new agent to work on the files, by default with the simulated model."""
        with self.folder() as folder:
            tools = ToolRegistry(FileTools(folder).all())
            model = model or SimulatedModel()
            agent = Agent(model, tools, self.system_prompt, policy, on_overflow, max_steps)
            return agent.run(self.task)


def filler(length: int, seed: int = 0) -> str:
    """Exactly `length` characters of words that mean nothing, twelve to a line."""
    check_counts(length=length)
    words = random.Random(seed).choices(_WORDS, k=length // 2 + 1)
    return "\n".join(" ".join(words[i : i + 12]) for i in range(0, len(words), 12))[:length]


def reading_task(
    sizes: Sequence[int], facts: Mapping[int, str] | None = None, at_a_time: int = 1
) -> Scenario:
    """One file for each size in characters. `facts` opens file number n with a `NAME = value`.

    The task asks for every fact once all the files have been read.
    """
    facts = facts or {}
    if not sizes:
        raise ValueError("sizes is empty, so there is no file to read")
    check_counts(**{f"sizes[{index}]": size for index, size in enumerate(sizes)})
    if at_a_time < 1:
        raise ValueError(f"at_a_time must be at least 1, got {at_a_time}")
    if stray := [number for number in facts if not 1 <= number <= len(sizes)]:
        raise ValueError(f"facts names file {stray[0]}, but the files are 1 to {len(sizes)}")
    files = {}
    for number, size in enumerate(sizes, 1):
        opening = f"{facts[number]}\n" if number in facts else ""
        files[f"log{number:02}.txt"] = opening + filler(max(size - len(opening), 0), number)

    pace = "one file at a time" if at_a_time == 1 else f"{at_a_time} at a time"
    wanted = ", ".join(dict.fromkeys(fact.partition(" = ")[0] for fact in facts.values()))
    ending = f"Then report {wanted}." if wanted else "Then tell me that you are done."
    return Scenario(f"Read log01.txt to log{len(sizes):02}.txt in order, {pace}. {ending}", files)


def files_read(run: Run) -> list[str]:
    """The path of each `read_file` call in a simulated run, in order."""
    calls = (call for message in run.record for call in calls_of(message))
    return [json.loads(call_arguments(c))["path"] for c in calls if call_name(c) == "read_file"]
