"""The working set: names and passages that are likely to be used again (chapter 16).

An agent's calls copy ids, paths and lines from earlier messages. The names that the agent and the
user have just mentioned show what they are working on, and so what to keep when messages must go.
The rule knows no tool, language or path by name.
"""

import math
from collections import Counter, defaultdict

from course_lib.messages.types import History
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.needs import lines_in, readable_text
from course_lib.techniques.passages import Passage, passages_of, quotes, whole_names

# Names are small, so they claim room before passages do: this share, or else this many characters.
NAMES_SHARE, NAMES_LENGTH = 0.25, 2_000
CALL_WEIGHT = 3  # An agent copies from its own calls more often than from what it has read.


def working_set(record: History, kept: History, max_length: int) -> str:
    """The most useful parts of `record` that `kept` lacks, in at most `max_length` characters.

    Each part is copied exactly, under a label that says where it came from. A name is listed only
    if no quoted passage holds it.

    >>> from course_lib import assistant, result, tool_call
    >>> record = [assistant(None, tool_call("a", "find_cart")), result("a", "See /srv/cart.py")]
    >>> print(working_set(record, kept=[], max_length=50).strip())
    In the result of find_cart: /srv/cart.py
    """
    check_messages(record)
    check_messages(kept)
    check_counts(max_length=max_length)
    passages = passages_of(record)
    names = rank_names(passages)
    shown = "\n".join(map(readable_text, kept))
    names_room = max(NAMES_SHARE * max_length, min(NAMES_LENGTH, max_length))
    room = max_length - len(_listed(names, shown, int(names_room)))
    ranked, quoted = rank_passages(passages), ""
    chosen: set[Passage] = set()
    for _ in range(2):  # Joined passages share a label, which frees room for a second round.
        chosen = _choose(ranked, chosen, shown + quoted, room - len(quoted))
        quoted = quotes(passage for passage in passages if passage in chosen)
    return quoted + _listed(names, shown + quoted, max_length - len(quoted))


def rank_passages(passages: list[Passage]) -> list[Passage]:
    """The passages of calls and results. Those about what was just said or called come first."""
    heat: dict[str, float] = defaultdict(float)
    for passage in passages:
        if passage.kind != "result":
            for name in passage.names:
                heat[name] += 1 / passage.age
    quotable = [passage for passage in passages if passage.kind != "words"]
    holders = Counter(name for passage in quotable for name in passage.names)

    def worth(passage: Passage) -> float:
        # A name that many passages hold says little about any one of them. With the square root,
        # many warm names beat one hot name. The 0.1 gives a passage with no names a chance.
        warmth = 0.1 + sum(math.sqrt(heat[name] / holders[name]) for name in passage.names)
        weight = CALL_WEIGHT if passage.kind == "call" else 1
        return weight * warmth / len(passage.quote) / math.sqrt(passage.age)

    return sorted(quotable, key=worth, reverse=True)


def rank_names(passages: list[Passage]) -> dict[str, str]:
    """Each name and where it first stood. Short names that came up often and lately are first."""
    heat: dict[str, float] = defaultdict(float)
    sources: dict[str, str] = {}
    for passage in passages:
        for name in passage.names:
            # A mention counts for less if it is one of many, as in a listing.
            heat[name] += 1 / passage.age / len(passage.names)
            sources.setdefault(name, passage.source)
    return {name: sources[name] for name in sorted(heat, key=lambda n: -heat[n] / len(n))}


def _choose(ranked: list[Passage], chosen: set[Passage], shown: str, room: int) -> set[Passage]:
    """Add the best passages that fit. Each comes with all of its updates, or it does not come."""
    for passage in ranked:
        if passage in chosen or len(passage.quote) > room:
            continue
        group = passage.with_updates() - chosen
        text = "".join(one.quote for one in group)
        if len(text) <= room and _is_news(passage, shown):
            chosen = chosen | group
            room -= len(text)
            shown += text
    return chosen


def _is_news(passage: Passage, shown: str) -> bool:
    """True if many of its lines are not shown yet. Names alone are cheaper in the list."""
    lines = lines_in(passage.text)
    return sum(line not in shown for line in lines) > 0.4 * len(lines)


def _listed(names: dict[str, str], shown: str, room: int) -> str:
    """The first of the missing names that fit, on one line for each source."""
    known = set(whole_names(shown))
    lines: dict[str, str] = defaultdict(str)
    for name, source in names.items():
        text = f" {name}" if source in lines else f"\nIn {source}: {name}"
        if name not in known and len(text) <= room:
            lines[source] += text
            room -= len(text)
    return "".join(lines.values())
