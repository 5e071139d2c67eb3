"""Deciding which messages stay when the oldest must go."""

from course_lib.engine.stage import Compaction
from course_lib.messages.labels import is_request, is_summary, is_working_set
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import text_of
from course_lib.messages.types import History

# Of the room that the pinned messages leave, this much goes to the newest groups. The rest is
# for what the user said earlier, which is short and cannot be fetched again.
_TAIL_SHARE = 0.8
# However little that room is, the user's words may have this share of the room below the target.
_REQUEST_SHARE = 0.12
_MAX_INSTRUCTIONS = 100


def divide(
    messages: History, compaction: Compaction, room: int
) -> tuple[History, History, History]:
    """What stays of the older messages, what goes, and the unbroken run of newest groups."""
    groups = split_groups(messages)
    stays = [any(map(compaction.is_pinned, g)) or is_working_set(g[0]) for g in groups]
    sizes = [0 if kept else compaction.size(g) for g, kept in zip(groups, stays, strict=True)]
    room -= sum(compaction.size(g) for g, kept in zip(groups, stays, strict=True) if kept)
    for_requests = int(_REQUEST_SHARE * (compaction.target - compaction.fixed))

    start, for_tail = len(groups), max(min(room * _TAIL_SHARE, room - for_requests), 0)
    while start and (stays[start - 1] or not is_summary(groups[start - 1][0])):
        if sizes[start - 1] > for_tail:
            break
        start -= 1
        for_tail -= sizes[start]
        room -= sizes[start]

    # For the user's words the view may pass its target, but never its limit.
    room = min(max(room, for_requests), room + compaction.limit - compaction.target)
    said: set[str] = set()  # One "Go on." is enough.
    for index in reversed(range(start)):
        first = groups[index][0]
        is_new = is_request(first) and text_of(first) not in said
        if is_new and sizes[index] <= room and len(said) < _MAX_INSTRUCTIONS:
            said.add(text_of(first))
            stays[index] = True
            room -= sizes[index]

    older: History = []
    removed: History = []
    for group, kept in zip(groups[:start], stays, strict=False):
        (older if kept else removed).extend(group)
    return older, removed, [message for group in groups[start:] for message in group]
