"""Whose code a figure shows: the learner's or the library's.

Only a chapter's toolkit knows that, so it gives this module a function to ask.
"""

from collections.abc import Callable
from typing import NamedTuple

from course_lib.locks import is_grading


class Credit(NamedTuple):
    """The learner's functions that are in use, and those that the library's have replaced."""

    yours: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.yours:
            text = f"Code in use: your {', '.join(self.yours)}, and the library's for the rest."
        else:
            text = "Code in use: the library's."
        if self.replaced:
            text += f" Your {', '.join(self.replaced)} went wrong, so the library's took over."
        return text


_source: Callable[[], Credit] | None = None


def set_credit_source(source: Callable[[], Credit] | None) -> None:
    global _source
    _source = source


def current_credit() -> Credit | None:
    """None if no toolkit is loaded, and in the grader's own feedback."""
    return None if _source is None or is_grading() else _source()
