"""Two assignments through Canvas and through Moodle. Every place must show the same marks."""

import json
import re

import pytest

from autograder.authoring.answers import solution_source
from autograder.exercise import find_exercise
from autograder.instructor.reports.pages import student_page
from tests.support import ONE_STEP_BACK, SOLUTION, TRIM, write
from tests.term.acting import (
    QUESTION,
    ZERO_RULE,
    add_question,
    command,
    configure,
    filled_in,
    mark_by_hand,
    records,
    unzipped,
    zipped,
)

TRUNCATE = find_exercise("02_truncate")
NAMES = {"li1": "Wei Li", "li2": "Wei Li", "zoe": "Zoë Núñez", "late": "Al Late", "no": "No Show"}
ESSAY = "When `start < end`, a <script>result</script> is left.\n\n    if a < b: pass\n\nThe end."


class Canvas:
    """Each student's number is the Canvas ID of the one before."""

    format = "canvas"
    ids = {login: 101 + position for position, login in enumerate(NAMES)}

    def student(self, login):
        return login

    def prefix(self, exercise, login, attempt):
        first, last = NAMES[login].lower().split()
        late = "_LATE" if (login, exercise) == ("late", TRIM) else ""
        return f"{last}{first}{late}_{self.ids[login]}_{attempt}{self.ids[login]}_"

    def roster(self, exercise):
        header = "Student,ID,SIS User ID,SIS Login ID,Section,Notes,Truncate (7),Trim History (8)\n"
        rows = [
            f'"{", ".join(NAMES[login].split()[::-1])}",{n},{n - 1},{login},A,-ask me,,\n'
            for login, n in self.ids.items()
        ]
        return header + "    Points Possible,,,,,,100.00,100.00\n" + "".join(rows)

    def percents(self, exercise, text):
        rows, column = records(text)[1:], "Trim History (8)" if exercise is TRIM else "Truncate (7)"
        assert {row["Notes"] for row in rows} == {"-ask me"}
        return {row["SIS Login ID"]: float(row[column]) for row in rows if row[column]}


class Moodle:
    """The participants' numbers, and their order, differ between assignments."""

    format = "moodle"

    def student(self, login):
        return f"{login}@example.edu"

    def number(self, exercise, login):
        return 500 + list(NAMES).index(login) if exercise is TRIM else 90 - list(NAMES).index(login)

    def prefix(self, exercise, login, attempt):
        return f"{NAMES[login]}_{self.number(exercise, login)}_assignsubmission_file/"

    def roster(self, exercise):
        header = (
            "\ufeffIdentifier,Full name,Email address,Status,Grade,Maximum grade,"
            "Grade can be changed,Last modified (submission),Last modified (grade),"
            "Feedback comments\n"
        )
        late = {("late", TRIM): " - 2 days 3 hours late"}
        return header + "".join(
            f"Participant {self.number(exercise, login)},{name},{self.student(login)},"
            f"Submitted for grading{late.get((login, exercise), '')},,100.00,Yes,"
            '"Friday, 9 October 2026, 2:14 PM",-,-ask me\n'
            for login, name in NAMES.items()
        )

    def percents(self, exercise, text):
        rows = records(text)
        assert {row["Feedback comments"] for row in rows} == {"-ask me"}
        return {r["Email address"].split("@")[0]: float(r["Grade"]) for r in rows if r["Grade"]}


def page_in(feedback, prefix):
    """Canvas gets the page inside a notebook."""
    (name,) = (name for name in feedback if name.startswith(prefix))
    is_notebook = name.endswith(".ipynb")
    return json.loads(feedback[name])["cells"][0]["source"] if is_notebook else feedback[name]


