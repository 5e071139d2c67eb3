"""Building the edition, auditing it, and only then writing it."""

import shutil
from pathlib import Path

from autograder.exercise import UsageError
from autograder.instructor.classroom.audit import find_leaks
from autograder.instructor.classroom.contents import edition_files
from autograder.instructor.classroom.course_material import course_files


def build_edition(
    folder: Path, exchange: Path | None = None, course: Path | None = None
) -> list[str]:
    """Returns the names of the files written. After any failure the folder holds none of them."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give a new or empty folder.")
    if folder.is_dir() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Give a new or empty folder.")
    files = edition_files(str(exchange.expanduser().absolute()) if exchange else None)
    files |= course_files(course) if course else {}
    if leaks := find_leaks(files):
        problem = "Nothing was written, because the edition would give answers away:"
        raise UsageError("\n  ".join([problem, *leaks]))
    try:
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    except BaseException:
        for path in {folder / name.partition("/")[0] for name in files}:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            elif path.is_file():
                path.unlink()
        raise
    return sorted(files)
