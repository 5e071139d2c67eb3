"""The stage that saves the working set, before the other stages remove its sources."""

from dataclasses import dataclass

from course_lib.engine.dividing import divide
from course_lib.engine.draft import group_start
from course_lib.engine.stage import Compaction
from course_lib.messages.builders import user
from course_lib.messages.labels import WORKING_SET, is_working_set
from course_lib.messages.types import History
from course_lib.techniques.tokens import message_tokens
from course_lib.techniques.working_set import working_set

SUMMARY_SHARE = 0.15  # Of the room below the target, this much is left for a summary.
_LOOK_BACK = 4  # In budgets. With a bound, a step takes the same time however long the record is.


@dataclass
class KeepWorkingSet:
    """Adds one message with the names and passages that are likely to be used again.

    It goes first, and the stages after it make room for it. It takes at most `share` of the room
    below the target. Each compaction builds it again from the record, so a passage that has left
    the view can come back.
    """

    share: float = 0.65

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise ValueError(f"share must lie between 0 and 1, got {self.share!r}")

    def __call__(self, messages: History, compaction: Compaction) -> History:
        messages = [m for m in messages if compaction.is_pinned(m) or not is_working_set(m)]
        room = compaction.target - compaction.fixed
        free = compaction.limit - compaction.size(filter(compaction.is_pinned, messages))
        allowance = int(self.share * min(room, free))
        for_the_rest = compaction.target - allowance - int(SUMMARY_SHARE * room)
        older, _, tail = divide(messages, compaction, for_the_rest)

        # It stands before the newest groups, but after the system prompt and the task.
        start, newest = len(messages) - len(tail), group_start(messages, len(messages) - 1)
        while start < newest and compaction.is_pinned(messages[start]):
            start += 1

        record = _recent(compaction)
        length = 4 * allowance - len(WORKING_SET)  # A first guess: four characters to a token.
        while length > 0 and (text := working_set(record, older + tail, length)):
            message = user(WORKING_SET + text)
            if (size := compaction.count(message)) <= allowance:
                return [*messages[:start], message, *messages[start:]]
            length = int(0.95 * len(text) * allowance / size)
        return messages


def _recent(compaction: Compaction) -> History:
    """The end of the record. One huge result counts as one budget, so it cannot hide the rest."""
    recent: History = []
    room = _LOOK_BACK * compaction.limit
    for message in reversed(compaction.record):
        if room <= 0:
            break
        recent.append(message)
        room -= min(message_tokens(message) + 1, compaction.limit)
    return recent[::-1]
