"""Counting what summaries cost, which the agent's own bill does not show (chapter 04)."""

from dataclasses import dataclass, field

from course_lib.engine.waiting import waited_for
from course_lib.messages.types import History, Summarizer
from course_lib.messages.usage import Usage
from course_lib.techniques.compaction import summary_request
from course_lib.techniques.tokens import count_tokens, estimate_tokens


@dataclass
class MeteredSummarizer:
    """A summariser that adds up the tokens a model would read and write to do the same job."""

    summarize: Summarizer
    calls: int = field(default=0, init=False)
    input_tokens: int = field(default=0, init=False)
    output_tokens: int = field(default=0, init=False)

    def __call__(self, messages: History) -> str:
        # Counted first, because an attempt that fails has been sent all the same.
        self.calls += 1
        self.input_tokens += count_tokens(summary_request(messages))
        summary = waited_for(self.summarize(messages))
        self.output_tokens += estimate_tokens(summary)
        return summary

    @property
    def usage(self) -> Usage:
        """All calls so far, for a ledger. None is taken to have been read from the cache."""
        return Usage(self.input_tokens, self.output_tokens)
