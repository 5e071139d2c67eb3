"""A check of chapter 16's measure: can a model write a needed name that its view has lost?

The model finishes a name in a recorded call three times: with the name absent, in a list, and in
the text that it came from. Run the command again on the same folder to carry on.
"""

import argparse
import random
import sys
import time
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from course_lib.accounting.loss import Need, find_needs
from course_lib.formats import read_transcripts
from course_lib.messages.builders import user
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History
from course_lib.teaching.experiments.results import append_results, load_results, note_setup, select
from course_lib.teaching.experiments.small_model import SmallModel
from course_lib.techniques.needs import names_in, readable_text

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"
CONDITIONS = ("absent", "listed", "source")
LISTED_NAMES = 20
CONTEXT_CHARS = 250  # Of the user's words, of the call so far, and on each side of the source.


class Trial(NamedTuple):
    """`requests` has one request for each condition. The reply is `opening` and then `name`."""

    position: int
    name: str
    opening: str
    requests: dict[str, History]


def trials(record: History, used: set[str], chance: random.Random) -> Iterator[Trial]:
    """At most one trial for each calling message, and none for a name that is in `used`."""
    for position, needs in find_needs(record).items():
        names = [need for need in needs if need.kind == "name" and need.text not in used]
        for need in chance.sample(names, len(names)):
            if trial := _trial(record, position, need, chance):
                used.add(need.text)
                yield trial
                break


def _trial(record: History, position: int, need: Need, chance: random.Random) -> Trial | None:
    """None if the user's words or the start of the call would give the name away."""
    name, earlier = need.text, record[:position]
    call = next((c for c in calls_of(record[position]) if name in call_arguments(c)), None)
    if call is None:  # The name is written with JSON escapes.
        return None
    opening = f"{call_name(call)}({call_arguments(call).partition(name)[0][-CONTEXT_CHARS:]}"
    task = next((text_of(m) for m in reversed(earlier) if m["role"] == "user"), "")[-CONTEXT_CHARS:]
    if name in task or name in opening:
        return None

    newest_first = (n for m in reversed(earlier) for n in reversed(names_in(readable_text(m))))
    others = [other for other in dict.fromkeys(newest_first) if other != name]
    listed = [name, *others[: LISTED_NAMES - 1]]
    chance.shuffle(listed)
    before, _, after = readable_text(record[need.source]).rpartition(name)
    extras = {
        "absent": "",
        "listed": "Names from earlier in the conversation:\n" + "\n".join(listed),
        "source": "From earlier in the conversation:\n"
        + f"{before[-CONTEXT_CHARS:]}{name}{after[:CONTEXT_CHARS]}",
    }
    requests = {key: [user(f"{extra}\n\n{task}".strip())] for key, extra in extras.items()}
    return Trial(position, name, opening, requests)


def plan(files: list[Path]) -> Iterator[tuple[str, int, Trial]]:
    """The files in turn, each in a shuffled order, so that stopping early leaves a fair sample."""
    queues = []
    for path in files:
        chance, used = random.Random(0), set[str]()
        queue = [
            (path.stem, run, trial)
            for run, transcript in enumerate(read_transcripts(path))
            for trial in trials(transcript.history, used, chance)
        ]
        queues.append(chance.sample(queue, len(queue)))
    return filter(None, chain.from_iterable(zip_longest(*queues)))


def record(model: SmallModel, files: list[Path], folder: Path, limit: int | None = None) -> None:
    path = folder / "copying.jsonl"
    done = load_results("copying", folder) if path.exists() else []
    for file, run, trial in islice(plan(files), limit):
        unit = {"file": file, "run": run, "position": trial.position}
        if select(done, **unit):
            continue
        start, right, tokens = time.process_time(), {}, {}
        for condition, request in trial.requests.items():
            right[condition] = model.finishes(request, trial.opening, trial.name)
            tokens[condition] = model.input_tokens
        seconds = round(time.process_time() - start, 1)
        row = {"length": len(trial.name), **right, "tokens": tokens, "seconds": seconds}
        append_results(path, [unit | row])
        print(unit, right, file=sys.stderr)


def main() -> None:
    command = "python -m course_lib.teaching.experiments.copying"
    parser = argparse.ArgumentParser(command, description=__doc__)
    parser.add_argument("folder", type=Path, help="where the results go")
    parser.add_argument("files", type=Path, nargs="+", help="transcripts of real runs")
    parser.add_argument("--limit", type=int, help="stop after this many names")
    options = parser.parse_args()
    try:
        model = SmallModel(MODEL, REVISION)
        about = {"model": MODEL, "revision": REVISION, "command": f"{command} FOLDER FILES"}
        note_setup(options.folder, "copying-about", about)
        record(model, options.files, options.folder, options.limit)
    except (ImportError, OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
