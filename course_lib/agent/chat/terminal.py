"""Lines from a person or a pipe, and text that is safe to show them."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from course_lib.text_files import open_text

PROMPT = "> "
# Controls other than tab and newline, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def show(text: str) -> None:
    """Print, with control characters spelt out: a file must not be able to drive the terminal."""
    print(_UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text), flush=True)


def typed_lines() -> Iterator[str]:
    """Each line of standard input. Piped lines are echoed, so the output reads as a dialogue."""
    if sys.stdin is None:
        return
    if sys.stdin.isatty():
        with suppress(ImportError):
            import_module("readline")  # Gives `input` line editing and a history.
        with suppress(EOFError):
            while True:
                yield input(PROMPT)
        print()
        return
    data = sys.stdin.buffer
    for line in open_text(data) if isinstance(data, io.BufferedReader) else sys.stdin:
        show(PROMPT + line[:200].rstrip() + "…" * (len(line.rstrip()) > 200))
        yield line
