"""Bringing a workspace's files up to date. What a learner wrote is never lost."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from autograder.exercise import UsageError
from autograder.grading.intake.versions import (
    Json,
    digest,
    digests,
    name_of,
    stamp_of,
    stock_versions,
    text_of,
)
from autograder.layout import ANSWER
from autograder.learner.copies import (
    WAS_RUN,
    carry_over,
    is_learners,
    learners_copy,
    parse_notebook,
    was_run,
)
from autograder.learner.predictions import notebook_bytes
from course_lib.text_files import write_atomically

KEPT_FOLDER = "earlier"
_RECORD = ".copies.json"  # The digests of the other files, which have no metadata to hold one.


class Outcome(Enum):
    ADDED = "is new."
    REPLACED = "is up to date now. You had not edited it."
    CARRIED = "has changed, and your work is now in the new version. Your old copy is {detail}."
    SET_ASIDE = "is up to date now. The copy that you had edited is {detail}."
    ANSWERED = "now has your answer from the browser."
    ANSWER_REPLACED = "now has your answer from the browser. Your old copy is {detail}."
    WAITING = (
        "has a newer version. You have edited yours, so it was left alone. To move your work "
        "into the new version, close the notebook and run `course update`."
    )
    NOT_TAKEN = "could not be updated from your instructor's release: {detail}"
    UNREADABLE = "cannot be read as a notebook, so it was left alone. Rename it to get a new copy."


class Change(NamedTuple):
    name: str  # The path inside the workspace.
    outcome: Outcome
    detail: str = ""

    @property
    def needs_attention(self) -> bool:
        return self.outcome not in (Outcome.ADDED, Outcome.REPLACED)

    def __str__(self) -> str:
        return f"{self.name} {self.outcome.value.format(detail=self.detail)}"


def update_notebook(
    workspace: Path, name: str, original: Json, *, from_class: bool = False, carry: bool = False
) -> Change | None:
    """With `carry`, an edited copy is updated too. None if there was nothing to do."""
    path = workspace / name
    if not path.exists():
        write_atomically(path, notebook_bytes(learners_copy(original, from_class)))
        return Change(name, Outcome.ADDED)
    if (old := parse_notebook(path.read_bytes())) is None:
        return Change(name, Outcome.UNREADABLE)

    stamp, latest = stamp_of(old), digests(original)
    if stamp and (stamp["cells"] == latest or (stamp["from_class"] and not from_class)):
        return None
    handed_out = stamp["cells"] if stamp else _likely_original(old, name, latest)
    known = {*handed_out, *latest, *chain(*stock_versions(name))}
    new = learners_copy(original, from_class)
    if was_run(old):
        new["metadata"][WAS_RUN] = True
    if not any(is_learners(cell, known) for cell in old["cells"]):
        write_atomically(path, notebook_bytes(new))
        return Change(name, Outcome.REPLACED)
    if handed_out == latest:
        return None
    if not carry:
        return Change(name, Outcome.WAITING)
    kept = _keep(workspace, path)
    write_atomically(path, notebook_bytes(carry_over(old, new, handed_out, known)))
    return Change(name, Outcome.CARRIED, kept)


def take_answer(workspace: Path, name: str, download: Json) -> Change:
    """Move the answer in a notebook from the book's try/ page into the workspace's own copy."""
    path = workspace / name
    mine = parse_notebook(path.read_bytes()) if path.exists() else download
    if mine is None:
        return Change(name, Outcome.UNREADABLE)
    old, new = (_answer_cell(notebook) for notebook in (mine, download))
    if old is None or new is None:
        raise UsageError(f"The answer's cell is missing from {'the download' if old else name}.")
    handed_out = stamp["cells"] if (stamp := stamp_of(mine)) else []
    change = Change(name, Outcome.ANSWERED)
    if text_of(old) != text_of(new) and is_learners(old, handed_out):
        change = Change(name, Outcome.ANSWER_REPLACED, _keep(workspace, path))
    old.update(source=new["source"], outputs=[], execution_count=None, cell_type="code")
    write_atomically(path, notebook_bytes(mine))
    return change


def _answer_cell(notebook: Json) -> Json | None:
    return next((cell for cell in notebook["cells"] if name_of(cell) == ANSWER), None)


def _likely_original(old: Json, name: str, latest: list[str]) -> list[str]:
    """A copy with no stamp is from version 0.1, or was fetched or downloaded as it was released."""
    present = set(digests(old))
    versions = filter(None, (latest, *stock_versions(name)))
    return min(versions, key=lambda cells: len(present.symmetric_difference(cells)))


def update_files(workspace: Path, files: Mapping[str, bytes]) -> Iterator[Change]:
    """For what is not a notebook. An edited file stays until there is a new version of it."""
    record: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        record = dict(json.loads((workspace / _RECORD).read_bytes()))
    latest = {name: _file_digest(data) for name, data in files.items()}
    for name, data in files.items():
        path = workspace / name
        present = _file_digest(path.read_bytes()) if path.exists() else None
        if present is None:
            change = Change(name, Outcome.ADDED)
        elif latest[name] in (present, record.get(name)):
            continue
        elif present == record.get(name):
            change = Change(name, Outcome.REPLACED)
        else:
            change = Change(name, Outcome.SET_ASIDE, _keep(workspace, path))
        write_atomically(path, data)
        yield change
    if record | latest != record:
        write_atomically(workspace / _RECORD, json.dumps(record | latest, indent=1))


def _file_digest(data: bytes) -> str:
    return digest(data.decode("latin-1"))


def _keep(workspace: Path, path: Path) -> str:
    names = (PurePosixPath(KEPT_FOLDER, f"{path.stem}.{n}{path.suffix}") for n in count(1))
    name = next(name for name in names if not (workspace / name).exists())
    write_atomically(workspace / name, path.read_bytes())
    return str(name)


def describe_updates(changes: list[Change]) -> list[str]:
    """One line for all that needs no attention, and one for each of the rest."""
    added, replaced = (
        sum(change.outcome is outcome for change in changes)
        for outcome in (Outcome.ADDED, Outcome.REPLACED)
    )
    lines = [f"New files: {added}."] if added else []
    lines += [f"Files updated, which you had not edited: {replaced}."] if replaced else []
    return lines + [str(change) for change in changes if change.needs_attention]
