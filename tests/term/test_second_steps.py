"""What an instructor does after the first export must not lose or change a mark in silence."""

import io
import json
import os
import stat
import zipfile
from pathlib import Path

import pytest
from nbgrader.apps.api import NbGraderAPI
from nbgrader.coursedir import CourseDirectory

from autograder.authoring.material import build_material
from autograder.exercise import UsageError
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.instructor.formgrader import install
from tests.support import (
    ONE_STEP_BACK,
    SOLUTION,
    TRIM,
    notebook,
    run,
    submit,
    with_question,
    write,
)
from tests.term.acting import (
    NAME,
    ZERO_RULE,
    canvas_sheet,
    collect,
    command,
    configure,
    export_to,
    exported,
    mark_by_hand,
    records,
    set_points,
    unzipped,
    zipped,
)

RIGHT, WRONG = json.dumps(notebook()), json.dumps(notebook(ONE_STEP_BACK))
COLUMN = "Trim History (7)"
HEAD = "Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,"
HEAD += "Last modified (submission),Last modified (grade)\n"


def worksheet(status="Submitted for grading", grade=""):
    return HEAD + f"Participant 7,Bo Ng,bo@example.org,{status},{grade},50.00,Yes,-,-\n"


def scores(course):
    return {student: row["score"] for student, row in exported(course)[0].items()}


@pytest.fixture
def graded(course):
    collect(course, {"last1first_1_11_hw.ipynb": RIGHT}, canvas_sheet({1: ""}))
    command("grade", course)
    return course


@pytest.fixture
def in_moodle(course):
    collect(course, {"Bo Ng_7_assignsubmission_file/hw.ipynb": RIGHT}, worksheet())
    command("grade", course)
    return course


def test_only_an_empty_cell_or_our_own_last_mark_is_replaced(graded):
    def cell_after(before, *options):
        rows, notes = export_to(graded, "canvas", canvas_sheet({1: before}), *options)
        return rows[1][COLUMN], "Kept" in notes

    assert cell_after("") == ("100", False)
    mark_by_hand(graded, "s1", "hidden", 5)
    assert cell_after("100.00") == ("70", False)
    assert cell_after("95.00") == ("95.00", True)
    assert cell_after("0") == ("0", True)
    assert cell_after("95.00", "--overwrite") == ("70", False)


def test_a_quiz_with_a_similar_title_is_never_filled(graded):
    rows, _ = export_to(
        graded, "canvas", canvas_sheet({1: ","}, f"Quiz: Trim History (5),{COLUMN}")
    )
    assert (rows[1]["Quiz: Trim History (5)"], rows[1][COLUMN]) == ("", "100")
    with pytest.raises(UsageError, match=r"'Lab: Trim History \(5\)' and 'Trim History \(7\)'"):
        export_to(graded, "canvas", canvas_sheet({1: ","}, f"Lab: Trim History (5),{COLUMN}"))


def test_after_points_change_no_stale_mark_leaves_and_the_page_adds_up(graded):
    set_points(graded, "hidden", 18)
    assert export_to(graded, "canvas", canvas_sheet({1: ""}))[0][1][COLUMN] == "100"
    mark_by_hand(graded, "s1", "hidden", 9)
    with open_gradebook(Course(graded)) as book:
        book.find_comment("answer", NAME, NAME, "s1").manual_comment = "**groups** <script>"
        book.db.commit()
    command("export", graded, "--format", "html", "--output", graded / "pages")
    page = next(graded.glob("pages/students/*")).read_text(encoding="utf-8")
    assert "11/20" in page and "<strong>groups</strong>" in page and "<script>" not in page
    set_points(graded, "hidden", 8)
    with pytest.raises(UsageError, match="You gave 9 .* when it was worth 18"):
        exported(graded)
    mark_by_hand(graded, "s1", "hidden", 4)
    assert exported(graded)[0]["s1"]["status"] == "graded" and scores(graded) == {"s1": "6"}


