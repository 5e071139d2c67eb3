"""One submission's grading, as plain data that any process or machine can be handed."""

import hashlib
import threading
from functools import cache
from pathlib import Path
from typing import NamedTuple

import autograder
import course_lib
from autograder.exercise import UsageError
from autograder.grading.grader import Grader
from autograder.grading.intake.files import Document
from autograder.grading.marks import Mark
from autograder.grading.private import Private
from autograder.grading.sandbox.launcher import Sandbox

_this_thread = threading.local()


class Rules(NamedTuple):
    """`version` is the coordinator's `code_version()`. A remote worker must have the same."""

    version: str
    private: Private
    require_sandbox: bool = False
    remote: bool = False


class Job(NamedTuple):
    student: str
    assignment: str
    document: Document | str  # Or why there is none.
    rules: Rules
    workspace: Path | None = None  # Where the classroom edition finds earlier answers.

    def fingerprint(self) -> str:
        private = self.rules.private
        parts = (
            self.document,
            self.rules.version,
            private.seed,
            private.sources.get(self.assignment),
            private.exercises.get(self.assignment),
        )
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


class Done(NamedTuple):
    mark: Mark
    obstacle: str  # Why the code was not confined, if it was not.


def run_job(job: Job) -> Done:
    if job.rules.remote and job.rules.version != code_version():
        raise UsageError("A worker has another version of the course. Install the same on all.")
    if not hasattr(_this_thread, "sandbox"):
        _this_thread.sandbox = Sandbox()  # Its server ends by itself when this process does.
    grader = Grader(_this_thread.sandbox, private=job.rules.private, workspace=job.workspace)
    obstacle = grader.sandbox.obstacle()
    if obstacle and job.rules.require_sandbox:
        raise UsageError(f"Student code cannot be confined here ({obstacle}), so none was run.")
    exercise = job.rules.private.exercise(job.assignment)
    return Done(grader.grade_document(exercise, job.document, job.student), obstacle)


@cache
def code_version() -> str:
    """Changes with any code that could change a mark."""
    digest = hashlib.sha256()
    for package in (autograder, course_lib):
        folder = Path(package.__path__[0])
        for path in sorted(folder.rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
