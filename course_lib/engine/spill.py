"""Spilling as a stage of the engine, with the tool that undoes it (chapter 08)."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from course_lib.engine.spilling import read_spilled, spill_results
from course_lib.engine.stage import Compaction
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts


@dataclass
class SpillLargeResults:
    """Moves the largest results of an oversized round to `folder`, before they are first sent.

    Give the agent `read_spilled` as a tool, and keep `page_chars` a little below the registry's
    limit. The files are never deleted: the folder is yours to clear when the conversation ends.
    """

    folder: Path | str
    max_bytes: int = 200_000
    preview_chars: int = 2_000
    page_chars: int = 20_000
    always: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_counts(max_bytes=self.max_bytes, preview_chars=self.preview_chars)
        if self.page_chars < 1:
            raise ValueError(f"page_chars must be at least 1, got {self.page_chars}")
        self.folder = Path(self.folder).absolute()  # The agent may change directory.

    def __call__(self, messages: History, compaction: Compaction) -> History:
        try:
            return spill_results(messages, self.folder, self.max_bytes, self.preview_chars).messages
        except OSError as error:
            # A full disk need not end the run: the record has the text, and the engine can clip.
            compaction.notes.append(f"nothing spilled, because writing failed: {error}")
            return messages

    def read_spilled(self, name: str, offset: int = 0) -> str:
        """Read a page of the spilled result with this name, after skipping `offset` characters."""
        return read_spilled(self.folder, name, offset, self.page_chars)
