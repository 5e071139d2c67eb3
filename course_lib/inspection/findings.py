"""The parts of a bill that the reader can change, each with what to do about it.

No cost is counted twice. What a cache miss added is taken out first. The rest of a request's input
is priced from front to back: the fixed overhead, the old messages, and then the new ones. The front
is what the cache supplies, so it is the cheap part.
"""

import json
import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from course_lib.formats import Request
from course_lib.formats.source import first, obj, seq, text
from course_lib.inspection.conversation import Conversation, Step, prompt_length
from course_lib.inspection.misses import Miss, token_prices
from course_lib.inspection.prices import Charge
from course_lib.inspection.series import is_exchange, replies_in
from course_lib.inspection.sources import results_in
from course_lib.messages.read import call_arguments, call_name, text_of
from course_lib.messages.types import ToolCall

_LARGEST = 5
_SMALL = 200  # A result or an overhead of fewer tokens is not worth a finding.
_PASTED = 2_000  # A shorter message from the user is an ordinary task.
_LONG_HISTORY = 10_000  # A shorter history is not worth a compaction.
_MUCH_OUTPUT = 0.2  # Of the whole cost. Less is listed only if it is the largest part.
_USER = "a message from the user"
# Only these arguments are quoted, because a report is often shared.
_SUBJECTS = ("path", "file_path", "filePath", "absolute_path", "filename", "command", "cmd")
_MISS_ADVICE = {
    "model": "Keep one model for a conversation, and give other work to a sub-agent.",
    "tools": "Keep the list of tools fixed, and in the same order.",
    "compaction": "Each compaction loses the cache, so compact rarely and deeply.",
    "clearing": "Each clearing loses the cache, so clear many results at once, and rarely.",
    "text": "Do not change what was sent. Put anything that varies at the end of the request.",
    "pause": "The cache expired. Ask for a longer lifetime, or compact before a break.",
    "thinking": "Keep one thinking setting for a conversation.",
    "unknown": "Where the cause is unknown, save the requests as they are sent, and inspect those.",
    "unchanged": "Where nothing changed, check the cache breakpoints. A provider may also drop "
    "its cache early.",
}
# For each purpose of a request that made no reply: a title, advice and a chapter.
_SIDE_REQUESTS = {
    "compaction": (
        "Compactions",
        "A compaction is a request of its own, which reads the whole history. Compact less often, "
        "and keep the history in the cache so that this read is cheap.",
        "chapters 04 and 09",
    ),
    "declined": (
        "Attempts that one model declined before another answered",
        "Both attempts are billed. Send such requests straight to the model that answers them.",
        "chapter 07",
    ),
    "advisor": (
        "Requests to an advisor model",
        "The advisor reads the history at its own price. Limit how often it is asked.",
        "chapter 11",
    ),
}


class Finding(NamedTuple):
    """`cost` is in the report's unit, and `share` is its part of the whole cost, from 0 to 1."""

    kind: str
    cost: float
    title: str
    advice: str
    chapter: str
    examples: list[str]
    share: float = 0.0


class _Split(NamedTuple):
    """A request's input cost by part, and the tokens in the parts that hold messages."""

    overhead: float
    old: float
    new: float
    server: float
    old_tokens: float
    new_tokens: float


class _Large(NamedTuple):
    """A large message. `cost_when_old` is the part of `cost` that came after its first request."""

    cost: float
    cost_when_old: float
    tokens: int
    call: ToolCall | None
    is_repeat: bool


def find(
    conversations: list[Conversation],
    misses: list[Miss],
    charge: Callable[[Request], Charge],
    total: float,
) -> list[Finding]:
    """In order of cost. `charge` says what a request cost, and `total` is the sum for all."""
    avoidable = {id(miss.step): miss.avoidable for miss in misses}
    billed = [c for c in conversations if any(charge(step.request).total for step in c.steps)]
    splits: list[_Split] = []
    large: list[_Large] = []
    for each in billed:
        steps = sorted(each.steps, key=lambda step: step.reply)
        # A request's new messages begin with the reply before its own.
        replies = [0, *replies_in(each.history)]
        starts = [replies[max(bisect_left(replies, step.reply) - 1, 0)] for step in steps]
        own = [
            _split(each, step, start, charge(step.request), avoidable.get(id(step), 0))
            for step, start in zip(steps, starts, strict=True)
        ]
        splits += own
        large += _large_messages(each, [step.reply for step in steps], starts, own)
    repeats = [each for each in large if each.is_repeat]
    top = sorted((each for each in large if not each.is_repeat), key=lambda each: -each.cost)
    requests = [r for c in conversations for each in c.transcripts for r in each.requests]
    found = [
        *_misses([(miss, miss.extra(charge(miss.step.request))) for miss in misses]),
        *_overhead(billed, splits),
        *_largest(top[:_LARGEST]),
        *_repeats(repeats),
        *_old_messages(splits, top[:_LARGEST] + repeats),
        *_server_tools(requests, splits, charge),
        *_side_requests(requests, charge),
    ]
    output = _output([each for each in requests if not each.purpose], charge)
    if output.cost >= min(_MUCH_OUTPUT * total, max(each.cost for each in found) or total):
        found.append(output)
    found = [each._replace(share=min(each.cost / total, 1)) for each in found if each.cost > 0]
    return sorted(found, key=lambda each: -each.cost)


