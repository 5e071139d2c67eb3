import re

import pytest

import course_lib
from tests.support import ROOT


@pytest.mark.parametrize("page", ["engine.md", "library.md", "measuring-loss.md", "models.md"])
def test_the_python_examples_run(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})


def test_every_export_is_shown_in_a_page_a_chapter_or_an_exercise():
    pages = [*ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    pages += ROOT.glob("exercises/*/*.ipynb")
    words = {word for page in pages for word in re.findall(r"\w+", page.read_text("utf-8"))}
    assert [name for name in course_lib.__all__ if name not in words] == []
