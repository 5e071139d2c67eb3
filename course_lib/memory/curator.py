"""Keeping the index of skills short, without ever deleting or rewriting one."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from course_lib.memory._documents import locked, read_document
from course_lib.memory.errors import StorageError
from course_lib.memory.skills import Skills
from course_lib.messages.validation import check_counts
from course_lib.text_files import write_atomically


class Curator:
    """A skill leaves the index only by a move of its whole folder, which `restore` undoes."""

    def __init__(self, skills: Skills) -> None:
        self.skills = skills
        self._archive = skills.folder / ".archive"

    def pin(self, name: str) -> None:
        """Protect a skill from being archived or merged."""
        write_atomically(self._existing(name) / ".pinned", "")

    def unpin(self, name: str) -> None:
        (self._existing(name) / ".pinned").unlink(missing_ok=True)

    def archive(self, name: str) -> None:
        with locked(self.skills.folder):
            folder = self._unpinned(name)
            (self._archive / name).mkdir(parents=True, exist_ok=True)
            folder.rename(self._archive / name / str(max(self._versions(name), default=0) + 1))

    def archived(self) -> list[str]:
        return sorted(path.name for path in self._archive.glob("*") if self._versions(path.name))

    def restore(self, name: str) -> None:
        """Bring back the version that was archived last."""
        folder = self.skills.path(name)
        with locked(self.skills.folder):
            if not (versions := self._versions(name)):
                raise StorageError(f"there is no archived skill {name!r}")
            if folder.exists():
                raise StorageError(f"the skill {name!r} exists. Archive or rename it first.")
            (self._archive / name / str(max(versions))).rename(folder)
            write_atomically(folder / ".used", f"{self.skills.today()}\n")

    def merge(self, names: Sequence[str], into: str, description: str) -> None:
        """Make one new skill with a section for each of these, and then archive them."""
        if isinstance(names, str) or len(set(names)) < 2:
            raise ValueError(f"names must list two skills or more, got {names!r}")
        folders = {name: self._unpinned(name) for name in names}
        own = shutil.ignore_patterns("SKILL.md", ".used")
        sections, with_files = [], []
        for name, folder in folders.items():
            sections.append(f"## {name}\n\n{self.skills.read(name).body}")
            if any(path.name not in ("SKILL.md", ".used") for path in folder.iterdir()):
                sections.append(f"The files that this section names are in {name}/.")
                with_files.append(name)
        # The new skill comes first, so that a crash leaves too much and never too little.
        self.skills.create_skill(into, description, "\n\n".join(sections))
        for name in with_files:
            shutil.copytree(folders[name], self.skills.path(into) / name, True, own)
        for name in folders:
            self.archive(name)

    def archive_idle(self, days: int = 90) -> list[str]:
        """Archive, and name, the unpinned skills neither loaded nor edited in so many days."""
        check_counts(days=days)
        idle = [name for name in self.skills.names() if self._is_idle(name, days)]
        for name in idle:
            self.archive(name)
        return idle

    def _is_idle(self, name: str, days: int) -> bool:
        folder = self.skills.path(name)
        last = date.fromtimestamp((folder / "SKILL.md").stat().st_mtime)
        with suppress(ValueError):  # Never loaded.
            last = max(last, date.fromisoformat(read_document(folder / ".used").strip()))
        return (self.skills.today() - last).days > days and not (folder / ".pinned").exists()

    def _versions(self, name: str) -> list[int]:
        return [int(p.name) for p in (self._archive / name).glob("*") if p.name.isdecimal()]

    def _existing(self, name: str) -> Path:
        if not (self.skills.path(name) / "SKILL.md").is_file():
            raise StorageError(f"there is no skill {name!r}")
        return self.skills.path(name)

    def _unpinned(self, name: str) -> Path:
        if (self._existing(name) / ".pinned").exists():
            raise StorageError(f"the skill {name!r} is pinned. Unpin it first.")
        return self.skills.path(name)
