"""Telling whether the work in submitted/ is still the work that was graded."""

import hashlib
from pathlib import Path

from autograder.grading.intake.files import Document
from course_lib.text_files import encoding_of

TIMESTAMP_FILE = "timestamp.txt"


def work_digest(document: Document | str) -> str:
    """Only the text of the cells counts, so running a notebook again does not change it."""
    texts = [] if isinstance(document, str) else [cell.source for cell in document.cells]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()


def is_new_work(folder: Path, document: Document | str, autograded: Path, digest: str) -> bool:
    """`digest` is the graded work's. Version 0.1 kept none, which leaves only the times."""
    other_time = read_timestamp(folder) != read_timestamp(autograded)
    return other_time or digest not in ("", work_digest(document))


def read_timestamp(folder: Path) -> str:
    path = folder / TIMESTAMP_FILE
    try:
        if path.is_symlink() or not path.is_file():
            return ""
        with path.open("rb") as file:
            data = file.read(200)
    except OSError:
        return ""
    return data.decode(encoding_of(data), errors="replace").strip()
