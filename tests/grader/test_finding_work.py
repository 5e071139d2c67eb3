"""Nothing that is handed in is passed over: it is graded, or it is listed."""

from dataclasses import replace

import pytest

from autograder.authoring.answers import solution_source
from autograder.exercise import find_exercise
from autograder.grading.intake.submission import survey, survey_class
from tests.grader.mishaps import STUB
from tests.support import ONE_STEP_BACK, SOLUTION, TRIM, notebook, run, write

RIGHT = f"{TRIM.assignment}/{TRIM.filename}"
SOLVED, UNTOUCHED, WRONG = notebook(), notebook(STUB), notebook(ONE_STEP_BACK)
TRUNCATE = find_exercise("truncate")
OTHER = notebook(solution_source(TRUNCATE), TRUNCATE)


def hand_in(folder, files):
    for name, content in files.items():
        write(folder / name, content)


def marks(grader, found):
    grader = replace(grader, hidden=False)
    return {(s.student, s.exercise): grader.grade_submission(s) for s in found.submissions}


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"homework3.ipynb": SOLVED}, "homework3.ipynb was graded"),
        ({"homework3": SOLVED}, "homework3 was graded"),
        ({".hidden.ipynb": SOLVED}, ".hidden.ipynb was graded"),
        ({"answer.py": SOLUTION}, "answer.py was graded"),
        ({f"hw3/{TRIM.filename}": SOLVED, "hw3/essay.pdf": "%PDF"}, "essay.pdf was not used"),
        ({f"me/workspace/exercises/{RIGHT}": SOLVED}, ""),
        ({RIGHT: UNTOUCHED, f"{TRIM.assignment}/Copy1.ipynb": SOLVED}, "no other answer"),
        ({RIGHT: "{broken", f"{TRIM.assignment}/Copy1.ipynb": SOLVED}, "not valid JSON"),
        ({RIGHT: UNTOUCHED, "final.ipynb": SOLVED}, "final.ipynb was graded"),
        ({RIGHT: UNTOUCHED, f"{TRIM.assignment} (1)/{TRIM.filename}": SOLVED}, ""),
        ({RIGHT: SOLVED, f"{TRIM.assignment}/old.ipynb": WRONG}, "old.ipynb was not used"),
        ({"a.ipynb": UNTOUCHED, "b.ipynb": SOLVED, "c.ipynb": OTHER}, "b.ipynb was graded"),
        ({f"02_truncate/{TRUNCATE.filename}": OTHER, "02_truncate/x.ipynb": SOLVED}, "x.ipynb"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_work_is_known_by_its_content(grader, tmp_path, files, says):
    hand_in(tmp_path / "ann", files)
    found = marks(grader, survey_class(tmp_path))
    assert all(mark.passed and not mark.flagged for mark in found.values())
    assert says in " ".join(found["ann", TRIM].notes)
    assert len(found) == 1 + (OTHER in files.values())


def test_a_second_answer_beside_a_failing_one_is_flagged(grader, tmp_path):
    hand_in(tmp_path / "ann", {RIGHT: WRONG, f"{TRIM.assignment}/final.ipynb": SOLVED})
    hand_in(tmp_path / "bob", {"a.ipynb": WRONG, "b.ipynb": SOLVED})
    found = marks(grader, survey_class(tmp_path))
    assert found["ann", TRIM].flagged and "final.ipynb" in found["ann", TRIM].notes[0]
    assert (
        found["bob", TRIM].flagged and "a.ipynb and b.ipynb differ" in found["bob", TRIM].notes[0]
    )


def test_linked_and_dot_named_students_count_but_no_link_leads_to_a_solution(grader, tmp_path):
    submitted = tmp_path / "submitted"
    hand_in(tmp_path, {f"{f}/{RIGHT}": SOLVED for f in ("disk/ann", "submitted/.bob", "solutions")})
    hand_in(submitted, {f".ipynb_checkpoints/{RIGHT}": SOLVED, f"eve/{RIGHT}": UNTOUCHED})
    for link, target in {
        "ann": tmp_path / "disk/ann",
        "cat": tmp_path / "solutions",
        "dan": submitted / ".bob",
        "eve/copy.ipynb": tmp_path / "solutions" / RIGHT,
    }.items():
        (submitted / link).symlink_to(target)
    found = survey_class(submitted)
    passed = {student: mark.passed for (student, _), mark in marks(grader, found).items()}
    assert passed == {".bob": True, "ann": True, "eve": False}
    assert [one.path.name for one in found.unused] == ["cat", "dan", "copy.ipynb"]


def test_what_belongs_to_no_submission_is_listed(tmp_path):
    files = {"loose.ipynb": SOLVED, "bob/hw.zip": "PK", "cat/notes.ipynb": {"cells": []}}
    hand_in(
        tmp_path, {f"ann/{RIGHT}": SOLVED, "ann/old.ipynb": WRONG, "ann/.DS_Store": "", **files}
    )
    (tmp_path / "dan").mkdir()
    said = run("course", "grade", tmp_path).stderr
    for text in ("loose.ipynb", "old.ipynb", "unpack it", "notes.ipynb", "is empty", "5 not used"):
        assert text in said


def test_a_workspace_is_graded_by_its_save_as_copy_and_never_by_an_earlier_one(grader, tmp_path):
    hand_in(tmp_path / "ann", {f"exercises/{RIGHT}": UNTOUCHED, f"earlier/{RIGHT}": SOLVED})
    assert not marks(grader, survey_class(tmp_path))["ann", TRIM].started
    write(tmp_path / "ann" / "exercises" / TRIM.assignment / "mine.ipynb", SOLVED)
    assert marks(grader, survey(tmp_path / "ann"))["", TRIM].passed
