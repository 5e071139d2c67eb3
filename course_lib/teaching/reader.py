"""The simulated model's default behaviour: read some files, then report some facts.

It understands a task such as

    Read f01.txt to f20.txt in order, 3 at a time. Then report OWNER and DEADLINE.

where the files are a range or a list, and a fact is a line `OWNER = value` anywhere in the
request. It carries on after the last file that the request shows it reading. If a fact is out of
sight at the end, it goes through the files once more.
"""

import re
from typing import NamedTuple

from course_lib.messages.builders import assistant, tool_call
from course_lib.messages.labels import is_summary
from course_lib.messages.read import call_arguments, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.techniques.compaction import facts_in

LOST = "I cannot see a task in this request. What would you like me to do?"
MAX_FILES = 10_000
_AGAIN = "Looking again for"
_FILE = r"\b[\w/-]{1,200}\.[A-Za-z]\w{0,8}"
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


class _Task(NamedTuple):
    files: list[str]
    facts: list[str]
    width: int
    position: int  # of the message that sets it


def read_and_report(request: History) -> Message:
    task = _find_task(request)
    if task is None:
        return assistant(LOST)
    if len(task.files) > MAX_FILES:
        return assistant(f"I can read at most {MAX_FILES:,} files in one task.")
    seen = facts_in(request)
    known = [f"{name} = {seen[name]}" for name in task.facts if name in seen]
    missing = [name for name in task.facts if name not in seen]
    done, looking_again = _progress(request[task.position :], task.files)

    if done < len(task.files) and not looking_again:
        return _read(task, done, None)
    start = done if looking_again else 0
    if missing and start < len(task.files):
        return _read(task, start, "\n".join([f"{_AGAIN} {', '.join(missing)}.", *known]))
    unknown = [f"I could not find {name}." for name in missing]
    files = "the file" if len(task.files) == 1 else f"all {len(task.files)} files"
    return assistant("\n".join(known + unknown) or f"I have read {files}.")


def _read(task: _Task, start: int, text: str | None) -> Message:
    batch = enumerate(task.files[start : start + task.width], start + 1)
    return assistant(text, *(tool_call(f"c{n}", "read_file", path=path) for n, path in batch))


def _find_task(request: History) -> _Task | None:
    for position in reversed(range(len(request))):
        if request[position]["role"] != "user":
            continue
        for line in reversed(text_of(request[position]).splitlines()):
            order = re.search(rf"\bRead ({_FILE}.*?)(?:\.\s|\.?$)", line)
            if order:
                width = re.search(r"([1-9]\d*) at a time", line)
                wanted = line.partition(" report ")[2]
                facts = re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", wanted)
                return _Task(_files(order[1]), facts, int(width[1]) if width else 1, position)
    return None


def _files(phrase: str) -> list[str]:
    names = re.findall(_FILE, phrase)
    if len(names) == 2 and f"{names[0]} to {names[1]}" in phrase:
        first, last = _NUMBERED.fullmatch(names[0]), _NUMBERED.fullmatch(names[1])
        if first and last and first.group(1, 3) == last.group(1, 3):
            start, end = int(first[2]), int(last[2])
            step = 1 if start <= end else -1
            numbers = range(start, end + step, step)[: MAX_FILES + 1]
            digits = min(len(first[2]), len(last[2]))
            return [f"{first[1]}{n:0{digits}}{first[3]}" for n in numbers]
    # Progress is found by name, so a name that came twice would send the reader round in circles.
    return list(dict.fromkeys(names))


def _progress(messages: History, files: list[str]) -> tuple[int, bool]:
    """How many files lie behind the latest read in sight, and whether that was a second look."""
    for message in reversed(messages):
        text = text_of(message)
        reads = text if is_summary(message) else " ".join(map(call_arguments, calls_of(message)))
        for path in reversed(re.findall(r'"path": "([^"]+)"', reads)):
            if path in files:
                return files.index(path) + 1, text.startswith(_AGAIN)
    return 0, False
