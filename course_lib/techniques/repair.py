"""Making a damaged history fit to send (chapter 13)."""

from course_lib.messages.builders import result
from course_lib.messages.read import calls_of
from course_lib.messages.types import History
from course_lib.messages.validation import check_messages


def repair_pairing(messages: History) -> History:
    """Drop orphan and duplicate results. Give each unanswered call the result "aborted".

    >>> from course_lib import call
    >>> repair_pairing([call("a")])[-1]
    {'role': 'tool', 'tool_call_id': 'a', 'content': 'aborted'}
    """
    check_messages(messages)
    ### BEGIN SOLUTION
    repaired: History = []
    waiting: list[str] = []  # The ids of the calls in this group that have no result yet.
    for message in messages:
        if message["role"] != "tool":
            repaired += [result(call_id, "aborted") for call_id in waiting]
            repaired.append(message)
            waiting = [call["id"] for call in calls_of(message)]
        elif message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
            repaired.append(message)
    return repaired + [result(call_id, "aborted") for call_id in waiting]
    ### END SOLUTION
