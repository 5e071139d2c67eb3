"""How much margin the final project's checks leave, how long they take, and its chart's points.

    uv run python benchmarks/project.py [--seeds 12] [--only TEXT]
    uv run python benchmarks/project.py --time
    uv run python benchmarks/project.py --record

The first form marks good designs and shortcuts on the hidden jobs of many seeds. Each good design
should get 10 points on every seed, a window at most 5, and a window with names at most 7. The
second times the `check` cell of the solved notebook. The third saves the course's policies' points
on the practice jobs, which `check` and the class report draw. Run it after a change to the engine.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from json import dumps
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

import course_lib
from autograder.authoring.answers import known_answers
from autograder.checks.real_policy import exercise
from autograder.hidden.real_policy import STEPS, hidden_jobs
from course_lib import (
    COMPACTED,
    ContextEngine,
    History,
    argument_values,
    count_tokens,
    estimate_tokens,
    lines_in,
    readable_text,
    real_policy,
    text_of,
    user,
    whole_names,
)
from course_lib.teaching.project import Standing, course_policies, make_jobs, score
from course_lib.teaching.project.policies import window_with_names
from course_lib.teaching.project.scoring import RECORDED
from course_lib.teaching.referee import BudgetPolicy, as_budget_policy
from course_lib.visuals.html import table

ROOT = Path(__file__).parents[1]


def window_with_scraps(scraps_of: Callable[[History], list[str]], window: float) -> BudgetPolicy:
    """A window with the recent words, and a note of scraps, best first, up to 65% of the room."""
    cut = window_with_names(window, names_share=0)

    def policy(messages: History, budget: int) -> History:
        if count_tokens(messages) <= budget:
            return messages
        opening, kept = messages[:2], cut(messages, budget)[3:]
        shown, note = "\n".join(map(readable_text, kept)), []
        room = 0.65 * (budget - count_tokens(opening)) - count_tokens(kept)
        for scrap in dict.fromkeys(scraps_of(messages[2:])):
            if (size := estimate_tokens(scrap + "\n")) <= room and scrap not in shown:
                note.append(scrap)
                room -= size
        return [*opening, user(COMPACTED + "\n".join(reversed(note))), *kept]

    return policy


def newest_lines(messages: History) -> list[str]:
    return lines_in("\n".join(map(readable_text, messages)))[::-1]


def shortest_scraps(messages: History) -> list[str]:
    names = [name for message in messages for name in whole_names(readable_text(message))]
    return sorted(names[::-1] + newest_lines(messages), key=len)


def labelled_names(messages: History) -> list[str]:
    """Each name once, with the 20 characters before it."""
    lines = "\n".join(map(readable_text, messages)).splitlines()
    pieces = {n: line.partition(n)[0][-20:] + n for line in lines for n in whole_names(line)}
    return list(pieces.values())[::-1]


def scraps_of_calls(messages: History) -> list[str]:
    """The names and then the lines that calls used, or that the last note held."""
    texts = [text_of(m) for m in messages[:1]] + [v for m in messages for v in argument_values(m)]
    names = [name for text in texts for name in whole_names(text)]
    return names[::-1] + lines_in("\n".join(texts))[::-1]


SHORTCUTS = {
    "a window of 50%": window_with_names(0.5, 0),
    "a window of 75%": window_with_names(0.75, 0),
    "a window and a short list of names": window_with_names(),
    "a window and a long list of names": window_with_names(0.3, 0.35),
    "scraps: the newest lines": window_with_scraps(newest_lines, 0.25),
    "scraps: the shortest names and lines": window_with_scraps(shortest_scraps, 0.25),
    "scraps: each name with 20 characters": window_with_scraps(labelled_names, 0.25),
    "scraps: names and lines of calls": window_with_scraps(scraps_of_calls, 0.25),
}


def good_designs() -> dict[str, BudgetPolicy]:
    designs = {
        "the library's solution": real_policy,
        "ContextEngine": as_budget_policy(ContextEngine),
    }
    for answer in known_answers(exercise):
        if answer.breaks is None:
            names: dict[str, Any] = {name: getattr(course_lib, name) for name in exercise.given}
            exec(answer.code, names)
            designs[answer.name[:36]] = names[exercise.function]
    return designs


def most_points(one: Standing) -> int:
    """If the policy passes the visible checks, which it may not."""
    if not one.keeps_the_rules:
        return 2 if one.refused else 3
    return 4 + sum(
        points
        for points, loss, cost, far in STEPS
        if one.loss <= loss and one.cost <= cost and one.far_served >= far
    )


def spread(standings: list[Standing], of: Callable[[Standing], float], form: str = ".2f") -> str:
    least, most = (f"{end(map(of, standings)):{form}}" for end in (min, max))
    return least if least == most else f"{least} to {most}"


def print_margins(policies: dict[str, BudgetPolicy], seeds: int) -> None:
    found = defaultdict(list)
    for seed in range(seeds):
        jobs = hidden_jobs(f"margin {seed}")
        for name, policy in policies.items():
            found[name].append(score(policy, jobs).standing)
    rows = [
        {
            "policy": name,
            "loss": spread(standings, lambda one: one.loss),
            "cost": spread(standings, lambda one: one.cost),
            "far calls served": spread(standings, lambda one: one.far_served, ".0%"),
            "words": spread(standings, lambda one: min(one.user_words, one.agent_words), ".0%"),
            "points": spread(standings, most_points, "d"),
        }
        for name, standings in found.items()
    ]
    print(table(rows))


def time_check() -> None:
    """As a learner meets it: in a kernel, beside the saved notebook, with the hidden checks."""
    notebook = nbformat.read(ROOT / "solutions" / exercise.assignment / exercise.filename, 4)
    notebook.cells = [
        cell for cell in notebook.cells if not cell.source.startswith("hidden_checks")
    ]
    with tempfile.TemporaryDirectory() as workspace:
        folder = Path(workspace, "exercises", exercise.assignment)
        folder.mkdir(parents=True)
        nbformat.write(notebook, folder / exercise.filename)
        NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    (cell,) = (cell for cell in notebook.cells if cell.source.startswith("check("))
    start, end = (
        datetime.fromisoformat(cell.metadata.execution[f"iopub.status.{state}"])
        for state in ("busy", "idle")
    )
    print(cell.outputs[0].get("data", {}).get("text/plain", "")[:1_000])
    print(f"check took {(end - start).total_seconds():.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description="The margins of the final project's checks.")
    parser.add_argument("--seeds", type=int, default=12, help="how many seeds to try")
    parser.add_argument("--only", default="", help="the policies whose name holds this text")
    parser.add_argument("--time", action="store_true", help="time the notebook's check")
    parser.add_argument("--record", action="store_true", help="save the points on the chart")
    options = parser.parse_args()
    if options.time:
        time_check()
    elif options.record:
        jobs = make_jobs()
        points = {name: score(p, jobs).standing._asdict() for name, p in course_policies().items()}
        RECORDED.write_text(dumps(points, indent=1) + "\n", encoding="utf-8", newline="\n")
    else:
        policies = {n: p for n, p in (good_designs() | SHORTCUTS).items() if options.only in n}
        if not policies or options.seeds < 1:
            parser.error("there is nothing to measure: check --only and --seeds")
        print_margins(policies, options.seeds)


if __name__ == "__main__":
    main()
