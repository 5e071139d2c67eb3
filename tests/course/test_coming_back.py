"""What a learner finds in a workspace: the start page, the manual, and chapters as they open."""

import json
import re
import sys

import nbformat
import pytest

from autograder.authoring.answers import known_answers, solution_source
from autograder.exercise import UsageError, find_exercise
from autograder.layout import START_PAGE, WIDGET
from autograder.learner import extras
from autograder.learner.lab import choose_page
from autograder.learner.predictions import reveals
from autograder.learner.saving import save_stills
from autograder.learner.start_page import write_start_page
from autograder.learner.updates import update_notebook
from autograder.learner.workspace import update_workspace
from course_lib.visuals.figure import line_chart
from course_lib.visuals.widgets import explore, slider
from tests.support import ONE_STEP_BACK, ROOT, SOLUTION, TRIM, notebook, write

CHAPTER = "notebooks/03_sliding_window.ipynb"


@pytest.fixture
def home(tmp_path):
    update_workspace(tmp_path)
    return tmp_path


def start_page(home):
    has_history = write_start_page(home, [])
    page = nbformat.read(home / START_PAGE, 4)
    nbformat.validate(page)
    return has_history, page.cells[1].outputs[0].data["text/markdown"]


def test_a_number_that_two_exercises_share_means_what_it_always_did():
    assert [find_exercise(n).function for n in ("07", "08")] == [
        "context_tokens",
        "mask_tool_results",
    ]


def test_the_start_page_follows_a_learners_progress(home):
    has_history, text = start_page(home)
    assert not has_history and text.startswith("## Next: read [00 · The context explosion]")
    assert all((home / link).is_file() for link in re.findall(r"\]\((.*?)\)", text))

    chapter = json.loads((home / CHAPTER).read_bytes())
    for number, cell in enumerate(c for c in chapter["cells"] if c["cell_type"] == "code"):
        cell["execution_count"] = number + 1
    write(home / CHAPTER, chapter)
    chapter["cells"][-1]["source"] = "A new version."
    update_notebook(home, CHAPTER, chapter)
    assert start_page(home)[1].startswith(r"## Next: write [trim\_history]")

    page = nbformat.read(home / START_PAGE, 4)
    page.cells.append(nbformat.v4.new_markdown_cell("My plan"))
    write(home / START_PAGE, dict(page))
    for answer, heading in ((ONE_STEP_BACK, r"finish [trim\_history]"), (SOLUTION, "read [04 ")):
        write(home / "exercises" / TRIM.assignment / TRIM.filename, notebook(answer))
        has_history, text = start_page(home)
        assert has_history and text.startswith(f"## Next: {heading}")
    assert "**1 of " in text and nbformat.read(home / START_PAGE, 4).cells[-1].source == "My plan"


def test_an_answer_is_ticked_only_with_full_points_and_comes_next_until_then(home):
    def save(exercise, code):
        write(
            home / "exercises" / exercise.assignment / exercise.filename, notebook(code, exercise)
        )

    cost, later = find_exercise("cached_cost"), find_exercise("search_tools")
    forgetful = next(a for a in known_answers(cost) if a.name == "remembers only ten requests")
    save(cost, forgetful.code)
    save(later, solution_source(later))
    text = start_page(home)[1]
    assert text.startswith(r"## Next: finish [cached\_cost]") and "**1 of " in text
    assert "| 8.5 of 10 points<br>" in text and "| ✓ 10 of 10 points |" in text
    assert r"Not done yet, from earlier chapters: [run\_agent]" in text

    save(cost, solution_source(cost))
    text = start_page(home)[1]
    assert text.startswith("## Next: read [18 ") and "**2 of " in text


def test_lab_opens_at_chapter_00_only_the_first_time(tmp_path):
    assert choose_page(tmp_path, has_history=False).startswith("notebooks/00_")
    assert choose_page(tmp_path, has_history=False) == START_PAGE


def test_a_learners_chapter_answers_no_prediction_and_its_charts_have_alt_text(home):
    mine, committed = (nbformat.read(root / CHAPTER, 4) for root in (home, ROOT))
    nbformat.validate(mine)
    assert any(map(reveals, mine.cells))
    for cell, original in zip(mine.cells, committed.cells, strict=True):
        outputs = cell.get("outputs", [])
        assert len(outputs) == (0 if reveals(cell) else len(original.get("outputs", [])))
        assert not any("image/png" in output.get("data", {}) for output in outputs)
    assert re.search(r'<img src="data:image/png;base64,[\w+/=]+" alt="[^"]{20}', str(mine.cells))


def test_every_link_in_a_workspace_leads_somewhere_inside_it(home):
    write_start_page(home, [])
    assert (home / "docs" / "engine.md").is_file()
    for path in [*home.rglob("*.md"), *home.rglob("*.ipynb")]:
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".ipynb":
            cells = [c for c in json.loads(text)["cells"] if c["cell_type"] == "markdown"]
            text = "\n".join("".join(cell["source"]) for cell in cells)
        text = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
        links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text)
        links = [link for link in links if not link.endswith(".ipynb")]  # test_chapters has those.
        assert [link for link in links if not (path.parent / link).exists()] == [], path


def test_a_widget_is_saved_as_its_picture():
    box = explore(lambda n: line_chart({"a": [0, n]}, title="Up", alt="Rises"), n=slider(1, 0, 9))
    data = box._repr_mimebundle_()
    assert WIDGET in data
    save_stills({"type": "notebook", "content": {"cells": [{"outputs": [{"data": data}]}]}})
    assert WIDGET not in data and 'alt="Rises"' in data["text/html"]


def test_an_extra_is_installed_with_whatever_this_environment_has(monkeypatch, tmp_path):
    wanted = extras.requirements_of("providers")
    assert [re.match(r"\w+", name)[0] for name in wanted] == ["anthropic", "openai"]
    with pytest.raises(UsageError, match="The extras are .*providers"):
        extras.requirements_of("provider")
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [command[2] for command in extras.install_commands(wanted)] == ["ensurepip", "pip"]
    uv = write(tmp_path / ".uv" / "bin" / ("uv.exe" if sys.platform == "win32" else "uv"), "")
    uv.chmod(0o755)
    assert extras.install_commands(wanted)[0][:3] == [str(uv), "pip", "install"]
