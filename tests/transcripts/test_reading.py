import json
import re

import pytest

from course_lib import assistant, call, result, system, user
from course_lib.formats import TranscriptError, read_transcripts, transcript_of
from course_lib.formats.json_values import MAX_BYTES
from tests.support import write
from tests.transcripts.test_anthropic import ODD, answer, said, text, use

CHAT = [system("Be brief."), user("北京\u2028?"), call("a", "b"), result("b"), assistant("Done.")]


def lines(values, end="\n"):
    return end.join(json.dumps(value, ensure_ascii=False) for value in values) + end


def read(tmp_path, content):
    return read_transcripts(write(tmp_path / "saved.json", content))


def errors(value):
    return [error[:3] for error in transcript_of(value).pairing_errors]


SHAPES = {
    "list": json.dumps(CHAT, indent=2),
    "body": json.dumps({"model": "m", "messages": CHAT, "novel": 1}),
    "exchange": lines([{"request": {"messages": CHAT}, "response": None}]),
    "body as text": lines([{"request": {"body": json.dumps({"messages": CHAT})}}]),
    "fenced": f"```json\n{json.dumps(CHAT)}\n```\n",
    "list of bodies": json.dumps([{"messages": CHAT}]),
    "messages": lines(CHAT, "\r\n\r\n"),
    "old line ends": lines(CHAT, "\r"),
    "log": lines([{"type": "summary"}, *({"type": "m", "message": m} for m in CHAT)]),
    "log as a list": json.dumps([{"type": "start"}, *({"message": m} for m in CHAT)]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_and_encoding_gives_the_same_transcript(tmp_path, shape):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
        (found,) = read(tmp_path, SHAPES[shape].encode(encoding))
        assert (found.format, found.history, found.estimated_tokens) == ("openai-chat", CHAT, 18)
        assert [error[:3] for error in found.pairing_errors] == [(2, "unanswered", "a")]


def test_each_transcript_and_error_has_its_line(tmp_path):
    found = read(tmp_path, lines([CHAT, {"input": "Hi"}, {"system": "S", "messages": ODD}], "\n\n"))
    assert [(each.line, each.format) for each in found] == [
        (1, "openai-chat"),
        (3, "openai-responses"),
        (5, "anthropic"),
    ]
    assert read(tmp_path, lines(CHAT, "\n\n"))[0].pairing_errors[0].line == 5


def test_in_indented_json_the_line_is_the_messages_own(tmp_path):
    saved = json.dumps({"messages": [user('{ "{" \\'), result("a")]}, indent=1)
    assert read(tmp_path, saved)[0].pairing_errors[0].line == 7
    with pytest.raises(TranscriptError, match=r"line 7: messages\[1\] has the role 'robot'"):
        read(tmp_path, saved.replace('"tool"', '"robot"'))


@pytest.mark.parametrize(
    ("count", "expected"), [(12.0, 12), ("12", 12), (1.5, None), ("n/a", None)]
)
def test_usage_is_read_if_it_is_a_whole_number_and_noted_if_not(count, expected):
    found = transcript_of(
        {"request": {"input": "Hi"}, "response": {"usage": {"input_tokens": count}}}
    )
    assert (found.usage and found.usage.input_tokens) == expected
    assert bool(found.notes) == (expected is None)


def test_a_log_has_its_usage_read_and_its_subagent_set_apart(tmp_path):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 40}
    log = [
        {"message": user("12345678")},
        {"message": said("assistant", text("Looking."), usage=usage)},
        {"message": said("assistant", use("a"), usage=usage)},
        {"message": user("A task."), "isSidechain": True},
        {"message": said("user", answer("a"))},
    ]
    main, aside = read(tmp_path, lines(log))
    assert (main.pairing_errors, main.usage.input_tokens, main.usage_estimate) == ([], 43, 2)
    assert (aside.line, aside.items) == (4, [user("A task.")])


ASKS, ANSWERS = said("assistant", use("a")), said("user", answer("a"))


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (ODD, []),
        ([ASKS, ANSWERS, ASKS, ANSWERS], []),
        ([ASKS, said("user", text("Hi"), answer("a"))], [(1, "misplaced", "a")]),
        ([ASKS, user("Hi"), ANSWERS], [(2, "misplaced", "a")]),
        ([ASKS, ANSWERS, ANSWERS], [(2, "duplicate", "a")]),
        ([ASKS, ASKS, ANSWERS], [(1, "reused", "a")]),
        ([ASKS, user("?"), assistant("!"), ANSWERS], [(0, "unanswered", "a"), (3, "orphan", "a")]),
    ],
)
def test_anthropics_rule(messages, expected):
    assert (
        errors({"system": "The system prompt has no position.", "messages": messages}) == expected
    )


CALL = {"type": "function_call", "call_id": "a", "name": "read", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "ok"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}


@pytest.mark.parametrize(
    ("items", "fields", "expected"),
    [
        ([REASONING, CALL, {"type": "novel"}, assistant("Wait."), OUTPUT], {}, []),
        ([CALL, assistant("Wait."), OUTPUT], {"model": "deepseek-chat"}, [(2, "misplaced", "a")]),
        ([OUTPUT], {"previous_response_id": "resp_1"}, []),
        ([OUTPUT, CALL], {}, [(0, "orphan", "a"), (1, "unanswered", "a")]),
        ([CALL, OUTPUT, OUTPUT], {}, [(2, "duplicate", "a")]),
        ([REASONING, user("Hi")], {}, [(0, "reasoning", "rs_1")]),
        ([REASONING, assistant("Hi")], {}, [(0, "reasoning", "rs_1")]),
        ([REASONING, {**assistant("Hi"), "id": "msg_1"}], {}, []),
    ],
)
def test_the_responses_rule(items, fields, expected):
    assert errors({"input": items, **fields}) == expected


GOOD = lines([user("Hi")])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "it holds no transcript"),
        (GOOD + '{"role": "user",\n' + GOOD, "line 2: the JSON stops before it is complete"),
        ('[\n{"role": "us', "line 2: the JSON stops before it is complete"),
        ("[\n{'role': 1}]", "line 2, column 2: it is not valid JSON"),
        (GOOD + "42", "line 2: expected a message"),
        (GOOD + '\n{"role": "robot"}', "line 3: messages[1] has the role 'robot'"),
        ('{"messages": null}', "line 1: 'messages' must be a list"),
        ('{"input": [{"type": "function_call"}]}', "line 1: input[0] is a function_call with no"),
        (GOOD.encode() + b'"caf\xe9"', "line 2: it is not UTF-8 text"),
        (GOOD + "[" * 200 + "]" * 200, "line 2: the JSON is nested more than 100"),
        (GOOD + "[" * 100_000, "line 2: the JSON is nested more than 100"),
        ("9" * 5_000, "line 1: a number has too many digits"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_gets_its_line_and_cause(tmp_path, content, cause):
    with pytest.raises(TranscriptError, match=re.escape(f"saved.json: {cause}")):
        read(tmp_path, content)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(TranscriptError, match="larger than the limit of 50 MB"):
        read_transcripts(tmp_path / "big.json")
