"""Grading a list of submissions, none of which can stop the others."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from autograder.exercise import UsageError
from autograder.gradebook.course import Course
from autograder.gradebook.recorder import Recorder
from autograder.grading.grader import Grader
from autograder.grading.intake.files import Document
from autograder.grading.intake.submission import Submission, read_or_explain
from autograder.grading.marks import Mark
from autograder.grading.private import Private
from autograder.grading.sandbox.launcher import Sandbox
from autograder.instructor.batch.executors import Pool, available_cores, cluster_pool, local_pool
from autograder.instructor.batch.job import Done, Job, Rules, code_version, run_job
from autograder.layout import classroom_edition, workspace_around

# Starting a process costs about as much as grading this many submissions.
_WORTH_A_PROCESS = 8


class _Task(NamedTuple):
    position: int
    job: Job
    fingerprint: str


@dataclass
class Batch:
    """With a `course`, results are kept, and a submission that has not changed is not run again.

    `force` runs those again too. Unless `keep_earned` is set, it also gives up the marks that
    were earned before a task changed.
    """

    submissions: Sequence[Submission]
    course: Course | None = None
    private: Private = field(default_factory=Private)
    workers: int | None = None
    scheduler: str | None = None
    require_sandbox: bool = False
    force: bool = False
    keep_earned: bool = False
    on_mark: Callable[[Mark], None] = lambda _: None
    unchanged: int = field(default=0, init=False)
    obstacles: set[str] = field(default_factory=set, init=False)
    remarks: list[str] = field(default_factory=list, init=False)

    def run(self) -> list[Mark]:
        """The marks, in the order of the submissions."""
        self._marks: dict[int, Mark] = {}
        keep_earned = self.keep_earned or not self.force
        self._recorder = Recorder(self.course, keep_earned) if self.course else None
        # Faulty private checks and a missing release are refused before anything is graded.
        for exercise in {submission.exercise for submission in self.submissions}:
            if exercise.assignment in self.private.sources:
                self.private.hidden_checks(exercise)
            if self._recorder:
                self._recorder.release(exercise)
        if self._recorder:
            self._choose_attempts(self._recorder)
        tasks = self._tasks()
        crashed: list[tuple[_Task, Exception]] = []
        while len(self._marks) + len(crashed) < len(self.submissions):
            crashed += self._drain(tasks)
        # When a process dies, every job in the pool fails. Alone, only the guilty one does.
        suspects = (task for task, _ in crashed)
        while len(self._marks) < len(self.submissions):
            for task, error in self._drain(suspects, alone=True):
                self._give_up(task, error)
        if self._recorder:
            students = {submission.student for submission in self.submissions}
            self._recorder.close(students.pop() if len(students) == 1 else None)
            self.remarks = sorted(self._recorder.remarks)
        return [self._marks[position] for position in range(len(self.submissions))]

    def _choose_attempts(self, recorder: Recorder) -> None:
        """Where an earlier attempt might count, grade each one that might, and choose."""
        contests = {one: found for one in self.submissions if (found := recorder.contenders(one))}
        trials, untried = {}, []
        for submission, attempts in contests.items():
            known = {} if self.force else recorder.known_trials(submission)
            for attempt in attempts:
                content = self._job(attempt.submission, attempt.document).fingerprint()
                fingerprint = recorder.fingerprint(attempt.submission, attempt.document, content)
                if fingerprint in known:
                    trials[attempt.submission] = known[fingerprint]
                else:
                    untried.append((attempt, fingerprint))
        works = [attempt.submission for attempt, _ in untried]
        marks = replace(self, submissions=works, course=None, on_mark=lambda _: None).run()
        for (attempt, fingerprint), mark in zip(untried, marks, strict=True):
            trials[attempt.submission] = recorder.trial(attempt, mark, fingerprint)
        for submission, attempts in contests.items():
            recorder.choose(submission, attempts, [trials[one.submission] for one in attempts])

    def _job(self, submission: Submission, document: Document | str) -> Job:
        rules = Rules(code_version(), self.private, self.require_sandbox, bool(self.scheduler))
        workspace = workspace_around(submission.path) if classroom_edition() else None
        return Job(submission.student, submission.exercise.assignment, document, rules, workspace)

    def _pool(self, alone: bool) -> Pool:
        if self.scheduler:
            return cluster_pool(self.scheduler)
        useful = min(available_cores(), len(self.submissions) // _WORTH_A_PROCESS)
        return local_pool(1 if alone else self.workers or useful)

    def _tasks(self) -> Iterator[_Task]:
        """Files are read only as there is room for them, so memory does not grow with the class."""
        for position, submission in enumerate(self.submissions):
            counted = self._recorder.counted(submission) if self._recorder else submission
            job, fingerprint = self._job(counted, read_or_explain(counted)), ""
            if self._recorder:
                fingerprint = self._recorder.fingerprint(
                    submission, job.document, job.fingerprint()
                )
                if not self.force and (mark := self._recorder.reuse(submission, fingerprint)):
                    self.unchanged += 1
                    self._keep(position, mark)
                    continue
            yield _Task(position, job, fingerprint)

    def _drain(self, tasks: Iterator[_Task], alone: bool = False) -> list[tuple[_Task, Exception]]:
        """Run tasks until there are no more or one crashes, and return those that crashed."""
        crashed: list[tuple[_Task, Exception]] = []
        running: dict[Future[Done], _Task] = {}

        def collect() -> None:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task = running.pop(future)
                try:
                    done = future.result()
                except UsageError:
                    raise
                except Exception as error:
                    crashed.append((task, error))
                else:
                    self.obstacles |= {done.obstacle} - {""}
                    self._finish(task, done.mark)

        with self._pool(alone) as (executor, room):
            for task in tasks:
                try:
                    running[executor.submit(run_job, task.job)] = task
                except BrokenExecutor as error:
                    crashed.append((task, error))
                    break
                if alone or len(running) >= room:
                    collect()
                if crashed:
                    break
            while running:
                collect()
        return crashed

    def _give_up(self, task: _Task, error: Exception) -> None:
        if isinstance(error, OSError):  # The machine's fault, so no student should get a 0 for it.
            raise error
        cause = f"the grader failed on it twice ({type(error).__name__}: {error})"
        submission = self.submissions[task.position]
        mark = Grader(Sandbox(), private=self.private).grade_document(
            submission.exercise, cause, submission.student
        )
        self._finish(task._replace(fingerprint=""), mark)  # The next run tries again.

    def _finish(self, task: _Task, mark: Mark) -> None:
        if self._recorder:
            submission = self.submissions[task.position]
            mark = self._recorder.save(submission, task.job.document, mark, task.fingerprint)
        self._keep(task.position, mark)

    def _keep(self, position: int, mark: Mark) -> None:
        self._marks[position] = mark
        self.on_mark(mark)
