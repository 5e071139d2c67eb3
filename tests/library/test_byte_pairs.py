from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib.techniques.tokens import apply_merges, learn_merges
from course_lib.visuals.tokens import draw_tokens


def test_the_commonest_pair_is_joined_first():
    merges = learn_merges("low low lot", 2)
    assert merges == [(b"l", b"o"), (b"lo", b"w")]
    assert apply_merges("slow lot", merges) == [b"s", b"low", b" ", b"lo", b"t"]


def test_learning_stops_when_every_word_is_one_token():
    assert learn_merges("ab", 50) == [(b"a", b"b")]
    assert learn_merges("", 50) == []


@settings(derandomize=True, deadline=None)
@given(st.text("ab _.\n\t你😀", max_size=40), st.integers(0, 20))
def test_no_byte_is_lost(text, count):
    assert b"".join(apply_merges(text, learn_merges(text[::2], count))) == text.encode()


def test_drawn_tokens_stay_text_and_part_characters_show_as_bytes():
    picture = draw_tokens([b"<i>", b"\n", b"\xe4\xbd"], "<u>")
    assert picture.text == "<u>: 3 tokens\n<i>|↵|‹e4bd›"
    assert "<i>" not in picture.html and "<u>" not in picture.html
