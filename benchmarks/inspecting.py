"""Time and memory of `course inspect` on generated logs, up to its limit of 50 MB.

uv run python benchmarks/inspecting.py [MEGABYTES ...]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from course_lib import assistant, result, system, to_anthropic, tool_call, user

Entries = Iterator[dict[str, Any]]
CHANCE = random.Random(0)


def code(lines: int) -> str:
    numbers = (CHANCE.randrange(3_000) for _ in range(lines))
    return "\n".join(f"    value_{n} = read_setting('src/part_{n % 97}.py')  # ✓" for n in numbers)


def chinese(lines: int) -> str:
    return "\n".join("".join(CHANCE.choices(_HANZI, k=20)) for _ in range(lines))


_HANZI = [chr(0x4E00 + n) for n in range(3_000)]


def claude_code(text: Callable[[int], str], lines: int) -> Entries:
    """Priced from the list, with a compaction every 100 requests."""
    for n in count():
        if n % 100 == 0:
            yield {"type": "system", "subtype": "compact_boundary"}
            yield {"type": "user", "sessionId": "s", "message": user(text(5))}
        read = 20_000 + n % 100 * 15 * lines
        usage = {"input_tokens": 5, "cache_creation_input_tokens": 15 * lines, "output_tokens": 90}
        usage["cache_read_input_tokens" if n % 100 else "cache_creation_input_tokens"] = read
        use = {
            "type": "tool_use",
            "id": f"t{n}",
            "name": "Read",
            "input": {"path": f"src/part_{n % 97}.py"},
        }
        reply = assistant(None) | {"id": f"m{n}", "model": "claude-sonnet-4-5", "usage": usage}
        yield {
            "type": "assistant",
            "timestamp": 1.76e9 + 9 * n,
            "message": reply | {"content": [use]},
        }
        answer = {"type": "tool_result", "tool_use_id": f"t{n}", "content": text(lines)}
        yield {"type": "user", "message": {"role": "user", "content": [answer]}}


def requests() -> Entries:
    """Each line holds the whole conversation so far, and its system prompt has a clock."""
    history = [user("Go.")]
    for n in count():
        yield {"messages": [system(f"It is {n // 60}:{n % 60:02}."), *history]}
        history += [assistant(None, tool_call(f"c{n}", path=f"{n}.py")), result(f"c{n}", code(9))]


def exchanges() -> Entries:
    """The same in Anthropic's format, with each response's usage."""
    for n, request in enumerate(requests()):
        prompt, messages = to_anthropic(request["messages"])
        body = {"model": "claude-sonnet-4-5", "system": prompt, "messages": messages}
        yield {"request": body, "response": {"usage": {"input_tokens": 2_000 + 150 * n}}}


def codex() -> Entries:
    total: Counter[str] = Counter()
    for n in count(1):
        size = 20_000 + n % 100 * 300
        last = {"input_tokens": size, "cached_input_tokens": size - 300, "output_tokens": 90}
        total.update(last)
        call = {"type": "function_call", "call_id": f"c{n}", "name": "shell", "arguments": "{}"}
        output = {"type": "function_call_output", "call_id": f"c{n}", "output": code(20)}
        info = {"last_token_usage": last, "total_token_usage": total}
        for kind, payload in (
            ("turn_context", {"model": "gpt-5"}),
            ("response_item", call),
            ("response_item", output),
            ("event_msg", {"type": "token_count", "info": info}),
        ):
            yield {"type": kind, "timestamp": 1.76e9 + 9 * n, "payload": payload}


def short_runs() -> Entries:
    for n in count():
        steps = [
            (assistant(None, tool_call(f"c{n}_{k}")), result(f"c{n}_{k}", code(9)))
            for k in range(9)
        ]
        yield {"messages": [user(f"Task {n}."), *(message for step in steps for message in step)]}


LOGS: dict[str, Callable[[], Entries]] = {
    "Claude Code, source code": lambda: claude_code(code, 60),
    "Claude Code, Chinese": lambda: claude_code(chinese, 60),
    "Claude Code, short results": lambda: claude_code(code, 10),
    "one request a line": requests,
    "many short runs": short_runs,
    "one Anthropic exchange a line": exchanges,
    "Codex": codex,
}


def write(path: Path, entries: Entries, size: float) -> None:
    with path.open("wb") as file:
        for entry in entries:
            line = json.dumps(entry, ensure_ascii=False).encode() + b"\n"
            if file.tell() + len(line) > size:
                return
            file.write(line)


def measure(path: Path) -> tuple[float, float, float]:
    """Seconds on the clock and on the processor, and the peak memory in MB. For Linux."""
    command = [str(Path(sys.executable).with_name("course")), "inspect", str(path)]
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen([*command, "--html", f"{path}.html"], stdout=quiet, stderr=quiet)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"course inspect failed, with the status {status}")
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1_000


def main() -> None:
    print("| Log | Size | Time | Processor time | Peak memory |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, entries in LOGS.items():
            for megabytes in map(float, sys.argv[1:] or (3, 12.5, 50)):
                write(path := Path(folder, "log.jsonl"), entries(), megabytes * 1e6)
                clock, processor, memory = measure(path)
                times = f"{clock:.1f} s | {processor:.1f} s"
                print(f"| {name} | {megabytes:g} MB | {times} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
