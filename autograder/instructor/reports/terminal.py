"""Marks at the terminal."""

from collections.abc import Sequence

from autograder.gradebook.recorder import Change
from autograder.grading.marks import describe_checks
from autograder.instructor.reports.results import Result, Results
from autograder.instructor.reports.text import no_commands, number, one_line
from course_lib.visuals.html import table


def describe_results(results: Results) -> str:
    """A table of final marks, after the feedback if the work is all one person's."""
    if not results.rows:
        return "There are no submissions."
    alone = len(results.by_student()) == 1
    parts = [
        f"{mark.assignment}\n{describe_checks(mark.checks, mark.notes).text}\n"
        for mark in (row.mark for row in results.rows)
        if alone and mark.started and (mark.notes or not mark.passed)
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
    if abs(row.raw_score - row.mark.score) > 0.001:
        notes.insert(0, f"the checks gave {number(row.mark.score)}")
    return "; ".join(notes)


def describe_changes(changes: Sequence[Change]) -> list[str]:
    """A line for each score that is not what it was, with the rules that made the difference."""
    lines = []
    for before, after, new_work in sorted(changes, key=lambda c: (c.new_work, c.after.student)):
        failed, fails = ([c.name for c in m.checks if not c.passed] for m in (before, after))
        turned = {
            "Now fails": [name for name in fails if name not in failed],
            "No longer fails": [name for name in failed if name not in fails],
        }
        line = (
            f"Changed by new {'work' if new_work else 'checks'}: {after.student}, "
            f"{after.assignment}, from {number(before.score)} to {number(after.score)}."
        )
        if not new_work:
            line += "".join(
                f" {how}: {'; '.join(names)}." for how, names in turned.items() if names
            )
        lines.append(no_commands(one_line(line)))
    return lines
