"""A tool with which an agent hands work to other agents (chapter 11)."""

from collections.abc import Callable

from course_lib.agent.loop import Agent, Run
from course_lib.messages.read import text_of
from course_lib.messages.types import History, Message
from course_lib.messages.validation import check_counts
from course_lib.techniques.delegation import delegate


class SubAgents:
    """Give the parent `ask_subagent` as a tool. Each call starts an agent from `new_agent`.

    `runs` keeps every sub-agent's record and usage, which the parent never sees. At most
    `max_runs` are started, so agents cannot pass work to each other for ever.
    """

    def __init__(
        self,
        new_agent: Callable[[], Agent],
        max_chars: int = 2_000,
        max_runs: int = 20,
        delegate: Callable[..., Message] = delegate,
    ) -> None:
        check_counts(max_chars=max_chars, max_runs=max_runs)
        self.new_agent, self.max_chars, self.max_runs = new_agent, max_chars, max_runs
        self.runs: list[Run] = []
        self._delegate = delegate
        self._started = 0

    def ask_subagent(self, brief: str) -> str:
        """Hand a task to a sub-agent, and get its final answer. It sees nothing but the brief, so
        state the goal, where to look, any constraints, and what to report."""
        # A tool returns text. The registry knows the call's id, and puts it on the result.
        return text_of(self._delegate("", brief, self._work, self.max_chars))

    def _work(self, messages: History) -> History:
        if self._started >= self.max_runs:
            raise RuntimeError(f"the limit of {self.max_runs} sub-agents has been reached")
        self._started += 1
        agent = self.new_agent()
        if agent.history:
            raise ValueError("new_agent must make a new agent, and this one has a history")
        run = agent.run(text_of(messages[0]))
        self.runs.append(run)
        if run.error:
            raise run.error
        return run.record
