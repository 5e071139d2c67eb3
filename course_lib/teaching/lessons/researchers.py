"""Ways for the simulated model to research topics (chapter 11).

The task has a line for each topic, such as `Read a.txt, b.txt. Then report OWNER, LIMIT.` Like any
behaviour, each decides from the request alone.
"""

import json
import re

from course_lib.messages.builders import assistant, tool_call, user
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.teaching.reader import LOST, read_and_report
from course_lib.techniques.compaction import facts_in

_TOPIC = re.compile(r"^(Read (.+)\. Then report (.+)\.)$", re.MULTILINE)


def read_inline(request: History) -> Message:
    """Read every topic's files in turn, and report."""
    briefs, files, wanted = _plan(request)
    if not briefs:
        return assistant(LOST)
    whole = user(f"Read {', '.join(files)}. Then report {', '.join(wanted)}.")
    return read_and_report([whole, *(m for m in request if m["role"] != "user")])


def hand_out(request: History) -> Message:
    """Ask a sub-agent about each topic in turn, and report what came back."""
    briefs, _, wanted = _plan(request)
    done = sum(message["role"] == "tool" for message in request)
    if done < len(briefs):
        return assistant(None, tool_call(f"s{done + 1}", "ask_subagent", brief=briefs[done]))
    return _report(request, wanted)


def take_notes(request: History) -> Message:
    """Note what each file says while asking for the next. Then read the notes, and report."""
    briefs, files, wanted = _plan(request)
    latest = next((calls_of(m) for m in reversed(request) if calls_of(m)), [])
    if not briefs or (latest and call_name(latest[-1]) == "read_notes"):
        return _report(request, wanted)
    calls, done = [], 0
    if latest:
        path = json.loads(call_arguments(latest[-1]))["path"]
        found = [f"{k} = {v}" for k, v in facts_in(request[-1:]).items() if k in wanted]
        note = "\n".join(f"{path}: {line}" for line in found or ["nothing needed"])
        done = files.index(path) + 1
        calls.append(tool_call(f"n{done}", "write_note", text=note))
    if done < len(files):
        return assistant(None, *calls, tool_call(f"c{done + 1}", "read_file", path=files[done]))
    return assistant(None, *calls, tool_call("all", "read_notes"))


def write_notes(request: History) -> Message:
    """Like `take_notes`, for an agent whose notes are in every request. It never asks for them."""
    if request[-1]["role"] == "tool" and not _is_reading(request):
        return _report(request, _plan(request)[2])
    reply = take_notes(request)
    calls = [call for call in calls_of(reply) if call_name(call) != "read_notes"]
    return assistant(None, *calls) if calls else reply


def _is_reading(request: History) -> bool:
    latest = next((calls_of(m) for m in reversed(request) if calls_of(m)), [])
    return "read_file" in map(call_name, latest)


def _plan(request: History) -> tuple[list[str], list[str], list[str]]:
    """The topics' lines, all their files, and all the facts that they ask for."""
    topics = _TOPIC.findall("\n".join(text_of(m) for m in request if m["role"] == "user"))
    files = dict.fromkeys(name for _, names, _ in topics for name in names.split(", "))
    wanted = [name for _, _, names in topics for name in names.split(", ")]
    return [line for line, _, _ in topics], list(files), wanted


def _report(request: History, wanted: list[str]) -> Message:
    seen = facts_in(request)
    lines = (f"{n} = {seen[n]}" if n in seen else f"I could not find {n}." for n in wanted)
    return assistant("\n".join(lines) or LOST)
