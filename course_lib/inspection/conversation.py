"""One conversation as a list of requests, whether the file is a log, a series or one history."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from course_lib.formats import Compaction, Request, Transcript
from course_lib.inspection.series import group_requests, is_exchange, replies_in, wording
from course_lib.messages.types import INSTRUCTION_ROLES, History
from course_lib.messages.usage import Usage
from course_lib.techniques.tokens import message_tokens

MIN_CACHED = 1_024  # Providers do not cache a shorter prompt.


class Step(NamedTuple):
    """A request, with what the file shows of it.

    `reply` is a place in the conversation's history, and `shown` estimates the messages that were
    sent. `shared` is how many of those tokens the last request began with too. If the file
    reports no usage, `request` holds what an ideal cache would have reported.
    """

    transcript: Transcript
    request: Request
    reply: int
    shown: int
    shared: int
    is_reported: bool
    compacted: bool = False

    @property
    def is_measured(self) -> bool:
        """True if the reported input is the size of the messages that were sent."""
        return self.is_reported and not self.request.server_work


@dataclass(frozen=True)
class Conversation:
    """`history` holds each message once, and `sizes` their estimates.

    `removed` says, for the place of a message that was cleared or trimmed, from which place on the
    requests no longer held it.
    """

    transcripts: list[Transcript]
    history: History
    sizes: list[int]
    steps: list[Step]
    compactions: list[Compaction]
    removed: dict[int, int]

    @property
    def is_series(self) -> bool:
        return len(self.transcripts) > 1

    @cached_property
    def calibration(self) -> tuple[float, float]:
        """The `hidden` and `scale` for which reported sizes are about hidden + scale * shown.

        They fit the first request and the total. `hidden` is what the messages do not show.
        """
        pairs = [(s.shown, s.request.usage.input_tokens) for s in self.steps if s.is_measured]
        if not pairs:
            return 0.0, 1.0
        shown, reported = (sum(column) / len(pairs) for column in zip(*pairs, strict=True))
        growth = shown - pairs[0][0]
        scale = (reported - pairs[0][1]) / growth if growth >= 500 else 1.0
        # No tokenizer is further than this from the estimate, and nothing hidden is below 0.
        scale = min(max(scale, 0.5), 2.0, reported / shown if shown and reported else 2.0)
        return max(reported - scale * shown, 0.0), scale

    @cached_property
    def visible_overhead(self) -> float:
        """The size of the system prompt and the tool definitions, as far as the file has them."""
        return min(
            self.calibration[1] * _prompt_size(each) + each.tool_tokens * bool(each.requests)
            for each in self.transcripts
        )

    @cached_property
    def overhead(self) -> float:
        """The tokens that every request begins with. It is never more than the smallest request.

        A saved request shows all that its sender can change. A log often leaves the prompt out,
        and then we take what the first request, or one after a compaction, held besides messages.
        """
        smallest = min((step.request.usage.input_tokens for step in self.steps), default=0)
        measured = [step for step in self.steps if step.is_measured]
        if is_exchange(self.transcripts[0]) or self.is_series or not measured:
            return min(self.visible_overhead, smallest)
        prompt, bounds = _prompt_size(self.transcripts[0]), [float(smallest)]
        for step in measured:
            is_start = step is measured[0] or step.compacted
            # Later on the estimate's error adds up, so only half of it is certain.
            scale = self.calibration[1] if is_start else 0.5
            if (
                rest := step.request.usage.input_tokens - scale * (step.shown - prompt)
            ) > 0 or is_start:
                bounds.append(max(rest, 0))
        return min(bounds)

    def window(self, step: Step) -> tuple[History, list[int]]:
        """The messages that the model saw in this request, and their sizes."""
        history, sizes, end = self.history, self.sizes, step.reply
        compactions = self.compactions
        if self.is_series:
            history, sizes = step.transcript.history, step.transcript.sizes
            end, compactions = len(history), step.transcript.compactions
        else:
            sizes = [0 if self.removed.get(n, end + 1) <= end else k for n, k in enumerate(sizes)]
        if not (last := next((c for c in reversed(compactions) if c.at <= end), None)):
            return history[:end], sizes[:end]
        head = min(prompt_length(history), last.at)
        return (
            history[:head] + last.kept + history[last.at : end],
            [*sizes[:head], *map(message_tokens, last.kept), *sizes[last.at : end]],
        )


def prompt_length(history: History) -> int:
    """How many messages the system prompt takes."""
    roles = (message["role"] for message in history)
    return next((n for n, role in enumerate(roles) if role not in INSTRUCTION_ROLES), len(history))


def _prompt_size(transcript: Transcript) -> int:
    return sum(transcript.sizes[: prompt_length(transcript.history)])


def conversations(transcripts: Sequence[Transcript]) -> list[Conversation]:
    groups = group_requests(transcripts)
    return list(map(_series, groups) if groups else map(_log, transcripts))


def shared_messages(before: History, after: History) -> int:
    """How many messages both begin with."""
    for n, (old, new) in enumerate(zip(before, after, strict=False)):
        if old != new and (old["role"], wording(old)) != (new["role"], wording(new)):
            return n
    return min(len(before), len(after))


def _ideal(line: int, shown: int, shared: int) -> Request:
    read = shared if shared >= MIN_CACHED else 0
    return Request(Usage(shown, 0, read, shown - read if shown >= MIN_CACHED else 0), line)


def _log(transcript: Transcript) -> Conversation:
    history, compactions = transcript.history, transcript.compactions
    before = [0, *accumulate(transcript.sizes)]
    head = before[prompt_length(history)]
    starts = [each.at for each in compactions]
    # For each stretch between compactions: what to add to the tokens before a place.
    offsets = [0] + [
        min(head, before[each.at]) + sum(map(message_tokens, each.kept)) - before[each.at]
        for each in compactions
    ]
    reported: list[tuple[int, Request | None]] = [
        (r.reply, r) for r in transcript.requests if r.reply is not None
    ]
    ending = [len(history)] if history and history[-1]["role"] != "assistant" else []
    simulated = [] if transcript.copies else replies_in(history) + ending
    places = reported or [(n, None) for n in simulated]
    removed = {
        place: at
        for place, message in enumerate(history if transcript.cleared else ())
        if place < (at := transcript.cleared.get(message.get("tool_call_id", ""), 0))
    }
    waiting = sorted(removed, key=removed.__getitem__, reverse=True)
    steps: list[Step] = []
    stretch = 0
    for reply, request in places:
        reply = min(reply, len(history))
        earlier, stretch = stretch, bisect_right(starts, reply)
        while waiting and removed[waiting[-1]] <= reply:
            place = waiting.pop()
            offsets[bisect_right(starts, place)] -= transcript.sizes[place]
        shown = before[reply] + offsets[stretch]
        shared = 0 if not steps else head if stretch != earlier else min(steps[-1].shown, shown)
        billed = request or _ideal(transcript.line, shown, shared)
        step = Step(transcript, billed, reply, shown, shared, bool(request), stretch != earlier)
        steps.append(step)
    return Conversation([transcript], history, transcript.sizes, steps, compactions, removed)


def _series(requests: list[Transcript]) -> Conversation:
    """Each request adds to the history what the one before it did not hold."""
    history, sizes = list(requests[0].history), list(requests[0].sizes)
    steps = [_sent(requests[0], None, len(history))]
    compactions = list(requests[0].compactions)
    removed: dict[int, int] = {}
    held = dict(enumerate(_marks(requests[0])))  # By place, the messages of the latest request.
    for earlier, request in pairwise(requests):
        new = _first_new(earlier.history, request.history)
        step = _sent(request, earlier, len(history) + len(request.history) - new)
        if step.compacted:
            compactions.append(Compaction(request.line, len(history), []))
        marks = _marks(request)
        present = set(marks)
        for place in [place for place, mark in held.items() if mark not in present]:
            removed[place] = step.reply
            del held[place]
        held.update(enumerate(marks[new:], len(history)))
        history += request.history[new:]
        sizes += request.sizes[new:]
        steps.append(step)
    return Conversation(requests, history, sizes, steps, compactions, removed)


def _marks(request: Transcript) -> list[tuple[object, ...]]:
    """For each message, enough to see whether a later request still holds it whole."""
    pairs = zip(request.history, request.sizes, strict=True)
    return [(message["role"], message.get("tool_call_id"), size) for message, size in pairs]


def _first_new(before: History, after: History) -> int:
    """The place of the first reply that the earlier request did not have."""
    old = replies_in(before)
    if not (new := replies_in(after)):
        return len(after)
    if not old:
        return new[0]
    last = wording(before[old[-1]])
    if len(new) > len(old) and wording(after[new[len(old) - 1]]) == last:
        return new[len(old)]
    for n, following in zip(reversed(new), [len(after), *reversed(new)], strict=False):
        if wording(after[n]) == last:
            return following
    return new[0]


def _sent(transcript: Transcript, earlier: Transcript | None, reply: int) -> Step:
    sizes, shared = transcript.sizes, 0
    if earlier and (earlier.tools, earlier.model) == (transcript.tools, transcript.model):
        shared = sum(sizes[: shared_messages(earlier.history, transcript.history)])
    shown = sum(sizes)
    compacted = bool(earlier and len(transcript.compactions) > len(earlier.compactions))
    if transcript.compactions:  # The provider reads on from its newest summary.
        head, at = prompt_length(transcript.history), transcript.compactions[-1].at
        skipped = sum(sizes[head:at])
        shown, shared = (
            shown - skipped,
            sum(sizes[:head]) if compacted else max(shared - skipped, 0),
        )
    request = next((each for each in transcript.requests if each.reply is not None), None)
    billed = request or _ideal(transcript.line, shown, shared)._replace(model=transcript.model)
    return Step(transcript, billed, reply, shown, shared, bool(request), compacted)
