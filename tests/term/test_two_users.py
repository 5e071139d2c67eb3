"""nbgrader's exchange between an instructor and a student who are different Unix users."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from autograder.learner.workspace import make_workspace
from tests.support import ONE_STEP_BACK, ROOT, SOLUTION, TRIM, write
from tests.term.acting import NAME, add_question, configure, filled_in, mark_by_hand, records

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="only root can be two users"
)
INSTRUCTOR, STUDENT = 54_321, 54_322
PACKAGES = [ROOT / "tests" / "quick_start", ROOT, sysconfig.get_path("purelib")]


def can(uid, *command, env=None):
    user = {"user": uid, "group": uid, "extra_groups": []}
    try:
        return not subprocess.run(command, capture_output=True, env=env, cwd="/", **user).returncode
    except PermissionError:
        return False


def copy_python(folder):
    """Python is often installed in root's own folder, which is closed to other users."""
    stdlib = Path(sysconfig.get_path("stdlib"))
    unneeded = shutil.ignore_patterns("*-packages", "test", "config-*", "idlelib", "*.opt-?.pyc")
    shutil.copytree(stdlib, folder / "lib" / stdlib.name, ignore=unneeded)
    for library in stdlib.parent.glob("libpython*.so.*"):
        shutil.copy(library, folder / "lib")
    (folder / "bin").mkdir()
    return shutil.copy(sys.executable, folder / "bin")


@pytest.fixture
def as_user(server):
    python = sys.executable
    env = {"PATH": os.defpath, "PYTHONPATH": os.pathsep.join(map(str, PACKAGES))}
    if not can(STUDENT, python, "-c", "import json"):
        python = copy_python(server / "python")
        env["LD_LIBRARY_PATH"] = str(server / "python" / "lib")
        env["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))  # nbconvert's templates.
    if not can(STUDENT, python, "-c", "import autograder, traitlets", env=env):
        pytest.skip("other users cannot read this checkout")
    script = Path(__file__).with_name("as_users.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([python, "-P", script], env=env, **pipes) as process:

        def run(uid, home, command):
            print(json.dumps([uid, str(home), command.split()]), file=process.stdin, flush=True)
            assert process.stdout.readline() == "0\n", command

        yield run


@pytest.fixture
def server():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders let no other user in.
        Path(folder).chmod(0o755)
        yield Path(folder)


def give(folder, uid, mode):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, uid, uid)
    folder.chmod(mode)


@pytest.mark.slow
def test_a_resubmission_and_a_changed_mark_reach_the_other_user(course, server, as_user):
    add_question(course)
    course, home, exchange = shutil.move(course, server / "class"), server / "home", server / "x"
    configure(course, f"c.Exchange.root = {str(exchange)!r}")
    make_workspace(home, exchange)
    shutil.rmtree(home / "exercises" / NAME)
    exchange.mkdir()
    give(exchange, INSTRUCTOR, 0o777)
    give(course, INSTRUCTOR, 0o700)
    give(home, STUDENT, 0o700)

    as_user(INSTRUCTOR, course, f"nbgrader release_assignment {NAME}")
    as_user(STUDENT, home, f"nbgrader fetch_assignment {NAME}")
    for answer in (ONE_STEP_BACK, SOLUTION):
        work = filled_in(course, TRIM, answer=answer, essay="If `a < b`, it is an orphan.")
        write(home / "exercises" / NAME / TRIM.filename, work)
        as_user(STUDENT, home, f"nbgrader submit {NAME}")
        as_user(INSTRUCTOR, course, f"nbgrader collect {NAME}")
    as_user(INSTRUCTOR, course, "course grade")
    for score in (1, 2):
        mark_by_hand(course, f"user{STUDENT}", "essay", score)
        as_user(INSTRUCTOR, course, f"nbgrader generate_feedback {NAME}")
    as_user(INSTRUCTOR, course, f"nbgrader release_feedback {NAME}")
    as_user(INSTRUCTOR, course, "course export --output grades.csv")
    as_user(STUDENT, home, f"nbgrader fetch_feedback {NAME}")

    (row,) = records((course / "grades.csv").read_text(encoding="utf-8"))
    assert (row["student"], row["score"]) == (f"user{STUDENT}", "12")
    (page,) = home.glob(f"exercises/{NAME}/feedback/*/*.html")
    text = page.read_text(encoding="utf-8")
    assert "(Score: 12.0 / 12.0)" in text and "<code>a &lt; b</code>" in text
    assert can(STUDENT, "ls", exchange)
    for closed in (course, exchange / "context-engineering" / "inbound"):
        assert not can(STUDENT, "ls", closed)
