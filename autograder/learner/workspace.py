"""Making a learner's workspace or an instructor's course. No edited file is ever lost."""

import json
import secrets
from pathlib import Path

from autograder.exercise import UsageError, has_hidden_checks, stock_exercises
from autograder.grading.private import SEED_FILE
from autograder.layout import classroom_edition, content_root
from autograder.learner.manual import manual_pages
from autograder.learner.releases import take_releases
from autograder.learner.source_pages import with_source_pages
from autograder.learner.updates import Change, Outcome, update_files, update_notebook
from course_lib.text_files import write_atomically

_CONFIG = """\
from pathlib import Path

from autograder.gradebook.config import {configure}

c = get_config()  # noqa: F821
here = Path(__file__).resolve().parent
{configure}(c, here)

# The folder through which work is handed out and in. It must be the same for the whole class.
{exchange}
"""
_SUBCONFIG = """\
# JupyterLab's Assignment List looks for the settings in this folder. They are in the one above.
from pathlib import Path

load_subconfig("nbgrader_config.py", str(Path(__file__).resolve().parents[1]))  # noqa: F821
"""


def is_workspace(folder: Path) -> bool:
    """True of an instructor's course too, but not of the course's own source."""
    has_parts = (folder / "nbgrader_config.py").is_file() and (folder / "exercises").is_dir()
    return has_parts and not _is_source(folder)


def _is_source(folder: Path) -> bool:
    """After `pip install .` the content is elsewhere, and the clone is still no place to work."""
    return folder.resolve() == content_root() or (folder / "course_cli" / "main.py").is_file()


def default_workspace() -> Path:
    """The workspace that the current folder is in, or else ./workspace."""
    here = Path.cwd()
    return next((f for f in (here, *here.parents) if is_workspace(f)), Path("workspace"))


def make_workspace(folder: Path, exchange: Path | None = None) -> list[Path]:
    """Returns the files that were added. To reset a notebook, delete it and call this again."""
    changes = update_workspace(folder, exchange)
    return [Path(change.name) for change in changes if change.outcome is Outcome.ADDED]


def update_workspace(
    folder: Path, exchange: Path | None = None, *, carry: bool = False
) -> list[Change]:
    """Add what is missing, and replace the old copies that the learner has not edited.

    Their work is moved into a class's new version of an exercise at once, since that is the one
    that will be graded. It is moved into any other new version only with `carry`.
    """
    _check_target(folder)
    changes: list[Change] = []
    notebooks = _course_files(["notebooks"])
    if not is_course(folder):  # A course's exercises are generated from its solutions.
        changes += [Change(p.as_posix(), Outcome.ADDED) for p in _add(folder, _settings(exchange))]
        taken, released = take_releases(folder)
        changes += taken
        stock = _course_files(["exercises"])
        notebooks |= {path: data for path, data in stock.items() if path.parts[1] not in released}
    files = {path.as_posix(): data for path, data in notebooks.items()}
    chapters = {name: data for name, data in files.items() if name.startswith("notebooks/")}
    files |= with_source_pages(chapters | manual_pages())
    for name in [name for name in files if name.endswith(".ipynb")]:
        is_graded = name.startswith("exercises/") and classroom_edition() is not None
        original = json.loads(files.pop(name))
        if change := update_notebook(folder, name, original, carry=carry or is_graded):
            changes.append(change)
    return changes + list(update_files(folder, files))


def is_course(folder: Path) -> bool:
    return (folder / "solutions").is_dir()


def _settings(exchange: Path | None) -> dict[Path, bytes]:
    if exchange is None and (edition := classroom_edition()) and edition["exchange"]:
        exchange = Path(edition["exchange"])
    files = _config("configure_workspace", exchange, '# c.Exchange.root = "/srv/exchange"')
    return files | {Path("exercises", "nbgrader_config.py"): _SUBCONFIG.encode()}


def make_course(folder: Path, exchange: Path | None = None) -> list[Path]:
    """An nbgrader course with every exercise in its gradebook, and a private seed."""
    if not has_hidden_checks():
        raise UsageError("This is the classroom edition. An instructor needs the full course.")
    _check_target(folder)
    if is_workspace(folder) and not is_course(folder):
        raise UsageError(f"{folder} is a learner's workspace. Choose another folder.")
    if exchange and exchange.resolve().is_relative_to(folder.resolve()):
        raise UsageError(
            f"Students could not reach {exchange}, since {folder} is closed to other users. "
            "Give a folder outside it, such as /srv/exchange."
        )
    from autograder.gradebook.assignments import generate_assignments
    from autograder.gradebook.course import Course

    files = _course_files(["solutions"])
    files |= _config("configure_course", exchange, 'c.Exchange.root = str(here / "exchange")')
    files[Path("private", SEED_FILE)] = f"{secrets.token_hex(16)}\n".encode()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    added = _add(folder, files) + make_workspace(folder)
    (folder / "submitted").mkdir(exist_ok=True)
    if exchange and not exchange.exists():
        exchange.mkdir(parents=True)
        exchange.chmod(0o1777)  # As for /tmp. nbgrader needs every student to be able to write.
    (exchange or folder / "exchange").mkdir(exist_ok=True)
    course = Course(folder)
    generate_assignments(course, stock_exercises())
    course.close_to_others()
    return added


def _check_target(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give a folder.")
    if _is_source(folder):
        raise UsageError("That is the course's own source. Give another folder, such as workspace.")


def _course_files(parts: list[str]) -> dict[Path, bytes]:
    root = content_root()
    paths = [path for part in parts for path in sorted((root / part).rglob("*.ipynb"))]
    if classroom_edition() and "exercises" in parts:  # With the files of an instructor's own.
        paths = sorted(path for path in root.glob("exercises/*/**/*") if path.is_file())
    names = (path.relative_to(root) for path in paths)
    return {
        name: (root / name).read_bytes()
        for name in names
        if not any(part.startswith((".", "__")) for part in name.parts)
    }


def _config(configure: str, exchange: Path | None, default: str) -> dict[Path, bytes]:
    line = f"c.Exchange.root = {str(exchange.resolve())!a}" if exchange else default
    return {Path("nbgrader_config.py"): _CONFIG.format(configure=configure, exchange=line).encode()}


def _add(folder: Path, files: dict[Path, bytes]) -> list[Path]:
    missing = [name for name in files if not (folder / name).exists()]
    for name in missing:
        write_atomically(folder / name, files[name])
    return missing
