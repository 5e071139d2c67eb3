"""`course classroom`"""

from pathlib import Path
from typing import Annotated

import typer


def classroom(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    exchange: Annotated[
        Path | None, typer.Option(help="The nbgrader exchange, as students' machines see it.")
    ] = None,
    course: Annotated[
        Path | None, typer.Option(help="Your course's folder, for its edited and own exercises.")
    ] = None,
) -> None:
    """For instructors: build the edition to hand to students, with no solution or hidden check."""
    from autograder.instructor.classroom.build import build_edition

    written = build_edition(folder, exchange, course)
    typer.echo(f"Wrote {len(written)} files to {folder}, with no solution or hidden check in them.")
    typer.echo("Hand out that folder. Its README tells students how to start.")
