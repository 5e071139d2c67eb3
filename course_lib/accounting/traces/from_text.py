"""From a run to its trace. Every name and line is treated alike, used again or not."""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

from course_lib.accounting.traces.to_text import CHINESE, PART, Entry
from course_lib.accounting.traces.trace import NUMBERED, Trace
from course_lib.formats.transcript import Request
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import ROLES, History, Message, ToolCall
from course_lib.messages.validation import check_messages
from course_lib.techniques.needs import MIN_LINE, WORD, names_in
from course_lib.techniques.tokens import estimate_tokens

_Key = TypeVar("_Key", bound=Hashable)
# A policy may quote a name with the signs before it, as in /srv/app or ./build, so they are kept.
_WORD_WITH_SIGNS = re.compile(r"[./@-]{0,3}" + WORD.pattern)

# The fields of a Request that a trace keeps. The others hold ids and other text from the log.
_REPORTED = (
    *("usage", "line", "reply", "time", "model", "cost", "input_cost"),
    *("hour_writes", "searches", "thinking", "covers"),
)


def make_trace(history: History, requests: Sequence[Request] = ()) -> Trace:
    """The trace of a run's text and calls. Images and thinking are left out.

    `requests` is what the provider reported, as in a `Transcript`. Times will count from the first.
    """
    check_messages(history)
    # A saved request ends just before its reply.
    if strays := {request.reply for request in requests} - {None, *range(len(history) + 1)}:
        raise ValueError(f"a request's reply is at {strays.pop()}, which is not in the history")
    tables = _Tables()
    messages = list(map(tables.message, history))
    lines = tables.line_table()
    names = [[_number(tables.parts, m[0]) for m in PART.finditer(name)] for name in tables.names]
    parts = [[_kind(part), len(part)] for part in tables.parts]
    return Trace(parts, names, lines, messages, _reported(requests))


def _reported(requests: Sequence[Request]) -> list[Entry]:
    start = min((request.time for request in requests if request.time is not None), default=0)
    numbers: dict[str, dict[str, int]] = {key: {} for key in NUMBERED}
    entries = []
    for request in requests:
        usual = Request._field_defaults
        fields = ((key, getattr(request, key)) for key in _REPORTED)
        entry = {key: value for key, value in fields if value != usual.get(key)}
        entry |= {key: _number(numbers[key], entry[key]) for key in NUMBERED if key in entry}
        entry["usage"] = list(request.usage)
        if request.time is not None:
            entry["time"] = round(request.time - start, 1)
        entries.append(entry)
    return entries


class _Tables:
    """Gives each different text a number, in the order in which they are met."""

    def __init__(self) -> None:
        self.parts: dict[str, int] = {}
        self.names: dict[str, int] = {}
        self.lines: dict[str, int] = {}
        self.call_ids: dict[str, int] = {}
        self.others: dict[str, int] = {}

    def message(self, message: Message) -> Entry:
        entry: Entry = {"role": ROLES.index(message["role"]), "text": self.rows(text_of(message))}
        if calls := calls_of(message):
            entry["calls"] = list(map(self.call, calls))
        if message["role"] == "tool":
            entry["answers"] = _number(self.call_ids, message["tool_call_id"])
        return entry

    def rows(self, text: str) -> list[list[int]]:
        rows = []
        # The added character keeps a last line that is empty. It is taken off again.
        *whole, last = (text.replace("\r\n", " \n") + ".").splitlines()
        for row in [*whole, last[:-1]]:
            line = row.strip()
            indent = row[: len(row) - len(row.lstrip())]
            tabs, trailing = indent.count("\t"), len(row) - len(indent) - len(line)
            rows.append([_number(self.lines, line), tabs, len(indent) - tabs, trailing])
        return rows

    def call(self, call: ToolCall) -> Entry:
        arguments = call_arguments(call)
        try:
            tree = self.tree(json.loads(arguments))
        except (ValueError, RecursionError):
            tree = {"not_json": self.rows(arguments)}
        return {
            "id": _number(self.call_ids, call["id"]),
            "tool": _number(self.names, call_name(call)),
            "tokens": estimate_tokens(arguments),
            "arguments": tree,
        }

    def tree(self, value: object) -> Entry:
        if isinstance(value, dict):
            return {"object": [[_number(self.names, k), self.tree(v)] for k, v in value.items()]}
        if isinstance(value, list):
            return {"array": [self.tree(item) for item in value]}
        if isinstance(value, str):
            return {"text": self.rows(value)}
        return {"other": _number(self.others, repr(value))}

    def line_table(self) -> list[list[Any]]:
        lengths = defaultdict(set)  # Of the long lines, by how they begin.
        for line in self.lines:
            if len(line) >= MIN_LINE:
                lengths[line[:MIN_LINE]].add(len(line))
        table = []
        for line in self.lines:
            words = (word for word in _WORD_WITH_SIGNS.finditer(line) if names_in(word[0]))
            names = [[word.start(), _number(self.names, word[0])] for word in words]
            table.append(
                [len(line), len(CHINESE.findall(line)), names, self._inside(line, lengths)]
            )
        return table

    def _inside(self, line: str, lengths: Mapping[str, set[int]]) -> list[list[int]]:
        """The other long lines that this one holds, as a search result holds a line of a file."""
        found, at = [], 0
        while at + MIN_LINE <= len(line):
            starting = (line[at : at + n] for n in lengths.get(line[at : at + MIN_LINE], ()))
            inner = max((s for s in starting if s != line and s in self.lines), key=len, default="")
            if inner:
                found.append([at, self.lines[inner]])
            at += len(inner) or 1
        return found


def _number(table: dict[_Key, int], key: _Key) -> int:
    return table.setdefault(key, len(table))


def _kind(part: str) -> int:
    match = PART.fullmatch(part)
    assert match and match.lastindex
    return match.lastindex - 1
