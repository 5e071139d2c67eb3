import zipfile

import pytest

from autograder.authoring.answers import solution_source
from autograder.exercise import UsageError, find_exercise
from autograder.gradebook.course import Course
from autograder.gradebook.handed_in import survey_course
from autograder.gradebook.receipts import read_receipts
from autograder.instructor.platforms import downloads
from autograder.instructor.platforms.collect import Collect
from autograder.instructor.platforms.file_names import read_uploads
from tests.support import TRIM, write
from tests.term.acting import NAME, filled_in, zipped

WORKSHEET = "Identifier,Full name,Email address,Status,Grade,Maximum grade\n"


@pytest.fixture
def collect(course, tmp_path):
    def run(files, roster=None, exercise=TRIM, timezone=None):
        roster = roster and write(tmp_path / "roster.csv", roster)
        source = write(tmp_path / "download.zip", zipped(files) if type(files) is dict else files)
        return "\n".join(Collect(Course(course), exercise, roster, timezone).run(source))

    return run


def submitted(course):
    files = (path for path in (course / "submitted").rglob("*") if path.is_file())
    return {
        f"{path.parents[1].name}/{path.name}": path.read_text(encoding="utf-8") for path in files
    }


@pytest.mark.parametrize(
    ("name", "platform", "account", "file", "late"),
    [
        ("liwei_12_345_03_trim_history.ipynb", "Canvas", "12", "03_trim_history.ipynb", 0),
        ("li_wei_LATE_12_345_1_2_a.py", "Canvas", "12", "1_2_a.py", 1),
        ("submissions/李伟_12_345_a.py", "Canvas", "12", "a.py", 0),
        ("LATE_anon_x7Kq2_345_a.py", "Canvas", "anon_x7Kq2", "a.py", 1),
        ("anon_12345_345_a.py", "Canvas", "anon_12345", "a.py", 0),
        ("liwei_12_text.html", "Canvas", "12", "text.html", 0),
        ("Wei Li_7_assignsubmission_file/hw/1_2_3_a.py", "Moodle", "7", "hw/1_2_3_a.py", None),
        ("Wei Li_7_assignsubmission_file_/a.py", "Moodle", "7", "a.py", None),
        ("Group A-Wei Li_7_assignsubmission_file_a.py", "Moodle", "7", "a.py", None),
        ("hw_3_2041_attempt_2026-10-09-14-05-00_a.py", "Blackboard", "2041", "a.py", None),
        ("11-50 - Wei Li-Ng - Oct 9, 2026 905 AM/a.py", "Brightspace", "11", "a.py", None),
        ("11-50 - Wei Li - Oct 9, 2026 1205 PM - a.py", "Brightspace", "11", "a.py", None),
    ],
)
def test_whose_file_it_is(tmp_path, name, platform, account, file, late):
    write(tmp_path / "unpacked" / name, "")
    for source in (tmp_path / "unpacked", write(tmp_path / "a.zip", zipped({name: ""}))):
        with downloads.open_download(source) as files:
            found, (attempt,), unused = read_uploads(files)
        assert (found, attempt.account, attempt.seconds_late) == (platform, account, late)
        assert [name for name, _ in attempt.files] == [file] and not unused


def test_blackboard_keeps_the_last_attempt_with_code_and_its_time(collect, course):
    prefix = "Trim_3_w_li_attempt_2026-07-0{}-10-00-00".format
    files = {f"{prefix(day)}.txt": "Name: Wei Li (w_li)\r\nAssignment: Trim_3" for day in (1, 2, 3)}
    files |= {f"{prefix(1)}_a.ipynb": "old", f"{prefix(2)}_a.ipynb": "new"}
    said = collect(files | {f"{prefix(3)}_notes.pdf": "."}, timezone="America/New_York")
    stamp = "2026-07-02 14:00:00 UTC"
    assert submitted(course) == {f"w_li/{TRIM.filename}": "new", "w_li/timestamp.txt": stamp}
    assert all(name in said for name in files if name != f"{prefix(2)}_a.ipynb")
    assert "so put in collected/replaced/: " + f"{prefix(3)}_notes.pdf" in said


def test_brightspace_is_linked_by_name_only_where_that_is_certain(collect, course):
    roster = "OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator\n"
    roster += "#1,#zoe,Núñez,Zoë,#\n#2,#li1,Li,Wei,#\n#3,#li2,Li,Wei,#\n"
    names = {"71": "Zoë Núñez", "72": "Wei Li"}
    files = {f"{n}-9 - {name} - Oct 9, 2026 905 AM/a.py": n for n, name in names.items()}
    said = collect(files | {"index.html": ""}, roster)
    assert {"zoe/a.py", "wei-li/a.py"} < submitted(course).keys()
    assert "Not found in roster.csv, but collected: Wei Li" in said and "index.html" in said
    collect({"71-8 - Zoë Other - Oct 9, 2026 905 AM/b.py": ""}, exercise=find_exercise("02"))
    assert "zoe/b.py" in submitted(course)


