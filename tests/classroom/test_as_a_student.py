import json
import sys
from itertools import product

import nbformat
import pytest

from autograder.authoring.chapters import text_outputs
from autograder.exercise import all_exercises
from autograder.instructor.classroom.stand_ins import default_policy, message_tokens, price_after
from autograder.layout import FIRST_CHAPTER
from course_lib import SimulatedModel, count_tokens, reading_task, run_explosion, user
from course_lib.accounting import cache
from course_lib.teaching.lessons import explosion
from tests.classroom.edition import solve
from tests.support import ROOT, SOLUTION, TRIM, grade_json, run

pytestmark = pytest.mark.slow  # It installs and runs a whole edition.


def test_every_module_imports_from_the_edition_and_every_function_is_locked(edition, tmp_path):
    code = """
import importlib, inspect, pkgutil, sys
import autograder, course_cli, course_lib
from autograder.exercise import all_exercises
from course_lib.locks import LockedError
for package in (autograder, course_cli, course_lib):
    print(package.__file__)
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
for exercise in all_exercises():
    function = getattr(course_lib, exercise.function)
    try:
        function(**dict.fromkeys(inspect.signature(function).parameters))
    except LockedError as error:
        print(error.assignment, bool(function.__doc__))
"""
    lines = edition.run("python", "-c", code, cwd=tmp_path).stdout.splitlines()
    assert all(line.startswith(str(edition.folder)) for line in lines[:3])
    assert lines[3:] == [f"{exercise.assignment} True" for exercise in all_exercises()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["build"], "No such command"),
        (["classroom", "again"], "No such command"),
        (["init", "class", "--sample-class", "2"], "needs the full course"),
    ],
)
def test_an_instructors_command_is_refused(arguments, cause, edition, tmp_path):
    errors = edition.run("course", *arguments, cwd=tmp_path, status=2).stderr
    assert cause in errors and "Traceback" not in errors


def test_the_demo_and_the_first_chapter_run_with_nothing_solved(edition, workspace):
    demo = edition.run("course", "demo", "--json", cwd=workspace)
    assert json.loads(demo.stdout) == run_explosion().rows()

    path = workspace / "notebooks" / FIRST_CHAPTER
    fresh = edition.execute(nbformat.read(path, 4), path.parent)
    outputs = [output for cell in fresh.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.output_type == "error"] == []
    assert text_outputs(fresh) == text_outputs(nbformat.read(ROOT / "notebooks" / path.name, 4))


def test_the_stand_ins_are_right_or_decline():
    for sizes in ([50] * 9, [799, 800, 801, 36_000] * 3):
        for width in (1, 3):
            task = reading_task(sizes, at_a_time=width)
            for step in task.run(model=SimulatedModel(None)).steps:
                given = default_policy.stand_in(step.request)
                declined = width > 1 and step.round > 0
                assert given == (
                    NotImplemented if declined else explosion.default_policy(step.request)
                )
                assert sum(map(message_tokens.stand_in, step.request)) == count_tokens(step.request)
    assert message_tokens.stand_in(user("café…。")) == count_tokens([user("café…。")])
    for character in "\u3400\u4dbf\u4e00\u9fff":
        assert message_tokens.stand_in(user(f"a{character}")) is NotImplemented


def test_the_caches_stand_in_is_right():
    labels = [{"role": "user", "content": name, "tokens": 3} for name in "ab"]
    requests = [list(each) for length in range(4) for each in product(labels, repeat=length)]
    for arguments in product(requests, requests, (0, 3, 4, 9)):
        assert price_after.stand_in(*arguments) == cache.price_after(*arguments)


def test_visible_checks_fail_on_the_stubs_and_pass_on_right_answers(edition, workspace, tmp_path):
    count = len(all_exercises())
    assert f"0 of {count} done" in edition.run("course", "check", cwd=workspace).stdout
    paths = [solve(workspace, exercise.function) for exercise in all_exercises()]
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    assert edition.run("course", "check", *paths, cwd=elsewhere).stdout.count("points") >= count


def test_an_unsolved_helper_is_named_unless_its_results_are_recorded(edition, workspace):
    paths = [solve(workspace, name) for name in ("compact_history", "build_system_prompt")]
    edition.run("course", "check", *paths)
    waiting = edition.run("course", "check", solve(workspace, "manage_context"), status=1)
    assert "Finish and save exercise 03_trim_history first" in waiting.stdout


