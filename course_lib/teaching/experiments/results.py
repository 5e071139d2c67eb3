"""The recorded measurements, and how far each rate can be trusted."""

import json
import platform
from collections.abc import Iterable
from importlib.metadata import version
from math import sqrt
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

from course_lib.messages.validation import check_counts
from course_lib.text_files import read_text

_Z = NormalDist().inv_cdf(0.975)


class Rate(NamedTuple):
    right: int
    trials: int
    low: float
    high: float

    @property
    def share(self) -> float:
        return self.right / self.trials

    def __str__(self) -> str:
        return f"{self.right} of {self.trials} ({self.low:.0%} to {self.high:.0%})"


def wilson(right: int, trials: int) -> Rate:
    """A rate with Wilson's 95% interval. The trials must be independent of each other."""
    check_counts(right=right, trials=trials)
    if trials == 0 or right > trials:
        raise ValueError(f"a rate needs a trial, and at most all right; got {right} of {trials}")
    centre = (right + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(right * (trials - right) / trials + _Z**2 / 4) / (trials + _Z**2)
    # The ends are exact, although rounding would move them a little.
    low = centre - reach if right else 0.0
    high = centre + reach if right < trials else 1.0
    return Rate(right, trials, low, high)


DATA = Path(__file__).parent / "data"
Row = dict[str, Any]


def load_results(name: str, folder: Path | str = DATA) -> list[Row]:
    """The rows of one file: data/README.md lists them."""
    path = Path(folder, f"{name}.jsonl")
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except ValueError as error:
            raise ValueError(f"line {number} of {path} is not JSON: {error}") from None
    return rows


def append_results(path: Path, rows: list[Row]) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


def note_setup(folder: Path, name: str, about: Row) -> None:
    """Save the settings. Refuse to add to results that were made with other settings."""
    about = about | {
        "decoding": "greedy, float32, one thread",
        "python": platform.python_version(),
        "torch": version("torch"),
        "transformers": version("transformers"),
        "machine": f"{platform.system()} {platform.machine()}",
    }
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / f"{name}.jsonl").exists():
        append_results(folder / f"{name}.jsonl", [about])
    elif load_results(name, folder) != [about]:
        raise ValueError(f"{folder} holds results from another setup; choose an empty folder")


def select(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def recall_rate(rows: Iterable[Row], **wanted: object) -> Rate:
    """The share of right replies. It refuses to count one context as several trials."""
    chosen = select(rows, **wanted)
    contexts = {(row["lines"], row["facts"], row["seed"]) for row in chosen}
    if len(contexts) < len(chosen):
        raise ValueError(
            f"these {len(chosen)} questions share {len(contexts)} contexts, so they are not "
            "independent; choose one position, or first=True"
        )
    return wilson(sum(row["verdict"] == "right" for row in chosen), len(chosen))


def copying_rate(rows: Iterable[Row], condition: str, **wanted: object) -> Rate:
    """The share of names that the model finished. A name of one token is not a trial."""
    tried = [row[condition] for row in select(rows, **wanted) if row[condition] is not None]
    return wilson(sum(tried), len(tried))
