"""Putting a transcript together as a reader walks through a file, and noting what it skips."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from course_lib.formats.source import (
    Entry,
    Json,
    Source,
    as_text,
    obj,
    seq,
    text,
)
from course_lib.formats.transcript import Breach, Compaction, Kind, Request, Transcript
from course_lib.messages.read import calls_of, is_thinking
from course_lib.messages.types import History, Message, ToolCall
from course_lib.techniques.tokens import estimate_tokens, message_tokens

BAD_USAGE = "usage that cannot be read"
REFUSED = "the server refused it"
NEVER_SENT = "calls with no result, which no request held"
_NO_SUMMARY = "the log has no usage for the request that wrote a summary"


def describe(noun: str, value: object) -> str:
    """For example "a part of type 'image'"."""
    if not isinstance(value, dict):
        return f"{noun} that is not an object"
    for key in ("type", "part_kind", "role"):
        if text(value.get(key)):
            return f"{noun} of {'role' if key == 'role' else 'type'} {value[key][:60]!r}"
    return f"{noun} with the keys {[key[:30] for key in value][:4]}"


def is_text(part: object) -> bool:
    return isinstance(part, str) or isinstance(obj(part).get("text", obj(part).get("refusal")), str)


class Remarks:
    """What a reader could not use: for each kind, the first line and how many there were."""

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}
        self._counts: Counter[str] = Counter()

    def add(self, line: int, what: str) -> None:
        self._lines.setdefault(what, line)
        self._counts[what] += 1

    def add_parts(self, line: int, content: object) -> None:
        """Add each part that is neither text nor reasoning that can be read."""
        for part in seq(content):
            if not is_text(part) and not (is_thinking(part) and "thinking" in part):
                self.add(line, describe("a part", part))

    def as_list(self) -> list[str]:
        return [
            f"line {self._lines[what]}: {what}" + (f" (and {n - 1:,} more)" if n > 1 else "")
            for what, n in self._counts.items()
        ]


@dataclass
class _Waiting:
    """A call with no result yet, and the error that it becomes if none arrives."""

    group: int
    call: ToolCall
    error: Breach
    is_excused: bool = False


@dataclass
class Builder:
    """Collects messages in the Chat format, and checks their pairing on the way.

    An API wants a call's results before any other message, which is what `strict` checks. A log
    holds them in the order that they happened, so there a result may come at any later time. A
    call with no result is an error only if it was sent to the model like that.
    """

    source: Source
    format: str
    strict: bool = False
    items: list[Any] = field(default_factory=list)
    groups: list[History] = field(default_factory=list)  # Each message, with its results.
    notes: list[str] = field(default_factory=list)
    unread: Remarks = field(default_factory=Remarks)
    undercounts: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.line = self.source.line
        self._errors: list[Breach] = []
        self._waiting: dict[str, list[_Waiting]] = {}
        self._answered: set[str] = set()
        self._replies: dict[object, int] = {}
        self._reply: int | None = None
        self._requests: dict[object, Request] = {}
        self._compactions: list[Compaction] = []
        self._cleared: dict[str, int] = {}
        self._miss_cause: str | None = None
        self._excused = 0
        self._last_billed: int | None = None

    def walk(self, entries: Iterable[Entry] | None = None, *, keep: bool = True) -> Iterator[Json]:
        """Each entry in turn. Without `keep`, the reader itself adds the messages to `items`."""
        for line, value in self.source.entries if entries is None else entries:
            self.line = line
            if keep:
                self.items.append(value)
            yield value

    def skip(self, noun: str, value: object) -> None:
        self.unread.add(self.line, describe(noun, value))

    def say(self, role: str, content: object) -> None:
        """Add a message of the user's, or a system prompt."""
        self._start({"role": role, "content": self._content(content)})

    def reply(self, key: object = None) -> None:
        """Start a reply, or go back to the one with this key. What follows is added to it."""
        if key is None or key not in self._replies:
            self._start({"role": "assistant", "content": None})
            self._replies[key] = len(self.groups) - 1
        self._reply = self._replies[key]

    def write(self, content: object) -> None:
        if parts := self._content(content):
            parts = [{"type": "text", "text": parts}] if isinstance(parts, str) else parts
            self.current["content"] = (self.current["content"] or []) + parts

    def think(self, thought: object) -> None:
        if text(thought):
            so_far = self.current.get("reasoning_content", "")
            self.current["reasoning_content"] = so_far + thought

    def call(self, call_id: object, name: object, arguments: object) -> str:
        """Add a call and return its id. One that has no id is given one."""
        calls = self.current.setdefault("tool_calls", [])
        known = as_text(call_id) or f"{text(name)}_{len(self.groups)}_{len(calls)}"
        function = {"name": text(name), "arguments": as_text(arguments)}
        calls.append({"id": known, "type": "function", "function": function})
        waiting = _Waiting(self._reply or 0, calls[-1], self._error("unanswered", known))
        self._waiting.setdefault(known, []).append(waiting)
        return known

    def result(self, call_id: object, content: object, name: object = None) -> None:
        """Add a result. One that has no id answers the first waiting call of that `name`."""
        known = as_text(call_id) or self._waiting_for(name)
        message = {"role": "tool", "tool_call_id": known, "content": self._content(content)}
        if calls := self._waiting.get(known):
            self.groups[calls.pop().group].append(message)
            self._answered.add(known)
            if not calls:
                del self._waiting[known]
        else:
            kind: Kind = "duplicate" if known in self._answered else "orphan"
            self._errors.append(self._error(kind, known))
            self.groups.append([message])

    def excuse(self, call_id: str | None = None) -> None:
        """This call, or else each call of the newest reply, was never sent without a result."""
        replies = (group[0] for group in reversed(self.groups) if group[0]["role"] == "assistant")
        newest = [call["id"] for call in calls_of(next(replies, {}))]
        for name in [call_id] if call_id else newest:
            for each in self._waiting.get(name, [])[-1:]:
                each.is_excused = True

    def bill(
        self,
        read: Callable[[], Request | list[Request]],
        key: object = None,
        *,
        apart: bool = False,
    ) -> None:
        """Enter the newest reply's usage, or usage `apart` from any reply. A key counts once."""
        place = len(self.groups) if self._reply is None else self._reply
        self._last_billed = self._last_billed if apart else max(place, self._last_billed or 0)
        try:
            requests = found if isinstance(found := read(), list) else [found]
            if any(sum(each.usage[2:]) > each.usage.input_tokens for each in requests):
                raise ValueError("more tokens are cached than were sent")
        except (TypeError, ValueError) as error:
            self.unread.add(self.line, f"{BAD_USAGE}: {error}")
            return
        key = object() if key is None else key
        for number, request in enumerate(requests):
            if not (any(request.usage) or request.cost):  # It failed at once.
                continue
            if apart or request.purpose:
                self._enter((key, number), request._replace(line=self.line))
            else:
                cause, self._miss_cause = request.miss_cause or self._miss_cause, None
                self._enter(key, request._replace(line=self.line, reply=place, miss_cause=cause))

    def _enter(self, key: object, request: Request) -> None:
        if earlier := self._requests.get(key):  # Counts grow while a reply is streamed.
            cause = earlier.miss_cause or request.miss_cause
            request = max(request, earlier, key=lambda each: sum(each.usage[:2]))
            request = request._replace(line=earlier.line, time=earlier.time, miss_cause=cause)
        self._requests[key] = request

    def bill_response(self, read: Callable[[], Request]) -> None:
        """Enter the usage of a request that held all the messages so far."""
        self._reply, self.line = None, self.source.line
        self.bill(read)

    def compact(self, kept: History, *, is_billed: bool = True) -> None:
        """From here on, the model saw `kept` in place of the conversation so far."""
        self._compactions.append(Compaction(self.line, len(self.groups), kept))
        self._reply = None
        if not is_billed and _NO_SUMMARY not in self.undercounts:
            self.undercounts.append(_NO_SUMMARY)

    def clear(self, call_ids: Iterable[object]) -> None:
        """From here on, the results of these calls were no longer sent."""
        self._miss_cause = "clearing"
        for name in call_ids:
            self._cleared.setdefault(as_text(name), len(self.groups))

    def finish(self, **fields: Any) -> Transcript:
        self._close_calls(self._was_sent)
        if self._excused:
            self.notes.append(f"{NEVER_SENT}: {self._excused}")
        if self._last_billed is not None:
            later = (group[0] for group in self.groups[self._last_billed + 1 :])
            if any(m["role"] == "assistant" and (m["content"] or calls_of(m)) for m in later):
                self.undercounts.append("the log has no usage for its last reply")
        starts = [0, *accumulate(map(len, self.groups))]
        return completed(
            self.source,
            self.format,
            self.items,
            [message for group in self.groups for message in group],
            self._errors,
            requests=[
                each if each.reply is None else each._replace(reply=starts[each.reply])
                for each in self._requests.values()
            ],
            compactions=[each._replace(at=starts[each.at]) for each in self._compactions],
            unread=self.unread.as_list(),
            notes=self.notes,
            undercounts=self.undercounts,
            cleared={name: starts[at] for name, at in self._cleared.items()},
            **fields,
        )

    @property
    def current(self) -> Message:
        """The reply that is being built."""
        if self._reply is None:
            self.reply()
        return self.groups[self._reply or 0][0]

    def _start(self, message: Message) -> None:
        if self.strict and (self._waiting or self._answered):
            self._close_calls(lambda waiting: True)
        self.groups.append([message])
        self._reply = None

    def _was_sent(self, waiting: _Waiting) -> bool:
        """True if the conversation went on with this call in it."""
        after = bisect_right(self._compactions, waiting.group, key=lambda each: each.at)
        for compaction in self._compactions[after : after + 1]:
            if not any(waiting.call in calls_of(message) for message in compaction.kept):
                later = range(waiting.group + 1, compaction.at)
                return any(self.groups[n][0]["role"] == "assistant" for n in later)
        return self.source.is_request or waiting.group < len(self.groups) - 1

    def _close_calls(self, was_sent: Callable[[_Waiting], bool]) -> None:
        for each in (each for calls in self._waiting.values() for each in calls):
            if each.is_excused or not was_sent(each):
                self._excused += 1
            else:
                self._errors.append(each.error)
        self._waiting.clear()
        self._answered.clear()

    def _waiting_for(self, name: object) -> str:
        calls = (each.call for calls in self._waiting.values() for each in calls)
        return str(next((c["id"] for c in calls if c["function"]["name"] == name), text(name)))

    def _error(self, kind: Kind, call_id: str) -> Breach:
        return Breach(max(len(self.items) - 1, 0), kind, call_id, self.line, self.source.name)

    def _content(self, content: object) -> str | list[Any]:
        if not isinstance(content, list):
            return as_text(content)
        self.unread.add_parts(self.line, content)
        return content


