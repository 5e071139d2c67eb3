"""Which of the library's files an answer must not read. It may import from all the others."""

from importlib import import_module
from pathlib import Path

import course_lib

LIBRARY = Path(course_lib.__path__[0]).resolve()
_MARKER = b"### " + b"BEGIN SOLUTION"  # In two parts, or this file would seem to hold one.


def load_solutions() -> list[Path]:
    """Import the modules that a worker cannot read, and list every file that it cannot."""
    course_lib.techniques.public_names()
    files = [path for path in LIBRARY.rglob("*.py") if _MARKER in path.read_bytes()]
    for file in files:
        parts = file.relative_to(LIBRARY.parent).with_suffix("").parts
        if all(part.isidentifier() for part in parts):
            import_module(".".join(parts))
    # An editor's backup may lie beside a solution, so nothing else there is readable either.
    beside = {path for folder in {file.parent for file in files} for path in folder.iterdir()}
    # A trace tells the final project's policy what a run is going to need.
    files += LIBRARY.rglob("*.trace.jsonl*")
    return files + [p for p in beside if p.suffix != ".py" and not (p / "__init__.py").is_file()]
