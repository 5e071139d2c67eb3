"""The requests that missed the cache, and why, as far as the file shows."""

import re
from collections.abc import Iterator
from itertools import pairwise
from os.path import commonprefix
from typing import Any, NamedTuple

from course_lib.formats.source import as_text, obj
from course_lib.inspection.conversation import MIN_CACHED, Conversation, Step, shared_messages
from course_lib.inspection.prices import Charge, in_dollars, in_units
from course_lib.inspection.series import wording
from course_lib.messages.types import INSTRUCTION_ROLES, History
from course_lib.messages.usage import Usage

_MINUTES_5, _HOUR = 300, 3_600
_CLOCK = re.compile(r"\d{1,2}:\d\d|\d{4}-\d\d-\d\d|\b1\d{9}")
_AROUND = 24
_RECORDED = {
    "clearing": "old results were cleared",
    "model": "the server says that the model changed",
    "tools": "the server says that the tools changed",
    "text": "the server says that earlier text changed",
}


class Reason(NamedTuple):
    """One word for the cause, a phrase with the evidence, and any text from the prompt."""

    cause: str
    summary: str
    quote: str = ""


class Miss(NamedTuple):
    """A request that read under half of the last prompt from the cache.

    `lost` is the part of that prompt which it paid for again. `number` counts the conversation's
    requests from 1.
    """

    step: Step
    number: int
    lost: int
    follows_user: bool
    cause: str
    summary: str
    quote: str

    @property
    def detail(self) -> str:
        return f"{self.summary}: {self.quote}" if self.quote else self.summary

    @property
    def avoidable(self) -> int:
        """`lost`, or 0 if the prompt was too short to be cached anyway."""
        return self.lost if self.lost + self.step.request.usage.cached_tokens >= MIN_CACHED else 0

    def extra(self, charge: Charge) -> float:
        """What it cost more than a hit, in the unit of the request's `charge`."""
        read, fresh = token_prices(self.step.request.usage, charge)
        return self.avoidable * (fresh - read)

    @property
    def extra_tokens(self) -> float:
        """In token units."""
        return self.extra(in_units(self.step.request))

    @property
    def extra_dollars(self) -> float | None:
        charge = in_dollars(self.step.request) if self.step.is_reported else None
        return charge and self.extra(charge)

    def as_json(self) -> dict[str, Any]:
        return {
            "request": self.number,
            "line": self.step.request.line,
            "tokens": self.lost,
            "cost": self.extra_dollars,
            "cause": self.cause,
            "detail": self.detail,
        }


def token_prices(usage: Usage, charge: Charge) -> tuple[float, float]:
    """What a request paid for a token from the cache, and on average for any other."""
    read = min(charge.per_read, charge.input / max(usage.input_tokens, 1))
    others = usage.input_tokens - usage.cached_tokens
    return read, max((charge.input - read * usage.cached_tokens) / others, read) if others else read


def misses_in(conversation: Conversation) -> Iterator[Miss]:
    lifetime = _MINUTES_5
    is_off = not any(any(s.request.usage[2:]) for s in conversation.steps if s.is_reported)
    for number, (before, step) in enumerate(pairwise(conversation.steps), 2):
        old, new = before.request.usage, step.request.usage
        if old.cache_write_tokens:
            is_long = 2 * before.request.hour_writes > old.cache_write_tokens
            lifetime = _HOUR if is_long else _MINUTES_5
        # A prompt that has become shorter cannot read more than its own length.
        possible = min(old.input_tokens, new.input_tokens)
        if before.is_reported != step.is_reported or before.request.server_work == "tools":
            continue  # The size of the last prompt is not known.
        if step.is_reported:
            is_miss = possible >= MIN_CACHED and 2 * new.cached_tokens < possible
        else:
            is_miss = conversation.is_series and 2 * step.shared < possible
        if is_miss and not step.request.purpose:  # That one is a finding as a whole.
            after_user = step.reply > 0 and conversation.history[step.reply - 1]["role"] == "user"
            reason = _reason(before, step, lifetime, is_off)
            yield Miss(step, number, possible - new.cached_tokens, after_user, *reason)


def _reason(before: Step, step: Step, lifetime: float, is_off: bool) -> Reason:
    """The first cause that fits. `lifetime` is the cache's, in seconds."""
    old, new = before.request, step.request
    if old.model and new.model and old.model != new.model:
        return Reason("model", f"the model changed from {old.model} to {new.model}")
    if old.tier != new.tier and "fast" in (old.tier, new.tier):
        return Reason("model", f"fast mode was turned {'on' if new.tier == 'fast' else 'off'}")
    if before.transcript.tools != step.transcript.tools:
        return Reason("tools", _tools(before.transcript.tools, step.transcript.tools))
    if step.compacted or new.server_work == "compaction":
        return Reason("compaction", "a compaction replaced the history")
    was, now = before.transcript.history, step.transcript.history
    is_edited = was is not now and shared_messages(was, now) < len(was)
    if is_edited and 2 * step.shared < min(before.shown, step.shown):
        return _difference(was, now)
    if old.time is not None and new.time is not None and new.time - old.time > lifetime:
        return Reason("pause", f"a pause of {(new.time - old.time) / 60:,.0f} minutes")
    if is_off:
        return Reason("off", "the cache was never used")
    if new.miss_cause:
        return Reason(new.miss_cause, _RECORDED[new.miss_cause])
    if old.thinking != new.thinking:
        change = f"from {old.thinking or 'none'} to {new.thinking or 'none'}"
        return Reason("thinking", f"the thinking setting changed {change}")
    if is_edited:  # A late change loses the whole cache if the only breakpoint was after it.
        return _difference(was, now)
    if (removed := old.usage.input_tokens - new.usage.input_tokens) > 0:
        return Reason("unknown", f"unknown, but the prompt became {removed:,} tokens shorter")
    return Reason("unknown", "unknown")


def _tools(old: list[object], new: list[object]) -> str:
    before, after = ({_name(tool): as_text(tool) for tool in tools} for tools in (old, new))
    changes = [f"{name} was added" for name in after if name not in before]
    changes += [f"{name} was removed" for name in before if name not in after]
    changes += [
        f"{name} was edited" for name in after if before.get(name, after[name]) != after[name]
    ]
    return f"the tools changed: {', '.join(changes[:3]) or 'their order is different'}"


def _name(tool: object) -> str:
    inner = obj(obj(tool).get("function") or obj(tool).get("toolSpec") or tool)
    return as_text(inner.get("name") or inner.get("type") or "a tool")


def _difference(before: History, after: History) -> Reason:
    n = shared_messages(before, after)
    old, new = (wording(each[n]) if n < len(each) else "" for each in (before, after))
    at = len(commonprefix([old, new]))
    start = max(at - _AROUND, 0)
    was, now = (text[start : at + _AROUND] for text in (old, new))
    is_prompt = n < len(after) and after[n]["role"] in INSTRUCTION_ROLES
    place = "the system prompt" if is_prompt else f"message {n}"
    times = (found.span() for found in _CLOCK.finditer(now))
    # The seconds, or a fraction of one, may come a little after what the pattern matches.
    is_clock = any(left <= at - start <= right + 10 for left, right in times)
    what = (
        f"a clock in {place}"
        if is_clock and now[at - start :][:1].isdigit()
        else f"{place} changed"
    )
    was, now = (
        "…" * (start > 0) + part + "…" * (len(whole) > at + _AROUND)
        for part, whole in ((was, old), (now, new))
    )
    return Reason("text", what, f"{was!r} became {now!r}")
