"""The five functions in the built book's try/ page."""

import re
from dataclasses import replace
from html import unescape

import pytest
from playwright.sync_api import expect

from autograder.authoring.answers import known_answers, solution_source
from autograder.exercise import find_exercise
from autograder.grading.intake.files import Cell
from autograder.grading.marks import describe_checks
from course_lib import run_explosion
from tests.support import ONE_STEP_BACK, SOLUTION, TRIM, grade_json, run

FIVE = [find_exercise(f"0{number}") for number in range(1, 6)]
LOOP = "def trim_history(messages, max_messages=10, head=2):\n    while True:\n        pass"
# Asks the page's worker for many verdicts, which is much faster than typing each answer.
CHECK_ALL = """async (answers) => {
    const worker = new Worker("worker.js", {type: "module"});
    const reply = () => new Promise((resolve, reject) => worker.onmessage = ({data}) =>
        "result" in data ? resolve(data.result) : data.failed && reject(data.failed));
    await reply();
    const verdicts = [];
    for (const args of answers) {
        worker.postMessage({name: "check", args});
        verdicts.push(await reply());
    }
    return verdicts;
}"""


@pytest.fixture
def tried(page, book):
    page.goto(f"{book}/try/index.html#trim_history")
    return page


def editor(page):
    return page.get_by_role("textbox", name="Your code")


def check(page, code):
    editor(page).focus()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(code)
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#verdict")).not_to_contain_text("Checking…")
    return page.locator("#verdict")


def last_point(page):
    return page.locator("#chart text.yours")


def test_from_the_front_page_to_a_download_that_earns_ten(page, book, tmp_path):
    page.goto(f"{book}/index.html")
    page.get_by_role("link", name="in your browser").first.click()
    expect(page.locator("#finding")).to_have_text("The raw agent is refused at round 18")
    expect(page.locator("#whose")).to_contain_text("None of your code")

    page.get_by_role("button", name="3 trim_history").click()
    expect(check(page, ONE_STEP_BACK)).to_contain_text("is an orphan: its call is missing")
    expect(check(page, LOOP)).to_contain_text("Is there a loop that never ends?")
    expect(last_point(page)).to_have_count(0)

    for number, exercise in enumerate(FIVE, 1):
        page.get_by_role("button", name=f"{number} {exercise.function}").click()
        expect(check(page, solution_source(exercise))).to_contain_text("All visible checks pass")
    assert run_explosion().managed.sizes[-1] == 1_115
    expect(last_point(page)).to_have_text("yours: 1,115")
    assert page.locator("path.yours").get_attribute("d") == page.locator("path.goal").get_attribute(
        "d"
    )

    page.reload()
    expect(page.get_by_role("img", name="passed")).to_have_count(5)
    expect(last_point(page)).to_have_text("yours: 1,115")
    expect(page.locator("#whose")).to_contain_text("your estimate_tokens, truncate, trim_history")
    page.get_by_role("checkbox", name="trim_history").uncheck()
    expect(last_point(page)).to_have_text("yours: 3,950")

    run("course", "init", home := tmp_path / "workspace")
    for number, exercise in enumerate(FIVE, 1):
        page.get_by_role("button", name=f"{number} {exercise.function}").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    files = [tmp_path / exercise.filename for exercise in FIVE]
    assert [grade_json(file)[0]["score"] for file in files] == [10] * 5
    run("course", "update", *files, cwd=home)
    assert grade_json(home / "exercises" / TRIM.assignment / TRIM.filename)[0]["score"] == 10


def test_the_page_and_the_grader_agree_on_every_known_answer(tried, grader):
    answers = [
        (exercise, answer.name, answer.code)
        for exercise in FIVE
        for answer in known_answers(exercise)
    ]
    verdicts = tried.evaluate(CHECK_ALL, [[e.function, code] for e, _, code in answers])
    differences = {}
    for (exercise, name, code), verdict in zip(answers, verdicts, strict=True):
        mark = replace(grader, hidden=False).grade(exercise, [Cell(2, code)])
        expected = describe_checks(mark.checks, mark.notes).html
        expected = expected.replace("cell 2, line", "line").replace(" into a new cell", "")
        if (verdict["passed"], verdict["html"]) != (mark.passed, expected):
            differences[exercise.function, name] = [as_text(verdict["html"]), as_text(expected)]
    assert len(answers) > 100 and differences == {}


