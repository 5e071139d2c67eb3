"""Made-up sessions, written one step at a time, for tests of the bill and the findings."""

import json
from itertools import count

from course_lib import read_transcripts, user
from course_lib.inspection import Report
from tests.support import write
from tests.transcripts.test_reading import lines

START = 1_772_000_000  # In February 2026.
SONNET = "claude-sonnet-4-5"  # Dollars for a million: 3 input, 0.3 read, 3.75 written, 15 output.


def usage(plain=0, read=0, written=0, output=50, **more):
    counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return {"input_tokens": plain, "output_tokens": output, **counts, **more}


class Claude:
    """A session of Claude Code. Each entry follows the one before it by a few seconds."""

    def __init__(self, name="s", **fields):
        self.name, self.fields, self.entries, self.numbers = name, fields, [], count()

    def add(self, **entry):
        number = next(self.numbers)
        parent = self.entries[-1]["uuid"] if self.entries else None
        about = {"uuid": f"{self.name}{number}", "parentUuid": parent, "sessionId": self.name}
        self.entries.append(about | {"timestamp": START + 3 * number} | self.fields | entry)
        return self

    def says(self, content="Go on.", **entry):
        return self.add(type="user", message=user(content), **entry)

    def replies(self, billed, *calls, model=SONNET, **message):
        """Each call is an id, or an id with a tool's name and its arguments."""
        named = [
            (each, "Read", {"file_path": "a.py"}) if type(each) is str else each for each in calls
        ]
        blocks = [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in named]
        about = {"role": "assistant", "id": f"msg_{self.name}{len(self.entries)}", "model": model}
        content = blocks or [{"type": "text", "text": "Done."}]
        return self.add(
            type="assistant", message=about | {"content": content, "usage": billed} | message
        )

    def gets(self, call_id, text="ok", **entry):
        return self.says(
            [{"type": "tool_result", "tool_use_id": call_id, "content": text}], **entry
        )

    def compacts(self):
        return self.add(type="system", subtype="compact_boundary", parentUuid=None).says("Summary.")


def codex(name, sizes, parent=None, replayed=(), replay_time=START + 600, before=0):
    """A session with a request of each size, which comes after those `replayed` from a parent."""
    start = START + 600 * bool(parent)
    header = {"id": name, **(parent or {})}
    entries = [{"type": "session_meta", "timestamp": start, "payload": header}]
    for number, size in enumerate([*replayed, *sizes], 1):
        before += size
        info = {
            "total_token_usage": {"input_tokens": before},
            "last_token_usage": {"input_tokens": size},
        }
        time = replay_time if number <= len(replayed) else start + 9 * number
        entries += [
            {"type": kind, "timestamp": time, "payload": payload}
            for kind, payload in (
                ("turn_context", {"model": "gpt-5"}),
                ("response_item", user("Next.")),
                ("event_msg", {"type": "token_count", "info": info}),
            )
        ]
    return entries


def exchange(billed, model=SONNET, body=None, **response):
    request = {"model": model, "messages": [user("Hi")], **(body or {})}
    return {"request": request, "response": {"usage": billed, "created": START, **response}}


def save(path, log):
    log = getattr(log, "entries", log)
    return write(
        path,
        lines(log)
        if isinstance(log, list)
        else log
        if isinstance(log, str | bytes)
        else json.dumps(log),
    )


def report(tmp_path, log):
    """Of a `Claude`, a list of lines, one JSON object, or a file's content."""
    return Report(read_transcripts(save(tmp_path / "log.jsonl", log)))
