"""The working set: names and passages that are likely to be used again (chapter 16).

An agent's calls copy ids, paths and lines from earlier messages. What was mentioned often and
lately tends to be mentioned again, so that is what to keep when older messages have to go.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from course_lib.messages.labels import kind_of
from course_lib.messages.read import call_name, calls_of, text_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.needs import argument_values, lines_in, names_in, readable_text

NAMES_SHARE = 0.75  # Names are small, so they may claim this much of the room before passages do.
PASSAGE_LENGTH = 4_000  # A longer text is cut into passages, between lines.


class Passage(NamedTuple):
    text: str
    names: list[str]
    age: int  # In messages. The newest has an age of 1.
    source: str  # Such as "the result of read_file".
    subject: str | None  # The call's first argument. None if the text is not from a tool or call.


def working_set(record: History, kept: History, max_length: int) -> str:
    """The most useful parts of `record` that `kept` lacks, in at most `max_length` characters.

    Each part is copied exactly, under a label that says where it came from. A name is listed only
    if no quoted passage holds it.
    """
    check_messages(record)
    check_messages(kept)
    check_counts(max_length=max_length)
    passages = list(_passages(record))
    heat: dict[str, float] = defaultdict(float)
    origin: dict[str, str] = {}
    for passage in passages:
        # A mention counts for less as it ages, and for less if it is one of many, as in a listing.
        for name in passage.names:
            heat[name] += 1 / passage.age / len(passage.names)
            origin.setdefault(name, passage.source)

    shown = "\n".join(map(readable_text, kept))
    for_names = len(_listed(origin, heat, shown, int(max_length * NAMES_SHARE)))
    quoted = _quoted(passages, heat, shown, max_length - for_names)
    return quoted + _listed(origin, heat, shown + quoted, max_length - len(quoted))


def _listed(origin: dict[str, str], heat: dict[str, float], shown: str, room: int) -> str:
    """The missing names with the most heat for their length, on one line for each source."""
    known, chosen, sources = set(names_in(shown)), set(), set()
    for name in sorted(origin, key=lambda name: -heat[name] / len(name)):
        size = len(f" {name}" if origin[name] in sources else f"\nIn {origin[name]}: {name}")
        if name not in known and size <= room:
            chosen.add(name)
            sources.add(origin[name])
            room -= size
    lines: dict[str, list[str]] = defaultdict(list)
    for name, source in origin.items():  # In their first order, so related names stay close.
        if name in chosen:
            lines[source].append(name)
    return "".join(f"\nIn {source}: {' '.join(names)}" for source, names in lines.items())


def _quoted(passages: list[Passage], heat: dict[str, float], shown: str, room: int) -> str:
    """The missing passages with the most heat for their length, oldest first."""
    ranked = []
    known, later = {*lines_in(shown), *heat}, set[str]()
    for index, passage in reversed(list(enumerate(passages))):
        lines = set(lines_in(passage.text))
        if passage.subject is not None and passage.names and lines - known:
            # With a square root, many warm names beat one hot name.
            worth = sum(math.sqrt(heat[name]) for name in passage.names)
            # Lines that came up again later have a newer copy, as after an edit.
            current = len(passage.text) - sum(map(len, lines & later))
            quote = _quote(passage)
            ranked.append((worth * current / len(quote) ** 2, index, quote))
            known |= lines
        later |= lines

    chosen = {}
    for _, index, quote in sorted(ranked, reverse=True):
        if len(quote) <= room:
            chosen[index] = quote
            room -= len(quote)
    return "".join(chosen[index] for index in sorted(chosen))


def _quote(passage: Passage) -> str:
    """The fence is longer than any run of backticks in the text, so the text cannot close it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", passage.text))])
    return f"\nFrom {passage.source}({passage.subject}):\n{fence}\n{passage.text}\n{fence}"


def _passages(record: History) -> Iterator[Passage]:
    """Each message's text, and each string in its calls."""
    calls: dict[str, tuple[str, str]] = {}
    for position, message in enumerate(record):
        age = len(record) - position
        if kind_of(message) == "result":
            tool, subject = calls.get(message.get("tool_call_id", ""), ("a tool", ""))
            yield from _cut(text_of(message), age, f"the result of {tool}", subject)
        else:
            yield from _cut(text_of(message), age, f"{kind_of(message)} text", None)
        for call in calls_of(message):
            values = argument_values({"tool_calls": [call]})
            tool, subject = calls[call["id"]] = _short(call_name(call)), _short("".join(values[:1]))
            for value in values:
                yield from _cut(value, age, f"the call {tool}", subject)


def _cut(text: str, age: int, source: str, subject: str | None) -> Iterator[Passage]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + PASSAGE_LENGTH)
        piece = text[start:] if end < 0 else text[start:end]
        yield Passage(piece, list(dict.fromkeys(names_in(piece))), age, source, subject)
        start += len(piece) + 1


def _short(text: str) -> str:
    """For a label: one line, with the end of a long path."""
    line = " ".join(text.split())
    return line if len(line) <= 40 else "…" + line[-40:]
