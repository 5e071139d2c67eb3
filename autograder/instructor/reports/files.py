"""Reading the files that a report starts from, and writing it without harm to them."""

from collections.abc import Sequence
from pathlib import Path

from autograder.exercise import UsageError
from course_lib.text_files import write_atomically

_NEVER_A_REPORT = (".ipynb", ".py", ".db")


def read_limited(path: Path, max_megabytes: int) -> bytes:
    with path.open("rb") as file:
        data = file.read((max_megabytes << 20) + 1)
    if len(data) > max_megabytes << 20:
        raise UsageError(f"{path} is over the limit of {max_megabytes} MB.")
    return data


def check_file(path: Path, inputs: Sequence[Path | None] = ()) -> None:
    """Refuse, before any work is done, a report that would replace something that matters."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Give a file's name.")
    is_kept = path.suffix.lower() in _NEVER_A_REPORT or path.resolve().parent.name == "collected"
    if path.is_file() and (is_kept or any(one and path.samefile(one) for one in inputs)):
        raise UsageError(f"The report would replace {path}, which is kept. Give another name.")


def check_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file. Give a folder.")


def write_report(path: Path, content: str | bytes) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        write_atomically(path, content)
