"""Grade one class with `course grade` and with stock nbgrader, and compare the time they take.

    python benchmarks/grading.py [--students 200] [--large 2000] [--no-stock]

Both are timed as whole commands, start-up and gradebook included. Stock nbgrader runs with its
default preprocessors: a kernel for each notebook. Its test cells hold plain assertions, as an
ordinary nbgrader course's would, and far fewer cases than `course grade` runs. A fifth of the
notebooks are untidy, with scratch cells, magics and plots.

A shared machine's speed varies, and one short run may meet a slow moment. So `course grade` marks
the class three times before stock nbgrader's long run and three times after it. The median counts.
"""

import argparse
import json
import platform
import sqlite3
import subprocess
import sysconfig
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from statistics import median

import psutil

from autograder.authoring.sample_class import add_sample_class
from autograder.exercise import find_exercise
from autograder.instructor.batch.executors import available_cores
from autograder.learner.workspace import make_course
from tests.grader.untidy import make_untidy

TRIM = find_exercise("03_trim_history")
UNTIDY_ONE_IN = 5
STOCK_CONFIG = """c = get_config()
c.CourseDirectory.course_id = "context-engineering"
c.CourseDirectory.source_directory = "solutions"
c.CourseDirectory.release_directory = "exercises"
"""
STOCK_CELLS = {
    "setup": "from course_lib import *\ndel trim_history, trimHistory",
    "visible": "trim = globals().get('trimHistory') or trim_history\nassert trim([], 3, 2)",
    "hidden": (
        "history = [system('s'), user('u'), call('a', 'b'), result('a'), result('b')]\n"
        "kept = trim(history, 3, 2)\n"
        "assert not pairing_errors(kept['messages'] if isinstance(kept, dict) else kept[0])"
    ),
}


def make_class(folder: Path, students: int) -> Path:
    make_course(folder)
    add_sample_class(folder / "submitted", TRIM, students)
    rng = Random(0)
    for path in sorted((folder / "submitted").rglob(TRIM.filename))[::UNTIDY_ONE_IN]:
        notebook = json.loads(path.read_bytes())
        make_untidy(notebook, TRIM, rng)
        path.write_text(json.dumps(notebook, indent=1), encoding="utf-8")
    return folder


def make_stock(folder: Path) -> Path:
    (folder / "nbgrader_config.py").write_text(STOCK_CONFIG, encoding="utf-8")
    for path in folder.rglob(TRIM.filename):
        notebook = json.loads(path.read_bytes())
        for cell in notebook["cells"]:
            cell["source"] = STOCK_CELLS.get(cell["id"], cell["source"])
        path.write_text(json.dumps(notebook), encoding="utf-8")
    measure(folder, "nbgrader", "generate_assignment", TRIM.assignment, "--force")
    return folder


def measure(folder: Path, program: str, *arguments: str) -> tuple[float, float]:
    """Seconds, and the peak of resident megabytes summed over the command's processes."""
    command = [str(Path(sysconfig.get_path("scripts"), program)), *arguments]
    quiet, peak, start = subprocess.DEVNULL, 0, time.perf_counter()
    with psutil.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as process:
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.25) != 0:
                    raise SystemExit(f"{' '.join(command)} failed")
                return time.perf_counter() - start, peak / 2**20


def report(name: str, folder: Path, students: int, *command: str) -> float:
    seconds, megabytes = measure(folder, *command)
    with closing(sqlite3.connect(folder / "gradebook.db")) as database:
        query = "select count(*), count(nullif(auto_score, 0)) from grade where auto_score >= 0"
        marks, above_zero = database.execute(query).fetchone()
    if marks != 2 * students or above_zero < students:
        raise SystemExit(f"{name} left {marks} marks, {above_zero} above zero, in the gradebook")
    each = 1000 * seconds / students
    print(f"{name:<26}{students:>6} {seconds:>8.2f} s {each:>8.1f} ms each {megabytes:>6.0f} MB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--large", type=int, default=2_000)
    parser.add_argument("--no-stock", action="store_true", help="skip the slow comparison")
    options = parser.parse_args()
    print(f"{available_cores()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as name:
        size, root = options.students, Path(name)

        def ours(number: int) -> float:
            folder = make_class(root / f"ours{number}", size)
            return report("course grade", folder, size, "course", "grade")

        times = [ours(number) for number in range(3)]
        report("course grade, no changes", root / "ours0", size, "course", "grade")
        if large := options.large:
            report("course grade", make_class(root / "large", large), large, "course", "grade")
        if not options.no_stock:
            folder = make_stock(make_class(root / "stock", size))
            stock = report("stock nbgrader", folder, size, "nbgrader", "autograde", TRIM.assignment)
            times += [ours(number) for number in range(3, 6)]
            print(f"course grade is {stock / median(times):.1f} times as fast")


if __name__ == "__main__":
    main()
