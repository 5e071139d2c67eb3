"""`course export`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    csv = "csv"
    canvas = "canvas"
    moodle = "moodle"
    blackboard = "blackboard"
    brightspace = "brightspace"
    feedback = "feedback"
    gradescope = "gradescope"
    junit = "junit"
    html = "html"


def export(
    course: Annotated[
        Path | None, typer.Argument(help="An nbgrader course. Default: the current folder.")
    ] = None,
    form: Annotated[Format, typer.Option("--format", help="What to write.")] = Format.csv,
    output: Annotated[
        Path | None, typer.Option(help="Default: standard output, reports/ or feedback.zip.")
    ] = None,
    roster: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A class list or LMS export to fill in."),
    ] = None,
    assignment: Annotated[str | None, typer.Option(help="Only this assignment.")] = None,
    student: Annotated[str | None, typer.Option(help="Only this student.")] = None,
    saved: Annotated[
        Path | None,
        typer.Option(
            "--from", exists=True, dir_okay=False, help="A file saved from `course grade --json`."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace marks that were changed on the platform.")
    ] = False,
    out_of: Annotated[
        float | None, typer.Option(metavar="POINTS", help="The maximum in Moodle's gradebook.")
    ] = None,
) -> None:
    """Write final marks or feedback, for a learning platform, a spreadsheet, CI or a browser."""
    from autograder.instructor.export import Export
    from autograder.instructor.reports.text import no_commands

    job = Export(form, course, saved, output, roster, assignment, student, overwrite, out_of)
    text, notes = job.run()
    typer.echo(text.encode(), nl=False)  # As bytes, so that it is UTF-8 whatever the terminal is.
    for note in notes:
        typer.echo(no_commands(note), err=True)
