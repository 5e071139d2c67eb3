"""Text files that both an agent and a person edit, and the error of all stored data."""

import codecs
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from course_lib.text_files import UNICODE, encoding_of, write_atomically


class StorageError(ValueError):
    """A file cannot be read or changed as asked. The text says which and why. Nothing was lost."""


MAX_BYTES = 1_000_000
LOCK_SECONDS = 30


def read_document(path: Path) -> str:
    """The text with `\\n` for every line end. A missing file is empty."""
    return re.sub(r"\r+\n|\r", "\n", _decode(_bytes_of(path), path))


def edit_document(path: Path, change: Callable[[str], str]) -> None:
    """Apply `change` to what the file holds now, keeping its encoding and its kind of line end."""
    with locked(path.parent):
        for _ in range(5):
            before = _bytes_of(path)
            raw = _decode(before, path)
            old = re.sub(r"\r+\n|\r", "\n", raw)
            if (new := change(old)) == old:
                return
            encoding = encoding_of(before, UNICODE)
            if encoding == "utf-8-sig" and not before.startswith(codecs.BOM_UTF8):
                encoding = "utf-8"
            data = new.replace("\n", "\r\n" if "\r\n" in raw else "\n").encode(encoding)
            if _replace_if_unchanged(path.resolve(), before, data):  # A link stays a link.
                return
    raise StorageError(f"{path} keeps changing, so it was left alone. Try again.")


def _replace_if_unchanged(path: Path, expected: bytes, data: bytes) -> bool:
    """Replace the file, unless it has changed. An editor does not take our lock, so check last."""
    ready = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        write_atomically(ready, data)
        if path.exists():
            shutil.copymode(path, ready)
        if unchanged := _bytes_of(path) == expected:
            ready.replace(path)
        return unchanged
    finally:
        ready.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Let one writer at a time into the folder. The lock is released if its process dies."""
    from filelock import FileLock  # Here, so that `import course_lib` stays light.

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=LOCK_SECONDS)
    try:
        lock.acquire()
    except OSError as error:  # A timeout is one too.
        raise StorageError(f"{folder / '.lock'} cannot be locked: {error}") from error
    try:
        yield
    finally:
        lock.release()


def check_storable(**texts: str) -> None:
    for name, text in texts.items():
        if found := re.search("[\0\ud800-\udfff]", text):
            raise StorageError(f"{name} holds {found[0]!r}, which a text file cannot")


def _bytes_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise StorageError(f"{path} cannot be read: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise StorageError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Shorten it.")
    return data


def _decode(data: bytes, path: Path) -> str:
    # Only Unicode, and no replacement characters: the text is written back, so a wrong guess would
    # spoil what the person wrote.
    encoding = encoding_of(data, UNICODE)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise StorageError(f"{path}, line {line}, is not UTF-8. Save it as UTF-8.") from error
    if "\0" in text:
        line = text.partition("\0")[0].count("\n") + 1
        raise StorageError(f"{path}, line {line}, has a NUL. Remove it, or save the file as UTF-8.")
    return text.lstrip("\ufeff")
