"""Each way in which a mark could differ from one place to another, or be old without a word."""

import json
import os
import re
import shutil
import zipfile
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from nbconvert.filters import markdown2html
from traitlets import import_item

from autograder.authoring.answers import solution_source
from autograder.exercise import UsageError, find_exercise
from autograder.gradebook.autograded import markdown_html
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.gradebook.times import read_time
from tests.grader.test_batch import PRIVATE_CHECK
from tests.support import ONE_STEP_BACK, SOLUTION, TRIM, notebook, submit, write
from tests.term.acting import (
    NAME,
    ZERO_RULE,
    add_question,
    command,
    configure,
    exported,
    filled_in,
    mark_by_hand,
    records,
)


@pytest.fixture
def late(course):
    submit(course, "a", notebook())
    submit(course, "a", "2026-01-02 03:00:00 UTC", "timestamp.txt")
    with open_gradebook(Course(course)) as book:
        book.update_or_create_assignment(NAME, duedate="2026-01-02 00:00:00 UTC")
    return course


def score(course):
    return exported(course)[0]["a"]["score"]


def test_a_rule_in_jupyters_folder_counts_and_its_penalty_is_kept(late, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "jupyter"))
    rule = write(tmp_path / "jupyter" / "nbgrader_config.py", ZERO_RULE)
    assert re.search("0/10 +3 hours late, penalty 10", command("grade", late).stdout)
    rule.unlink()
    saved = write(tmp_path / "g.json", command("grade", late, "--force", "--json").stdout)
    assert records(command("export", "--from", saved).stdout)[0]["score"] == score(late) == "0"
    configure(late, ZERO_RULE.replace("zero", "none"))
    assert score(late) == "10"


def test_a_plugin_in_the_course_sees_the_mark_given_by_hand(late):
    plugin = (
        "from nbgrader.plugins import BasePlugin\nclass Half(BasePlugin):\n"
        "    def late_submission_penalty(self, student, score, seconds): return score / 2"
    )
    write(late / "half_marks.py", plugin)
    configure(late, 'c.AssignLatePenalties.plugin_class = "half_marks.Half"')
    command("grade", late)
    mark_by_hand(late, "a", "hidden", 4)
    assert score(late) == "3"


def test_nbgrader_itself_reads_the_zone_and_exports_the_settled_mark(late):
    configure(late, ZERO_RULE)
    with open_gradebook(Course(late)) as book:
        book.update_or_create_assignment(NAME, duedate="2026-01-01 23:00 PST")
    assert "10/10" in command("grade", late).stdout
    submit(late, "a", "2026-01-02 02:00:01 -05:00", "timestamp.txt")
    command("grade", late)
    mark_by_hand(late, "a", "hidden", 9)
    with open_gradebook(course := Course(late)) as book:
        exporter = import_item(course.config.ExportApp.plugin_class)
        exporter(config=course.config, to=str(late / "grades.csv")).export(book)
    rows = records((late / "grades.csv").read_text(encoding="utf-8"))
    assert [(r["raw_score"], r["score"]) for r in rows if r["timestamp"]] == [("11.0", "0.0")]


@pytest.mark.parametrize(
    ("zone", "hour"),
    [("", 12), ("UTC", 12), ("PST", 20), ("EDT", 16), ("-05:00", 17), ("-0500", 17), ("+08", 4)]
    + [("UTC+8", 4), ("PM America/New_York", 16), ("PM", 12), ("CEST", 10)],
)
def test_time_zones(zone, hour):
    time = read_time(f"2026-07-01 12:00:00 {zone}", home=ZoneInfo("Europe/Berlin"))
    assert time == datetime(2026, 7, 1, hour)


@pytest.mark.parametrize("zone", ["CST", "IST", "Mars/Base"])
def test_a_zone_is_never_guessed(zone):
    with pytest.raises(ValueError, match="America/Chicago"):
        read_time(f"2026-07-01 12:00:00 {zone}")


def test_a_flag_goes_with_its_cause_and_stays_cleared(course):
    def flagged(*options):
        return json.loads(command("grade", course, "--json", *options).stdout)[0]["flagged"]

    submit(course, "a", "{")
    assert flagged()
    submit(course, "a", notebook())
    assert not flagged()
    submit(course, "a", "{")
    assert flagged()
    with open_gradebook(Course(course)) as book:
        book.find_submission_notebook(NAME, NAME, "a").flagged = False
        book.db.commit()
    assert not flagged("--force")


