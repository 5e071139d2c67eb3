"""Reading the files that a report starts from, and writing it without harm to them."""

from collections.abc import Sequence
from pathlib import Path

from autograder.exercise import UsageError
from course_lib.text_files import UNICODE, encoding_of, write_atomically

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NEVER_A_REPORT = (".ipynb", ".py", ".db")


def read_text(path: Path, max_megabytes: int) -> str:
    """UTF-8, 16 or 32, or else Windows-1252, which is Excel's plain "CSV" in the West."""
    with path.open("rb") as file:
        data = file.read((max_megabytes << 20) + 1)
    if len(data) > max_megabytes << 20:
        raise UsageError(f"{path} is over the limit of {max_megabytes} MB.")
    if data.startswith(_WORKBOOKS):
        raise UsageError(f'{path} is a workbook or an archive. Save it as "CSV UTF-8".')
    encoding = encoding_of(data, UNICODE)
    if encoding == "utf-8-sig" and 0 in data[:2]:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = _windows_text(path, data, error)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if not (text := text.replace("\ufeff", "").rstrip("\x1a\0")).strip():
        raise UsageError(f"{path} is empty.")
    return text


def _windows_text(path: Path, data: bytes, error: UnicodeDecodeError) -> str:
    # Where part of the file is UTF-8, either reading would spoil some names.
    if error.encoding == "utf-8" and data.decode("utf-8", "ignore").isascii():
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError:
            pass
    line = data.count(b"\n", 0, error.start) + 1
    raise UsageError(f'{path}, line {line}: this is not readable text. Save it as "CSV UTF-8".')


def check_file(path: Path, inputs: Sequence[Path | None] = ()) -> None:
    """Refuse, before any work is done, a report that would replace something that matters."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Give a file's name.")
    if path.is_file() and (
        path.suffix.lower() in _NEVER_A_REPORT or any(one and path.samefile(one) for one in inputs)
    ):
        raise UsageError(f"The report would replace {path}, which is kept. Give another name.")


def check_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file. Give a folder.")


def write_report(path: Path, content: str | bytes) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        write_atomically(path, content)
