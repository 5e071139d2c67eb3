"""What `course inspect` works out: a real agent's bill, and where the money went (chapter 13)."""

from course_lib.inspection.bill import Bill
from course_lib.inspection.findings import Finding
from course_lib.inspection.misses import Miss
from course_lib.inspection.report import Report, transcript_of_trace

__all__ = ["Bill", "Finding", "Miss", "Report", "transcript_of_trace"]