@pytest.mark.parametrize("platform", [Canvas(), Moodle()], ids=lambda one: one.format)
def test_every_place_shows_the_same_marks(platform, course, monkeypatch):
    monkeypatch.chdir(course)
    add_question(course)
    configure(course, ZERO_RULE)
    sent, student = {}, platform.student

    def collect(exercise, work, attempt=1):
        files = {}
        for login, answers in work.items():
            sent[exercise, login] = prefix = platform.prefix(exercise, login, attempt)
            files[f"{prefix}my work-{attempt}.ipynb"] = filled_in(course, exercise, **answers)
        download = write(course / "download.zip", zipped(files))
        roster = write(course / f"{exercise.assignment[:2]}.csv", platform.roster(exercise))
        return command("collect", download, "--assignment", exercise.assignment, "--roster", roster)

    right = {"answer": solution_source(TRUNCATE)}
    collect(TRUNCATE, {"li1": right, "li2": {}, "late": right})
    wrong = {"answer": ONE_STEP_BACK}
    work = {"li1": wrong, "li2": {"answer": SOLUTION, "essay": ESSAY}, "zoe": wrong}
    work["late"] = {"answer": SOLUTION}
    collect(TRIM, work)
    assert re.search(r"li2\S* +03_trim_history +10/12 +awaiting marking", command("grade").stdout)

    said = collect(TRIM, work | {"zoe": {"answer": SOLUTION}}, attempt=2).stdout
    assert "3 unchanged" in said and "1 replaced" in said
    (kept,) = course.glob("collected/replaced/zoe*/03_trim_history/1/*")
    assert kept.read_text(encoding="utf-8") == filled_in(course, TRIM, **wrong)
    assert re.search("left out: Zoë Núñez.*Newer work", command("export").stderr)
    mark_by_hand(course, student("li1"), "visible", 2)
    mark_by_hand(course, student("li1"), "hidden", 4)
    mark_by_hand(course, student("li2"), "essay", 1.5, "Nearly.")
    mark_by_hand(course, student("late"), "essay", 1)

    expected = {
        TRUNCATE: (10, {"li1": 10, "li2": 0, "late": 10}),
        TRIM: (12, {"li1": 6, "li2": 11.5, "zoe": 10, "late": 0}),
    }
    terminal = command("grade").stdout
    assert command("export", "--format", "html").stderr == "Wrote reports/index.html.\n"
    report = (course / "reports" / "index.html").read_text(encoding="utf-8")
    table = report.partition("<h2>Students</h2>")[2].split("<tr>")
    for column, (exercise, (possible, scores)) in enumerate(expected.items(), 3):
        name, roster = exercise.assignment, f"{exercise.assignment[:2]}.csv"
        sheet = command("export", "--format", platform.format, "--roster", roster).stdout
        percents = {login: 100 * score / possible for login, score in scores.items()}
        assert platform.percents(exercise, sheet) == pytest.approx(percents, abs=1e-4)
        command("export", "--format", "feedback", "--assignment", name, "--output", "back.zip")
        feedback = unzipped(course / "back.zip")
        assert len(feedback) == len(scores)
        for login, score in scores.items():
            mark = f"{score}/{possible}"
            assert re.search(rf"^ *{student(login)} +{name} +{mark}", terminal, re.MULTILINE)
            (row,) = (row for row in table if f"({student(login)})" in row)
            assert f">{mark}<" in row.split("<td")[column]
            own = (course / "reports" / student_page(student(login))).read_text(encoding="utf-8")
            for page in (own, page_in(feedback, sent[exercise, login])):
                assert f'{name} <span class="figure">{mark}<' in page

    page = page_in(feedback, sent[TRIM, "li2"])
    assert "<code>start &lt; end</code>" in page and "if a &lt; b" in page and "<script" not in page
    assert QUESTION in page and "The end." in page and "1.5/2" in page and "Nearly." in page
    needs = dict(re.findall(r"<summary><b>(.*?):(.*?)</details>", report, re.DOTALL))
    assert list(needs) == ["Not submitted", "Not started", "Late"]
    assert "No Show" in needs["Not submitted"] and student("li2") in needs["Not started"]
    assert "Al Late" in needs["Late"] and "penalty 11" in needs["Late"]
    assert "<b>16</b>" in next(row for row in table if student("li1") in row)
