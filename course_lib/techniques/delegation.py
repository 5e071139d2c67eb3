"""Handing a task to a sub-agent, and taking back only its answer (chapter 11)."""

from course_lib.messages.read import text_of
from course_lib.messages.types import Message, SubAgent
from course_lib.messages.validation import check_counts, check_text
from course_lib.techniques.truncation import clip_middle


def delegate(call_id: str, brief: str, subagent: SubAgent, max_chars: int = 2_000) -> Message:
    """Give `subagent` only the brief. Return its final answer as the result of a tool call.

    >>> from course_lib import assistant
    >>> delegate("a", "Count the files.", lambda start: [*start, assistant("Twelve.")])
    {'role': 'tool', 'tool_call_id': 'a', 'content': 'Twelve.'}
    """
    check_text(call_id=call_id, brief=brief)
    check_counts(max_chars=max_chars)
    ### BEGIN SOLUTION
    if not brief.strip():
        text = "Error: the brief is empty."
    else:
        try:
            record = subagent([{"role": "user", "content": brief}])
        except Exception as error:  # Whatever went wrong, the parent's call needs a result.
            text = f"Error: the sub-agent failed: {error}"
        else:
            # Only the last message can be the answer. If it makes a call, the work is not done.
            done = record and record[-1]["role"] == "assistant" and not record[-1].get("tool_calls")
            answer = text_of(record[-1]).strip() if done else ""
            text = answer or "Error: the sub-agent gave no answer."
    return {"role": "tool", "tool_call_id": call_id, "content": clip_middle(text, max_chars)}
    ### END SOLUTION
