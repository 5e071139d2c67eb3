"""docs/own-material.md, followed to the letter."""

import json
import re
import shutil
import sys

import nbformat
import pytest

from autograder import exercise as registry
from autograder.authoring.material import build_material
from autograder.exercise import UsageError
from autograder.instructor.classroom.build import build_edition
from autograder.instructor.classroom.course_material import course_files
from autograder.layout import OPENED_VARIABLE
from autograder.learner.progress import load_own_exercises
from autograder.learner.workspace import make_workspace
from tests.classroom.edition import Edition
from tests.support import ROOT, TRIM, grade_json, notebook, run, submit, with_question, write

PAGE = (ROOT / "docs" / "own-material.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^`([\w/.]+)`\n\n```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
NAME = "20_last_question"
NOTEBOOK = f"{NAME}/{NAME}.ipynb"
RIGHT = FILES[f"private/{NAME}/solution.py"]


@pytest.fixture(autouse=True)
def forget_own_exercises(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})


@pytest.fixture
def written(course):
    for name, content in FILES.items():
        write(course / name, content)
    cells = map(nbformat.v4.new_markdown_cell, ["# The last question", "Write `last_question`."])
    write(course / "solutions" / NOTEBOOK, dict(nbformat.v4.new_notebook(cells=list(cells))))
    return course


def answer(path, code):
    page = json.loads(path.read_bytes())
    next(cell for cell in page["cells"] if cell["id"] == "answer")["source"] = code
    return write(path, page)


@pytest.mark.skipif(sys.platform == "win32", reason="nbgrader's exchange needs Unix")
@pytest.mark.slow
def test_a_new_exercise_goes_from_the_course_folder_to_a_mark(written, tmp_path):
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines():
        run(*line.split(), cwd=written)
    home = tmp_path / "student"
    make_workspace(home, written / "exchange")
    assert {path.name for path in (home / "exercises" / NAME).iterdir()} == {
        "checks.py",
        f"{NAME}.ipynb",
    }
    assert "asked[-1]" not in (home / "exercises" / NOTEBOOK).read_text(encoding="utf-8")

    for student, code in (("right", RIGHT), ("wrong", RIGHT.replace(' if asked else ""', ""))):
        answer(home / "exercises" / NOTEBOOK, code)
        folder = shutil.copytree(home / "exercises" / NAME, written / "submitted" / student / NAME)
        write(folder / "checks.py", "raise SystemExit('a submitted file was run')")
    marks = grade_json("--workers", "2", cwd=written)
    assert [(m["student"], m["score"], m["flagged"]) for m in marks] == [
        ("right", 10, False),
        ("wrong", 2, False),
    ]


def test_course_check_runs_no_checks_from_a_workspace_that_was_only_sent(
    tmp_path, monkeypatch, capsys
):
    write(tmp_path / "nbgrader_config.py", "")
    write(tmp_path / "exercises" / NAME / "checks.py", FILES[f"private/{NAME}/checks.py"])
    monkeypatch.chdir(tmp_path)
    load_own_exercises()
    assert not registry._added and "only inside `course lab`" in capsys.readouterr().err
    monkeypatch.setenv(OPENED_VARIABLE, str(tmp_path.resolve()))
    load_own_exercises()
    assert registry.find_exercise("last_question").assignment == NAME


@pytest.mark.slow
def test_the_classroom_edition_has_the_new_exercise_and_none_of_its_secrets(written, tmp_path):
    with pytest.raises(UsageError, match="Run `course build`"):
        course_files(written)
    list(build_material(written, ["20"]))
    build_edition(tmp_path / "edition", course=written)
    edition = Edition(tmp_path / "edition", None)
    mine = [data for name, data in edition.files.items() if NAME in name]
    assert len(mine) == 2 and not any(b"asked[-1]" in data or b"recipes" in data for data in mine)

    edition.run("course", "init", tmp_path / "student")
    path = answer(tmp_path / "student" / "exercises" / NOTEBOOK, RIGHT)
    done = edition.execute(nbformat.read(path, 4), path.parent)
    assert "✓ finds the newest question" in str(done.cells) and "'error'" not in str(done.cells)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("solution.py", "[-1]", "[0]", "does not pass its own checks"),
        ("solution.py", "### END SOLUTION", "", "needs the lines"),
        ("solution.py", "def last_question", "def other", "must define the function"),
        ("checks.py", '"20_last', '"21_last', "must define `exercise"),
        ("checks.py", "checks = ", "from .solution import *\nchecks = ", "checks.py cannot be"),
        ("hidden.py", "def any_history", "def 1", "hidden.py cannot be loaded: SyntaxError"),
    ],
)
def test_a_mistake_in_a_new_exercise_is_named(file, old, new, cause, written):
    name = f"private/{NAME}/{file}"
    write(written / name, FILES[name].replace(old, new, 1))
    with pytest.raises(UsageError, match=cause):
        list(build_material(written, ["20"]))
    assert not (written / "exercises" / NAME).exists()


def test_work_on_an_older_version_is_graded_and_flagged(course):
    source = course / "solutions" / TRIM.assignment / TRIM.filename
    write(source, with_question(json.loads(source.read_bytes())))
    list(build_material(course, ["03"]))
    submit(course, "new", with_question(notebook()))
    submit(course, "old", notebook())
    new, old = grade_json(course)
    assert (new["score"], new["flagged"], old["score"], old["flagged"]) == (10, False, 10, True)
    assert "older version" in " ".join(old["notes"])
