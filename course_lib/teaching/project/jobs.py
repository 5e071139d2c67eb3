"""The runs that a policy is tried on, each with its budget."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from random import Random

from course_lib.accounting.loss import Need, find_needs
from course_lib.accounting.traces import holds_traces, load_traces, make_trace, read_traces
from course_lib.formats import read_transcripts
from course_lib.messages.builders import system, user
from course_lib.messages.pairing import leading_instructions, pairing_errors
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.repair import repair_pairing
from course_lib.techniques.tokens import count_tokens, message_tokens

CODING_BUDGETS = (15_000, 17_000)
AIRLINE_BUDGETS = (2_700, 3_000)
# Practice uses runs with even numbers. The hidden checks use runs with odd numbers.
PRACTICE_CODING_RUNS = range(0, 26, 2)
PRACTICE_AIRLINE_RUNS = range(0, 14, 2)  # Those that are long enough to fill the budget.


@dataclass(frozen=True, eq=False)
class Job:
    """A recorded run and its budget. The run opens with a system prompt and a user message."""

    name: str
    budget: int
    history: History = field(repr=False)

    @property
    def replies(self) -> list[int]:
        return [at for at, message in enumerate(self.history) if message["role"] == "assistant"]

    def reach(self, position: int, need: Need) -> int:
        """The tokens between the newest message that held the need and the call at `position`."""
        return self._starts[position] - self._starts[need.source + 1]

    @cached_property
    def needs(self) -> dict[int, list[Need]]:
        return find_needs(self.history)

    @cached_property
    def far_needs(self) -> dict[int, set[Need]]:
        """For each far call, the lines and passages that it copied from over a budget back."""
        far: dict[int, set[Need]] = {}
        for position, needs in self.needs.items():
            for need in needs:
                if need.kind != "name" and self.reach(position, need) > self.budget:
                    far.setdefault(position, set()).add(need)
        return far

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(message_tokens, self.history))]


def make_jobs(seed: str | int = "practice") -> list[Job]:
    """Two airline jobs and three coding jobs. The seed chooses the runs, budgets and words."""
    chance = Random(f"runs {seed}")
    airline = sorted(chance.sample(PRACTICE_AIRLINE_RUNS, 2))
    return jobs_from_traces(airline, sorted(chance.sample(PRACTICE_CODING_RUNS, 3)), seed)


def jobs_from_traces(airline: Sequence[int], coding: Sequence[int], seed: str | int) -> list[Job]:
    """A job for each of the runs with these numbers. The seed chooses the budgets and words."""
    chance, jobs = Random(f"project {seed}"), []
    for kind, traces, numbers, budgets in (
        ("airline", "airline", airline, AIRLINE_BUDGETS),
        ("coding", "coding-runs", coding, CODING_BUDGETS),
    ):
        for number, trace in zip(numbers, load_traces(traces, only=numbers), strict=True):
            history = trace.history(chance.getrandbits(64))
            jobs.append(job_of(history, chance.randint(*budgets), f"{kind} run {number}"))
    return jobs


def load_jobs(path: Path | str, budget: int) -> list[Job]:
    """Your own runs, from a log that `course inspect` can read or from a file of traces.

    A log is turned into a trace first, so the jobs hold none of its text.
    """
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise FileNotFoundError(
            f"There is no file {file}. A short path starts from {Path.cwd()}, which in a notebook "
            "is the notebook's own folder. Give the file's full path."
        )
    if holds_traces(file):
        traces = read_traces(file)
    else:
        traces = [make_trace(run.history) for run in read_transcripts(file)]
    histories = {number: trace.history() for number, trace in enumerate(traces, 1)}
    jobs = [
        job_of(history, budget, f"your run {number}")
        for number, history in histories.items()
        if any(message["role"] == "assistant" for message in history)
    ]
    if not jobs:
        raise ValueError(f"{file} has no assistant message, so there is no request to replay")
    return jobs


def job_of(history: History, budget: int, name: str = "your run") -> Job:
    """Any history as a job. It gets an opening if it has none, and broken pairs are repaired."""
    check_messages(history)
    check_counts(budget=budget)
    instructions = leading_instructions(history)
    rest = list(history[len(instructions) :])
    if not any(message["role"] == "assistant" for message in rest):
        raise ValueError(f"{name} has no assistant message, so there is no request to replay")
    if pairing_errors(rest):
        rest = repair_pairing(rest)
    if rest[0]["role"] != "user":
        rest.insert(0, user("Go on."))
    opening = [system("\n\n".join(map(text_of, instructions)) or "You are an agent."), rest[0]]
    if (size := count_tokens(opening)) >= budget:
        raise ValueError(
            f"the system prompt and the first user message of {name} have {size:,} tokens, "
            f"so a budget of {budget:,} leaves no room for anything else"
        )
    return Job(name, budget, opening + rest[1:])
