"""What a learner is offered once an exercise passes: a stretch problem and an explained solution.

The explanations are in `autograder/hidden`, which the classroom edition does not have.
"""

import inspect
import re
from pathlib import Path

import course_lib
from autograder.exercise import Exercise
from autograder.grading.custom_exercises import STRETCH, CustomExercise

_PACKAGE = Path(__file__).resolve().parents[1]
STRETCH_FOLDER = _PACKAGE / "learner" / "data" / "stretch"
EXPLAINED_FOLDER = _PACKAGE / "hidden" / "explained"


def stretch_problem(exercise: Exercise) -> str:
    if isinstance(exercise, CustomExercise):
        return exercise.files.get(STRETCH, "").strip()
    return _read(STRETCH_FOLDER / f"{exercise.function}.md")


def explanation(exercise: Exercise) -> str:
    """Empty in the classroom edition, and for an instructor's own exercise."""
    return _read(EXPLAINED_FOLDER / f"{exercise.function}.md")


def after_a_pass(exercise: Exercise) -> str:
    """Markdown, with each part folded. Empty if the exercise has neither part."""
    parts = []
    if explained := explanation(exercise):
        source = inspect.getsource(getattr(course_lib, exercise.function))
        code = re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", source).rstrip()
        parts.append(_folded("The solution, explained", f"```python\n{code}\n```", explained))
    if stretch := stretch_problem(exercise):
        parts.append(_folded("A stretch problem, for no points", stretch))
    return "\n\n".join(parts)


def _folded(summary: str, *paragraphs: str) -> str:
    return "\n\n".join([f"<details><summary>{summary}</summary>", *paragraphs, "</details>"])


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8").strip() if path.is_file() else ""
