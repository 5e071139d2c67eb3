"""The engine's stages. Each is a function of the messages and a target, as in `next_view`.

They run in order until the view is down to the target. The working set is saved first, while its
sources are still there. Then the cheap ways to free room come before the costly ones.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from course_lib.engine.draft import Compaction, Stage
from course_lib.engine.selection import Selection, select, tail_share
from course_lib.engine.state import Summary
from course_lib.engine.summarizers import TIMEOUT, AnySummarizer, Failures, SummaryFailedError
from course_lib.engine.sync import Count, group_start
from course_lib.messages.builders import user
from course_lib.messages.labels import (
    COMPACTED,
    WORKING_SET,
    as_record,
    is_request,
    is_summary,
    is_working_set,
)
from course_lib.messages.read import (
    calls_of,
    has_images,
    has_provider_summary,
    without_images,
    without_thinking,
)
from course_lib.messages.types import INSTRUCTION_ROLES, History, Message
from course_lib.techniques.compaction import compact_history, extract_summary
from course_lib.techniques.handoff import pieces_of
from course_lib.techniques.masking import mask_repeats, mask_tool_results
from course_lib.techniques.truncation import squeeze
from course_lib.techniques.working_set import working_set

CALLS_REMOVED = user(COMPACTED + "Older tool calls and results were removed.")
WORDS_REMOVED = user(COMPACTED + "Some older messages were shortened or removed, with no summary.")

SUMMARY_SHARE = 0.2  # Of the room below the target.
_LEAST_SHARE = 0.4  # Of the same room, for the working set, however many words there are.
_LOOK_BACK = 6  # How far back the working set reads, in budgets. It bounds a compaction's time.
# A summary request also holds the instructions for the summary, and says who wrote each message.
_PROMPT_TOKENS = 200
_LABEL_TOKENS = 5


def default_stages(
    summarize: AnySummarizer | None = None, *, working_set: bool = True, timeout: float = TIMEOUT
) -> list[Stage]:
    """With `working_set=False` the stages only take text out."""
    stages: list[Stage] = [MaskRepeats(), MaskOldResults(), DropOldest()]
    if working_set:
        stages.insert(0, KeepWorkingSet(leave=SUMMARY_SHARE if summarize else 0))
    if summarize:
        stages.insert(-1, Summarize(summarize, timeout=timeout))
    return stages


@dataclass
class KeepWorkingSet:
    """Adds one message with the names and passages that are likely to be used again.

    It takes the room below the target that the words and the newest groups leave. It takes at most
    `share` of that room, and leaves the share `leave` for a summary. The stages after it make the
    room. It is built from the record each time, so a passage that has left the view can come back.
    """

    share: float = 1.0
    leave: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise ValueError(f"share must lie between 0 and 1, got {self.share!r}")

    def __call__(self, messages: History, target: int) -> History:
        job = Compaction.of(messages, target)
        messages = [m for m in messages if job.is_pinned(m) or not is_working_set(m)]
        notes, others = _notes_and_others(messages, job)
        older, tail, _ = select(others, job, notes=job.limit)  # The least that will stay.

        room = job.target - job.fixed
        unpinned = job.size(m for m in older + tail if not job.is_pinned(m))
        for_notes = job.count(WORDS_REMOVED) + max(int(self.leave * room), job.size(notes))
        left = room - tail_share(others, job)[0] - unpinned - for_notes
        allowance = int(min(max(left, _LEAST_SHARE * room), self.share * room))
        allowance = min(allowance, job.limit - job.size(older + tail) - for_notes)

        start = next(index for index, message in enumerate(messages) if message is tail[0])
        recent = _recent(job)
        length = 4 * allowance - len(WORKING_SET)  # A first guess: four characters to a token.
        while length > 0 and (text := working_set(recent, older + tail, length)):
            message = user(WORKING_SET + text)
            if (size := job.count(message)) <= allowance:
                return [*messages[:start], message, *messages[start:]]
            length = int(0.95 * len(text) * allowance / size)
        return messages


@dataclass
class MaskRepeats:
    """Clears a result that a later, identical call has replaced."""

    readers: Collection[str] = ("read_file",)

    def __call__(self, messages: History, target: int) -> History:
        return mask_repeats(messages, self.readers).messages


@dataclass
class MaskOldResults:
    """Clears old results and old images.

    As many stay as half the target holds, and at least the last `keep_last` results and one image.
    """

    keep_last: int = 3

    def __call__(self, messages: History, target: int) -> History:
        job = Compaction.of(messages, target)
        room, start = target // 2, len(messages)
        for message in reversed(messages):
            room -= 0 if is_working_set(message) else job.count(message)
            if room < 0 and not job.is_pinned(message):
                break
            start -= 1
        recent = sum(message["role"] == "tool" for message in messages[start:])
        with_images = [index for index, message in enumerate(messages) if has_images(message)]
        messages = list(messages)
        for index in with_images[:-1]:
            if index < start and not job.is_pinned(messages[index]):
                messages[index] = without_images(messages[index])
        return mask_tool_results(messages, max(self.keep_last, recent)).messages


@dataclass
class Summarize:
    """Drops the oldest groups as `DropOldest` does, and adds one summary of them.

    The summariser reads the task, its last summary and the record's messages since then, in pieces
    that fit the limit. A summary is cut to `share` of the room below the target. If it fails, the
    messages are returned as they are, and the next summary covers them too.
    """

    summarize: AnySummarizer = extract_summary
    share: float = SUMMARY_SHARE
    max_failures: int = 3
    timeout: float = TIMEOUT
    failures: Failures = field(default_factory=Failures, init=False, repr=False)

    def __call__(self, messages: History, target: int) -> History:
        job = Compaction.of(messages, target)
        notes, others = _notes_and_others(messages, job)
        saved = list(filter(is_working_set, notes))
        allowance = int(self.share * (job.target - job.fixed))
        older, tail, _ = stays = select(others, job, job.size(saved) + allowance)

        # A summary that cannot fit, or is no shorter than what it replaces, is not worth a call.
        staying = job.size(older + saved + tail)
        allowance = min(allowance, job.limit - staying, job.size(messages) - staying - 1)
        if allowance < 2 * job.count(user(COMPACTED + as_record(""))):
            return messages
        end = next(p for p in map(job.position, tail) if p is not None)
        summary = self._up_to(end, allowance, job)
        return _joined(stays, [summary, *saved]) if summary else messages

    def _up_to(self, end: int, allowance: int, job: Compaction) -> Message | None:
        """A summary of `job.record[:end]`. It carries on from the last one that is still true."""
        record = job.record
        last = job.summaries.latest(record, len(record) - 1)
        summary = squeeze([last.message], allowance, job.count) if last else []
        start = last.end if last else record.head
        # The provider's own summary stands for all that came before it.
        blocks = (p for p in range(start, end) if has_provider_summary(record.entries[p].message))
        start = max(blocks, default=start)
        asked = next((p for p in range(end) if is_request(record.entries[p].message)), None)
        task = [] if asked is None else squeeze([record[asked]], job.limit // 4, job.count)
        unread = [
            position
            for position in range(start, end)
            if position != asked and record[position]["role"] not in INSTRUCTION_ROLES
        ]
        room = int(0.9 * job.limit) - allowance - job.size(task) - _PROMPT_TOKENS
        if not unread or room < allowance // 2:
            return None if unread or not summary else summary[0]
        if not self.failures.may_try(self.max_failures):
            job.notes.append(f"not tried this time, after {len(self.failures)} failures in a row")
            return None

        def in_a_request(message: Message) -> int:
            return job.count(message) + _LABEL_TOKENS * (1 + len(calls_of(message)))

        for piece, done in pieces_of([record[p] for p in unread], room, in_a_request):
            try:
                summary = squeeze(self._summary(task + summary + piece), allowance, job.count)
            except SummaryFailedError as error:
                job.notes.append(f"failed: {error}")
                return None
            if done:
                covered = unread[done - 1] + 1
                digest = record.digests[covered]
                job.summaries.put(digest, Summary(dict(summary[0]), covered, digest))
        return summary[0]

    def _summary(self, messages: History) -> History:
        """One message in the place of all these. A threshold of 0 and no tail ask for just that."""

        def summarize(middle: History) -> str:
            return as_record(self.failures.summary(self.summarize, middle, self.timeout))

        outcome = compact_history(messages, 0, summarize, 0)
        return (
            outcome.messages[-1:] if outcome.compacted else [user(COMPACTED + summarize(messages))]
        )


@dataclass
class DropOldest:
    """Drops the oldest calls and results, and keeps the words. It says so if words must go too."""

    def __call__(self, messages: History, target: int) -> History:
        job = Compaction.of(messages, target)
        notes, others = _notes_and_others(messages, job)
        stays = select(others, job, job.size(notes) + job.count(WORDS_REMOVED))
        older, tail, lost = stays

        has_summary = not all(map(is_working_set, notes))
        latest = job.summaries.latest(job.record, len(job.record) - 1)
        tail_start = next((p for p in map(job.position, tail) if p is not None), 0)
        if lost and not (has_summary and latest and latest.end >= tail_start):
            job.notes.append(f"shortened or dropped the words of {lost} of the older messages")
            notes.insert(0, WORDS_REMOVED)
        elif WORDS_REMOVED in messages:
            notes.insert(0, WORDS_REMOVED)
        elif not notes and older and older[-1]["role"] == "assistant":
            notes = [CALLS_REMOVED]  # Without it, an API would join those words to the next reply.

        while notes and job.size(older + notes + tail) > job.limit:
            notes.remove(next((m for m in notes[:-1] if m is not WORDS_REMOVED), notes[-1]))
        return _joined(stays, notes)


@dataclass
class ClipNewestStep:
    """The engine runs this for a newest step that is too large by itself."""

    keep_thinking: bool

    def __call__(self, messages: History, target: int) -> History:
        job = Compaction.of(messages, target)
        start = group_start(messages, len(messages) - 1)
        before, step = messages[:start], messages[start:]
        room = job.limit - job.size(filter(job.is_pinned, before))
        room -= max(min(job.target - job.fixed, room) // 4, 0)  # For words and notes.
        return before + clipped_step(step, room, job.count, self.keep_thinking)


def clipped_step(step: History, room: int, count: Count, keep_thinking: bool) -> History:
    """The step, cut as near to `room` as can be. The user's words are never cut.

    Images go only if cutting the text is not enough, and thinking blocks after them.
    """
    words = [message for message in step[:1] if message["role"] != "assistant"]
    work, room = step[len(words) :], room - sum(map(count, words))
    for remove in [without_images] if keep_thinking else [without_images, without_thinking]:
        for index, message in enumerate(work):
            if remove(message) != message and sum(map(count, squeeze(work, room, count))) > room:
                work[index] = remove(message)
    return words + squeeze(work, room, count)


def _notes_and_others(messages: History, job: Compaction) -> tuple[History, History]:
    """The summary and the working set that earlier stages wrote, and the conversation itself."""
    notes: History = []
    others: History = []
    for message in messages:
        is_ours = job.position(message) is None or is_working_set(message)
        if message not in (CALLS_REMOVED, WORDS_REMOVED) or job.is_pinned(message):
            is_note = is_summary(message) and is_ours and not job.is_pinned(message)
            (notes if is_note else others).append(message)
    return notes, others


def _joined(stays: Selection, notes: History) -> History:
    return stays.older + notes + stays.tail


def _recent(job: Compaction) -> History:
    """The end of the record. One huge result counts as one budget, so it cannot hide the rest."""
    room, start = _LOOK_BACK * job.limit, len(job.record)
    while start and room > 0:
        start -= 1
        room -= min(job.record.entries[start].tokens + 1, job.limit)
    return job.record[start:]
