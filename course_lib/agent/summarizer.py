"""A summariser made from a model, by asking it for a handoff note (chapter 09)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from course_lib.agent.model import CutOffReply, Model, RefusedReply, ToolChoice, ToolSchema
from course_lib.engine.summarizers import SummaryFailedError
from course_lib.messages.read import call_name, calls_of, text_of
from course_lib.messages.types import History
from course_lib.messages.usage import Usage
from course_lib.techniques.handoff import HANDOFF_PROMPT, handoff_request

# Our request has the user's role, so a model may report it as the user's wish. These are its
# sentences, apart from the numbered headings, which a note may well repeat.
_OUR_WORDS = [
    sentence.strip().lower()
    for line in HANDOFF_PROMPT.splitlines()
    if not line[0].isdigit()
    for sentence in line.split(".")
    if sentence
]


@dataclass
class ModelSummarizer:
    """Asks `model` for a handoff note. `usage` gains one entry for each reply.

    Give it the agent's own `tools`. None may be called, but they are the start of the cached
    prefix. If a change of `tool_choice` loses your provider's cache, pass "auto" and rely on the
    prompt. A reply that makes a call is then a failed summary, and the call is never run.
    """

    model: Model
    tools: Sequence[ToolSchema] = ()
    tool_choice: ToolChoice = "none"
    usage: list[Usage] = field(default_factory=list, init=False, repr=False)

    def __call__(self, messages: History) -> str:
        request = handoff_request(messages)
        reply, usage = given = self.model.complete(
            request, self.tools, tool_choice=self.tool_choice
        )
        self.usage.append(usage)
        if isinstance(given, CutOffReply):
            raise SummaryFailedError("the note was cut off. Give the model a larger max_tokens")
        if isinstance(given, RefusedReply):
            raise SummaryFailedError("the model refused, or the provider filtered its reply")
        if calls := calls_of(reply):
            raise SummaryFailedError(f"the model called {call_name(calls[0])} and wrote no note")
        lines = text_of(reply).split("\n")
        note = "\n".join(x for x in lines if not any(ours in x.lower() for ours in _OUR_WORDS))
        if not note.strip():
            raise SummaryFailedError("the model's note is empty")
        return note
