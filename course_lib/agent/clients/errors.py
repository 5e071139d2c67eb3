"""What a server's error means, however it is worded, and noticing a prompt that it has cut."""

import re
from typing import Any

from course_lib.messages.read import call_arguments, calls_of, text_of
from course_lib.messages.types import History
from course_lib.messages.usage import Usage
from course_lib.messages.validation import (
    BrokenPairingError,
    ContextOverflowError,
    RequestRefusedError,
)
from course_lib.techniques.tokens import count_tokens


class ModelSetupError(ValueError):
    """A client cannot be made: its SDK, its key or its address is missing or wrong."""


class ModelUnavailableError(Exception):
    """No answer came, through no fault of the messages. `status` is the HTTP status, if any."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


# Each server words an overflow differently. But nearly all name the size of the input, and say that
# it is too much. A limit on the reply, on one field or on an image does not name the input's size.
_INPUT = r"(?:prompt|input|context|conversation|messages?|request|sequence|model)s?"
_INPUT_SIZE = (
    rf"{_INPUT}\W{{1,2}}(?:length|size|window|limit|tokens?)|(?:length|size) of (?:the )?{_INPUT}"
    rf"|tokens? (?:limit|count)|tokens in (?:the |your )?{_INPUT}|\bn ctx|max model len"
)
_TOO_MUCH = (
    r"exceed|overflow|reduce|too (?:long|large|big|many)|(?:greater|longer|larger|more) than"
    r"|is only|must be <="
)
_OVERFLOW = re.compile(
    rf"^(?=.*(?:{_INPUT_SIZE}))(?=.*(?:{_TOO_MUCH}))|maximum (?:allowed )?(?:{_INPUT_SIZE})"
    rf"|{_INPUT} (?:is |are |was )?too (?:long|large)|too many tokens",
    re.I,
)
# Some servers send these with a status of 400. They speak of tokens, but less history is no cure.
_NOT_OVERFLOW = re.compile(r"rate.?limit|throttl|quota|per (?:min|day)|please wait", re.I)
_COUNTS = [
    r"(?P<tokens>\d+) tokens > (?P<limit>\d+)",  # Anthropic
    r"(?P<tokens>\d+) \+ \d+ > (?P<limit>\d+)",  # Anthropic, with the reply's allowance
    r"(?:(?:context|prompt) length is(?: only)?|limit of|token limit:) (?P<limit>\d+)",  # Most
    r"token count (?:of )?\(?(?P<tokens>\d+)",  # Gemini and Copilot
    r"tokens allowed \(?(?P<limit>\d+)",
    r"(?P<tokens>\d+) (?:in the messages|input tokens)",  # Preferred: the reply is left out.
    r"(?:resulted in|requested:?|requested about|contains) (?P<tokens>\d+)(?: tokens|\))",
]
_PAIRING = re.compile(
    r"must be followed by tool messages|must be a response to a prece+ding message"
    r"|No tool (?:output|call) found|without `?tool_result`? blocks|unexpected `?tool_use_id"
    r"|`?tool_use`? ids must be unique|must have a single result"
    r"|not found in 'tool_calls'",
    re.I,
)
_ADVICE = {
    401: "did not accept the key. Check {key}",
    402: "wants payment. Check the account's credit",
    403: "forbids this request. Check {key} and what it may use",
    404: "knows no such model or path. Check the name and the URL",
    429: "is limiting requests, or the quota is spent. Wait and try again",
}


def error_fields(body: object) -> dict[str, Any]:
    """The error in a response, which servers nest in different ways."""
    while isinstance(body, dict) and body.get("error"):
        body = body["error"]
    if isinstance(body, list) and body:
        return error_fields(body[0])
    return body if isinstance(body, dict) else {"message": body or ""}


def error_for(status: int, fields: dict[str, Any], said: str, who: str, key: str) -> Exception:
    """`said` is the server's message, made safe to show. `key` says where the key comes from."""
    text = f"{status} {said}"
    # A 429 may speak of too many tokens as well, but a shorter history is not its cure.
    if status not in _ADVICE:
        words = f"{fields.get('code')}. {fields.get('type')}. {said}".replace("_", " ")
        if _OVERFLOW.search(words) and not _NOT_OVERFLOW.search(words):
            return ContextOverflowError(text, *_counts(fields, said))
        if _PAIRING.search(said):
            return BrokenPairingError(text)
    if status == 413:  # Too many bytes. A shorter history helps here too.
        return ContextOverflowError(text)
    if status in (400, 422):
        return RequestRefusedError(text)
    advice = _ADVICE.get(status, "failed. Try again later")
    if 300 <= status < 400:
        advice = "redirects elsewhere, which is not followed. Check the URL"
    return ModelUnavailableError(f"{who} {advice.format(key=key)}. ({text.strip()})", status)


def wants_alternation(error: Exception) -> bool:
    """True if a chat template has refused two turns of one role in a row."""
    return bool(
        re.search(r"roles must alternate|should alternate|successive user", str(error), re.I)
    )


def _counts(fields: dict[str, Any], said: str) -> tuple[int | None, int | None]:
    given = {"tokens": fields.get("n_prompt_tokens"), "limit": fields.get("n_ctx")}  # llama.cpp
    counts = {name: value for name, value in given.items() if isinstance(value, int)}
    for pattern in _COUNTS:
        if found := re.search(pattern, re.sub(r"(?<=\d),(?=\d{3})", "", said)):
            counts = {name: int(value) for name, value in found.groupdict().items()} | counts
    return counts.get("tokens"), counts.get("limit")


# A word, a number or up to four Chinese characters: each costs at least a token. The usual
# estimate will not do here, since it can be several times too high for spaces or for Chinese.
_PIECE = re.compile(r"[A-Za-z']*[A-Za-z]|\d+|[\u4e00-\u9fff]{1,4}")
_SMALLEST_WINDOW = 2_048


def check_nothing_was_cut(messages: History, usage: Usage) -> None:
    """Raise if the server read clearly fewer tokens than the messages have words.

    Ollama does not refuse a long prompt. It drops the oldest messages, and reports the size of what
    was left. That size may be far below its window, so it does not tell us the limit.
    """
    texts = [*map(text_of, messages), *(call_arguments(c) for m in messages for c in calls_of(m))]
    fewest = sum(len(_PIECE.findall(text)) for text in texts)
    tokens, read = max(count_tokens(messages), fewest), usage.input_tokens
    # A low count for a request that fits any window has some other cause.
    if read < 0.9 * fewest and max(tokens, 2 * read) >= _SMALLEST_WINDOW:
        raise ContextOverflowError(
            f"the server read only {read:,} tokens of about {tokens:,}, so it must have dropped "
            "the rest. Send less, or give the server a longer context.",
            tokens,
        )
