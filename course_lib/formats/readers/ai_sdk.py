"""Vercel's AI SDK: model messages, UI messages, or a call with the result of `generateText`."""

import re
from functools import partial
from typing import Any

from course_lib.formats.builder import Builder
from course_lib.formats.source import (
    Json,
    Reader,
    Source,
    as_text,
    count,
    first,
    obj,
    seconds,
    seq,
    text,
)
from course_lib.formats.transcript import Request, Transcript
from course_lib.formats.usage import request_from, tier_of
from course_lib.messages.usage import Usage

_SCREEN_ONLY = ("source", "data-")  # Parts whose type begins like this are not sent.
_READS = ("cacheReadInputTokens", "cachedPromptTokens", "promptCacheHitTokens")
_CACHE_IS_APART = re.compile(r"^claude|\b(anthropic|amazon)\.")


def recognises(source: Source) -> bool:
    return (
        any(kind.startswith("tool-") or kind == "dynamic-tool" for kind in source.part_types)
        or ("parts" in source.keys and bool(source.part_types & {"text", "step-start"}))
        or "toolInvocations" in source.keys
        or bool(source.response.keys() & {"steps", "finishReason"})
    )


def read(source: Source) -> list[Transcript]:
    log = Builder(source, "ai-sdk", strict=True)
    if prompt := first(source.body, "system", "instructions"):
        log.say("system", obj(prompt).get("content", prompt))
    asked: dict[str, str] = {}
    for message in log.walk():
        _message(log, message, asked)
    _result(log, source, asked)
    return [log.finish()]


def _result(log: Builder, source: Source, asked: dict[str, str]) -> None:
    """What the call added: a reply for each step, and each step's usage if all have one."""
    result = source.response
    steps = [obj(step) for step in seq(result.get("steps"))]
    added = seq(obj(result.get("response")).get("messages") or result.get("responseMessages"))
    added = added or seq(obj(steps[-1].get("response")).get("messages") if steps else None)
    added = added or [
        {"role": "assistant", "content": said}
        for step in steps or [result]
        if (said := first(step, "content", "text"))
    ]
    replies = sum(obj(message).get("role") == "assistant" for message in added)
    by_step = len(steps) == replies > 0 and all(step.get("usage") for step in steps)
    waiting = iter(steps)
    for message in log.walk((source.line, obj(message)) for message in added):
        _message(log, message, asked)
        if by_step and message.get("role") == "assistant":
            log.bill(partial(_request, next(waiting), source))
    if result.get("finishReason") == "tool-calls" and obj([{}, *added][-1]).get("role") != "tool":
        log.excuse()  # It is for the caller to run these.
    if by_step:
        return
    if steps and all(step.get("usage") for step in steps):  # Only steps have the provider's counts.
        for step in steps:
            log.bill(partial(_request, step, source), apart=len(steps) > 1 or replies != 1)
    else:
        total = {**result, "usage": result.get("totalUsage") or result.get("usage")}
        covers = max(len(steps), 1)
        log.bill(partial(_request, total, source, covers), apart=covers > 1 or replies > 1)


def _message(log: Builder, message: Json, asked: dict[str, str]) -> None:
    role, content = message.get("role"), first(message, "parts", "content")
    if isinstance(content, list):
        content = [p for p in content if not text(obj(p).get("type")).startswith(_SCREEN_ONLY)]
    if role in ("system", "user"):
        log.say(role, content)
        return
    if role not in ("assistant", "tool"):
        log.skip("a message", message)
        return
    parts = list(content) if isinstance(content, list) else [content or ""]
    if "parts" not in message:
        calls = seq(message.get("toolInvocations"))
        parts += [{"type": "tool-invocation", "toolInvocation": each} for each in calls]
    if role == "assistant":
        log.reply()
    for number, part in enumerate(parts):
        if obj(part).get("type") != "step-start":
            _part(log, part, role, asked)
        elif number:  # One UI message holds all the replies of a turn.
            log.reply()


