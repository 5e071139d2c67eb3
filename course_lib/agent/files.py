"""Reading a project's folder: the file tools (chapter 00), and its rules file (chapter 05)."""

from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

from course_lib.agent.tools import Tool
from course_lib.messages.validation import check_counts, check_text
from course_lib.techniques.truncation import clip_middle
from course_lib.text_files import open_text, read_text

MAX_LINES = 2_000
MAX_MATCHES = 50


class FileTools:
    """Each tool limits its own output, and says how to get the rest.

    `page_chars` also ends a page of `read_file` by size. Set it a little below the registry's
    limit, and the registry never has to cut a hole in a page.
    """

    def __init__(self, folder: Path | str, page_chars: int | None = None) -> None:
        if page_chars is not None and page_chars < 1:
            raise ValueError(f"page_chars must be at least 1, got {page_chars}")
        self.page_chars = page_chars
        self.folder = Path(folder).resolve()
        if not self.folder.is_dir():
            raise NotADirectoryError(f"there is no folder {folder}")

    def all(self) -> list[Tool]:
        return [self.list_files, self.read_file, self.search_file]

    def list_files(self, path: str = ".") -> str:
        """List the files in a folder."""
        folder = self._inside(path)
        if not folder.is_dir():
            raise NotADirectoryError(f"there is no folder {path!r}")
        return "\n".join(sorted(p.name + "/" * p.is_dir() for p in folder.iterdir()))

    def read_file(self, path: str, offset: int = 0, limit: int = MAX_LINES) -> str:
        """Read up to `limit` lines of a text file, after skipping `offset` lines."""
        for name, value in {"offset": offset, "limit": limit}.items():
            if not isinstance(value, int):
                raise TypeError(f"{name} must be a whole number, got {value!r}")
        check_counts(offset=offset, limit=limit)
        lines = self._lines(path)
        skipped = sum(1 for _ in islice(lines, offset))
        wanted = list(islice(lines, min(limit, MAX_LINES)))
        total = skipped + len(wanted) + sum(1 for _ in lines)
        if not wanted and (offset or total):
            return f"[{path} has {'only ' if limit else ''}{total:,} lines.]"
        page = self._fit(wanted)
        if (end := skipped + len(page)) < total:
            shown = f"Lines {offset + 1:,} to {end:,} of {total:,}"
            page.append(f"[{shown}. For more, call again with offset={end}.]")
        return "".join(page)

    def search_file(self, path: str, text: str) -> str:
        """Show the numbered lines of a file that contain `text`."""
        check_text(text=text)
        numbered = enumerate(self._lines(path), 1)
        matches = (f"{number}: {line.rstrip()}" for number, line in numbered if text in line)
        shown = list(islice(matches, MAX_MATCHES))
        if rest := sum(1 for _ in matches):
            shown.append(f"[{rest:,} more lines match. Search for something longer.]")
        return "\n".join(shown) or f"No line of {path} contains {text!r}."

    def _fit(self, lines: list[str]) -> list[str]:
        """As many whole lines as fit a page. A line that is too long by itself is clipped."""
        if self.page_chars is None or not lines:
            return lines
        count = sum(size <= self.page_chars for size in accumulate(map(len, lines)))
        return lines[:count] or [clip_middle(lines[0].rstrip("\n"), self.page_chars - 1) + "\n"]

    def _inside(self, path: str) -> Path:
        check_text(path=path)
        resolved = (self.folder / path).resolve()
        if not resolved.is_relative_to(self.folder):
            raise PermissionError(f"{path!r} is outside the agent's folder")
        return resolved

    def _lines(self, path: str) -> Iterator[str]:
        file = self._inside(path)
        if not file.is_file():
            raise FileNotFoundError(f"there is no file {path!r}")
        with open_text(file) as lines:
            yield from lines


RULES_FILES = ("HERMES.md", "AGENTS.md", "CLAUDE.md", ".cursorrules")
MAX_RULES_CHARS = 1_000_000


class Rules(NamedTuple):
    """`name` is None and `text` is empty where a project has no rules."""

    name: str | None
    text: str


def find_rules(folder: Path | str) -> Rules:
    """The first of RULES_FILES in the folder that is not blank. The others are not read."""
    if not Path(folder).is_dir():
        raise NotADirectoryError(f"there is no folder {folder}")
    for name in RULES_FILES:
        path = Path(folder, name)
        if not path.is_file():
            continue
        # A character takes at most 4 bytes, so a larger file is refused without being read.
        too_large = path.stat().st_size > 4 * (MAX_RULES_CHARS + 1)
        if too_large or len(text := read_text(path)) > MAX_RULES_CHARS:
            raise ValueError(f"{path} is too long for rules: over {MAX_RULES_CHARS:,} characters")
        if text.strip():
            return Rules(name, text.strip())
    return Rules(None, "")
