"""Cutting a record into passages that the working set can quote (chapter 16).

An old passage can be wrong by now: the test has passed since, or the file was edited. So each
passage knows the later ones that update it, and is never quoted without them.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from course_lib.messages.labels import is_working_set, kind_of
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, ToolCall
from course_lib.techniques.masking import call_key
from course_lib.techniques.needs import names_in

PASSAGE_LENGTH = 1_500  # A longer text is cut into passages, between lines.

# A name together with its start, such as the "/" of a path or the "https://" of an address.
_WHOLE_NAME = re.compile(
    r"[A-Za-z]:\\[\w.\\-]*\w|(?:[a-z]{2,9}://|[./~@]{0,30})[A-Za-z0-9_][\w./@-]{4,}\w"
)
_WORD = re.compile(r"\w+(?:[.@-]\w+)*")


@dataclass(eq=False)
class Passage:
    """A piece of a message. `kind` is "words", "call" or "result"."""

    text: str
    kind: str
    age: int  # In messages. The newest has an age of 1.
    tool: str = "a tool"
    subject: str = ""  # The call's first argument, such as a path.
    updates: list["Passage"] = field(default_factory=list, repr=False)
    follows: "Passage | None" = field(default=None, repr=False)  # The same text's piece before it.

    @cached_property
    def names(self) -> list[str]:
        return whole_names(self.text)

    @property
    def source(self) -> str:
        if self.kind == "words":
            return "the conversation"
        return ("the call " if self.kind == "call" else "the result of ") + _short(self.tool)

    @cached_property
    def quote(self) -> str:
        """The text under a label. The fence is so long that the text cannot close it."""
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", self.text))])
        subject = f"({_short(self.subject)})" if self.subject else ""
        return f"\nFrom {self.source}{subject}:\n{fence}\n{self.text}\n{fence}"

    def with_updates(self) -> set["Passage"]:
        """This passage, the passages that update it, and those that update them."""
        group, waiting = {self}, [self]
        while waiting:
            later = set(waiting.pop().updates) - group
            group |= later
            waiting += later
        return group


# For each topic, such as a file's name or an id, the passages so far that are about it.
_Topics = dict[str, list[Passage]]


def whole_names(text: str) -> list[str]:
    """Each id, path and identifier in `text`, once.

    >>> whole_names("Open /srv/app/main.go, and then /srv/app/main.go again.")
    ['/srv/app/main.go']
    """
    return list(_whole_names(text))


@lru_cache(maxsize=2_048)  # Each compaction cuts the same record into the same passages again.
def _whole_names(text: str) -> tuple[str, ...]:
    words = dict.fromkeys(_WHOLE_NAME.findall(text))
    return tuple(word for word in words if names_in(word.replace("\\", "/")))


def quotes(passages: Iterable[Passage]) -> str:
    """Pieces that follow each other are joined again, under one label."""
    joined: list[Passage] = []
    last = None
    for passage in passages:
        if last and passage.follows is last:
            joined[-1] = replace(joined[-1], text=f"{joined[-1].text}\n{passage.text}")
        else:
            joined.append(passage)
        last = passage
    return "".join(passage.quote for passage in joined)


def passages_of(record: History) -> list[Passage]:
    """The record in pieces, oldest first. Of a call made twice, only the newer result is here."""
    newest = {
        call_key(call): position
        for position, message in enumerate(record)
        for call in calls_of(message)
    }
    passages: list[Passage] = []
    calls: dict[str, tuple[ToolCall, int]] = {}
    about: _Topics = defaultdict(list)
    for position, message in enumerate(record):
        age, kind, text = len(record) - position, kind_of(message), text_of(message)
        if message.get("tool_call_id") in calls:
            call, called_at = calls[message["tool_call_id"]]
            if newest[call_key(call)] == called_at:
                passages += _result_passages(text, call, age, about)
        elif kind == "result" or is_working_set(message):
            passages += [Passage(piece, "result", age) for piece in _cut(text)]
        elif kind != "system":
            passages += [Passage(piece, "words", age) for piece in _cut(text)]
        for call in calls_of(message):
            calls[call["id"]] = call, position
            passages += _call_passages(call, age, about)
    return passages


def _call_passages(call: ToolCall, age: int, about: _Topics) -> list[Passage]:
    """A call that mentions a topic may have changed it, so it updates the passages about it."""
    arguments = _arguments(call)
    values = [value for _, value in arguments]
    words = dict.fromkeys(_WORD.findall("\n".join(values)))
    earlier = list(dict.fromkeys(passage for word in words for passage in about.get(word, [])))

    # An edit has two texts, and the old one is copied. Then it updates only the passages that
    # hold the old text, and only its new text is worth quoting.
    texts = [value for value in values if "\n" in value]
    known = "\n".join(passage.text for passage in earlier) if len(texts) > 1 else ""
    copied = [text for text in texts if known and all(line in known for line in _lines(text))]
    if copied:
        replaced = [line for text in copied for line in _lines(text)]
        earlier = [one for one in earlier if any(line in one.text for line in replaced)]
    if len(copied) < len(texts):
        arguments = [(key, value) for key, value in arguments if value not in copied]

    pieces = list(_cut("\n".join(f"{key}: {value}" for key, value in arguments)))
    # The first piece shows the first argument already, so only the others need it in the label.
    passages = [
        Passage(piece, "call", age, call_name(call), values[0] if number else "")
        for number, piece in enumerate(pieces)
    ]
    _link(passages)
    for one in earlier:
        one.updates += passages
    for topic in _topics(values):
        about[topic] += passages
    return passages


def _result_passages(text: str, call: ToolCall, age: int, about: _Topics) -> list[Passage]:
    values = [value for _, value in _arguments(call)]
    tool, subject = call_name(call), "".join(values[:1])
    passages = [Passage(piece, "result", age, tool, subject) for piece in _cut(text)]
    _link(passages)
    same_request = f"{tool}({subject})"
    if len(passages) == 1:  # A short answer to nearly the same call, such as "10 passed".
        for one in about[same_request]:
            one.updates += passages
    for topic in [same_request, *_topics(values)]:
        about[topic] += passages
    return passages


def _link(pieces: list[Passage]) -> None:
    for earlier, later in pairwise(pieces):
        later.follows = earlier


def _topics(values: list[str]) -> list[str]:
    """What a call is about: the names on its first line that has any, without their folders."""
    values = sorted(values, key=lambda value: "\n" in value)
    lines = (line for value in values for line in value.splitlines())
    names: list[str] = next(filter(None, map(names_in, lines)), [])
    one_word = [value for value in values[:1] if len(value.split()) == 1]  # Such as "Makefile".
    return list({word for name in names + one_word for word in _WORD.findall(name)[-1:]})


def _arguments(call: ToolCall) -> list[tuple[str, str]]:
    """Each value in the call, at any depth, with its key. A string is as the tool gets it."""
    try:
        waiting = [("input", json.loads(call_arguments(call)))]
    except (ValueError, RecursionError):
        return [("input", call_arguments(call))]
    found = []
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.items())
        elif isinstance(value, list):
            waiting += [(key, item) for item in reversed(value)]
        else:
            found.append((key, value if isinstance(value, str) else json.dumps(value)))
    return found


def _lines(text: str) -> list[str]:
    """The lines that say something. A lone bracket does not."""
    return [line.strip() for line in text.splitlines() if _WORD.search(line)]


def _cut(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + PASSAGE_LENGTH)
        piece = text[start:] if end < 0 else text[start:end]
        yield piece
        start += len(piece) + 1


def _short(text: str) -> str:
    """For a label: one line, with the end of a long path."""
    line = " ".join(text.split())
    return line if len(line) <= 40 else "…" + line[-40:]
