"""Pages that show the library's files, for the links to them in a workspace and in the book.

They are Markdown and not Python, so that neither an import nor the grader can mistake one for code.
They come from the installed library, so in the classroom edition they hold no solution.
"""

import re
from collections.abc import Mapping
from pathlib import Path

import course_lib

FOLDER = "docs/source"
_INSTALLED = Path(course_lib.__path__[0]).parent
_LINK = re.compile(r"\]\(((?:\.\./)*)(course_lib/[\w/]+)\.py(?:#[\w-]*)?\)")
_MARKER = re.compile(r"^ *### (BEGIN|END) SOLUTION\n", re.MULTILINE)


def with_source_pages(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files, by path, with a page for each file of the library that they link to."""
    result = dict(files)

    def relink(link: re.Match[str]) -> str:
        up, module = link.groups()
        if not (_INSTALLED / f"{module}.py").is_file():
            return link[0]
        result[f"{FOLDER}/{module}.md"] = _page(f"{module}.py").encode()
        return f"]({up}{FOLDER}/{module}.md)"

    for name, data in files.items():
        if name.endswith((".md", ".ipynb")):
            result[name] = _LINK.sub(relink, data.decode()).encode()
    return result


def _page(name: str) -> str:
    code, markers = _MARKER.subn("", (_INSTALLED / name).read_text(encoding="utf-8"))
    about = "This is a copy of one file of the library, for reading."
    if markers:
        about += " **It shows the solution to an exercise**, so write your own answer first."
    return f"# `{name}`\n\n{about}\n\n~~~~python\n{code}~~~~\n"