def test_a_regrade_lists_what_new_checks_changed_and_an_export_what_is_old(course):
    for student in "ab":
        submit(course, student, notebook())
    assert "Changed" not in command("grade", course).stderr
    write(course / "private" / f"{NAME}.py", PRIVATE_CHECK.format(dropped=99))
    submit(course, "b", notebook(ONE_STEP_BACK))
    said = command("grade", course).stderr
    assert f"new checks: a, {NAME}, from 10 to 8.4. Now fails: a house rule." in said
    assert f"new work: b, {NAME}, from 10 to" in said and exported(course)[1] == ""

    shutil.rmtree(course / "submitted" / "a")
    for student in "bc":
        submit(course, student, notebook())
    rows, said = exported(course)
    assert re.search("b, 03.*Newer work.*\n.*c, 03.*\n.*a, 03.*no longer in submitted", said)
    assert rows["c"]["status"] == "not graded"


def test_a_missing_release_is_refused(course, monkeypatch):
    submit(course, "a", notebook())
    shutil.rmtree(course / "exercises" / NAME)
    with pytest.raises(UsageError, match=f"is missing.*course build {NAME}"):
        command("grade", course)
    assert not (course / "autograded").exists()
    monkeypatch.chdir(course)
    command("build", NAME)
    assert "10/10" in command("grade", course).stdout


@pytest.mark.skipif(os.name != "posix", reason="Unix permissions")
def test_a_shared_course_with_a_relative_gradebook(course, tmp_path, monkeypatch):
    (course / "gradebook.db").rename(course / "marks.db")
    configure(course, 'c.CourseDirectory.db_url = "sqlite:///marks.db"')
    configure(course, "c.CourseDirectory.groupshared = True")
    submit(course, "a", notebook())
    monkeypatch.chdir(tmp_path)
    command("grade", course)
    assert score(course) == "10" and list(tmp_path.rglob("*.db")) == [course / "marks.db"]
    for path in (course / "marks.db", course / "autograded", *course.glob("autograded/**/*")):
        wanted = 0o2070 if path.is_dir() else 0o060
        assert path.stat().st_mode & wanted == wanted


def test_an_answer_in_a_cell_of_its_own_waits_for_a_person(course):
    add_question(course)
    work = json.loads(filled_in(course, TRIM, answer=SOLUTION))
    submit(course, "blank", work)
    work["cells"].append({"cell_type": "markdown", "source": "Because of orphans."})
    submit(course, "below", work)
    command("grade", course)
    rows = exported(course)[0]
    assert (rows["blank"]["status"], rows["below"]["status"]) == ("graded", "needs manual grade")


def test_nbgraders_pages_show_a_written_answer_whole_and_inert():
    answer = "`a < b`, $$x<y$$ <img src=x> [go](javascript:x)\n\n```\nif a < b:\n\n    go()\n```"
    page = markdown2html(markdown_html(answer))
    assert "<code>a &lt; b</code>" in page and "if a &lt; b:&#10;&#10;    go()" in page
    assert not re.search("<img|href|&amp;|<y", page)


def test_a_course_graded_by_version_0_1_keeps_its_marks_and_comments(tmp_path):
    """The sample has a written question, two marks by hand, a comment, a penalty and a flag."""
    with zipfile.ZipFile(Path(__file__).with_name("course_0.1.zip")) as sample:
        sample.extractall(tmp_path)
    cost = find_exercise("07_cached_cost")  # That version had no such exercise.
    submit(tmp_path, "right", notebook(solution_source(cost), cost), cost.filename, cost)
    scores = {"absent": "", "corrupt": "0", "late": "0", "right": "11.5", "wrong": "6.5"}
    for regraded in (False, True):
        if regraded:  # Today's visible checks may give the wrong answer another score.
            marks = {
                m["student"]: m for m in json.loads(command("grade", tmp_path, "--json").stdout)
            }
            visible = sum(c["score"] for c in marks["wrong"]["checks"] if not c["hidden"])
            scores["wrong"] = f"{visible + 5:g}"
        rows, warnings = exported(tmp_path)
        assert {student: row["score"] for student, row in rows.items()} == scores
        assert "07_cached_cost is not in this course" in warnings
        assert rows["corrupt"]["flagged"] == "yes" and "Out of date" not in warnings
        command("export", tmp_path, "--format", "html", "--output", tmp_path / "pages")
        (page,) = tmp_path.glob("pages/students/wrong*")
        assert "One step back is not enough." in page.read_text(encoding="utf-8")
