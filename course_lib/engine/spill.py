"""Moving a round's largest results to files, from which they can be read back (chapter 08)."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from course_lib.engine.draft import Compaction
from course_lib.messages.labels import SPILLED
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import call_name, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_counts, check_text
from course_lib.techniques.truncation import clip_middle
from course_lib.text_files import write_atomically

_NOTICE_ROOM = 200  # No notice is this long, so a preview is never spilled in its turn.
_NAME = re.compile(r"[0-9a-f]{32}")


class SpillResult(NamedTuple):
    messages: History
    spilled: int


def spill_results(
    messages: History, folder: Path | str, max_bytes: int = 200_000, preview_chars: int = 2_000
) -> SpillResult:
    """Where one round's results exceed `max_bytes` of UTF-8, move the largest until they fit.

    Each leaves a preview, and a name for the tool `read_spilled`. That tool's own pages are never
    moved. Nor is a result that is only a little longer than a preview. So a round of such results
    can stay over the limit.
    """
    check_counts(max_bytes=max_bytes, preview_chars=preview_chars)
    view, spilled = [], 0
    for group in split_groups(messages):
        pages = {c["id"] for c in calls_of(group[0]) if call_name(c) == read_spilled.__name__}
        sizes = {i: len(_encoded(m)) for i, m in enumerate(group) if m["role"] == "tool"}
        excess = sum(sizes.values()) - max_bytes
        for index in sorted(sizes, key=lambda i: -sizes[i]):
            if excess <= 0:
                break
            long = len(text_of(group[index])) > preview_chars + _NOTICE_ROOM
            if long and group[index].get("tool_call_id") not in pages:
                group[index] = _spill(group[index], Path(folder), preview_chars)
                excess -= sizes[index] - len(_encoded(group[index]))
                spilled += 1
        view += group
    return SpillResult(view, spilled)


def read_spilled(folder: Path | str, name: str, offset: int = 0, limit: int = 20_000) -> str:
    """One page of a spilled result. It counts characters, since one line can be enormous."""
    check_text(name=name)
    for label, value, least in (("offset", offset, 0), ("limit", limit, 1)):
        if type(value) is not int or value < least:
            raise ValueError(f"{label} must be a whole number from {least} up, got {value!r}")
    path = Path(folder, f"{name}.txt")
    if not _NAME.fullmatch(name) or not path.is_file():
        raise FileNotFoundError(f"no spilled result is named {name[:80]!r}; copy it from a preview")
    text = path.read_bytes().decode("utf-8", "surrogatepass")
    if offset >= len(text):
        return f"[This result has only {len(text):,} characters.]"
    end = min(offset + limit, len(text))
    more = f"For more, call again with offset={end}." if end < len(text) else "That is the end."
    return f"{text[offset:end]}\n[Characters {offset + 1:,} to {end:,} of {len(text):,}. {more}]"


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

    def __call__(self, messages: History, target: int) -> History:
        try:
            return spill_results(messages, self.folder, self.max_bytes, self.preview_chars).messages
        except OSError as error:
            # A full disk need not end the run: the record has the text, and the engine can clip.
            note = f"nothing spilled, because writing failed: {error}"
            Compaction.of(messages, target).notes.append(note)
            return messages

    def read_spilled(self, name: str, offset: int = 0) -> str:
        """Read a page of the spilled result with this name, after skipping `offset` characters."""
        return read_spilled(self.folder, name, offset, self.page_chars)


def _spill(message: Message, folder: Path, preview_chars: int) -> Message:
    text, data = text_of(message), _encoded(message)
    # Named by content. A call id recurs and may hold "../", and a counter or a clock would change
    # the preview from one request to the next, which loses the cache.
    name = hashlib.sha256(data).hexdigest()[:32]
    path = folder / f"{name}.txt"
    if not path.is_file() or path.read_bytes() != data:
        write_atomically(path, data)
    notice = f'{SPILLED}{len(text):,} characters. To read them: read_spilled(name="{name}")]'
    preview = f"{notice}\n{clip_middle(text, preview_chars)}"
    if isinstance(message["content"], str):
        return {**message, "content": preview}
    images = [part for part in message["content"] if not text_of({"content": [part]})]
    return {**message, "content": [{"type": "text", "text": preview}, *images]}


def _encoded(message: Message) -> bytes:
    # JSON can carry half of a surrogate pair, which strict UTF-8 refuses.
    return text_of(message).encode("utf-8", "surrogatepass")
