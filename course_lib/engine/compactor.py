"""One step's work on the view: running stages, and holding each to the engine's promises."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from course_lib.engine.draft import Draft, Line, tokens_of
from course_lib.engine.following import seal
from course_lib.engine.matching import lines_for, revised
from course_lib.engine.policy import StageReport
from course_lib.engine.protecting import Protected, protected_results
from course_lib.engine.record import Record
from course_lib.engine.stage import Compaction, Stage, stage_name
from course_lib.engine.thinking import without_stale_thinking
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import (
    copy_of,
    has_provider_summary,
    has_thinking,
    parts_of,
    type_of,
    without_thinking,
)
from course_lib.messages.types import History
from course_lib.messages.validation import MessageError
from course_lib.techniques.views import next_view

_SUMMARIES_KEPT = 8


@dataclass
class Compactor:
    """`draft` is the view so far. Each method replaces it, and adds a row to `report`."""

    draft: Draft
    record: Record
    keep_thinking: bool
    report: list[StageReport] = field(default_factory=list)
    limit: int = 0
    trigger: int = 0
    target: int = 0
    protected: list[Protected] = field(default_factory=list)

    def aim(self, limit: int, trigger: float, target: float, *, now: bool = False) -> None:
        """Turn the two shares into tokens. They are shares of the room that a stage can free."""
        fixed = self._fixed()
        room = max((min(limit, self.draft.tokens) if now else limit) - fixed, 0)
        self.limit, self.target = limit, fixed + int(target * room)
        self.trigger = self.target if now else fixed + int(trigger * room)

    def protect(self, tools: Collection[str], limit: int, trigger: float) -> None:
        """Keep these tools' results whole, newest first, as far as there is room."""
        candidates = protected_results(self.draft, tools)
        staying = set(self.draft.pinned()) if candidates else set()
        for one in candidates:
            room = trigger * limit if self.protected else limit
            if tokens_of(staying.union(one.group)) <= room:
                staying.update(one.group)
                self.protected.append(one)

    def report_lost(self, before: Draft, tools: Collection[str]) -> None:
        whole = set(self.draft.lines)
        for tool, result, _ in protected_results(before, tools):
            if result not in whole:
                note = f"no room to keep the result of {tool} whole: messages[{result.position}]"
                self._accept("protect", self.draft, [note])

    def advance(self, stages: Sequence[Stage], seen: int) -> None:
        """Hand the decision to `next_view`. The record's first `seen` messages are not new."""
        messages = self.draft.messages
        old = next((i for i, line in enumerate(self.draft.lines) if line.end > seen), len(messages))
        steps = [partial(self._as_step, stage) for stage in stages]
        view, new = messages[:old], messages[old:]
        self._adopt(next_view(view, new, steps, self.trigger, self.target, self._size))

    def run(self, stage: Stage) -> None:
        """Run one stage. If it breaks a promise, its output is ignored."""
        before = self.draft
        given = copy_of(before.messages)  # So that a careless stage can do no harm.
        compaction = self._briefing(given)
        messages = stage(list(given), compaction)
        if not isinstance(messages, list):
            raise TypeError(f"the stage {stage_name(stage)} must return a list of messages")
        errors = pairing_errors(messages)
        lines = lines_for(before, given, messages)
        whole = {one.result.position: one.result for one in self.protected}
        lines = [whole.get(line.position, line) for line in lines]
        if fault := errors[0] if errors else self._loss(lines):
            compaction.notes.append(f"ignored, because {fault}")
            after = before
        else:
            after = self._dated(before.keeping(lines), given, compaction)
        if len(after.lines) < len(before.lines):
            _refuse_anthropic_format(before)
        self._accept(stage_name(stage), after, compaction.notes)

    def accept_provider_summary(self) -> None:
        """A provider reads nothing before its own compaction block, except the system prompt."""
        lines, head = self.draft.lines, self.draft.instructions()
        for index in reversed(range(len(head) + 1, len(lines))):
            if has_provider_summary(lines[index].message):
                after = replace(self.draft.keeping([*head, *lines[index:]]), summaries=())
                self._accept("provider's summary", after, [])
                return

    def without_stale_thinking(self, request: History, before: History) -> History:
        """The last check: an addition, or an edit of the record, may have changed the prefix."""
        valid = request if self.keep_thinking else without_stale_thinking(request, before)
        if valid is not request and valid != request:
            thinking = [line for line in self.draft.lines if has_thinking(line.message)]
            stale = set(thinking[sum(map(has_thinking, valid)) :])
            after = self.draft.keeping(
                revised(self.draft, line, without_thinking(line.message)) if line in stale else line
                for line in self.draft.lines
            )
            self._accept("thinking", after, ["dropped the thinking blocks after a change"])
        return valid

    def _as_step(self, stage: Stage, messages: History, target: int) -> History:
        """A stage in the form that `next_view` calls."""
        self._adopt(messages)
        self.run(stage)
        return self.draft.messages

    def _adopt(self, messages: History) -> None:
        """`next_view` may be a learner's, so what it does by itself is checked like any stage."""
        if messages != self.draft.messages:

            def next_view(*_: object) -> History:
                return messages

            self.run(next_view)

    def _size(self, messages: History) -> int:
        if messages == self.draft.messages:
            return self.draft.tokens
        return sum(map(self.draft.count, messages))

    def _fixed(self) -> int:
        groups = (line for one in self.protected for line in one.group)
        return tokens_of({*self.draft.opening(), *groups})

    def _pinned(self) -> list[Line]:
        positions = {line.position for one in self.protected for line in one.group}
        return self.draft.pinned() + [x for x in self.draft.lines if x.position in positions]

    def _briefing(self, given: History) -> Compaction:
        pinned, count = set(self._pinned()), self.draft.count
        lines = dict(zip(map(id, given), self.draft.lines, strict=True))
        return Compaction(
            self.limit,
            self.target,
            self._fixed(),
            count=lambda m: lines[id(m)].tokens if id(m) in lines else count(m),
            is_pinned=lambda m: lines.get(id(m)) in pinned,
            original=lambda m: copy_of(lines[id(m)].original) if id(m) in lines else m,
            record=self.record,
        )

    def _loss(self, lines: list[Line]) -> str:
        kept = {line.position for line in lines}
        for line in self._pinned():
            if line.position not in kept:
                return f"it dropped or reworded the pinned messages[{line.position}]"
        if [x.position for x in lines[-1:]] != [x.position for x in self.draft.lines[-1:]]:
            return "it did not leave the newest step last"
        return ""

    def _dated(self, after: Draft, given: History, compaction: Compaction) -> Draft:
        """Note how much of the record each newly written message was made from."""
        ends = {id(m): line.end for m, line in zip(given, self.draft.lines, strict=True)}
        summaries = list(after.summaries)
        for summary, taken_in in compaction.summaries:
            end = max([ends.get(id(m), 0) for m in taken_in] + [s.end for s in summaries[-1:]])
            summaries.append(self._sealed(revised(after, None, summary), end))
        # Any other message may quote what stands before it, and what was removed or shortened.
        edited = (x.end for x in after.lines if x.position and x.message != x.original)
        end = max([after.removed_to, *edited])
        while end < len(self.record) and self.record[end]["role"] == "tool":
            end += 1  # After an undo the message is put at `end`, which must not part a group.

        def dated(line: Line) -> Line:
            if line.position is not None or line.seal:
                return line
            if compaction.summaries and line.message == summaries[-1].message:
                return summaries[-1]
            before = after.lines[: after.lines.index(line)]
            return self._sealed(line, max([end, *(x.end for x in before)]))

        lines = tuple(map(dated, after.lines))
        return replace(after, lines=lines, summaries=tuple(summaries[-_SUMMARIES_KEPT:]))

    def _sealed(self, line: Line, end: int) -> Line:
        return replace(line, made_from=end, seal=seal(self.record, end))

    def _accept(self, name: str, after: Draft, notes: list[str]) -> None:
        before = self.draft
        if not self.keep_thinking:
            valid = without_stale_thinking(after.messages, before.messages)
            if valid != after.messages:
                notes = [*notes, "dropped the thinking blocks that its edit made invalid"]
                after = after.keeping(map(partial(revised, after), after.lines, valid))
        sizes = (before.tokens, after.tokens, len(before.lines), len(after.lines))
        self.report.append(StageReport(name, *sizes, "; ".join(notes)))
        self.draft = after


def _refuse_anthropic_format(draft: Draft) -> None:
    """The engine cannot see the pairs in that format, so a cut might part one."""
    for line in draft.lines:
        if any(type_of(part) == "tool_result" for part in parts_of(line.message)):
            raise MessageError(
                f"messages[{line.position}] is in Anthropic's format, which cannot be cut safely. "
                "Pass from_anthropic(messages), and send to_anthropic(view.messages)."
            )
