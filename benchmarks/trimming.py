"""Compare `fit_to_budget` with LangChain's `trim_messages`, and time one step of the engine.

    uv run --group benchmarks python benchmarks/trimming.py

LangChain is given its best case: its own message objects, made beforehand, and the cheapest way to
count the same tokens. It has no setting that keeps the task, so the last row does that around it.
One more line times it with its own token counter, as its docs use it.
"""

import random
import statistics
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately

from course_lib import (
    ContextEngine,
    History,
    assistant,
    count_tokens,
    fit_to_budget,
    message_tokens,
    pairing_errors,
    result,
    system,
    tool_call,
    user,
)
from course_lib.visuals.html import table

BUDGET = 50_000
LANGCHAIN_SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    'start_on="human"': {"start_on": "human"},
    'start_on=("human", "ai")': {"start_on": ("human", "ai")},
    "the same, and the task put back": {"start_on": ("human", "ai"), "head": 2},
}


def agent_history(length: int, seed: int) -> History:
    """Calls of one to four at a time, with a word from the user now and then."""
    rng, history = random.Random(seed), [system("Be careful. " * 30), user("Fix the build.")]
    while len(history) < length:
        if rng.random() < 0.04:
            history += [assistant("That part is done."), user("Good. Go on.")]
        ids = [f"c{len(history)}_{n}" for n in range(rng.choice([1, 1, 1, 2, 4]))]
        history.append(assistant(None, *(tool_call(one, path=f"{one}.py") for one in ids)))
        history += [result(one, "x" * rng.randint(50, 1_500)) for one in ids]
    return history


def langchain_trimmer(history: History) -> Callable[..., History]:
    converted = convert_to_messages([{**m, "id": str(i)} for i, m in enumerate(history)])
    tokens = {str(i): message_tokens(message) for i, message in enumerate(history)}

    def count(messages: list[BaseMessage]) -> int:
        return sum([tokens[message.id or ""] for message in messages])  # Looked up, not estimated.

    parts = {head: (converted[:head], converted[head:]) for head in (0, 2)}

    def trim(budget: int, head: int = 0, **settings: Any) -> History:
        opening, rest = parts[head]
        room = budget - count(opening)
        kept = opening + trim_messages(
            rest, max_tokens=room, token_counter=count, include_system=True, **settings
        )
        return [history[int(message.id or 0)] for message in kept]

    return trim


def best_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def trimmers(history: History) -> dict[str, Callable[[int], History]]:
    theirs = langchain_trimmer(history)
    return {
        "fit_to_budget": lambda budget: fit_to_budget(history, budget).messages,
        **{f"trim_messages, {k}": partial(theirs, **v) for k, v in LANGCHAIN_SETTINGS.items()},
    }


def compare() -> None:
    faults: dict[str, list[tuple[bool, ...]]] = {}
    for seed in range(100):
        history = agent_history(300, seed)
        for name, trim in trimmers(history).items():
            for budget in range(2_000, 22_000, 2_000):
                view = trim(budget)
                found = (pairing_errors(view), history[1] not in view, count_tokens(view) > budget)
                faults.setdefault(name, []).append(tuple(map(bool, found)))

    history = agent_history(100_000, 0)
    long = trimmers(history)
    budgets = {f"{BUDGET:,} tokens": BUDGET, "half the history": count_tokens(history) // 2}
    seconds = {
        label: {name: best_seconds(partial(trim, budget)) for name, trim in long.items()}
        for label, budget in budgets.items()
    }
    names = ("broken pairs", "lost task", "over budget")
    rows = [
        {"of 1,000 views": name}
        | dict(zip(names, map(sum, zip(*found, strict=True)), strict=True))
        | {f"ms, {label}": 1000 * times[name] for label, times in seconds.items()}
        for name, found in faults.items()
    ]
    print(table(rows))
    for label, times in seconds.items():
        ours = times.pop("fit_to_budget")
        print(f"{label}: {min(times.values()) / ours:.1f} times as fast as the fastest")

    # The same job on both sides: each counts the tokens by its own estimate.
    converted = convert_to_messages(history)
    half = count_tokens_approximately(converted) // 2
    settings = {"token_counter": count_tokens_approximately, "include_system": True}
    both = (
        partial(long["fit_to_budget"], budgets["half the history"]),
        partial(trim_messages, converted, max_tokens=half, **settings),
    )
    # In turns, so that a slow moment of the machine falls on both.
    turns = [[best_seconds(work, 1) for work in both] for _ in range(7)]
    ours, theirs = map(min, zip(*turns, strict=True))
    times_taken = f"{1000 * ours:.0f} ms against {1000 * theirs:.0f} ms"
    print(f"half, LangChain's own counter: {times_taken}, {theirs / ours:.1f} times\n")


def megabytes(record: History) -> float:
    """What an engine holds after one view of this record."""
    tracemalloc.start()
    (engine := ContextEngine(BUDGET)).prepare(record)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del engine
    return held / 1e6


def engine_steps() -> None:
    rows, more = [], agent_history(3_000, 1)[2:]
    for length in (1_000, 10_000, 100_000):
        record, engine, times = agent_history(length, 0), ContextEngine(BUDGET), []
        first = best_seconds(partial(engine.prepare, record), 1)
        for message in more:
            if message["role"] == "assistant":
                times.append(1000 * best_seconds(partial(engine.prepare, record), 1))
            record.append(message)
        rows.append(
            {"messages": length, "first view (s)": first}
            | {"memory (MB)": megabytes(agent_history(length, 0))}
            | {"median step (ms)": statistics.median(times), "mean (ms)": statistics.mean(times)}
        )
    print(table(rows))


if __name__ == "__main__":
    print(f"langchain-core {version('langchain-core')}")
    compare()
    engine_steps()
