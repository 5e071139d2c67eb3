"""What stays when the oldest messages must go.

1. The pinned messages: the instructions, the task and the newest step.
2. The user's words, and then the agent's own words, as they were written.
3. The notes: the working set, and a summary if there is a summariser.

The newest groups stay whole, and take whatever room the others do not need.
"""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from course_lib.engine.draft import Compaction
from course_lib.engine.sync import is_result
from course_lib.messages.builders import assistant
from course_lib.messages.labels import is_request
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message

TAIL_SHARE = 0.15  # Of the room below the target.
# Of the room below the limit. Words cannot be fetched again, so for them a view passes its target.
USER_SHARE = 0.25
AGENT_SHARE = 0.15

SHORT = 100  # Tokens. The user's short messages go last, because most rules are short.
SHORTEST_REPLY = 300  # Characters. Replies are shortened this far before any is dropped.


class Selection(NamedTuple):
    older: History  # The pinned messages and the words that stand before the tail.
    tail: History  # The newest groups, with none missing.
    lost: int  # How many messages' words were shortened or dropped.


def select(messages: History, job: Compaction, notes: int) -> Selection:
    """What stays of `messages`, if `notes` tokens are wanted for the notes.

    A large newest step is soon gone, so it does not push out the words: the view may pass its
    target instead. It never passes its limit, unless the pinned messages alone do.
    """
    room, whole_room = job.target - job.fixed, job.limit - job.fixed
    free = job.limit - job.size(filter(job.is_pinned, messages))
    groups = _groups(messages)
    sizes = [job.size(m for m in group if not job.is_pinned(m)) for group in groups]

    start, tail_room = len(groups), min(tail_share(messages, job)[1], free // 4)
    while start and sizes[start - 1] <= tail_room:
        start -= 1
        tail_room -= sizes[start]
    free -= sum(sizes[start:])
    spare = min(room - tail_share(messages, job)[0] - sum(sizes[start:]), free) - notes

    said = {
        index: words
        for index, group in enumerate(groups[:start])
        if not job.is_pinned(group[0]) and (words := _words_of(group[0]))
    }
    users = {index: words for index, words in said.items() if words["role"] != "assistant"}
    kept = _user_words(users, min(max(USER_SHARE * whole_room, spare), free), job)
    used = job.size(kept.values())
    agents = {index: words for index, words in said.items() if index not in users}
    kept |= _agent_words(agents, min(max(AGENT_SHARE * whole_room, spare - used), free - used), job)
    spare -= job.size(kept.values())

    # If there is room left, more of the newest groups stay whole.
    while start:
        more = sizes[start - 1] - (job.count(kept[start - 1]) if start - 1 in kept else 0)
        if more > spare:
            break
        start, spare = start - 1, spare - more

    # The notes will stand before the tail, so the system prompt and the task are not part of it.
    while start < len(groups) - 1 and all(map(job.is_pinned, groups[start])):
        start += 1

    older: History = []
    for index, group in enumerate(groups[:start]):
        older += [kept[index]] if index in kept else filter(job.is_pinned, group)
    tail = [message for group in groups[start:] for message in group]
    shown = set(map(text_of, older + tail))
    lost = sum(text_of(words) not in shown for words in said.values())
    return Selection(older, tail, lost)


def tail_share(messages: History, job: Compaction) -> tuple[int, int]:
    """The tail's share in two parts: what the pinned newest messages take, and what is left."""
    share = int(TAIL_SHARE * (job.target - job.fixed))
    taken = min(job.size(filter(job.is_pinned, messages)) - job.fixed, share)
    return taken, share - taken


def _groups(messages: History) -> list[History]:
    groups: list[History] = []
    for message in messages:
        if groups and is_result(message):
            groups[-1].append(message)
        else:
            groups.append([message])
    return groups


def _words_of(message: Message) -> Message | None:
    """The user's message, or the agent's without its calls and reasoning."""
    if message["role"] == "assistant":
        return assistant(text_of(message)) if text_of(message).strip() else None
    return None if is_result(message) else message


def _user_words(words: dict[int, Message], room: float, job: Compaction) -> dict[int, Message]:
    """Whole messages only: the short ones first, and of each sort the newest first."""
    if job.size(words.values()) <= room:
        return words

    def order(index: int) -> tuple[bool, bool, int]:
        return not is_request(words[index]), job.count(words[index]) > SHORT, -index

    kept, seen = {}, set()
    for index in sorted(words, key=order):
        content = repr(words[index].get("content"))
        if content not in seen and job.count(words[index]) <= room:  # One "Go on." is enough.
            kept[index] = words[index]
            seen.add(content)
            room -= job.count(words[index])
    return kept


def _agent_words(words: dict[int, Message], room: float, job: Compaction) -> dict[int, Message]:
    """The newest replies stay whole, in up to half of the room.

    Of the others, shorten the longest until all fit. If that is not enough, drop the oldest.
    """
    sizes = accumulate(map(job.count, reversed(words.values())))
    newest = {index for index, size in zip(reversed(words), sizes, strict=True) if size <= room / 2}

    def shortened(length: int) -> dict[int, Message]:
        return {i: m if i in newest else _shortened(m, length) for i, m in words.items()}

    longest = max((len(text_of(message)) for message in words.values()), default=0)
    lengths = range(SHORTEST_REPLY, longest + 1)
    fit = bisect_right(lengths, room, key=lambda length: job.size(shortened(length).values()))
    kept = {}
    for index, message in reversed(shortened(lengths[fit - 1] if fit else SHORTEST_REPLY).items()):
        room -= job.count(message)
        if room < 0:
            break
        kept[index] = message
    return kept


def _shortened(reply: Message, length: int) -> Message:
    """Its start and its end. The gap has no count, because a reply may be shortened again."""
    text, gap = text_of(reply), " [… cut …] "
    half = (length - len(gap)) // 2
    return reply if len(text) <= length else assistant(text[:half] + gap + text[-half:])
