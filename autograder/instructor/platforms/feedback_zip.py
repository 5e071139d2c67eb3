"""Each student's page in one zip, named so that their platform knows whose it is.

Canvas gives a returned file the name of the student's own upload. So there, the feedback is a file
of the same kind as that upload: a notebook, a script or a zip.
"""

import io
import json
import re
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile

from autograder.exercise import UsageError
from autograder.feedback import printable
from autograder.grading.marks import describe_checks
from autograder.instructor.platforms.file_names import FEEDBACK
from autograder.instructor.reports.pages import render_student_page
from autograder.instructor.reports.results import Result, Results
from autograder.instructor.reports.text import file_name, number
from autograder.layout import NOTEBOOK_METADATA


def feedback_zip(results: Results) -> tuple[bytes, list[str]]:
    """The zip, and notes for the instructor."""
    if len(results.assignments()) > 1:
        raise UsageError("A platform takes one assignment's feedback. Give --assignment.")
    files, notes = {}, []
    for row in results.rows:
        receipt = results.receipts.of(row.mark.student, row.mark.assignment)
        name = receipt.feedback_name if receipt else f"{file_name(row.mark.student)}.html"
        suffix = PurePosixPath(name).suffix
        files[name] = _as_file(results.label(row), row, suffix)
        if not receipt:
            notes.append(f"Not collected from a platform, so hand it out yourself: {name}")
        elif receipt.platform == "Canvas" and suffix == ".html":
            notes.append(
                "Canvas has no notebook, script or zip of this student's to attach it to, so "
                f"hand it out yourself: {name}"
            )
    return _zipped(files), notes


def _as_file(title: str, result: Result, suffix: str) -> bytes:
    if suffix == ".py":
        return printable(re.sub(r"(?m)^", "# ", _as_text(title, result))).encode() + b"\n"
    page = render_student_page(title, [result])
    if suffix == ".zip":
        return _zipped({FEEDBACK: page.encode()})
    if suffix == ".ipynb":
        body = page.partition("<body>")[2].rpartition("</body>")[0]
        # On one line, the HTML is left as it is by the notebook's Markdown reader.
        source = "<div>{}</div>".format(body.replace("\n", "&#10;"))
        cell = {"cell_type": "markdown", "id": "feedback", "metadata": {}, "source": source}
        version = {"nbformat": 4, "nbformat_minor": 5}
        notebook = {"cells": [cell], "metadata": NOTEBOOK_METADATA, **version}
        return json.dumps(notebook, ensure_ascii=False, indent=1).encode()
    return page.encode()


def _as_text(title: str, result: Result) -> str:
    parts = [title, f"{result.mark.assignment}: {result.fraction}", *result.adjustments()]
    parts += [f"Your instructor wrote: {comment}" for comment in result.comments]
    parts += [
        f"Written answer: {number(score)}/{number(written.points)}. {written.question}"
        for written, score in result.written
        if score is not None
    ]
    return "\n\n".join([*parts, describe_checks(result.checks, result.mark.notes).text])


def _zipped(files: dict[str, bytes]) -> bytes:
    data = io.BytesIO()
    with ZipFile(data, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()
