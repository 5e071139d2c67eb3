"""Unpacking one attempt into a folder of its own, before anything in the course is changed.

The file with the answer goes to the top of the folder. The files around it keep their places
relative to it, so that its imports and its data still work.
"""

import hashlib
import re
from contextlib import ExitStack, suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from autograder.exercise import Exercise, UsageError
from autograder.gradebook.attempts import holds_answer
from autograder.grading.intake.files import MAX_MEGABYTES, SUFFIXES, UnreadableError, parse_document
from autograder.grading.intake.folders import (
    EXCHANGE_FILES,
    exercise_named,
    exercises_in,
    wrong_notebook,
)
from autograder.instructor.platforms.downloads import File, open_download
from autograder.instructor.platforms.file_names import Upload

MAX_LISTED = 10
MAX_DEPTH = 8
_SAYS_OLD = re.compile(r"(?i)(?<![a-z])(old(er)?|earlier|backup|bak|draft|previous)(?![a-z])")
# Canvas adds this to the name of a file that the student has uploaded before.
_UPLOAD_NUMBER = re.compile(r"-\d{1,2}(?=\.[^/]+$)")


class Unpacked(NamedTuple):
    exercises: set[Exercise]  # Those that the files are for, by their content.
    unused: list[tuple[PurePosixPath, str]]  # Each file that will not be graded, and why.


class _Piece(NamedTuple):
    """A file that was handed in, by itself or in the student's own zip."""

    name: PurePosixPath  # As the student had it.
    file: File
    is_zipped: bool
    exercises: frozenset[Exercise] = frozenset()
    is_answer: bool = False

    @property
    def is_code(self) -> bool:
        return self.name.suffix.lower() in SUFFIXES

    @property
    def is_notebook(self) -> bool:
        return self.name.suffix.lower() == ".ipynb"

    def newness(self) -> tuple[object, ...]:
        """By the platform's order of uploads and the file's date, and then by its name."""
        numbers = [int(digits) for digits in re.findall(r"\d{1,9}", str(self.name))]
        says_old = bool(_SAYS_OLD.search(str(self.name)))
        return self.file.upload, not says_old, self.file.time, -len(self.name.parts), numbers


def unpack(upload: Upload, exercise: Exercise, folder: Path) -> Unpacked:
    folder.mkdir()
    pieces, unused = [], []
    with ExitStack() as open_zips:
        for name, file in upload.files:
            if not name.lower().endswith(".zip"):
                pieces.append(_read(_Piece(PurePosixPath(name), file, False), exercise))
                continue
            file.copy_to(path := _free_path(folder, PurePosixPath(name)))
            try:  # Whatever is wrong with a student's own zip, it must not hold up the class.
                inside = open_zips.enter_context(open_download(path, 5 * MAX_MEGABYTES))
                pieces += [_read(_zipped(one, file), exercise) for one in inside]
            except UsageError as error:
                why = f"Kept with the work, but not unpacked, as {str(error).rstrip('.')}"
                unused.append((file.path, why))
        unused += _lay_out(sorted(pieces, key=_Piece.newness, reverse=True), exercise, folder)
    return Unpacked({one for piece in pieces for one in piece.exercises}, unused)


def _zipped(file: File, archive: File) -> _Piece:
    listed = file._replace(path=archive.path / file.path, upload=archive.upload)
    return _Piece(file.path, listed, True)


def _read(piece: _Piece, exercise: Exercise) -> _Piece:
    """Find out what a notebook or a script is for, as the grader does."""
    if not piece.is_code or piece.file.is_litter:
        return piece
    try:
        document = parse_document(piece.file.start(MAX_MEGABYTES << 20), piece.name.name)
    except UnreadableError:
        named = exercise_named(piece.name.name)
        return piece._replace(exercises=frozenset([named] if named else []))
    if "chapter" in wrong_notebook(document, exercise):
        return piece
    exercises = frozenset(exercises_in(document, Path(piece.name)))
    is_for_it = exercise in exercises or not exercises
    return piece._replace(
        exercises=exercises, is_answer=is_for_it and holds_answer(document, exercise)
    )


