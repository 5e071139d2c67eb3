"""Gathers the book's pages in a folder, for Sphinx. The README becomes the front page."""

import sys
from pathlib import Path

from autograder.learner.source_pages import with_source_pages

ROOT = Path(__file__).resolve().parents[2]
PATTERNS = "README.md CHANGELOG.md LICENSE notebooks/*.ipynb exercises/*/*.ipynb docs/*.*".split()


def gather(folder: Path) -> None:
    paths = [path for pattern in PATTERNS for path in ROOT.glob(pattern)]
    files = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in paths}
    files["index.md"] = files.pop("README.md")
    for name, data in with_source_pages(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


if __name__ == "__main__":
    gather(Path(sys.argv[1]))
