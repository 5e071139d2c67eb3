"""Unpacking one attempt into a folder of its own, before anything in the course is changed."""

import hashlib
import re
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path, PurePosixPath

from autograder.exercise import Exercise, UsageError
from autograder.gradebook.handed_in import TIMESTAMP_FILE
from autograder.grading.intake.files import MAX_MEGABYTES, SUFFIXES
from autograder.instructor.platforms.downloads import File, open_download
from autograder.instructor.platforms.file_names import Attempt

# nbgrader writes these itself. From a student, the first would be a way never to be late.
_RESERVED = (TIMESTAMP_FILE, "submission_secret.txt")


def holds_code(attempt: Attempt) -> bool:
    return any(name.lower().endswith((*SUFFIXES, ".zip")) for name, _ in attempt.files)


def unpack(attempt: Attempt, exercise: Exercise, folder: Path) -> Iterator[tuple[File, str]]:
    """Fills `folder`, and yields each file that will not be graded, with the reason."""
    folder.mkdir()
    for name, file in attempt.files:
        path = _free_name(folder, name)
        file.copy_to(path)
        if path.suffix.lower() == ".zip":
            yield from _unpack_zip(path, file)
        elif path.suffix.lower() not in SUFFIXES:
            yield file, "Kept with the work, but not a notebook or a script"
    notebooks = list(folder.glob("*.ipynb"))
    if len(notebooks) == 1:  # Platforms rename a second upload, and nbgrader goes by the name.
        notebooks[0].rename(folder / exercise.filename)


def _unpack_zip(path: Path, outer: File) -> Iterator[tuple[File, str]]:
    """A student's own zip. Whatever is wrong with it, it must not hold up the class."""
    try:
        with open_download(path, 5 * MAX_MEGABYTES) as files:
            for file in files:
                if file.is_litter or file.path.suffix.lower() not in SUFFIXES:
                    inside = file._replace(path=outer.path / file.path)
                    yield inside, "Left in the student's zip"
                else:
                    file.copy_to(_free_name(path.parent, file.path.name))
    except UsageError as error:
        yield outer, f"Kept with the work, but not unpacked, as {str(error).rstrip('.')}"


def _free_name(folder: Path, name: str) -> Path:
    """One that any file system takes, and that no other file of the student's has."""
    wanted = PurePosixPath(re.sub(r'[\0-\x1f\\:*?"<>|]', "_", name).lstrip(".") or "file")
    stem, suffix = wanted.stem[:50], wanted.suffix[:10]
    names = chain([stem + suffix], (f"{stem} ({n}){suffix}" for n in count(2)))
    return next(
        folder / n for n in names if n.lower() not in _RESERVED and not (folder / n).exists()
    )


def folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            digest.update(f"{path.name!a}".encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
