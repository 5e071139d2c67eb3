"""A learner's `next_view` runs the engine of a later chapter, in both editions."""

import nbformat
import pytest

from autograder.authoring.answers import solution_source
from autograder.authoring.chapters import text_outputs
from autograder.exercise import all_exercises, find_exercise
from tests.classroom.edition import solve
from tests.support import ROOT

CHAPTER = next((ROOT / "notebooks").glob("09_*.ipynb"))
# The solution, which also notes each stage that it runs.
NOTING = "import builtins\nbuiltins.stages_run = []\n\n" + solution_source(
    find_exercise("next_view")
).replace("proposal = stage(", "proposal = stages_run.append(target) or stage(")


@pytest.mark.slow
def test_the_learners_next_view_drives_a_later_chapter(edition, tmp_path):
    for exercise in all_exercises():
        if exercise.number <= "09":
            solve(tmp_path, exercise.assignment)
    solve(tmp_path, "next_view", NOTING)
    (tmp_path / "notebooks").mkdir()

    def run(full_course):
        chapter = nbformat.read(CHAPTER, 4)
        chapter.cells = [cell for cell in chapter.cells if cell.id != "real-run"]  # It is slow.
        chapter.cells.append(nbformat.v4.new_code_cell("print(len(stages_run))", id="count"))
        edition.execute(chapter, tmp_path / "notebooks", full_course)
        outputs = [output for cell in chapter.cells for output in cell.get("outputs", [])]
        assert [output.evalue for output in outputs if output.output_type == "error"] == []
        assert "⚠" not in str(outputs) and int(outputs[-1].text) > 0
        return {
            cell: [text for text in texts if not text.startswith("Also running your")]
            for cell, texts in text_outputs(chapter).items()
        }

    assert run(full_course=True) == run(full_course=False)
