"""A trace, and the files that hold traces. docs/measuring-loss.md gives the format."""

import json
import lzma
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TextIO

from course_lib.accounting.traces.to_text import Entry, MessageBuilder, Table
from course_lib.formats.transcript import Request
from course_lib.messages.types import ROLES, History
from course_lib.messages.usage import Usage
from course_lib.text_files import open_text, write_atomically

FORMAT = 1
DATA = Path(__file__).parent.parent / "data"
SHIPPED = ("coding-runs", "coding", "claude-code", "airline")
NUMBERED = ("model", "thinking")  # The fields of a Request that are text.


@dataclass(frozen=True)
class Trace:
    """Tables of numbers. A message holds lines, a line holds names, and a name has parts."""

    parts: Table = field(repr=False)
    names: Table = field(repr=False)
    lines: Table = field(repr=False)
    messages: list[Entry] = field(repr=False)
    reported: list[Entry] = field(repr=False)

    def __repr__(self) -> str:
        sizes = (f"{len(getattr(self, name)):,} {name}" for name in ("messages", "lines", "names"))
        return f"<Trace of {', '.join(sizes)}>"

    @property
    def requests(self) -> list[Request]:
        """What the provider reported. Models and thinking settings have numbers for names."""
        requests = []
        for entry in self.reported:
            named: Entry = {key: f"{key} {entry[key]}" for key in NUMBERED if key in entry}
            named["usage"] = Usage(*entry["usage"])
            requests.append(Request(**entry | named))
        return requests

    @property
    def times(self) -> list[float] | None:
        """Each reply's time in seconds, for `replay`. None unless the run recorded them all."""
        known = {entry.get("reply"): entry["time"] for entry in self.reported if "time" in entry}
        replies = [at for at, m in enumerate(self.messages) if ROLES[m["role"]] == "assistant"]
        return [known[at] for at in replies] if known.keys() >= set(replies) else None

    def history(self, seed: int | str = 0) -> History:
        """A run with the same sizes and the same pattern of reuse. `seed` chooses its words."""
        try:
            builder = MessageBuilder(self.parts, self.names, self.lines, seed)
            return list(map(builder.message, self.messages))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"the trace is damaged: its tables do not fit ({error!r})") from error


def load_traces(name: str, only: Sequence[int] | None = None) -> list[Trace]:
    """The course's traces of real runs. accounting/data/README.md has the credits.

    "coding-runs" is 26 runs of a coding agent, and "airline" is 30 short runs. "coding" and
    "claude-code" are one run each, with times and usage. `only` picks runs by number, from 0.
    """
    if name not in SHIPPED:
        raise ValueError(f"there are no traces called {name!r}; choose from {', '.join(SHIPPED)}")
    return read_traces(DATA / f"{name}.trace.jsonl.xz", only)


def write_traces(path: Path | str, traces: Iterable[Trace]) -> None:
    """One JSON object a line. The file is compressed if its name ends in `.xz`."""
    lines = (json.dumps({"trace": FORMAT, **vars(t)}, separators=(",", ":")) + "\n" for t in traces)
    path, data = Path(path), "".join(lines).encode()
    write_atomically(path, lzma.compress(data) if path.suffix == ".xz" else data)


def read_traces(path: Path | str, only: Sequence[int] | None = None) -> list[Trace]:
    """The traces in a file that `write_traces` wrote. `only` picks runs by number, from 0."""
    path = Path(path)
    try:
        with _open(path) as file:
            lines = [
                (f"line {n} of {path}", line) for n, line in enumerate(file, 1) if line.strip()
            ]
    except (lzma.LZMAError, EOFError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not lines:
        raise ValueError(f"{path} holds no traces")
    numbers = range(len(lines))
    if strays := [number for number in only or () if number not in numbers]:
        raise ValueError(f"there is no run {strays[0]!r}: {path.name} has runs 0 to {numbers[-1]}")
    picked = lines if only is None else [lines[number] for number in only]
    return [_parse(f"line {n} of {path}", line) for n, line in picked]


def holds_traces(path: Path) -> bool:
    """True if the file starts as a file of traces does, and not as an agent's log."""
    with _open(path) as file:
        return file.read(100).lstrip().startswith('{"trace"')


def _open(path: Path) -> TextIO:
    return lzma.open(path, "rt", encoding="utf-8") if path.suffix == ".xz" else open_text(path)


def _parse(place: str, line: str) -> Trace:
    try:
        found = json.loads(line)
    except ValueError as error:
        raise ValueError(f"{place} is not a trace, or is damaged: {error}") from None
    if not isinstance(found, dict) or "trace" not in found:
        raise ValueError(f'{place} is not a trace: it has no format number under "trace"')
    if found["trace"] != FORMAT:
        raise ValueError(
            f"{place} is a trace of format {found['trace']!r}, and this version of the course "
            f"reads format {FORMAT}. Upgrade the course."
        )
    tables = [table.name for table in fields(Trace)]
    if absent := [name for name in tables if not isinstance(found.get(name), list)]:
        raise ValueError(f"{place} is a damaged trace: it has no list of {absent[0]}")
    return Trace(*(found[name] for name in tables))
