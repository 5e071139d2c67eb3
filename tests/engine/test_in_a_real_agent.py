"""What every real agent has: images, SDK objects, restarts, async code, skills and odd formats."""

import asyncio
import json
import threading
from itertools import permutations
from types import SimpleNamespace

import pytest
from anthropic.types import Message as AnthropicReply
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionMessage

from course_lib import (
    Addition,
    ContextEngine,
    ContextOverflowError,
    FoldingPolicy,
    MessageError,
    Recall,
    TaskState,
    Usage,
    alternate_roles,
    as_transcript,
    assistant,
    call,
    calls_of,
    count_tokens,
    extract_summary,
    from_responses,
    pairing_errors,
    result,
    text_of,
    to_anthropic,
    tool_call,
    user,
    whole_tokens,
)
from course_lib.messages.read import has_images, has_thinking
from tests.engine.shapes import START, Recording, image, long_run, picture, requests, step
from tests.engine.test_thinking import invalid, reply

MEMORY = SimpleNamespace(recall=lambda query: "The owner is ops.")


def size(messages):
    return sum(map(whole_tokens, messages))


@pytest.mark.parametrize(
    ("part", "tokens"),
    [
        (image(1_024, 768), 1_036),
        (image(8, 8), 85),
        (image(4_000, 3_000), 4_784),
        ({"type": "image", "source": {"type": "base64", "data": picture(750, 300, "JPEG")}}, 297),
        ({"type": "input_image", "image_url": f"data:;base64,{picture(750, 200, 'WEBP')}"}, 216),
        ({"type": "image_url", "image_url": {"url": "https://example.org/a.png"}}, 4_784),
        ({"type": "image_url", "image_url": {"url": "a.png", "detail": "low"}}, 85),
        ({"type": "file", "file": {"file_data": "A" * 400_000}}, 6_000),
        ({"type": "web_search_tool_result", "content": "x" * 4_000}, 1_013),
        ({"type": "hologram"}, 5),
    ],
    ids=range(10),
)
def test_no_content_is_free(part, tokens):
    assert whole_tokens(user([part])) == tokens


def test_reasoning_is_counted_once_under_any_name():
    thought = "x" * 400
    assert whole_tokens(assistant("") | {"reasoning": thought}) == 100
    assert whole_tokens(assistant("") | {"reasoning": thought, "reasoning_content": thought}) == 100
    sealed = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x" * 800}
    assert size(from_responses([sealed, {"role": "assistant", "content": "Done"}])) == 101


@pytest.mark.parametrize("as_user", [False, True])
def test_two_hundred_screenshots_fit_and_the_newest_stays(as_user):
    engine, record = ContextEngine(20_000), list(START)
    for number in range(200):
        shot = [result("a"), user([image()])] if as_user else [result("a", [image()])]
        record += [assistant(None, tool_call("a", "look", step=number)), *shot]
        view = engine.prepare(record)
        real = count_tokens(view.messages) + 1_036 * sum(map(has_images, view.messages))
        assert view.tokens == real <= 20_000 and view.messages[-1] == record[-1]
        engine.observe(Usage(real + 300))
    assert "[Cleared: old image]" in as_transcript(view.messages)


def test_usage_far_above_the_budget_does_not_jam_the_engine():
    engine, record = ContextEngine(20_000), long_run(10, 400)
    engine.prepare(record)
    engine.observe(Usage(300_000))
    view = engine.prepare(record := record + step(10, 40))
    assert view.messages[:2] == START and len(view.messages) < 8
    engine.observe(Usage(view.tokens))
    assert engine.prepare(record + step(11, 40_000)).messages[-1] == step(11, 40_000)[-1]


@pytest.mark.parametrize(
    "usage",
    [
        Usage(3_500),
        {"input_tokens": 20, "cache_read_input_tokens": 3_000, "cache_creation_input_tokens": 480},
        CompletionUsage(prompt_tokens=3_500, completion_tokens=9, total_tokens=3_509),
        {"promptTokenCount": 3_500, "cachedContentTokenCount": 3_000},
        {"inputTokens": 500, "cacheReadInputTokens": 3_000},
    ],
    ids=range(5),
)
def test_observe_reads_the_whole_prompt_in_any_form(usage):
    engine = ContextEngine(4_000)
    engine.prepare(START)
    engine.observe(usage)
    assert engine.state()["last"] == [count_tokens(START), 3_500 - count_tokens(START)]


def test_schemas_take_room_once():
    tools, record = [{"name": "t", "description": "x" * 8_000}], long_run(8, 800)
    assert ContextEngine(3_000).prepare(record, tools=tools).tokens <= 1_000
    engine = ContextEngine(4_400)
    engine.observe(Usage(engine.prepare(START, tools=tools).tokens + 2_009))
    assert engine.prepare(record, tools=tools).messages == record


