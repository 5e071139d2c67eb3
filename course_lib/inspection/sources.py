"""Where the tokens of a history come from."""

from collections import Counter
from collections.abc import Iterator

from course_lib.messages.labels import kind_of
from course_lib.messages.read import call_name, calls_of, text_of, thinking_of
from course_lib.messages.types import History, ToolCall
from course_lib.techniques.tokens import estimate_tokens

RESULTS = "results of "
REASONING, TOOLS = "reasoning", "tool definitions"
HIDDEN = "fixed prompt that the file does not show"
UNEXPLAINED = "the rest: error of the estimate, and anything unread"
_TEXT_OF = {"system": "system prompt", "user": "user", "summary": "summaries"}


def results_in(history: History) -> Iterator[tuple[int, ToolCall | None]]:
    """The place of each result, and the call that it answers."""
    calls: dict[str | None, ToolCall] = {}
    for place, message in enumerate(history):
        calls.update((call["id"], call) for call in calls_of(message))
        if message["role"] in ("tool", "function"):
            yield place, calls.get(message.get("tool_call_id"))


def by_source(history: History, sizes: list[int]) -> Counter[str]:
    """Adds up to the sum of `sizes`."""
    totals: Counter[str] = Counter()
    for place, call in results_in(history):
        totals[RESULTS + ((call and call_name(call)) or "other tools")] += sizes[place]
    for message, size in zip(history, sizes, strict=True):
        if (kind := kind_of(message)) == "call":
            said = estimate_tokens(text_of(message))
            totals["assistant text"] += said
            totals["calls"] += size - said
        elif kind != "result":
            totals[_TEXT_OF.get(kind, "assistant text")] += size
    return +totals


def reasoning_tokens(history: History) -> int:
    replies = (message for message in history if message["role"] == "assistant")
    return sum(map(estimate_tokens, filter(None, map(thinking_of, replies))))
