"""A learner needs no UTF-8 locale, no fork, no plain folder name and no checkout."""

import json
import os
import socket
import subprocess

import pytest

from autograder.authoring.answers import solution_source
from autograder.exercise import UsageError, find_exercise
from autograder.grading.grader import Grader
from autograder.grading.intake.files import Cell
from autograder.grading.sandbox import launcher
from autograder.learner.workspace import default_workspace, make_workspace
from course_lib import assistant, result, tool_call, user
from tests.support import ONE_STEP_BACK, TRIM, notebook, script, write

NO_UTF_8 = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize(
    "locale", [NO_UTF_8, {"PYTHONIOENCODING": "cp1252"}], ids=["ascii", "cp1252"]
)
@pytest.mark.slow
def test_the_commands_in_an_awkward_folder(tmp_path, locale):
    home = tmp_path / "Zoë's 课程 notes"
    home.mkdir()

    def course(*arguments, status=0, typed=""):
        done = subprocess.run(
            [script("course"), *arguments],
            cwd=home,
            env=os.environ | locale | dict.fromkeys(("TMPDIR", "TEMP"), str(home)),
            input=typed.encode(),
            capture_output=True,
        )
        assert (done.returncode, b"Traceback" in done.stderr) == (status, False), done.stderr
        return done.stdout.decode("utf-8", "replace")

    course("init", home / "workspace")
    assert "refused at round 18" in course("demo")

    mine = home / "workspace" / "exercises" / TRIM.assignment / TRIM.filename
    write(mine, json.dumps(notebook(f"# 你好\n{ONE_STEP_BACK}"), ensure_ascii=False))
    signs = {line[0] for line in course("check", mine, status=1).splitlines() if "/" in line[-6:]}
    assert signs in ({"+", "x"}, {"✓", "✗"})
    [mark] = json.loads(course("grade", mine, "--json"))
    assert 0 < mark["score"] < 10 and not mark["flagged"]

    write(home / "a.txt", "你好 = 1\n")
    assert r"\u4f60\u597d = 1" in course("chat", typed="read a.txt\n")

    run = [user("你好"), assistant(None, tool_call("a", "读")), result("a", "✓"), assistant("好")]
    transcript = write(home / "résumé.json", json.dumps(run, ensure_ascii=False))
    report = course("inspect", transcript)
    assert r"results of \u8bfb" in report or "results of 读" in report


def test_a_clone_is_not_a_workspace_when_the_course_is_installed_elsewhere(tmp_path, monkeypatch):
    for name in ("nbgrader_config.py", "exercises/a", "solutions/a", "course_cli/main.py"):
        write(tmp_path / name, "")
    monkeypatch.chdir(tmp_path)
    assert default_workspace().resolve() == tmp_path.resolve() / "workspace"
    with pytest.raises(UsageError, match="own source"):
        make_workspace(tmp_path)


def tcp_pair():
    """What `socket.socketpair` gives on Windows."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return socket.create_connection(listener.getsockname()), listener.accept()[0]


@pytest.mark.parametrize("name", ["compact_history", "context_policy"])
def test_callbacks_and_the_capstone_without_fork(name, monkeypatch):
    monkeypatch.setattr(socket, "socketpair", tcp_pair)
    exercise = find_exercise(name)
    with launcher.Sandbox(fork=False) as sandbox:
        mark = Grader(sandbox).grade(exercise, [Cell(1, solution_source(exercise))])
    assert (mark.score, mark.notes) == (10, [])


def test_a_worker_that_cannot_start_is_not_the_learners_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    with launcher.Sandbox(fork=False) as sandbox, pytest.raises(OSError, match="did not start"):
        sandbox.start_worker()
