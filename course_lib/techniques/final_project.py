"""The final project (chapter 18): the words that a policy must keep, and one good answer.

Design your own `real_policy` before you read this one.
"""

from course_lib.messages.builders import user
from course_lib.messages.labels import COMPACTED, is_request, is_summary
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.needs import lines_in, readable_text
from course_lib.techniques.passages import Passage, passages_of
from course_lib.techniques.tokens import count_tokens, estimate_tokens, message_tokens
from course_lib.techniques.truncation import squeeze


def recent_words(messages: History, budget: int) -> History:
    """What the user and the agent said lately, oldest first. The agent's calls are left out.

    The user's newest messages count until they fill a tenth of the budget, and the agent's until
    they fill a twentieth. A note that starts with `COMPACTED` is nobody's words.

    >>> from course_lib import assistant
    >>> said = [user("A long request. " * 20), assistant("Tabs or spaces?"), user("Tabs.")]
    >>> [text_of(message) for message in recent_words(said, budget=500)]
    ['Tabs or spaces?', 'Tabs.']
    """
    check_messages(messages)
    check_counts(budget=budget)
    room = {"user": budget / 10, "assistant": budget / 20}
    kept: History = []
    for message in reversed(messages):
        role = message["role"]
        if room.get(role, -1) >= 0 and text_of(message) and not is_summary(message):
            words = {"role": role, "content": text_of(message)}
            room[role] -= message_tokens(words)
            if room[role] >= 0:
                kept.append(words)
    return kept[::-1]


def protected_words(messages: History, budget: int) -> History:
    """The user's part of `recent_words`."""
    return list(filter(is_request, recent_words(messages, budget)))


def real_policy(messages: History, budget: int) -> History:
    """Return the next request, within `budget`. `messages` is the last one plus what is new."""
    check_messages(messages)
    check_counts(budget=budget)

    ### BEGIN SOLUTION
    from collections import Counter, defaultdict

    def ranked_names(pieces: list[Passage]) -> list[str]:
        """The short names that came up often and lately are first."""
        mentions: dict[str, float] = defaultdict(float)
        for piece in pieces:
            for name in piece.names:
                mentions[name] += 1 / (piece.age * len(piece.names))
        return sorted(mentions, key=lambda name: mentions[name] / len(name), reverse=True)

    def best_names(ranked: list[str], visible: str, space: float) -> str:
        """A list of the first names that are not visible."""
        listed = []
        for name in ranked:
            if name not in visible:
                space -= estimate_tokens(name + " ")
                if space < 0:
                    break
                listed.append(name)
        return " ".join(listed)

    def best_passages(pieces: list[Passage], visible: str, space: float) -> str:
        """Quotes of the passages that are most about what was just said or called."""
        interest: dict[str, float] = defaultdict(float)
        for piece in pieces:
            for name in piece.names if piece.kind != "result" else []:
                interest[name] += 1 / piece.age
        candidates = [piece for piece in pieces if piece.kind != "words"]
        copies = Counter(name for piece in candidates for name in piece.names)

        def value(piece: Passage) -> float:
            points = 0.1 + sum((interest[name] / copies[name]) ** 0.5 for name in piece.names)
            points *= 3 if piece.kind == "call" else 1  # An agent often copies its own calls.
            return float(points / (len(piece.quote) * piece.age**0.5))

        picked = set()
        for piece in sorted(candidates, key=value, reverse=True):
            if (size := estimate_tokens(piece.quote)) <= space:
                lines = lines_in(piece.text)
                if sum(line not in visible for line in lines) > 0.4 * len(lines):
                    picked.add(piece)
                    visible += piece.quote
                    space -= size
        return "".join(piece.quote for piece in pieces if piece in picked)

    def rebuild(record: History) -> History:
        """The opening, a note, the recent words and the newest groups, in 60% of the room."""
        opening, groups = record[:2], split_groups(record[2:])
        room = budget - count_tokens(opening)
        tail = squeeze(groups.pop(), room // 4)
        while groups and count_tokens(groups[-1] + tail) <= 0.08 * room:
            tail = groups.pop() + tail
        in_tail = set(map(text_of, tail))
        words = [m for m in recent_words(record[2:], budget) if text_of(m) not in in_tail]

        pieces = passages_of(record)
        ranked = ranked_names(pieces)
        visible = "\n".join(map(readable_text, opening + words + tail))
        space = 0.6 * room - count_tokens(words + tail)
        # Names get their share first. Those that a quote holds can then make room for others.
        for_names = estimate_tokens(best_names(ranked, visible, 0.4 * space))
        quotes = best_passages(pieces, visible, space - for_names)
        names = best_names(ranked, visible + quotes, space - estimate_tokens(quotes))
        return [*opening, user(COMPACTED + names + quotes), *words, *tail]

    # Keep the whole record between calls, so that a passage that was dropped can come back.
    # A global variable would do as well as this attribute of the function.
    record, last_request = vars(real_policy).get("memory", ([], []))
    if messages[: len(last_request)] != last_request:  # A new job has begun.
        record, last_request = [], []
    record = record + messages[len(last_request) :]

    # While the request fits, only append to it. That keeps the cache valid.
    request = messages if count_tokens(messages) <= budget else rebuild(record)
    vars(real_policy)["memory"] = record, list(request)
    return request
    ### END SOLUTION
