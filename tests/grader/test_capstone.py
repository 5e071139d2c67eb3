"""The capstone rewards a combination of techniques, and no single one."""

import inspect
import re

import nbformat
import pytest

import course_lib
from autograder.authoring.answers import solution_source
from autograder.exercise import find_exercise
from autograder.grading.intake.files import Cell
from course_lib import context_policy
from course_lib.teaching.capstone import COURSE_POLICIES, score_policy
from course_lib.teaching.capstone.scoring import must_stay_whole
from tests.support import ROOT

CAPSTONE = find_exercise("context_policy")
SEEDS = ["public", "autumn", "2031"]
BARE_ENGINE = """from course_lib import ContextEngine
def context_policy(messages, budget):
    return ContextEngine(budget).prepare(messages).messages
"""


def mark(grader, code):
    return grader.grade(CAPSTONE, [Cell(1, code)])


def as_an_answer(policy):
    if policy is COURSE_POLICIES["ContextEngine"]:
        return BARE_ENGINE
    code = inspect.getsource(must_stay_whole)
    code += inspect.getsource(policy).replace(policy.__name__, "context_policy")
    used = sorted(set(re.findall(r"\w+", code)) & set(course_lib.__all__) - {"context_policy"})
    return f"from course_lib import {', '.join(used)}\n{code}"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_each_technique_alone_finishes_far_fewer_tasks(seed):
    combined = score_policy(context_policy, seed)
    assert (combined.share_finished, combined.refused) == (1, 0)
    for name, policy in COURSE_POLICIES.items():
        assert score_policy(policy, seed).share_finished < 0.75, name


@pytest.mark.slow
def test_each_technique_alone_earns_few_marks(grader):
    for name, policy in COURSE_POLICIES.items():
        marked = mark(grader, as_an_answer(policy))
        assert marked.notes == [], name
        assert "Error" not in str(marked.checks).replace("ContextOverflowError", ""), name
        assert marked.score <= 3, name


@pytest.mark.slow
def test_each_idea_added_earns_more(grader):
    ideas = {
        "*rules, ": "",
        "*errors[-1:], ": "",
        "[:20]": "[:0]",
        "0.65 * budget": "0",
    }
    scores = []
    for known in range(len(ideas) + 1):
        code = solution_source(CAPSTONE)
        for idea, without in list(ideas.items())[known:]:
            assert idea in code
            code = code.replace(idea, without)
        scores.append(mark(grader, code).score)
    assert scores == [2, 3, 5, 9, 10]


def test_cutting_what_the_user_asks_costs_six_points(grader):
    door = "count_tokens(tail) > budget / 4"
    code = solution_source(CAPSTONE).replace(door, f"{door} or tail[0]['role'] == 'user'")
    marked = mark(grader, code)
    assert marked.score == 4
    assert "must be sent whole" in marked.checks[0].message
    assert "make_scenario('early constraint', 'practice')" in marked.checks[0].message
    assert "public" not in str(marked.checks)  # The instructor's seed stays secret.


def test_the_statements_scoring_cell_does_not_disturb_grading(grader):
    path = ROOT / "solutions" / CAPSTONE.assignment / CAPSTONE.filename
    text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
    scratch = re.findall(r"```python\n(from .*?)```", text, re.DOTALL)[0]
    marked = grader.grade(CAPSTONE, [Cell(1, solution_source(CAPSTONE)), Cell(2, scratch)])
    assert (marked.score, marked.notes) == (10, [])
