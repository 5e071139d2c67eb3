"""What `check` finds: a mark for the code that last ran, and how the saved file compares."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from autograder.exercise import Exercise
from autograder.grading.grader import Grader, Verdict
from autograder.grading.intake.choosing import with_files_beside
from autograder.grading.intake.files import Cell, Document
from autograder.grading.intake.program import defines
from autograder.grading.intake.submission import (
    Submission,
    read_or_explain,
    workspace_copies,
    workspace_place,
)
from autograder.grading.marks import CheckResult, Mark
from autograder.layout import workspace_around
from autograder.learner.saved_answers import note_unsaved_pass
from autograder.learner.session import Session, split_off_broken

RUN_AGAIN = "After a change, run your answer's cell and then this one."


class Findings(NamedTuple):
    """`failure` says why the check does not pass, and is empty if it does."""

    checks: list[CheckResult]
    notes: list[str]
    failure: str = ""
    about_saving: str = ""
    figures: dict[str, float] | None = None


def check_session(grader: Grader, exercise: Exercise, session: Session) -> Findings:
    """The hidden checks run too, where this edition has them, once the visible ones pass."""
    visible, path = replace(grader, hidden=False), _saved_file(exercise)
    document = read_or_explain(Submission("", exercise, workspace_place(path))) if path else ""
    sources = _sources(document)
    cells, errors = split_off_broken(session.cells(exercise.spellings, sources), exercise.spellings)
    if path:
        note_unsaved_pass(path, False)
    if errors:
        return Findings([], [], f"Your last change could not be run: {errors[0]}. {RUN_AGAIN}")

    in_kernel = with_files_beside(Document(cells, []), Path(exercise.filename).absolute())
    ran = visible.judge(exercise, in_kernel, to_end_only=True)
    saved = visible.judge_document(exercise, document) if path else None
    if not any(defines(cell, exercise.spellings) for cell in cells) and not ran.loader:
        failure = f"This kernel has not run a cell that defines {exercise.function}."
        return Findings([], [], f"{failure} Run your answer's cell, and then this one.")
    if not ran.mark.passed:
        return _failed(ran, saved, session)
    if saved and path and not saved.mark.passed:
        if _saving_will_not_help(ran, cells, sources, path, session):
            notes = [*saved.mark.notes, *_only_in_the_kernel(saved.mark, session)]
            failure = (
                "Your function passes in this kernel, but the saved notebook fails when it is run "
                "from the top, which is how it is graded. Make sure that all it needs is in a "
                "cell, save, and run this again."
            )
            return Findings(saved.mark.checks, notes, failure)
        note_unsaved_pass(path, True)
    mark = (
        grader.judge(exercise, in_kernel, to_end_only=True) if exercise.hidden_checks() else ran
    ).mark
    notes = mark.notes + (
        document.notes if isinstance(document, Document) and document.rivalled else []
    )
    return Findings(mark.checks, notes, "", _about_saving(exercise, ran, saved), mark.figures)


def _failed(ran: Verdict, saved: Verdict | None, session: Session) -> Findings:
    mark = ran.mark
    failed = sum(not result.passed for result in mark.checks)
    notes = [*mark.notes, *_only_in_the_kernel(mark, session)]
    if saved and saved.loader and _code(saved) != _code(ran):
        passes = ", and it passes" if saved.mark.passed else ""
        notes.append(f"This is the code that you last ran. The saved file differs{passes}.")
    failure = f"{failed} of {len(mark.checks)} visible checks failed. {RUN_AGAIN}"
    return Findings(mark.checks, notes, failure, figures=mark.figures)


def _about_saving(exercise: Exercise, ran: Verdict, saved: Verdict | None) -> str:
    if saved is None:
        return f"Save the notebook as {exercise.filename}: grading and the chapters read that file."
    if saved.mark.passed and _code(saved) == _code(ran):
        return "The saved file has the same answer, so the chapters now use your work."
    state = "" if saved.mark.passed else ", and does not pass"
    return (
        f"The saved file differs from the code that you last ran{state}. Grading and the chapters "
        "read the saved file, so run any cell that you have changed, and save the notebook."
    )


def _saving_will_not_help(
    ran: Verdict, cells: list[Cell], sources: set[str], path: Path, session: Session
) -> bool:
    """True if the function itself is saved, and no cell that it needs is waiting to be."""
    assert ran.loader
    statements = [s for s in ran.loader.statements_that_ran() if s.sets]
    unsaved = {cell.number for cell in cells if cell.source.strip() not in sources}
    definitions = [s for s in statements if s.binds.intersection(ran.loader.exercise.spellings)]
    if not definitions or definitions[-1].cell in unsaved:
        return False
    executions = (session.execution(s.cell) for s in statements if s.cell in unsaved)
    return not any(one.cell_id and one.time > path.stat().st_mtime for one in executions)


def _only_in_the_kernel(mark: Mark, session: Session) -> list[str]:
    said = " ".join([*mark.notes, *(check.message for check in mark.checks)])
    return [
        f"This kernel still remembers {name}, but the cell that defined it has been changed or "
        f"deleted. Define {name} in a cell, and run that cell."
        for name in dict.fromkeys(re.findall(r"name '(\w+)' is not defined", said))
        if name in session.shell.user_ns
    ]


def _code(verdict: Verdict) -> set[str]:
    """The statements that the answer needs, as they stand after the last change to each name."""
    statements = verdict.loader.statements_that_ran() if verdict.loader else []
    newest = {name: s for s in statements if not s.is_import for name in s.sets}
    needed = set(verdict.loader.exercise.spellings) if verdict.loader else set()
    while more := {n for name in needed & newest.keys() for n in newest[name].uses} - needed:
        needed |= more
    return {ast.dump(newest[name].node) for name in needed & newest.keys()}


def _saved_file(exercise: Exercise) -> Path | None:
    """A kernel starts in its notebook's folder."""
    if (beside := Path(exercise.filename).absolute()).is_file():
        return beside
    return next(iter(workspace_copies(workspace_around(Path.cwd()), exercise)), None)


def _sources(document: Document | str) -> set[str]:
    cells = [] if isinstance(document, str) else document.cells
    return {cell.source.strip() for cell in cells if cell.is_code}
