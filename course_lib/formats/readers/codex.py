"""A session of Codex, from ~/.codex/sessions: Responses items, and events that give the usage."""

from functools import partial

from course_lib.formats.builder import BAD_USAGE, Builder
from course_lib.formats.responses import (
    call_of,
    is_call,
    is_message,
    is_output,
    reasoning_of,
    result_of,
)
from course_lib.formats.source import Json, Reader, Source, count, first, obj, seconds, seq, text
from course_lib.formats.transcript import Request, Transcript
from course_lib.formats.usage import tier_of
from course_lib.messages.labels import COMPACTED
from course_lib.messages.types import History
from course_lib.messages.usage import Usage

# Events repeat the items for the screen, and the others hold settings.
_NEVER_SENT = ("event_msg", "session_meta", "turn_context", "ghost_snapshot")
_SETTINGS = ("task_started", "thread_settings_applied")
# A fork begins with a copy of its parent's lines, which have their old times or the fork's own.
# So the copy has ended at the first line that comes this many seconds after all before it.
_REPLAY_GAP = 2


def recognises(source: Source) -> bool:
    kinds = {"session_meta", "response_item", "turn_context", "event_msg"}
    return "record_type" in source.keys or ("payload" in source.keys and bool(source.types & kinds))


class _Session:
    def __init__(self, source: Source) -> None:
        self.log = Builder(source, "openai-responses")
        self.model: str | None = None
        self.effort: str | None = None
        self.tier: str | None = None
        self.id = ""
        self.subagents: set[str] = set()
        self.is_fork = False
        self.replay_end: float | None = None  # While a fork repeats its parent: the latest time.
        self.total = Usage(0)
        self.turn = 0  # The model's items belong to one reply until something else happens.

    def entry(self, entry: Json) -> None:
        log, kind, payload = self.log, entry.get("type"), obj(entry.get("payload"))
        time = seconds(entry.get("timestamp"))
        if self.replay_end is not None and time is not None:
            is_replayed = time <= self.replay_end + _REPLAY_GAP
            self.replay_end = max(time, self.replay_end) if is_replayed else None
        if kind in ("session_meta", "turn_context") or payload.get("type") in _SETTINGS:
            settings = obj(payload.get("thread_settings")) or payload
            self.model = text(settings.get("model")) or self.model
            self.effort = text(first(settings, "effort", "reasoning_effort")) or self.effort
            self.tier = tier_of(settings) if "service_tier" in settings else self.tier
        self.subagents.add(text(payload.get("new_thread_id")))
        if kind == "session_meta" or (kind is None and "instructions" in entry):
            self._header(payload or entry, time)
        elif kind == "compacted":
            log.compact(_kept(payload))
            self.turn += 1
        elif kind == "event_msg" and payload.get("type") == "token_count":
            self._usage(obj(payload.get("info")), time)
        elif kind == "event_msg" and payload.get("type") == "turn_aborted":
            log.excuse()  # Codex sends "aborted" as the result.
        elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
            log.notes.append(f"turns were undone at line {log.line}, and they are still counted")
        elif kind == "response_item":
            self._item(payload)
        elif kind and "payload" not in entry:  # The earliest versions wrote bare items.
            self._item(entry)
        elif kind not in _NEVER_SENT and "record_type" not in entry:
            log.skip("an entry", entry)

    def _header(self, header: Json, time: float | None) -> None:
        prompt = first(header, "base_instructions", "instructions")
        if (said := text(obj(prompt).get("text", prompt))) and not self.log.groups:
            self.log.say("system", said)
        if self.id:  # A later header is the parent's.
            return
        self.id = text(header.get("id")) or "unnamed"
        spawn = obj(obj(obj(header.get("source")).get("subagent")).get("thread_spawn"))
        if first(header | spawn, "forked_from_id", "parent_thread_id"):
            self.is_fork, self.replay_end = True, time or seconds(header.get("timestamp")) or 0
            self.log.notes.append(
                "it is a fork or a sub-agent, so it may repeat its parent's requests. In a folder "
                "they count once"
            )

    def _item(self, item: Json) -> None:
        log = self.log
        if item.get("type") in _NEVER_SENT:
            return
        log.items.append(item)
        if is_output(item):
            log.result(item["call_id"], result_of(item)["content"])
            self.turn += 1
        elif is_message(item) and item.get("role") in ("user", "developer", "system"):
            log.say(item["role"], item.get("content"))
            self.turn += 1
        elif is_message(item):
            log.reply(self.turn)
            log.write(item.get("content"))
        elif is_call(item):
            log.reply(self.turn)
            log.call(item["call_id"], **call_of(item)["function"])
        elif item.get("type") == "reasoning":
            log.reply(self.turn)
            log.think(reasoning_of(item))
            if item.get("encrypted_content"):
                log.unread.add(log.line, "encrypted reasoning")
        else:
            log.skip("an item", item)

    def _usage(self, info: Json, time: float | None) -> None:
        """The event is sent again when nothing was used, so only a change in the total counts."""
        try:
            total, last = (
                _counts(info.get("total_token_usage")),
                _counts(info.get("last_token_usage")),
            )
        except ValueError as error:
            self.log.unread.add(self.log.line, f"{BAD_USAGE}: {error}")
            return
        if total == self.total and any(total):
            return
        added = _less(total, self.total)
        last = last if any(last) or not added else added
        request = partial(
            Request,
            time=time,
            model=self.model,
            thinking=self.effort,
            tier=self.tier,
            key=str(total),  # A request has no id, but a fork repeats its running total.
            session=None if self.replay_end is not None else self.id or str(time),
        )
        is_inherited = self.is_fork and not any(self.total)  # It counts on from its parent's total.
        if added and not is_inherited and (unlisted := _less(added, last)) and any(unlisted):
            self.log.notes.append(
                f"the total at line {self.log.line} includes {unlisted.input_tokens:,} input "
                "tokens of requests that the log does not list"
            )
            self.log.bill(partial(request, unlisted, covers=0), apart=True)
        self.log.bill(partial(request, last))
        self.total = total if any(total) else self.total
        self.turn += any(last)


def _counts(usage: object) -> Usage:
    """Input includes the cached tokens, and output includes the reasoning."""
    names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    return Usage(*(count(obj(usage), name) for name in names))


def _less(total: Usage, part: Usage) -> Usage | None:
    """None if the part is the larger, as when a resumed session counts from 0 again."""
    rest = Usage(*(a - b for a, b in zip(total, part, strict=True)))
    return rest if min(rest) >= 0 else None


def _kept(compaction: Json) -> History:
    items = map(obj, seq(compaction.get("replacement_history")))
    said = [
        seq(item.get("content")) or text(item.get("content")) for item in items if is_message(item)
    ]
    return [
        {"role": "user", "content": each}
        for each in said or [COMPACTED + text(compaction.get("message"))]
    ]


def read(source: Source) -> list[Transcript]:
    session = _Session(source)
    log = session.log
    for entry in log.walk(keep=False):
        session.entry(entry)
    if skipped := len(source.entries) - len(log.items):
        log.notes.append(f"log entries that hold no message were skipped: {skipped}")
    return [
        log.finish(
            source="codex",
            model=session.model,
            agent=session.id,
            agents_elsewhere=session.subagents - {""},
        )
    ]


READER = Reader("Codex", recognises, read)
