"""Each student's page in one zip, named so that their platform knows whose it is."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

from autograder.exercise import UsageError
from autograder.instructor.reports.pages import render_student_page
from autograder.instructor.reports.results import Results
from autograder.instructor.reports.text import file_name


def feedback_zip(results: Results) -> tuple[bytes, list[str]]:
    """The zip, and notes for the instructor."""
    if len(results.by_assignment()) > 1:
        raise UsageError("A platform takes one assignment's feedback. Give --assignment.")
    receipts = [results.receipts.of(row.mark.student, row.mark.assignment) for row in results.rows]
    data, notes = io.BytesIO(), []
    with ZipFile(data, "w", ZIP_DEFLATED) as archive:
        for row, receipt in zip(results.rows, receipts, strict=True):
            name = receipt.feedback_name if receipt else f"{file_name(row.mark.student)}.html"
            archive.writestr(name, render_student_page(results.label(row), [row]))
            if not receipt:
                notes.append(f"Not collected from a platform, so hand it out yourself: {name}")
    return data.getvalue(), notes
