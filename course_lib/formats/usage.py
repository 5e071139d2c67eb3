"""What a provider's response says was billed, whether it was saved whole or as a stream."""

import json
from contextlib import suppress
from typing import Any

from course_lib.formats.responses import is_call
from course_lib.formats.source import (
    MAX_COUNT,
    Json,
    as_text,
    count,
    first,
    money,
    obj,
    seq,
    text,
    whole,
)
from course_lib.formats.transcript import Request
from course_lib.messages.usage import read_usage

_TIER_FIELDS = ("service_tier", "serviceTier", "trafficType", "traffic_type")
_STANDARD = ("", "standard", "standard_only", "default", "auto", "on_demand", "unspecified")
# Anthropic bills a refusal that came before any output only if it has one of these categories.
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
_DIAGNOSES = {
    "model_changed": "model",
    "tools_changed": "tools",
    "system_changed": "text",
    "messages_changed": "text",
}


def request_from(usage: Any, **fields: Any) -> Request:
    """From the `usage` of a provider's response. Some gateways add the cost to it."""
    counts = read_usage(usage := whole(usage))
    if max(counts) >= MAX_COUNT:
        raise ValueError("a count of tokens is impossibly large")
    hour = count(obj(usage.get("cache_creation")), "ephemeral_1h_input_tokens")
    for each in map(obj, seq(usage.get("cacheDetails"))):  # Bedrock's name for it.
        hour += count(each, "inputTokens") if each.get("ttl") == "1h" else 0
    if fields.get("cost") is None and not obj(usage.get("cost")):
        fields["cost"] = money(usage.get("cost"))
    searches = count(obj(usage.get("server_tool_use")), "web_search_requests")
    return Request(counts, hour_writes=hour, **{"searches": searches, **fields})


def tier_of(*owners: Json) -> str | None:
    """The price tier, or None for the standard one.

    Give the response before the request, because a server may use another tier than was asked.
    """
    speed = tier = None
    for owner in owners:
        speed, tier = speed or owner.get("speed"), tier or first(owner, *_TIER_FIELDS)
    name = "fast" if speed == "fast" else text(obj(tier).get("type", tier)).lower()
    return None if name in _STANDARD else name.removeprefix("on_demand_")[:30]


def requests_in(response: Json, body: Json, **fields: Any) -> list[Request]:
    """All that one response was billed for. The request that made the reply comes last.

    Anthropic's totals cover only that request. `iterations` also lists a compaction, an advisor,
    and each model that declined before another answered.
    """
    usage, blocks = response["usage"], _blocks(response)
    main = request_from(
        usage,
        tier=tier_of(obj(usage), response, body),
        key=text(response.get("id")) or None,
        miss_cause=_miss_cause(response),
        **fields,
    )
    if blocks and (searches := sum(map(_is_search, blocks))):
        main = main._replace(searches=searches)
    if any(obj(usage.get("server_tool_use")).values()) or any(map(_ran_on_server, blocks)):
        main = main._replace(server_work="tools")
    if response.get("object") == "response.compaction":  # OpenAI's is a request of its own.
        main = main._replace(purpose="compaction")
    steps = list(map(obj, seq(usage.get("iterations"))))
    fallback = next((s for s in reversed(steps) if s.get("type") == "fallback_message"), None)
    if fallback:
        main = main._replace(model=text(fallback.get("model")) or main.model)
    found = []
    for number, step in enumerate(steps):
        purpose, model = text(step.get("type")).removesuffix("_message"), text(step.get("model"))
        if purpose in ("message", "fallback"):
            if not fallback or step is fallback or model == main.model:
                continue  # It is in the totals.
            if _was_free(step, steps[number + 1 :], blocks):
                continue
            purpose = "declined"
        elif purpose == "compaction":
            main = main._replace(server_work="compaction")
        tier = None if purpose == "advisor" and main.tier == "fast" else main.tier
        side = request_from(step, line=main.line, time=main.time, model=model or main.model)
        key = main.key and f"{main.key} step {number}"
        found.append(side._replace(covers=0, tier=tier, purpose=purpose, key=key))
    refusal = obj(response.get("stop_details"))
    is_refused = response.get("stop_reason") == "refusal" and not main.usage.output_tokens
    is_free = is_refused and refusal.get("category") not in _BILLED_REFUSALS
    return found if is_free else [*found, main]


