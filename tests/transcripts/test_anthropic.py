import copy
import re

import pytest

from course_lib import ContextEngine, assistant, call, pairing_errors, result, system, user
from course_lib.formats.anthropic import from_anthropic, to_anthropic
from course_lib.messages.validation import MessageError
from course_lib.techniques.caching import place_breakpoints
from tests.transcripts.recorded import exchanges, needs_recordings

MARK = {"type": "ephemeral"}
THOUGHT = {"type": "thinking", "thinking": "Look first.", "signature": "c2ln"}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def use(name, **fields):
    return {"type": "tool_use", "id": name, "name": "read", "input": {"path": "北京"}, **fields}


def answer(name, **fields):
    return {"type": "tool_result", "tool_use_id": name, **fields}


def said(role, *blocks, **fields):
    return {"role": role, "content": list(blocks), **fields}


ODD = [
    assistant("I speak first."),
    user("One."),
    user("Two."),
    said("user", IMAGE, text("Three.", cache_control=MARK), mood="new"),
    assistant("Wait."),
    said("assistant", THOUGHT, use("a", caller={"type": "direct"}), text("And"), id="m1"),
    said(
        "assistant",
        {"type": "redacted_thinking", "data": "x"},
        use("b"),
        use("c", cache_control=MARK),
    ),
    said("user", answer("b", content=[text("B"), IMAGE], is_error=True, cache_control=MARK)),
    said("user", answer("a", novel=1, is_error=None), answer("c", content=""), text("Go on.")),
    {"role": "system", "content": "Be briefer."},
    said("assistant", {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}),
]


@pytest.mark.parametrize("prompt", [None, "Be brief.", [text("A"), text("B", cache_control=MARK)]])
def test_every_oddity_survives_there_and_back(prompt):
    before = copy.deepcopy(ODD)
    history = from_anthropic(ODD, prompt)
    kept = copy.deepcopy(history)
    assert pairing_errors(history) == []
    assert to_anthropic(history) == (prompt, before)
    assert (ODD, history) == (before, kept)


@needs_recordings
def test_recorded_requests_survive_there_and_back_with_and_without_their_reply():
    recorded = exchanges("anthropic")
    assert len(recorded) == 15
    for exchange in recorded:
        prompt, messages = exchange["request"].get("system"), exchange["request"]["messages"]
        assert pairing_errors(from_anthropic(messages, prompt)) == []
        for sent in (messages, [*messages, said("assistant", *exchange["response"]["content"])]):
            assert to_anthropic(from_anthropic(sent, prompt)) == (prompt, sent)


def test_results_come_first_in_one_message():
    history = [system("S"), user("Go"), call("a", "b"), result("b"), result("a"), system("Hurry")]
    prompt, messages = to_anthropic(history)
    assert prompt == "S"
    assert messages[2:] == [
        said("user", answer("b", content="ok"), answer("a", content="ok"), text("Hurry"))
    ]


def test_ids_become_unique_and_never_change_as_the_history_grows():
    history, earlier = [user("Go")], []
    for ids in (["a"], ["a", "a"], ["a_2"], ["f.read:0", "f_read_0"], [""], ["北"]):
        history += [call(*ids), *map(result, ids)]
        messages = to_anthropic(history)[1]
        assert messages[: len(earlier)] == earlier
        earlier = messages
    calls = [block["id"] for message in earlier[1::2] for block in message["content"]]
    assert calls == [b["tool_use_id"] for message in earlier[2::2] for b in message["content"]]
    assert len(set(calls)) == 8
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]+", name) for name in calls)


def test_no_blank_text_is_sent():
    history = [system(" "), user("Go"), assistant(""), user(""), {**call("a"), "content": "\n"}]
    prompt, messages = to_anthropic(history)
    assert prompt is None
    assert messages[0] == said("user", text("Go"), text("[empty]"))
    assert [block["type"] for block in messages[1]["content"]] == ["tool_use"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", {}),
        ('{"a": 1}', {"a": 1}),
        *((t, {"arguments": t}) for t in ('{"a', "[1]", '{"a":NaN}')),
    ],
)
def test_arguments_always_become_an_object(arguments, expected):
    message = call("a")
    message["tool_calls"][0]["function"]["arguments"] = arguments
    assert to_anthropic([message])[1][0]["content"][0]["input"] == expected


def test_image_urls_become_image_blocks():
    urls = ["data:image/png;base64,AAAA", "https://example.com/a.png"]
    parts = [{"type": "image_url", "image_url": {"url": url, "detail": "low"}} for url in urls]
    linked = {"type": "image", "source": {"type": "url", "url": urls[1]}}
    assert to_anthropic([said("user", *parts, name="x")])[1] == [said("user", IMAGE, linked)]


def test_breakpoints_move_to_the_last_block():
    prompt, messages = to_anthropic(
        place_breakpoints([system("S"), user("Go"), call("a"), result("a")])
    )
    assert prompt == [text("S", cache_control=MARK)]
    assert [message["content"][-1]["cache_control"] for message in messages] == [MARK] * 3
    assert all(message.keys() == {"role", "content"} for message in messages)
    assert repr(to_anthropic(place_breakpoints(from_anthropic(ODD), 0))).count("ephemeral") == 0


def test_what_the_engine_masked_clipped_and_dropped_still_converts():
    messages, engine, stages = [user("Go")], ContextEngine(600), set()
    for n in range(30):
        words = "word " * (900 if n % 7 == 6 else 30)
        messages += [
            said("assistant", text(words), use(f"a{n}"), text("And")),
            said("assistant", use(f"b{n}")),
            said("user", answer(f"a{n}", content=[text(words), IMAGE], is_error=True)),
            said("user", answer(f"b{n}", content=words)),
        ]
        view = engine.prepare(from_anthropic(messages))
        stages |= {row.stage for row in view.report}
        sent = to_anthropic(view.messages)[1]
        assert all(message["content"] for message in sent)
        assert pairing_errors(from_anthropic(sent)) == []
        assert sent[-2]["content"][0]["is_error"] is True
    assert stages >= {"MaskOldResults", "ClipNewestStep", "DropOldest"}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (result("a"), "has the role 'tool'"),
        (said("assistant", {"type": "tool_use"}), "has no text 'id' in content[0]"),
        (said("user", use("a")), "has a tool_use in content[0]"),
        ({"role": "user"}, "has content of type NoneType"),
    ],
)
def test_a_malformed_message_is_named(message, cause):
    with pytest.raises(MessageError, match=re.escape(f"messages[1] {cause}")):
        from_anthropic([user("Go"), message])
