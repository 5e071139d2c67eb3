import os
import shutil
import sys
from pathlib import Path

import pytest

from autograder.grading.grader import Grader
from autograder.grading.sandbox.launcher import Sandbox
from autograder.instructor.batch.executors import available_cores
from autograder.learner.workspace import make_course
from course_lib.locks import restore_all
from course_lib.visuals.credit import set_credit_source

os.environ["COURSE_OFFLINE"] = "1"
for variable in ("COURSE_SEED", "COURSE_MODEL", "GITHUB_STEP_SUMMARY"):
    os.environ.pop(variable, None)
QUICK_START = str(Path(__file__).with_name("quick_start"))
sys.path.insert(0, QUICK_START)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [QUICK_START, os.getenv("PYTHONPATH")]))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return available_cores() + 1  # Many tests wait for a kernel or a time limit.


@pytest.fixture(autouse=True)
def _no_toolkit_outlives_its_test():
    yield
    restore_all()
    set_credit_source(None)


@pytest.fixture(scope="session")
def grader():
    with Sandbox() as sandbox:
        yield Grader(sandbox)


@pytest.fixture(scope="session")
def empty_course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template") / "course"
    make_course(folder)
    return folder


@pytest.fixture
def course(empty_course, tmp_path):
    """An instructor's course of the test's own, with no submissions."""
    return shutil.copytree(empty_course, tmp_path / "course")
