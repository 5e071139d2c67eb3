"""A submission's checks as pytest tests. Its code runs in the grader's worker, never in pytest."""

from collections.abc import Callable, Generator
from functools import cache, partial
from pathlib import Path
from typing import Any

import pytest

from autograder.exercise import UsageError
from autograder.grading.grader import Grader
from autograder.grading.marks import Mark
from autograder.grading.private import read_private
from autograder.grading.sandbox.launcher import Sandbox
from autograder.instructor.batch.targets import find_targets
from autograder.instructor.reports.text import no_commands, one_line


class CheckItem(pytest.Item):
    def __init__(self, *, grade: Callable[[], Mark], position: int, **options: Any) -> None:
        super().__init__(**options)
        self._grade, self._position = grade, position

    def runtest(self) -> None:
        mark = self._grade()
        check = mark.checks[self._position]
        self.user_properties += [("score", check.score), ("max_score", check.max_score)]
        if not check.passed:
            notes = [f"Note: {note}" for note in mark.notes if note != check.message]
            pytest.fail(no_commands("\n".join([check.message, *notes])), pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name


class SubmissionChecks:
    def __init__(self, config: pytest.Config) -> None:
        try:
            self.submissions, course = find_targets(list(map(Path, config.getoption("submission"))))
            private = read_private(course.private_folder if course else None)
        except (UsageError, OSError) as error:
            raise pytest.UsageError(str(error)) from error
        self.grader = Grader(Sandbox(), private=private)
        self.grade = cache(self.grader.grade_submission)
        config.add_cleanup(self.grader.sandbox.close)
        if config.args_source != pytest.Config.ArgsSource.ARGS:
            config.args = []  # Tests are collected from files only where some were asked for.

    def pytest_report_header(self) -> list[str]:
        obstacle = self.grader.sandbox.obstacle()
        return [f"Answers run with limits, but are not confined: {obstacle}."] if obstacle else []

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            report.result += self._items(collector)
        return report

    def _items(self, session: pytest.Session) -> list[CheckItem]:
        items = []
        for submission in self.submissions:
            student = no_commands(one_line(submission.student))
            owner = "/".join(filter(None, [student, submission.exercise.assignment]))
            for position, (check, _) in enumerate(self.grader.checks(submission.exercise)):
                item = CheckItem.from_parent(
                    session,
                    name=f"{owner}: {check.name}",
                    nodeid=f"{owner}::{check.name}",
                    grade=partial(self.grade, submission),
                    position=position,
                )
                items.append(item)
        return items
