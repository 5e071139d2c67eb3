"""Traces: the pattern of reuse in a real run, as numbers, with none of its text (chapter 16)."""

from course_lib.accounting.traces.from_text import make_trace
from course_lib.accounting.traces.trace import (
    SHIPPED,
    Trace,
    holds_traces,
    load_traces,
    read_traces,
    write_traces,
)

__all__ = [
    "SHIPPED",
    "Trace",
    "holds_traces",
    "load_traces",
    "make_trace",
    "read_traces",
    "write_traces",
]
