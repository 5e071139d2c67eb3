"""The managed run for one shape of record only: a prompt, a task, then one call in each round."""

from typing import Any

from course_lib.messages.pairing import split_groups
from course_lib.messages.types import History
from course_lib.techniques.pipeline import ManageResult
from course_lib.techniques.tokens import count_tokens


def stand_in(record: History) -> Any:
    sizes = [len(group) for group in split_groups(record)]
    if sizes[:2] != [1, 1] or not set(sizes[2:]) <= {1, 2}:
        return NotImplemented
    opening, rounds = record[:2], record[2:]
    recent = rounds[-10:]
    if recent and recent[0]["role"] == "tool":
        return NotImplemented
    long = [m for m in rounds if m["role"] == "tool" and len(m.get("content") or "") > 800]
    view = opening + [m | {"content": m["content"][:799] + "…"} if m in long else m for m in recent]
    if count_tokens(view) > 6_000:
        return NotImplemented
    return ManageResult(view, len(long), len(rounds) - len(recent), False)
