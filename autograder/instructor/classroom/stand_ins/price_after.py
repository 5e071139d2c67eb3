"""The cache's counts for two requests of the library's short, labelled messages only."""

from os.path import commonprefix

from course_lib.messages.types import History


def stand_in(earlier: History, request: History, min_tokens: int) -> tuple[int, int]:
    labels = [[(m["content"], m["tokens"]) for m in each] for each in (earlier, request)]
    old, whole = (sum(n for _, n in part) for part in (commonprefix(labels), labels[1]))
    old, whole = (n * (n >= min_tokens) for n in (old, whole))
    return old, whole - old
