"""The pages of the manual that go into a workspace, so that a chapter's links open there."""

import posixpath
import re

from autograder.layout import content_root

# For instructors and authors. Some of these show solutions.
_FOR_STAFF = re.compile(
    r"(architecture|browser|ci|classroom|instructor|own-material|platforms|reports|writing-.*)\.md"
)
_LINKED_FOLDERS = ("notebooks/", "exercises/", "course_lib/")  # See source_pages.py for the last.
_LINK = re.compile(r"!?\[([^\]\n]*)\]\((?!\w+:|#)([^)#\s]+)[^)\s]*\)")


def manual_pages() -> dict[str, bytes]:
    """By their path in a workspace. A link to something that is not there becomes plain text."""
    paths = sorted(
        p for p in (content_root() / "docs").glob("*.md") if not _FOR_STAFF.match(p.name)
    )
    pages = {f"docs/{path.name}": path.read_text(encoding="utf-8") for path in paths}

    def keep_or_unlink(link: re.Match[str]) -> str:
        target = posixpath.normpath(f"docs/{link[2]}")
        is_there = target in pages or target.startswith(_LINKED_FOLDERS)
        return link[0] if is_there else link[1]

    return {name: _LINK.sub(keep_or_unlink, text).encode() for name, text in pages.items()}
