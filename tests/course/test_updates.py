"""A workspace that is brought up to date, by the course or by an instructor's release."""

import copy
import json
import shutil
import zipfile
from pathlib import Path
from random import Random

import nbformat
import pytest
from traitlets.config import Config

from autograder.exercise import UsageError
from autograder.gradebook.course import load_settings
from autograder.grading.intake.files import notebook_cells
from autograder.grading.intake.submission import find_submissions
from autograder.grading.intake.versions import older_version, text_of
from autograder.learner.copies import learners_copy
from autograder.learner.releases import take_release
from autograder.learner.updates import Outcome, update_files, update_notebook
from autograder.learner.workspace import make_workspace, update_workspace
from tests.support import QUESTION, ROOT, SOLUTION, TRIM, notebook, with_question, write

NAME = f"exercises/{TRIM.assignment}/{TRIM.filename}"
STOCK = json.loads((ROOT / NAME).read_bytes())
OLD = ROOT / "tests" / "course" / "workspace_0_1"


def read(path):
    return json.loads(path.read_bytes())


def sources(page):
    return {cell["id"]: text_of(cell) for cell in page["cells"]}


def edited(page, **texts):
    page = copy.deepcopy(page)
    for cell in page["cells"]:
        cell["source"] = texts.get(cell["id"], cell["source"])
    return page


def outcomes(changes):
    return {change.name: change.outcome for change in changes}


def assert_valid(page):
    ids = [cell["id"] for cell in page["cells"]]
    assert len(set(ids)) == len(ids)
    nbformat.validate(copy.deepcopy(page))


def test_a_workspace_of_version_0_1_upgrades_with_all_its_work(tmp_path):
    home = shutil.copytree(OLD, tmp_path / "workspace")
    chapter, answered = (
        "notebooks/03_sliding_window.ipynb",
        "exercises/02_truncate/02_truncate.ipynb",
    )
    found = outcomes(update_workspace(home))
    assert found["notebooks/00_context_explosion.ipynb"] is Outcome.REPLACED
    assert found["exercises/01_estimate_tokens/01_estimate_tokens.ipynb"] is Outcome.REPLACED
    assert found[NAME] is Outcome.ADDED
    for name in (chapter, answered, "nbgrader_config.py"):
        assert (home / name).read_bytes() == (OLD / name).read_bytes()
    waiting = dict.fromkeys([chapter, answered], Outcome.WAITING)
    assert outcomes(update_workspace(home)) == waiting

    for change in update_workspace(home, carry=True):
        old, new = read(OLD / change.name), read(home / change.name)
        assert read(home / change.detail) == old
        assert_valid(new)
        assert sources(new)["title"] == sources(read(ROOT / change.name))["title"]
    assert "My note: 为什么?" in sources(read(home / chapter)).values()
    now = sources(read(home / answered))
    assert now["answer"] == sources(read(OLD / answered))["answer"]
    assert 'truncate("a scratch cell", 5)' in now.values()
    assert update_workspace(home) == []


def test_a_workspace_with_stamped_copies_updates_with_all_its_work(tmp_path, grader):
    with zipfile.ZipFile(Path(__file__).with_name("workspace_0_1_stamped.zip")) as sample:
        sample.extractall(home := tmp_path / "workspace")
    before = {path.relative_to(home).as_posix(): read(path) for path in home.rglob("*.ipynb")}
    chapter, solved = "notebooks/03_sliding_window.ipynb", ["truncate", "trim_history"]

    def scores():
        return [
            grader.grade_submission(one).score
            for one in find_submissions(home)
            if one.exercise.function in solved
        ]

    waiting = [change for change in update_workspace(home) if change.needs_attention]
    assert all(read(home / name) == page for name, page in before.items())
    assert "run `course update`" in str(next(one for one in waiting if one.name == chapter))
    assert scores() == [10, 10]

    for change in update_workspace(home, carry=True):
        assert read(home / change.detail) == before[change.name]
        assert_valid(read(home / change.name))
    now = list(sources(read(home / chapter)).values())
    assert "My note: 为什么?" in now and any(text.endswith("# I changed this.") for text in now)
    make_workspace(tmp_path / "new")
    assert set(sources(read(tmp_path / "new" / chapter)).values()) - set(now) <= {
        text.removesuffix("  # I changed this.") for text in now
    }
    assert (
        'truncate("a scratch cell", 5)'
        in sources(read(next(home.glob("exercises/02*/*.ipynb")))).values()
    )
    assert scores() == [10, 10] and update_workspace(home) == []

    config = Config()  # As stock nbgrader loads it.
    load_settings(config, home)
    assert config.Exchange.assignment_dir == str(home.resolve() / "exercises")


def test_running_a_notebook_is_not_editing_it(tmp_path):
    update_notebook(tmp_path, NAME, STOCK)
    page = read(tmp_path / NAME)
    for cell in page["cells"]:
        cell["source"] = text_of(cell).replace("\n", "\r\n") + "\r\n"
    page["cells"][-1] |= {"execution_count": 4, "outputs": [nbformat.v4.new_output("stream")]}
    page["cells"].append(nbformat.v4.new_code_cell())
    write(tmp_path / NAME, b"\xef\xbb\xbf" + json.dumps(page).encode())
    assert update_notebook(tmp_path, NAME, STOCK) is None
    assert update_notebook(tmp_path, NAME, edited(STOCK, why="New")).outcome is Outcome.REPLACED


@pytest.mark.parametrize("damage", ["", "my work", "[]", '{"cells": [1]}', '{"cells": [{}]}'])
def test_a_damaged_notebook_is_reported_and_left_alone(damage, tmp_path):
    path = write(tmp_path / NAME, damage)
    assert update_notebook(tmp_path, NAME, STOCK, carry=True).outcome is Outcome.UNREADABLE
    assert path.read_text(encoding="utf-8") == damage


