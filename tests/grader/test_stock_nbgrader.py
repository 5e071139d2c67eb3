"""Stock nbgrader's own commands, from release to export."""

import csv
import getpass
import shutil

import pytest

from autograder.exercise import all_exercises
from tests.support import ONE_STEP_BACK, PAIRING, TRIM, notebook, run, submit, write


@pytest.mark.slow
def test_from_release_to_export(course, tmp_path):
    def nbgrader(*args, cwd=course):
        return run("nbgrader", *args, cwd=cwd, env={"JUPYTER_DATA_DIR": str(tmp_path / "data")})

    home, me = tmp_path / "home", getpass.getuser()
    run("course", "init", home, "--exchange", course / "exchange")
    mine = home / "exercises" / TRIM.assignment / TRIM.filename
    shutil.rmtree(mine.parent)

    nbgrader("release_assignment", TRIM.assignment)
    nbgrader("fetch_assignment", TRIM.assignment, cwd=home)
    assert "NotImplementedError" in mine.read_text(encoding="utf-8")
    solved = write(tmp_path / "solved.ipynb", notebook())
    write(mine, notebook(ONE_STEP_BACK))
    first, _, second = nbgrader("validate", solved, mine, cwd=home).stdout.partition("\n")
    assert "Success" in first and "visible checks failed" in second
    nbgrader("submit", TRIM.assignment, cwd=home)
    nbgrader("collect", TRIM.assignment)

    for exercise in all_exercises():
        for student, folder in (("solved", "solutions"), ("untouched", "exercises")):
            content = (course / folder / exercise.assignment / exercise.filename).read_bytes()
            submit(course, student, content, exercise.filename, exercise)
    nbgrader("autograde", "*")
    nbgrader("generate_feedback", TRIM.assignment, "--student", me)
    nbgrader("export")

    with (course / "grades.csv").open(encoding="utf-8") as file:
        rows = {(row["student_id"], row["assignment"]): row for row in csv.DictReader(file)}
    for exercise in all_exercises():
        assert float(rows["solved", exercise.assignment]["max_score"]) == 10
        assert float(rows["solved", exercise.assignment]["score"]) == 10
        assert float(rows["untouched", exercise.assignment]["score"]) == 0
    assert 0 < float(rows[me, TRIM.assignment]["score"]) <= 6
    assert rows[me, TRIM.assignment]["timestamp"]

    page = (course / "feedback" / me / TRIM.assignment / f"{TRIM.assignment}.html").read_text(
        "utf-8"
    )
    assert f"{PAIRING} (0/4)" in page and "is an orphan" in page
    assert "tail_start" not in page and "expect_paired" not in page


pytestmark = pytest.mark.skipif("sys.platform == 'win32'", reason="nbgrader has no exchange there")
