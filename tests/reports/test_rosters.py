import json
from dataclasses import replace

import pytest

from autograder.exercise import UsageError
from autograder.instructor.export import Export
from autograder.instructor.platforms.grade_files import canvas_csv, grade_center_csv
from autograder.instructor.platforms.moodle import moodle_csv
from autograder.instructor.platforms.roster import read_roster
from autograder.instructor.platforms.spreadsheet import roster_csv
from autograder.instructor.reports.results import Person, Results, from_marks
from tests.reports.made_up import cells, mark, results
from tests.support import run, write

CANVAS = """\
Student;ID;SIS User ID;SIS Login ID;Section;Essay (7);Exercise 3: Trim History (9);Current Score
;;;;;;Manual Posting;
    Points Possible;;;;;20.00;100.00;(read only)
Zoë One;11;00123;one;A;17.50;;87.50
Two;12;00124;two;A;12.00;;60.00
Three;13;00125;three;B;EX;7.00;70.00
"""
FILLED = [
    CANVAS.split("\n")[0].split(";"),
    ["", "", "", "", "", "", "Manual Posting", ""],
    ["    Points Possible", "", "", "", "", "20.00", "100.00", "(read only)"],
    ["Zoë One", "11", "00123", "one", "A", "17.50", "62.5", "87.50"],
    ["Two", "12", "00124", "two", "A", "12.00", "100", "60.00"],
    ["Three", "13", "00125", "three", "B", "EX", "7.00", "70.00"],
]
CLASS = {"00123": 6.25, "TWO": 10.0}
COMMAS = CANVAS.replace(";", ",")
SAVED_AS = {
    "semicolons": CANVAS,
    "commas": COMMAS,
    "BOM and CRLF": COMMAS.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": COMMAS.replace("\n", "\r"),
    "UTF-16 with tabs": CANVAS.replace(";", "\t").encode("utf-16"),
    "UTF-16 with no BOM": CANVAS.encode("utf-16-be"),
    "Windows-1252": CANVAS.encode("cp1252"),
    "sep line": "sep=;\n" + CANVAS,
    "titles": 'Grades, "autumn\nID\n\n' + CANVAS,
    "blank rows": CANVAS.replace("\nTwo", "\n\n;;;;;;;\nTwo"),
    "empty columns": "".join(f";{line};;\n" for line in CANVAS.splitlines()),
    "letter case": CANVAS.replace("Student;ID;SIS User ID", "STUDENT;id;sis_user_id"),
    "spaces": CANVAS.replace(";", " ;\xa0"),
    "lost zeros": CANVAS.replace("00123", "123"),
    "id as a float": CANVAS.replace("00123", "123.0"),
    "id as a formula": CANVAS.replace("00125", '="00125"'),
    "repeated header": CANVAS + CANVAS.split("\n")[0],
    "total row": CANVAS + "Total;;;;;29.50;;",
    "fenced": f"```csv\n{CANVAS}```",
    "moved column": "\n".join(";".join(r.split(";", 1)[::-1]) for r in CANVAS.splitlines()),
}


@pytest.fixture
def roster(tmp_path):
    return lambda content: read_roster(write(tmp_path / "roster.csv", content))


