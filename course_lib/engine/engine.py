"""The context engine. `ContextEngine._step` is the whole of one request, from top to bottom."""

import json
import math
from collections.abc import Callable, Collection, Coroutine, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple

from course_lib.engine.additions import Addition, Request
from course_lib.engine.budget import LastRequest
from course_lib.engine.draft import Draft, Stage, name_of
from course_lib.engine.policy import View
from course_lib.engine.stages import ClipNewestStep, DropOldest, clipped_step, default_stages
from course_lib.engine.state import (
    Json,
    Summary,
    ViewState,
    as_start,
    check_json,
    from_format_1,
    from_json,
    to_json,
)
from course_lib.engine.summarizers import TIMEOUT, AnySummarizer, in_a_thread
from course_lib.engine.sync import Cache, Entry, Record, RecordReader, as_sent
from course_lib.engine.thinking import ThinkingFilter
from course_lib.engine.validate import (
    first_request,
    group_at,
    protectable,
    protected_that_fit,
    tokens_of,
)
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import copy_of, has_provider_summary
from course_lib.messages.types import History, Message
from course_lib.messages.validation import ContextOverflowError, check_counts
from course_lib.techniques.sizes import text_tokens, whole_tokens
from course_lib.techniques.views import next_view

REQUESTS_REMEMBERED = 2_000  # Over all conversations. A forgotten one is worked out again.

# Under the engine's id, the digest of the record that this thread or task last asked it about.
_asked_about: ContextVar[dict[int, str]] = ContextVar("asked_about")


class _Plan(NamedTuple):
    """An addition, what it is told, and the tokens that it asked for."""

    addition: Addition
    request: Request
    tokens: int


class _Step(NamedTuple):
    """Finished work that has not changed the engine yet."""

    view: View
    state: ViewState
    new: list[Entry]
    removed: History


