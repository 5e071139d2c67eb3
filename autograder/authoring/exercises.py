"""Making an exercise's two notebooks. Only the task text in `solutions/` is written by hand."""

import tempfile
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from autograder.authoring.answers import solution_source
from autograder.exercise import Exercise, UsageError
from autograder.gradebook.course import Course
from autograder.grading.custom_exercises import CustomExercise
from autograder.layout import ANSWER, FACTS, HIDDEN, NOTEBOOK_METADATA, SETUP, VISIBLE

_GENERATED = (FACTS, SETUP, ANSWER, VISIBLE, "hints", "hint", "about-hidden", HIDDEN)
_STATED = "points_of_checks"  # In a test cell's metadata: what its checks added up to when built.


def solution_notebook(exercise: Exercise, root: Path) -> str:
    """The source notebook: its title cell, the facts, the rest of its text, then all the code.

    If the notebook was built before, each cell stays in its place, with any points edited in it.
    """
    path = root / "solutions" / exercise.assignment / exercise.filename
    if not path.is_file():
        raise UsageError(f"{exercise.assignment} has no statement. Write one in {path}.")
    before = nbformat.read(path, 4).cells
    title, *text = (cell for cell in before if cell.id not in _GENERATED)
    name, hidden = exercise.function, exercise.hidden_checks()
    stated = {VISIBLE: exercise.checks.points, HIDDEN: hidden.points}
    is_custom = isinstance(exercise, CustomExercise)
    points = stated | (_edited_points(before) if is_custom else {})
    spelling = f" You may call it `{name}` or `{exercise.alias}`." if exercise.alias else ""
    facts = (
        f"**About {exercise.minutes} minutes · {points[VISIBLE] + points[HIDDEN]:g} points**"
        f" ({points[VISIBLE]:g} visible, {points[HIDDEN]:g} hidden).{spelling}"
    )
    hints = (
        "Stuck? There are three hints, each stronger than the last. Take the `#` off the next "
        "line, and run it again for each one."
    )
    scale = points[HIDDEN] / hidden.points if hidden.points else 1
    rules = "".join(f"\n| {check.name} | {check.points * scale:g} |" for check in hidden)
    about_hidden = (
        "## Hidden checks\n\nThese run when your work is graded, on many more cases. They ask for "
        f"nothing that the task does not state.\n\n| Your function… | Points |\n|:--|--:|{rules}"
    )
    given = ", ".join(sorted(exercise.given, key=lambda name: (name.islower(), name)))
    if len(given) > 77:
        given = "(\n" + "".join(f"    {name},\n" for name in given.split(", ")) + ")"
    setup = "from autograder.notebook import check, hidden_checks, hint"
    cells = [
        title,
        nbformat.v4.new_markdown_cell(facts, id=FACTS),
        *text,
        _code(SETUP, f"{setup}\nfrom course_lib import {given}" if given else setup, locked=True),
        _code(ANSWER, solution_source(exercise), solution=True),
        _code(VISIBLE, f'check("{name}")', grade=True, locked=True, points=points[VISIBLE]),
        nbformat.v4.new_markdown_cell(hints, id="hints"),
        nbformat.v4.new_code_cell(f'# hint("{name}")', id="hint"),
        nbformat.v4.new_markdown_cell(about_hidden, id="about-hidden"),
        _code(HIDDEN, f'hidden_checks("{name}")', grade=True, locked=True, points=points[HIDDEN]),
    ]
    if is_custom:
        for cell in (cell for cell in cells if cell.id in stated):
            cell.metadata[_STATED] = stated[cell.id]
        places = {cell.id: place for place, cell in enumerate(before)}
        cells = _in_places(cells, places) if ANSWER in places else cells
    return f"{nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=NOTEBOOK_METADATA))}\n"


def _edited_points(cells: list[NotebookNode]) -> dict[str, float]:
    """The test cells' points, where they are no longer those that the checks stated."""
    edited = {}
    for cell in (cell for cell in cells if cell.id in (VISIBLE, HIDDEN)):
        points = cell.metadata.get("nbgrader", {}).get("points")
        if points is not None and points != cell.metadata.get(_STATED):
            edited[cell.id] = points
    return edited


def _in_places(cells: list[NotebookNode], places: dict[str, int]) -> list[NotebookNode]:
    """In their earlier order. A cell that is new follows the same cell as it does now."""
    place, keys = -1, []
    for cell in cells:
        place = places.get(cell.id, place)
        keys.append(place)
    return [cells[n] for n in sorted(range(len(cells)), key=keys.__getitem__)]


def _code(cell_id: str, source: str, **grading: object) -> NotebookNode:
    defaults = {"grade": False, "solution": False, "locked": False, "task": False}
    metadata = {"nbgrader": {"schema_version": 3, "grade_id": cell_id, **defaults, **grading}}
    cell: NotebookNode = nbformat.v4.new_code_cell(source, id=cell_id, metadata=metadata)
    return cell


def generated_files(exercises: list[Exercise], root: Path) -> dict[Path, str]:
    """What each notebook should hold. The stubs are made by nbgrader, in a folder of its own."""
    from autograder.gradebook.assignments import generate_assignments

    files = {}
    with tempfile.TemporaryDirectory() as name:
        for exercise in exercises:
            source = Path(name, "solutions", exercise.assignment, exercise.filename)
            source.parent.mkdir(parents=True)
            source.write_text(solution_notebook(exercise, root), encoding="utf-8")
        generate_assignments(Course(Path(name)), exercises)
        for path in sorted(Path(name).rglob("*.ipynb")):
            text = path.read_text(encoding="utf-8")
            files[root / path.relative_to(name)] = text.rstrip("\n") + "\n"
    return files


def build_exercises(exercises: list[Exercise], root: Path) -> None:
    for path, text in generated_files(exercises, root).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
