"""A build log far larger than any window, and a simulated model that looks in it (chapter 02)."""

import re

from course_lib.agent.loop import Agent
from course_lib.agent.tools import ToolRegistry
from course_lib.messages.builders import assistant, tool_call
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message
from course_lib.teaching.simulated import SimulatedModel

_ERROR = "ERROR link failed: undefined symbol parse_options\n"
_ERROR_LINE = re.compile(r"\bERROR .*(?=\n|\Z)")
_NOTICE = re.compile(r"characters cut|call again with offset")


def build_log(lines: int = 300_000, error_line: int | None = None) -> str:
    """Lines of 50 characters, one of which reports an error: by default the last."""
    error_line = lines if error_line is None else error_line
    if not 1 <= error_line <= lines <= 999_999:
        raise ValueError(f"need 1 <= error_line <= lines <= 999,999, got {error_line=}, {lines=}")
    log = [f"INFO  step {n:06} compiled src/unit_{n:06}.c - ok\n" for n in range(1, lines + 1)]
    log[error_line - 1] = _ERROR
    return "".join(log)


def find_the_error(request: History) -> Message:
    """Read build.log and quote its error. If a notice says that text is missing, search for it."""
    call_id = f"c{len(request)}"
    if request[-1]["role"] != "tool":
        return assistant(None, tool_call(call_id, "read_file", path="build.log"))
    seen = text_of(request[-1])
    if error := _ERROR_LINE.search(seen):
        return assistant(error[0])
    if _NOTICE.search(seen):
        return assistant(None, tool_call(call_id, "search_file", path="build.log", text="ERROR"))
    if seen.startswith("Error:"):
        return assistant(f"I could not check the log. {seen}")
    return assistant("I see no error in the log.")


def log_agent(tools: ToolRegistry, window: int = 128_000) -> Agent:
    """An agent that behaves as `find_the_error`, with the tools that it is given."""
    model = SimulatedModel(window, find_the_error)
    return Agent(model, tools, "You help to mend broken builds.")