@pytest.mark.parametrize("seed", range(40))
def test_whatever_a_learner_and_an_instructor_change_both_arrive(seed, tmp_path):
    rng = Random(seed)

    def meddle(page, who):
        for n in range(rng.randint(1, 5)):
            cells, text = page["cells"], f"{who} {n}"
            place = rng.randrange(len(cells))
            action = rng.choice(["edit", "add", "delete", *(["copy"] if who == "learner" else [])])
            if action == "edit":
                cells[place]["source"] = text
            elif action == "delete":
                del cells[place]
            else:
                like = cells[place] if action == "copy" else nbformat.v4.new_code_cell()
                cells.insert(place, like | {"source": text, "id": f"{who}-{n}"})
        return page

    mine, release = meddle(learners_copy(STOCK), "learner"), meddle(copy.deepcopy(STOCK), "teacher")
    write(tmp_path / NAME, mine)
    update_notebook(tmp_path, NAME, release, carry=True)
    merged = read(tmp_path / NAME)
    assert_valid(merged)
    written = [text for text in sources(mine).values() if text.startswith("learner")]
    assert sorted(t for t in sources(merged).values() if t.startswith("learner")) == sorted(written)
    for text in sources(release).values():
        assert not text.startswith("teacher") or any(text in t for t in sources(merged).values())
    assert update_notebook(tmp_path, NAME, release, carry=True) is None


def test_a_copied_answer_cell_does_not_take_the_place_of_the_real_one(tmp_path):
    mine = edited(learners_copy(STOCK), answer=SOLUTION)
    place = list(sources(mine)).index("answer")
    mine["cells"].insert(place, mine["cells"][place] | {"id": "a-copy", "source": "# first try"})
    write(tmp_path / NAME, mine)
    update_notebook(tmp_path, NAME, with_question(STOCK), carry=True)
    assert sources(read(tmp_path / NAME))["answer"] == SOLUTION
    texts = list(sources(read(tmp_path / NAME)).values())
    assert texts.index("# first try") < texts.index(SOLUTION)


def test_a_release_reaches_a_student_who_has_begun_and_stays(tmp_path):
    home, exchange = tmp_path / "student", tmp_path / "exchange"
    make_workspace(home, exchange)
    begun = edited(read(home / NAME), answer=SOLUTION)
    write(home / NAME, begun)
    released = exchange / "context-engineering" / "outbound" / TRIM.assignment / TRIM.filename
    write(released, with_question(STOCK))
    for _ in range(2):  # The second time, a tab that was left open has saved the old version.
        assert outcomes(update_workspace(home)) == {NAME: Outcome.CARRIED}
        now = read(home / NAME)
        assert QUESTION in sources(now).values() and sources(now)["answer"] == SOLUTION
        write(home / NAME, begun)
    assert [read(path) for path in (home / "earlier").iterdir()] == [begun, begun]

    write(home / NAME, now)
    write(released, "half written")
    assert [change.outcome for change in update_workspace(home)] == [Outcome.NOT_TAKEN]
    shutil.rmtree(exchange)
    assert update_workspace(home, carry=True) == [] and read(home / NAME) == now


def test_a_downloaded_release_is_taken_under_the_name_that_a_browser_gave_it(tmp_path):
    write(tmp_path / "home" / NAME, notebook())
    download = write(tmp_path / "03_trim_history (1).ipynb", with_question(STOCK))
    assert outcomes(take_release(tmp_path / "home", download)) == {NAME: Outcome.CARRIED}
    assert {QUESTION, SOLUTION} <= set(sources(read(tmp_path / "home" / NAME)).values())
    for path, cause in [
        (tmp_path / "missing.ipynb", "no file or folder"),
        (write(tmp_path / "notes.ipynb", STOCK), "not named after an exercise"),
        (write(tmp_path / "02_truncate.ipynb", STOCK), "not the notebook of 02_truncate"),
        (write(tmp_path / TRIM.filename, "<html>Log in</html>"), "not the notebook"),
        (tmp_path / "home" / NAME, "your own exercise's folder"),
    ]:
        with pytest.raises(UsageError, match=cause):
            list(take_release(tmp_path / "home", path))


def test_an_edited_page_of_the_manual_is_kept_when_a_new_one_comes(tmp_path):
    list(update_files(tmp_path, {"docs/a.md": b"one", "docs/b.md": b"one"}))
    write(tmp_path / "docs" / "a.md", "my notes")
    assert list(update_files(tmp_path, {"docs/a.md": b"one"})) == []
    a, b = update_files(tmp_path, {"docs/a.md": b"two", "docs/b.md": b"two"})
    assert (a.outcome, b.outcome) == (Outcome.SET_ASIDE, Outcome.REPLACED)
    assert (tmp_path / a.detail).read_bytes() == b"my notes"


def test_only_work_that_lacks_the_instructors_changes_is_called_older():
    def note(release, work):
        return older_version(TRIM, release, notebook_cells(work, "work"))

    asked, reworded = with_question(STOCK), edited(STOCK, why="A new reason.")
    script = {"cells": [{"cell_type": "code", "source": SOLUTION}]}
    assert "'question', 'reply'" in note(asked, notebook()) and "'reply'" in note(asked, script)
    assert "'why'" in note(reworded, notebook())
    assert note(asked, edited(asked, reply="Because.", task="tidied away")) == ""
    assert note(reworded, edited(STOCK, why="A new\nreason. My note.")) == ""
    assert note(reworded, script) == note(STOCK, edited(STOCK, why="")) == ""
