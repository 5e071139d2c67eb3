"""The allow-list: which of the course's files go into the edition, and in what form."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import autograder
from autograder.exercise import UsageError, stock_exercises
from autograder.instructor.classroom.locking import lock_module
from autograder.instructor.classroom.project import project_files
from autograder.instructor.classroom.recording import record_helpers
from autograder.layout import EDITION_FILE, Edition, content_root
from autograder.learner.manual import manual_pages
from autograder.learner.predictions import hide_answers
from course_lib.text_files import open_text

_PACKAGES = Path(autograder.__file__).resolve().parents[1]
_STAND_INS = Path(__file__).with_name("stand_ins")
_WITHHELD = tuple(
    f"autograder/{folder}/" for folder in ("hidden", "authoring", "instructor/classroom", "content")
)
_CHAPTER = re.compile(r"\d\d_\w+\.ipynb")
# In a package: its modules, and text or .xz files in a folder called data or templates.
_IN_A_PACKAGE = re.compile(
    r"(\w+/)*(\w+\.py|py\.typed"
    r"|(data|templates)/([\w-]+/)*\w[\w.-]*\.(jsonl?|xz|toml|csv|txt|md|html|css|js|ya?ml|jinja|j2))"
)


def edition_files(exchange: str | None) -> dict[str, bytes]:
    """Every file of the edition, by its path."""
    recorded = {exercise.assignment: record_helpers(exercise) for exercise in stock_exercises()}
    settings = json.dumps(Edition(exchange=exchange, recorded=recorded), indent=1)
    files = project_files(exchange) | dict(_notebooks()) | manual_pages()
    files |= _library() | _grader_and_command()
    return files | {f"autograder/{EDITION_FILE}": f"{settings}\n".encode()}


def _notebooks() -> Iterator[tuple[str, bytes]]:
    root = content_root()
    for path in sorted((root / "notebooks").iterdir()):
        if _CHAPTER.fullmatch(path.name):
            yield f"notebooks/{path.name}", hide_answers(path.read_bytes())
    for exercise in stock_exercises():
        name = f"exercises/{exercise.assignment}/{exercise.filename}"
        if not (root / name).is_file():
            raise UsageError(f"{root / name} is missing. `course build` makes it.")
        yield name, (root / name).read_bytes()


def _library() -> dict[str, bytes]:
    assignments = {exercise.function: exercise.assignment for exercise in stock_exercises()}
    stand_ins = {path.stem: path.read_bytes() for path in sorted(_STAND_INS.glob("*.py"))}
    files = _package("course_lib")
    for name in files:
        if name.endswith(".py"):
            with open_text(_PACKAGES / name) as file:
                files[name] = lock_module(file.read(), name, assignments, stand_ins).encode()
    for function, assignment in assignments.items():
        if not any(f'LockedError("{assignment}")'.encode() in data for data in files.values()):
            raise UsageError(f"{function} has no solution markers, so it cannot be locked.")
    return files | {f"course_lib/stand_ins/{name}.py": data for name, data in stand_ins.items()}


def _grader_and_command() -> dict[str, bytes]:
    grader = _package("autograder")
    shipped = {name: data for name, data in grader.items() if not name.startswith(_WITHHELD)}
    return shipped | _package("course_cli")


def _package(package: str) -> dict[str, bytes]:
    paths = sorted(path for path in (_PACKAGES / package).rglob("*") if path.is_file())
    names = {path.relative_to(_PACKAGES).as_posix(): path for path in paths}
    return {
        name: path.read_bytes() for name, path in names.items() if _IN_A_PACKAGE.fullmatch(name)
    }
