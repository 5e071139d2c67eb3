"""Sphinx settings for `make book`. The README is the front page, and no notebook is run."""

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from docutils import nodes
from sphinx.search.en import SearchEnglish

from autograder.learner import source_pages
from autograder.learner.predictions import reveals

project = html_title = "Context engineering"
author = "The context engineering course contributors"
copyright = f"2026, {author}"
extensions = ["myst_nb"]
html_theme = "sphinx_book_theme"
html_theme_options = {"use_download_button": False, "navbar_persistent": []}
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["book.js"]
nb_execution_mode = "off"
nb_code_prompt_show = "Made your prediction? Show the result"
nb_code_prompt_hide = "Hide the result"
myst_heading_anchors = 3

_PARTS = {"Chapters": "notebooks/*", "Exercises": "exercises/*/*", "Manual": "docs/*\nCHANGELOG"}
_alt_texts: dict[str, str] = {}


class SearchWithNumbers(SearchEnglish):
    """Sphinx drops numbers from its index and from a query. A letter in front keeps them."""

    js_splitter_code = r"""
var splitQuery = (query) =>
  (query.match(/[\p{Letter}\p{Number}_]+/gu) || []).map((word) => word.replace(/^\d+$/, "n$&"));
"""

    def split(self, input: str) -> list[str]:
        return [f"n{word}" if word.isdigit() else word for word in super().split(input)]


def add_contents(_app: Any, name: str, source: list[str]) -> None:
    if name == "index":
        for caption, pages in _PARTS.items():
            source[0] += f"\n```{{toctree}}\n:caption: {caption}\n:glob:\n:hidden:\n{pages}\n```\n"


def adapt_links(_app: Any, _name: str, source: list[str]) -> None:
    """JupyterLab calls a heading `#Left-short`, and MyST calls it `#left-short`.

    A link to try/ becomes plain HTML, because Sphinx does not build that page.
    """

    def slug(link: re.Match[str]) -> str:
        return link[1] + re.sub(r"[^\w-]", "", unquote(link[2]).lower())

    source[0] = re.sub(r"(\]\([\w./-]*#)([^)\s]+)", slug, source[0])
    source[0] = re.sub(r"\[([^]]+)]\(([./]*try/index\.html)\)", r"<a href='\2'>\1</a>", source[0])


def prepare_source_page(_app: Any, name: str, source: list[str]) -> None:
    """Only links lead to these pages. A search for a function's name must not show its solution."""
    if name.startswith(f"{source_pages.FOLDER}/"):
        source[0] = f"---\norphan: true\nnosearch: true\n---\n{source[0]}"


def prepare_chapter(_app: Any, name: str, source: list[str]) -> None:
    """Fold the answers to predictions, and note each chart's alt text, which MyST-NB drops."""
    if not name.startswith("notebooks/"):
        return
    chapter = json.loads(source[0])
    for cell in chapter["cells"]:
        if reveals(cell):
            cell["metadata"]["tags"].append("hide-output")
        for output in cell.get("outputs", []):
            if png := output.get("data", {}).get("image/png"):
                digest = hashlib.sha256(base64.b64decode("".join(png))).hexdigest()
                _alt_texts[digest] = output["metadata"]["image/png"]["alt"]
    source[0] = json.dumps(chapter)


def restore_alt_texts(_app: Any, page: nodes.document) -> None:
    for image in page.findall(nodes.image):
        if alt := _alt_texts.get(Path(image["uri"]).stem):  # MyST-NB names it by its digest.
            image["alt"] = alt


def setup(app: Any) -> None:
    app.add_search_language(SearchWithNumbers)
    app.connect("source-read", add_contents)
    app.connect("source-read", adapt_links)
    app.connect("source-read", prepare_source_page)
    app.connect("source-read", prepare_chapter)
    app.connect("doctree-read", restore_alt_texts)