def completed(
    source: Source,
    form: str,
    items: list[Any],
    history: History,
    errors: list[Breach],
    /,
    *,
    requests: list[Request],
    notes: list[str],
    **fields: Any,
) -> Transcript:
    """The last step of every reader: add the estimates, and what the request and response say."""
    tools = fields.pop("tools", None) or source.body.get("tools") or source.body.get("functions")
    is_declined = source.response.get("stop_reason") == "refusal" and not requests
    if refusal := source.response.get("error") or (is_declined and "this is not billed"):
        notes = [*notes, f"{REFUSED}: {obj(refusal).get('message', refusal)}"]
    elif source.response and not (requests or source.response.get("usage")):
        notes = [*notes, "its response gives no usage"]
    sizes = list(map(message_tokens, history))
    last = next((each for each in reversed(requests) if each.reply is not None), None)
    found = Transcript(
        form,
        source.line,
        items,
        history,
        sorted(errors, key=lambda error: error.position),
        estimated_tokens=sum(sizes),
        tool_tokens=estimate_tokens(as_text(tools)) if tools else 0,
        usage=last.usage if last else None,
        usage_estimate=sum(sizes[: last.reply]) if last else 0,
        notes=notes,
        requests=requests,
        tools=tools if isinstance(tools, list) else [tools] if tools else [],
        **{"source": form, "model": source.model, **fields},
    )
    vars(found)["sizes"] = sizes  # So that they are not measured again.
    return found
