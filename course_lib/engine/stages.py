"""The stages that take text out, cheapest first, and the default list."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from course_lib.engine.dividing import divide
from course_lib.engine.draft import group_start
from course_lib.engine.guards import AnySummarizer, Failures, SummaryFailedError
from course_lib.engine.keeping import SUMMARY_SHARE, KeepWorkingSet
from course_lib.engine.stage import Compaction, Stage
from course_lib.messages.builders import user
from course_lib.messages.labels import COMPACTED, as_record, is_summary, is_working_set
from course_lib.messages.read import calls_of, has_images, without_images
from course_lib.messages.types import History, Message
from course_lib.techniques.compaction import compact_history, extract_summary
from course_lib.techniques.handoff import pieces_of
from course_lib.techniques.masking import mask_repeats, mask_tool_results
from course_lib.techniques.truncation import squeeze

# A summary request also holds the instructions for the summary, and says who wrote each message.
_PROMPT_TOKENS = 170
_LABEL_TOKENS = 5


def default_stages(
    summarize: AnySummarizer | None = extract_summary, *, working_set: bool = True
) -> list[Stage]:
    """With `working_set=False` the stages only take text out."""
    first: list[Stage] = [KeepWorkingSet()] if working_set else []
    share = SUMMARY_SHARE if working_set else Summarize.share
    summary: list[Stage] = [Summarize(summarize, share)] if summarize else []
    return [*first, MaskRepeats(), MaskOldResults(), *summary, DropOldest()]


@dataclass
class MaskRepeats:
    """Clears a result that a later, identical call has replaced."""

    readers: Collection[str] = ("read_file",)

    def __call__(self, messages: History, compaction: Compaction) -> History:
        return mask_repeats(messages, self.readers).messages


@dataclass
class MaskOldResults:
    """Clears old results and old images.

    As many stay as half the target holds, and at least the last `keep_last` results and one image.
    """

    keep_last: int = 3

    def __call__(self, messages: History, compaction: Compaction) -> History:
        room, start = compaction.target // 2, len(messages)
        for message in reversed(messages):
            room -= compaction.count(message)
            if room < 0 and not compaction.is_pinned(message):
                break
            start -= 1
        recent = sum(message["role"] == "tool" for message in messages[start:])
        with_images = [index for index, message in enumerate(messages) if has_images(message)]
        messages = list(messages)
        for index in with_images[:-1]:
            if index < start and not compaction.is_pinned(messages[index]):
                messages[index] = without_images(messages[index])
        return mask_tool_results(messages, max(self.keep_last, recent)).messages


@dataclass
class Summarize:
    """Replaces the oldest groups, and any earlier summary, with one summary.

    The summariser reads the record's own messages, not their placeholders, in pieces that fit the
    limit. A summary is cut to `share` of the room below the target. After `max_failures` in a row
    it is not asked again.
    """

    summarize: AnySummarizer = extract_summary
    share: float = 0.25
    max_failures: int = 3
    _failures: Failures = field(default_factory=Failures, init=False, repr=False)

    @property
    def failures(self) -> int:
        """How many summaries have failed in a row. Set it to 0 to try again."""
        return len(self._failures)

    @failures.setter
    def failures(self, number: int) -> None:
        self._failures[:] = ["an earlier failure"] * number

    def __call__(self, messages: History, compaction: Compaction) -> History:
        allowance = int((compaction.target - compaction.fixed) * self.share)
        older, removed, tail = divide(messages, compaction, compaction.target - allowance)
        # The first summary is rolled forward. Any others, such as folds, are read like the rest.
        summary = [message for message in removed if is_summary(message)][:1]
        fresh = [m for m in removed if not (summary and m is summary[0])]
        # A summary that cannot fit, or is no shorter than what it replaces, is not worth a call.
        allowance = min(allowance, compaction.limit - compaction.size(older + tail))
        allowance = min(allowance, compaction.size(removed) - 1)
        room = int(0.9 * compaction.limit) - allowance - _PROMPT_TOKENS
        if not fresh or min(allowance, room) < 2 * compaction.count(
            user(COMPACTED + as_record(""))
        ):
            return messages
        if not self._failures.allow(self.max_failures):
            compaction.notes.append(f"not tried, after {self.failures} failures in a row")
            return messages

        def in_a_request(message: Message) -> int:
            return compaction.count(message) + _LABEL_TOKENS * (1 + len(calls_of(message)))

        done = 0
        try:
            for piece, end in pieces_of(list(map(compaction.original, fresh)), room, in_a_request):
                summary = squeeze(self._summary(summary + piece), allowance, compaction.count)
                compaction.summaries.append((summary[0], fresh[done:end] or fresh[done:][:1]))
                done = end
        except SummaryFailedError as error:
            compaction.notes.append(f"failed after {done} of {len(fresh)} messages: {error}")
        return older + summary + tail if done else messages

    def _summary(self, messages: History) -> History:
        """One message in the place of all these. A threshold of 0 and no tail ask for just that."""

        def summarize(middle: History) -> str:
            return as_record(self._failures.summary(self.summarize, middle))

        outcome = compact_history(messages, 0, summarize, 0)
        return (
            outcome.messages[-1:] if outcome.compacted else [user(COMPACTED + summarize(messages))]
        )


@dataclass
class DropOldest:
    """Drops the oldest groups. A summary and the working set stay as long as the limit allows."""

    def __call__(self, messages: History, compaction: Compaction) -> History:
        staying = (m for m in messages if compaction.is_pinned(m) or is_working_set(m))
        if compaction.size(staying) > compaction.limit:
            messages = [m for m in messages if compaction.is_pinned(m) or not is_working_set(m)]
        written = [m for m in messages if is_summary(m) and not compaction.is_pinned(m)]
        summary = [message for message in written if not is_working_set(message)][-1:]
        room = compaction.target - compaction.size(summary)
        older, removed, tail = divide(messages, compaction, room)
        if compaction.size(older + summary + tail) > compaction.limit:
            summary = []
        return older + [m for m in removed if summary and m is summary[0]] + tail


@dataclass
class ClipNewestStep:
    """For a newest step that is too large by itself. A user's words are not cut."""

    def __call__(self, messages: History, compaction: Compaction) -> History:
        start = group_start(messages, len(messages) - 1)
        before, step = messages[:start], messages[start:]
        room = compaction.limit - compaction.size(filter(compaction.is_pinned, before))
        for_a_summary = min(compaction.target - compaction.fixed, room) // 4
        return before + clipped_step(step, room - max(for_a_summary, 0), compaction.count)


def clipped_step(step: History, room: int, count: Callable[[Message], int]) -> History:
    """The step, cut as near to `room` as can be. Images go only if cutting text is not enough."""
    words = [message for message in step[:1] if message["role"] != "assistant"]
    work, room = step[len(words) :], room - sum(map(count, words))
    for index in range(len(work)):
        if sum(map(count, squeeze(work, room, count))) <= room or not any(map(has_images, work)):
            break
        work[index] = without_images(work[index])
    return words + squeeze(work, room, count)
