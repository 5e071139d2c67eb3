"""A learner's functions at work in the library, and what a chapter does when they go wrong."""

import ast
import inspect
import re
from contextlib import nullcontext
from copy import deepcopy

import pytest

import course_lib
from autograder.authoring.answers import solution_source
from autograder.exercise import find_exercise
from autograder.grading.intake.files import Cell
from autograder.learner import toolkit
from autograder.learner.saved_answers import note_unsaved_pass
from course_lib import (
    Agent,
    SimulatedModel,
    assistant,
    call,
    count_tokens,
    growing_files,
    replay,
    result,
    trim_history,
    user,
)
from course_lib.locks import original, restore_all
from course_lib.visuals.figure import line_chart
from course_lib.visuals.html import paragraph
from course_lib.visuals.strip import strip
from course_lib.visuals.widgets import explore
from tests.support import ONE_STEP_BACK, ROOT, TRIM, notebook, write

HISTORY = [user("probe"), user("b"), call("a"), result("a"), user("c"), assistant("d")]
TRIMMED = ([*HISTORY[:2], HISTORY[-1]], 3)
ON_PROBE = "if messages and messages[0]['content'] == 'probe':"


def starting_with(name, lines):
    """The solution, with these lines first. They act only on input that no check has."""
    marker = "### BEGIN SOLUTION"
    return solution_source(find_exercise(name)).replace(marker, lines.replace("\n", "\n    "))


@pytest.fixture
def load(tmp_path, grader, monkeypatch):
    monkeypatch.setattr(toolkit, "Sandbox", lambda: nullcontext(grader.sandbox))

    def load(**answers):
        for name, code in answers.items():
            exercise = find_exercise(name)
            path = tmp_path / "exercises" / exercise.assignment / exercise.filename
            write(path, notebook(code, exercise))
        return toolkit.load_toolkit(*answers, workspace=tmp_path)

    return load


def test_the_library_runs_the_learners_functions_and_gets_the_same_results(load, capsys):
    def work():
        run = growing_files(6).run(course_lib.ContextEngine(700))
        return run.record, run.steps, replay(run.record).cost

    expected, names = work(), ["run_agent", "cached_cost", "next_view", "estimate_tokens"]
    kit = load(**{name: starting_with(name, f"print('in {name}')") for name in names})
    assert work() == expected and kit.yours == set(names) and not kit.inputs
    printed = capsys.readouterr().out
    assert all(f"in {name}\n" in printed for name in names) and "⚠" not in printed


def test_the_engine_cuts_when_the_learners_next_view_says_so(load):
    def sizes():
        return growing_files(12).run(course_lib.ContextEngine(4_000)).sizes

    usual = sizes()
    load(next_view=starting_with("next_view", "if trigger > 1_000: trigger = target"))
    assert max(sizes()) < max(usual)


def test_an_answer_that_the_chapter_does_not_name_is_used_and_announced(load, tmp_path, capsys):
    load(trim_history=starting_with("trim_history", "print('mine')"))
    toolkit.load_toolkit(workspace=tmp_path)
    capsys.readouterr()
    assert trim_history(HISTORY, 3) == TRIMMED
    assert capsys.readouterr().out == "Also running your trim_history.\nmine\n"


def test_a_rerouted_function_looks_the_same_and_can_be_restored(load):
    before = trim_history.__code__, inspect.signature(trim_history), solution_source(TRIM)
    load()
    assert (original(trim_history).__code__, inspect.signature(trim_history)) == before[:2]
    assert solution_source(TRIM) == before[2]
    restore_all()
    assert trim_history.__code__ is before[0] and trim_history(HISTORY, 3) == TRIMMED


@pytest.mark.parametrize(
    ("bug", "problem"),
    [
        ("messages[99]", r"raised IndexError: list index out of range \(cell \d+, line \d+\)"),
        ("return None", "does not have the parts that the task names"),
        ("return ['hello'], 1", r"messages\[0\] must be a dict"),
        ("return messages, 'two'", "'two' is not a whole number"),
        ("return messages[3:], 3", "an API would refuse"),
        ("del messages[1]", "changed its input `messages`"),
        ("messages[2]['tool_calls'][0]['type'] = 'x'", "changed its input `messages`"),
        ("messages[1].clear(); messages.reverse(); 1 / 0", "raised ZeroDivisionError"),
    ],
)
def test_a_faulty_answer_is_reported_and_the_librarys_takes_over(bug, problem, load, capsys):
    kit = load(trim_history=starting_with("trim_history", f"{ON_PROBE} {bug}"))
    history = deepcopy(HISTORY)
    for _ in range(2):
        assert kit.trim_history(history, 3) == TRIMMED and history == HISTORY
    printed = capsys.readouterr().out
    assert re.search(problem, printed) and printed.count("⚠") == 1
    for part in ("03_trim_history", "trim_history(history, 3, 2)", "call(a)", "Next step"):
        assert part in printed
    assert kit.yours == set() and kit.inputs["trim_history"]["messages"] == HISTORY


def test_a_figure_says_whose_code_is_in_use_each_time_that_it_is_drawn(load):
    def credit():
        return line_chart({"a": [1, 2]}, title="Title", alt="Alt").credit

    load()
    assert credit() == "Code in use: the library's." and "Code" not in strip(HISTORY).text
    load(trim_history=starting_with("trim_history", f"{ON_PROBE} return messages[3:], 3"))
    assert "your trim_history" in credit() and credit() in strip(HISTORY).text
    trim_history(HISTORY, 3)
    for _ in range(2):
        assert credit().startswith("Code in use: the library's. Your trim_history went wrong")
        assert credit() in strip(HISTORY).text


