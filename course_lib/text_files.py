"""Reading text files as people really save them, and writing them so that nothing is lost.

JSON needs none of this: give its bytes to `json.loads`.
"""

import io
import math
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

# UTF-16 and UTF-32 need a byte-order mark (BOM). Windows-1252 is what Excel's plain "CSV" uses in
# western countries. Other code pages are left out, because a short file does not tell them apart.
UNICODE = ("utf_8", "utf_16", "utf_32")
ENCODINGS = (*UNICODE, "cp1252")


def encoding_of(data: bytes, encodings: Sequence[str] = ENCODINGS) -> str:
    """The codec that reads `data` and drops its BOM. It is UTF-8 if none of `encodings` fits."""
    from charset_normalizer import from_bytes  # Here, so that `import course_lib` stays light.

    fits = from_bytes(
        data, cp_isolation=list(encodings), threshold=math.inf, preemptive_behaviour=False
    )
    # They are ranked by how much they look like prose, which is wrong for a short text such as
    # "A0×2". So UTF-8 comes first, unless only another reading is free of NUL characters.
    best = min(fits, key=lambda fit: ("\0" in str(fit), fit.encoding != "utf_8"), default=None)
    return best.encoding if best is not None and best.encoding != "utf_8" else "utf-8-sig"


def decode(data: bytes, encodings: Sequence[str] = ENCODINGS) -> str:
    """The text in `data`. Raises UnicodeDecodeError if it is not text in any of `encodings`."""
    return data.decode(encoding_of(data, encodings))


def read_text(path: Path) -> str:
    """A whole file, with `\\n` for every line end. Raises ValueError if it is not text."""
    try:
        return io.StringIO(decode(path.read_bytes()), newline=None).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}, is not readable text. Save it as UTF-8.") from error


def open_text(source: Path | io.BufferedReader) -> TextIO:
    """Read a pipe, or a file of any size, line by line. A byte that is not text becomes U+FFFD.

    Only the first bytes can be looked at, so the text must be UTF-8 or start with a BOM.
    """
    stream = source.open("rb") if isinstance(source, Path) else source
    return io.TextIOWrapper(stream, encoding_of(stream.peek(4)[:4], UNICODE), errors="replace")


def write_atomically(path: Path, data: bytes | str) -> None:
    """A reader finds the old content or the new, even if this process is killed halfway."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data.encode("utf-8") if isinstance(data, str) else data)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
