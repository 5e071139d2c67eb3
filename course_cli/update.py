"""`course update`"""

from pathlib import Path
from typing import Annotated

import typer


def update(
    releases: Annotated[
        list[Path] | None,
        typer.Argument(help="Exercises from your instructor, or from the book's try/ page."),
    ] = None,
) -> None:
    """Move your work into the newest version of each notebook. Old copies are kept in earlier/."""
    from autograder.exercise import UsageError
    from autograder.learner.releases import take_release
    from autograder.learner.updates import describe_updates
    from autograder.learner.workspace import default_workspace, is_workspace, update_workspace

    workspace = default_workspace()
    if not is_workspace(workspace):
        raise UsageError("There is no workspace here yet. `course lab` makes one.")
    for release in releases or []:
        typer.echo("\n".join(map(str, take_release(workspace, release))) or f"You have {release}.")
    if not releases:
        lines = describe_updates(update_workspace(workspace, carry=True))
        typer.echo("\n".join(lines) or "Everything is up to date.")
