"""Gradescope's results.json, which describes one student's work."""

import json
from collections.abc import Sequence

from autograder.instructor.reports.results import Result


def gradescope_json(own: Sequence[Result]) -> str:
    """The top-level score overrides the tests, so it can carry penalties and manual marks."""
    tests = [
        {
            "name": f"{result.mark.assignment}: {check.name}",
            "score": round(check.score, 4),
            "max_score": round(check.max_score, 4),
            "status": "passed" if check.passed else "failed",
            "output": check.message,
            "visibility": "after_published" if check.hidden else "visible",
        }
        for result in own
        for check in result.mark.checks
    ]
    # Students see this at once, so it leaves out the adjustments, which give away the total.
    notes = [f"{result.mark.assignment}: {note}" for result in own for note in result.mark.notes]
    document = {
        "score": round(sum(result.score for result in own), 4),
        "output": "\n".join(notes),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "tests": tests,
    }
    return json.dumps(document, indent=1) + "\n"
