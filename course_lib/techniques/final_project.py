"""One good answer to the final project (chapter 18). Design your own before you read it."""

from course_lib.messages.builders import user
from course_lib.messages.labels import COMPACTED, is_request, is_summary
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.needs import argument_values, lines_in, names_in, readable_text
from course_lib.techniques.tokens import count_tokens, estimate_tokens, message_tokens
from course_lib.techniques.truncation import squeeze


def real_policy(messages: History, budget: int) -> History:
    """Return the next request, within `budget`. `messages` is the last one plus what is new."""
    check_messages(messages)
    check_counts(budget=budget)

    ### BEGIN SOLUTION
    quoted = COMPACTED + "From an earlier step:\n"

    def passages_of(history: History) -> list[str]:
        """Texts that a call may copy whole: long arguments, and short results of several lines."""
        found = []
        for message in history:
            text = text_of(message)
            if is_summary(message) and text.startswith(quoted):
                found.append(text.removeprefix(quoted))
            elif message["role"] == "tool" and "\n" in text and len(text) < 2_000:
                found.append(text)
            found += [value for value in argument_values(message) if lines_in(value)]
        return found

    def labelled_names(line: str, known: set[str]) -> list[str]:
        """Each name that is not known yet, with its label. Pieces that touch are joined."""
        spans: list[list[int]] = []
        end = 0
        for name in names_in(line):
            start = line.index(name, end)
            end = start + len(name)
            if name not in known:
                known.add(name)
                if spans and start - 20 <= spans[-1][1]:
                    spans[-1][1] = end
                else:
                    spans.append([max(start - 20, 0), end])
        return [line[start:end].strip() for start, end in spans]

    if count_tokens(messages) <= budget:  # If we only append, the cache stays valid.
        return messages

    # The request is full. First keep what the rules ask for, and a few recent groups.
    opening, groups = messages[:2], split_groups(messages[2:])
    room = budget - count_tokens(opening)
    tail = squeeze(groups[-1], room // 4)
    if tail == groups[-1]:  # A group that we had to cut stays here, so the notes can draw on it.
        groups.pop()
        while groups and count_tokens(groups[-1] + tail) <= 0.1 * room:
            tail = groups.pop() + tail
    old = [message for group in groups for message in group]
    words = [m for m in protected_words(messages[2:], budget) if m not in tail]
    space = 0.7 * room - count_tokens(words + tail)

    # A third of the space is for whole passages, newest first.
    shown = "\n".join(map(readable_text, words + tail))
    passages: History = []
    for passage in reversed(passages_of(old)):
        quote = [user(quoted + passage)]
        if passage.strip() not in shown and count_tokens(quote + passages) <= space / 3:
            passages = quote + passages
            shown += "\n" + passage
    space -= count_tokens(passages)

    # The rest is for names, each once. Those that calls used get room first, and then the newest.
    used = [value for message in old for value in argument_values(message)]
    known, pieces = set(names_in(shown)), list[str]()
    for line in reversed("\n".join([*map(readable_text, old), *used]).split("\n")):
        for piece in reversed(labelled_names(line, known)):
            if (size := estimate_tokens(piece + "\n")) <= space:
                pieces.append(piece)
                space -= size
    note = user(COMPACTED + "\n".join(reversed(pieces)))
    return [*opening, note, *passages, *words, *tail]
    ### END SOLUTION


def protected_words(messages: History, budget: int) -> History:
    """The user's newest messages, as many in a row as fit in a tenth of the budget, oldest first.

    A note that starts with `COMPACTED` has the user's role, but is not the user's words.
    """
    check_messages(messages)
    check_counts(budget=budget)
    kept: History = []
    room = budget / 10
    for message in filter(is_request, reversed(messages)):
        room -= message_tokens(message)
        if room < 0:
            break
        kept.append(message)
    return kept[::-1]
