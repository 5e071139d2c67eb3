"""What lies in a folder that was handed in, and which exercise a file is by its content."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from autograder.exercise import Exercise, all_exercises
from autograder.grading.intake.files import SUFFIXES, Document

# What editors, archivers and operating systems leave behind, and an instructor's own checks.
_LITTER = re.compile(
    r"checks\.py|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|venv|\._.*|\.~.*|\.Trash.*|\.git(|hub|ignore|keep|attributes)"
    r"|\..*cache|\.(DS_Store|idea|ipynb_checkpoints|ipython|jupyter|local)"
    r"|\.(venv|virtual_documents|vscode)"
)
# nbgrader's exchange adds these to a submission.
EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")
_CHAPTER_TITLE = re.compile(r"# \d\d · ")
_CALLS_CHECK = r"^(?:hidden_)?checks?\([\"']?({})[\"']?\)"


def entries(folder: Path) -> list[Path]:
    """Without litter. A folder that cannot be opened counts as empty."""
    try:
        return sorted(path for path in folder.iterdir() if not _LITTER.fullmatch(path.name))
    except OSError:
        return []


def leaves(folder: Path, depth: int = 4) -> Iterator[Path]:
    """Files, and whatever is not entered: links, and folders that are too deep or closed."""
    for entry in entries(folder):
        can_enter = depth and is_folder(entry) and os.access(entry, os.R_OK | os.X_OK)
        if can_enter and not _holds_earlier_copies(entry):
            yield from leaves(entry, depth - 1)
        else:
            yield entry


def _holds_earlier_copies(folder: Path) -> bool:
    return folder.name == "earlier" and folder.with_name("exercises").is_dir()


def is_folder(path: Path) -> bool:
    """A link is never followed, since one could lead to a solution."""
    return Path(path).is_dir() and not path.is_symlink()


def is_plain_file(path: Path) -> bool:
    return Path(path).is_file() and not path.is_symlink()


def may_be_code(path: Path) -> bool:
    """Browsers and mail programs add an ending of their own, and people take the ending off."""
    name = re.sub(r"\.(json|txt)$", "", path.name.lower())
    return is_plain_file(path) and (name.endswith(SUFFIXES) or _starts_like_a_notebook(path))


def _starts_like_a_notebook(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return re.match(rb'\W*\{\s*"(cells|nbformat)"', file.read(64)) is not None
    except OSError:
        return False


def why_not_code(path: Path) -> str:
    if path.is_symlink():
        return "it is a link, and links are not followed"
    if _holds_earlier_copies(path):
        return "it holds a workspace's copies from before an update"
    if is_folder(path):
        return "this folder is nested too deeply, or cannot be opened"
    if path.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".rar", ".7z"):
        return "it is an archive; unpack it first"
    return "it is not a notebook or a Python script"


def exercise_named(name: str) -> Exercise | None:
    plain = re.sub(r"[ -]", "_", name.lower())
    return next((exercise for exercise in all_exercises() if exercise.assignment in plain), None)


def exercises_in(document: Document, file: Path) -> list[Exercise]:
    """The exercises that a file is for: by what it checks, else its name, else what it defines."""
    if checked := _matching(document, _CALLS_CHECK):
        return checked
    if named := exercise_named(file.name):
        return [named]
    defined = _matching(document, r"^[ \t]*def +({0}) *\(|^({0}) *= *lambda")
    if (named := exercise_named(file.parent.name)) in defined:
        return [named]
    helpers = {name for exercise in defined for name in exercise.given}
    return [exercise for exercise in defined if exercise.function not in helpers]


def wrong_notebook(document: Document, exercise: Exercise) -> str:
    """What was handed in by mistake, if it is a chapter or another exercise. Otherwise empty."""
    if checked := _matching(document, _CALLS_CHECK):
        return "" if exercise in checked else f"the notebook of {checked[0].assignment}"
    titles = (cell.source for cell in document.cells if not cell.is_code)
    if any(map(_CHAPTER_TITLE.match, titles)) or "load_toolkit(" in code_of(document):
        return "a chapter of the course"
    return ""


def code_of(document: Document) -> str:
    return "\n".join(cell.source for cell in document.cells if cell.is_code or cell.looks_like_code)


def _matching(document: Document, pattern: str) -> list[Exercise]:
    """The exercises for which the code matches `pattern`, with their function's name for `{}`."""
    code = code_of(document)
    return [
        exercise
        for exercise in all_exercises()
        if re.search(pattern.format("|".join(exercise.spellings)), code, re.MULTILINE)
    ]