def test_moodle_gets_scaled_marks_within_its_maximum_and_no_empty_cell(in_moodle):
    mark_by_hand(in_moodle, "bo@example.org", "hidden", 11)
    rows, notes = export_to(in_moodle, "moodle", worksheet())
    assert rows[0]["Grade"] == "50" and "no extra credit" in notes
    assert export_to(in_moodle, "moodle", worksheet(grade="45.00"))[0][0]["Grade"] == "45.00"
    gradebook = f"Email address,Assignment: {NAME} (Real)\nbo@example.org,-\nal@example.org,12.00\n"
    rows, _ = export_to(in_moodle, "moodle", gradebook)
    assert [list(row.values())[1] for row in rows] == ["50", "12.00"]
    with open_gradebook(Course(in_moodle)) as book:
        book.add_student("absent")
    rows, _ = export_to(in_moodle, "moodle", None, "--overwrite")
    assert [row[NAME] for row in rows] == ["50"]


def test_feedback_for_canvas_is_of_the_kind_that_was_uploaded(course):
    collect(course, {"a_1_11_hw.ipynb": RIGHT, "b_2_12_hw.py": SOLUTION, "c_3_text.html": "Hi"})
    command("grade", course)
    notes = command("export", course, "--format", "feedback", "--output", course / "f.zip").stderr
    files = {Path(name).suffix: text for name, text in unzipped(course / "f.zip").items()}
    assert "10/10" in json.loads(files[".ipynb"])["cells"][0]["source"]
    assert all(line.startswith("#") for line in files[".py"].splitlines())
    assert notes.count("hand it out yourself") == 1


def test_a_late_attempt_counts_only_if_it_earns_more(course):
    configure(course, ZERO_RULE)
    collect(course, {"a_1_11_hw.ipynb": WRONG})
    collect(course, {"a_LATE_1_12_hw.ipynb": RIGHT})
    assert "An earlier attempt counts" in command("grade", course).stderr
    assert 0 < float(scores(course)["a_1"]) < 10
    configure(course, ZERO_RULE.replace("zero", "none"))
    with pytest.raises(UsageError, match="Another attempt counts now"):
        exported(course)
    command("grade", course)
    assert scores(course) == {"a_1": "10"}


def test_the_newer_of_two_copies_is_graded(course):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(f"a/{TRIM.filename}", (2026, 1, 1, 0, 0, 0)), WRONG)
        archive.writestr(zipfile.ZipInfo("b/second.ipynb", (2026, 1, 2, 0, 0, 0)), RIGHT)
    uploads = {f"b_2_21_{TRIM.filename}": WRONG, f"b_2_22_{NAME}-1.ipynb": RIGHT}
    collect(course, {"a_1_11_hw.zip": data.getvalue(), **uploads})
    command("grade", course)
    assert scores(course) == {"a_1": "10", "b_2": "10"}


def test_a_helper_in_a_students_zip_stays_beside_the_notebook(course):
    work = json.dumps(notebook("from helpers import trim_history"))
    helper = "from course_lib import *\n" + SOLUTION
    collect(course, {"a_1_11_hw.zip": zipped({"hw/a.ipynb": work, "hw/helpers.py": helper})})
    command("grade", course)
    assert scores(course) == {"a_1": "10"}


def test_names_that_are_each_others_reverse_are_two_students(course):
    collect(course, {"Wei Li_1_assignsubmission_file/a.py": SOLUTION})
    collect(course, {"Li Wei_2_assignsubmission_file/a.py": ONE_STEP_BACK})
    assert sorted(path.name for path in (course / "submitted").iterdir()) == ["li-wei", "wei-li"]


def test_canvas_test_student_is_not_in_the_statistics(course):
    roster = canvas_sheet({1: ""}) + '\n"Student, Test",9,' + "a1" * 20 + ",A,"
    collect(course, {"last1first_1_11_hw.ipynb": RIGHT, "studenttest_9_12_hw.ipynb": WRONG}, roster)
    command("grade", course, "--report", course / "pages")
    page = (course / "pages" / "index.html").read_text(encoding="utf-8")
    assert "keeps each call with all of its results" not in page


def test_an_overdue_draft_is_late(course):
    configure(course, ZERO_RULE)
    sheet = worksheet("Draft (not submitted) - Assignment is overdue by: 2 days 1 hour")
    collect(course, {"Bo Ng_7_assignsubmission_file/hw.ipynb": RIGHT}, sheet)
    assert "2 days late, penalty 10" in command("grade", course).stdout


