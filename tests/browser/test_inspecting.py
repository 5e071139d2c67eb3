import nbformat
import pytest
from playwright.sync_api import expect

from course_lib import read_transcripts
from course_lib.inspection import Report
from course_lib.visuals.transcript_page import report_page
from tests.browser.test_jupyterlab import run_all
from tests.support import write
from tests.transcripts import samples
from tests.transcripts.test_bill import pi_log
from tests.transcripts.test_reading import lines


@pytest.mark.parametrize(("scheme", "ink"), [("light", "34, 34, 34"), ("dark", "232, 232, 232")])
def test_the_page_marks_a_miss_and_keeps_the_logs_text_as_text(browser, tmp_path, scheme, ink):
    log = write(tmp_path / "run.jsonl", pi_log(compact_at=2).replace('"read"', '"<img src=x>"'))
    with browser.new_page(color_scheme=scheme, viewport={"width": 400, "height": 800}) as page:
        page.set_content(report_page(Report(read_transcripts(log))))
        expect(page.locator("body")).to_have_css("color", f"rgb({ink})")
        expect(page.locator(".miss.compacted .size")).to_be_visible()
        expect(page.locator(".bars")).to_contain_text("results of <img src=x>")
        expect(page.locator("img")).to_have_count(0)
        loss = page.get_by_role("columnheader", name="left short").bounding_box()
        assert loss["x"] + loss["width"] <= 400
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_an_uploaded_log_is_reported_in_jupyterlab(open_lab, tmp_path):
    write(tmp_path / "workspace" / "paid.jsonl", lines(samples.opencode(False)))
    source = (
        "from course_lib.visuals.transcript_picker import *\n"
        "display(report_tables(open_report('paid.jsonl')), upload_report())"
    )
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)], metadata=kernel)
    write(tmp_path / "workspace" / "mine.ipynb", nbformat.writes(notebook))
    page = open_lab(tmp_path / "workspace", "lab/tree/mine.ipynb")
    run_all(page)
    large = pi_log(compact_at=2).replace("\n", " " * 1_000_000 + "\n")  # Over Jupyter's 10 MB.
    for content, expected in (
        (" " * 50_000_001, "larger than the limit of 50 MB"),
        (large, "a compaction replaced the history"),
    ):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a log").click()
        chooser.value.set_files(write(tmp_path / "run.jsonl", content))
        expect(page.locator(".widget-html")).to_contain_text(expected, timeout=60_000)
    expect(page.get_by_role("button", name="Choose a log")).to_be_enabled()
    expect(page.get_by_text("Input cost $0.")).to_contain_text("and output $0.")
    expect(page.locator("mjx-container")).to_have_count(0)
