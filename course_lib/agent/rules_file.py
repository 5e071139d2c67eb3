"""Finding the one file of project rules that goes into the system prompt (chapter 05)."""

from pathlib import Path
from typing import NamedTuple

from course_lib.text_files import read_text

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
