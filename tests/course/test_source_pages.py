"""A link to a file of the library opens a page, in a workspace and in the book."""

import json
import re

from autograder.learner import workspace
from autograder.learner.source_pages import with_source_pages
from tests.support import SOLUTION, notebook, write

LINK = "See [`window.py`](../course_lib/techniques/window.py#L3)."
PAGE = "docs/source/course_lib/techniques/window.md"


def test_a_chapters_link_opens_a_page_in_the_workspace_and_no_code_is_copied(tmp_path, monkeypatch):
    chapter = notebook()
    chapter["cells"][0]["source"] = LINK
    write(tmp_path / "course" / "notebooks" / "99_links.ipynb", chapter)
    monkeypatch.setattr(workspace, "content_root", lambda: tmp_path / "course")
    home = tmp_path / "home"
    workspace.update_workspace(home)

    copy = json.loads((home / "notebooks" / "99_links.ipynb").read_bytes())
    link = re.search(r"\]\((.*)\)", copy["cells"][0]["source"])[1]
    page = (home / "notebooks" / link).read_text(encoding="utf-8")
    assert SOLUTION.splitlines()[0] in page and "It shows the solution" in page
    assert {path.name for path in home.rglob("*.py")} == {"nbgrader_config.py"}
    assert workspace.update_workspace(home) == []


def test_only_links_to_files_of_the_library_change():
    others = b"[a](../course_lib/missing.py) [b](../autograder/hidden/truncate.py) [c](engine.md)"
    assert with_source_pages({"docs/a.md": others}) == {"docs/a.md": others}
    files = with_source_pages({"index.md": b"[a](course_lib/techniques/window.py)"})
    assert files["index.md"] == f"[a]({PAGE})".encode() and PAGE in files