def test_an_answer_as_written_keeps_its_faults_and_cannot_harm_its_input(load):
    assert load().as_written("trim_history")[0] == "the library's trim_history"
    bug = f"{ON_PROBE} del messages[:3]; return messages, 3"
    kit = load(trim_history=starting_with("trim_history", bug))
    assert trim_history(HISTORY, 3) == TRIMMED
    label, trim = kit.as_written("trim_history")
    history = deepcopy(HISTORY)
    assert (label, trim(history, 3)) == ("your trim_history", (HISTORY[3:], 3))
    assert history == HISTORY


def test_a_failing_answer_can_be_drawn_unless_it_never_returns(load):
    kit = load(trim_history=ONE_STEP_BACK)
    label, trim = kit.as_written("trim_history")
    parallel = [user("a"), user("b"), call("a", "b"), result("a"), result("b")]
    assert label == "your trim_history" and course_lib.pairing_errors(trim(parallel, 3).messages)
    assert kit.yours == set() and trim_history(parallel, 3).messages == parallel
    endless = load(trim_history=starting_with("trim_history", "while True: pass"))
    assert endless.as_written("trim_history")[0] == "the library's trim_history"


def test_a_wrong_result_is_kept_but_never_in_silence(load, capsys):
    kit = load(trim_history=starting_with("trim_history", f"{ON_PROBE} return tuple(messages), 0"))
    assert [kit.trim_history(HISTORY, 3) for _ in range(2)] == [(HISTORY, 0)] * 2
    printed = capsys.readouterr().out
    assert printed.count("gave a wrong result") == 1 and "may not agree with its text" in printed


def test_a_bad_argument_is_not_blamed_on_the_learner(load, capsys):
    kit = load(trim_history=solution_source(TRIM))
    with pytest.raises(ValueError, match="negative"):
        kit.trim_history(HISTORY, -1)
    assert kit.yours == {"trim_history"} and "⚠" not in capsys.readouterr().out


def test_no_request_is_made_twice_when_a_loop_fails_half_way(load, capsys):
    def work():
        agent = Agent(SimulatedModel(behaviour=lambda _: call("a")), max_steps=4)
        return agent.run("probe"), growing_files().run().refused_at

    (expected, refused_at) = work()
    two_steps = "said = model(messages); model([*messages, said, run_tool(*calls_of(said))])"
    bug = f"{ON_PROBE} {two_steps}; 1 / 0"
    load(run_agent=starting_with("run_agent", bug))
    assert work() == (expected, refused_at)
    assert "raised ZeroDivisionError" in capsys.readouterr().out


def test_a_widget_shows_the_report_that_its_redraw_causes(load):
    load(trim_history=starting_with("trim_history", f"{ON_PROBE} 1 / 0"))
    box = explore(lambda text: paragraph(str(trim_history([user(text)]).dropped)), text="fine")
    box.children[0].value = "probe"
    assert "raised ZeroDivisionError" in box.children[-1].value


def test_the_grader_never_uses_the_learners_functions(load, grader):
    exercise = find_exercise("next_view")
    load(estimate_tokens=starting_with("estimate_tokens", "if 'datadata' in text: return 0"))
    assert count_tokens([user("datadata")]) == 0
    fresh = type(grader)(grader.sandbox, seed="after a toolkit")
    assert fresh.grade(exercise, [Cell(1, solution_source(exercise))]).score == 10


def test_it_says_why_an_answer_is_not_used(load, tmp_path, capsys):
    load(trim_history=ONE_STEP_BACK)
    assert re.search(r"Your trim_history is failing \d of its", capsys.readouterr().out)
    path = tmp_path / "exercises" / TRIM.assignment / TRIM.filename
    path.write_bytes((ROOT / path.relative_to(tmp_path)).read_bytes())
    toolkit.load_toolkit("trim_history", workspace=tmp_path)
    assert "Your trim_history is not started" in capsys.readouterr().out
    note_unsaved_pass(path, True)
    toolkit.load_toolkit("trim_history", workspace=tmp_path)
    assert "Your trim_history is not saved" in capsys.readouterr().out


def test_the_library_never_takes_a_lock_for_a_failed_tool_or_summary():
    folders = [ROOT / "course_lib" / name for name in ("agent", "engine", "memory", "accounting")]
    for path in (path for folder in folders for path in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            caught = [ast.unparse(handler) for handler in getattr(node, "handlers", [])]
            for place, text in enumerate(caught):
                if text.startswith("except Exception") and not text.endswith(" raise"):
                    assert "LockedError" in "".join(caught[:place]), f"{path}:{node.lineno}"


@pytest.mark.parametrize("line", ["print(messages)", "display(messages)", "print('x' * 9999)"])
def test_a_leftover_print_is_cut_short_and_a_tool_may_still_print(load, capsys, line):
    kit = load(run_agent=starting_with("run_agent", line))
    capsys.readouterr()

    def run_tool(made):
        print("the tool ran")
        return result(made["id"])

    for _ in range(50):
        kit.run_agent([user("Go.")], lambda _: call("a"), run_tool, 1)
    lines = capsys.readouterr().out.splitlines()
    assert lines.count("the tool ran") == 50 and 52 <= len(lines) <= 56
    assert lines.count("[Your run_agent prints more. The rest is not shown here.]") == 1
