"""The agent loop (chapter 00)."""

from collections.abc import Callable

from course_lib.messages.read import calls_of
from course_lib.messages.types import History, Message, ToolCall
from course_lib.messages.validation import check_counts, check_messages

AskModel = Callable[[History], Message]
RunTool = Callable[[ToolCall], Message]


def run_agent(
    messages: History,
    model: AskModel,
    run_tool: RunTool,
    max_steps: int = 50,
) -> History:
    """Ask the model and run its calls, until it answers or has been asked `max_steps` times.

    >>> from course_lib import assistant, call, result, user
    >>> replies = iter([call("a"), assistant("Done.")])
    >>> record = run_agent([user("Go.")], lambda _: next(replies), lambda c: result(c["id"]))
    >>> [message["role"] for message in record]
    ['user', 'assistant', 'tool', 'assistant']
    """
    check_messages(messages)
    check_counts(max_steps=max_steps)
    ### BEGIN SOLUTION
    history = list(messages)
    for _ in range(max_steps):
        reply = model(history)  # The model remembers nothing, so it is sent everything again.
        results = [run_tool(tool_call) for tool_call in calls_of(reply)]
        history = [*history, reply, *results]
        if not results:
            break
    return history
    ### END SOLUTION
