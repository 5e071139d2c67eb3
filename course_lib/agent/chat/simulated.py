"""What the simulated model does in `course chat`. It matches a few phrases, and nothing more."""

import re

from course_lib.messages.builders import assistant, tool_call, user
from course_lib.messages.labels import is_request, is_summary
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.teaching.reader import read_and_report
from course_lib.techniques.truncation import clip_middle

INTRODUCTION = """\
I am a simulated model, not a language model. I understand only these:
  list files [in FOLDER]
  read FILE [FILE ...]             (put a name with spaces in quotes)
  search FILE for TEXT
  Read a.txt, b.txt. Then report OWNER.      (finds lines like OWNER = value)
  Read f01.txt to f20.txt, 3 at a time. Then report OWNER and DEADLINE."""
_LINES_QUOTED = {"read_file": 8, "list_files": 60, "search_file": 60}
_NAME = r""""[^"]+"|'[^']+'|[^\s,]+"""


def follow_commands(request: History) -> Message:
    """Act on the user's latest message, or quote the results if that has been done."""
    asked = [i for i, m in enumerate(request) if is_request(m)]
    if not asked:
        return assistant(INTRODUCTION)
    line, since = text_of(request[asked[-1]]).strip(), request[asked[-1] + 1 :]
    line = re.sub(r"^please,? ", "", line, flags=re.I)
    results = [message for message in since if message["role"] == "tool"]

    if re.match(r"read \S+\.\w.*( report | to \S+\.\w| at a time)", line, re.I):
        # A summary may quote earlier tasks, and the reader takes the last one that it sees.
        earlier = request[: asked[-1]] + [m for m in since if is_summary(m)]
        task = user("Read" + line[4:])
        reply = read_and_report([*earlier, task, *(m for m in since if not is_summary(m))])
        errors = dict.fromkeys(text for text in map(text_of, results) if text.startswith("Error:"))
        if errors and "tool_calls" not in reply:
            return assistant("\n".join([*errors, *_findings(text_of(reply))]))
        return reply

    orders = _orders(line)
    if not orders:
        return assistant(INTRODUCTION)
    if not results:
        calls: list[ToolCall] = [
            tool_call(f"c{n}", name, **arguments) for n, (name, arguments) in enumerate(orders, 1)
        ]
        return assistant(None, *calls)
    quotes = (
        _quote(name, arguments["path"], text_of(message))
        for (name, arguments), message in zip(orders, results, strict=False)
    )
    return assistant("\n\n".join(quotes))


def _findings(answer: str) -> list[str]:
    """The reader's answer, less its claim to have read files of which some gave an error."""
    return [] if answer.startswith("I have read") else [answer]


def _orders(line: str) -> list[tuple[str, dict[str, str]]]:
    """The tools that a line asks for, each with its arguments."""
    if found := re.fullmatch(r"(?:list|ls)(?: the)?(?: files)?(?: in)?(?: (.+))?\.?", line, re.I):
        return [("list_files", {"path": _bare(found[1] or ".")})]
    if found := re.fullmatch(rf"search (?:in )?({_NAME}) for (.+)", line, re.I):
        return [("search_file", {"path": _bare(found[1]), "text": _unquoted(found[2])})]
    if found := re.fullmatch(r"read (?:the )?(?:files? )?(.+)", line, re.I):
        names = [_bare(name) for name in re.findall(_NAME, found[1]) if name != "and"]
        return [("read_file", {"path": name}) for name in dict.fromkeys(names)]
    return []


def _bare(name: str) -> str:
    """Without quotes, or the full stop that ends a sentence."""
    return _unquoted(re.sub(r"(?<=[^./])\.$", "", name))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'" else text


def _quote(tool: str, path: str, text: str) -> str:
    if text.startswith("Error:"):
        return clip_middle(text, 500)
    lines, most = text.splitlines(), _LINES_QUOTED[tool]
    shown = [clip_middle(line, 200).replace("\n", " ") for line in lines[:most]] or ["(empty)"]
    if len(lines) > most:
        shown.append(f"… and {len(lines) - most:,} more lines in my view.")
    return "\n  ".join([f"{path}:", *shown])
