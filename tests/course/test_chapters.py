import json
import re
from itertools import pairwise

import nbformat
import pytest

from autograder.authoring.chapters import run_chapter, text_outputs
from autograder.exercise import all_exercises
from autograder.learner.after_a_pass import explanation, stretch_problem
from autograder.learner.predictions import reveals
from tests.course.repeats import run_with_repeats
from tests.support import ROOT, write

CHAPTERS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [*CHAPTERS, *ROOT.glob("exercises/*/*.ipynb"), *ROOT.glob("docs/*.md"), ROOT / "README.md"]
each_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@each_chapter
def test_a_fresh_kernel_prints_what_is_committed(path):
    assert_as_committed(run_chapter(path), path)


@pytest.mark.slow
@each_chapter
def test_it_prints_the_same_however_often_a_cell_is_run(path):
    fresh, faults = run_with_repeats(path)
    assert not faults, "\n".join(faults)
    assert_as_committed(fresh, path)


def assert_as_committed(fresh, path):
    assert text_outputs(fresh) == text_outputs(nbformat.read(path, 4)), "run `course build`"
    assert [output.text for output in outputs(fresh) if output.get("name") == "stderr"] == []


@pytest.mark.slow
def test_a_cell_that_changes_when_it_is_run_again_is_found(tmp_path):
    sources = {
        "start": "from course_lib.visuals.figure import line_chart\nlog, name = [0], 'first'",
        "grows": "log.append(1)\nline_chart({'log': log}, title='Same', alt='Same')",
        "reads": "name",
        "sound": "print(1 + 1)",
        "rebinds": "name = 'second'",
        "fails": "del log",
    }
    cells = [nbformat.v4.new_code_cell(source, id=name) for name, source in sources.items()]
    path = write(tmp_path / "chapter.ipynb", dict(nbformat.v4.new_notebook(cells=cells)))
    assert [fault.partition(":")[0] for fault in run_with_repeats(path).faults] == [
        *(f"Cell {name!r}, run twice in a row" for name in ("grows", "fails")),
        *(f"Cell {n!r}, run again after the whole chapter" for n in ("grows", "reads", "fails")),
        "The name `name` is set in cells ['start', 'rebinds'] and used in ['reads'].",
    ]


@each_chapter
def test_each_prediction_has_a_hidden_answer_and_a_folded_reading(path):
    cells = nbformat.read(path, 4).cells
    starts = [number for number, cell in enumerate(cells) if "**Predict" in cell.source]
    problems = [] if starts else ["the chapter asks for no prediction"]
    for start, stop in pairwise([*starts, len(cells)]):
        answers = [number for number in range(start, stop) if reveals(cells[number])]
        if not answers:
            problems.append(f"no cell tagged `reveal` follows {cells[start].id!r}")
            continue
        reading = next(cell for cell in cells[answers[-1] :] if cell.cell_type == "markdown")
        if not re.match(r"<details><summary>.+</summary>\n\n", reading.source):
            problems.append(f"{reading.id!r} must open with a fold, and a blank line after it")
    assert problems == []


@pytest.mark.parametrize("exercise", all_exercises(), ids=lambda exercise: exercise.assignment)
def test_each_exercise_has_an_explained_solution_and_a_stretch_problem(exercise):
    explained, stretch = explanation(exercise), stretch_problem(exercise)
    assert re.findall(r"(?m)^### (.*)", explained) == ["Why it works", "The most common wrong turn"]
    assert len(stretch.split()) > 30


@pytest.mark.parametrize("path", sorted(ROOT.glob("exercises/*/*.ipynb")), ids=lambda p: p.stem)
def test_each_exercise_says_how_to_work(path):
    assert "## How to work" in path.read_text(encoding="utf-8")


@each_chapter
def test_it_renders_without_a_kernel(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert "widgets" not in notebook.metadata
    pictures = [output for output in outputs(notebook) if "image/png" in output.get("data", {})]
    assert pictures and all(len(output.metadata["image/png"]["alt"]) > 20 for output in pictures)
    assert "SOLUTION" not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    text = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text)
    assert [link for link in links if not (path.parent / link).exists()] == []


@each_chapter
def test_it_is_short_enough_and_links_to_its_source(path):
    text = " ".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "markdown")
    assert 1_200 <= len(text.split()) <= 2_000
    assert re.search(r"\]\(\.\./course_lib/\S+\.py\)", text)