def test_a_record_may_hold_the_sdks_objects():
    use = {"type": "tool_use", "id": "b", "name": "read_file", "input": {}}
    fields = {"id": "m", "type": "message", "role": "assistant", "model": "m"}
    theirs = AnthropicReply(**fields, content=[use], usage={"input_tokens": 1, "output_tokens": 1})
    ours = ChatCompletionMessage.model_validate(call("a"))
    mixed = {"role": "assistant", "content": None, "tool_calls": ours.tool_calls}
    record = [*START, ours, result("a"), theirs, result("b"), mixed, result("a")]
    engine = ContextEngine()
    view = engine.prepare(record)
    assert [len(calls_of(m)) for m in json.loads(json.dumps(view.messages))[2::2]] == [1, 1, 1]
    assert engine.prepare(record) == view and record[2] is ours


def test_anthropics_format_is_never_cut_in_silence():
    with pytest.raises(MessageError, match="from_anthropic"):
        ContextEngine(1_000).prepare(to_anthropic(long_run(20, 400))[1])


def test_nothing_is_sent_or_counted_before_a_providers_compaction_block():
    block = assistant([{"type": "compaction", "content": "They want a poem."}])
    removed, record = [], [START[0], user("x" * 90_000), block, user("Go on.")]
    engine = ContextEngine(2_000, on_remove=removed.extend, additions=[TaskState("Rhyme.")])
    for number in range(30):
        view = engine.prepare(record := record + step(number, 800))
        assert view.messages[:2] == [START[0], block] and "Rhyme." in text_of(view.messages[2])
    assert removed[0] == record[1]


def test_an_undo_or_a_restart_does_not_summarise_the_record_again():
    summarize, record = Recording(), long_run(400, 800)
    engine = ContextEngine(4_000, summarize=summarize)
    view = engine.prepare(record)
    assert len(summarize.calls) > 20
    summarize.calls.clear()
    restarted = ContextEngine(4_000, summarize=summarize)
    restarted.restore(json.loads(json.dumps(engine.state())))
    assert restarted.state() == engine.state()
    assert restarted.prepare(record).messages == view.messages and not summarize.calls
    for undone in (2, 4, 12, 60):
        assert engine.prepare(record[:-undone]).messages[-2:] == record[:-undone][-2:]
    assert len(summarize.calls) <= 4  # At most one for each undo.


def test_a_state_on_another_record_brings_nothing_of_the_old_one():
    engine = ContextEngine(4_000, summarize=lambda messages: "About the old work.")
    engine.prepare(long_run(100, 800))
    other = ContextEngine(4_000)
    other.restore(engine.state())
    assert "old work" not in as_transcript(other.prepare(long_run(100, 700)).messages)


@pytest.mark.parametrize(
    ("state", "why"),
    [
        ([], "not an engine's state"),
        ({"format": 3}, "format 3"),
        ({"format": 2}, "damaged"),
        ({"format": 1}, "damaged"),
    ],
)
def test_a_bad_state_is_refused(state, why):
    with pytest.raises(ValueError, match=why):
        ContextEngine().restore(state)


def test_an_async_summariser_runs_on_the_loop_and_a_plain_one_beside_it():
    threads = []

    def plain(messages):
        threads.append(threading.current_thread())
        return "Some work."

    async def waiting(messages):
        await asyncio.sleep(0)
        return plain(messages)

    record = long_run(200, 800)
    expected = ContextEngine(4_000, summarize=plain).prepare(record)
    for summarize, on_the_loop in [(waiting, True), (plain, False)]:
        threads.clear()
        assert asyncio.run(ContextEngine(4_000, summarize=summarize).aprepare(record)) == expected
        assert {thread is threading.current_thread() for thread in threads} == {on_the_loop}
    with pytest.raises(TypeError, match="aprepare"):
        ContextEngine(4_000, summarize=waiting).prepare(record)


def test_a_cancelled_aprepare_leaves_the_engine_as_it_was():
    async def cancel_midway():
        started = asyncio.Event()

        async def never(messages):
            started.set()
            await asyncio.Event().wait()

        engine = ContextEngine(4_000, summarize=never)
        task = asyncio.create_task(engine.aprepare(long_run(200, 800)))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])
        return engine.state()

    assert asyncio.run(cancel_midway()) == ContextEngine().state()


