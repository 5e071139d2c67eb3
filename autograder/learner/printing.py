"""Keeping a `print` that a learner left in their answer from flooding a chapter."""

import io
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

MAX_LINES, MAX_CHARACTERS = 5, 500


class PrintLimit(io.TextIOBase):
    """Shows the first lines that one function prints, over all its calls, and then one note."""

    def __init__(self, function: str) -> None:
        self._function, self._shown, self._is_full = function, "", False
        self.real_streams = _real_streams()

    def applied(self) -> AbstractContextManager[None]:
        self.real_streams = _real_streams()
        return _printing_to(self, self)

    def write(self, text: str) -> int:
        if not self._is_full:
            lines = (self._shown + text)[:MAX_CHARACTERS].splitlines(keepends=True)
            allowed, stream = "".join(lines[:MAX_LINES]), self.real_streams[0]
            stream.write(allowed[len(self._shown) :])
            self._shown, self._is_full = allowed, allowed != self._shown + text
            if self._is_full:
                stream.write("" if allowed.endswith("\n") else "\n")
                stream.write(f"[Your {self._function} prints more. The rest is not shown here.]\n")
        return len(text)


def without_limit() -> AbstractContextManager[None]:
    """For the course's own code that an answer calls, such as a tool. It may print freely."""
    return _printing_to(*_real_streams())


def print_what_is_displayed(names: dict[str, Any]) -> None:
    """IPython's `display` goes round the streams, so an answer's namespace gets a plain one."""
    if "display" not in names or str(getattr(names["display"], "__module__", "")).startswith(
        "IPython"
    ):
        names["display"] = lambda *values, **_: print(*values)


def _real_streams() -> tuple[Any, Any]:
    if isinstance(sys.stdout, PrintLimit):
        return sys.stdout.real_streams
    return sys.stdout, sys.stderr


@contextmanager
def _printing_to(stdout: Any, stderr: Any) -> Iterator[None]:
    """All threads share the streams, so only the main one changes them."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = stdout, stderr
    try:
        yield
    finally:
        sys.stdout, sys.stderr = before
