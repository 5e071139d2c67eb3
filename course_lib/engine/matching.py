"""Finding out which message of the record each message that a stage returns stands for."""

from collections import defaultdict, deque

from course_lib.engine.draft import Draft, Line
from course_lib.messages.labels import label_of
from course_lib.messages.read import IMAGE_CLEARED, copy_of, text_of
from course_lib.messages.types import History, Message


def lines_for(draft: Draft, given: History, messages: History) -> list[Line]:
    """A line for each of `messages`. `given` holds the copies that the stage was handed."""
    sources = _sources(draft, given, messages)
    return [revised(draft, line, message) for line, message in zip(sources, messages, strict=True)]


def revised(draft: Draft, source: Line | None, message: Message) -> Line:
    if source is not None and message == source.message:
        return source
    message = copy_of(message)
    if source and source.position is not None and _likeness(message) == _likeness(source.message):
        return Line(message, draft.count(message), source.original, source.position)
    return Line(message, draft.count(message), message)


def _sources(draft: Draft, given: History, messages: History) -> list[Line | None]:
    by_identity = dict(zip(map(id, given), draft.lines, strict=True))
    sources = [by_identity.pop(id(message), None) for message in messages]
    # The rest were edited, copied or written. Going backwards, give each the latest free line
    # that looks like it and lies before the line of the message after it.
    place = {line: index for index, line in enumerate(draft.lines)}
    free: dict[str, deque[Line]] = defaultdict(deque)
    for line in by_identity.values():
        free[_likeness(line.message)].append(line)
    before = len(draft.lines)
    for index in reversed(range(len(messages))):
        if sources[index] is None:
            alike = free[_likeness(messages[index])]
            while alike and place[alike[-1]] >= before:
                alike.pop()
            sources[index] = alike.pop() if alike else None
        if (source := sources[index]) and source.position is not None:
            before = place[source]
    return sources


def _likeness(message: Message) -> str:
    """A stage may shorten what the agent wrote or read, and must keep the rest word for word."""
    if message["role"] in ("assistant", "tool", "function"):
        return label_of(message)
    return label_of(message) + text_of(message).replace(IMAGE_CLEARED, "")
