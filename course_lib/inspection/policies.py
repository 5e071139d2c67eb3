"""What the course's policies would have sent, paid and lost in a conversation that happened."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple

from course_lib.accounting.ledger import Prices
from course_lib.accounting.replay import replay
from course_lib.engine.engine import ContextEngine
from course_lib.engine.policy import Policy, view_of
from course_lib.inspection.conversation import MIN_CACHED, Conversation, Step, prompt_length
from course_lib.messages.builders import assistant
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.read import call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage
from course_lib.messages.validation import ContextOverflowError
from course_lib.techniques.masking import mask_tool_results
from course_lib.techniques.tokens import estimate_tokens
from course_lib.techniques.window import fit_to_budget

# With no management each request holds all the others, so the work grows with the square.
MAX_REQUESTS = 500
# For a whole file: the tokens in the runs, and the tokens and messages in all their requests.
MAX_TOKENS, MAX_TOKENS_SENT, MAX_MESSAGES_SENT = 400_000, 40_000_000, 260_000
_PRICES = Prices(input=1.25, output=0)


class Run(NamedTuple):
    """A conversation that can be replayed: text and calls only, with valid pairing.

    `steps` has the request for each reply that had one, by the reply's place in `history`.
    """

    conversation: Conversation
    history: History
    steps: dict[int, Step]


def run_of(conversation: Conversation, end: int | None = None) -> Run:
    """From the first `end` messages. It ends in a reply, or is empty if there was no request."""
    record = conversation.history[:end]
    steps = {step.reply: step for step in conversation.steps}
    if record and end is None and (record[-1]["role"] != "assistant" or len(record) in steps):
        record.append(assistant(""))  # The saved list was itself a request.
    history: History = []
    found = {}
    for place, message in _paired(record):
        if message["role"] == "assistant":
            if place in steps:
                found[len(history)] = steps[place]
            elif not (message["content"] or calls_of(message)):
                continue  # It was stopped before it began.
        history.append(message)
    while history and history[-1]["role"] != "assistant":
        history.pop()
    return Run(conversation, history if history[1:] else [], found)


def _paired(record: History) -> Iterator[tuple[int, Message]]:
    """Each message and its place, without any call or result that has lost its other half."""
    errors = pairing_errors(record)
    strays = {error.position for error in errors if error.kind != "unanswered"}
    unanswered = {(error.position, error.call_id) for error in errors}
    for place, message in enumerate(record):
        if place in strays:
            continue
        plain: Message = {"role": message["role"], "content": text_of(message)}
        if message["role"] == "tool":
            plain["tool_call_id"] = message.get("tool_call_id")
        for call in calls_of(message):
            if (place, call["id"]) not in unanswered:
                function = {"name": call_name(call), "arguments": call_arguments(call)}
                kept = {"id": call["id"], "type": "function", "function": function}
                plain.setdefault("tool_calls", []).append(kept)
        yield place, plain


class PolicyCost(NamedTuple):
    """`cost` is in token units. `sizes` has each request of the longest transcript.

    `left_short` of the `calls_with_needs` copied something that the policy had removed.
    """

    policy: str
    cost: float
    peak: int
    cached_share: float
    over_budget: int
    requests: int
    sizes: list[int]
    left_short: int = 0
    calls_with_needs: int = 0


def opening_length(history: History) -> int:
    """The system prompt and the message after it."""
    return prompt_length(history) + 1


_POLICIES: dict[str, Callable[[int], Policy]] = {
    "send everything": lambda budget: list,
    "mask old results": lambda budget: mask_tool_results,
    "fit to budget": lambda budget: lambda h: fit_to_budget(h, budget, opening_length(h)),
    "context engine": ContextEngine,
}


def runs_to_replay(conversations: list[Conversation]) -> Iterator[Run]:
    """As much of each as the limits allow, from the start of the file."""
    tokens = tokens_sent = messages_sent = 0
    for conversation in conversations:
        end, size, replies = None, 0, 0
        for place, message in enumerate(conversation.history):
            size += conversation.sizes[place]
            if message["role"] == "assistant":
                replies += 1
                tokens_sent += size
                messages_sent += place + 30  # A request takes some time however short it is.
            is_over = tokens_sent > MAX_TOKENS_SENT or messages_sent > MAX_MESSAGES_SENT
            if is_over or replies > MAX_REQUESTS or tokens + size > MAX_TOKENS:
                end = place
                break
        if (run := run_of(conversation, end)).history:
            tokens += sum(conversation.sizes[:end])
            yield run


def policy_costs(
    runs: list[Run], budget: int, progress: Callable[[str], object] = str
) -> list[PolicyCost]:
    histories = [list(map(_in_ascii, run.history)) for run in runs]
    rows = []
    for name, make in _POLICIES.items() if runs else ():
        progress(f"Replaying with the policy '{name}'")
        usages, short, needy = [], 0, 0
        for run, history in zip(runs, histories, strict=True):
            hidden, scale = run.conversation.calibration
            played = replay(history, _or_whole(make(max(int((budget - hidden) / scale), 1))))
            usages.append(_as_reported(_really_sent(run, played.usages), hidden, scale))
            short, needy = short + played.left_short, needy + played.calls_with_needs
        row = _row(name, usages, budget, _PRICES.cost)
        rows.append(row._replace(left_short=short, calls_with_needs=needy))
    return rows


def actual_cost(runs: list[Run], budget: int) -> PolicyCost | None:
    """The same requests as the file has them. None if it does not have them all."""
    steps = [step for run in runs for step in run.steps.values()]
    if not runs or not all(run.steps and _is_complete(run) for run in runs):
        return None
    if any(step.request.server_work for step in steps):
        return None  # The bill includes work on the server, which no policy replays.
    usages = [[step.request.usage for step in run.steps.values()] for run in runs]
    if all(step.is_reported for step in steps):
        return _row("as billed", usages, budget, Prices(output=0).cost)
    is_series = any(run.conversation.is_series for run in runs)
    return _row("as sent", usages, budget, _PRICES.cost) if is_series else None


def _is_complete(run: Run) -> bool:
    """False of one request that holds a longer conversation, whose earlier requests are unknown."""
    replies = sum(message["role"] == "assistant" for message in run.history)
    return len(run.steps) > 1 or replies == len(run.steps)


def _really_sent(run: Run, usages: list[Usage]) -> list[Usage]:
    """A replay makes a request for every reply. Keep those that the file has too."""
    replies = (n for n, message in enumerate(run.history) if message["role"] == "assistant")
    pairs = zip(replies, usages, strict=True)
    return [usage for n, usage in pairs if n in run.steps] if len(run.steps) > 1 else usages


def _as_reported(usages: list[Usage], hidden: float, scale: float) -> list[Usage]:
    """In the provider's tokens, with the hidden part of the prompt at the front of each request."""
    if (hidden, scale) == (0, 1):
        return usages
    found = []
    for before, usage in pairwise([None, *usages]):
        assert usage is not None
        size = round(hidden + scale * usage.input_tokens)
        # A short prefix that the simulated cache ignored is long enough behind the hidden part.
        is_short = before is not None and before.input_tokens < MIN_CACHED
        shared = before.input_tokens if before and is_short else usage.cached_tokens
        read = min(round(hidden + scale * shared), size) if before else 0
        read = read if read >= MIN_CACHED else 0
        found.append(Usage(size, 0, read, size - read))
    return found


