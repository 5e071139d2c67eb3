"""An nbgrader course on disk: its settings and its folders."""

import hashlib
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config.loader import Config, JSONFileConfigLoader, PyFileConfigLoader

from autograder.exercise import Exercise, UsageError
from autograder.gradebook.config import configure_course
from autograder.gradebook.times import read_time, read_zone
from autograder.grading.custom_exercises import load_private
from autograder.grading.private import SEED_FILE

CONFIG_FILE = "nbgrader_config.py"
_SQLITE = "sqlite:///"


class Course:
    """As with nbgrader, settings come from Jupyter's folders first, and then from the course's."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.config = Config()
        for folder in reversed(jupyter_config_path()):
            load_settings(self.config, Path(folder))
        configure_course(self.config, root)
        load_settings(self.config, self.root)
        settings = self.config.CourseDirectory
        if "directory_structure" in settings:
            raise UsageError("A custom directory_structure works only with `nbgrader autograde`.")
        # nbgrader is run in the course's folder, so that is where a relative address starts.
        url = settings.get("db_url") or f"{_SQLITE}gradebook.db"
        self.database = self.root / url.removeprefix(_SQLITE) if url.startswith(_SQLITE) else None
        settings.db_url = f"{_SQLITE}{self.database}" if self.database else url
        load_private(self.private_folder)

    def folder(self, step: str) -> Path:
        """The folder for source, release, submitted or autograded."""
        return self.root / str(self.config.CourseDirectory.get(f"{step}_directory", step))

    @property
    def private_folder(self) -> Path:
        return self.root / "private"

    @property
    def collected_folder(self) -> Path:
        return self.root / "collected"

    def autograded_notebook(self, student: str, exercise: Exercise) -> Path:
        return self.folder("autograded") / student / exercise.assignment / exercise.filename

    def excluded_students(self) -> set[str]:
        return set(self.config.CourseDirectory.get("student_id_exclude", "").split(",")) - {""}

    def time_of(self, timestamp: str) -> datetime | None:
        """The time in a timestamp's text, in UTC. None if it holds none that can be read."""
        try:
            zone = read_zone(self.config.Exchange.get("timezone", "UTC"))
            return read_time(timestamp, zone) if timestamp else None
        except ValueError:
            return None

    def private_digest(self, exercise: Exercise) -> str:
        """Changes with the seed, and with the instructor's own checks for this exercise."""
        folder, digest = self.private_folder, hashlib.sha256()
        names = (exercise.assignment, exercise.number, *exercise.spellings)
        own = sorted(folder.glob(f"{exercise.assignment}/*.py"))
        for path in (folder / SEED_FILE, *(folder / f"{name}.py" for name in names), *own):
            digest.update(path.read_bytes().replace(b"\r", b"") if path.is_file() else b"\0")
        return digest.hexdigest()

    @property
    def exchange_folder(self) -> Path:
        return self.root / str(
            self.config.Exchange.get("root", "/usr/local/share/nbgrader/exchange")
        )

    def close_to_others(self) -> None:
        """Keep the machine's other users out. With `groupshared`, the group keeps its access.

        If students already use an exchange inside the course, everything beside it is closed.
        """
        exchange, closed = self.exchange_folder.resolve(), [self.root]
        if self.root in exchange.parents and exchange.exists():
            is_in_use = exchange.stat().st_mode & stat.S_IWOTH
            if is_in_use and self.root.stat().st_mode & stat.S_IXOTH:
                for step in ("autograded", "feedback", "collected"):
                    self.folder(step).mkdir(exist_ok=True)
                closed = [path for path in self.root.iterdir() if not exchange.is_relative_to(path)]
        is_for_group = self.root.stat().st_mode & stat.S_ISGID and self.root.stat().st_mode & 0o020
        for path in closed:
            with suppress(PermissionError):  # It is another instructor's.
                if not path.is_symlink():
                    path.chmod(path.stat().st_mode & ~(0o007 if is_for_group else 0o077))
        self.share(self.private_folder)

    def share(self, path: Path) -> None:
        """With nbgrader's `groupshared`, let other instructors change this and what it holds."""
        if not self.config.CourseDirectory.get("groupshared") or not path.exists():
            return
        above = [folder for folder in path.parents if folder.is_relative_to(self.root)]
        for one in (*above, path, *path.rglob("*")):
            with suppress(PermissionError):  # Another instructor made it, and shared it then.
                if not one.is_symlink():
                    wanted = stat.S_ISGID | 0o770 if one.is_dir() else 0o660
                    one.chmod(one.stat().st_mode | wanted)


def load_settings(config: Config, folder: Path) -> None:
    for suffix, loader in ((".py", PyFileConfigLoader), (".json", JSONFileConfigLoader)):
        path = (folder / CONFIG_FILE).with_suffix(suffix)
        if not os.access(path, os.F_OK):  # One of Jupyter's folders may be closed to this user.
            continue
        try:
            config.merge(loader(path.name, str(folder)).load_config())
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise UsageError(f"{path} cannot be loaded: {cause}") from error


def open_course(folder: Path | None) -> Course:
    """The course in this folder, or by default in the current one."""
    root = folder or Path()
    if not (root / CONFIG_FILE).is_file() and not (root / "gradebook.db").is_file():
        raise UsageError(
            f"{root.resolve()} is not an nbgrader course. Move to your course's folder, or make "
            "one with `course init FOLDER --instructor`."
        )
    return Course(root)


def find_course(paths: Sequence[Path]) -> Course | None:
    """The course whose root or submitted folder holds all of these paths.

    Loading a course runs its configuration. So the outermost one counts, and one that is not
    common to all the paths does not: a student's folder cannot pass itself off as the course.
    """
    resolved = [path.resolve() for path in paths]
    for root in [*reversed(resolved[0].parents), resolved[0]]:
        if not (root / CONFIG_FILE).is_file() or not all(p.is_relative_to(root) for p in resolved):
            continue
        if not any((root / sign).exists() for sign in ("solutions", "gradebook.db", "submitted")):
            continue  # A learner's workspace.
        course = Course(root)
        submitted = course.folder("submitted")
        is_class = submitted.is_dir()
        if is_class and all(path == root or path.is_relative_to(submitted) for path in resolved):
            return course
        if resolved[0] == root:
            return None
    return None
