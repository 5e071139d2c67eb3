"""One class that holds every mishap, graded by `course grade` and by stock nbgrader."""

import json
import shutil
import sqlite3
from contextlib import closing

import nbformat
import pytest

from autograder.authoring.sample_class import add_sample_class
from tests.grader.mishaps import MISHAPS, SLOW
from tests.support import TRIM, grade_json, notebook, run, submit


def hand_in(course, mishaps):
    for student, mishap in mishaps.items():
        for name, content in mishap.files.items():
            submit(course, student, content, name)


@pytest.mark.slow
def test_every_mishap_in_one_batch(course):
    hand_in(course, MISHAPS)
    marks = {mark["student"]: mark for mark in grade_json(cwd=course)}
    expected = {name: (m.score, m.flagged) for name, m in MISHAPS.items()}
    assert {name: (mark["score"], mark["flagged"]) for name, mark in marks.items()} == expected
    for name, mishap in MISHAPS.items():
        said = marks[name]["notes"] + [check["message"] for check in marks[name]["checks"]]
        assert mishap.says in " ".join(said), name
        path = course / "autograded" / name / TRIM.assignment / TRIM.filename
        nbformat.validate(json.loads(path.read_bytes()))
    assert marks["clean"]["notes"] == []
    assert not list(course.rglob("shell-ran"))


def gradebook_rows(course):
    """All that grading writes, less the random ids."""
    query = """
        select s.student_id, s.timestamp, n.late_submission_penalty, b.name, {}
        from submitted_assignment s join submitted_notebook n on n.assignment_id = s.id
        join {} x on x.notebook_id = n.id join base_cell b on b.id = x.cell_id order by 1, 4"""
    grades = "x.auto_score, x.manual_score, x.extra_credit, x.needs_manual_grade"
    with closing(sqlite3.connect(course / "gradebook.db")) as database:
        return [
            *database.execute(query.format(grades, "grade")),
            *database.execute(query.format("x.auto_comment, x.manual_comment", "comment")),
            *database.execute("select * from student order by id"),
        ]


@pytest.mark.slow
def test_the_gradebook_equals_stock_nbgraders(course, tmp_path):
    reachable = {n: m for n, m in MISHAPS.items() if m.reaches_stock and n not in SLOW[1:]}
    hand_in(course, reachable)
    add_sample_class(course / "submitted", TRIM, 8)
    for student, stamp in {
        "early": "2026-01-01 09:00:00 UTC",
        "late": "2026-01-02 23:00:00.5 UTC",
    }.items():
        submit(course, student, notebook())
        submit(course, student, stamp, "timestamp.txt")
    with (course / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write('c.LateSubmissionPlugin.penalty_method = "zero"\n')
    with closing(sqlite3.connect(course / "gradebook.db")) as database, database:
        database.execute("update assignment set duedate = '2026-01-02 00:00:00.000000'")
    twin = shutil.copytree(course, tmp_path / "twin")

    run("nbgrader", "autograde", TRIM.assignment, cwd=twin)
    grade_json(course)
    rows = gradebook_rows(course)
    assert rows == gradebook_rows(twin)
    assert ("late", "2026-01-02 23:00:00.500000", 10, "hidden", 8, None, None, 0) in rows

    run("nbgrader", "generate_feedback", TRIM.assignment, "--student", "raises-junk", cwd=course)
    page = next((course / "feedback").rglob("*.html")).read_text(encoding="utf-8")
    assert "\ufffd&lt;script&gt;" in page and "\ufffd<script>" not in page
