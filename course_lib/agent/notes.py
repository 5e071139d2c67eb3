"""Notes that an agent keeps outside its history, where no cut can reach them (chapter 11)."""

from pathlib import Path

from course_lib.agent.tools import Tool
from course_lib.messages.validation import check_counts, check_text
from course_lib.text_files import read_text, write_atomically


class Notes:
    """Tools to write and read notes. With a `path` they outlast the agent, and you may edit them.

    Notes come back into a request whole, so they are held to `max_chars`. When they are full a
    note is refused, and the agent chooses what to drop.
    """

    def __init__(self, path: Path | str | None = None, max_chars: int = 8_000) -> None:
        check_counts(max_chars=max_chars)
        self.path = None if path is None else Path(path)
        self.max_chars = max_chars
        self._text = ""

    @property
    def text(self) -> str:
        if self.path is None or not self.path.exists():
            return self._text
        return read_text(self.path).strip()

    def all(self) -> list[Tool]:
        return [self.write_note, self.read_notes, self.rewrite_notes]

    def write_note(self, text: str) -> str:
        """Add to your notes what you will need later, and its source. Old results are dropped."""
        check_text(text=text)
        if not text.strip():
            raise ValueError("the note is empty")
        return self.rewrite_notes(f"{self.text}\n{text.strip()}")

    def read_notes(self) -> str:
        """Read all of your notes."""
        return self.text or "There are no notes yet."

    def rewrite_notes(self, text: str) -> str:
        """Replace all of your notes, to correct them or to make room."""
        check_text(text=text)
        text = text.strip()
        if len(text) > self.max_chars:
            raise ValueError(
                f"not saved: the notes would be {len(text):,} characters, and the limit is "
                f"{self.max_chars:,}. Shorten them with rewrite_notes."
            )
        if self.path is None:
            self._text = text
        else:
            write_atomically(self.path, text + "\n")
        return "Saved."
