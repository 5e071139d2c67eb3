"""`course gradescope`: the zip from which Gradescope builds one assignment's grader.

It holds this version of the grader and a course of one assignment, so that an upload is graded by
the same commands, with the same seed and checks, as it would be on the instructor's machine.
"""

import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from jinja2 import Environment, PackageLoader, StrictUndefined

import autograder
from autograder.exercise import Exercise
from autograder.gradebook.autograded import Release
from autograder.gradebook.course import CONFIG_FILE, Course
from autograder.grading.private import SEED_FILE, read_private
from autograder.instructor.reports.results import Result

_DISTRIBUTION = "context-engineering-course"
_PACKAGES = ("autograder", "course_lib", "course_cli")
# The instructor's own settings name paths on their machine, and Gradescope has its own late rule.
_CONFIG = """\
from pathlib import Path

from autograder.gradebook.config import configure_course

configure_course(get_config(), Path(__file__).parent)  # noqa: F821
"""


def autograder_zip(course: Course, exercise: Exercise) -> bytes:
    Release(course, exercise)  # Refused here, if it would be refused there.
    read_private(course.private_folder).hidden_checks(exercise)
    files = dict(_course_files(course, exercise))
    for package in _PACKAGES:
        files |= _files_in(Path(autograder.__file__).parents[1] / package, f"packages/{package}")
    files["requirements.txt"] = "\n".join([*_requirements(), ""]).encode()
    scripts = _scripts(exercise)
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        for name, content in (scripts | files).items():
            entry = ZipInfo(name)
            entry.create_system = 3  # Unix, so that the permissions are read.
            entry.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return data.getvalue()


def _course_files(course: Course, exercise: Exercise) -> Iterator[tuple[str, bytes]]:
    for step, folder in (("source", "solutions"), ("release", "exercises")):
        name = exercise.assignment
        yield from _files_in(course.folder(step) / name, f"course/{folder}/{name}").items()
    yield from _files_in(course.private_folder, "course/private").items()
    yield f"course/private/{SEED_FILE}", read_private(course.private_folder).seed.encode()
    yield f"course/{CONFIG_FILE}", _CONFIG.encode()


def _files_in(folder: Path, prefix: str) -> dict[str, bytes]:
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        f"{prefix}/{name.as_posix()}": (folder / name).read_bytes()
        for name in names
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def _requirements() -> list[str]:
    wanted = metadata.requires(_DISTRIBUTION) or []
    return [one for one in wanted if not re.search(r"\bextra *==", one)]


def _scripts(exercise: Exercise) -> dict[str, bytes]:
    templates = Environment(
        loader=PackageLoader("autograder.instructor.platforms"),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    values = {
        "assignment": exercise.assignment,
        "python": f"3.{sys.version_info.minor}",  # The same as here, for the same marks.
    }
    return {
        name: templates.get_template(f"{name}.jinja").render(values).encode()
        for name in ("setup.sh", "run_autograder")
    }


def gradescope_json(own: Sequence[Result]) -> str:
    """The top-level score overrides the tests, so it can carry penalties and manual marks."""
    tests = [
        {
            "name": f"{result.mark.assignment}: {check.name}",
            "score": round(check.score, 4),
            "max_score": round(check.max_score, 4),
            "status": "passed" if check.passed else "failed",
            "output": check.message,
            "visibility": "after_published" if check.hidden else "visible",
        }
        for result in own
        for check in result.checks
    ]
    # Students see this at once, so it leaves out the adjustments, which give away the total.
    notes = [f"{result.mark.assignment}: {note}" for result in own for note in result.mark.notes]
    document = {
        "score": round(sum(result.score for result in own), 4),
        "output": "\n".join(notes),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "tests": tests,
    }
    return json.dumps(document, indent=1) + "\n"
