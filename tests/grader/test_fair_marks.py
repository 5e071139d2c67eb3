"""A right answer keeps its marks. Where the sandbox or a limit takes some, a flag says why."""

import json
import sys
from dataclasses import replace

import pytest

import course_lib
from autograder.exercise import find_exercise
from autograder.grading.intake.files import Cell
from autograder.grading.intake.submission import Submission, find_submissions, read_or_explain
from autograder.grading.sandbox import limits
from autograder.grading.sandbox.own_answer import load_answer
from autograder.learner.saved_answers import saved_answer
from tests.grader.mishaps import STUB, around
from tests.support import ONE_STEP_BACK, ROOT, SOLUTION, TRIM, notebook, write

TOKENS, TRUNCATE = find_exercise("estimate_tokens"), find_exercise("truncate")
FILE = TRIM.filename
NEEDS_ROLE = SOLUTION.replace('== "tool"', "== ROLE")
GIVEN = "from course_lib import History, TrimResult, check_messages\n"


def starting_with(line, answer=SOLUTION):
    assert "    check_messages(messages)\n" in answer
    return answer.replace("    check_messages(messages)\n", f"    {line}\n")


def hand_in(grader, folder, files, exercise=TRIM):
    for name, content in files.items():
        write(folder / "ada" / exercise.assignment / name, content)
    found = next(one for one in find_submissions(folder) if one.exercise is exercise)
    return grader.grade_submission(found)


SLOW_ON_LONG_TEXTS = """
import math, time
def estimate_tokens(text):
    time.sleep(0.8 if len(text) > 2_100 else 0)
    wide = sum("\\u3400" <= c <= "\\u4dbf" or "\\u4e00" <= c <= "\\u9fff" for c in text)
    return math.ceil(1.5 * wide + 0.25 * (len(text) - wide))
"""


def test_a_slow_answer_loses_marks_only_to_a_speed_rule(grader):
    cells = [Cell(1, SLOW_ON_LONG_TEXTS)]
    mark = grader.grade(TOKENS, cells)
    assert (mark.score, mark.flagged) == (10, False)
    mark = grader.grade(replace(TOKENS, call_seconds=0.3), cells)
    assert (mark.score, mark.flagged) == (8, True) and "limit of 0.3 s" in mark.notes[-1]


def test_an_endless_loop_gets_extra_time_once_and_the_other_checks_still_run(grader, monkeypatch):
    monkeypatch.setattr(limits, "EXTRA_CALL_SECONDS", 0.3)
    monkeypatch.setattr(limits, "CALL_SECONDS", 0.2)
    mark = grader.grade(
        TOKENS, [Cell(1, SLOW_ON_LONG_TEXTS.replace("0.8 if", "99 if").replace("2_100", "2_000"))]
    )
    stopped = [check.message for check in mark.checks if not check.passed]
    assert (mark.score, mark.flagged) == (6.5, True)
    assert "limit of 0.5 s" in stopped[0] and "limit of 0.2 s" in stopped[1]


BESIDE = {
    "module": {
        **around(["from roles import ROLE"], answer=NEEDS_ROLE),
        "roles.py": "ROLE = 'tool'",
    },
    "package-that-reads-data": {
        **around(["from mine.roles import ROLE"], answer=NEEDS_ROLE),
        "mine/roles.py": "import json\nROLE = json.load(open('settings.json'))['role']",
        "settings.json": '{"role": "tool"}',
    },
    "read-in-each-call": {
        FILE: notebook(starting_with("ROLE = open('data/my role.txt').read()", NEEDS_ROLE)),
        "data/my role.txt": "tool",
    },
    "whole-answer-in-a-module": {
        FILE: notebook("from work import trim_history"),
        "work.py": GIVEN + SOLUTION,
    },
}


@pytest.mark.parametrize("files", BESIDE.values(), ids=BESIDE)
def test_files_beside_the_notebook_are_there(grader, tmp_path, files):
    mark = hand_in(grader, tmp_path, files | {"submission_secret.txt": "0f3a"})
    assert (mark.score, mark.flagged, mark.notes) == (10, False, [])

    renamed = {f"work/{name.replace(FILE, 'hw.ipynb')}": data for name, data in files.items()}
    assert hand_in(grader, tmp_path / "renamed", renamed).score == 10


@pytest.mark.parametrize("files", BESIDE.values(), ids=BESIDE)
def test_a_chapter_can_use_such_an_answer(grader, tmp_path, files):
    for name, content in files.items():
        write(tmp_path / "exercises" / TRIM.assignment / name, content)
    function, _ = load_answer(saved_answer(grader, TRIM, tmp_path).answer)
    history = [course_lib.user("u"), course_lib.call("a"), course_lib.result("a")]
    assert function(history, 1, 0) == (history[1:], 1)
    assert not {"roles", "mine", "work"} & sys.modules.keys()


