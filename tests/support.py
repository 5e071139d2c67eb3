"""Running the course's commands, and making submissions, as a user would."""

import json
import os
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path

from autograder.authoring.answers import known_answers, solution_source
from autograder.authoring.sample_class import notebook_with
from autograder.exercise import find_exercise

ROOT = Path(__file__).resolve().parents[1]
BOOK = ROOT / "_book" / "html"
TRIM = find_exercise("03_trim_history")
SOLUTION = solution_source(TRIM)
ONE_STEP_BACK = next(a.code for a in known_answers(TRIM) if a.name == "one step back")
PAIRING = "keeps each call with all of its results"


def script(name):
    return str(Path(sysconfig.get_path("scripts"), name))


def run(program, *args, cwd=None, status=0, env=None):
    command = [sys.executable] if program == "python" else [script(program)]
    command += map(str, args)
    env = os.environ | {"PYTHONUTF8": "1"} | (env or {})
    if (
        sys.platform == "linux"
        and program in ("course", "nbgrader")
        and "PYTHONIOENCODING" not in env
    ):
        done = import_module("warm_command").run(command, cwd, env, 240)
    else:
        streams = {"capture_output": True, "encoding": "utf-8", "stdin": subprocess.DEVNULL}
        done = subprocess.run(command, cwd=cwd, env=env, timeout=240, **streams)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def grade_json(*args, **options):
    return json.loads(run("course", "grade", *args, "--json", **options).stdout)


def notebook(answer=SOLUTION, exercise=TRIM):
    return json.loads(notebook_with(exercise, answer))


def write(path, content):
    """Text, bytes, or a dict to be written as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content, indent=1) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def submit(course, student, content, name=TRIM.filename, exercise=TRIM):
    return write(course / "submitted" / student / exercise.assignment / name, content)


QUESTION = "Why does a cut move outward?"


def with_question(page):
    """An exercise's notebook with an instructor's written question at its end."""
    grading = {"schema_version": 3, "grade_id": "reply", "grade": True, "solution": True}
    grading |= {"locked": False, "task": False, "points": 2}
    added = [("question", QUESTION, {}), ("reply", "YOUR ANSWER HERE", {"nbgrader": grading})]
    cells = [{"cell_type": "markdown", "id": i, "source": s, "metadata": m} for i, s, m in added]
    return page | {"cells": page["cells"] + cells}
