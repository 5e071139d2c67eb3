"""The JSON values in a file, whether it holds one, or one a line, or several run together."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from course_lib.formats.transcript import TranscriptError

MAX_BYTES = 50_000_000
MAX_DEPTH = 100
TOO_LARGE = f"it is larger than the limit of {MAX_BYTES // 10**6} MB; split it between lines"
_NESTED = (dict, list)

# Between values: a BOM where files were joined, Windows's Ctrl-Z, a pasted Markdown fence, or the
# banner of `opencode export`.
_GAP = re.compile(r"(?:[\s\ufeff\x1a]+|```[a-zA-Z]*|Exporting session: [\w-]*)*+")
# The start of `true`, `false`, `null`, a number or an escape, and then the end of the file.
_UNFINISHED = re.compile(r"(tr?u?|fa?l?s?|nu?l?|[-.eE+]{1,2}|\\?u[0-9a-fA-F]{0,4})?\Z")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]+|\\.)*+"|\{')
_WANTED = "Only JSON and JSON Lines can be read."
_TOO_DEEP = f"the JSON is nested more than {MAX_DEPTH} levels deep"


class CutOffError(TranscriptError):
    """The last of several lines is unfinished, as an agent leaves it when it runs or crashes."""


def json_values(path: Path) -> Iterator[tuple[int, Any, dict[int, int]]]:
    """Each value, its first line, and if it has several, the line of each object by its `id`."""
    text = _text(path).rstrip(" \t\r\n\0")  # A power failure can leave zeros at the end.
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if end and "\n" not in text[start:] and text[start] in "{[" and _stops_early(error):
                raise CutOffError(f"line {line} is cut off, and was left out") from None
            raise TranscriptError(_syntax_error(error, start, line)) from None
        except RecursionError:
            raise TranscriptError(f"line {line}: {_TOO_DEEP}") from None
        except ValueError:
            raise TranscriptError(f"line {line}: a number has too many digits") from None
        brackets = text.count("{", start, end) + text.count("[", start, end)
        if brackets > MAX_DEPTH and _too_deep(value):
            raise TranscriptError(f"line {line}: {_TOO_DEEP}")
        yield line, value, _object_lines(value, text[start:end], line)


def _object_lines(value: object, text: str, line: int) -> dict[int, int]:
    """The parser keeps no positions, but objects come in the order of their opening braces."""
    if "\n" not in text:
        return {}
    lines, previous = [], 0
    for match in _STRING_OR_BRACE.finditer(text):
        if text[match.start()] == "{":
            line, previous = line + text.count("\n", previous, match.start()), match.start()
            lines.append(line)
    objects, waiting = [], [value]
    while waiting:
        if isinstance(each := waiting.pop(), dict):
            objects.append(id(each))
            waiting += reversed(each.values())
        elif isinstance(each, list):
            waiting += reversed(each)
    # A repeated key hides an object, and then the two orders do not match.
    return dict(zip(objects, lines, strict=True)) if len(objects) == len(lines) else {}


def _text(path: Path) -> str:
    with path.open("rb") as file:
        # A pipe has no size, so what is read is limited too.
        if path.stat().st_size > MAX_BYTES or len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise TranscriptError(TOO_LARGE)
    if data.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        raise TranscriptError("it is compressed; unpack it first")
    try:  # As `json.loads` decodes bytes, except that the last character may be cut off.
        text = codecs.getincrementaldecoder(json.detect_encoding(data))().decode(data)
    except UnicodeDecodeError as error:
        line, name = data.count(b"\n", 0, error.start) + 1, error.encoding.upper()
        raise TranscriptError(f"line {line}: it is not {name} text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\n" not in text else text


def _stops_early(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or bool(_UNFINISHED.match(error.doc, error.pos))


def _syntax_error(error: json.JSONDecodeError, start: int, line: int) -> str:
    text = error.doc
    following = text.find("\n", start) + 1
    # In JSON Lines, the parser meets the fault of an unfinished line only on the next one.
    is_one_line = following - start > 3 and text[following:].lstrip("\r\n")[:1] == text[start]
    if is_one_line and error.lineno > line:
        return f"line {line}: the JSON stops before it is complete"
    if _stops_early(error):
        return f"line {error.lineno}: the JSON stops before it is complete"
    cause = error.msg.removesuffix(" at")
    return f"line {error.lineno}, column {error.colno}: it is not valid JSON ({cause}). {_WANTED}"


def _too_deep(value: object) -> bool:
    level: list[Any] = [value] if isinstance(value, _NESTED) else []
    for _ in range(MAX_DEPTH):
        inside = (each.values() if type(each) is dict else each for each in level)
        if not (level := [v for values in inside for v in values if type(v) in _NESTED]):
            return False
    return True
