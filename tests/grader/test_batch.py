"""Regrading, resuming, private checks and clusters."""

import datetime
import json
import multiprocessing
import shutil
import subprocess
import time

import psutil
import pytest

from autograder.authoring.sample_class import add_sample_class
from autograder.exercise import UsageError
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.grading.private import read_private
from autograder.instructor.batch.run import Batch
from autograder.instructor.batch.targets import find_targets
from tests.support import ONE_STEP_BACK, TRIM, grade_json, notebook, script, submit, write

NAME = TRIM.assignment
PRIVATE_CHECK = """
from autograder.cases import Case
from autograder.exercise import Checks

checks = Checks()

@checks.rule(2, "a house rule")
def house_rule(answer):
    answer.expect([Case([], 1, 0, expected=([], {dropped}))])
"""


def grade(*paths, **options):
    submissions, course = find_targets(paths)
    batch = Batch(submissions, course, read_private(course and course.private_folder), **options)
    return batch, {mark.student: mark for mark in batch.run()}


def scores(course):
    with open_gradebook(Course(course)) as book:
        return {row["student"]: row["score"] for row in book.submission_dicts(NAME)}


def test_only_what_changed_is_graded_again(course):
    for student in ("a", "b"):
        submit(course, student, notebook(ONE_STEP_BACK))
    assert [grade(course)[0].unchanged for _ in range(2)] == [0, 2]
    submit(course, "a", notebook())
    assert grade(course)[0].unchanged == 1 and scores(course)["a"] == 10
    write(course / "private" / "seed.txt", "another")
    assert grade(course)[0].unchanged == 0
    assert grade(course, force=True)[0].unchanged == 0
    assert list(grade(course / "submitted" / "b")[1]) == ["b"]


def test_private_checks_share_the_hidden_points(course):
    submit(course, "a", notebook())
    for dropped, expected in ((0, 10), (99, 8.4)):
        write(course / "private" / f"{NAME}.py", PRIVATE_CHECK.format(dropped=dropped))
        mark = grade(course)[1]["a"]
        assert (mark.score, mark.max_score, scores(course)["a"]) == (expected, 10, expected)
    write(course / "private" / f"{NAME}.py", "checks = (")
    with pytest.raises(UsageError, match=f"{NAME}.py cannot be loaded: SyntaxError"):
        grade(course)


def test_what_was_given_by_hand_survives(course):
    submit(course, "a", notebook(ONE_STEP_BACK))
    grade(course)
    with open_gradebook(Course(course)) as book:
        hidden = book.find_grade("hidden", NAME, NAME, "a")
        hidden.manual_score, hidden.extra_credit, hidden.notebook.flagged = 5, 0.5, True
        book.find_comment("answer", NAME, NAME, "a").manual_comment = "See me."
        book.db.commit()
    submit(course, "a", notebook())
    grade(course)
    with open_gradebook(Course(course)) as book:
        hidden = book.find_grade("hidden", NAME, NAME, "a")
        assert (hidden.auto_score, hidden.score, hidden.notebook.flagged) == (8, 5.5, True)
        assert book.find_comment("answer", NAME, NAME, "a").comment == "See me."


def test_an_extension_lifts_a_penalty_and_a_bad_timestamp_is_flagged(course):
    for student, stamp in (("a", "\ufeff2026-01-03 00:00:00 UTC\r\n"), ("b", "yesterday-ish")):
        submit(course, student, notebook())
        submit(course, student, stamp, "timestamp.txt")
    with (course / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write('c.LateSubmissionPlugin.penalty_method = "zero"\n')
    for extension, penalty in ((None, 10), (datetime.timedelta(days=2), 0)):
        with open_gradebook(Course(course)) as book:
            book.update_or_create_assignment(NAME, duedate="2026-01-02 00:00:00 UTC")
            if extension:
                book.update_or_create_submission(NAME, "a", extension=extension)
        marks = grade(course)[1]
        with open_gradebook(Course(course)) as book:
            assert book.find_submission(NAME, "a").late_submission_penalty == penalty
        assert marks["b"].flagged and "timestamp.txt" in marks["b"].notes[-1]


def test_a_lost_gradebook_or_a_damaged_record_is_made_again(course):
    for student in ("a", "b"):
        submit(course, student, notebook())
    grade(course)
    (course / "gradebook.db").unlink()
    write(course / "autograded" / "b" / NAME / TRIM.filename, '{"cells')
    assert grade(course)[0].unchanged == 1
    assert scores(course) == {"a": 10, "b": 10}


def test_a_link_is_not_followed_and_a_students_config_is_not_run(course, tmp_path):
    folder = course / "submitted" / "a"
    (folder / NAME).mkdir(parents=True)
    (folder / NAME / TRIM.filename).symlink_to(course / "solutions" / NAME / TRIM.filename)
    write(folder / "nbgrader_config.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "submitted").mkdir()
    mark = grade(folder)[1]["a"]
    assert (mark.score, mark.flagged) == (0, True) and not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_killed_run_resumes_and_leaves_no_process(course, tmp_path):
    add_sample_class(course / "submitted", TRIM, 60)
    twin = shutil.copytree(course, tmp_path / "twin")
    with subprocess.Popen([script("course"), "grade", course, "--workers", "2"]) as run:
        while run.poll() is None and len(list(course.glob("autograded/*/*/*.ipynb"))) < 5:
            time.sleep(0.01)
        started = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    for _ in range(600):
        if not (alive := [p for p in started if is_alive(p)]):
            break
        time.sleep(0.05)
    assert started and not alive
    batch, marks = grade(course, workers=3)
    assert batch.unchanged >= 5
    assert marks == grade(twin, workers=1)[1] and scores(course) == scores(twin)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_a_grading_process_that_dies_costs_nobody_a_mark(tmp_path):
    add_sample_class(tmp_path, TRIM, 40)
    before, killed = set(multiprocessing.active_children()), []

    def kill_one(_):
        if not killed:
            killed.append((set(multiprocessing.active_children()) - before).pop())
            killed[0].kill()

    assert grade(tmp_path, workers=2, on_mark=kill_one)[1] == grade(tmp_path)[1]


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_marks(course):
    distributed = pytest.importorskip("distributed")
    add_sample_class(course / "submitted", TRIM, 60)
    expected = [
        mark.to_json()
        for mark in grade(shutil.copytree(course / "submitted", course.parent / "plain"))[
            1
        ].values()
    ]
    (course / "private" / "seed.txt").unlink()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, silence_logs=50, **options) as cluster:
        command = [script("course"), "grade", "--json", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command, cwd=course, stdout=subprocess.PIPE) as run:
            while run.poll() is None and len(list(course.glob("autograded/*"))) < 5:
                time.sleep(0.01)
            psutil.Process(cluster.workers[0].pid).kill()
            assert len(list(course.glob("autograded/*"))) < 60
            assert json.loads(run.communicate()[0]) == expected
    assert grade_json(course) == expected


@pytest.mark.skipif("sys.platform != 'linux'", reason="only Linux takes such a folder name")
def test_work_that_is_one_level_off_or_oddly_named_is_graded(course):
    submitted = course / "submitted"
    write(submitted / "bare" / TRIM.filename, notebook())
    write(submitted / "cloned" / "exercises" / NAME / TRIM.filename, notebook())
    write(submitted / "m\udcfcller" / f"{NAME} (1)" / TRIM.filename, notebook())
    grade(course)
    assert scores(course) == {"bare": 10, "cloned": 10, "m\\udcfcller": 10}
