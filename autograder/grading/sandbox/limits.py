"""What one reading of a submission may use."""

CALL_SECONDS = 0.5
SUBMISSION_SECONDS = 6.5  # For all calls together.
# Where the task has no speed rule, a slow answer gets more time for a large input.
EXTRA_SECONDS_PER_BYTE = 0.005
EXTRA_CALL_SECONDS = 20.0  # At most, for one call.
EXTRA_SECONDS = 60.0  # At most, for all calls together.
STATEMENT_SECONDS = 4.0
QUICK_STATEMENT_SECONDS = 0.5  # A statement that needs longer gets its time in the full run.
IMPORT_SECONDS = 20.0  # For all imports together. They count against no other limit but the next.
LOAD_SECONDS = 40.0  # For all statements and imports, however often the worker has to restart.
MEMORY_MB = 512
FILE_MB = 8  # For a file that an answer writes, and for all the files handed in beside it.
REPLY_MB = 4
SUBMISSION_REPLY_MB = 32
PRINTED = 2_000  # Characters that are kept of what one call prints.
STOPPED = "was stopped at the time limit"


def describe_timeout(seconds: float, memory_was_growing: bool = False) -> str:
    """Completes the sentence "Your function …"."""
    memory = ", while taking more and more memory" if memory_was_growing else ""
    return f"{STOPPED} of {seconds:g} s{memory}. Is there a loop that never ends?"
