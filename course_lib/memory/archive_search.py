"""Finding text in the archive, in any script. A query is only ever text, never syntax."""

import json
import math
import re
import unicodedata
from contextlib import suppress

from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import Message

MAX_WORDS = 64
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"


def fold(text: str) -> str:
    """The form in which text is compared: no case, no full-width letters, nothing unstorable."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", unicodedata.normalize("NFKC", text).casefold())


def readable(message: Message) -> str:
    lines = [text_of(message)]
    for call in calls_of(message):
        arguments = call_arguments(call)
        with suppress(ValueError, RecursionError):  # A model may write Chinese as \u escapes.
            arguments = json.dumps(json.loads(arguments), ensure_ascii=False)
        lines.append(f"{call_name(call)} {arguments}")
    return "\n".join(lines).strip()


def containing(words: list[str]) -> tuple[str, list[str]]:
    """An SQL condition that holds where all the words occur, and its parameters."""
    # The index holds runs of three characters. A shorter word is found by reading every row.
    short = [form for word in words if len(word) < 3 for form in _forms(word)]
    either = (map(_quoted, _forms(word)) for word in words if len(word) >= 3)
    indexed = " AND ".join(f"({' OR '.join(forms)})" for forms in either)
    conditions = ["(instr(search.text, ?) OR instr(search.text, ?))"] * (len(short) // 2)
    conditions += ["search MATCH ?"] * bool(indexed)
    return " AND ".join(conditions), short + [indexed] * bool(indexed)


def _forms(word: str) -> tuple[str, str]:
    """As it is, and as in a call's arguments, where JSON escapes quotes and backslashes."""
    return word, json.dumps(word, ensure_ascii=False)[1:-1]


def _quoted(word: str) -> str:
    return '"' + word.replace('"', '""') + '"'


def keywords(question: str) -> list[str]:
    """Words of three letters or more. Chinese has no spaces, so each pair of characters is one."""
    text = fold(question)
    words = re.findall(rf"[^\W{_UNSPACED}]{{3,}}", text)
    for run in re.findall(f"[{_UNSPACED}]+", text):
        words += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
    return list(dict.fromkeys(words))[:MAX_WORDS]


def best_line(message: Message, weights: dict[str, float], width: int = 300) -> str:
    """The line that matches best, or the best part of it if it is long."""

    def score(line: str) -> float:
        folded = fold(line)
        return math.fsum(weight for word, weight in weights.items() if word in folded)

    line = max(readable(message).splitlines(), key=score).strip()
    if len(line) <= width:
        return line
    pieces = (line[start : start + width] for start in range(0, len(line), width // 2))
    return f"…{max(pieces, key=score)}…"
