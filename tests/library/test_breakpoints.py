from copy import deepcopy

import pytest

from course_lib import RequestRefusedError, assistant, system, user
from course_lib.accounting.cache import BreakpointCache
from course_lib.techniques.caching import breakpoints_in, place_breakpoints

# Ten tokens each.
CHAT = [system("s" * 40), *((user, assistant)[n % 2](f"{n:40}") for n in range(30))]
MARK = {"cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize(
    ("messages", "marks"),
    [
        (CHAT[:8], [0, 5, 6, 7]),
        (CHAT[:2], [0, 1]),
        (CHAT[1:6], [2, 3, 4]),
        ([CHAT[0], *CHAT[:6]], [1, 4, 5, 6]),
        ([], []),
    ],
)
def test_the_system_prompt_and_the_last_three_are_marked(messages, marks):
    assert breakpoints_in(place_breakpoints(messages)) == marks


def test_old_marks_go_and_the_input_stays():
    in_a_part = {"role": "user", "content": [{"type": "text", "text": "Hi.", **MARK}]}
    history = [*place_breakpoints(CHAT[:5]), in_a_part, *CHAT[6:9]]
    before = deepcopy(history)
    assert breakpoints_in(history) == [0, 2, 3, 4, 5]
    assert breakpoints_in(place_breakpoints(history)) == [0, 6, 7, 8]
    assert history == before


def test_a_fifth_mark_is_refused():
    with pytest.raises(ValueError, match="from 0 to 3"):
        place_breakpoints(CHAT, last=4)
    with pytest.raises(RequestRefusedError, match="5 cache breakpoints"):
        BreakpointCache().send([message | MARK for message in CHAT[:5]])


def test_only_marked_prefixes_are_stored():
    cache = BreakpointCache(min_tokens=10)
    assert cache.send(CHAT[:8]) == cache.send(CHAT[:8]) == (0, 0)
    assert cache.send(place_breakpoints(CHAT[:8], last=0)) == (0, 10)
    assert cache.send(place_breakpoints(CHAT[:8])) == (10, 70)
    assert cache.send(place_breakpoints(CHAT[:12])) == (80, 40)
    assert cache.send(place_breakpoints([*CHAT[:11], user("x" * 40)])) == (110, 10)
    assert cache.send(place_breakpoints([*CHAT[:4], user("x" * 40)])) == (10, 40)


def test_a_short_prefix_is_not_stored():
    cache = BreakpointCache(min_tokens=31)
    assert [cache.send(place_breakpoints(CHAT[:n])) for n in (3, 4)] == [(0, 0), (0, 40)]


@pytest.mark.parametrize(("length", "read"), [(25, 50), (26, 10)])
def test_a_prefix_too_far_behind_a_mark_is_not_found(length, read):
    cache = BreakpointCache(min_tokens=10)
    cache.send(place_breakpoints(CHAT[:5], last=1))
    assert cache.send(place_breakpoints(CHAT[:length], last=1)) == (read, 10 * length - read)
