import pytest
from nbgrader.plugins import CsvExportPlugin

from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from autograder.instructor.batch.run import Batch
from autograder.instructor.batch.targets import find_targets
from autograder.instructor.export import Export
from autograder.instructor.reports.after_grading import Reports
from autograder.instructor.reports.pages import student_page
from autograder.layout import HIDDEN
from tests.reports.made_up import cells
from tests.support import ONE_STEP_BACK, PAIRING, TRIM, notebook, run, submit

NAME = TRIM.assignment


def records(text, key):
    header, *rows = cells(text)
    found = (dict(zip(header, row, strict=True)) for row in rows)
    return {row[key]: row for row in found if row["assignment"] == NAME}


@pytest.mark.slow
def test_scores_are_those_of_nbgraders_own_export(course, tmp_path):
    for student in ("late", "very late", "extra"):
        submit(course, student, notebook())
    submit(course, "manual", notebook(ONE_STEP_BACK))
    submit(course, "corrupt", "{")
    marks = Batch(*find_targets([course]), workers=0).run()
    with open_gradebook(Course(course)) as book:
        book.add_student("absent", first_name="=First")
        book.find_grade(HIDDEN, NAME, NAME, "manual").manual_score = 7.5
        book.find_grade(HIDDEN, NAME, NAME, "extra").extra_credit = 2
        book.find_submission_notebook(NAME, NAME, "manual").comments[0].manual_comment = "<Close>"
        book.find_submission_notebook(NAME, NAME, "late").late_submission_penalty = 2.5
        book.find_submission_notebook(NAME, NAME, "very late").late_submission_penalty = 12
        book.db.commit()
        CsvExportPlugin(to=str(tmp_path / "stock.csv")).export(book)
    stock = records((tmp_path / "stock.csv").read_text(encoding="utf-8"), "student_id")

    ours = records(Export("csv", course).run().text, "student")
    absent = ours.pop("absent")
    assert (absent["status"], absent["score"], absent["first_name"]) == ("missing", "", "'=First")
    assert [ours[s]["score"] for s in ("late", "very late", "extra")] == ["7.5", "0", "12"]
    for student, row in ours.items():
        for column in ("score", "raw_score", "max_score"):
            assert float(row[column]) == pytest.approx(float(stock[student][column]))
    assert ours["corrupt"]["flagged"] == "yes" and "JSON" in ours["corrupt"]["notes"]

    said = []
    assert not Reports(tmp_path / "out", None, 80).make(
        marks, Course(course), said.append, [].append
    )
    assert f"Below 80%: late, {NAME}, 7.5/10" in said
    page = (tmp_path / "out" / student_page("manual")).read_text(encoding="utf-8")
    assert "&lt;Close&gt;" in page and "instructor&#39;s marking" in page


def test_after_stock_autograde(course):
    submit(course, "wrong", notebook(ONE_STEP_BACK))
    submit(course, "borrower", notebook("from course_lib import trim_history"))
    run("nbgrader", "autograde", NAME, cwd=course)
    submit(course, "latecomer", notebook())
    text, notes = Export("csv", course).run()
    rows = records(text, "student")
    assert 0 < float(rows["wrong"]["score"]) < 10 and rows["borrower"]["flagged"] == "yes"
    assert any("Not graded" in note and "latecomer" in note for note in notes)
    assert PAIRING in Export("junit", course, student="wrong").run().text