def _split(conversation: Conversation, step: Step, start: int, paid: Charge, lost: int) -> _Split:
    """As if the cache had supplied the `lost` tokens too. The new messages begin at `start`."""
    usage, scale = step.request.usage, conversation.calibration[1]
    size, cached = usage.input_tokens, usage.cached_tokens + lost
    read, fresh = (0, 0) if step.request.purpose else token_prices(usage, paid)

    def up_to(tokens: float) -> float:
        return read * min(tokens, cached) + fresh * max(tokens - cached, 0)

    fixed, end = conversation.overhead, float(size)
    if step.request.server_work == "tools":
        end = min(fixed + scale * step.shown, size)
    new = scale * sum(conversation.sizes[start : step.reply])
    middle = max(end - new, fixed) if start else fixed
    a, b, c, d = map(up_to, (fixed, middle, end, size))
    return _Split(a, b - a, c - b, d - c, middle - fixed, end - middle)


def _large_messages(
    conversation: Conversation, ends: list[int], starts: list[int], splits: list[_Split]
) -> Iterator[_Large]:
    """A message is paid for by each request from its arrival until it is compacted or cleared.

    For each request, `ends` has the place of its reply and `starts` that of its new messages.
    """
    history, sizes, scale = conversation.history, conversation.sizes, conversation.calibration[1]
    calls = dict(results_in(history))
    cuts = [each.at for each in conversation.compactions] + [len(history) + 1]
    spans = {}  # By place: the first request that has it as new, as old, and not at all.
    new_sizes, old_sizes = [0] * (len(ends) + 1), [0] * (len(ends) + 1)
    for place in range(prompt_length(history), len(history)):
        is_pasted = sizes[place] >= _PASTED and history[place]["role"] == "user"
        if is_pasted or (sizes[place] >= _SMALL and calls.get(place)):
            cut = cuts[bisect_right(cuts, place)]
            gone = bisect_left(ends, min(cut, conversation.removed.get(place, cut)))
            new, old = (min(bisect_right(each, place), gone) for each in (ends, starts))
            spans[place] = new, old, gone
            for changes, since, until in ((new_sizes, new, old), (old_sizes, old, gone)):
                changes[since] += sizes[place]
                changes[until] -= sizes[place]
    # What an estimated token has cost so far. If we estimate too many, they share the real cost.
    as_new, as_old = [0.0], [0.0]
    for split, new, old in zip(splits, accumulate(new_sizes), accumulate(old_sizes), strict=False):
        as_new.append(as_new[-1] + split.new / max(split.new_tokens / scale, new, 1))
        as_old.append(as_old[-1] + split.old / max(split.old_tokens / scale, old, 1))
    copies: dict[tuple[str, str], int] = {}  # For a result's text: until when a copy was sent.
    for place, (new, old, gone) in spans.items():
        is_repeat = False
        if call := calls.get(place):
            key = (call_name(call), text_of(history[place]))
            is_repeat = copies.get(key, 0) > new
            copies[key] = max(copies.get(key, 0), gone)
        later = sizes[place] * (as_old[gone] - as_old[old])
        if cost := sizes[place] * (as_new[old] - as_new[new]) + later:
            yield _Large(cost, later, sizes[place], call, is_repeat)


def _label(call: ToolCall | None) -> str:
    """The tool, and the file's name or the first line of the command."""
    if call is None:
        return _USER
    name, arguments = call_name(call), call_arguments(call)
    try:
        subject = first(obj(json.loads(arguments)), *_SUBJECTS)
    except (ValueError, RecursionError):  # Some agents write a command as plain text.
        subject = (
            arguments.removeprefix(name) if name == "bash" or arguments.startswith(name) else ""
        )
    line = (text(subject) or " ".join(map(text, seq(subject)))).strip().partition("\n")[0]
    return f"{name} {' '.join(line[:300].split())}".strip()


def _misses(misses: list[tuple[Miss, float]]) -> Iterator[Finding]:
    costs: dict[str, list[float]] = defaultdict(list)
    for miss, extra in misses:
        is_unchanged = miss.cause == "unknown" and is_exchange(miss.step.transcript)
        costs["unchanged" if is_unchanged else miss.cause].append(extra)
    if off := costs.pop("off", None):
        yield Finding(
            "caching off",
            math.fsum(off),
            "Nothing was ever read from the cache or written to it",
            "Turn caching on. Anthropic and Bedrock cache only when a request asks for it. If your "
            "provider caches by itself, check that the start of the prompt stays the same, and "
            "that the log records cached tokens.",
            "chapter 07",
            [],
        )
    causes = sorted(costs, key=lambda cause: -sum(costs[cause]))
    extras = [extra for cause in causes for extra in costs[cause]]
    advice = " ".join(_MISS_ADVICE[cause] for cause in causes[:2])
    title = f"Cache misses ({len(extras):,})"
    yield Finding("cache misses", math.fsum(extras), title, advice, "chapter 07", [])


