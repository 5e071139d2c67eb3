"""Cost against calls left short, for the course's policies and for other libraries'.

    uv run --group benchmarks python benchmarks/frontier.py --record [--only ContextEngine]
    uv run --group benchmarks python benchmarks/frontier.py --text RUNS.jsonl [--only TEXT]

The first form replays the shipped traces. `--record` saves the results for chapter 16, draws the
picture in the docs, and rewrites the tables in README.md and docs/benchmarks.md. With `--only`,
the other policies' recorded results stay.

The second form replays real text from any file that `course inspect` reads, and beside it a trace
made from that text, to show how far the two agree.
"""

import argparse
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from peers import PEERS

from course_lib import (
    ContextEngine,
    ContextOverflowError,
    History,
    Incremental,
    count_tokens,
    fit_to_budget,
    load_traces,
    make_trace,
    read_transcripts,
    replay,
)
from course_lib.accounting.frontier import Point, load_frontier, pool, save_frontier, untrimmed_cost
from course_lib.engine.policy import Policy
from course_lib.teaching.project.policies import window_with_names
from course_lib.visuals.frontier import frontier_chart

ROOT = Path(__file__).parents[1]
BUDGETS = {"coding-runs": (20_000, 30_000, 50_000, 70_000), "airline": (2_500, 3_000, 4_000, 5_000)}
# The engine's settings were chosen on the runs with even numbers.
PARTS = {"": slice(None), ", even": slice(0, None, 2), ", odd": slice(1, None, 2)}
ENGINE, HALVING, WINDOW, NAMES = (
    "ContextEngine",
    "halve when full",
    "sliding window",
    "window + names",
)


def window(messages: History, max_tokens: int) -> History:
    """If the newest step alone is too large, it is sent and counted as over the budget."""
    try:
        return fit_to_budget(messages, max_tokens).messages
    except ContextOverflowError as error:
        return fit_to_budget(messages, error.tokens or 0).messages


def halve_when_full(budget: int) -> Policy:
    return Incremental(
        lambda view: window(view, budget // 2) if count_tokens(view) > budget else view
    )


POLICIES: dict[str, Callable[[int], Policy]] = {
    ENGINE: ContextEngine,
    HALVING: halve_when_full,
    WINDOW: lambda budget: lambda record: window(record, budget),
    NAMES: lambda budget: Incremental(lambda view: window_with_names()(view, budget)),
    **PEERS,
}


def measure(run: str, histories: list[History], budgets: Sequence[int], only: str) -> list[Point]:
    """A point for each policy and budget, on all the runs and on each half of them."""
    untrimmed, points = list(map(untrimmed_cost, histories)), []
    for name in (name for name in POLICIES if only in name):
        for budget in budgets:
            replays = [replay(one, POLICIES[name](budget), limit=budget) for one in histories]
            pooled = [
                pool(name, budget, replays[part], untrimmed[part], run + suffix)
                for suffix, part in PARTS.items()
                if replays[part]
            ]
            print(f"{run}: {name} at {budget:,}:", *figures(pooled[0]).items(), flush=True)
            points += pooled
    return points


def figures(point: Point) -> dict[str, str]:
    low, high = (f"{100 * end:.1f}" for end in point.short_interval)
    return {
        "Cost": f"{point.cost:.2f}",
        "Left short (95% interval)": f"{point.short_share:.1%} ({low} to {high})",
        "Agent's words kept": f"{point.agent_words_kept:.0%}",
        "User's words kept": f"{point.user_words_kept:.0%}",
        "Requests over budget": f"{point.oversized:,}",
    }


def markdown(rows: Sequence[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---", *["--:"] * (len(rows[0]) - 1)], *(r.values() for r in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def tables(points: Sequence[Point]) -> Iterator[tuple[str, str, list[dict[str, str]]]]:
    """Each table of the docs: its file, the name that marks its place there, and its rows."""
    found = {point[:3]: point for point in points}

    def by_policy(run: str, budget: int, names: Sequence[str]) -> list[dict[str, str]]:
        return [{"Policy": name} | figures(found[run, name, budget]) for name in names]

    headline = by_policy("coding-runs", 30_000, [WINDOW, HALVING, NAMES, ENGINE])
    yield "README.md", "loss", [dict(list(row.items())[:4]) for row in headline]
    for run, budget in (("coding-runs", 30_000), ("coding-runs", 50_000), ("airline", 3_000)):
        yield "docs/benchmarks.md", f"{run} at {budget}", by_policy(run, budget, list(POLICIES))
    halves = [
        {"Policy": name, "Budget": f"{budget:,}"}
        | {
            heading: figures(found[f"coding-runs, {half}", name, budget])[
                "Left short (95% interval)"
            ]
            for half, heading in (("even", "Even runs, tuned on"), ("odd", "Odd runs, held out"))
        }
        for budget in (30_000, 50_000)
        for name in (ENGINE, NAMES, HALVING)
    ]
    yield "docs/benchmarks.md", "halves", halves


def record(new: list[Point]) -> None:
    measured = {point.policy for point in new}
    points = list(new)
    if measured != POLICIES.keys():
        earlier = (p for run in BUDGETS for part in PARTS for p in load_frontier(run + part))
        points += [point for point in earlier if point.policy in POLICIES.keys() - measured]
    points.sort(key=lambda point: (point.run, list(POLICIES).index(point.policy), point.budget))
    save_frontier(points)
    frontier_chart(load_frontier("coding-runs")).save(ROOT / "docs" / "frontier.png")
    for file, name, rows in tables(points):
        path, start, end = ROOT / file, f"<!-- table: {name} -->", "<!-- end of table -->"
        place = re.compile(f"{re.escape(start)}.*?{end}", re.DOTALL)
        table = f"{start}\n\n{markdown(rows)}\n\n{end}"
        text, count = place.subn(table, path.read_text(encoding="utf-8"))
        if count != 1:
            raise SystemExit(f"{file} must have one place marked {start} ... {end}")
        path.write_text(text, encoding="utf-8", newline="\n")


def compare_with_text(path: Path, budgets: Sequence[int], only: str) -> None:
    histories = [transcript.history for transcript in read_transcripts(path)]
    real = measure("text", histories, budgets, only)
    traced = measure("trace", [make_trace(one).history() for one in histories], budgets, only)
    rows = [
        {"Policy": point.policy, "Budget": f"{point.budget:,}", "On": point.run} | figures(point)
        for pair in zip(real, traced, strict=True)
        for point in pair
        if point.run in ("text", "trace")
    ]
    print(f"\n{path.name}, {len(histories)} runs\n\n{markdown(rows)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Cost against calls left short.")
    parser.add_argument("--text", type=Path, help="a file of real runs, in place of the traces")
    parser.add_argument("--budgets", type=int, nargs="+", help="in tokens")
    parser.add_argument("--only", default="", help="the policies whose name holds this text")
    parser.add_argument("--record", action="store_true", help="save the results, and the docs")
    options = parser.parse_args()
    if not any(options.only in name for name in POLICIES):
        parser.error(f"no policy's name holds {options.only!r}: {'; '.join(POLICIES)}")
    if options.record and (options.text or options.budgets):
        parser.error("--record is for the shipped traces under their usual budgets")
    if options.text:
        compare_with_text(options.text, options.budgets or (30_000, 50_000), options.only)
        return
    points: list[Point] = []
    for run, usual in BUDGETS.items():
        histories = [trace.history() for trace in load_traces(run)]
        points += measure(run, histories, options.budgets or usual, options.only)
    if options.record:
        record(points)


if __name__ == "__main__":
    main()
