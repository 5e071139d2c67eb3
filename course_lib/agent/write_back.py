"""Manual compaction, which replaces the record and not just the view (chapter 09)."""

from course_lib.agent.loop import Agent
from course_lib.engine.policy import Policy, as_policy, view_of
from course_lib.messages.pairing import pairing_errors
from course_lib.messages.types import History
from course_lib.messages.validation import BrokenPairingError


def write_back(agent: Agent, compact: Policy) -> History:
    """Make `compact(record)` the agent's record, and return the old history, to be saved.

    If `compact` raises an error or breaks a pair, the agent is left as it was.
    """
    record = agent.record
    view = view_of(compact(list(record)))
    if errors := pairing_errors(view):
        raise BrokenPairingError(f"the compacted history was not written back: {errors[0]}")
    # The agent keeps its system prompt outside the history.
    old, agent.history = agent.history, view[1:] if view[:1] == record[:1] else list(view)
    as_policy(agent.policy).reset()
    return old
