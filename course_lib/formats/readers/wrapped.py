"""The log of an agent that has no reader of its own, but keeps a known format's messages."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from course_lib.formats.builder import Remarks, describe
from course_lib.formats.readers.api import is_suspect
from course_lib.formats.responses import is_item
from course_lib.formats.source import Entry, Json, Source, obj
from course_lib.formats.transcript import Transcript


def _message(entry: Json) -> Json | None:
    inner = (obj(entry.get("message")), obj(entry.get("payload")), entry)
    found = next((each for each in inner if "role" in each or is_item(each)), None)
    if "role" in entry and "content" not in entry and "content" in obj(entry.get("message")):
        return {"role": entry["role"], **entry["message"]}
    if found and found is not entry and "usage" in entry:
        return {"usage": entry["usage"], **found}
    return entry if "role" in entry else found


def recognises(source: Source) -> bool:
    if not source.keys & {"message", "payload"}:
        return False
    return any((found := _message(each)) and found is not each for each in source.values)


def read(source: Source, read_source: Callable[[Source], list[Transcript]]) -> list[Transcript]:
    """Each subagent's messages make a transcript of their own."""
    threads: dict[str, list[Entry]] = defaultdict(list)
    unread = Remarks()
    for line, entry in source.entries:
        if message := _message(entry):
            thread = repr(entry.get("agentId")) if entry.get("isSidechain") else ""
            threads[thread].append((line, message))
            for key in sorted(entry.keys() - message.keys()):
                if entry[key] and is_suspect(key):
                    unread.add(line, f"the field {key[:60]!r} of an entry")
        else:
            unread.add(line, describe("an entry", entry))
    main, *others = (
        each
        for entries in threads.values()
        for each in read_source(replace(source, line=entries[0][0], entries=entries))
    )
    return [replace(main, unread=main.unread + unread.as_list()), *others]
