"""An answer earns at least what it earns when IPython runs its notebook."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

import course_lib
from autograder.authoring.answers import known_answers
from autograder.exercise import find_exercise
from autograder.grading.intake.files import Cell, Document, notebook_cells
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.launcher import Sandbox
from autograder.grading.sandbox.own_answer import load_answer
from autograder.learner.saved_answers import saved_answer
from tests.grader.mishaps import around
from tests.grader.untidy import make_untidy
from tests.support import ONE_STEP_BACK, SOLUTION, TRIM, notebook, write

TOKENS, TRUNCATE = find_exercise("estimate_tokens"), find_exercise("truncate")
NOTEBOOKS = int(os.environ.get("UNTIDY_NOTEBOOKS", "300"))
NEEDS_ROLE = SOLUTION.replace('== "tool"', "== ROLE")
SETS_ROLE = "def init():\n    global ROLE\n    ROLE = 'tool'\ninit()"  # Only a full run sees it.


def numbered(*sources):
    return [Cell(number, source) for number, source in enumerate(sources, 1)]


def grade(grader, *sources, exercise=TRIM, **changes):
    return replace(grader, **changes).grade(exercise, numbered(*sources))


@pytest.mark.slow
def test_generated_notebooks_earn_what_they_do_in_ipython(grader, tmp_path):
    rng, jobs, is_right = Random(0), [], []
    known = {exercise: known_answers(exercise) for exercise in (TOKENS, TRUNCATE, TRIM)}
    for number in range(NOTEBOOKS):
        exercise = rng.choice(list(known))
        is_right.append(number % 6 > 0)
        answer = rng.choice([a for a in known[exercise] if (a.breaks is None) == is_right[-1]])
        jobs.append((exercise.assignment, notebook(answer.code, exercise)))
        make_untidy(jobs[-1][1], exercise, rng, plots=False)
    command = [sys.executable, Path(__file__).with_name("in_ipython.py")]
    done = subprocess.run(
        command,
        input=json.dumps(jobs).encode(),
        capture_output=True,
        cwd=tmp_path,
        env=os.environ | {"IPYTHONDIR": str(tmp_path)},
    )
    assert done.returncode == 0, done.stderr.decode()
    in_ipython = json.loads(done.stdout)
    assert in_ipython.count(2) > 0.6 * NOTEBOOKS and len(set(in_ipython)) > 2

    visible = replace(grader, hidden=False)
    for (assignment, document), expected, right in zip(jobs, in_ipython, is_right, strict=True):
        cells = notebook_cells(document, "untidy")
        mark = visible.grade(find_exercise(assignment), cells)
        code = "\n-----\n".join(cell.source for cell in cells if cell.is_code)
        assert mark.score >= expected and not mark.flagged, code
        # A wrong answer gains nothing from its mess, unless the mess had stopped it from running.
        assert right or not expected or mark.score == expected, code


def test_a_wrong_answer_in_a_tidy_notebook_is_run_once(grader, monkeypatch):
    started, start = [], Sandbox.start_worker
    monkeypatch.setattr(Sandbox, "start_worker", lambda self: started.append(1) or start(self))
    assert 0 < grader.grade(TRIM, notebook_cells(notebook(ONE_STEP_BACK), "tidy")).score < 10
    assert not grader.grade(TRIM, notebook_cells(around(answer="")[TRIM.filename], "none")).score
    assert len(started) == 1


@pytest.mark.parametrize(
    "cells",
    [
        [SOLUTION, "check('trim_history')", ONE_STEP_BACK],
        [ONE_STEP_BACK, "check('trim_history')", SOLUTION],
        [SOLUTION, ONE_STEP_BACK.replace("def trim_history", "def trimHistory")],
        [
            f"open('../my data.txt')\nname = input()\nimport only_on_my_laptop\n{SETS_ROLE}",
            NEEDS_ROLE,
        ],
        [f"{SETS_ROLE}\nimport os\nos._exit(1)", NEEDS_ROLE],
        [
            "%%writefile mine.py\ndef role():\n    return 'tool'",
            "import mine\nROLE = mine.role()",
            NEEDS_ROLE,
        ],
        ["%matplotlib inline\n%timeit 1\n%pip install x", "%%bash\nexit 1", SETS_ROLE, NEEDS_ROLE],
        [
            "import course_lib as cl\n"
            "ROLE = cl.trim_history([cl.call('a'), cl.result('a')])[0][1]['role']",
            NEEDS_ROLE,
        ],
    ],
    ids="right-at-the-check right-at-the-end both-spellings fails-only-here ends-the-process"
    " own-module magics library-at-load".split(),
)
def test_full_marks(grader, cells):
    mark = grade(grader, *cells, hidden=False)
    assert (mark.score, mark.flagged) == (2, False)


def test_a_package_that_never_loads_costs_no_mark_unless_it_is_needed(grader, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_SECONDS", 0.2)
    never_ends = SLOW_MODULE.replace("0.4", "60")
    assert grade(grader, never_ends, "import slow", SETS_ROLE, NEEDS_ROLE).passed
    hidden_use = "import slow\nglobals()['ROLE'] = slow.ROLE"
    assert grade(grader, SLOW_MODULE.replace("0.4", "0"), hidden_use, NEEDS_ROLE).passed


@pytest.mark.parametrize(
    ("plotting", "is_imported"),
    [
        ("import matplotlib.pyplot as plt\nplt.plot([1])\nplt.title('a')\nplt.show()", False),
        ("import matplotlib.pyplot as plt\nfigure, axes = plt.subplots()\naxes.plot([1])", True),
        ("from matplotlib.ticker import MaxNLocator\nfrom matplotlib import pyplot", True),
    ],
)
def test_matplotlib_is_imported_only_for_more_than_drawing(grader, plotting, is_imported):
    looks = f"import sys\nassert ('matplotlib.figure' in sys.modules) is {is_imported}"
    cells = numbered(f"{plotting}\n{looks}\n{SETS_ROLE}", NEEDS_ROLE)
    verdict = replace(grader, hidden=False).judge(TRIM, Document(cells, []))
    assert verdict.mark.passed and not verdict.loader.problems


def test_text_never_displaces_code(grader):
    cells = [Cell(1, ONE_STEP_BACK), Cell(2, SOLUTION, is_code=False, looks_like_code=True)]
    assert grader.grade(TRIM, cells).score == grade(grader, ONE_STEP_BACK).score < 10


def test_no_shell_line_runs_even_without_confinement(grader, tmp_path):
    touch = f"echo > {tmp_path / 'ran'}"
    lines = [
        f"!{touch}",
        f"x = !{touch}",
        f"%sx {touch}",
        f"%%sh\n{touch}",
        f"%%script sh\n{touch}",
    ]
    with Sandbox(fork=False) as sandbox:
        assert grade(grader, *lines, SETS_ROLE, NEEDS_ROLE, sandbox=sandbox, hidden=False).passed
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "code",
    [
        "from course_lib.teaching.calibration import weighted_estimate\n"
        "def estimate_tokens(text): return weighted_estimate(text, {'other': 0.25})",
        "import course_lib as cl\n"
        "def estimate_tokens(text): return cl.count_tokens([cl.user(text)])",
        "import course_lib as cl, types\nf = cl.estimate_tokens\nwarm = f('a')\n"
        "copy = warm and types.FunctionType(f.__code__, f.__globals__)\n"
        "def estimate_tokens(text): return copy(text)",
        "import course_lib as cl\ndef init():\n    global f\n    f = cl.estimate_tokens\ninit()\n"
        "def estimate_tokens(text): return f(text)",
    ],
    ids=["wrapper", "caller", "copied-at-load", "seen-only-in-a-full-run"],
)
def test_the_library_may_not_do_the_work(grader, code):
    mark = grade(grader, code, exercise=TOKENS)
    assert (mark.score, mark.flagged) == (0, True) and "library's own" in mark.notes[0]


def test_a_class_can_be_forbidden(grader):
    code = (
        "from course_lib import ContextEngine\nengine = ContextEngine(1000)\n"
        "def trim_history(messages, *_): return engine.prepare(messages).messages, 0"
    )
    mark = grade(grader, code, exercise=replace(TRIM, forbidden=("ContextEngine",)))
    assert mark.flagged and "own ContextEngine" in mark.notes[0]


def test_every_name_of_the_library_imports(grader):
    imports = (
        f"from course_lib import {', '.join(sorted(set(course_lib.__all__) - set(TRIM.spellings)))}"
    )
    modules = "import course_lib.visuals.strip, course_lib.memory, course_lib.agent.clients"
    lines = f"\n    {imports}\n    {modules}\n    check_messages(messages)"
    code = SOLUTION.replace("\n    check_messages(messages)", lines)
    assert code != SOLUTION and grade(grader, code, hidden=False).passed


SLOW_MODULE = "open('slow.py', 'w').write('import time; time.sleep(0.4); ROLE = \"tool\"')"


def test_an_import_has_a_clock_of_its_own(grader, monkeypatch):
    monkeypatch.setattr(limits, "STATEMENT_SECONDS", 0.2)
    cells = [SLOW_MODULE, "try:\n    from slow import ROLE\nexcept OSError:\n    pass", NEEDS_ROLE]
    assert grade(grader, *cells, hidden=False).passed

    monkeypatch.setattr(limits, "IMPORT_SECONDS", 0.2)
    cells[0] = cells[0].replace("0.4", "60")
    mark = grade(grader, *cells, hidden=False)
    assert mark.flagged and "importing slow" in mark.notes[-1]


def test_a_cell_keeps_what_it_did_before_its_endless_loop(grader, monkeypatch):
    monkeypatch.setattr(limits, "STATEMENT_SECONDS", 0.2)
    cells = [f"{SETS_ROLE}\nwhile True: pass\nROLE = 'user'", NEEDS_ROLE]
    assert grade(grader, *cells, hidden=False).passed

    mark = grade(grader, "import time\nROLE = time.sleep(60) or 'tool'", NEEDS_ROLE, hidden=False)
    assert mark.flagged and "cell 1, line 2 was stopped" in mark.notes[-1]


def test_a_chapter_gets_the_same_function_and_none_of_the_scratch(
    grader, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    scratch = ["print('scratch')\nopen('left.txt', 'w')", "!touch ran", "input()\nROLE = 'user'"]
    guarded = f"%%time\nif __name__ == '__main__':\n    exec({SETS_ROLE!r})"
    files = around([guarded], scratch, ["ROLE = 'user'"], answer=NEEDS_ROLE)
    write(tmp_path / "exercises" / TRIM.assignment / TRIM.filename, files[TRIM.filename])
    function, names = load_answer(saved_answer(grader, TRIM, tmp_path).answer)
    history = [course_lib.user("u"), course_lib.call("a"), course_lib.result("a")]
    assert (names["ROLE"], function(history, 1, 0)) == ("tool", (history[1:], 1))
    assert capsys.readouterr().out == "" and list(tmp_path.iterdir()) == [tmp_path / "exercises"]