@pytest.mark.parametrize("form", SAVED_AS)
def test_canvas_is_filled_in_however_it_was_saved(roster, form):
    assert cells(canvas_csv(results(**CLASS), roster(SAVED_AS[form])).text) == FILLED


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (CANVAS.replace("Two;", '"Two;'), "line 5.*quotation mark"),
        (CANVAS.replace("Three;", '"Three;').rstrip(), "line 6.*quotation mark"),
        (COMMAS.replace("Two,", "Two, Jr,"), "line 5.*more cells"),
        (CANVAS + "Four,14,126,four,B", "line 7.*not separated"),
        (CANVAS.replace("00124", "1.23457E+11"), "line 5.*rounded an id"),
        (CANVAS.replace("100.00", "n/a"), "line 3.*'n/a'"),
        (CANVAS.replace("Essay", "Exercise 03 trim history"), "line 1.*could each be"),
        (CANVAS.replace("Points Possible", "x"), "line 1.*Points Possible"),
        (CANVAS.encode() + b"\x81\xd8\x00\xdc\x81", "line 7.*not readable"),
        ("Name,Email\nOne,one@example.edu", "line 1.*Student, ID and Section"),
        ("a,b\n1,2\n", "lines 1 to 2.*header"),
        (b"PK\x03\x04", "workbook"),
        ("", "empty"),
        pytest.param(b"x" * (21 << 20), "limit of 20 MB", id="huge"),
    ],
)
def test_a_roster_that_cannot_be_used_says_where_and_why(roster, content, complaint):
    with pytest.raises(UsageError, match=complaint):
        canvas_csv(results(**CLASS), roster(content))


def test_everyone_left_over_is_listed(roster):
    scores = results(**{"one": 1.0, "123": 2.0, "stranger": 3.0, "two": 4.0})
    text, notes = canvas_csv(scores, roster(CANVAS + "Total;;;;;1;;"))
    assert [row[6] for row in cells(text)[3:]] == ["", "40", "7.00"]
    said = "\n".join(notes)
    assert "1 of 4 students" in said and said.count("Ambiguous") == 2
    assert "Not in the roster, so not entered: stranger [03_trim_history 3/10]" in said
    assert "No submission, so left as it was: line 6 (Three" in said
    assert "No id, so left out: line 7 (Total)" in said and "scaled from 10 to 100" in said


def test_zeros_decide_within_a_column_but_not_between_columns(roster):
    sheet = roster_csv(results(**{"007": 1.0, "7": 2.0}), roster("ID\n7\n007\n"))
    assert cells(sheet.text)[1:] == [["7", "2"], ["007", "1"]]
    sheet = roster_csv(results(**{"7": 2.0}), roster("ID,SIS User ID\n7,a\n8,007\n"))
    assert [row[2] for row in cells(sheet.text)[1:]] == ["", ""]
    assert "line 2 (7, a) or line 3" in sheet.notes[1]


def test_canvas_keeps_an_excuse_and_adds_a_missing_column(roster):
    sheet = canvas_csv(results(two=5.0), roster(CANVAS.replace("12.00;", "12.00;EX")))
    assert cells(sheet.text)[4][6] == "EX" and "Excused" in sheet.notes[-1]
    sheet = canvas_csv(results(two=5.0), roster(CANVAS.replace("Trim History", "Other")))
    assert [row[-1] for row in cells(sheet.text)] == ["03_trim_history", "", "10", "", "5", ""]


def test_moodle_matches_by_email_or_id_number(roster):
    export = (
        "ID number,Email address,Assignment: 03_trim_history (Percentage),"
        "Assignment: 03_trim_history (Real)\n"
        "1,One@example.edu,-,-\n42,two@example.edu,-,-\n3,three@example.edu,-,-\n4,x@y.z,-,7.00\n"
    )
    rows = results(**{"a": 1.0, "0042": 2.0, "three": 3.0}).rows
    sheet = moodle_csv(Results(rows, {"a": Person("a", email="one@example.edu")}), roster(export))
    assert cells(sheet.text)[1:] == [
        ["1", "One@example.edu", "-", "1"],
        ["0042", "two@example.edu", "-", "2"],
        ["3", "three@example.edu", "-", "3"],
        ["4", "x@y.z", "-", "7.00"],
    ]


def test_moodle_with_no_roster_never_has_a_blank_address():
    rows, one = results(a=1.0, b=2.0).rows, {"a": Person("a", email="a@example.edu")}
    sheet = moodle_csv(Results(rows, one), None)
    assert cells(sheet.text) == [["ID number", "03_trim_history"], ["a", "1"], ["b", "2"]]
    assert cells(moodle_csv(Results(rows[:1], one), None).text)[1] == ["a", "a@example.edu", "1"]


