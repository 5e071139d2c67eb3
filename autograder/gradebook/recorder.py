"""Keeping a class's results: in autograded/ at once, and in the gradebook every few seconds.

The autograded notebook is the record. The gradebook is brought into line with it whenever marks
are graded or read, which is why a run that is killed at any point loses nothing.
"""

import hashlib
import stat
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from autograder.gradebook.attempts import Attempt, Attempts, Choice
from autograder.gradebook.autograded import (
    Earned,
    Release,
    Stored,
    Trial,
    notebook_text,
    read_stored,
    work_digest,
)
from autograder.gradebook.course import Course
from autograder.gradebook.handed_in import files_beside, submission_digest
from autograder.gradebook.times import TIMESTAMP_FILE, read_timestamp
from autograder.grading.intake.files import Document
from autograder.grading.intake.folders import EXCHANGE_FILES
from autograder.grading.intake.submission import Submission, read_or_explain
from autograder.grading.marks import Mark
from course_lib.text_files import write_atomically

FLUSH_SECONDS = 5
_DATABASE = "autograder.gradebook.database"


class Recorder:
    """With `keep_earned` off, a mark from before a task changed is given up."""

    def __init__(self, course: Course, keep_earned: bool = True) -> None:
        self.course, self.keep_earned = course, keep_earned
        self.release = cache(lambda exercise: Release(course, exercise))
        self.remarks: list[str] = []
        self._private_digest = cache(course.private_digest)
        self._attempts = Attempts(course)
        self._choices: dict[Submission, tuple[Choice, list[Trial]]] = {}
        self._waiting: list[Stored] = []
        self._flushed_at = time.monotonic()
        # nbgrader is slow to import, so that happens while the workers are busy.
        self._import = threading.Thread(target=import_module, args=[_DATABASE], daemon=True)
        self._import.start()

    def contenders(self, submission: Submission) -> list[Attempt]:
        """The attempts that must be tried before one can be chosen. Most students have none."""
        if not self._attempts.has_earlier(submission):
            return []
        self._import.join()
        return self._attempts.contenders(submission)

    def known_trials(self, submission: Submission) -> dict[str, Trial]:
        """By fingerprint."""
        stored = self._stored(submission)
        return {trial.fingerprint: trial for trial in stored.trials} if stored else {}

    def trial(self, attempt: Attempt, mark: Mark, fingerprint: str) -> Trial:
        submission, document = attempt.submission, attempt.document
        earned = self._earned(submission, self._stored(submission))
        mark, _ = _with_earned(mark, document, earned)
        _, stored = self.release(submission.exercise).graded(document, mark)
        return Trial(fingerprint, submission_digest(submission.path, document), stored.scores)

    def choose(self, submission: Submission, attempts: list[Attempt], trials: list[Trial]) -> None:
        choice = self._attempts.choose(attempts, trials, self._stored(submission))
        self._choices[submission] = choice, trials

    def counted(self, submission: Submission) -> Submission:
        """The attempt that is to be graded for this submission."""
        chosen = self._choices.get(submission)
        return chosen[0].attempt.submission if chosen else submission

    def fingerprint(self, submission: Submission, document: Document | str, content: str) -> str:
        """Covers all that the record is made from. `content` stands for code and checks."""
        exercise = submission.exercise
        parts = [content, self.release(exercise).text, self._private_digest(exercise)]
        parts.append(self._digest_in_submitted(submission, document))
        if chosen := self._choices.get(submission):
            choice, trials = chosen
            parts += [choice.attempt.name, choice.reason, *(t.fingerprint for t in trials)]
        return hashlib.sha256("".join(parts).encode(errors="replace")).hexdigest()

    def reuse(self, submission: Submission, fingerprint: str) -> Mark | None:
        """The earlier mark, if nothing has changed since."""
        stored = self._stored(submission)
        if not stored or stored.fingerprint != fingerprint:
            return None
        if stored.mark.student != submission.student:
            return None
        self._queue(stored)
        return stored.mark

    def save(
        self, submission: Submission, document: Document | str, mark: Mark, fingerprint: str
    ) -> Mark:
        """`document` and `mark` are the counted attempt's. Returns the mark that is recorded."""
        counted, release = self.counted(submission), self.release(submission.exercise)
        earlier = self._stored(submission)
        earned = self._earned(submission, earlier)
        release.note_version(document, mark)
        timestamp = read_timestamp(counted.path)
        if timestamp and not self.course.time_of(timestamp):
            text = timestamp[:40]
            mark.notes.append(f"{TIMESTAMP_FILE} does not hold a date in a known zone: {text!r}.")
            mark.flagged = True
        mark, remarks = _with_earned(mark, document, earned)
        choice, trials = self._choices.get(submission, (None, []))
        remarks += [choice.reason] if choice and choice.reason else []
        mark.notes += remarks

        notebook, stored = release.graded(document, mark)
        stored.fingerprint, stored.timestamp, stored.remarks = fingerprint, timestamp, remarks
        stored.submission = self._digest_in_submitted(submission, document)
        stored.private = self._private_digest(submission.exercise)
        stored.attempt, stored.trials = choice.attempt.name if choice else "", trials
        stored.earned, stored.replaces = earned, earlier.summary() if earlier else None

        files = files_beside(counted.path)
        if counted != submission:  # nbgrader must still see which submission this mark answers.
            newest = files_beside(submission.path)
            files |= {name: newest[name] for name in EXCHANGE_FILES if name in newest}
        destination = self.course.autograded_notebook(submission.student, submission.exercise)
        _replace_folder(destination, notebook_text(notebook, stored), files)
        self.course.share(destination.parent)
        self._queue(stored)
        return mark

    def flush(self) -> None:
        self._import.join()
        from autograder.gradebook.database import enter_marks, open_gradebook

        with open_gradebook(self.course) as gradebook:
            enter_marks(gradebook, self.course, self._waiting)
        self._waiting, self._flushed_at = [], time.monotonic()

    def close(self, student: str | None = None) -> None:
        """Write what is waiting, and work out the late penalties of one student, or of all."""
        self.flush()
        from autograder.gradebook.database import open_gradebook
        from autograder.gradebook.scores import settle

        with open_gradebook(self.course) as gradebook:
            settle(gradebook, self.course, student)

    def _queue(self, stored: Stored) -> None:
        mark = stored.mark
        self.remarks += [f"{mark.student}, {mark.assignment}: {text}" for text in stored.remarks]
        self._waiting.append(stored)
        if time.monotonic() - self._flushed_at > FLUSH_SECONDS and not self._import.is_alive():
            self.flush()

    def _stored(self, submission: Submission) -> Stored | None:
        return read_stored(self.course.autograded_notebook(submission.student, submission.exercise))

    def _digest_in_submitted(self, submission: Submission, counted: Document | str) -> str:
        is_counted = self.counted(submission) == submission
        document = counted if is_counted else read_or_explain(submission)
        return submission_digest(submission.path, document)

    def _earned(self, submission: Submission, earlier: Stored | None) -> Earned | None:
        """The student's last mark from before the task changed."""
        if earlier is None or not self.keep_earned:
            return None
        if earlier.revision >= submission.exercise.revision:
            return earlier.earned
        notes = [note for note in earlier.mark.notes if note not in earlier.remarks]
        return Earned(replace(earlier.mark, notes=notes), earlier.work)


def _with_earned(
    mark: Mark, document: Document | str, earned: Earned | None
) -> tuple[Mark, list[str]]:
    """The mark that counts, and what to say about it. Only the same work keeps an earned mark."""
    if earned is None or earned.mark.score <= mark.score:
        return mark, []
    if earned.work in ("", work_digest(document)):
        kept = replace(earned.mark, student=mark.student, notes=[*earned.mark.notes])
        return kept, [
            "The task has changed since this mark was earned, so the mark stays. "
            f"The new checks would give {mark.score:g}/{mark.max_score:g}."
        ]
    before = f"{earned.mark.score:g}/{earned.mark.max_score:g}"
    remark = f"Earlier work earned {before} before the task changed. This is for the new task."
    return replace(mark, flagged=True), [remark]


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
