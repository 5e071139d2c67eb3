import json
import re
from xml.etree import ElementTree

import pytest

from autograder.exercise import UsageError
from autograder.instructor.export import Export
from autograder.instructor.platforms.spreadsheet import scores_csv, to_csv
from autograder.instructor.reports import ci
from autograder.instructor.reports.ci import junit_xml
from autograder.instructor.reports.pages import student_page, write_pages
from autograder.instructor.reports.results import from_marks
from autograder.instructor.reports.saved import read_saved
from tests.reports.made_up import cells, mark, results
from tests.support import write

ODD = "=1+1 <script>x</script> ]]> `a``b` | [x](y) 100%0A,\n::error::no\r##[error]\0\x1b\ud800"
ODD_CLASS = from_marks([mark(ODD, 4.0, ODD, [f"note {ODD}"], flagged=True), mark("plain")])


def test_a_cell_is_never_a_formula():
    row = ["=A1", " @x", "+b", "-c", "a;=1", "\t=1", "-2.5", "-", "a-b"]
    safe = ["'=A1", "' @x", "'+b", "'-c", "a;'=1", "'\t'=1", "-2.5", "-", "a-b"]
    assert cells(to_csv([row])) == [safe]
    assert cells(scores_csv(ODD_CLASS).text)[1][0].startswith("'=1+1")


def test_junit_counts_checks_and_holds_any_text():
    root = ElementTree.fromstring(junit_xml(ODD_CLASS).encode())
    assert (root.get("tests"), root.get("failures")) == ("3", "1")
    assert root.find(".//failure").text.startswith("=1+1 <script>x</script> ]]>")


def test_pages_hold_text_as_text_and_one_student_each(tmp_path):
    index = write_pages(ODD_CLASS, tmp_path).read_text(encoding="utf-8")
    own = (tmp_path / student_page(ODD)).read_text(encoding="utf-8")
    for page in (index, own):
        assert "<script" not in page and "&lt;script&gt;" in page
    assert "plain" not in own and "href" not in own
    assert "40–49%: 1. 100%: 1." in index and "second rule" in index and "note =1+1" in index
    assert all((tmp_path / link).is_file() for link in re.findall('href="(.*?)"', index))


def test_an_id_cannot_choose_or_share_a_path(tmp_path):
    ids = ["../index", "/a", "index", "Ada", "ada", "a/b", "a-b", "", ".", "NUL", "长" * 300]
    write_pages(from_marks([mark(one) for one in ids]), tmp_path / "out")
    assert len({p.name.lower() for p in (tmp_path / "out/students").iterdir()}) == len(ids)
    assert len(list(tmp_path.rglob("*.html"))) == len(ids) + 1


def test_an_answer_that_never_ran_breaks_no_rule():
    marks = [mark("a", 4.0), mark("b", 0.0, "No file.", ["No file."])]
    assert from_marks(marks).broken_rules() == [("03_trim_history", "second rule", 1, 1)]


def test_annotations_are_one_escaped_line_each():
    error, warning = ci.annotations(ODD_CLASS, 50)
    assert re.fullmatch(r"::error title=[^:,\r\n]*::4/10 is below 50%25\. Failed: .*", error)
    assert re.fullmatch(r"::warning title=[^:,\r\n]*::note [^\r\n]*100%250A[^\r\n]*", warning)
    assert "##[" not in error + warning
    many = ci.annotations(from_marks([mark(str(n), 1.0) for n in range(25)]), 50)
    assert len(many) == 10 and "16 more" in many[-1]


def test_the_summary_has_students_text_only_in_code_spans(tmp_path):
    ci.append_summary(tmp_path / "summary", ODD_CLASS, 50)
    text = (tmp_path / "summary").read_text(encoding="utf-8")
    outside = re.sub(r"(`+) .*? \1(?!`)", "", text)
    assert "<script>" in text and "script" not in outside and "::" not in outside
    assert "| 2 | 70.0% | 70.0% | 1 |" in text and "### Below 50%" in text


def test_the_summary_stays_within_the_limit(tmp_path):
    path = write(tmp_path / "summary", "earlier\n" * 1000)
    marks = [mark(f"{n}", 0.0, notes=["长" * 500], flagged=True) for n in range(1000)]
    ci.append_summary(path, from_marks(marks), None)
    text = path.read_text(encoding="utf-8")
    assert 1_000_000 < path.stat().st_size <= 1 << 20
    assert text.startswith("earlier") and "left out" in text[-100:]


def test_a_score_on_the_bar_is_not_below_it():
    assert [row.mark.student for row in results(a=5.7, b=5.69).below(57)] == ["b"]


@pytest.fixture
def saved(tmp_path):
    entries = [mark("a", 4.0).to_json(), mark("b").to_json()]
    entries[0]["checks"][1]["html"] = "<script>"
    return write(tmp_path / "g.json", json.dumps(entries).encode("utf-16"))  # As PowerShell does.


def test_gradescope_is_one_file_a_student(saved, tmp_path):
    document = json.loads(Export("gradescope", saved=saved, student="a").run().text)
    assert (document["score"], document["output_format"]) == (4, "text")
    assert [(t["score"], t["max_score"], t["visibility"]) for t in document["tests"]] == [
        (4, 4, "visible"),
        (0, 6, "after_published"),
    ]
    with pytest.raises(UsageError, match="one student's"):
        Export("gradescope", saved=saved).run()
    Export("gradescope", saved=saved, output=tmp_path / "out").run()
    assert len(list(tmp_path.glob("out/*/results.json"))) == 2


def test_one_students_page_from_a_saved_file(saved, tmp_path):
    Export("html", saved=saved, output=tmp_path / "out", student="a", assignment="03").run()
    (page,) = tmp_path.rglob("*.html")
    text = page.read_text(encoding="utf-8")
    assert "<pre>It broke.</pre>" in text and "<script" not in text


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("[{", "line 1"),
        ("{}", "a list"),
        ("[1]", "entry 1, 'checks'"),
        (json.dumps([mark("a").to_json() | {"score": 3}]), "add up to 10"),
        (json.dumps([mark("a", float("nan")).to_json()]), "nan"),
    ],
)
def test_a_bad_saved_file_is_explained(tmp_path, content, complaint):
    with pytest.raises(UsageError, match=complaint):
        read_saved(write(tmp_path / "g.json", content))


def test_bad_usage_is_explained(saved, tmp_path):
    for export, complaint in [
        (Export("csv", course=tmp_path), "not an nbgrader course"),
        (Export("canvas", saved=saved), "--roster"),
        (Export("csv", saved=saved, student="c"), "no graded submission by 'c'"),
        (Export("csv", saved=saved, assignment="99"), "no exercise '99'"),
        (Export("html", saved=saved, output=saved), "is a file"),
    ]:
        with pytest.raises(UsageError, match=complaint):
            export.run()
