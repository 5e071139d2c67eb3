"""Skills, which cost one line of the prompt until they are needed, and their curator."""

import re
import shutil
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from html import escape
from pathlib import Path
from typing import NamedTuple

from course_lib.memory.storage import MAX_BYTES, StorageError, check_storable, locked, read_document
from course_lib.messages.validation import check_counts, check_text
from course_lib.text_files import write_atomically

_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")  # Not folders, on Windows.
_FRONT = re.compile(r"\s*---[^\S\n]*\n(.*?)^---[^\S\n]*$(.*)", re.S | re.M)
_MAX_DESCRIPTION = 1_024


class Skill(NamedTuple):
    name: str
    description: str
    body: str


class Skills:
    """A folder of skills, each at NAME/SKILL.md. The files are read again at every call."""

    def __init__(self, folder: Path | str, *, today: Callable[[], date] = date.today) -> None:
        self.folder, self.today = Path(folder), today

    def path(self, name: str) -> Path:
        """The skill's folder. A model chooses names, so every name passes through here."""
        check_text(name=name)
        if not _NAME.fullmatch(name) or _DEVICE.fullmatch(name):
            raise StorageError(
                f"{name!r} cannot name a skill. Use up to 64 of a-z, 0-9 and single hyphens, "
                "as in 'cut-release'."
            )
        return self.folder / name

    def names(self) -> list[str]:
        """The skills that can be read. `problems` explains the rest."""
        return [skill.name for skill in self._scan()[0]]

    def problems(self) -> list[str]:
        return self._scan()[1]

    def prompt(self) -> str:
        """The index, for the skills layer of the system prompt."""
        lines = [
            f'  <skill name="{s.name}">{escape(s.description, False)}</skill>'
            for s in self._scan()[0]
        ]
        opening = "Call load_skill before a task that one of these describes.\n<skills>"
        return "\n".join([opening, *lines, "</skills>"]) if lines else ""

    def read(self, name: str) -> Skill:
        """Unlike `load_skill`, this does not count as a use."""
        file = self.path(name) / "SKILL.md"
        if not file.is_file():
            raise StorageError(f"there is no skill {name!r}")
        return _parse(name, read_document(file), file)

    def load_skill(self, name: str) -> str:
        """Get the full instructions of a skill that the system prompt lists."""
        body = self.read(name).body
        with suppress(OSError):  # Skills on a read-only disk are still worth loading.
            write_atomically(self.path(name) / ".used", f"{self.today()}\n")
        return body

    def create_skill(self, name: str, description: str, body: str) -> str:
        """Save a new procedure. The description says, in one line, when to use it."""
        check_text(description=description, body=body)
        check_storable(description=description, body=body)
        file = self.path(name) / "SKILL.md"
        fields = {"name": name, "description": " ".join(description.split())}
        import yaml  # type: ignore[import-untyped, unused-ignore]

        front = yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, width=10_000)
        text = f"---\n{front}---\n\n{body.rstrip()}\n"
        if len(text.encode("utf-8")) > MAX_BYTES:
            raise StorageError(f"{name!r} is over the limit of {MAX_BYTES:,} bytes. Shorten it.")
        _parse(name, text, file)
        with locked(self.folder):
            if file.exists():
                raise StorageError(f"the skill {name!r} exists, and is never overwritten")
            write_atomically(file, text)
        return f"Saved the skill {name}."

    def _scan(self) -> tuple[list[Skill], list[str]]:
        skills, problems = [], []
        for name in sorted(file.parent.name for file in self.folder.glob("[!.]*/SKILL.md")):
            try:
                skills.append(self.read(name))
            except StorageError as error:
                problems.append(str(error))
        return skills, problems


def _parse(name: str, text: str, file: Path) -> Skill:
    import yaml  # Here, so that `import course_lib` loads no other package.

    if not (parts := _FRONT.match(text)):
        raise StorageError(f"{file} must open with its description between two lines of ---")
    front, body = parts[1].replace("\xa0", " ").expandtabs(2), parts[2]

    def invalid(offset: int, why: str) -> StorageError:
        line = (text[: parts.start(1)] + front[:offset]).count("\n") + 1
        return StorageError(f"{file}, line {line}, is not valid YAML: {why}")

    try:
        # This loader builds only strings, lists and dicts: "no" stays a word, and no code runs.
        fields = yaml.load(front, yaml.BaseLoader)
    except yaml.reader.ReaderError as error:
        raise invalid(error.position, f"remove the character {chr(error.character)!r}") from error
    except yaml.MarkedYAMLError as error:
        why = f"{error.problem}. A value with ': ' in it needs quotes."
        raise invalid(error.problem_mark.index if error.problem_mark else 0, why) from error
    except RecursionError as error:
        raise invalid(0, "it is nested too deeply") from error
    description = fields.get("description") if isinstance(fields, dict) else None
    if not isinstance(description, str) or not 0 < len(description.strip()) <= _MAX_DESCRIPTION:
        raise StorageError(f"{file} needs a 'description:' of 1 to {_MAX_DESCRIPTION:,} characters")
    description = unicodedata.normalize("NFC", " ".join(description.split()))
    return Skill(name, description, re.sub(r"\A\s*\n", "", body).rstrip())


class Curator:
    """Keeps the index of skills short. It never deletes or rewrites a skill.

    It moves the skill's whole folder to the archive, and `restore` moves it back.
    """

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