@pytest.mark.parametrize(
    "bulky",
    [
        [call("a") | {"reasoning_content": "x" * 90_000}, result("a")],
        [assistant(None, tool_call("a", rows=list(range(20_000)))), result("a")],
        [call(*map(str, range(900))), *map(result, map(str, range(900)))],
        [call("a"), result("a", [image()] * 9)],
    ],
    ids=["reasoning", "arguments", "calls", "images"],
)
def test_no_summary_request_exceeds_the_budget(bulky):
    summarize = Recording()
    ContextEngine(4_000, summarize=summarize).prepare([*START, *bulky, *long_run(200, 800)[2:]])
    assert summarize.calls
    assert all(size(c) <= 4_000 and not pairing_errors(c) for c in summarize.calls)


def skill(name, size):
    return [assistant(None, tool_call("s", "load_skill", name=name)), result("s", name * size)]


def test_loaded_skills_stay_whole_until_there_is_no_room():
    engine, record = ContextEngine(4_000), [*START, *skill("a", 3_000), *skill("b", 3_000)]
    for number in range(60):
        view = engine.prepare(record := record + step(number, 800))
        assert record[3] in view.messages and record[5] in view.messages
    view = engine.prepare(record + step(99, 11_000))
    assert view.messages[-1] == step(99, 11_000)[-1] and record[5] in view.messages
    notes = [row.note for row in view.report if row.stage == "protect"]
    assert notes == ["no room to keep the result of load_skill whole: messages[3]"]


def test_tool_output_that_comes_as_user_messages():
    def is_output(message):
        return text_of(message).startswith("Output:")

    record, removed = list(START), []
    engine = ContextEngine(
        2_000, summarize=extract_summary, is_tool_output=is_output, on_remove=removed.extend
    )
    for number in range(40):
        output = f"Output:\nNEXT_STEP = delete {number}\n" + "x" * (90_000 if number == 9 else 600)
        view = engine.prepare(record := [*record, assistant(f"cat {number}"), user(output)])
        assert view.messages[:2] == START and view.messages[-2] == record[-2]
        assert {tuple(m) for m in view.messages} == {("role", "content")}
        assert view.messages[-1]["role"] == "user" and view.tokens <= 2_000
    assert "a tool said: NEXT_STEP" in as_transcript(view.messages)
    assert removed[:3] == [record[3], record[5], record[7]]  # The agent's own words stay.
    with pytest.raises(ContextOverflowError, match="is_tool_output"):
        ContextEngine(2_000).prepare(record[:22])


@pytest.mark.parametrize("order", [1, -1])
def test_folding_and_the_additions_combine_in_any_order(order):
    additions = [TaskState("Ship it."), Recall(MEMORY)][::order]
    policy, seen = FoldingPolicy(3_000, engine=ContextEngine(3_000, additions=additions)), ""
    for record in requests(long_run(30, 800)):
        view = policy(record)
        policy.observe(Usage(view.tokens))
        seen += (said := as_transcript(view.messages))
        assert view.tokens == count_tokens(view.messages) <= 3_000
        assert said.count("Goal: Ship it.") == said.count("The owner is ops.") == 1
    assert "% full" in seen
    assert asyncio.run(policy.aprepare(record)).messages == view.messages
    policy.reset()


def test_an_addition_that_takes_more_than_it_asked_for_is_ignored():
    class Greedy(Addition):
        def room(self, request):
            return 1

        def add(self, messages, request):
            messages[0]["content"] += " more" * 9
            return messages

    view = ContextEngine(additions=[Greedy()]).prepare(START)
    assert view.messages == START and "ignored" in view.report[0].note


def test_thinking_that_an_addition_made_invalid_is_dropped():
    engine, record = ContextEngine(additions=[Recall(MEMORY)]), list(START)
    for number in range(9):
        view = engine.prepare(record).messages
        assert invalid(view) == [] and has_thinking(view[-2]) == (number % 3 != 0)
        record += [reply(view, "a"), result("a"), *[user("More.")] * (number % 3 == 2)]


def test_roles_alternate_with_every_word_kept():
    kinds = [[user("u")], [user([image()])], [assistant("a")], [call("c"), result("c", "r")]]
    for shape in permutations([*kinds, kinds[0], kinds[2]], 4):
        history = [START[0], *(message for group in shape for message in group)]
        view = alternate_roles(history)
        turns = [m["role"] for m in view[1:] if m["role"] != "tool" and not calls_of(m)]
        assert turns == (["user", "assistant"] * 9)[: len(turns)]
        words = "".join(map(text_of, view)).replace("(no message)", "").replace("\n", "")
        assert words == "".join(map(text_of, history))
        assert (size(view) >= size(history) - 3, pairing_errors(view)) == (True, [])
        assert alternate_roles(view) == view
