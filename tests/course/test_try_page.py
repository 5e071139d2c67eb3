"""What the book's try/ page needs from the rest. tests/browser/ tests the page itself."""

import json

import pytest

from autograder.exercise import UsageError
from autograder.layout import ANSWER, FROM_BROWSER
from autograder.learner.releases import take_release
from autograder.learner.updates import Outcome
from autograder.learner.workspace import update_workspace
from tests.support import ONE_STEP_BACK, ROOT, SOLUTION, TRIM, notebook, run, write


def test_the_pages_python_needs_no_third_party_package_and_no_hidden_check():
    script = "import sys; sys.path += ['.', 'try']; import bridge; print(*sys.modules)"
    modules = run("python", "-I", "-S", "-c", script, cwd=ROOT).stdout.split()
    assert "autograder.checks.truncate" in modules and "autograder.hidden" not in modules


def test_the_lock_file_names_no_registry():
    assert "://" not in (ROOT / "try" / "package-lock.json").read_text(encoding="utf-8")


def test_a_workspace_takes_in_a_download_and_loses_no_work(tmp_path):
    update_workspace(home := tmp_path / "home")
    mine = home / "exercises" / TRIM.assignment / TRIM.filename

    def take(answer):
        download = notebook(answer)
        download["metadata"][FROM_BROWSER] = True
        [change] = take_release(home, write(tmp_path / f"{TRIM.assignment} (1).ipynb", download))
        return change

    def answer_in(path):
        return next(
            c["source"] for c in json.loads(path.read_bytes())["cells"] if c["id"] == ANSWER
        )

    assert [take(ONE_STEP_BACK).outcome for _ in range(2)] == [Outcome.ANSWERED] * 2
    assert answer_in(home / take(SOLUTION).detail) == ONE_STEP_BACK
    update_workspace(home, carry=True)
    assert answer_in(mine) == SOLUTION

    emptied = write(mine, notebook() | {"cells": []}).read_bytes()
    with pytest.raises(UsageError, match="cell is missing"):
        take(SOLUTION)
    assert mine.read_bytes() == emptied
