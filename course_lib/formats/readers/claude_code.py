"""A session of Claude Code, from ~/.claude/projects or `--output-format stream-json`."""

from collections import defaultdict
from dataclasses import replace

from course_lib.formats.builder import Builder
from course_lib.formats.source import (
    MAX_COUNT,
    Entry,
    Json,
    Reader,
    Source,
    as_text,
    money,
    obj,
    seconds,
    seq,
    text,
)
from course_lib.formats.transcript import Request, Transcript
from course_lib.formats.usage import requests_in

# Entries for the program's own use. Other kinds, such as attachments, may have been sent.
_NEVER_SENT = (
    *("summary", "system", "result", "progress", "file-history-snapshot", "queue-operation"),
    *("custom-title", "ai-title", "last-prompt", "agent-name", "permission-mode", "pr-link"),
    *("stream_event", "rate_limit_event"),
)


def recognises(source: Source) -> bool:
    if not source.keys & {"uuid", "sessionId", "session_id"}:
        return False
    turns = (entry for entry in source.values if entry.get("type") in ("user", "assistant"))
    keys = {key for entry in turns for key in obj(entry.get("message"))}
    return "content" in keys and "tool_calls" not in keys


def read(source: Source) -> list[Transcript]:
    """The main conversation, and then each sub-agent's."""
    threads: dict[str, list[Entry]] = defaultdict(list)
    seen = set()
    for line, entry in source.entries:
        agent = as_text(entry.get("agentId")) or "aside" if entry.get("isSidechain") else ""
        match entry:
            # Some versions write a sub-agent's entries inside the main agent's progress lines.
            case {"type": "progress", "data": {"message": {"message": dict()} as inner} as data}:
                agent = text(data.get("agentId")) or text(entry.get("parentToolUseID")) or "aside"
                entry = {"timestamp": entry.get("timestamp"), "parentUuid": None, **inner}
        agent = agent or text(entry.get("parent_tool_use_id"))
        if name := text(entry.get("uuid")):  # A resumed session writes old entries again.
            key = (agent, name, text(entry.get("timestamp")))
            if key in seen and "parentUuid" in entry:
                continue
            seen.add(key)
        threads[agent].append((line, entry))
    found = [
        _thread(source, agent, entries, len(threads) > 1) for agent, entries in threads.items()
    ]
    # Progress lines leave out a sub-agent's last reply. Only a thread that has it is whole.
    whole = {each.agent for each in found if each.history[-1:] and _is_last(each.history[-1])}
    for each in found:
        each.agents_elsewhere.difference_update(whole)
    return [each for each in found if each.items or each.unread]


def _is_last(message: Json) -> bool:
    return message["role"] == "assistant" and not message.get("tool_calls")


def _thread(source: Source, agent: str, entries: list[Entry], has_subagents: bool) -> Transcript:
    log = Builder(source, "anthropic")
    start, subagents, total = 0, set(), None
    # The entries form a tree. For each one, this has the id of the newest reply on its branch.
    replies: dict[str, str | None] = {}
    newest = None
    for entry in log.walk(entries, keep=False):
        parent = text(entry.get("parentUuid"))
        reply = replies.get(parent, newest)
        match entry:
            case {"message": {"role": "user" | "assistant", "content": str() | list()} as message}:
                log.items.append(message)
                start = start or log.line
                key = text(message.get("id")) or text(entry.get("requestId")) or None
                if message["role"] == "user":
                    if reply != newest:  # The session went on from an earlier message.
                        log.excuse()
                    _blocks(log, message)
                else:
                    reply = newest = key
                    _reply(log, key, message, entry)
                subagents.add(text(obj(entry.get("toolUseResult")).get("agentId")))
            case {"type": "system", "subtype": "compact_boundary"}:
                log.compact([], is_billed=False)  # The summary is the next message.
            case {"type": "system", "subtype": "microcompact_boundary"}:
                log.clear(seq(obj(entry.get("microcompactMetadata")).get("compactedToolIds")))
            case {"type": "result", "total_cost_usd": float(cost)} if 0 < cost < MAX_COUNT:
                total = cost
            case _ if entry.get("type") not in _NEVER_SENT:
                log.skip("an entry", entry)
        if name := text(entry.get("uuid")):
            replies[name] = reply
    if skipped := len(entries) - len(log.items):
        log.notes.append(f"log entries that hold no message were skipped: {skipped}")
    if total is not None and has_subagents:
        log.notes.append(f"the log states a cost of ${total:,.2f}, sub-agents included")
    log.source = replace(source, line=start or source.line)
    found = log.finish(
        source="claude-code",
        stated_cost=None if has_subagents else total,
        agent=agent,
        agents_elsewhere=subagents - {""},
    )
    outputs = ((r.usage.output_tokens, r.reply) for r in found.requests if r.reply is not None)
    if early := sum(4 * output < found.sizes[at] for output, at in outputs):
        found.undercounts.append(
            f"replies were logged before they ended, with too few output tokens: {early}"
        )
    return found


def _reply(log: Builder, key: str | None, message: Json, entry: Json) -> None:
    """A reply takes one line for each block. All have its id, and each repeats its usage."""

    def requests() -> list[Request]:
        time, model = seconds(entry.get("timestamp")), text(message.get("model")) or None
        cost = money(entry.get("costUSD"))  # Early versions wrote it.
        # A block on an earlier line may say why a model declined.
        whole = {**message, "id": key, "content": log.current["content"]}
        return requests_in(whole, {}, time=time, model=model, cost=cost)

    log.reply(key)
    _blocks(log, message)
    if message.get("usage"):
        log.bill(requests, key)


def _blocks(log: Builder, message: Json) -> None:
    rest = []
    for block in seq(message["content"]):
        match block:
            case {"type": "tool_use"}:
                log.call(block.get("id"), block.get("name"), block.get("input", {}))
            case {"type": "tool_result"}:
                log.result(block.get("tool_use_id"), block.get("content"))
            case _:
                rest.append(block)
    if message["role"] == "assistant":
        log.write(rest or text(message["content"]))
    elif said := rest or text(message["content"]):
        log.say("user", said)


READER = Reader("Claude Code", recognises, read)
