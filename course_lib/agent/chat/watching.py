"""The model, the tools and the engine, each made to tell the chat what it does."""

from collections.abc import Callable, Sequence
from typing import Any

from course_lib.agent.files import FileTools
from course_lib.agent.model import Model, Reply, ToolSchema
from course_lib.agent.tools import ToolRegistry
from course_lib.engine.engine import ContextEngine
from course_lib.engine.policy import View
from course_lib.messages.read import call_arguments, call_name, text_of
from course_lib.messages.types import History, Message, Summarizer, ToolCall
from course_lib.messages.usage import Usage
from course_lib.messages.validation import ContextOverflowError
from course_lib.techniques.tokens import count_tokens

Show = Callable[[str], None]


class MeteredModel:
    """Notes the usage of every reply, summaries included, and the limit of the last overflow."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.spent: list[Usage] = []
        self.limit: int | None = None

    def complete(self, messages: History, tools: Sequence[ToolSchema] = (), **choice: Any) -> Reply:
        try:
            reply = self.model.complete(messages, tools, **choice)
        except ContextOverflowError as error:
            self.limit = error.limit
            raise
        self.spent.append(reply.usage)
        return reply


class ShownTools(ToolRegistry):
    def __init__(self, files: FileTools, show: Show) -> None:
        super().__init__(files.all())
        self.show = show

    def run(self, call: ToolCall) -> Message:
        message = super().run(call)
        text = text_of(message)
        outcome = text[:200] if text.startswith("Error:") else f"{count_tokens([message]):,} tokens"
        line = f"[tool] {call_name(call)} {call_arguments(call)[:200]} -> {outcome}"
        self.show("  " + line.replace("\n", " "))
        return message


class ShownEngine(ContextEngine):
    def __init__(self, budget: int, tools: ToolRegistry, show: Show, summarize: Summarizer) -> None:
        super().__init__(budget, summarize=summarize)
        self.show, self.tools = show, tools

    def prepare(self, history: Sequence[Any], **options: Any) -> View:
        view = super().prepare(history, **{"tools": self.tools.schemas(), **options})
        for stage, before, after, had, has, note in view.report:
            if (before, had) != (after, has) or note:
                change = f"{before:,} -> {after:,} tokens, {had} -> {has} messages"
                self.show(f"  [engine] {stage}: {change}" + f" ({note})" * bool(note))
        return view
