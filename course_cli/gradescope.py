"""`course gradescope`"""

from pathlib import Path
from typing import Annotated

import typer


def gradescope(
    assignment: Annotated[str, typer.Argument(help="Its name or number.")],
    output: Annotated[Path, typer.Option(help="The zip to write.")] = Path("autograder.zip"),
    course: Annotated[Path | None, typer.Option(help="Default: the current folder.")] = None,
) -> None:
    """For instructors: make the zip that Gradescope grades one assignment with."""
    from autograder.exercise import find_exercise
    from autograder.gradebook.course import open_course
    from autograder.instructor.platforms.gradescope import autograder_zip
    from autograder.instructor.reports.files import check_file, write_report

    check_file(output)
    write_report(output, autograder_zip(open_course(course), find_exercise(assignment)))
    typer.echo(f"Wrote {output}. It holds the solutions and your seed, so keep it from students.")
