"""What `course grade` does with its marks: the table at the terminal, and the reports."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.exercise import UsageError
from autograder.gradebook.course import Course
from autograder.grading.marks import Mark, describe_checks, total
from autograder.instructor.reports.files import check_file, check_folder, write_report
from autograder.instructor.reports.results import Result, Results, from_marks
from autograder.instructor.reports.text import no_commands, number, one_line
from course_lib.visuals.html import table

Say = Callable[[str], None]


def describe_results(results: Results) -> str:
    """A table of final marks, after the feedback if the work is all one person's."""
    if not results.rows:
        return "No mark is ready." if results.ungraded else "There are no submissions."
    alone = len(results.by_student()) == 1
    parts = [
        f"{row.mark.assignment}\n{describe_checks(row.checks, row.mark.notes).text}\n"
        for row in results.rows
        if alone and row.mark.started and (row.mark.notes or not row.mark.passed)
    ]
    rows = [
        ({} if alone else {"Student": one_line(row.mark.student)})
        | {"Assignment": row.mark.assignment, "Score": row.fraction, "Note": one_line(_note(row))}
        for row in results.rows
    ]
    return no_commands("\n".join([*parts, table(rows).text]))


def _note(row: Result) -> str:
    detail = {"late": row.late_note, "flagged": f"flagged: {row.cause}"}
    notes = [detail.get(state, state) for state in row.states()]
    if abs(row.raw_score - total(row.checks)) > 0.001:
        notes.insert(0, f"the checks gave {number(total(row.checks))}")
    return "; ".join(notes)


def tell_instructor(course: Course, results: Results, remarks: Sequence[str], say: Say) -> None:
    """Each score that changed, each mark that was kept, and each mark that is not ready."""
    from autograder.instructor.reports.final_scores import report_changes  # It imports nbgrader.

    report_changes(course, lambda line: say(no_commands(line)))
    for line in (*remarks, *results.left_out()):
        say(no_commands(one_line(line)))


def final_results(marks: Sequence[Mark], course: Course | None) -> Results:
    """In a course, these have late penalties and the instructor's own marks in them."""
    return _read_gradebook(course, marks) if course and marks else from_marks(marks)


def _read_gradebook(course: Course, marks: Sequence[Mark] | None = None) -> Results:
    from autograder.instructor.reports.final_scores import read_gradebook  # It imports nbgrader.

    return read_gradebook(course, marks)


@dataclass
class Reports:
    """Made before grading starts, so that a bad path is refused at once."""

    pages: Path | None = None
    junit: Path | None = None
    fail_under: float | None = None

    def __post_init__(self) -> None:
        if self.pages:
            check_folder(self.pages)
        if self.junit:
            check_file(self.junit)
        if self.fail_under is not None and math.isnan(self.fail_under):
            raise UsageError("--fail-under takes a percentage from 0 to 100.")

    def make(self, marks: Sequence[Mark], course: Course | None, say: Say, annotate: Say) -> bool:
        """Returns whether every submission reaches `fail_under`."""
        in_actions = os.environ.get("GITHUB_ACTIONS") == "true"
        summary = os.environ.get("GITHUB_STEP_SUMMARY")
        if not (self.pages or self.junit or in_actions or summary) and self.fail_under is None:
            return True
        # Imported here, so that grading with no report does not wait for them.
        from autograder.instructor.reports import ci, pages

        results = final_results(marks, course)
        if self.pages:
            # The class page is the whole class's, even when one student's work was graded.
            whole = _read_gradebook(course) if course and marks else results
            say(f"Wrote {pages.write_pages(whole, self.pages)}.")
        if self.junit:
            write_report(self.junit, ci.junit_xml(results))
            say(f"Wrote {self.junit}.")
        if summary:
            ci.append_summary(Path(summary), results, self.fail_under)
        for command in ci.annotations(results, self.fail_under) if in_actions else []:
            annotate(command)
        below, bar = results.below(self.fail_under), number(self.fail_under or 0)
        for row in below:
            say(
                no_commands(
                    f"Below {bar}%: {results.label(row)}, {row.mark.assignment}, {row.fraction}"
                )
            )
        return not below
