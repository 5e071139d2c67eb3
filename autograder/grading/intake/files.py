"""Reading the code cells out of a notebook or a script, however it was saved."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from autograder.grading.intake.statements import parse_cell
from course_lib.text_files import encoding_of

MAX_MEGABYTES = 20
MAX_CELLS = 2_000
SUFFIXES = (".ipynb", ".py")
_CODE_STARTS = ("def ", "import ", "from ")
_CELL_MARK = re.compile(r"^# ?(?:In ?\[[ \d*]*\]:?|%%(?![a-z]).*)[ \t]*$", re.MULTILINE)
_TOP_LEVEL = re.compile(r"\n\n(?=[^\s)\]}])(?!else\b|elif\b|except\b|finally\b)")


class UnreadableError(Exception):
    """The submission cannot be read. The text gives the cause."""


class Cell(NamedTuple):
    number: int  # Counted from 1, over cells of every kind.
    source: str
    is_code: bool = True
    id: str = ""
    looks_like_code: bool = False  # Markdown or Raw, but perhaps only by a stray key.


class Document(NamedTuple):
    """The one notebook or script that is graded, and what the intake noticed on the way."""

    cells: list[Cell]
    notes: list[str]
    rivalled: bool = False  # A file that was not used might hold a better answer.
    files: Mapping[str, bytes] = {}  # The modules and data beside it that its code names.


def read_document(path: Path) -> Document:
    return parse_document(read_bytes(path), path.name)


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnreadableError(f"{path.name} is not a file")
        if path.stat().st_size > MAX_MEGABYTES << 20:
            raise UnreadableError(
                f"{path.name} is over the limit of {MAX_MEGABYTES} MB; clear its outputs"
            )
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"{path.name} cannot be read: {error.strerror}") from error


def parse_document(data: bytes, name: str) -> Document:
    text = as_text(data)
    text, notes = _unix_lines(text), _notes_on_saving(data, text, name)
    if not text.strip():
        raise UnreadableError(f"{name} is empty")
    # By content first: a notebook is sometimes saved as .py, and a script as .ipynb.
    if text.lstrip().startswith("{") or not (name.lower().endswith(".py") or _has_def(text)):
        return Document(notebook_cells(_load_json(text, name), name), notes)
    return Document(_script_cells(text), [*notes, f"{name} was read as a Python script."])


def _has_def(text: str) -> bool:
    return re.search(r"^def \w+\(", text, re.MULTILINE) is not None


def as_text(data: bytes) -> str:
    """A byte that is not text becomes U+FFFD, so a comment in any code page costs no mark."""
    return data.decode(encoding_of(data), errors="replace")


def _notes_on_saving(data: bytes, text: str, name: str) -> list[str]:
    notes = []
    if data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        notes.append(f"{name} starts with a byte order mark (BOM), which Jupyter does not write.")
    elif text.encode(errors="replace") != data:
        notes.append(f"{name} is not UTF-8, so some characters may have been misread.")
    if "\r" in text:
        notes.append(f"{name} has Windows line endings (CRLF).")
    return notes


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _load_json(text: str, name: str) -> Any:
    try:
        return json.loads(text.strip("\x1a\0 \n"), strict=False)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise UnreadableError(f"{name} is not valid JSON at {where}: {error.msg}") from error
    except RecursionError as error:
        raise UnreadableError(
            f"{name} is nested too deeply: the limit is about 1,000 levels"
        ) from error
    except ValueError as error:
        raise UnreadableError(f"{name} is not valid JSON: {error}") from error


def notebook_cells(notebook: Any, name: str) -> list[Cell]:
    """The cells of a parsed notebook. Whatever is not needed may be missing or malformed."""
    cells = _field(notebook, "cells")
    if not isinstance(cells, list):
        raise UnreadableError(f"{name} is JSON but not a notebook: it has no list of cells")
    if len(cells) > MAX_CELLS:
        raise UnreadableError(f"{name} is over the limit of {MAX_CELLS:,} cells")
    return [_cell(number, cell) for number, cell in enumerate(cells, 1)]


def _cell(number: int, cell: Any) -> Cell:
    source = _field(cell, "source")
    if isinstance(source, list):
        source = "".join(line for line in source if isinstance(line, str))
    source = _unix_lines(source) if isinstance(source, str) else ""
    grading = _field(_field(cell, "metadata"), "nbgrader")
    is_code = _field(cell, "cell_type") == "code"
    looks_like_code = not is_code and (
        _field(grading, "solution") is True or source.lstrip().startswith(_CODE_STARTS)
    )
    cell_id = _field(grading, "grade_id") or _field(cell, "id")
    return Cell(
        number, source, is_code, cell_id if isinstance(cell_id, str) else "", looks_like_code
    )


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _script_cells(text: str) -> list[Cell]:
    """Split at an exporter's cell marks, so that one bad scratch cell spoils only itself."""
    pieces = _CELL_MARK.split(text)
    if len(pieces) == 1 and parse_cell(text, 1).error:
        # No marks, as from Colab. Pad each block so that an error keeps its line in the file.
        pieces, line = [], 0
        for block in _TOP_LEVEL.split(text)[:MAX_CELLS]:
            pieces.append("\n" * min(line, 5_000) + block)
            line += block.count("\n") + 2
    if len(pieces) > MAX_CELLS:
        raise UnreadableError(f"the script is over the limit of {MAX_CELLS:,} cells")
    return [Cell(number, piece) for number, piece in enumerate(pieces, 1)]
