"""Which needs a view lacks, when the library has already found what the needs are."""

from typing import Any

from course_lib.messages.types import History, Message
from course_lib.techniques.needs import readable_text


def stand_in(reply: Message, needs: list[Any], record: History, view: History) -> list[Any]:
    visible = "\n".join(map(readable_text, view))
    return [need for need in needs if need.text not in visible]
