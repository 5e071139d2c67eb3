"""`course grade`"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from autograder.exercise import UsageError, has_hidden_checks, unloaded_exercises


def grade(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="A file, a workspace, a course, or STUDENT/ASSIGNMENT/FILE folders."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the marks as JSON.")] = False,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: every core.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Grade on this Dask cluster.")] = None,
    private: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Your own seed and checks.")
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Regrade all, and give up marks from before a task changed."),
    ] = False,
    require_sandbox: Annotated[
        bool, typer.Option("--require-sandbox", help="Refuse to run code that is not confined.")
    ] = False,
    fail_under: Annotated[
        float | None,
        typer.Option(min=0, max=100, metavar="PERCENT", help="Exit 1 if any submission is below."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the class's and students' pages.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
) -> None:
    """Run all checks. In an nbgrader course, also fill the gradebook and autograded/."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from autograder.grading.private import read_private
    from autograder.instructor.batch.run import Batch
    from autograder.instructor.batch.targets import survey_targets
    from autograder.instructor.reports.after_grading import (
        Reports,
        describe_results,
        final_results,
        tell_instructor,
    )
    from autograder.learner.workspace import default_workspace

    reports = Reports(report, junit, fail_under)
    default = workspace if (workspace := default_workspace()).is_dir() else Path()
    own = read_private(private)  # First, since it may hold exercises.
    (submissions, unused), course = survey_targets(paths or [default])
    if course and not has_hidden_checks():
        raise UsageError("This is the classroom edition. Grade a class with the full course.")
    own = read_private(course.private_folder) if course and not private else own
    batch = Batch(submissions, course, own, workers, scheduler, require_sandbox, force)

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Grading", total=len(submissions))
        batch.on_mark = lambda _: progress.advance(bar)
        marks = batch.run()

    results = final_results(marks, course)
    rows = results.rows
    typer.echo(json.dumps([r.to_json() for r in rows]) if as_json else describe_results(results))
    say, annotate = partial(typer.echo, err=True), partial(typer.echo, err=as_json)
    if course:
        tell_instructor(course, results, batch.remarks, say)
    for name, problem in unloaded_exercises().items():
        say(f"{name} is left out. {problem}")
    for one in unused:
        say(str(one))
    for obstacle in sorted(batch.obstacles):
        typer.echo(f"Answers ran with limits, but were not confined: {obstacle}.", err=True)
    if not has_hidden_checks():
        typer.echo("This edition has only the visible checks.", err=True)
    unchanged = f", {batch.unchanged} unchanged and skipped" if course else ""
    flagged = sum(row.flagged for row in rows)
    counts = f"{len(marks) - batch.unchanged} graded{unchanged}, {flagged} flagged"
    typer.echo(f"{counts}, {len(unused)} not used." if unused else f"{counts}.", err=True)
    if not reports.make(marks, course, say, annotate):
        raise typer.Exit(1)
