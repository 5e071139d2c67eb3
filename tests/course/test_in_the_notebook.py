import nbformat
import pytest
from nbclient import NotebookClient

from autograder.exercise import UsageError, find_exercise
from autograder.notebook import hint, load_toolkit
from course_lib import TrimResult, extract_summary, result, user
from tests.support import ONE_STEP_BACK, ROOT, SOLUTION, TRIM, notebook, write


def test_check_judges_the_definition_that_was_run_last(tmp_path):
    sources = [
        "from autograder.notebook import check\nfrom course_lib import *",
        *(ONE_STEP_BACK, 'check("trim_history")', SOLUTION, 'check("trimHistory")'),
        *(ONE_STEP_BACK, 'check("trim_history")'),
    ]
    session = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    NotebookClient(session, kernel_name="python3", allow_errors=True).execute(cwd=str(tmp_path))
    failed, passed, failed_again = (session.cells[i].outputs for i in (2, 4, 6))
    assert "is an orphan" in failed[0].data["text/html"]
    assert len(failed[1].traceback) == 1 and 'hint("trim_history")' in failed[1].traceback[0]
    assert "All visible checks pass" in str(passed) and "Why it works" not in str(failed)
    assert "Why it works" in passed[-1].data["text/markdown"]
    assert failed_again[-1].output_type == "error"


def test_hints_come_one_at_a_time(capsys):
    hint("trim_history")
    assert capsys.readouterr().out.count("Hint") == 1
    hint("trimHistory")
    assert TRIM.hints[1] in capsys.readouterr().out
    with pytest.raises(UsageError, match="no exercise 'trim'"):
        hint("trim")


def save(workspace, exercise, code):
    write(
        workspace / "exercises" / exercise.assignment / exercise.filename, notebook(code, exercise)
    )


def test_a_chapter_uses_the_learners_function_only_once_it_passes(tmp_path, capsys):
    save(tmp_path, TRIM, ONE_STEP_BACK)
    assert load_toolkit("trim_history", workspace=tmp_path).yours == set()
    assert "the library's trim_history" in capsys.readouterr().out

    code = SOLUTION.replace("max_messages", "limit").replace("trim_history", "trimHistory")
    save(tmp_path, TRIM, "def TrimResult(m, d): return {'messages': m, 'dropped': d}\n" + code)
    kit = load_toolkit("trim_history", workspace=tmp_path)
    assert "your trim_history" in capsys.readouterr().out
    trimmed = kit.trim_history([user("a"), user("b")], max_messages=1, head=0)
    assert isinstance(trimmed, TrimResult) and trimmed == ([user("b")], 1)


def test_the_pipeline_runs_on_the_learners_parts(tmp_path):
    code = (
        "def truncate(text, max_length, marker='…'):\n"
        "    if text.startswith('probe'): return 'mine'\n"
        "    if len(text) <= max_length: return text\n"
        "    return (text[: max(max_length - len(marker), 0)] + marker)[: max(max_length, 0)]"
    )
    save(tmp_path, find_exercise("truncate"), code)
    kit = load_toolkit("manage_context", workspace=tmp_path)
    view = kit.manage_context([result("a", "probe" * 999)], extract_summary).messages
    assert view[0]["content"] == "mine"


def printed_by(sources, folder):
    session = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    client = NotebookClient(session, kernel_name="python3", allow_errors=True)
    client.execute(cwd=str(folder))
    texts = ("".join(o.get("text", o.get("evalue", "")) for o in c.outputs) for c in session.cells)
    return [" ".join(text.split()) for text in texts]


def test_after_a_restart_each_error_says_what_to_run(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", str(ROOT / "autograder" / "learner" / "data" / "jupyter"))
    monkeypatch.setenv("JPY_SESSION_NAME", str(write(tmp_path / TRIM.filename, notebook())))
    cells = {cell["id"]: "".join(cell["source"]) for cell in notebook()["cells"]}
    check, answer, misspelt = printed_by([cells["visible"], cells["answer"], "misspelt"], tmp_path)
    assert "`check` comes from a cell that this kernel has not run" in check
    assert "`History` comes from a cell that this kernel has not run" in answer
    assert misspelt == "name 'misspelt' is not defined"


def test_an_import_that_has_moved_says_to_run_course_update(tmp_path):
    old = "from autograder.notebook import check\nfrom course_lib.techniques.estimate import *"
    sources = [old, "from course_lib import gone", "import numpyy", 'check("truncate")']
    module, name, other, unrun = printed_by(sources, tmp_path)
    assert module.count("run `course update`") == name.count("run `course update`") == 1
    assert "course update" not in other and "has not run a cell that defines truncate" in unrun
