import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib import clip_middle, truncate
from course_lib.techniques.truncation import clip_arguments
from course_lib.visuals.cuts import survival_chart

seeded = settings(derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("hello", 5), "hello"),
        (("hello", 4), "hel…"),
        (("hello", 1), "…"),
        (("hello", 0), ""),
        (("hello", -1), ""),
        (("hello", 3, ""), "hel"),
        (("hello", 3, "[cut]"), "[cu"),
        (("😀你好世界", 3), "😀你…"),
    ],
)
def test_truncate(arguments, expected):
    assert truncate(*arguments) == expected


@seeded
@given(st.text("ab你😀", max_size=40), st.integers(-3, 45), st.text(".x", max_size=8))
def test_truncate_fills_the_limit_and_is_idempotent(text, limit, marker):
    cut = truncate(text, limit, marker)
    assert len(cut) == max(min(len(text), limit), 0)
    assert truncate(cut, limit, marker) == cut


@pytest.mark.parametrize("cut", [truncate, clip_middle, clip_arguments])
def test_only_text_is_cut(cut):
    with pytest.raises(TypeError, match="must be a string"):
        cut(None, 5)


def test_clip_keeps_both_ends_and_says_what_is_missing():
    assert clip_middle("a" * 1_000 + "z" * 1_000, 500, "Ask.") == (
        "a" * 200 + "\n[… 1,600 of 2,000 characters cut. Ask. …]\n" + "z" * 200
    )


def test_clip_never_exceeds_any_limit():
    text = "x" * 600
    for limit in range(-2, 600):
        cut = clip_middle(text, limit, "Ask for less.")
        assert len(cut) <= max(limit, 0)
        assert ("…" in cut) == (limit > 0)
    assert clip_middle(text, 600) == text


def test_clipped_arguments_keep_their_shape():
    arguments = {"edits": [{"text": "你" * 900, "line": 3}], "path": "a.py", "force": None}
    clipped = clip_arguments(json.dumps(arguments), 100)
    edit = {"text": clip_middle("你" * 900, 100), "line": 3}
    assert json.loads(clipped) == arguments | {"edits": [edit]}
    assert "你" in clipped


@pytest.mark.parametrize(
    "arguments",
    ["", '{"a":"b"}', '{"a": "broken off here', '{"n": 1e999, "a": "long enough"}', "[" * 9_999],
    ids=["empty", "short", "broken", "infinite", "deep"],
)
def test_arguments_that_cannot_or_need_not_be_clipped_are_untouched(arguments):
    assert clip_arguments(arguments, 5) == arguments


@seeded
@given(st.text('a"\\\n你', max_size=80), st.integers(0, 60))
def test_clipped_arguments_always_parse(text, limit):
    assert len(json.loads(clip_arguments(json.dumps({"a": text}), limit))["a"]) <= limit


def test_survival_chart_draws_what_was_kept():
    text = "a" * 95 + "ERROR"
    chart = survival_chart(
        text, {"head": truncate(text, 20), "ends": clip_middle(text, 20)}, "ERROR"
    )
    assert "head: error lost; ends: error kept" in chart.alt
    assert [bar.get_width() for bar in chart.figure.axes[0].patches] == [100, 19, 0, 100, 8, 8]
