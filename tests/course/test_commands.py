import json
import socket
import subprocess
import time
import urllib.request

import pytest

from autograder.exercise import all_exercises
from tests.support import ONE_STEP_BACK, PAIRING, ROOT, grade_json, notebook, run, script, write

MINE = "exercises/03_trim_history/03_trim_history.ipynb"


@pytest.fixture
def workspace(tmp_path):
    run("course", "init", tmp_path / "workspace")
    return tmp_path / "workspace"


def test_the_library_imports_nothing_heavy():
    code = "import sys, course_lib; print(*sorted({m.partition('.')[0] for m in sys.modules}))"
    loaded = set(run("python", "-c", code).stdout.split())
    assert "course_lib" in loaded
    assert not loaded & {"matplotlib", "tiktoken", "nbgrader", "numpy", "ipywidgets"}


def test_demo_prints_both_curves_and_the_refusal(tmp_path):
    done = run("course", "demo", "--json", "--plot", tmp_path / "chart.png")
    rows = json.loads(done.stdout)
    assert [row["round"] for row in rows] == list(range(1, 21))
    assert rows[-1] == pytest.approx({"round": 20, "raw": 10_773, "managed": 1_104}, rel=0.02)
    assert "refused at round 18" in done.stderr and "simulated" in done.stderr
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_init_keeps_a_learners_work_and_restores_what_is_missing(workspace):
    write(workspace / MINE, "my work")
    chapter = workspace / "notebooks" / "00_context_explosion.ipynb"
    chapter.unlink()
    run("course", "init", workspace)
    assert (workspace / MINE).read_text(encoding="utf-8") == "my work"
    assert chapter.is_file() and not (workspace / "solutions").exists()


def test_check_shows_progress_and_fails_on_a_wrong_answer(workspace):
    write(workspace / MINE, notebook())
    progress = run("course", "check", cwd=workspace.parent).stdout
    assert f"1 of {len(all_exercises())} done" in progress and "not started" in progress
    run("course", "check", workspace / MINE)
    write(workspace / MINE, notebook(ONE_STEP_BACK))
    assert "result(b) is an orphan" in run("course", "check", workspace / MINE, status=1).stdout


@pytest.mark.slow
def test_grade_runs_the_hidden_checks_on_a_workspace(workspace):
    write(workspace / MINE, notebook(ONE_STEP_BACK))
    marks = {mark["assignment"]: mark for mark in grade_json(workspace)}
    assert len(marks) == len(all_exercises()) and marks["02_truncate"]["score"] == 0
    pairing = next(c for c in marks["03_trim_history"]["checks"] if c["name"] == PAIRING)
    assert (pairing["hidden"], pairing["score"], pairing["max_score"]) == (True, 0, 4)
    assert PAIRING in run("course", "grade", cwd=workspace / "notebooks").stdout


@pytest.mark.slow
def test_every_solution_has_full_marks():
    assert [mark["score"] for mark in grade_json(ROOT / "solutions")] == [10] * len(all_exercises())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "missing.ipynb"], "missing.ipynb"),
        (["grade", "missing"], "no file or folder missing"),
        (["grade", "."], "holds no submissions"),
        (["check"], "no workspace"),
        (["demo", "--rounds", "-1"], "--rounds"),
        (["demo", "--plot", "missing/chart.png"], "chart.png"),
        (["demo", "--plot", "chart.doc"], "chart.doc"),
        (["build", "99"], "'99'"),
    ],
)
def test_bad_usage_names_the_cause(arguments, cause, tmp_path):
    errors = run("course", *arguments, cwd=tmp_path, status=2, env={"TERM": "dumb"}).stderr
    assert cause in errors and "Traceback" not in errors


@pytest.mark.slow
def test_lab_needs_no_configuration_and_opens_at_chapter_00(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--no-browser", f"--port={port}", "--ip=127.0.0.1", "--IdentityProvider.token=t"]
    with subprocess.Popen([script("course"), "lab", *options], cwd=tmp_path) as lab:
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for _ in range(600):
                assert lab.poll() is None
                try:
                    page = opener.open(f"http://127.0.0.1:{port}/?token=t")
                    break
                except OSError:
                    time.sleep(0.1)
            assert "/lab/tree/notebooks/00_context_explosion.ipynb" in page.url
        finally:
            lab.terminate()
    assert (tmp_path / "workspace" / MINE).is_file()
