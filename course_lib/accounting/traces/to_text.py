"""From a trace to messages, with made-up text. Nothing here knows what a call will need."""

import json
import random
import re
import string
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

from course_lib.messages.types import ROLES, Message, ToolCall
from course_lib.techniques.tokens import message_tokens

Entry = dict[str, Any]
Table = list[list[Any]]


class Kind(IntEnum):
    """What one part of a name is made of. `getUser_42` has the parts `get`, `User`, `_`, `42`."""

    SMALL = 0
    CAPITALISED = 1
    CAPITALS = 2
    DIGITS = 3
    CHINESE = 4
    UNDERSCORE = 5
    DOT = 6
    SLASH = 7
    AT = 8
    DASH = 9
    OTHER = 10


CHINESE = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]")
# One group for each kind, in the order of their numbers.
PART = re.compile(
    rf"([a-z]+)|([A-Z][a-z]+)|([A-Z]+(?![a-z]))|([0-9]+)|({CHINESE.pattern}+)"
    r"|(_)|(\.)|(/)|(@)|(-)|(.)",
    re.DOTALL,
)
_ALPHABETS = {
    Kind.CAPITALS: string.ascii_uppercase,
    Kind.DIGITS: string.digits,
    Kind.CHINESE: "".join(map(chr, range(0x4E00, 0x5200))),
    Kind.UNDERSCORE: "_",
    Kind.DOT: ".",
    Kind.SLASH: "/",
    Kind.AT: "@",
    Kind.DASH: "-",
    Kind.OTHER: "àáâäçèéêëìíîïñòóôöùúûü",
}
_PROSE = string.ascii_lowercase + "aeiou" * 3 + " " * 9
_BYTE_TO_PROSE = (_PROSE * 6)[:256].encode()

Spans = Sequence[tuple[int, str]]  # Texts, each with the offset at which a line holds it.


class MessageBuilder:
    """Spells a trace's tables of parts, names and lines, and builds its messages from them."""

    def __init__(self, parts: Table, names: Table, lines: Table, seed: int | str) -> None:
        speller = _Speller(seed)
        spelt = [speller.part(Kind(kind), length) for kind, length in parts]
        self.names = ["".join(spelt[part] for part in name) for name in names]
        self.lines = [""] * len(lines)
        # Shortest first, because a line may hold shorter lines.
        for number in sorted(range(len(lines)), key=lambda number: lines[number][0]):
            length, chinese, its_names, its_lines = lines[number]
            held_names = [(at, self.names[name]) for at, name in its_names]
            held_lines = [(at, self.lines[line]) for at, line in its_lines]
            self.lines[number] = speller.line(length, chinese, held_names, held_lines)

    def message(self, entry: Entry) -> Message:
        message: Message = {"role": ROLES[entry["role"]], "content": self.text(entry["text"])}
        if "calls" in entry:
            message["content"] = message["content"] or None
            message["tool_calls"] = list(map(self.call, entry["calls"]))
        if "answers" in entry:
            message["tool_call_id"] = f"call{entry['answers']}"
        return message

    def text(self, rows: list[list[int]]) -> str:
        return "\n".join(
            "\t" * tabs + " " * spaces + self.lines[line] + " " * trailing
            for line, tabs, spaces, trailing in rows
        )

    def call(self, entry: Entry) -> ToolCall:
        tree = entry["arguments"]
        if "not_json" in tree:
            arguments = self.text(tree["not_json"])
        else:
            arguments = json.dumps(self.value(tree), ensure_ascii=False, separators=(",", ":"))
        # The real text had spaces and escapes, which the trace keeps only as a size.
        arguments += "    " * (entry["tokens"] - message_tokens({"content": arguments}))
        function = {"name": self.names[entry["tool"]], "arguments": arguments}
        return {"id": f"call{entry['id']}", "type": "function", "function": function}

    def value(self, tree: Entry) -> object:
        if "object" in tree:
            return {self.names[key]: self.value(item) for key, item in tree["object"]}
        if "array" in tree:
            return [self.value(item) for item in tree["array"]]
        return self.text(tree["text"]) if "text" in tree else tree["other"]


class _Speller:
    """Each part and each line that it spells differs from all the others, as in the real run."""

    def __init__(self, seed: int | str) -> None:
        self._chance = random.Random(seed)
        self._parts: set[str] = set()
        self._lines: set[str] = set()

    def part(self, kind: Kind, length: int) -> str:
        if kind in _ALPHABETS:
            return _unused(lambda: self._drawn(_ALPHABETS[kind], length), self._parts)
        if kind == Kind.CAPITALISED:
            return _unused(lambda: self._word(length).capitalize(), self._parts)
        return _unused(lambda: self._word(length), self._parts)

    def line(self, length: int, chinese: int, names: Spans, lines: Spans) -> str:
        """A line that holds these names and shorter lines, with small letters between them."""
        return _unused(lambda: self._line(length, chinese, names, lines), self._lines, 20)

    def _line(self, length: int, chinese: int, names: Spans, lines: Spans) -> str:
        # Each character is drawn by itself. With whole words, the seam around a line that is held
        # inside another would show, and such a line is often one that a call is going to copy.
        line = list(self._chance.randbytes(length).translate(_BYTE_TO_PROSE).decode())
        for at in (0, length - 1) if length else ():
            line[at] = self._chance.choice(string.ascii_lowercase)  # A line has no outer spaces.
        # A name must not run into the letters beside it.
        edges = {at for start, name in names for at in (start - 1, start + len(name))}
        for at in edges:
            if 0 <= at < length:
                line[at] = "`"
        spans = [*lines, *names]
        for start, text in spans:
            line[start : start + len(text)] = text
        if wanted := chinese and chinese - len(CHINESE.findall("".join(line))):
            held = {at for start, text in spans for at in range(start, start + len(text))}
            free = [at for at in range(length) if at not in held and at not in edges]
            for at in self._chance.sample(free, max(min(wanted, len(free)), 0)):
                line[at] = self._drawn(_ALPHABETS[Kind.CHINESE], 1)
        return "".join(line)

    def _word(self, length: int) -> str:
        if length < 4:  # There are too few short words that can be pronounced.
            return self._drawn(string.ascii_lowercase, length)
        sounds = ("bdfghklmnprstvz", "aeiou")
        return "".join(self._chance.choice(sounds[n % 2]) for n in range(length))

    def _drawn(self, alphabet: str, length: int) -> str:
        return "".join(self._chance.choices(alphabet, k=length))


def _unused(spell: Callable[[], str], used: set[str], tries: int = 1_000) -> str:
    """Something new if there is room for it. Lines that differed only in a quote mark cannot."""
    for _ in range(tries):
        if (text := spell()) not in used:
            break
    used.add(text)
    return text
