import json
import os
import shutil
import subprocess
import sysconfig
from xml.etree import ElementTree

import pytest
import yaml

from autograder.grading.intake.submission import Submission
from tests.reports.made_up import cells
from tests.support import ONE_STEP_BACK, ROOT, TRIM, notebook, run, submit

WORKFLOW = ROOT / "docs" / "grade-class.yml"


@pytest.fixture(params=[False], ids=["folder"])
def repository(request, tmp_path):
    folder = request.getfixturevalue("course") if request.param else tmp_path / "class"
    submit(folder, "right", notebook())
    submit(folder, "wrong", notebook(ONE_STEP_BACK))
    return folder


def run_steps(folder, settings):
    """Each command of the workflow but the installation, as the runner would start it."""
    runner = {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
    }
    for step in yaml.safe_load(WORKFLOW.read_bytes())["jobs"]["grade"]["steps"]:
        if "run" in step and step.get("id") != "install":
            env = os.environ | runner | {name: settings[name] for name in step.get("env", {})}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            yield subprocess.run(
                command, cwd=folder, env=env, capture_output=True, encoding="utf-8"
            )


@pytest.mark.parametrize(
    "workflow", [WORKFLOW, *sorted(ROOT.glob(".github/workflows/*.yml"))], ids=lambda p: p.name
)
def test_the_workflow_is_clean_under_actionlint(workflow):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    done = subprocess.run(["actionlint", workflow], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("repository", [False, True], ids=["folder", "course"], indirect=True)
@pytest.mark.slow
def test_the_workflows_commands_grade_a_class(repository, grader):
    if obstacle := grader.sandbox.obstacle():
        pytest.skip(f"the workflow requires confinement: {obstacle}")
    grade, spreadsheet = run_steps(repository, {"COURSE_SEED": "s3cret", "FAIL_UNDER": "90"})
    assert (grade.returncode, spreadsheet.returncode) == (1, 0), grade.stderr + spreadsheet.stderr
    assert "::error title=wrong%2C 03_trim_history::" in grade.stderr
    reports = repository / "reports"
    right, wrong = json.loads((reports / "grades.json").read_bytes())
    table = cells((reports / "grades.csv").read_text(encoding="utf-8"))
    assert [float(row[5]) for row in table[1:]] == [10, wrong["score"]] and right["score"] == 10
    assert int(ElementTree.parse(reports / "junit.xml").getroot().get("failures")) > 0
    assert len(list(reports.rglob("*.html"))) == 3
    assert "### Below 90%" in (repository / "summary.md").read_text(encoding="utf-8")
    assert not any(b"s3cret" in path.read_bytes() for path in reports.rglob("*.*"))


def test_the_workflow_refuses_to_grade_with_the_public_seed(repository):
    grade = next(run_steps(repository, {"COURSE_SEED": "", "FAIL_UNDER": "0"}))
    assert grade.returncode and "Set the repository secret COURSE_SEED" in grade.stderr


def test_grade_exits_0_when_everyone_reaches_the_bar(repository):
    done = run("course", "grade", repository, "--fail-under", 10, env={"GITHUB_ACTIONS": ""})
    assert "Below" not in done.stderr


def test_pytest_gives_the_graders_verdicts_in_its_words(repository, grader, tmp_path):
    folder = repository / "submitted" / "wrong" / TRIM.assignment
    (folder / "conftest.py").write_text("raise SystemExit('ran')", encoding="utf-8")
    (tmp_path / "test_other.py").write_text("def test_other(): pass", encoding="utf-8")
    run("pytest", f"--submission={folder}", "--junitxml=out.xml", cwd=tmp_path, status=1)
    cases = ElementTree.parse(tmp_path / "out.xml").findall(".//testcase")
    checks = grader.grade_submission(Submission("", TRIM, folder)).checks
    said = [case.findtext("failure", "").partition("\nNote: ")[0] for case in cases]
    assert said == [check.message for check in checks]
    assert [case.get("name") for case in cases] == [check.name for check in checks]


def test_pytest_explains_a_missing_submission(tmp_path):
    done = run("pytest", "--submission=nowhere", cwd=tmp_path, status=4)
    assert "There is no file or folder nowhere" in done.stderr


def test_the_plugin_loads_none_of_the_grader():
    code = "import sys, autograder.instructor.reports.pytest_plugin; print(*sys.modules)"
    loaded = run("python", "-c", code).stdout.split()
    assert [name for name in loaded if name.startswith(("course_lib", "autograder.grad"))] == []