def as_text(html):
    return unescape(re.sub("<[^>]*>", " ", html))


def test_each_mishap_is_explained_and_the_page_goes_on(tried):
    start = "def trim_history(messages, max_messages=10, head=2):\n    "
    mishaps = {
        start + "raise NotImplementedError()": "is not written yet",
        start + "return (": "line 2 has a syntax error",
        start + "return 1 / 0": "ZeroDivisionError: division by zero (line 2)",
        start + "return trim_history(messages)": "RecursionError",
        start + "return input()": "EOFError",
        start + "raise SystemExit": "SystemExit",
        start + "return object()": "not plain data",
        "from course_lib import trim_history": "calls the library's own trim_history",
        "6 * 7": "Your code printed:\n42",
        f"{SOLUTION}\nimport numpy": "ModuleNotFoundError",
        "import itertools\nsum(itertools.count())": "was stopped after 10 s",
        "import os\nos._exit(1)": "made Python crash",
        SOLUTION: "All visible checks pass",
    }
    for code, message in mishaps.items():
        expect(check(tried, code)).to_contain_text(message)


def test_what_the_code_prints_returns_or_raises_stays_text(tried):
    tag = "<img src=x><b id=mine>"
    for line in ("print(TAG)", "return TAG", "raise ValueError(TAG)"):
        verdict = check(tried, f"TAG = {tag!r}\nprint(TAG)\ndef trim_history(*_):\n    {line}")
        assert verdict.inner_text().count(tag) >= 2
        expect(tried.locator("img, #mine")).to_have_count(0)


def test_the_chart_runs_the_readers_code_and_reports_its_faults(tried):
    wrapper = f"{SOLUTION}\n\nright = trim_history\ndef trim_history(messages, *more):\n    "
    check(tried, wrapper + "return right(messages, *more) if len(messages) < 42 else (messages, 0)")
    expect(last_point(tried)).to_have_text("yours: 10,750")
    check(tried, wrapper + "return right(messages, *more) if len(messages) < 42 else 1 / 0")
    expect(tried.locator("#whose")).to_contain_text("fails in round 20, with ZeroDivisionError")
    expect(last_point(tried)).to_have_count(0)


@pytest.mark.parametrize("name", ["pyodide.asm.wasm", "pyodide.mjs", "course.zip"])
def test_a_failed_load_says_why_and_can_be_tried_again(name, page, book):
    page.context.route(f"**/{name}", lambda route: route.fulfill(status=404))
    page.goto(f"{book}/try/index.html#trim_history")
    expect(page.get_by_role("status")).to_contain_text(re.compile(f"could not be loaded.*{name}"))
    page.context.unroute(f"**/{name}")
    expect(check(page, SOLUTION)).to_contain_text("All visible checks pass")


def test_the_keyboard_alone_is_enough_and_progress_shows_while_python_loads(page, book):
    page.context.route("**/course.zip", lambda _: None)  # It never arrives.
    page.goto(f"{book}/try/index.html")
    expect(page.get_by_role("progressbar")).to_be_visible()
    for _ in range(20):
        if page.evaluate("document.activeElement.role") != "textbox":
            page.keyboard.press("Tab")
    expect(editor(page)).to_be_focused()
    for key in ("Escape", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#hints")).to_contain_text(FIVE[0].hints[0])


def test_a_second_tab_follows_the_first_and_blocked_storage_is_reported(tried):
    other = tried.context.new_page()
    other.goto(tried.url)
    editor(tried).fill("# Written in the first tab")
    expect(editor(other)).to_have_text("# Written in the first tab")
    other.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    expect(check(other, SOLUTION)).to_contain_text("All visible checks pass")
    expect(other.get_by_role("alert")).to_contain_text("Download it before you leave")
