"""MEMORY.md and USER.md: a few lines that every conversation starts with."""

import re
import unicodedata
from pathlib import Path

from course_lib.engine.additions import MemoryProvider
from course_lib.memory.storage import StorageError, check_storable, edit_document, read_document
from course_lib.messages.validation import check_counts, check_text

_FILES = {"memory": "MEMORY.md", "user": "USER.md"}
_BULLET = re.compile(r"\s*(?:[-*+•](?:\s+|$))?")


class Memory:
    """Two files in `folder`, one entry a line, each holding at most `max_chars` of entries.

    Nothing is kept between calls, so an edit by hand counts at once.
    """

    def __init__(self, folder: Path | str, *, max_chars: int = 2_000) -> None:
        check_counts(max_chars=max_chars)
        self.folder, self.max_chars = Path(folder), max_chars
        self._provider: MemoryProvider | None = None

    def entries(self, target: str = "memory") -> list[str]:
        return _entries(read_document(self._path(target)))

    def prompt(self) -> str:
        """Both files, for the memory layer of the system prompt."""
        found = {name: self.entries(target) for target, name in _FILES.items()}
        return "\n\n".join(f"{name}:\n{_listed(lines)}" for name, lines in found.items() if lines)

    def edit_memory(
        self, action: str, text: str = "", old: str = "", target: str = "memory"
    ) -> str:
        """Keep a short fact for later conversations.

        action: "add" (give text), "replace" (give old and text) or "remove" (give old).
        old: the whole of the entry to change.
        target: "memory" for facts about the work, "user" for the user's preferences.
        """
        check_text(action=action, text=text, old=old, target=target)
        check_storable(text=text)
        path, text, old = self._path(target), _entry(text), _entry(old)
        needs = {"add": (True, False), "replace": (True, True), "remove": (False, True)}
        if needs.get(action) != (bool(text), bool(old)):
            raise ValueError("use 'add' with text, 'replace' with old and text, 'remove' with old")

        def change(before: str) -> str:
            after = _replaced(before, old, text, path.name) if old else _added(before, text)
            # A file that a person has overfilled may still be shortened.
            if _size(after) > max(self.max_chars, _size(before)):
                raise StorageError(
                    f"{path.name} is full: that needs {_size(after):,} of {self.max_chars:,} "
                    f"characters. Replace or remove an entry:\n{_listed(_entries(before))}"
                )
            return after

        edit_document(path, change)
        return (
            f"Saved. {path.name}: {_size(read_document(path)):,} of {self.max_chars:,} characters."
        )

    def attach(self, provider: MemoryProvider) -> None:
        """At most one: two would compete for the same room, and might contradict each other."""
        if self._provider is not None and self._provider is not provider:
            name = type(self._provider).__name__
            raise ValueError(f"memory takes one outside provider, and already has {name}")
        self._provider = provider

    def recall(self, query: str) -> str:
        """What the provider knows. The two files are in the system prompt already."""
        return "" if self._provider is None else self._provider.recall(query)

    def _path(self, target: str) -> Path:
        if target not in _FILES:
            raise ValueError(f"target must be 'memory' or 'user', not {target!r}")
        return self.folder / _FILES[target]


def _entry(line: str) -> str:
    return unicodedata.normalize("NFC", " ".join(_BULLET.sub("", line, count=1).split()))


def _entries(document: str) -> list[str]:
    return [entry for entry in map(_entry, document.split("\n")) if entry]


def _size(document: str) -> int:
    return sum(map(len, _entries(document)))


def _listed(entries: list[str]) -> str:
    return "\n".join(f"- {entry}" for entry in entries)


def _added(document: str, text: str) -> str:
    if text in _entries(document):  # So that a hook may safely run twice.
        return document
    return document + ("\n" if document and not document.endswith("\n") else "") + f"- {text}\n"


def _replaced(document: str, old: str, text: str, name: str) -> str:
    # Only a whole entry matches. A part would also match a line that a person has since extended.
    lines = document.split("\n")
    at = next((index for index, line in enumerate(lines) if _entry(line) == old), None)
    if at is None:
        raise StorageError(f"{name} has no entry {old!r}. It holds:\n{_listed(_entries(document))}")
    indent = lines[at].removesuffix(lines[at].lstrip())
    lines[at : at + 1] = [f"{indent}- {text}"] if text else []
    return "\n".join(lines)
