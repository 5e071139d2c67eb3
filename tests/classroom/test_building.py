import json
import lzma
import re
import tomllib

import pytest

from autograder.authoring.answers import solution_source
from autograder.exercise import UsageError, all_exercises
from autograder.instructor.classroom import build, project
from autograder.instructor.classroom.audit import find_leaks
from autograder.instructor.classroom.locking import lock_module
from autograder.learner.after_a_pass import explanation
from autograder.learner.predictions import hide_answers
from tests.support import ROOT, SOLUTION, TRIM, notebook, write

TOP = """.gitignore LICENSE Makefile README.md environment.yml nbgrader_config.py pyproject.toml
autograder course_cli course_lib docs exercises notebooks"""
HIDDEN = (ROOT / "autograder" / "hidden" / f"{TRIM.function}.py").read_text(encoding="utf-8")


def texts_of(files):
    """Every file is text, or compressed text."""
    for name, data in files.items():
        yield (lzma.decompress(data) if name.endswith(".xz") else data).decode("utf-8")


def test_only_what_students_need_is_there(files):
    assert {name.partition("/")[0] for name in files} == set(TOP.split())
    folders = {part for name in files for part in name.split("/")[:-1]}
    assert not folders & {"solutions", "hidden", "authoring", "classroom", "__pycache__", "content"}
    assert all("\0" not in text for text in texts_of(files))
    assert sum(name.startswith("exercises/") for name in files) == len(all_exercises())


def test_no_solution_line_or_hidden_case_is_there(files):
    everything = "\n".join(texts_of(files))
    solutions = [solution_source(e).partition("### BEGIN SOLUTION")[2] for e in all_exercises()]
    lines = [line.strip() for text in solutions for line in text.splitlines()]
    lines = [line for line in lines if len(line) > 55]
    cases = [line.strip() for line in HIDDEN.splitlines() if re.search(r"rng\.|solved\(", line)]
    assert len(lines) > 10 and len(cases) > 5
    for line in lines + cases:
        assert line not in everything and json.dumps(line)[1:-1] not in everything
    assert "### BEGIN" not in everything


def test_chapters_keep_their_figures(files):
    chapters = sorted((ROOT / "notebooks").glob("*.ipynb"))
    assert chapters
    for path in chapters:
        assert files[f"notebooks/{path.name}"] == hide_answers(path.read_bytes())
    assert b"image/png" in files[f"notebooks/{chapters[0].name}"]


def in_an_output(text):
    return json.dumps({"cells": [{"outputs": [{"text": text.splitlines(keepends=True)}]}]})


BARE = re.sub(r" *### .*\n?", "", SOLUTION)
LONGEST = max(SOLUTION.partition("### BEGIN SOLUTION")[2].splitlines(), key=len)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("course_lib/copy.py", BARE, "the solution to 03"),
        ("README.md", LONGEST.replace('"', "'"), "the solution to 03"),
        ("notebooks/99_new.ipynb", in_an_output(BARE), "the solution to 03"),
        ("course_lib/new.py", "    ### BEGIN SOLUTION", "solution markers"),
        ("autograder/checks/more.py", HIDDEN, "the hidden checks"),
        ("README.md", explanation(TRIM).split("\n\n")[2], "the explained solution to 03"),
        ("course_lib/__pycache__/window.pyc", "", "not for students"),
        (
            f"exercises/{TRIM.assignment}/{TRIM.filename}",
            json.dumps(notebook("def trim_history(a, b, c): return a, 0")),
            "not the untouched exercise",
        ),
    ],
    ids=["module", "one line", "output", "marker", "hidden", "explained", "bytecode", "answered"],
)
def test_a_leak_stops_the_build(name, text, cause, files, tmp_path, monkeypatch):
    exercises = {path: data for path, data in files.items() if path.startswith("exercises/")}
    monkeypatch.setattr(build, "edition_files", lambda _: exercises | {name: text.encode()})
    with pytest.raises(UsageError, match=f"{re.escape(name)} .*{cause}"):
        build.build_edition(tmp_path / "edition")
    assert not (tmp_path / "edition").exists()


@pytest.mark.slow
def test_the_audit_passes_the_real_edition(files):
    assert find_leaks(files) == []


def test_a_folder_in_use_is_refused_and_left_alone(tmp_path):
    notes = write(tmp_path / ".notes", "mine")
    for target, cause in ((tmp_path, "is not empty"), (notes, "is a file")):
        with pytest.raises(UsageError, match=cause):
            build.build_edition(target)
    assert list(tmp_path.iterdir()) == [notes]


def test_locking_removes_a_whole_body_however_it_is_written():
    source = (
        "def f(a, *b, c=1):\n    ### BEGIN SOLUTION\n    # secret\n    return 'secret'\n\n"
        "    # secret\n    ### END SOLUTION\n\n\nKEPT = 1\n"
    )
    assert lock_module(source, "new.py", {"f": "20_f"}, ()) == (
        "from course_lib.locks import LockedError\n"
        'def f(a, *b, c=1):\n    raise LockedError("20_f")\n\n\nKEPT = 1\n'
    )
    with pytest.raises(UsageError, match="new.py: f has solution markers but no exercise"):
        lock_module(source, "new.py", {}, ())
    with pytest.raises(UsageError, match="outside a top-level function"):
        lock_module("### BEGIN SOLUTION\nX = 1\n### END SOLUTION\n", "new.py", {}, ())


def test_without_a_checkout_the_project_comes_from_the_installed_metadata(files, monkeypatch):
    monkeypatch.setattr(project, "_from_checkout", lambda: None)
    made = project.project_files(None)
    assert made["LICENSE"] == files["LICENSE"] == (ROOT / "LICENSE").read_bytes()
    for source in (made, files):
        settings = tomllib.loads(source["pyproject.toml"].decode())["project"]
        assert settings["scripts"] == {"course": "course_cli.main:main"}
        assert any(name.startswith("nbgrader") for name in settings["dependencies"])
        assert not any(name.startswith("distributed") for name in settings["dependencies"])
