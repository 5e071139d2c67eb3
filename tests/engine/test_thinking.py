import copy
import hashlib
import json

import pytest

from course_lib import ContextEngine, call, count_tokens, result, system, user
from course_lib.formats.anthropic import to_anthropic
from course_lib.messages.read import has_thinking, without_thinking
from course_lib.techniques.truncation import squeeze


def signature(before):
    return hashlib.sha256(json.dumps(to_anthropic(before)).encode()).hexdigest()


def reply(request, name):
    """A stand-in for a model that signs its thinking over the request that it was sent."""
    thought = {"type": "thinking", "thinking": "hmm " * 10, "signature": signature(request)}
    return {**call(name), "content": [thought, {"type": "text", "text": "Reading."}]}


def invalid(view):
    signed = [(n, m["content"][0]["signature"]) for n, m in enumerate(view) if has_thinking(m)]
    return [n for n, signed_as in signed if signed_as != signature(view[:n])]


def run(engine, steps=30, record=None):
    record = record or [system("Be brief."), user("Read.")]
    views = []
    for n in range(steps):
        views.append(engine.prepare(record))
        size = 2_000 if n % 13 == 12 else 60
        record += [reply(views[-1].messages, f"c{n}"), result(f"c{n}", f"{n:4} " * size)]
    return record, views


@pytest.mark.parametrize("options", [{}, {"summarize": None}, {"stages": []}])
def test_no_view_holds_an_invalid_block_and_the_prefix_is_stable(options):
    record, views = run(ContextEngine(900, **options))
    assert sum(view.compacted for view in views) >= 3
    for before, view in zip(views, views[1:], strict=False):
        assert invalid(view.messages) == []
        assert view.tokens <= 900
        if not view.compacted:
            assert view.messages[: len(before.messages)] == before.messages
            assert has_thinking(view.messages[-2])
    assert all(map(has_thinking, record[2::2]))
    assert any("thinking" in row.note for view in views for row in view.report)


def test_keep_thinking_leaves_the_blocks_for_the_server_to_judge():
    _, views = run(ContextEngine(900, keep_thinking=True))
    assert all(has_thinking(view.messages[-2]) for view in views[1:])
    assert any(invalid(view.messages) for view in views)


@pytest.mark.parametrize(("position", "kept"), [(0, []), (5, [2, 4])])
def test_an_edit_of_the_record_drops_only_the_later_blocks(position, kept):
    engine = ContextEngine()
    record, _ = run(engine, 5)
    engine.prepare(record)
    record[position] = {**record[position], "content": "Changed."}
    view = engine.prepare(record).messages
    assert [n for n, message in enumerate(view) if has_thinking(message)] == kept
    assert engine.prepare(record).messages == view
    assert invalid(run(engine, 2, record)[1][-1].messages) == []


def test_reasoning_content_stays_with_its_call_and_takes_room():
    engine, record, compactions = ContextEngine(900), [user("Read.")], 0
    for n in range(20):
        record += [{**call(f"c{n}"), "reasoning_content": "x" * 400}, result(f"c{n}")]
        view = engine.prepare(record)
        calls = [message for message in view.messages if message.get("tool_calls")]
        assert [message["reasoning_content"] for message in calls] == ["x" * 400] * len(calls)
        assert view.tokens == count_tokens(view.messages) + 100 * len(calls) <= 900
        compactions += view.compacted
    assert compactions
    assert count_tokens(record) < 900


def test_clipping_leaves_thinking_first_and_whole():
    message = reply([], "a")
    message["content"][1]["text"] = "word " * 500
    before = copy.deepcopy(message)
    (clipped,) = squeeze([message], 50)
    assert clipped["content"][0] == before["content"][0]
    assert count_tokens([clipped]) == count_tokens([without_thinking(clipped)]) <= 50
