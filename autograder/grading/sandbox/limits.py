"""What one reading of a submission may use."""

CALL_SECONDS = 0.5
SUBMISSION_SECONDS = 6.5  # For all calls together.
STATEMENT_SECONDS = 4.0
QUICK_STATEMENT_SECONDS = 0.5  # A statement that needs longer gets its time in the full run.
IMPORT_SECONDS = 20.0  # For all imports together. They count against no other limit but the next.
LOAD_SECONDS = 40.0  # For all statements and imports, however often the worker has to restart.
MEMORY_MB = 512
FILE_MB = 8
REPLY_MB = 4
SUBMISSION_REPLY_MB = 32
PRINTED = 2_000  # Characters that are kept of what one call prints.
