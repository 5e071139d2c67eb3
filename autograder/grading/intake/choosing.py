"""Choosing the file to grade and the files that it needs, and saying what was not used."""

import re
from itertools import islice
from pathlib import Path

from autograder.exercise import Exercise
from autograder.grading.intake.files import (
    Document,
    UnreadableError,
    as_text,
    read_bytes,
    read_document,
)
from autograder.grading.intake.folders import (
    EXCHANGE_FILES,
    code_of,
    entries,
    exercises_in,
    is_folder,
    is_plain_file,
    leaves,
    may_be_code,
    why_not_code,
    wrong_notebook,
)
from autograder.grading.intake.program import NoAnswerError, NotStartedError, find_program
from autograder.grading.sandbox.limits import FILE_MB

MAX_FILES = 50
MAX_ENTRIES = 1_000
MAX_LISTED = 10


def choose_document(folder: Path, exercise: Exercise) -> Document:
    """An answer counts for more than the right name, and the right name settles a tie."""
    found = list(islice(leaves(folder), MAX_ENTRIES))
    found = [path for path in found if path.name not in EXCHANGE_FILES]
    right = folder / exercise.filename
    files = sorted(filter(may_be_code, found), key=lambda f: (f != right, len(f.parts)))
    if len(files) > MAX_FILES and files[0] != right:
        raise UnreadableError(f"the folder is over the limit of {MAX_FILES} notebooks and scripts")
    unused = {path: why_not_code(path) for path in found if path not in files}
    unused |= dict.fromkeys(files[MAX_FILES:], f"it is past the limit of {MAX_FILES} files")
    documents, errors = {}, []
    for file in files[:MAX_FILES]:
        try:
            documents[file] = read_document(file)
        except UnreadableError as error:
            errors.append(error)
            unused[file] = str(error)
    if not documents:
        others = "".join(f"; {note[:-1]}" for note in _listed(unused, folder))
        raise (
            errors[0]
            if errors
            else UnreadableError(f"the folder has no .ipynb or .py file{others}")
        )

    chosen, rivals = _choose(documents, exercise, folder)
    document = with_files_beside(documents.pop(chosen), chosen)
    for file, other in documents.items():
        if file in rivals:
            unused[file] = "it holds another answer, and only one file is graded"
        elif set(exercises_in(other, file)) <= {exercise}:  # Or it is graded as that exercise.
            unused[file] = "it holds no other answer"
    used = {chosen.parent / name for name in document.files}
    unused = {path: why for path, why in unused.items() if path not in used}
    notes = [*document.notes, *_listed(unused, folder)]
    if chosen != right:
        name = chosen.relative_to(folder).as_posix()
        notes.insert(0, f"{name} was graded, though the name should be {exercise.filename}.")
    might_hold_more = bool(rivals or errors) or any(path.is_symlink() for path in unused)
    return document._replace(notes=notes, rivalled=might_hold_more)


def with_files_beside(document: Document, path: Path) -> Document:
    """Add the files and folders beside `path` that its code names, or that those modules name."""
    others = [one for one in entries(path.parent) if one.name not in (path.name, *EXCHANGE_FILES)]
    files: dict[str, bytes] = {}
    notes, room, code = list(document.notes), FILE_MB << 20, code_of(document)
    while named := [one for one in others if _is_named(one, code)]:
        others, code = [one for one in others if one not in named], ""
        found = (file for one in named for file in (leaves(one) if is_folder(one) else [one]))
        for file in filter(is_plain_file, islice(found, MAX_ENTRIES)):
            name = file.relative_to(path.parent).as_posix()
            try:
                if file.stat().st_size > room:
                    raise UnreadableError(
                        f"the files beside an answer may have {FILE_MB} MB in all"
                    )
                files[name] = read_bytes(file)
            except UnreadableError as error:
                notes.append(f"{name} was not used: {error}.")
                continue
            room -= len(files[name])
            if file.suffix == ".py":
                code += f"\n{as_text(files[name])}"
    return document._replace(notes=notes[: len(document.notes) + MAX_LISTED], files=files)


def _is_named(path: Path, code: str) -> bool:
    """The ending may be left out, as in `import helpers`."""
    return re.search(rf"(?<!\w){re.escape(path.stem)}(?!\w)", code) is not None


def _is_imported(script: Path, documents: dict[Path, Document]) -> bool:
    pattern = re.compile(rf"^[ \t]*(from|import|%run) +{re.escape(script.stem)}\b", re.MULTILINE)
    return script.suffix == ".py" and any(
        pattern.search(code_of(document))
        for file, document in documents.items()
        if file.suffix != ".py"
    )


def has_answer(document: Document, exercise: Exercise) -> bool:
    """An answer with a syntax error counts. The untouched stub does not."""
    try:
        find_program(document.cells, exercise.spellings, exercise.given)
    except (NotStartedError, UnreadableError):
        return False
    except NoAnswerError:
        pass
    return True


def _choose(
    documents: dict[Path, Document], exercise: Exercise, folder: Path
) -> tuple[Path, list[Path]]:
    """The file to grade, and the others that hold a different answer."""
    if len(documents) > 1:  # A module that a notebook imports is a part of that notebook's answer.
        documents = {f: one for f, one in documents.items() if not _is_imported(f, documents)}
    if len(documents) == 1:
        return next(iter(documents)), []
    about_it = [
        file
        for file, document in documents.items()
        if file.name == exercise.filename or exercise in exercises_in(document, file)
    ]
    answered = [file for file in about_it or documents if has_answer(documents[file], exercise)]
    answered = [f for f in answered if not wrong_notebook(documents[f], exercise)] or answered
    files = answered or about_it or list(documents)
    named = [file for file in files if file.name == exercise.filename]
    best = [file for file in named if len(file.parts) == len(named[0].parts)] or files
    if answered and len({_code(documents[file]) for file in best}) > 1:
        names = " and ".join(file.relative_to(folder).as_posix() for file in best[:MAX_LISTED])
        raise UnreadableError(
            f"{names} differ, and exactly one file should be called {exercise.filename}"
        )
    return best[0], [f for f in answered if _code(documents[f]) != _code(documents[best[0]])]


def _listed(unused: dict[Path, str], folder: Path) -> list[str]:
    notes = [
        f"{path.relative_to(folder).as_posix()} was not used: {why}."
        for path, why in sorted(unused.items(), key=lambda item: "answer" not in item[1])
    ]
    more = len(notes) - MAX_LISTED
    return notes[:MAX_LISTED] + ([f"{more} more files were not used."] if more > 0 else [])


def _code(document: Document) -> tuple[str, ...]:
    return tuple(c.source.strip() for c in document.cells if c.is_code and c.source.strip())