def _lay_out(
    pieces: list[_Piece], exercise: Exercise, folder: Path
) -> list[tuple[PurePosixPath, str]]:
    """`pieces` has the newest first, so that of two files with one name, the newer keeps it."""
    code = [piece for piece in pieces if piece.is_code and not piece.file.is_litter]
    main = max(code, key=lambda piece: _claim(piece, exercise), default=None)
    top = main.name.parent if main else PurePosixPath()
    # Platforms rename a second upload, and both nbgrader and the grader go by the name.
    has_rival = sum(piece.is_answer for piece in code) > 1
    is_renamed = main is not None and (main.is_notebook or has_rival)
    unused, left = [], []
    for piece in sorted(pieces, key=lambda piece: piece is not main):
        is_beside = piece.name.is_relative_to(top)
        if piece.is_zipped and (piece.file.is_litter or not (is_beside or piece.is_answer)):
            left.append((piece.file.path, "Left in the student's zip"))
            continue
        name = piece.name.relative_to(top) if is_beside else piece.name
        if piece is main:
            names = [PurePosixPath(exercise.filename) if is_renamed else name]
        else:
            names = _names_for(piece, name)
        try:
            for one in names:
                piece.file.copy_to(_free_path(folder, one))
        except UsageError as error:
            if not piece.is_zipped:
                raise
            left.append((piece.file.path, f"Left in the student's zip, as {error}"))
            continue
        if not piece.is_code:
            unused.append((piece.file.path, "Kept with the work, but not a notebook or a script"))
        elif piece.is_answer and piece is not main:
            unused.append((piece.file.path, "Kept with the work, but another copy is graded"))
    return _shortened(unused) + _shortened(left)


def _claim(piece: _Piece, exercise: Exercise) -> tuple[bool, ...]:
    """How good a claim a file has to be the one that is graded."""
    is_for_it = exercise in piece.exercises
    return piece.is_answer and is_for_it, is_for_it, piece.is_answer, piece.is_notebook


def _names_for(piece: _Piece, name: PurePosixPath) -> list[PurePosixPath]:
    """A helper that Canvas has renamed gets its own name back. Data is kept under both names."""
    original = PurePosixPath(_UPLOAD_NUMBER.sub("", str(name)))
    if piece.is_zipped or not piece.file.upload or piece.is_notebook or original == name:
        return [name]
    return [original] if piece.is_code else [name, original]


def _shortened(listed: list[tuple[PurePosixPath, str]]) -> list[tuple[PurePosixPath, str]]:
    if len(listed) <= MAX_LISTED:
        return listed
    path, why = listed[MAX_LISTED - 1]
    return [*listed[: MAX_LISTED - 1], (path, f"{why}, like {len(listed) - MAX_LISTED} more")]


def _free_path(folder: Path, name: PurePosixPath) -> Path:
    """A path that any file system takes, and that no other file of the student's has."""
    *parents, last = (
        re.sub(r'[\0-\x1f\\:*?"<>|]', "_", part).lstrip(".") or "file" for part in name.parts
    )
    with suppress(FileExistsError, NotADirectoryError):  # A file has the name of its folder.
        inside = folder.joinpath(*(part[:50] for part in parents[:MAX_DEPTH]))
        inside.mkdir(parents=True, exist_ok=True)
        folder = inside
    stem, suffix = PurePosixPath(last).stem[:50], PurePosixPath(last).suffix[:10]
    names = chain([stem + suffix], (f"{stem} ({n}){suffix}" for n in count(2)))
    # A student's own timestamp.txt would be a way never to be late.
    free = (n for n in names if n.lower() not in EXCHANGE_FILES and not (folder / n).exists())
    return folder / next(free)


def folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            name = ascii(path.relative_to(folder).as_posix()).encode()
            digest.update(name + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