def _was_free(step: Json, later: list[Json], blocks: list[Json]) -> bool:
    """True of a model that declined before any output, for a reason that is not billed."""
    model = step.get("model")
    if any(each.get("output_tokens") for each in (step, *later) if each.get("model") == model):
        return False
    triggers = (obj(b.get("trigger")) for b in blocks if obj(b.get("from")).get("model") == model)
    return not any(each.get("category") in _BILLED_REFUSALS for each in triggers)


def _blocks(response: Json) -> list[Json]:
    output = response.get("output")
    found = response.get("content") or obj(obj(output).get("message")).get("content") or output
    return [obj(obj(block).get("toolUse", block)) for block in seq(found)]


def _ran_on_server(block: Json) -> bool:
    kind = text(block.get("type"))
    return kind.endswith("_tool_use") or (kind.endswith("_call") and not is_call(block))


def _is_search(block: Json) -> bool:
    action = obj(block.get("action")).get("type", "search")
    return block.get("type") == "web_search_call" and action == "search"


def _miss_cause(response: Json) -> str | None:
    reason = obj(obj(response.get("diagnostics")).get("cache_miss_reason"))
    was_cleared = obj(response.get("context_management")).get("applied_edits")
    return _DIAGNOSES.get(text(reason.get("type")), "clearing" if was_cleared else None)


def usage_in_metrics(metrics: Json) -> Json:
    """A Braintrust span's counts as a provider's `usage`. Its prompt includes the cache counts."""
    hour = metrics.get("prompt_cache_creation_1h_tokens")
    written = first(metrics, "prompt_cache_creation_tokens", "prompt_cache_write_tokens")
    with suppress(ValueError):  # Then the hour's count is reported when the usage is read.
        by_lifetime = (count(metrics, f"prompt_cache_creation_{t}_tokens") for t in ("5m", "1h"))
        written = written or sum(by_lifetime)
    details = {"cached_tokens": metrics.get("prompt_cached_tokens"), "cache_write_tokens": written}
    searches = metrics.get("server_tool_use_web_search_requests")
    return metrics | {
        "prompt_tokens_details": details,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
        "server_tool_use": {"web_search_requests": searches},
    }


def response_from_stream(events: list[Any] | str) -> Json:
    """One response, from a stream's events: a list of them, or text with one on each line.

    A later value replaces an earlier one, because counts grow while a reply is streamed.
    """
    response: Json = {}
    totals: dict[str, Json] = {}
    blocks = []
    for event in map(_event, events.split("\n") if isinstance(events, str) else events):
        if "content_block" in event or "contentBlockStart" in event:
            blocks.append(
                event.get("content_block") or obj(event["contentBlockStart"]).get("start")
            )
        inner = first(event, "message", "response", "messageStop")
        event = event | obj(inner or (event.keys() == {"metadata"} and event["metadata"]))
        response |= {name: value for name, value in event.items() if value is not None}
        for name in ("usage", "usageMetadata", "usage_metadata", "delta"):
            given = {key: value for key, value in obj(event.get(name)).items() if value is not None}
            totals[name] = totals.get(name, {}) | given
    kind = {"type": "message"} if as_text(response.get("type")).startswith("message_") else {}
    ending = totals.pop("delta", {})  # Anthropic's last one says why the reply stopped.
    return response and ending | response | totals | kind | ({"content": blocks} if blocks else {})


def _event(event: object) -> Json:
    if isinstance(event, str):
        with suppress(ValueError, RecursionError):  # Such as "[DONE]", or the event's name.
            return obj(json.loads(event.removeprefix("data:")))
    return obj(event)
