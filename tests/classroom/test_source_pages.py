import pytest

from autograder.instructor.classroom.audit import find_leaks
from tests.support import SOLUTION

PAGE_EVERY_FILE = """
from pathlib import Path
from autograder.learner.source_pages import with_source_pages
import course_lib

library = Path(course_lib.__path__[0])
links = [f"[a]({path.relative_to(library.parent).as_posix()})" for path in library.rglob("*.py")]
print(*map(bytes.decode, with_source_pages({"index.md": " ".join(links).encode()}).values()))
"""


@pytest.mark.slow
def test_the_edition_has_no_try_page_and_its_source_pages_hold_no_solution(
    edition, files, tmp_path
):
    assert not [name for name in files if name.startswith(("try/", "docs/book/", ".github/"))]
    pages = edition.run("python", "-c", PAGE_EVERY_FILE, cwd=tmp_path).stdout
    assert SOLUTION.splitlines()[0] in pages
    assert find_leaks(files | {"docs/source/all.md": pages.encode()}) == []