class ContextEngine:
    """Turns growing records into views that fit `max_input_tokens`.

    A view is only appended to, which keeps the provider's cache, until it fills `trigger` of the
    room that the system prompt and task leave. Then the `stages` run in order until it is down to
    `target` of that room. Last, the `additions` put their text in. One engine can serve any number
    of conversations, because a view is made only from the record that the call was given.

    The newest results of the tools in `protect` stay whole while there is room. `is_tool_output`
    tells which user messages are really a tool's output. `on_remove` is given the record's messages
    just before they leave the view, and `count` gives the tokens of one message. Anthropic's
    thinking blocks are dropped from the first edited message onwards, unless `keep_thinking`.

    >>> from course_lib import call, result, user
    >>> engine, record = ContextEngine(1_000), [user("Read every report.")]
    >>> for number in range(50):
    ...     record += [call(f"c{number}"), result(f"c{number}", "text " * 100)]
    >>> view = engine.prepare(record)
    >>> view.tokens <= 1_000, view.messages[0] == record[0], view.messages[-1] == record[-1]
    (True, True, True)
    """

    def __init__(
        self,
        max_input_tokens: int = 100_000,
        *,
        summarize: AnySummarizer | None = None,
        summary_timeout: float = TIMEOUT,
        stages: Sequence[Stage] | None = None,
        additions: Sequence[Addition] = (),
        protect: Collection[str] = ("load_skill",),
        is_tool_output: Callable[[Message], object] | None = None,
        trigger: float | None = None,
        target: float | None = None,
        count: Callable[[Message], int] = whole_tokens,
        on_remove: Callable[[History], object] | None = None,
        keep_thinking: bool = False,
    ) -> None:
        check_counts(max_input_tokens=max_input_tokens)
        trigger = 1.0 if trigger is None else trigger
        target = (
            min(default_target(max_input_tokens), trigger * 2 / 3) if target is None else target
        )
        if not 0 <= target < trigger <= 1:
            raise ValueError(f"0 <= target < trigger <= 1 must hold, got {target=} and {trigger=}")
        if isinstance(protect, str):
            raise TypeError(f"protect must be a collection of tools' names, such as [{protect!r}]")
        for addition in additions:
            if not isinstance(addition, Addition):
                raise TypeError(
                    f"{type(addition).__name__} is not an Addition, such as TaskState, Recall "
                    "or Nudge"
                )
        if stages is None:
            stages = default_stages(summarize, timeout=summary_timeout)
        self.max_input_tokens = max_input_tokens
        self.stages, self.additions = list(stages), list(additions)
        self.protect, self.is_tool_output = frozenset(protect), is_tool_output
        self.trigger, self.target = trigger, target
        self.count, self.on_remove = count, on_remove
        self.keep_thinking = keep_thinking
        self._saved_format_1: Json | None
        self.reset()

    def prepare(
        self,
        history: Sequence[Any],
        *,
        tools: Sequence[Any] | None = None,
        reserve: int = 0,
        compact: bool = False,
        also: Sequence[Addition] = (),
    ) -> View:
        """The view to send now. It leaves room for `tools`' schemas and for `reserve` tokens.

        It has valid pairing, fits, and keeps the system prompt, the user's first and latest
        messages and the newest step. Raises ContextOverflowError if those cannot be made to fit.
        `compact` forces a compaction. `also` holds more additions, for this request only.
        """
        return self._remember(self._step(history, tools, reserve, compact, also), self._new_note())

    def aprepare(
        self,
        history: Sequence[Any],
        *,
        tools: Sequence[Any] | None = None,
        reserve: int = 0,
        compact: bool = False,
        also: Sequence[Addition] = (),
    ) -> Coroutine[Any, Any, View]:
        """As `prepare`, to await. The summariser may be async. It never blocks the event loop."""
        history = history[:] if isinstance(history, list) else history  # The agent may append.
        note = self._new_note()  # Now, because the coroutine may run in another task.

        async def prepared() -> View:
            step = await in_a_thread(lambda: self._step(history, tools, reserve, compact, also))
            return self._remember(step, note)

        return prepared()

    def __call__(self, history: History) -> View:
        """So that an engine is a policy for `Agent`."""
        return self.prepare(history)

    def _step(
        self,
        history: Sequence[Any],
        tools: Sequence[Any] | None,
        reserve: int,
        compact: bool,
        also: Sequence[Addition],
    ) -> _Step:
        check_counts(reserve=reserve)

        # 1. Match the record: find the last view that was made from a start of it.
        record = self._reader.read(history)
        state = self._state_for(record)
        new, start = record.entries[state.seen :], state.view(record)
        draft = Draft(start, record, self.count, self._summaries)
        _start_at_provider_summary(draft, new)

        # 2. Set room aside for the schemas, the additions and what the estimate has missed.
        last = state.last.with_reply(new[0].message) if new else state.last
        schemas = text_tokens(json.dumps(copy_of(list(tools)), ensure_ascii=False)) if tools else 0
        plans = self._plans([*self.additions, *also], draft, state)
        fitting = self._set_limit(draft, self.max_input_tokens - schemas - reserve, last, plans)

        # 3. Run the stages.
        room = draft.limit - tokens_of(draft.pinned())
        if start_again := self._removed_too_much(state, draft, room):
            draft.replace("record", record.entries, "started again, since there is more room now")
            _start_at_provider_summary(draft, record.entries)
        self._run_stages(draft, len(new), compact)
        view = draft.entries
        sent_before = start[: len(start) - len(new)] or start  # A first view has only the record.
        compacted = view[: len(sent_before)] != sent_before

        # 4. Add: each addition puts its text into this request only.
        overhead = draft.tokens + schemas + last.uncounted
        for plan in plans.values():
            plan.request.tokens, plan.request.compacted = overhead, compacted
            _add(draft, plan, fits=any(plan is one for one in fitting))

        # 5. Drop the thinking blocks that these changes have made invalid.
        signatures = state.signatures
        if not self.keep_thinking:
            valid = self._thinking.with_new(signatures, new).valid
            request, signatures = self._thinking.filter(draft.entries, valid)
            if signatures.valid != valid and request != draft.entries:
                draft.replace("thinking", request, "dropped the thinking blocks after a change")
            draft.entries = request

        state = replace(
            state,
            digest=record.digests[-1],
            seen=len(record),
            last=LastRequest(draft.tokens + schemas, last.uncounted, last.uncounted),
            signatures=signatures,
            kept={name: plan.request.kept for name, plan in plans.items()},
        )
        if view != start or start_again:
            summary = self._summaries.latest(record, len(record))
            state = replace(
                state, start=as_start(view, record), start_end=len(record), summary=summary
            )
            state = replace(state, room=max(room, 0))
        messages = [as_sent(entry.message) for entry in draft.entries]
        return _Step(
            View(messages, draft.tokens, draft.report, compacted).made_from(state.digest),
            state,
            new,
            _removed(start, view, record) if self.on_remove else [],
        )

    def _state_for(self, record: Record) -> ViewState:
        saved = self._saved_format_1
        if saved and (state := from_format_1(saved, record, self.count)):
            self._store(state)
            self._saved_format_1 = None
        return self._states.latest(record, len(record)) or ViewState()

    def _plans(self, additions: list[Addition], draft: Draft, state: ViewState) -> dict[str, _Plan]:
        """Ask each addition how much room it needs."""
        plans = {}
        for number, addition in enumerate(additions):
            name = f"{number} {name_of(addition)}"
            turn = next((entry.position for entry in first_request(draft.entries[::-1])), None)
            question = None if turn is None else draft.record[turn]
            kept = copy_of(state.kept.get(name, {}))
            request = Request(self.max_input_tokens, question, turn, self.count, kept)
            plans[name] = _Plan(addition, request, addition.room(request))
        return plans

    def _set_limit(
        self, draft: Draft, free: int, last: LastRequest, plans: dict[str, _Plan]
    ) -> list[_Plan]:
        """Set `draft.limit`, and return the additions that there is room for."""
        needed = tokens_of(draft.pinned())
        if needed + sum(plan.tokens for plan in plans.values()) > free - last.uncounted:
            step = [entry.message for entry in group_at(draft.entries, len(draft.entries) - 1)]
            shortest = clipped_step(step, 0, self.count, self.keep_thinking)
            needed -= sum(map(self.count, step)) - sum(map(self.count, shortest))
        fitting = [plan for plan in plans.values() if plan.addition.required]
        required = sum(plan.tokens for plan in fitting)
        draft.limit = last.limit(free, needed + required) - required
        for plan in plans.values():
            if plan.addition.required:
                continue
            if plan.tokens <= max(draft.limit - needed, 0):
                fitting.append(plan)
                draft.limit -= plan.tokens
            else:
                plan.addition.left_out(plan.request, f"no room for {plan.tokens:,} tokens")
        return fitting

    def _removed_too_much(self, state: ViewState, draft: Draft, room: int) -> bool:
        """True if the last compaction had far less room than there is now, and we can mend that.

        One huge result, or one usage that was too high, must not cut the history for good.
        """
        had_less_room = state.room is not None and room > 2 * state.room + draft.limit // 50
        is_in_use = draft.limit / 2 < draft.tokens <= self.trigger * draft.limit
        return had_less_room and not is_in_use

    def _run_stages(self, draft: Draft, new: int, compact: bool) -> None:
        """Bring the draft within its limit. Its last `new` messages have not been sent before."""
        wanted = protectable(draft.entries, draft.record, self.protect)
        draft.protected = protected_that_fit(wanted, draft.pinned(), draft.limit)

        # Both shares are shares of the room that a stage can free.
        fixed = draft.fixed()
        room = max((min(draft.limit, draft.tokens) if compact else draft.limit) - fixed, 0)
        target = fixed + int(self.target * room)
        trigger = target if compact else min(fixed + int(self.trigger * room), draft.limit)
        if not new and not compact:
            trigger = draft.limit  # The same record gets the same view, as long as that fits.

        always = [stage for stage in self.stages if getattr(stage, "always", False)]
        for stage in always:
            draft.run(stage, draft.messages, target)
        if tokens_of(draft.pinned()) > draft.limit:
            draft.run(ClipNewestStep(self.keep_thinking), draft.messages, target)
            self._check_fit(tokens_of(draft.pinned()), draft.limit)  # Before a summary is paid for.

        stages = [draft.checked(stage) for stage in self.stages if stage not in always]
        messages, old = draft.messages, max(len(draft.entries) - new, 0)
        draft.follow(next_view(messages[:old], messages[old:], stages, trigger, target, draft.size))
        if draft.tokens > draft.limit:
            draft.run(DropOldest(), draft.messages, target)
        self._check_fit(draft.tokens, draft.limit)

        for what, entry, _ in wanted:
            if entry not in draft.entries:
                note = f"no room to keep {what} whole: messages[{entry.position}]"
                draft.replace("protect", draft.entries, note)

    def _check_fit(self, needed: int, limit: int) -> None:
        if needed > limit:
            raise ContextOverflowError(
                f"the system prompt, the user's first and latest messages and the newest step need "
                f"{needed:,} tokens, and there is room for {max(limit, 0):,}. Shorten one of them, "
                f"or raise max_input_tokens from {self.max_input_tokens:,}. If a tool's output "
                "comes as a user message, say so with is_tool_output.",
                needed,
                limit,
            )

    def _new_note(self) -> dict[int, str]:
        """Where the caller's thread or task will find the digest of the view that it asks for."""
        note = {id(self): self._callers_digest()}
        _asked_about.set(note)
        return note

    def _callers_digest(self) -> str:
        return _asked_about.get({}).get(id(self), self._last_digest)

    def _remember(self, step: _Step, note: dict[int, str]) -> View:
        if self.on_remove and step.removed:
            self.on_remove(step.removed)
        self._thinking.remember(step.new)
        self._store(step.state)
        note[id(self)] = step.state.digest
        return step.view

    def _store(self, state: ViewState) -> None:
        if state.summary:
            self._summaries.put(state.summary.digest, state.summary)
        self._states.put(state.digest, state)
        self._last_digest = state.digest

    def _state_of(self, view: View | None) -> ViewState:
        """With no view, we take the last one that was made in this thread or task."""
        return self._states.get(view.digest if view else self._callers_digest()) or ViewState()

    def observe(self, usage: object, view: View | None = None) -> None:
        """Learn what the estimate missed, from a `Usage`, a provider's dict or an SDK's object.

        The usage is for `view`, or else for the last view that this thread or task asked for.
        """
        state = self._state_of(view)
        self._states.put(state.digest, replace(state, last=state.last.with_usage(usage)))

    def state(self, view: View | None = None) -> Json:
        """What the engine remembers of one conversation, as JSON. `view` is as for `observe`."""
        saved: Json | None = None if view else copy_of(self._saved_format_1)
        return saved or to_json(self._state_of(view))

    def restore(self, state: Json) -> None:
        """Remember `state` too. Its record then gives the same view, with no new summary."""
        check_json(state, self.count)
        if state["format"] == 1:
            self._saved_format_1 = copy_of(state)  # It can be read only together with its record.
        else:
            self._store(from_json(copy_of(state), self.count))
            self._new_note()[id(self)] = state["digest"]

    def reset(self) -> None:
        """Forget every conversation, and any failed summaries."""
        self._reader = RecordReader(self.count, self.is_tool_output)
        self._states: Cache[ViewState] = Cache(REQUESTS_REMEMBERED)
        self._summaries: Cache[Summary] = Cache(REQUESTS_REMEMBERED)
        self._thinking = ThinkingFilter(self.count)
        self._saved_format_1 = None
        self._last_digest = ""
        for stage in self.stages:
            getattr(stage, "failures", []).clear()