def _part(log: Builder, part: Any, role: str, asked: dict[str, str]) -> None:
    """`asked` has the call's id for each approval that the user was asked for."""
    kind, part_state = text(obj(part).get("type")), obj(part).get("state")
    if kind == "tool-invocation":
        part = obj(part.get("toolInvocation"))
    if kind == "reasoning":
        log.think(first(part, "text", "reasoning"))
    elif kind in ("tool-result", "tool-error"):
        log.result(part.get("toolCallId"), _output(part), part.get("toolName"))
    elif kind == "tool-approval-request":
        asked[text(part.get("approvalId"))] = text(part.get("toolCallId"))
    elif kind == "tool-approval-response":  # The SDK runs or denies the call, and adds the result.
        if name := asked.get(text(part.get("approvalId"))):
            log.excuse(name)
    elif part_state == "input-streaming":
        return  # The model had not finished the call, so the SDK leaves it out.
    elif kind.startswith("tool-") or kind == "dynamic-tool":
        tool = part.get("toolName") or kind.removeprefix("tool-")
        name = log.call(part.get("toolCallId"), tool, first(part, "input", "args"))
        # A UI part holds its own result.
        if part_state == "output-denied":
            log.result(name, obj(part.get("approval")).get("reason") or "denied")
        elif part.keys() & {"output", "result", "errorText"} or part_state == "output-available":
            log.result(name, _output(part))
        elif part_state == "approval-responded" or part.get("providerExecuted"):
            log.excuse(name)
    elif role == "tool":
        log.skip("a part", part)
    else:
        log.write([part])


def _output(part: Json) -> str | list[Any]:
    match output := first(part, "output", "result", "errorText", "error"):
        case {"type": "content", "value": list(parts)}:
            return parts
        case {"type": "text" | "json" | "error-text" | "error-json", "value": value}:
            return as_text(value)
    return as_text(output)


def _request(step: Json, source: Source, covers: int = 1) -> Request:
    usage, response = obj(step.get("usage")), obj(step.get("response"))
    providers = obj(first(step, "providerMetadata", "experimental_providerMetadata"))
    # Each provider has a name of its own there. Anthropic and Bedrock put more under "usage".
    extra = {k: v for each in map(obj, providers.values()) for k, v in each.items()}
    extra |= obj(extra.get("usage")) | obj(usage.get("raw"))
    model = text(response.get("modelId")) or source.model
    known: Json = {
        "time": seconds(response.get("timestamp")) or source.time,
        "model": model,
        "covers": covers,
        "tier": tier_of(extra, source.response),
        "key": text(response.get("id")) or None,
    }
    if "prompt_tokens" in usage:  # A tracing tool's own counts.
        return request_from(usage, **known)
    hour = count(obj(extra.get("cache_creation")), "ephemeral_1h_input_tokens")
    # Bedrock adds no metadata unless it wrote to the cache, so the model's name has to show it.
    is_apart = providers.keys() & {"anthropic", "bedrock"} or (
        not providers and _CACHE_IS_APART.search(model or "")
    )
    counts = _counts(usage, extra, bool(is_apart))
    return Request(counts, hour_writes=hour, **known)


def _counts(usage: Json, extra: Json, cache_is_apart: bool) -> Usage:
    """Version 6 gives whole counts. Versions 4 and 5 pass on each provider's own meaning."""
    if isinstance(given := usage.get("inputTokens"), dict):  # As a provider hands it to version 6.
        prompt, read, written = (
            count(given, name) for name in ("total", "cacheRead", "cacheWrite")
        )
        return Usage(prompt, count(obj(usage.get("outputTokens")), "total"), read, written)
    prompt = count(usage, "inputTokens", "promptTokens")
    output = count(usage, "outputTokens", "completionTokens")
    if "inputTokenDetails" in usage:
        details = obj(usage["inputTokenDetails"])
        read = count(details, "cacheReadTokens") or count(usage, "cachedInputTokens")
        return Usage(prompt, output, read, count(details, "cacheWriteTokens"))
    reasoning = count(usage, "reasoningTokens")
    if count(usage, "totalTokens") >= prompt + output + reasoning or reasoning > output:
        output += reasoning  # Gemini and others count it apart, and then the total shows that.
    read = count(usage, "cachedInputTokens") or count(extra, *_READS)
    written = count(extra, "cacheCreationInputTokens", "cacheWriteInputTokens")
    if cache_is_apart or read > prompt:
        prompt += read + written
    return Usage(prompt, output, read, written)


READER = Reader("Vercel AI SDK", recognises, read)
