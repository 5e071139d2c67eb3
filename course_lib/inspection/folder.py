"""Every log in a folder, with each request counted once."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from course_lib.formats import Request, Transcript, TranscriptError, read_transcripts
from course_lib.formats.copies import find_copies, without_copies
from course_lib.inspection.report import Report
from course_lib.messages.read import calls_of

SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")


class FileSummary(NamedTuple):
    """What is kept of one log. `objects` is its `Report.as_json`, and has the bill."""

    objects: list[dict[str, Any]]
    calls: int
    misses: int
    copies: int
    undercounts: list[str]
    dollars: float  # For the requests that have a price.
    requests: list[list[Request]]
    agents: set[str]
    agents_elsewhere: set[str]


def read_folder(
    folder: Path, progress: Callable[[str], object] = str
) -> dict[str, FileSummary | str]:
    """For each file's name, its summary or why it has none.

    One file is in memory at a time. A file is read again if other files turn out to have its
    requests or its sub-agents.
    """
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES and p.is_file())
    found: dict[Path, FileSummary | str] = {}
    for number, path in enumerate(paths, 1):
        progress(f"Reading file {number:,} of {len(paths):,}")
        found[path] = _summary(path, [], set())
    # A session comes before the files in its own folder, so it keeps the requests that they copy.
    nearest_first = sorted(found.items(), key=lambda pair: len(pair[0].parts))
    logs = {path: each for path, each in nearest_first if isinstance(each, FileSummary)}
    copies = iter(find_copies(requests for log in logs.values() for requests in log.requests))
    files_with = Counter(agent for log in logs.values() for agent in log.agents)
    for path, log in logs.items():
        own = list(islice(copies, len(log.requests)))
        agents = {name for name in log.agents_elsewhere if files_with[name] > (name in log.agents)}
        if any(own) or agents:
            progress(f"Matching {path.name} with the other files")
            found[path] = _summary(path, own, agents)
    return {path.relative_to(folder).as_posix(): each for path, each in found.items()}


def _summary(path: Path, copies: list[set[int]], agents_found: set[str]) -> FileSummary | str:
    try:
        transcripts: list[Transcript] = read_transcripts(path)
    except TranscriptError as error:
        return str(error).removeprefix(f"{path}: ")
    except OSError as error:
        return error.strerror or str(error)
    transcripts[: len(copies)] = map(without_copies, transcripts, copies)
    for each in transcripts:
        each.agents_elsewhere.difference_update(agents_found)
    report = Report(transcripts)
    return FileSummary(
        report.as_json(),
        calls=sum(len(calls_of(m)) for each in report.conversations for m in each.history),
        misses=len(report.misses),
        copies=sum(each.copies for each in transcripts),
        undercounts=report.bill.undercounts if report.bill else [],
        dollars=report.bill.dollars.total if report.bill else 0.0,
        requests=[each.requests for each in transcripts],
        agents={each.agent for each in transcripts},
        agents_elsewhere={name for each in transcripts for name in each.agents_elsewhere},
    )
