"""`pytest --submission=PATH`. Every pytest run loads this, so it imports no part of the grader."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("course").addoption(
        "--submission",
        action="append",
        default=[],
        metavar="PATH",
        help="Run the course's checks on a notebook, a script, a workspace or a class's folder.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("submission"):
        from autograder.instructor.reports.pytest_checks import SubmissionChecks

        config.pluginmanager.register(SubmissionChecks(config))