def test_calling_the_librarys_own_version_earns_nothing(edition, workspace):
    solve(workspace, "trim_history")
    borrowed = "import course_lib\ndef trim_history(*a): return course_lib.trim_history(*a)"
    indirect = (
        "from course_lib import *\ndef estimate_tokens(text): return count_tokens([user(text)])"
    )
    paths = [
        solve(workspace / "other", "trim_history", borrowed).rename(workspace / TRIM.filename),
        solve(workspace, "estimate_tokens", indirect),
    ]
    printed = edition.run("course", "check", *paths, status=1).stdout
    assert printed.count(": 0 of") == 2
    assert "library's own trim_history" in printed and "library's own estimate_tokens" in printed


def test_a_locked_cell_names_its_exercise_and_runs_once_that_is_solved(edition, workspace):
    answer = solve(workspace / "draft", "trim_history")
    use = "print(kit.trim_history([user('a'), user('b')], max_messages=1, head=0).dropped)"
    cells = [
        "from autograder.notebook import load_toolkit\nfrom course_lib import *\n"
        "kit = load_toolkit('trim_history')",
        use,
        f"import shutil; shutil.copy({str(answer)!r}, '../exercises/{TRIM.assignment}')",
        use,
        "kit = load_toolkit('trim_history')",
        "count_tokens([user('你好')])",
        "def tool(text: str):\n    'Cuts.'\n    return truncate(text, 1)\n"
        "ToolRegistry([tool]).run(tool_call('a', 'tool', text='long'))",
    ]
    loaded, locked, _, solved, again, chinese, tool = edition.outputs(
        cells, workspace / "notebooks"
    )
    assert loaded[0].text.startswith("trim_history is locked until you solve exercise 03_trim")
    assert "is not started" in loaded[0].text
    (line,) = locked[0].traceback
    assert line.startswith("trim_history is locked until you solve exercise 03_trim_history.")
    assert (solved[-1].text, again[0].text) == ("1\n", "Running your trim_history.\n")
    assert "01_estimate_tokens" in chinese[0].traceback[0]
    assert "02_truncate" in tool[0].traceback[0]


def test_a_cell_says_which_lock_or_fault_it_waits_for(edition, workspace):
    fault = "if len(messages) == 77: messages[0]['content'] = messages.pop()"
    solve(workspace, "trim_history", SOLUTION.replace("### BEGIN SOLUTION", fault))
    cells = [
        "from autograder.notebook import load_toolkit\nfrom course_lib import *\n"
        "kit = load_toolkit('trim_history')\nchat = [user(str(n)) for n in range(77)]",
        "cuts = {}\ncuts[5] = short = truncate('a long text', 5)",
        "loud = short.upper()",
        "loud",
        "cuts[5]",
        "misspelt",
        "view = trim_history(chat)",
        "view",
        "print(len(chat), chat[0])",
        "trim_history(chat[:5], -1)",
        "reading_task([9, 9], at_a_time=2).run()",
    ]
    shown = edition.outputs(cells, workspace / "notebooks")
    first, second, half, other, faulty, after, chat, bad, wide = (
        "".join(out.get("text") or "".join(out.traceback) for out in cell) for cell in shown[2:]
    )
    for text, name in ((first, "short"), (second, "loud"), (half, "cuts")):
        assert f"`{name}` from an earlier cell" in text and "exercise 02_truncate" in text
    assert "NameError" not in first + second + after and "NameError" in other
    assert "changed its input" in faulty and "Next step" in faulty and "03_trim_history" in after
    assert chat == "77 {'role': 'user', 'content': '0'}\n"
    assert "ValueError" in bad and "Next step" not in bad
    assert wide.startswith("run_agent is locked")


def test_an_exercise_notebook_builds_on_earlier_answers(edition, workspace):
    for name in ("truncate", "trim_history", "compact_history"):
        solve(workspace, name)
    path = solve(workspace, "manage_context")
    page = nbformat.read(path, 4)
    page.cells.append(nbformat.v4.new_code_cell("print(truncate('tried by hand', 6))"))
    done = edition.execute(page, path.parent)
    assert "All visible checks pass" in str(done.cells)
    assert done.cells[-1].outputs[0].text == "tried…\n"


@pytest.mark.skipif(sys.platform == "win32", reason="nbgrader's exchange needs Unix")
def test_a_submission_reaches_the_instructor_and_earns_full_marks(edition, workspace, course):
    with (course / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write(f"c.Exchange.root = {str(edition.exchange)!a}\n")
    edition.exchange.mkdir()
    run("nbgrader", "release_assignment", TRIM.assignment, cwd=course)
    solve(workspace, "trim_history", SOLUTION)
    edition.run("nbgrader", "submit", TRIM.assignment, cwd=workspace)
    run("nbgrader", "collect", TRIM.assignment, cwd=course)
    (mark,) = grade_json(course)
    assert (mark["assignment"], mark["score"], mark["max_score"]) == (TRIM.assignment, 10, 10)
