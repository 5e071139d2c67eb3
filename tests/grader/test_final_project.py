"""The final project gives few points for a shortcut, and none for the library's work."""

import runpy
from dataclasses import replace

import pytest

from autograder.exercise import find_exercise
from autograder.grading.intake.files import Cell
from autograder.grading.marks import Mark
from autograder.hidden.real_policy import hidden_jobs
from autograder.instructor.reports.pages import write_pages
from autograder.instructor.reports.results import from_marks
from course_lib.teaching.project import practice_standings, score
from tests.support import ROOT

PROJECT = find_exercise("real_policy")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "points"),
    [("a window of 50%", 5), ("a window and a long list of names", 7), ("ContextEngine", 10)],
)
def test_what_a_window_a_list_of_names_and_the_engine_would_earn(name, points):
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "project.py"))
    policy = (benchmark["SHORTCUTS"] | benchmark["good_designs"]())[name]
    assert benchmark["most_points"](score(policy, hidden_jobs("graded public")).standing) == points


@pytest.mark.slow
def test_a_window_is_drawn_where_the_chart_has_it_beside_a_scoring_cell(grader):
    code = "from course_lib.teaching.project import halving\n"
    code += "def real_policy(messages, budget):\n    return halving(messages, budget)"
    scratch = "from course_lib.teaching.project import make_jobs, score\n"
    scratch += "jobs = make_jobs(seed=1)\nmine = score(real_policy, jobs)"
    mark = replace(grader, hidden=False).grade(PROJECT, [Cell(1, code), Cell(2, scratch)])
    assert mark.figures == practice_standings()["halving"]._asdict()
    assert (mark.score, mark.flagged) == (1, False)
    assert "recent words" in mark.checks[1].message


@pytest.mark.parametrize(
    "call",
    [
        "ContextEngine(budget).prepare(messages).messages",
        "[user(working_set(messages, [], budget))]",
        "__import__('course_lib.techniques.working_set', fromlist='x').rank_passages([])",
        "load_traces('coding-runs')",
    ],
)
def test_the_engine_and_the_traces_are_forbidden(grader, call):
    code = f"from course_lib import *\ndef real_policy(messages, budget):\n    return {call}"
    mark = grader.grade(PROJECT, [Cell(1, code)])
    assert (mark.score, mark.flagged) == (0, True)
    assert "the library's own" in mark.notes[0]


def test_the_class_report_draws_everyone_who_was_measured(tmp_path):
    halving = practice_standings()["halving"]
    good = halving._replace(loss=0.4, far_served=0.2, user_words=1.0, agent_words=1.0)
    figures = {"ann": good._asdict(), "bo": halving._asdict(), "cy": {}, "di": {"cost": 1.0}}
    marks = [Mark(name, PROJECT.assignment, [], figures=own) for name, own in figures.items()]
    page = write_pages(from_marks(marks), tmp_path).read_text(encoding="utf-8")
    assert "data:image/png" in page
    assert "1 of 2 students" in page
