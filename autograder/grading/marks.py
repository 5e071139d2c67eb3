"""A mark: how the checks make one from an answer, and how it is shown to the student."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any

from autograder.answer import Answer, CheckFailed
from autograder.exercise import Check
from autograder.feedback import printable
from course_lib.visuals.html import Html, paragraph
from course_lib.visuals.palette import GREEN, VERMILION


@dataclass
class CheckResult:
    name: str
    score: float
    max_score: float
    hidden: bool
    message: str = ""  # Empty if it passed.
    html: str = ""

    @property
    def passed(self) -> bool:
        return not self.message


@dataclass
class Mark:
    """What the checks found. `flagged` means that an instructor should look, at what `notes` say.

    `figures` are measurements of the answer, by name, such as what a policy costs.
    """

    student: str
    assignment: str
    checks: list[CheckResult]
    notes: list[str] = field(default_factory=list)
    flagged: bool = False
    started: bool = True
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return total(self.checks)

    @property
    def max_score(self) -> float:
        return round(sum(check.max_score for check in self.checks), 4)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def lost(self) -> float:
        return self.max_score - self.score

    def flag(self, note: str) -> None:
        self.notes.append(note)
        self.flagged = True

    def to_json(self) -> dict[str, Any]:
        return {
            "student": self.student,
            "assignment": self.assignment,
            "score": self.score,
            "max_score": self.max_score,
            "notes": self.notes,
            "flagged": self.flagged,
            "checks": [
                {key: value for key, value in asdict(check).items() if key != "html"}
                for check in self.checks
            ],
            **({"figures": self.figures} if self.figures else {}),
        }


class BorrowedError(Exception):
    """The answer called the library's own version of a function, whose name is given."""

    def __str__(self) -> str:
        return f"The answer calls the library's own {self.args[0]}, so it earns nothing."


def run_checks(
    answer: Answer,
    checks: Sequence[tuple[Check, bool]],
    assignment: str,
    may_lose: float = math.inf,
) -> Mark:
    """Run the checks, each given with whether it is hidden.

    To save time, it stops early once more than `may_lose` points are lost.
    """
    mark = Mark("", assignment, [], figures=answer.figures)
    for check, hidden in checks:
        failure = None
        try:
            check.rule(answer)
        except CheckFailed as error:
            failure = error.feedback
        except (BorrowedError, OSError):
            raise
        except Exception as error:  # A strange result must not stop the batch.
            failure = paragraph("What your function returned could not be judged.")
            mark.flag(f"The check {check.name!r} met a {type(error).__name__}.")
        mark.checks.append(_result(check, hidden, failure))
        if mark.lost > may_lose:
            break
    return mark


def zero_mark(checks: Sequence[tuple[Check, bool]], assignment: str, cause: str) -> Mark:
    """Every check fails, for the same cause."""
    failure = paragraph(printable(cause))
    results = [_result(check, hidden, failure) for check, hidden in checks]
    return Mark("", assignment, results, [failure.text])


def _result(check: Check, hidden: bool, failure: Html | None) -> CheckResult:
    if failure is None:
        return CheckResult(check.name, check.points, check.points, hidden)
    text, html = printable(failure.text), printable(failure.html)
    return CheckResult(check.name, 0.0, check.points, hidden, text, html)


def total(checks: Sequence[CheckResult]) -> float:
    return round(sum((check.score for check in checks), 0.0), 4)


def describe_checks(checks: Sequence[CheckResult], notes: Sequence[str] = ()) -> Html:
    """A line for each check. A cause that several checks share is spelt out once."""
    parts = [paragraph(f"Note: {note}") for note in notes]
    explained = set(notes)
    for check in checks:
        sign, colour = ("✓", GREEN) if check.passed else ("✗", VERMILION)
        line = f"{check.name} ({check.score:g}/{check.max_score:g})"
        if check.message in explained:
            line += ", for the cause above"
        html = f'<div><b style="color:{colour}">{sign}</b> {escape(line)}</div>'
        parts.append(Html(html, f"{sign} {line}"))
        if not check.passed and check.message not in explained:
            explained.add(check.message)
            style = f"margin:4px 0 10px 5px;padding-left:12px;border-left:2px solid {colour}"
            text = textwrap.indent(check.message, "    ")
            parts.append(Html(f'<div style="{style}">{check.html}</div>', f"\n{text}\n"))
    return Html("".join(part.html for part in parts), "\n".join(part.text for part in parts))