def default_target(budget: int) -> float:
    """The share to compact down to. A larger budget keeps more tokens, but a smaller share.

    Each token that is kept costs as much as the one before it, and is less likely to be needed.

    >>> [round(default_target(budget), 2) for budget in (10_000, 30_000, 100_000)]
    [0.5, 0.43, 0.24]
    """
    return min(0.5, 75 / math.sqrt(max(budget, 1)))


def _start_at_provider_summary(draft: Draft, new: list[Entry]) -> None:
    """A provider reads nothing before its own compaction block, except the system prompt."""
    blocks = [entry for entry in new if has_provider_summary(entry.message)]
    if blocks and (index := draft.entries.index(blocks[-1])) > (head := draft.record.head):
        draft.replace("provider's summary", draft.entries[:head] + draft.entries[index:])


def _add(draft: Draft, plan: _Plan, fits: bool) -> None:
    """Let one addition put its text in. It is ignored if it breaks a pair or takes too much."""
    entries, notes = draft.entries, plan.request.notes
    if fits:
        given = copy_of(draft.messages)
        proposal = plan.addition.add(list(given), plan.request)
        errors = pairing_errors(proposal)
        added = draft.entries_for(given, proposal)
        if errors:
            notes.append(f"ignored, because {errors[0]}")
        elif (grown := tokens_of(added) - draft.tokens) > plan.tokens:
            notes.append(f"ignored, because it asked for {plan.tokens:,} and used {grown:,}")
        else:
            entries = added
    if notes:
        draft.replace(name_of(plan.addition), entries, "; ".join(notes))
    draft.entries = entries


def _removed(before: list[Entry], after: list[Entry], record: Record) -> History:
    """The record's messages that have left the view. One that has lost its calls has left."""
    kept = {entry.position for entry in after}
    positions = (entry.position for entry in before if entry.position not in kept)
    return [as_sent(record[position]) for position in positions if position is not None]
