"""Keeping a class's results: in autograded/ at once, and in the gradebook every few seconds.

The autograded notebook is the record. The gradebook is brought into line with it on every run,
which is why a run that is killed at any point loses nothing.
"""

import hashlib
import json
import stat
import threading
import time
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from autograder.gradebook.autograded import Release, Stored, read_stored
from autograder.gradebook.course import Course
from autograder.gradebook.handed_in import TIMESTAMP_FILE, is_new_work, read_timestamp
from autograder.gradebook.times import read_time, read_zone
from autograder.grading.intake.files import MAX_MEGABYTES, Document
from autograder.grading.intake.submission import MAX_FILES, Submission, files_in
from autograder.grading.marks import Mark
from course_lib.text_files import write_atomically

FLUSH_SECONDS = 5
_DATABASE = "autograder.gradebook.database"


class Change(NamedTuple):
    """The checks give another score than they did. It is for the same work unless `new_work`."""

    before: Mark
    after: Mark
    new_work: bool


class Recorder:
    def __init__(self, course: Course) -> None:
        self.course = course
        self.release = cache(lambda exercise: Release(course, exercise))
        self.changes: list[Change] = []
        self._waiting: list[tuple[Stored, datetime | None, bool, bool | None]] = []
        self._flushed_at = time.monotonic()
        # nbgrader is slow to import, so that happens while the workers are busy.
        self._import = threading.Thread(target=import_module, args=[_DATABASE], daemon=True)
        self._import.start()

    def fingerprint(self, submission: Submission, content: str) -> str:
        """Covers all that the folder is made from. `content` stands for code and checks."""
        digest = hashlib.sha256((content + self.release(submission.exercise).text).encode())
        for name, data in _other_files(submission.path).items():
            digest.update(f"{name!a} {len(data)}".encode() + data)
        return digest.hexdigest()

    def reuse(self, submission: Submission, fingerprint: str) -> Mark | None:
        """The earlier mark, if nothing has changed since."""
        stored = read_stored(self._destination(submission))
        if stored is None or (stored.fingerprint, stored.mark.student) != (
            fingerprint,
            submission.student,
        ):
            return None
        timestamp = None
        with suppress(ValueError):  # The stored mark has a note about it.
            timestamp = self._timestamp(submission)
        self._queue(stored, timestamp)
        return stored.mark

    def save(
        self, submission: Submission, document: Document | str, mark: Mark, fingerprint: str
    ) -> None:
        timestamp = None
        try:
            timestamp = self._timestamp(submission)
        except ValueError:
            text = read_timestamp(submission.path)[:40]
            mark.notes.append(f"{TIMESTAMP_FILE} does not hold a date in a known zone: {text!r}.")
            mark.flagged = True
        destination = self._destination(submission)
        self.release(submission.exercise).note_version(document, mark)
        new_work, flagged = True, _flag(None, mark, True)
        if earlier := read_stored(destination):
            new_work = is_new_work(submission.path, document, destination.parent, earlier.work)
            flagged = _flag(earlier.mark, mark, new_work)
            if earlier.mark.score != mark.score:
                self.changes.append(Change(earlier.mark, mark, new_work))
        notebook, stored = self.release(submission.exercise).graded(document, mark, fingerprint)
        _replace_folder(destination, json.dumps(notebook), _other_files(submission.path))
        self.course.share(destination.parent)
        self._queue(stored, timestamp, new_work, flagged)

    def flush(self) -> None:
        self._import.join()
        from autograder.gradebook.database import Entry, record

        record(self.course, [Entry(*waiting) for waiting in self._waiting])
        self._waiting, self._flushed_at = [], time.monotonic()

    def close(self) -> None:
        """Write what is waiting, and bring the late penalties into line with the new scores."""
        self.flush()
        from autograder.gradebook.database import open_gradebook
        from autograder.gradebook.scores import settle

        with open_gradebook(self.course) as gradebook:
            settle(gradebook, self.course)

    def _queue(
        self,
        stored: Stored,
        timestamp: datetime | None,
        new_work: bool = False,
        flagged: bool | None = None,
    ) -> None:
        self._waiting.append((stored, timestamp, new_work, flagged))
        if time.monotonic() - self._flushed_at > FLUSH_SECONDS and not self._import.is_alive():
            self.flush()

    def _timestamp(self, submission: Submission) -> datetime | None:
        if not (text := read_timestamp(submission.path)):
            return None
        return read_time(text, read_zone(self.course.config.Exchange.get("timezone", "UTC")))

    def _destination(self, submission: Submission) -> Path:
        return self.course.autograded_notebook(submission.student, submission.exercise)


def _flag(before: Mark | None, after: Mark, new_work: bool) -> bool | None:
    """A flag comes and goes with its cause. None leaves it as the instructor has set it."""
    if not (before and before.flagged):
        return after.flagged or None
    if not after.flagged:
        return False
    return True if new_work or before.notes != after.notes else None


def _replace_folder(notebook: Path, text: str, others: dict[str, bytes]) -> None:
    for old in notebook.parent.rglob("*"):
        if old.is_file() and not old.is_symlink():
            with suppress(PermissionError):  # It is another instructor's.
                old.chmod(old.stat().st_mode | stat.S_IWUSR)  # nbgrader leaves them read-only.
            if old != notebook:
                old.unlink()
    for name, data in others.items():
        with suppress(IsADirectoryError, NotADirectoryError, FileExistsError):
            write_atomically(notebook.parent / name, data)
    write_atomically(notebook, text)  # Last: it marks the folder as complete.


def _other_files(folder: Path) -> dict[str, bytes]:
    """What nbgrader copies beside the notebook, as far as the size limit goes."""
    room, files = MAX_MEGABYTES << 20, {}
    for file in islice(files_in(folder), MAX_FILES):
        name = file.relative_to(folder)
        if any(part.endswith(".ipynb") or part == "feedback" for part in name.parts):
            continue
        try:
            if (size := file.stat().st_size) <= room:
                files[str(name)], room = file.read_bytes(), room - size
        except OSError:
            continue
    if timestamp := read_timestamp(folder):
        files[TIMESTAMP_FILE] = timestamp.encode()
    return files
