"""What a notebook imports: `check`, `hint` and `hidden_checks`, and a chapter's `load_toolkit`."""

from collections import Counter

from IPython.core.getipython import get_ipython
from IPython.display import Markdown, display

from autograder.exercise import UsageError
from autograder.grading.custom_exercises import exercise_here
from autograder.grading.grader import Grader
from autograder.grading.marks import CheckResult, Mark, describe_checks
from autograder.grading.sandbox.launcher import Sandbox
from autograder.learner.after_a_pass import after_a_pass
from autograder.learner.checking import check_session
from autograder.learner.session import Session
from autograder.learner.toolkit import Toolkit, load_toolkit, unlock_library
from course_lib.visuals.html import Html, paragraph

__all__ = ["Toolkit", "check", "hidden_checks", "hint", "load_toolkit"]
_hints_given: Counter[str] = Counter()
_session: Session | None = None
if (_shell := get_ipython()) is not None and _shell.history_manager is not None:
    _session = Session(_shell)
    _shell.events.register("post_run_cell", _session.note)
    if _shell.extension_manager is not None:
        _shell.extension_manager.load_extension("autograder.learner.error_notes")
unlock_library()  # An answer that is tried out in its notebook may call an earlier one.


class ChecksFailed(AssertionError):
    """Raised so that `nbgrader validate` sees the failure. The feedback is already on screen."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def check(name: str) -> None:
    """Check the function as you last ran it in this notebook, and compare the saved file."""
    exercise = exercise_here(name)
    if _session is None:
        raise UsageError("check() works in a notebook. At a terminal, run `course check FILE`.")
    with Sandbox() as sandbox:
        found = check_session(Grader(sandbox), exercise, _session)
    visible = [result for result in found.checks if not result.hidden]
    if visible:
        display(describe_checks(visible, found.notes))
    if exercise.draw and found.figures:
        display(exercise.draw([found.figures], True))
    if found.failure:
        raise ChecksFailed(f'{found.failure}\nFor a hint: hint("{exercise.function}")')
    display(paragraph(f"All visible checks pass. {found.about_saving}"))
    if hidden := [result for result in found.checks if result.hidden]:
        display(_describe_hidden(hidden, Mark("", exercise.assignment, found.checks)))
    if all(result.passed for result in hidden) and (more := after_a_pass(exercise)):
        display(Markdown(more))


def _describe_hidden(hidden: list[CheckResult], mark: Mark) -> Html:
    failed = sum(not result.passed for result in hidden)
    verdict = f"{failed} of {len(hidden)} hidden checks failed" if failed else "They all pass too"
    score = f"{verdict}. This answer earns {mark.score:g} of {mark.max_score:g} points."
    return paragraph("The hidden checks:") + describe_checks(hidden) + paragraph(score)


def hint(name: str, level: int | None = None) -> None:
    """Show the next hint along with those before it, or the first `level` hints."""
    exercise = exercise_here(name)
    count = len(exercise.hints)
    if level is None:
        _hints_given[exercise.assignment] += 1
        level = min(_hints_given[exercise.assignment], count)
    if level not in range(1, count + 1):
        raise UsageError(f"level must be from 1 to {count}, got {level!r}")
    for number, text in enumerate(exercise.hints[:level], 1):
        display(paragraph(f"Hint {number} of {count}. {text}"))


def hidden_checks(name: str) -> None:
    """Holds the hidden checks' points in the notebook. The grader writes their results here."""
    sooner = " The `check` cell shows them too, once the visible checks pass."
    text = "The hidden checks run when this notebook is graded."
    display(paragraph(text + sooner if exercise_here(name).hidden_checks() else text))
