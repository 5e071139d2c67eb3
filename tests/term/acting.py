"""What an instructor, the students and their platforms do in a term. Everyone is made up."""

import csv
import io
import json
import zipfile

from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from typer.testing import CliRunner

from autograder.authoring.material import build_material
from autograder.gradebook.assignments import QUIET
from autograder.gradebook.course import Course
from autograder.gradebook.database import open_gradebook
from course_cli.main import app
from tests.support import TRIM, write

NAME = TRIM.assignment
ZERO_RULE = 'c.LateSubmissionPlugin.penalty_method = "zero"'
QUESTION = "Why must a call stay with its results?"


def command(*arguments):
    """`course`, in this process. A refusal is raised as its UsageError."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def configure(course, line):
    with (course / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write(f"{line}\n")


def add_question(course):
    """A written question worth 2 points, in the cell `essay` of exercise 03."""
    path = course / "solutions" / NAME / TRIM.filename
    notebook = json.loads(path.read_bytes())
    grading = {"grade_id": "essay", "points": 2, "schema_version": 3}
    grading |= {"grade": True, "solution": True, "locked": False, "task": False}
    notebook["cells"] += [
        {"cell_type": "markdown", "id": "question", "metadata": {}, "source": QUESTION},
        {"cell_type": "markdown", "id": "essay", "metadata": {"nbgrader": grading}, "source": "."},
    ]
    write(path, notebook)
    config = Course(course).config
    folders = CourseDirectory(config=config, assignment_id=NAME)
    GenerateAssignment(folders, config=config, log=QUIET, force=True).start()


def filled_in(course, exercise, **answers):
    """The course's released notebook, with this text in the cells of these names."""
    path = course / "exercises" / exercise.assignment / exercise.filename
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        cell["source"] = answers.get(cell["id"], cell["source"])
    return json.dumps(notebook)


def mark_by_hand(course, student, cell, score, comment=None):
    """As Formgrader does."""
    with open_gradebook(Course(course)) as book:
        grade = book.find_grade(cell, NAME, NAME, student)
        grade.manual_score, grade.needs_manual_grade = score, False
        if comment:
            book.find_comment(cell, NAME, NAME, student).manual_comment = comment
        book.db.commit()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def records(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def exported(course):
    """Exercise 03's rows of the plain CSV by student, and the warnings."""
    done = command("export", course)
    rows = {row["student"]: row for row in records(done.stdout) if row["assignment"] == NAME}
    return rows, done.stderr


def set_points(course, cell, points):
    """Edit a test cell's points in solutions/, and build the exercise again."""
    path = course / "solutions" / NAME / TRIM.filename
    notebook = json.loads(path.read_bytes())
    for one in notebook["cells"]:
        if (grading := one["metadata"].get("nbgrader", {})).get("grade_id") == cell:
            grading["points"] = points
    write(path, notebook)
    list(build_material(course, [NAME]))


def canvas_sheet(marks, titles="Trim History (7)"):
    """Canvas's gradebook. Student N has the login sN, and `marks` has each one's cells."""
    worth = ",".join("100" for _ in titles.split(","))
    rows = [f'"Last{n}, First",{n},s{n},A,{cells}' for n, cells in marks.items()]
    head = [f"Student,ID,SIS Login ID,Section,{titles}", f"    Points Possible,,,,{worth}"]
    return "\n".join(head + rows)


def collect(course, files, roster=None, assignment=NAME):
    options = ["--roster", write(course / "roster.csv", roster)] if roster else []
    download = write(course / "download.zip", zipped(files))
    return command("collect", download, "--assignment", assignment, "--course", course, *options)


def export_to(course, form, roster=None, *options):
    """The rows of the file for the platform, and the notes."""
    given = ["--roster", write(course / "roster.csv", roster)] if roster else []
    done = command("export", course, "--format", form, *given, *options)
    return records(done.stdout), done.stderr