def _or_whole(policy: Policy) -> Policy:
    """Where a policy cannot meet the budget, the whole record is sent and counted as over it."""

    def attempt(history: History) -> History:
        try:
            return view_of(policy(history))
        except ContextOverflowError:
            return history

    return attempt


def _row(
    name: str, runs: list[list[Usage]], budget: int, price: Callable[[Usage], float]
) -> PolicyCost:
    usages = [usage for run in runs for usage in run]
    sizes = [usage.input_tokens for usage in usages]
    return PolicyCost(
        name,
        cost=math.fsum(map(price, usages)),
        peak=max(sizes),
        cached_share=sum(usage.cached_tokens for usage in usages) / max(sum(sizes), 1),
        over_budget=sum(size > budget for size in sizes),
        requests=len(sizes),
        sizes=[usage.input_tokens for usage in max(runs, key=len)],
    )


class _Ascii(dict[int, str]):
    """For each character, ASCII that has the same estimated size."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character.isascii():
            self[code] = character
        elif character.isalnum():
            places = range(estimate_tokens(character * 4))
            self[code] = "".join(ascii_lowercase[code // 26**place % 26] for place in places)
        else:
            self[code] = " " if character.isspace() else "~"
        return self[code]


_ASCII = _Ascii()


def _in_ascii(message: Message) -> Message:
    """Policies measure each message hundreds of times, and ASCII is measured without reading it."""
    plain = {**message, "content": message["content"].translate(_ASCII)}
    if calls := calls_of(message):
        plain["tool_calls"] = [
            {**call, "function": {k: v.translate(_ASCII) for k, v in call["function"].items()}}
            for call in calls
        ]
    return plain
