"""One good answer to the capstone (chapter 15). Design your own before you read it."""

from course_lib.messages.builders import user
from course_lib.messages.pairing import split_groups
from course_lib.messages.read import text_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_counts, check_messages
from course_lib.techniques.tokens import count_tokens


def context_policy(messages: History, budget: int) -> History:
    """Return the next request, within `budget`. `messages` is the last one plus a new group.

    >>> from course_lib import call, result, system
    >>> messages = [system("Be careful."), user("Deploy."), call("a"), result("a", "ok " * 9_000)]
    >>> count_tokens(context_policy(messages, 2_000)) <= 2_000
    True
    """
    check_messages(messages)
    check_counts(budget=budget)

    ### BEGIN SOLUTION
    def essentials(history: History) -> str:
        """The lines that cannot be fetched again: rules, the last error and the newest facts."""
        lines = [line for message in history for line in text_of(message).splitlines()]
        rules = [line for line in lines if line.startswith(("Rule:", "规则："))]
        errors = [line for line in lines if line.startswith("ERROR")]
        facts: dict[str, str] = {}
        for line in reversed(lines):
            if " = " in line:
                facts.setdefault(line.partition(" = ")[0], line)
        newest_first = list(facts.values())[:20]
        return "\n".join([*rules, *errors[-1:], *reversed(newest_first)])

    opening, groups = messages[:2], split_groups(messages[2:])
    tail = groups.pop() if groups else []
    if count_tokens(tail) > budget / 4:  # Cut a large group now, before we pay for it.
        tail = [{**m, "content": essentials([m]) or "[Cut]"} if text_of(m) else m for m in tail]
    request = [*opening, *(message for group in groups for message in group), *tail]
    if count_tokens(request) <= 0.65 * budget:  # If we only append, the cache stays valid.
        return request

    # The request is nearly full. Keep a few recent groups, and replace the rest with one note.
    while groups and count_tokens(groups[-1] + tail) <= budget / 6:
        tail = groups.pop() + tail
    notes = essentials([message for group in groups for message in group])
    return [*opening, user("[Compacted]\n\n" + notes), *tail]
    ### END SOLUTION
