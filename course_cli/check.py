"""`course check`"""

from pathlib import Path
from typing import Annotated

import typer


def check(
    files: Annotated[list[Path] | None, typer.Argument(help="Notebooks or scripts.")] = None,
) -> None:
    """Run the visible checks on a file, read as the grader will. With none, show your progress."""
    from autograder.grading.grader import Grader
    from autograder.grading.intake.submission import find_submissions
    from autograder.grading.marks import describe_checks
    from autograder.grading.sandbox.launcher import Sandbox
    from autograder.learner.progress import describe_progress, load_own_exercises

    load_own_exercises()
    with Sandbox() as sandbox:
        grader = Grader(sandbox, hidden=False)
        if not files:
            typer.echo(describe_progress(grader))
            return
        passed = True
        for submission in [found for file in files for found in find_submissions(file)]:
            mark = grader.grade_submission(submission)
            typer.echo(f"{mark.assignment}: {mark.score:g} of {mark.max_score:g} visible points")
            typer.echo(describe_checks(mark.checks, mark.notes).text + "\n")
            passed &= mark.passed
    raise typer.Exit(0 if passed else 1)