def test_two_scores_for_one_cell_are_refused():
    with pytest.raises(UsageError, match="two scores"):
        moodle_csv(from_marks([mark("a"), mark("a", 1.0)]), None)


@pytest.fixture
def saved(tmp_path):
    return write(tmp_path / "g.json", json.dumps([mark(*one).to_json() for one in CLASS.items()]))


def test_the_output_never_replaces_an_input(tmp_path, saved):
    path = write(tmp_path / "roster.csv", CANVAS)
    (tmp_path / "alias.csv").hardlink_to(path)
    for output in (path, tmp_path / "alias.csv", saved, write(tmp_path / "gradebook.db", "x")):
        before = output.read_bytes()
        with pytest.raises(UsageError, match="would replace"):
            Export("canvas", saved=saved, roster=path, output=output).run()
        assert output.read_bytes() == before


def test_the_command_prints_utf_8_in_any_locale(tmp_path, saved):
    arguments = ["--from", saved, "--roster", write(tmp_path / "roster.csv", CANVAS)]
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    done = run("course", "export", "--format", "canvas", *arguments, env=ascii_only)
    assert cells(done.stdout) == FILLED and "2 of 2 students" in done.stderr


def test_canvas_own_id_is_never_taken_for_a_student_number(roster):
    text, notes = canvas_csv(results(**{"11": 2.0}), roster(CANVAS))
    assert cells(text)[3][6] == "" and "0 of 1 students" in notes[0]
    told = Results(results(a=2.0).rows, {"a": Person("a", lms_user_id="11")})
    assert cells(canvas_csv(told, roster(CANVAS)).text)[3][6] == "20"


def test_moodles_worksheet_is_scaled_and_a_locked_grade_is_left(roster):
    sheet = (
        "identifier;Email address;GRADE;Maximum Grade;Grade can be changed;Feedback comments\n"
        "Participant 1;a@x.y;;25,00;Yes;=) good\nParticipant 2;b@x.y;3,00;25,00;No;\n"
        "Total;;3,00;50,00;;\n"
    )
    text, notes = moodle_csv(results(a=5.0, b=10.0), roster(sheet))
    assert [row[2] for row in cells(text)] == ["Grade", "12,5", "3,00"]
    assert cells(text)[1][-1] == "=) good" and "Locked in Moodle" in "".join(notes)
    two = from_marks([mark("a"), replace(mark("a"), assignment="02_truncate")])
    with pytest.raises(UsageError, match="--assignment"):
        moodle_csv(two, roster(sheet))
    with pytest.raises(UsageError, match="type to Point"):
        moodle_csv(two, roster(sheet.replace("Maximum Grade", "Scale")))


@pytest.mark.parametrize(
    ("given", "filled"),
    [
        (
            "Username,Trim History [Total Pts: 50 Score] |77\na,Needs Grading",
            "Username,Trim History [Total Pts: 50 Score] |77\na,25",
        ),
        (
            "OrgDefinedId,Trim History Points Grade <Numeric MaxPoints:4>\n#a,",
            "OrgDefinedId,Trim History Points Grade <Numeric MaxPoints:4>\n#a,2",
        ),
        (
            "Username,End-of-Line Indicator\n#a,#",
            "Username,03_trim_history Points Grade,End-of-Line Indicator\n#a,5,#",
        ),
    ],
)
def test_blackboard_and_brightspace_are_filled_on_their_own_scale(roster, given, filled):
    assert cells(grade_center_csv(results(a=5.0), roster(given)).text) == cells(filled)


def test_the_class_page_has_everyone_on_the_roster(tmp_path, saved):
    Export("html", saved=saved, roster=write(tmp_path / "r.csv", CANVAS), output=tmp_path).run()
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "Students: 3" in page and "Zoë One (00123)" in page and "Not submitted: 1" in page