def _overhead(conversations: list[Conversation], splits: list[_Split]) -> Iterator[Finding]:
    sizes = sorted(int(each.overhead) // 100 * 100 for each in conversations)
    if not sizes or sizes[-1] < _SMALL:
        return
    low, high = sizes[0], sizes[-1]
    size = f"about {low:,}" if low == high else f"between {low:,} and {high:,}"
    if any(each.overhead > each.visible_overhead + _SMALL for each in conversations):
        what = (
            "The log does not show all of this text. It is usually the system prompt and the tool "
            "definitions, and also any messages from before the log began. Shorten the prompt, and "
            "remove the tools that the agent does not use."
        )
    else:
        transcripts = [each.transcripts[0] for each in conversations]
        has_prompt = any(prompt_length(each.history) for each in transcripts)
        has_tools = any(each.tools and each.requests for each in transcripts)
        advice = ["Shorten the system prompt."] * has_prompt
        what = " ".join(advice + ["Remove the tools that the agent does not use."] * has_tools)
    cost = math.fsum(split.overhead for split in splits)
    title = f"A fixed overhead of {size} tokens in each request"
    yield Finding("fixed overhead", cost, title, what, "chapters 05 and 17", [])


def _largest(top: list[_Large]) -> Iterator[Finding]:
    has_results, has_others = any(each.call for each in top), not all(each.call for each in top)
    noun = "message" if has_others else "result"
    yield Finding(
        "large results",
        math.fsum(each.cost for each in top),
        f"The {len(top)} large {noun}s that cost most" if top[1:] else f"One large {noun}",
        f"A {noun} is paid for in every request that holds it."
        + " Shorten a result when it arrives, and clear it when it is old." * has_results
        + " Put long text in a file that the agent can search, not in a message." * has_others,
        "chapters 02 and 08",
        [f"{each.tokens:,} tokens: {_label(each.call)}" for each in top],
    )


def _repeats(repeats: list[_Large]) -> Iterator[Finding]:
    most = Counter(_label(each.call) for each in repeats).most_common(3)
    yield Finding(
        "read again",
        math.fsum(each.cost for each in repeats),
        f"Files and results that were read again ({len(repeats):,})",
        "The same text was still in the window. Clear the earlier copy, or answer that nothing "
        "has changed.",
        "chapter 08",
        [f"{n:,} more time{'s' * (n > 1)}: {label}" for label, n in most],
    )


def _old_messages(splits: list[_Split], listed: list[_Large]) -> Iterator[Finding]:
    if (longest := max((split.old_tokens for split in splits), default=0)) >= _LONG_HISTORY:
        cost = math.fsum(split.old for split in splits)
        yield Finding(
            "long history",
            cost - math.fsum(each.cost_when_old for each in listed),
            f"Old messages that were sent again, up to {round(longest, -3):,.0f} tokens at a time",
            "Every request pays for the whole history. Clear old results, compact sooner, or "
            "begin a new session for a new task. Check what the shorter history loses.",
            "chapters 08 and 16",
            [],
        )


def _server_tools(
    requests: list[Request], splits: list[_Split], charge: Callable[[Request], Charge]
) -> Iterator[Finding]:
    used = [each for each in requests if each.server_work == "tools"]
    searches = sum(each.searches for each in used)
    yield Finding(
        "server tools",
        math.fsum([*(split.server for split in splits), *(charge(each).fees for each in used)]),
        f"Tools that ran on the provider's server, in {len(used):,} of the requests",
        "The model reads the prompt again after each use, and the tools' results are billed as "
        "input. Limit how often they run, and leave old results out of later requests.",
        "chapters 02 and 17",
        [f"web searches: {searches:,}"] * bool(searches),
    )


def _side_requests(
    requests: list[Request], charge: Callable[[Request], Charge]
) -> Iterator[Finding]:
    for purpose, (title, advice, chapter) in _SIDE_REQUESTS.items():
        found = [each for each in requests if each.purpose == purpose]
        cost = math.fsum(charge(each).total for each in found)
        lines = [
            f"line {each.line}: {each.usage.input_tokens:,} input tokens" for each in found[:3]
        ]
        yield Finding(purpose, cost, f"{title} ({len(found):,})", advice, chapter, lines)


def _output(requests: list[Request], charge: Callable[[Request], Charge]) -> Finding:
    return Finding(
        "output",
        math.fsum(charge(each).output for each in requests),
        f"The model's output, of {sum(each.usage.output_tokens for each in requests):,} tokens",
        "Output includes any reasoning, and no context policy makes it cheaper. Ask for shorter "
        "replies or less reasoning, or use a cheaper model.",
        "chapter 07",
        [],
    )