def test_a_student_is_the_same_with_a_roster_and_without(collect, course):
    collect({"liwei_12_1_a.py": ""})
    roster = 'Student,ID,SIS Login ID,Section\n"Ng, Wei",12,wng,A\n"Li, Bo",13,bli,A\n'
    collect({"ngwei_12_2_b.py": ""}, roster, find_exercise("02"))
    collect({"libo_13_3_c.py": ""}, exercise=find_exercise("01"))
    assert submitted(course).keys() == {"liwei_12/a.py", "liwei_12/b.py", "bli/c.py"}


def test_moodle_with_no_worksheet_keeps_namesakes_apart(collect, course):
    people = {1: "Wei Li", 2: "Wei Li", 3: "Bo Ng"}
    said = collect({f"{name}_{n}_assignsubmission_file/a.py": "" for n, name in people.items()})
    assert said.count("Shares a name") == 2 and "grading worksheet" in said
    sheet = WORKSHEET + "Participant 9,Bo Ng,bo@example.edu,Submitted - 1 hour 5 mins late,,10\n"
    collect({"Bo Ng_9_assignsubmission_file/b.py": ""}, sheet, find_exercise("02"))
    assert submitted(course).keys() == {
        "wei-li-1/a.py",
        "wei-li-2/a.py",
        "bo-ng/a.py",
        "bo-ng/b.py",
    }
    assert read_receipts(Course(course)).of("bo-ng", "02_truncate").seconds_late == 3900
    for other in ("Al Ek_9", "Bo Ng_10"):
        with pytest.raises(UsageError, match="worksheet"):
            collect({f"{other}_assignsubmission_file/a.py": ""}, sheet)


def test_neither_a_repair_nor_a_later_attempt_is_undone(collect, course):
    collect({"a_1_20_x.py": "broken"})
    write(course / "submitted" / "a_1" / NAME / "x.py", "repaired")
    assert "1 unchanged" in collect({"a_1_20_x.py": "broken"})
    assert "later attempt is here" in collect({"a_1_9_x.py": "older"})
    assert submitted(course) == {"a_1/x.py": "repaired"}
    for number in (21, 22):
        collect({f"a_1_{number}_x.py": str(number)})
    kept = sorted(course.glob(f"collected/replaced/a_1/{NAME}/*/x.py"))
    assert [path.read_text(encoding="utf-8") for path in kept] == ["older", "repaired", "21"]


def test_every_file_is_used_or_listed(collect, course):
    inner = {"hw/a.ipynb": "work", "hw/.ipynb_checkpoints/a.ipynb": "", "hw/data.csv": ""}
    files = {
        "a_1_1_hw.zip": zipped(inner),
        "b_2_2_bad.zip": "no zip",
        "b_2_3_timestamp.txt": "1999",
    }
    files |= {"c_3_4_x.py": "one", "c_3_5_x.py": "two", "__MACOSX/._c_3_4_x.py": "", "notes.md": ""}
    said = collect(files)
    for name in ("checkpoints/a.ipynb", "data.csv", "bad.zip", "stamp.txt", "._c_3", "notes.md"):
        assert name in said
    (course / "submitted" / "a_1" / NAME / "hw.zip").unlink()
    found = submitted(course)
    assert (found[f"a_1/{TRIM.filename}"], found["c_3/x.py"]) == ("work", "two")
    assert "b_2/timestamp.txt" not in found


def test_late_work_cannot_come_in_with_the_next_assignment(collect, course):
    truncate = find_exercise("02")
    collect({"a_1_1_x.ipynb": filled_in(course, truncate)}, exercise=truncate)
    late = filled_in(course, truncate, answer=solution_source(truncate))
    collect({"a_1_2_x.ipynb": filled_in(course, TRIM), "a_1_3_y.ipynb": late})
    submissions, unused = survey_course(Course(course))
    assert [one.path.name for one in submissions] == [truncate.assignment, NAME]
    assert f"counts only for {NAME}" in str(unused[-1])


def test_a_name_in_utf_8_that_does_not_say_so(tmp_path):
    data = zipped({"zoXX_1_2_a.py": ""}).replace(b"XX", "ë".encode())
    with downloads.open_download(write(tmp_path / "a.zip", data)) as (file,):
        assert file.path.name == "zoë_1_2_a.py"


def claiming_two_gigabytes():
    data = bytearray(zipped({"a_1_2_x.py": "0"}))
    size = data.index(zipfile.stringCentralDir) + 24
    data[size : size + 4] = (2 << 30).to_bytes(4, "little")
    return bytes(data)


def test_a_download_that_cannot_be_used_changes_nothing(collect, course):
    good = {"a_1_2_x.py": "fine"}
    for files, complaint in [
        (good | {"../b_3_4_x.py": ""}, "leads out of its folder"),
        (good | {"..\\b_3_4_x.py": ""}, "leads out of its folder"),
        (good | {"/b_3_4_x.py": ""}, "leads out of its folder"),
        (claiming_two_gigabytes(), "limit of 1,000 MB"),
        (zipped(good)[:-30], "cut short"),
        (zipped(good | {"b_3_4_x.py": ""}).replace(b"b_3_4", b"c_3_4", 1), "cannot be unpacked"),
        ({"homework.ipynb": ""}, "such as 'homework.ipynb'"),
        ({"a_1_2_02_truncate.ipynb": ""}, "holds work for 02_truncate"),
    ]:
        with pytest.raises(UsageError, match=complaint):
            collect(files)
        assert not submitted(course) and not list(course.glob("collected/[!.]*"))
