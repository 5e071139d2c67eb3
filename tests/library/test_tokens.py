import copy
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import (
    MessageError,
    assistant,
    count_tokens,
    estimate_tokens,
    input_budget,
    result,
    tool_call,
    user,
    whole_tokens,
)
from course_lib.techniques.sizes import text_tokens


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", 0),
        ("a", 1),
        ("abcd", 1),
        ("abcde", 2),
        ("你好，请帮我查一下北京的天气。", 20),
        ("Hello, could you check the weather?", 9),
        ("你好 hello 混合文本 12345", 13),
        ("😀" * 4, 1),
        *((c * 4, 6) for c in "\u3400\u4dbf\u4e00\u9fff"),
        *((c * 4, 1) for c in "\u33ff\u4dc0\u4dff\ua000"),
    ],
)
def test_estimate(text, tokens):
    assert estimate_tokens(text) == tokens


@settings(derandomize=True, deadline=None)
@given(st.text("ab \n，é😀"), st.text("你好天气"))
def test_the_sum_is_rounded_once(other, chinese):
    assert estimate_tokens(other + chinese) == math.ceil(len(other) / 4 + 1.5 * len(chinese))


def test_estimate_refuses_bytes():
    with pytest.raises(TypeError, match="text must be a string, not bytes"):
        estimate_tokens(b"abc")


def test_count_covers_text_parts_names_and_arguments():
    parts = [{"type": "text", "text": "x" * 8}, {"type": "image_url", "image_url": {"url": "u"}}]
    history = [
        {"role": "user", "content": parts},
        assistant(None, tool_call("a", "read", p="x" * 391), tool_call("b", "list")),
        result("a", "x" * 12),
    ]
    before = copy.deepcopy(history)
    assert count_tokens(history) == 2 + (1 + 100) + (1 + 1) + 3
    assert history == before
    assert count_tokens([]) == 0


def test_count_names_the_bad_message():
    with pytest.raises(MessageError, match=r"messages\[1\]"):
        count_tokens([user("hi"), "hi"])


def test_input_budget():
    assert input_budget() == 6_656
    assert input_budget(100, 60, 39) == 1
    with pytest.raises(ValueError, match="no room"):
        input_budget(100, 60, 40)
    with pytest.raises(ValueError, match="buffer cannot be negative"):
        input_budget(buffer=-1)


# Each true count is that of o200k_base.
@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("파일을 모두 읽은 뒤에 테스트를 다시 실행해 주세요.", 14),
        ("ファイルをすべてよんでから、テストをもういちどやってください。", 22),
        ("Διαβάστε όλα τα αρχεία και εκτελέστε ξανά τις δοκιμές.", 20),
        ("Прочитайте всі файли й запустіть тести ще раз.", 15),
        ("اقرأ جميع الملفات ثم شغّل الاختبارات مرة أخرى.", 14),
        ("กรุณาอ่านไฟล์ทั้งหมดแล้วทดสอบอีกครั้ง", 13),
        ("ሁሉንም ፋይሎች ያንብቡ", 26),
        ("Přečtěte všechny soubory a spusťte testy znovu.", 20),
        ("🚀🎉🧪", 7),
    ],
)
def test_other_scripts_are_not_undercounted_in_what_is_sent(text, true):
    assert 0.85 * true <= text_tokens(text) <= 2 * true
    for message in (
        user([{"type": "text", "text": text}]),
        assistant(None, tool_call("a", "say", words=text)),
        assistant() | {"reasoning_content": text},
    ):
        assert whole_tokens(message) >= text_tokens(text)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(max_codepoint=127)), st.text(st.characters()))
def test_what_is_sent_counts_as_the_estimate_for_ascii_and_never_as_less(plain, anything):
    assert text_tokens(plain) == estimate_tokens(plain)
    assert text_tokens(anything) >= estimate_tokens(anything)
