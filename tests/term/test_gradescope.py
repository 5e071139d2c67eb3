"""The zip's `run_autograder`, with nothing in its environment. `setup.sh` needs a network."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.grader.test_batch import PRIVATE_CHECK
from tests.support import notebook, write
from tests.term.acting import NAME, command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")


@pytest.fixture
def root(course, tmp_path):
    write(course / "private" / f"{NAME}.py", PRIVATE_CHECK.format(dropped=99))
    command("gradescope", "03", "--course", course, "--output", tmp_path / "grader.zip")
    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "grader.zip") as archive:
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert archive.read("course/private/seed.txt") in (course / "private/seed.txt").read_bytes()
        archive.extractall(root / "source")
    shutil.copy(root / "source" / "run_autograder", root)
    write(root / "submission" / "My homework (2).ipynb", notebook())
    return root


def grade(root):
    environment = {"PATH": os.defpath}
    subprocess.run(["bash", root / "run_autograder"], env=environment, cwd=root, timeout=240)
    return json.loads((root / "results" / "results.json").read_bytes())


@pytest.mark.slow
def test_any_upload_is_graded_with_the_private_checks_and_a_result_is_always_written(root):
    failed = grade(root)  # There is no Python yet.
    assert failed["score"] == 0 and "tell your instructor" in failed["output"]
    python = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'
    write(root / "source" / "venv" / "bin" / "python", python).chmod(0o755)
    result = grade(root)
    assert result["score"] == 8.4
    (test,) = (test for test in result["tests"] if test["status"] == "failed")
    assert (test["name"], test["visibility"]) == (f"{NAME}: a house rule", "after_published")
