"""Results from a file saved from `course grade --json`."""

import json
import math
from pathlib import Path
from typing import Any

from autograder.exercise import UsageError
from autograder.grading.marks import CheckResult, Mark
from autograder.instructor.reports.files import read_limited
from autograder.instructor.reports.results import Result, Results

MAX_MEGABYTES = 200


def read_saved(path: Path) -> Results:
    refusal = f"{path} is not what `course grade --json` prints"
    try:
        entries = json.loads(read_limited(path, MAX_MEGABYTES))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{refusal}: {error}.") from error
    if not isinstance(entries, list):
        raise UsageError(f"{refusal}: it should hold a list.")
    rows = []
    for position, entry in enumerate(entries, 1):
        try:
            rows.append(_result(entry))
        except (ValueError, OverflowError) as error:
            raise UsageError(f"{refusal}: in entry {position}, {error}.") from error
    return Results(rows)


def _result(entry: Any) -> Result:
    mark = _mark(entry)
    if "final" not in entry:
        return Result(mark, mark.score, mark.max_score, mark.flagged)
    final = entry["final"]
    points = _field(final, "points", dict) if isinstance(final, dict) and "points" in final else {}
    return Result(
        mark,
        _points(final, "raw_score", least=-math.inf),  # Extra credit may be below 0.
        _points(final, "max_score"),
        mark.flagged,
        _points(final, "late_penalty"),
        _field(final, "needs_manual_grade", bool),
        seconds_late=_points(final, "seconds_late"),
        points={cell: _points(points, cell) for cell in points},
    )


def _mark(entry: Any) -> Mark:
    """No `html` is read, since a page would take it as markup."""
    checks = [
        CheckResult(
            _field(check, "name", str),
            _points(check, "score"),
            _points(check, "max_score"),
            _field(check, "hidden", bool),
            _field(check, "message", str),
        )
        for check in _field(entry, "checks", list)
    ]
    notes = [str(note) for note in _field(entry, "notes", list)]
    student, assignment = _field(entry, "student", str), _field(entry, "assignment", str)
    mark = Mark(student, assignment, checks, notes, entry.get("flagged") is True)
    figures = _field(entry, "figures", dict) if "figures" in entry else {}
    mark.figures = {name: _points(figures, name, least=-math.inf) for name in figures}
    if abs(_points(entry, "score") - mark.score) > 0.001:
        raise ValueError(f"the score is {entry['score']} but the checks add up to {mark.score}")
    return mark


def _field(record: Any, name: str, *kinds: type) -> Any:
    if not isinstance(record, dict) or type(record.get(name)) not in kinds:
        raise ValueError(f"{name!r} is missing or has the wrong type")
    return record[name]


def _points(record: Any, name: str, least: float = 0) -> float:
    points = float(_field(record, name, int, float))
    if not math.isfinite(points) or points < least:
        raise ValueError(f"{name!r} is {points}")
    return points
