"""What must hold for every exercise. A new exercise is picked up with no edit here."""

import doctest
import inspect
from dataclasses import dataclass, replace
from functools import partial
from html import unescape
from pathlib import Path

import nbformat
import pytest

import course_lib
from autograder.authoring.answers import known_answers, solution_source
from autograder.authoring.exercises import generated_files
from autograder.exercise import Check, all_exercises
from autograder.grading.grader import Grader
from autograder.grading.intake.files import Cell, read_document

ROOT = Path(__file__).parents[2]
SEEDS = ["public", "autumn", "2031"]
SLOW = [pytest.mark.slow]
pytestmark = pytest.mark.parametrize(  # A policy takes seconds to grade.
    "exercise",
    [pytest.param(e, id=e.assignment, marks=SLOW * e.open_ended) for e in all_exercises()],
)


def grade(grader, exercise, code, seed="public"):
    return replace(grader, seed=seed).grade(exercise, [Cell(1, code)])


def notebook(folder, exercise):
    return ROOT / folder / exercise.assignment / exercise.filename


def failures(mark):
    return {check.name: check.message for check in mark.checks if not check.passed}


@pytest.fixture(scope="module")
def generated():
    return generated_files(list(all_exercises()), ROOT)


def test_there_are_two_visible_points_and_eight_hidden(exercise):
    names = [check.name for check in [*exercise.checks, *exercise.hidden_checks()]]
    assert (exercise.checks.points, exercise.hidden_checks().points) == (2, 8)
    assert len(set(names)) == len(names) <= 10


def test_there_are_three_different_hints(exercise):
    assert len({hint.strip() for hint in exercise.hints} - {""}) == len(exercise.hints) == 3


def test_the_solution_notebook_scores_ten(grader, exercise):
    mark = grader.grade(exercise, read_document(notebook("solutions", exercise)).cells)
    assert (mark.score, mark.notes, failures(mark)) == (10, [], {})


def test_the_stubs_cells_can_be_run(exercise):
    cells = {cell.id: cell.source for cell in read_document(notebook("exercises", exercise)).cells}
    names = {}
    exec(f"{cells['setup']}\n{cells['answer']}", names)
    assert callable(names[exercise.function])


def test_the_stub_scores_nothing(grader, exercise):
    mark = grader.grade(exercise, read_document(notebook("exercises", exercise)).cells)
    assert (mark.score, mark.started) == (0, False)


@pytest.mark.parametrize("value", ["None", "0", "1", "''", "[]", "args[0]"])
def test_doing_nothing_scores_next_to_nothing(grader, exercise, value):
    returned = ", ".join([value] + ["0"] * (len(exercise.fields) - 1))
    mark = grade(grader, exercise, f"def {exercise.function}(*args):\n    return {returned}")
    assert mark.score <= 0.5
    assert not mark.flagged


class HiddenChecksOnly(Grader):
    def checks(self, exercise):
        return [(check, hidden) for check, hidden in super().checks(exercise) if hidden]


@pytest.mark.parametrize("seed", [SEEDS[0], *(pytest.param(s, marks=SLOW) for s in SEEDS[1:])])
def test_right_answers_pass_every_check(grader, exercise, seed):
    if seed != SEEDS[0]:  # The visible checks are the same for every seed.
        grader = HiddenChecksOnly(grader.sandbox)
    right = [answer for answer in known_answers(exercise) if answer.breaks is None]
    assert right
    if exercise.open_ended:  # A policy takes seconds to grade, so each has a seed of its own.
        right = [right[SEEDS.index(seed) % len(right)], *right[len(SEEDS) :]]
    for answer in right:
        mark = grade(grader, exercise, answer.code, seed)
        assert (mark.score, mark.notes, failures(mark)) == (mark.max_score, [], {}), answer.name


@dataclass
class NamedChecksOnly(Grader):
    named: str = ""

    def checks(self, exercise):
        """Each once for every seed, so that one worker serves them all."""
        return [
            (Check(seed, check.points, partial(with_seed, check.rule, seed)), hidden)
            for check, hidden in super().checks(exercise)
            for seed in SEEDS
            if self.named in check.name
        ]


def with_seed(rule, seed, answer):
    answer.seed = seed
    rule(answer)


@pytest.mark.slow
def test_wrong_answers_fail_their_named_check(grader, exercise, monkeypatch):
    monkeypatch.setattr("autograder.answer.SHRINKING_CALLS", 0)  # It changes no verdict.
    wrong = [answer for answer in known_answers(exercise) if answer.breaks]
    assert wrong
    for answer in wrong:
        mark = grade(NamedChecksOnly(grader.sandbox, named=answer.breaks), exercise, answer.code)
        assert set(failures(mark)) == set(SEEDS), answer.name
        # An answer that cannot be run fails every check, and so proves nothing about any.
        assert not mark.notes, answer.name
        assert "raised NameError" not in str(failures(mark)), answer.name


@pytest.mark.slow
def test_feedback_holds_no_solution_and_no_check(grader, exercise):
    secrets = source_lines(exercise)
    one_for_each_check = {answer.breaks: answer for answer in known_answers(exercise)}
    for answer in list(one_for_each_check.values())[-2 if exercise.open_ended else 0 :]:
        mark = grade(grader, exercise, answer.code)
        feedback = "\n".join(check.message + unescape(check.html) for check in mark.checks)
        assert [line for line in secrets if line in feedback] == [], answer.name


def source_lines(exercise):
    checks = [*exercise.checks, *exercise.hidden_checks()]
    modules = {inspect.getmodule(check.rule) for check in checks}
    solution = solution_source(exercise).partition("### BEGIN SOLUTION")[2]
    source = "\n".join([solution, *map(inspect.getsource, modules)])
    lines = {line.strip() for line in source.splitlines()}
    return {line for line in lines if len(line) >= 25 and not line.startswith("from course_lib")}


def test_what_students_get_holds_no_solution(exercise):
    body = solution_source(exercise).partition("### BEGIN SOLUTION")[2]
    lines = [line.strip() for line in body.splitlines() if len(line.strip()) >= 40]
    cells = nbformat.read(notebook("exercises", exercise), 4).cells
    visible = inspect.getmodule(exercise.checks[0].rule)
    released = "\n".join([inspect.getsource(visible), *(cell.source for cell in cells)])
    assert [line for line in lines if line in released] == []
    assert getattr(course_lib, exercise.function) not in vars(visible).values()


def test_the_statements_examples_are_true(exercise):
    cells = nbformat.read(notebook("solutions", exercise), 4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    names = {name: getattr(course_lib, name) for name in (exercise.function, *exercise.given)}
    examples = doctest.DocTestParser().get_doctest(text.replace("```", ""), names, "task", None, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_the_notebooks_are_not_stale(exercise, generated):
    for folder in ("solutions", "exercises"):
        path = notebook(folder, exercise)
        assert path.read_text(encoding="utf-8") == generated[path], "run `course build`"
