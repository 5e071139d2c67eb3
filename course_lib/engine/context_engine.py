"""The context engine: stages, additions, and the promises that hold whatever they do."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from course_lib.engine.adding import plan_additions, with_additions
from course_lib.engine.addition import Addition
from course_lib.engine.compactor import Compactor
from course_lib.engine.draft import Draft, tokens_of
from course_lib.engine.following import catch_up
from course_lib.engine.guards import AnySummarizer
from course_lib.engine.policy import StageReport, View
from course_lib.engine.record import Record, as_sent
from course_lib.engine.room import LastRequest, make_room
from course_lib.engine.saving import Remembered, State, check_state, from_state, to_state
from course_lib.engine.stage import Stage, runs_always
from course_lib.engine.stages import ClipNewestStep, DropOldest, Summarize, default_stages
from course_lib.engine.waiting import in_a_thread
from course_lib.messages.read import copy_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import read_usage
from course_lib.messages.validation import ContextOverflowError, check_counts
from course_lib.techniques.compaction import extract_summary
from course_lib.techniques.sizes import context_tokens, whole_tokens

__all__ = ["ContextEngine", "StageReport", "View", "default_stages"]

TRIGGER, TARGET = 0.75, 0.5


class _Step(NamedTuple):
    """A finished piece of work that has not changed the engine yet."""

    view: View
    remembered: Remembered
    removed: History


class ContextEngine:
    """Turns one growing record into views that fit `max_input_tokens`.

    The view is only appended to, which keeps the provider's cache, until it fills `trigger` of the
    room that the system prompt and task leave. Then the `stages` run in order until it is down to
    `target` of that room. Last, the `additions` put their text in.

    The newest results of the tools in `protect` stay whole while there is room. `is_tool_output`
    tells which user messages are really a tool's output. `on_remove` is given the record's messages
    just before they leave the view, and `count` gives the tokens of one message. Anthropic's
    thinking blocks are dropped from the first edited message onwards, unless `keep_thinking`.

    An edit to a message that is in the view is noticed. After editing an older one, call `reset`.
    """

    def __init__(
        self,
        max_input_tokens: int = 100_000,
        *,
        summarize: AnySummarizer | None = extract_summary,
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
        # If only one of the two is given, the other moves out of its way.
        if target is None:
            target = TARGET if trigger is None else min(TARGET, trigger * TARGET / TRIGGER)
        if trigger is None:
            trigger = max(TRIGGER, (target + 1) / 2)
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
        self.max_input_tokens = max_input_tokens
        self.stages = default_stages(summarize) if stages is None else list(stages)
        self.additions = list(additions)
        self.protect, self.is_tool_output = frozenset(protect), is_tool_output
        self.trigger, self.target = trigger, target
        self.count, self.on_remove = count, on_remove
        self.keep_thinking = keep_thinking
        self._remembered: Remembered
        self.reset()

    def prepare(
        self,
        history: Sequence[Any],
        *,
        tools: Sequence[Any] | None = None,
        reserve: int = 0,
        compact: bool = False,
    ) -> View:
        """The view to send now. It leaves room for `tools`' schemas and for `reserve` tokens.

        It has valid pairing, fits, and keeps the system prompt, the user's first and latest
        messages and the newest step. Raises ContextOverflowError if those cannot be made to fit.
        `compact` forces a compaction.
        """
        record = Record(history, self.is_tool_output)
        return self._commit(self._step(record, self.additions, tools, reserve, compact))

    async def aprepare(
        self,
        history: Sequence[Any],
        *,
        tools: Sequence[Any] | None = None,
        reserve: int = 0,
        compact: bool = False,
    ) -> View:
        """As `prepare`, with an async or a plain summariser. It never blocks the event loop."""
        record, additions = Record(history, self.is_tool_output), self.additions
        step = await in_a_thread(lambda: self._step(record, additions, tools, reserve, compact))
        return self._commit(step)

    def __call__(self, history: History) -> View:
        """So that an engine is a policy for `Agent`."""
        return self.prepare(history)

    def observe(self, usage: object) -> None:
        """Learn what the estimate missed, from a `Usage`, a provider's dict or an SDK's object."""
        reported, now = read_usage(usage).input_tokens, self._remembered
        last = now.last._replace(uncounted=max(reported - now.last.estimate, 0))
        self._remembered = replace(now, last=last)

    def reset(self) -> None:
        """Forget the view and any failed summaries, for a new conversation."""
        self._remembered = Remembered(Draft(self.count))
        self._restored: State | None = None
        for stage in self.stages:
            if isinstance(stage, Summarize):
                stage.failures = 0

    def state(self) -> State:
        """What the engine remembers, as plain JSON. Save it beside the record."""
        state: State = copy_of(self._restored) or to_state(self._remembered)
        return state | {"last": list(self._remembered.last)}

    def restore(self, state: State) -> None:
        """Carry on from `state`. The same record then gives the same view, with no summary."""
        check_state(state)
        self.reset()
        self._restored = copy_of(state)  # It is matched to the record in the next `prepare`.
        self._remembered = replace(self._remembered, last=LastRequest(*state["last"]))

    @contextmanager
    def adding(self, addition: Addition) -> Iterator[None]:
        """One more addition, for the requests that are prepared inside a `with` block."""
        before, self.additions = self.additions, [*self.additions, addition]
        try:
            yield
        finally:
            self.additions = before

    def _step(
        self,
        record: Record,
        additions: list[Addition],
        tools: Sequence[Any] | None,
        reserve: int,
        compact: bool,
    ) -> _Step:
        """Catch up, make room, make the view fit, and put the additions in."""
        check_counts(reserve=reserve)
        before = self._recall(record)
        start = catch_up(before.draft, record)
        job = Compactor(start, record, self.keep_thinking)
        job.accept_provider_summary()

        schemas = context_tokens([], None, copy_of(list(tools))) if tools else 0
        plans = plan_additions(additions, job.draft, before.kept, self.max_input_tokens)
        free = self.max_input_tokens - schemas - reserve
        limit, fitting = make_room(free, job.draft, before.last, plans)

        self._fit(job, limit, before.draft.seen, compact)
        compacted = _prefix_changed(start, job.draft, before.draft.seen)

        request, added = with_additions(
            job, plans, fitting, schemas + before.last.uncounted, compacted
        )
        new = [line.message for line in start.lines if line.end > before.draft.seen]
        request = job.without_stale_thinking(request, before.sent + new)

        tokens = job.draft.tokens + added
        last = before.last._replace(estimate=tokens + schemas)
        kept = {plan.name: plan.request.kept for plan in plans}
        return _Step(
            View(list(map(as_sent, request)), tokens, job.report, compacted),
            Remembered(job.draft, request, last, kept),
            _removed(start, job.draft) if self.on_remove else [],
        )

    def _recall(self, record: Record) -> Remembered:
        if self._restored is None:
            return self._remembered
        return replace(from_state(self._restored, record, self.count), last=self._remembered.last)

    def _fit(self, job: Compactor, limit: int, seen: int, now: bool) -> None:
        start = job.draft
        job.protect(self.protect, limit, self.trigger)
        job.aim(limit, self.trigger, self.target, now=now)
        for stage in filter(runs_always, self.stages):
            job.run(stage)
        if job.draft.tokens > limit and tokens_of(job.draft.pinned()) > limit:
            job.run(ClipNewestStep())
            self._check_fit(tokens_of(job.draft.pinned()), limit)  # Before a summary is paid for.
        if job.draft.seen == seen and not now:
            job.trigger = limit  # The same record gets the same view, as long as that fits.
        job.advance([stage for stage in self.stages if not runs_always(stage)], seen)
        if job.draft.tokens > limit:
            job.run(DropOldest())
        self._check_fit(job.draft.tokens, limit)
        if job.draft is not start:
            job.report_lost(start, self.protect)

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

    def _commit(self, step: _Step) -> View:
        if self.on_remove and step.removed:
            self.on_remove(step.removed)
        self._remembered, self._restored = step.remembered, None
        return step.view


def _prefix_changed(start: Draft, after: Draft, seen: int) -> bool:
    sent = [line.message for line in start.lines if line.end <= seen]
    earlier = sent or start.messages  # The first view has only the record to differ from.
    return after is not start and after.messages[: len(earlier)] != earlier


def _removed(start: Draft, after: Draft) -> History:
    kept = {None, *(line.position for line in after.lines)}
    return [as_sent(line.original) for line in start.lines if line.position not in kept]
