"""The main step of a context engine: from the last view to the next one (chapter 08)."""

from collections.abc import Callable, Sequence

from course_lib.messages.pairing import pairing_errors
from course_lib.messages.types import History
from course_lib.techniques.tokens import count_tokens

Stages = Sequence[Callable[[History, int], History]]
HistorySize = Callable[[History], int]


def next_view(
    view: History,
    new: History,
    stages: Stages,
    trigger: int,
    target: int,
    size: HistorySize = count_tokens,
) -> History:
    """The last view plus the new messages. Over `trigger`, the stages cut it down to `target`.

    >>> from course_lib import user
    >>> stages = [lambda messages, target: messages[-1:]]
    >>> next_view([user("x" * 400)], [user("Next.")], stages, trigger=50, target=20)
    [{'role': 'user', 'content': 'Next.'}]
    """
    ### BEGIN SOLUTION
    messages = [*view, *new]
    if size(messages) <= trigger:
        return messages  # Nothing earlier has changed, so the provider's cache still matches.
    for stage in stages:
        proposal = stage(messages, target)
        if pairing_errors(proposal):
            continue
        messages = proposal
        if size(messages) <= target:
            break
    return messages
    ### END SOLUTION
