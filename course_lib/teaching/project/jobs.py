"""The runs that a policy is tried on. A seed chooses the runs, stretch, budgets and words."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from random import Random

from course_lib.accounting.traces import Trace, load_traces, read_traces
from course_lib.messages.builders import system, user
from course_lib.messages.pairing import leading_instructions, pairing_errors
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts, check_messages
from course_lib.teaching.project.labels import Needs
from course_lib.techniques.repair import repair_pairing
from course_lib.techniques.tokens import count_tokens

CODING_BUDGETS = (11_000, 13_000)
AIRLINE_BUDGETS = (2_700, 3_000)
STRETCH = 640  # Messages, of the coding run's 900.
# The run opens with 30,000 tokens of reading. A stretch that held it would be twice as hard as one
# that did not, and a mark would depend on the seed.
EARLIEST_START = 60
AIRLINE_RUNS = 12
LONG_AIRLINE_RUN = 4_100  # Tokens. A shorter run would hardly fill its budget.


@dataclass(frozen=True, eq=False)
class Job:
    """A recorded run and its budget. The run opens with a system prompt and a user message."""

    name: str
    budget: int
    history: History = field(repr=False)

    @cached_property
    def replies(self) -> list[int]:
        return [at for at, message in enumerate(self.history) if message["role"] == "assistant"]

    @cached_property
    def needs(self) -> Needs:
        return Needs(self.history)


def make_jobs(seed: str | int = "practice") -> list[Job]:
    """Twelve airline runs and two coding runs. The same seed always gives the same jobs."""
    chance = Random(f"project {seed}")
    return _airline(chance) + _coding(chance)


def _coding(chance: Random) -> list[Job]:
    long, short = (_spelt(_traces(name)[0], chance) for name in ("coding", "claude-code"))
    requests = [at for at, message in enumerate(long) if message["role"] == "user"]
    start = chance.choice([at for at in requests if EARLIEST_START <= at <= requests[-1] - STRETCH])
    stop = next(at for at in requests if at >= start + STRETCH)
    return [
        job_of(long[:1] + long[start:stop], chance.randint(*CODING_BUDGETS), "long coding run"),
        job_of(short, chance.randint(*CODING_BUDGETS), "short coding run"),
    ]


def _airline(chance: Random) -> list[Job]:
    traces, jobs = _traces("airline"), list[Job]()
    for trace in chance.sample(traces, len(traces)):
        if count_tokens(history := _spelt(trace, chance)) >= LONG_AIRLINE_RUN:
            name = f"airline run {len(jobs) + 1}"
            jobs.append(job_of(history, chance.randint(*AIRLINE_BUDGETS), name))
        if len(jobs) == AIRLINE_RUNS:
            break
    return jobs


_traces = lru_cache(load_traces)


def _spelt(trace: Trace, chance: Random) -> History:
    return trace.history(chance.getrandbits(64))


def load_jobs(path: Path | str, budget: int) -> list[Job]:
    """Your own runs, from a file that `course inspect FILE --trace OUT` saved."""
    traces = enumerate(read_traces(path), 1)
    return [job_of(trace.history(), budget, f"your run {number}") for number, trace in traces]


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
