"""Taking in an instructor's version of an exercise, from the class's exchange or from a file.

nbgrader will not fetch an assignment whose folder exists, and every workspace has the stock ones.
"""

from collections.abc import Iterator
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config.loader import Config

from autograder.exercise import UsageError, all_exercises
from autograder.gradebook.course import load_settings
from autograder.grading.intake.files import UnreadableError, read_bytes
from autograder.grading.intake.submission import exercise_named, files_in
from autograder.grading.intake.versions import name_of, text_of
from autograder.layout import FROM_BROWSER, OWN_CHECKS, VISIBLE
from autograder.learner.copies import parse_notebook
from autograder.learner.updates import Change, Outcome, take_answer, update_files, update_notebook


def take_releases(workspace: Path) -> tuple[list[Change], set[str]]:
    """The changes, and the assignments that are released. A bad release stops no other."""
    changes: list[Change] = []
    try:
        releases = _in_exchange(workspace)
    except (UsageError, OSError) as error:
        return [Change("exercises/", Outcome.NOT_TAKEN, str(error))], set()
    for release in releases:
        try:
            changes += take_release(workspace, release)
        except UsageError as error:
            changes.append(Change(f"exercises/{release.name}", Outcome.NOT_TAKEN, str(error)))
    return changes, {r.name for r in releases if (workspace / "exercises" / r.name).is_dir()}


def _in_exchange(workspace: Path) -> list[Path]:
    """The folders of the released exercises. Any other assignment is left to nbgrader."""
    config = Config()
    for folder in (*map(Path, reversed(jupyter_config_path())), workspace):
        load_settings(config, folder.resolve())
    root = config.Exchange.get("root", "/usr/local/share/nbgrader/exchange")
    outbound = workspace / root / config.CourseDirectory.get("course_id", "") / "outbound"
    known = {exercise.assignment for exercise in all_exercises()}
    return [
        folder
        for folder in sorted(outbound.glob("*"))
        if _notebook_in(folder).is_file()
        and (folder.name in known or (folder / OWN_CHECKS).exists())
    ]


def take_release(workspace: Path, release: Path) -> Iterator[Change]:
    """`release` is an exercise's folder, or its notebook under any name that has the exercise's."""
    if not release.exists():
        raise UsageError(f"There is no file or folder {release}.")
    release = release.resolve()
    path = _notebook_in(release) if release.is_dir() else release
    exercise = exercise_named(path.name)
    if not exercise and not (release / OWN_CHECKS).is_file():
        raise UsageError(
            f"{release} is not named after an exercise. For a new exercise, give its whole folder."
        )
    assignment = release.name if release.is_dir() or not exercise else exercise.assignment
    folder = f"exercises/{assignment}"
    if release.is_relative_to((workspace / folder).resolve()):
        raise UsageError(f"{release} is in your own exercise's folder. Move it out of there first.")
    try:
        notebook = parse_notebook(read_bytes(path))
        others = [file for file in released_files(release) if file != path]
        files = {f"{folder}/{f.relative_to(release).as_posix()}": read_bytes(f) for f in others}
    except UnreadableError as error:
        raise UsageError(f"{error}.") from error
    function = assignment.partition("_")[2]
    if not notebook or not any(
        name_of(cell) == VISIBLE and function in text_of(cell) for cell in notebook["cells"]
    ):
        raise UsageError(f"{path} is not the notebook of {assignment}.")
    name = f"{folder}/{assignment}.ipynb"
    if notebook["metadata"].get(FROM_BROWSER):  # The learner's own work, and no release.
        yield take_answer(workspace, name, notebook)
    elif change := update_notebook(workspace, name, notebook, from_class=True, carry=True):
        yield change
    yield from update_files(workspace, files)


def released_files(folder: Path) -> list[Path]:
    """In a submission the instructor's checks are passed over. In a release they count."""
    return [*files_in(folder), *folder.glob(OWN_CHECKS)]


def _notebook_in(folder: Path) -> Path:
    return folder / f"{folder.name}.ipynb"
