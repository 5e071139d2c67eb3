"""The files in a zip or a folder. An unsafe or huge one is refused from its list alone."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO, FileIO
from itertools import islice
from pathlib import Path, PurePosixPath
from time import localtime
from typing import IO, NamedTuple
from unicodedata import normalize
from zipfile import ZipFile, ZipInfo

from autograder.exercise import UsageError

MAX_MEGABYTES = 1_000  # Unpacked.
MAX_FILES = 50_000
_NAME_IS_UTF_8 = 0x800


class File(NamedTuple):
    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]
    time: tuple[int, ...] = ()  # When it was last changed, from the year to the second.
    upload: int = 0  # Canvas's number for it. A later upload has a higher one.

    @property
    def is_litter(self) -> bool:
        """A checkpoint, or what a Mac adds to an archive."""
        return any(p.startswith(".") or p in ("__MACOSX", "__pycache__") for p in self.path.parts)

    def start(self, size: int) -> bytes:
        with self._reading() as source:
            return source.read(size)

    def copy_to(self, destination: Path) -> None:
        with self._reading() as source, destination.open("wb") as copy:
            shutil.copyfileobj(source, copy)

    @contextmanager
    def _reading(self) -> Iterator[IO[bytes]]:
        try:
            with self.open() as source:
                yield source
        except Exception as error:  # Each way to compress or to damage a zip has its own error.
            raise UsageError(f"{self.path} cannot be unpacked: {error}.") from error


@contextmanager
def open_download(path: Path, megabytes: int = MAX_MEGABYTES) -> Iterator[list[File]]:
    if path.is_dir():
        yield _checked(path, list(islice(_folder_files(path), MAX_FILES + 1)), megabytes)
        return
    try:
        archive = ZipFile(path)
    except Exception as error:
        raise UsageError(
            f"{path.name} is not a zip file, or it was cut short ({error})."
        ) from error
    with archive:
        files = [
            File(
                PurePosixPath(name), entry.file_size, partial(archive.open, entry), entry.date_time
            )
            for entry in archive.infolist()
            if not (name := _entry_name(entry)).endswith("/")
        ]
        yield _checked(path, files, megabytes)


def _checked(path: Path, files: list[File], megabytes: int) -> list[File]:
    if len(files) > MAX_FILES:
        raise UsageError(f"{path.name} is over the limit of {MAX_FILES:,} files.")
    if sum(file.size for file in files) > megabytes << 20:
        raise UsageError(f"{path.name} is over the limit of {megabytes:,} MB when it is unpacked.")
    for file in files:
        if ".." in file.path.parts or re.match("/|[A-Za-z]:/", str(file.path)):
            raise UsageError(
                f"{path.name} holds {str(file.path)!r}, which leads out of its folder."
            )
    return sorted(files, key=lambda file: file.path)


def _folder_files(root: Path) -> Iterator[File]:
    """A link counts as an empty file, since it could lead to a solution."""
    for path in root.rglob("*"):
        name = PurePosixPath(_text(os.fsencode(path.relative_to(root).as_posix())))
        if path.is_symlink():
            yield File(name, 0, BytesIO)
        elif path.is_file():
            status = path.stat()
            yield File(name, status.st_size, partial(FileIO, path), localtime(status.st_mtime)[:6])


def _entry_name(entry: ZipInfo) -> str:
    """Many programs write a name in UTF-8 without saying so, and some with Windows' slashes."""
    name = entry.filename
    if not entry.flag_bits & _NAME_IS_UTF_8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return normalize("NFC", name).replace("\\", "/")


def _text(name: bytes) -> str:
    return normalize("NFC", name.decode(errors="replace"))