def test_a_french_worksheet_is_read_by_the_order_of_its_columns(course):
    sheet = (
        "Identifiant;Nom complet;Adresse de courriel;Statut;Note;Note maximale;"
        "La note peut être modifiée;Dernière modification (travail remis);"
        "Dernière modification (note)\n"
        "Participant7;Bo Ng;bo@example.org;Remis pour évaluation - 3 heures en retard;;20,00;Oui;"
        "lundi 4 janvier 2027, 10:00;-\n"
    )
    collect(course, {"Bo Ng_7_assignsubmission_file/hw.ipynb": RIGHT}, sheet)
    assert "3 hours late" in command("grade", course).stdout
    assert export_to(course, "moodle", sheet)[0][0]["Note"] == "20"


def test_formgrader_shows_the_penalty_and_its_button_sets_the_flag(course, monkeypatch):
    configure(course, ZERO_RULE)
    collect(course, {"a_LATE_1_11_hw.ipynb": RIGHT})
    submit(course, "broken", notebook("from course_lib import trim_history"))
    monkeypatch.chdir(course)
    install()
    config = Course(course).config
    api = NbGraderAPI(CourseDirectory(config=config), config=config)
    assert all(api.autograde(NAME, student)["success"] for student in ("a_1", "broken"))
    rows = {row["student"]: row for row in api.get_submissions(NAME)}
    assert rows["a_1"]["score"] == 0 and "penalty 10" in rows["a_1"]["display_timestamp"]
    assert "flagged" in rows["broken"]["display_timestamp"]


def test_a_question_added_after_grading_is_refused_and_the_advice_works(graded):
    source = graded / "solutions" / NAME / TRIM.filename
    release = graded / "exercises" / NAME / TRIM.filename
    before = release.read_bytes()
    write(source, with_question(json.loads(source.read_bytes())))
    with pytest.raises(UsageError, match="Nothing was changed"):
        list(build_material(graded, [NAME]))
    run("nbgrader", "generate_assignment", NAME, "--force", cwd=graded, status=1)
    assert release.read_bytes() == before and scores(graded) == {"s1": "10"}
    run("nbgrader", "db", "assignment", "remove", NAME, "--force", cwd=graded)
    list(build_material(graded, [NAME]))
    assert "10/12" in command("grade", graded).stdout


def test_a_half_written_exercise_stops_no_other(graded):
    write(graded / "private" / "20_mine" / "checks.py", "def broken(:")
    done = run("course", "grade", cwd=graded)
    assert "10/10" in done.stdout and "20_mine is left out" in done.stderr
    for _ in range(2):
        run("nbgrader", "generate_feedback", NAME, cwd=graded)
        assert (graded / "feedback" / "s1" / NAME / f"{NAME}.html").is_file()


@pytest.mark.skipif(os.name != "posix", reason="Unix permissions")
def test_a_new_course_is_closed_to_other_users(empty_course):
    assert stat.S_IMODE(empty_course.stat().st_mode) == 0o700


@pytest.mark.slow
def test_a_course_with_receipts_of_format_1_opens_whole(tmp_path):
    """It has a late penalty, a mark by hand, and a final project with 10 by the old rules."""
    with zipfile.ZipFile(Path(__file__).with_name("course_with_receipts.zip")) as sample:
        sample.extractall(tmp_path)

    def marks():
        rows = records(command("export", tmp_path).stdout)
        return [(r["student"], r["assignment"][:2], r["score"]) for r in rows if r["score"]]

    before = [("ann", "03", "10"), ("ann", "18", "10"), ("ben", "03", "6.5"), ("cat", "03", "0")]
    assert marks() == before
    work = (tmp_path / "submitted" / "ann" / NAME / TRIM.filename).read_bytes()
    assert "1 unchanged" in collect(tmp_path, {"ashann_101_5011_hw.ipynb": work}).stdout
    assert "the mark stays" in command("grade", tmp_path).stderr
    assert marks() == before
    command("grade", tmp_path / "submitted" / "ann" / "18_real_policy", "--force")
    assert float(marks()[1][2]) < 10
