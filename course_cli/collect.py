"""`course collect`"""

from pathlib import Path
from typing import Annotated

import typer


def collect(
    download: Annotated[
        Path, typer.Argument(exists=True, help="The zip of submissions, or a folder of its files.")
    ],
    assignment: Annotated[str, typer.Option(help="Its name or number.")],
    roster: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="The platform's gradebook, or Moodle's worksheet."
        ),
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="Of Blackboard's or Brightspace's times. Default: yours.")
    ] = None,
    course: Annotated[Path | None, typer.Option(help="Default: the current folder.")] = None,
) -> None:
    """For instructors: bring in a download from Canvas, Moodle, Blackboard or Brightspace."""
    from autograder.exercise import find_exercise
    from autograder.gradebook.course import open_course
    from autograder.instructor.platforms.collect import Collect
    from autograder.instructor.reports.text import no_commands

    into = open_course(course)
    for line in Collect(into, find_exercise(assignment), roster, timezone).run(download):
        typer.echo(no_commands(line))