def test_only_the_students_own_named_files_are_given(tmp_path):
    folder, secret = tmp_path / TRIM.assignment, write(tmp_path / "private" / "seed.txt", "s")
    page = notebook("open('link.txt'), open('small.txt'), open('large.txt'), open('private')")
    for name, content in {FILE: page, "small.txt": "a", "essay.txt": "b"}.items():
        write(folder / name, content)
    write(folder / "large.txt", b"x" * ((limits.FILE_MB << 20) + 1))
    (folder / "link.txt").symlink_to(secret)
    document = read_or_explain(Submission("ada", TRIM, folder))
    assert document.files == {"small.txt": b"a"}
    assert any(note.startswith("large.txt") and "8 MB" in note for note in document.notes)
    assert read_or_explain(Submission("", TRIM, write(tmp_path / FILE, page))).files == {}


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        ([starting_with("open('OUTSIDE', 'a')")], "PermissionError"),
        (["log = open('OUTSIDE', 'a')", starting_with("log.write('x')")], "The sandbox allows"),
        (
            ["def start():\n    global ROLE\n    ROLE = input()\nstart()", NEEDS_ROLE],
            "no keyboard",
        ),
        ([starting_with("open('forgotten.csv')")], "handed in beside"),
        (["from forgotten import ROLE", NEEDS_ROLE], "No module named 'forgotten'"),
        ([starting_with("open('big', 'wb').write(bytes(9 << 20))")], "8 MB"),
        ([starting_with("bytearray(1 << 30)")], "memory"),
        ([SOLUTION + "\n#" + "x" * 200_000], "200,000 characters"),
    ],
    ids="in-a-call on-loading keyboard file module file-size memory cell-size".split(),
)
def test_a_mark_lost_to_the_sandbox_is_flagged_with_its_cause(grader, tmp_path, cells, says):
    if grader.sandbox.obstacle():
        pytest.skip("answers are not confined here")
    sources = [cell.replace("OUTSIDE", str(tmp_path / "debug.txt")) for cell in cells]
    mark = replace(grader, hidden=False).grade(TRIM, [Cell(*one) for one in enumerate(sources, 1)])
    assert mark.flagged and says in mark.notes[-1] and not mark.passed


def test_a_scratch_cell_that_the_sandbox_stops_does_not_flag_a_wrong_answer(grader):
    mark = grader.grade(
        TRIM, [Cell(1, "open('notes.txt')\nname = input()"), Cell(2, ONE_STEP_BACK)]
    )
    assert 0 < mark.score < 10 and not mark.flagged


def test_a_file_that_the_notebook_writes_does_not_flag_a_wrong_answer(grader):
    answer = ONE_STEP_BACK.replace(":\n", ":\n    assert ROLE\n", 1)
    cells = ["open('role.txt', 'w').write('tool')", "ROLE = open('role.txt').read()", answer]
    mark = grader.grade(TRIM, [Cell(*one) for one in enumerate(cells, 1)])
    assert 0 < mark.score < 10 and not mark.flagged


def test_a_chapter_or_another_exercise_is_not_called_cheating(grader, tmp_path):
    chapter = next(ROOT.glob("notebooks/02_*.ipynb")).read_bytes()
    mark = hand_in(grader, tmp_path / "1", {TRUNCATE.filename: chapter}, TRUNCATE)
    assert mark.flagged and mark.notes == [
        "This is a chapter of the course, not the notebook of exercise 02_truncate."
    ]
    other = (ROOT / "exercises/07_context_tokens/07_context_tokens.ipynb").read_bytes()
    mark = hand_in(grader, tmp_path / "2", {TOKENS.filename: other}, TOKENS)
    assert mark.flagged and "the notebook of 07_context_tokens" in mark.notes[-1]

    chapter = next(ROOT.glob("notebooks/03_*.ipynb")).read_bytes()
    assert hand_in(grader, tmp_path / "3", {FILE: chapter, "mine.ipynb": notebook()}).score == 10


def test_importing_the_library_beside_the_stub_is_not_cheating(grader):
    mark = grader.grade(TRIM, [Cell(1, STUB), Cell(2, "from course_lib import *")])
    assert (mark.started, mark.flagged) == (False, False)


@pytest.mark.parametrize("encoding", ["cp1252", "gbk", "shift_jis", "utf-32"])
def test_a_comment_in_any_encoding_costs_no_mark(grader, tmp_path, encoding):
    text = json.dumps(notebook(f"# café 亜美、丂\n{SOLUTION}"), ensure_ascii=False)
    mark = hand_in(grader, tmp_path, {FILE: text.encode(encoding, errors="ignore")})
    assert mark.score == 10 and len(mark.notes) == 1
