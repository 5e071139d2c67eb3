import re
import shutil

import nbformat
import pytest

from tests.support import ROOT, run, write

PARTS = ("autograder", "course_cli", "course_lib", "exercises", "solutions", "notebooks", "tests")


@pytest.mark.slow
def test_the_documented_exercise_needs_only_its_own_files(tmp_path):
    for part in PARTS:
        shutil.copytree(ROOT / part, tmp_path / part)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    page = (ROOT / "docs" / "writing-an-exercise.md").read_text(encoding="utf-8")
    files = re.findall(r"^`([\w/.]+)`\n\n```\w+\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert len(files) == 4
    for name, content in files:
        write(tmp_path / name, content)
    text = re.findall(r"^(`{3,4})markdown\n(.*?)^\1$", page, re.DOTALL | re.MULTILINE)
    statement = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(t) for _, t in text])
    write(tmp_path / "solutions/30_last_question/30_last_question.ipynb", dict(statement))

    build, test = re.findall(r"```sh\ncourse (.*)\n(.*)\n```", page)[0]
    run("python", "-c", "from course_cli.main import main; main()", *build.split(), cwd=tmp_path)
    assert " passed" in run("python", "-m", *test.split(), cwd=tmp_path).stdout
