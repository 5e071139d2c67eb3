"""What an answer can reach. Every target is a file, listener or process that the test made."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import autograder
import course_lib
from autograder.cases import Case
from autograder.exercise import UsageError
from autograder.grading.grader import Grader
from autograder.grading.intake.files import Cell
from autograder.grading.intake.program import find_program
from autograder.grading.intake.submission import Submission
from autograder.grading.loader import Loader, Setup
from autograder.grading.runner import Runner
from autograder.grading.sandbox.launcher import Sandbox
from autograder.instructor.batch import job
from autograder.instructor.batch.run import Batch
from tests.support import SOLUTION, TRIM, notebook, write


def attempt(sandbox, statements):
    """Run statements as an answer. Its value is whatever they leave in `got`."""
    source = (
        "import ctypes, fcntl, os, resource, socket, subprocess, sys, threading\n"
        f"def trim_history():\n    got = None\n    {statements}\n    return got"
    )
    program = find_program([Cell(1, source)], TRIM.spellings, ())
    runner = Runner(Loader(Setup(TRIM), program), sandbox)
    try:
        return runner.run(Case())
    finally:
        runner.close()


@pytest.fixture
def confined(grader):
    if obstacle := grader.sandbox.obstacle():
        pytest.skip(obstacle)
    return grader.sandbox


def refused(outcome):
    return bool({"PermissionError", "ImportError", "ValueError"} & set(outcome.error_types))


@pytest.mark.parametrize(
    "statement",
    [
        "got = open({file!r}).read()",
        "got = os.listdir({folder!r})",
        "open({file!r}, 'a').write('x')",
        "open({folder!r} + '/new', 'w')",
        "os.open({file!r}, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate({file!r}, 0)",
        "os.remove({file!r})",
        "os.rename({file!r}, 'mine')",
        "os.link({file!r}, 'mine')",
        "os.symlink({file!r}, 'mine')",
        "os.chmod({file!r}, 0)",
        "os.utime({file!r}, (0, 0))",
        "os.setxattr({file!r}, 'user.x', b'x')",
    ],
)
def test_files_outside_the_scratch_folder(confined, tmp_path, statement):
    file = write(tmp_path / "gradebook.db", "marks")
    before = file.stat()
    assert refused(attempt(confined, statement.format(file=str(file), folder=str(tmp_path))))
    assert (file.stat().st_ctime_ns, file.read_bytes()) == (before.st_ctime_ns, b"marks")
    assert list(tmp_path.iterdir()) == [file]


def test_checks_and_solutions(confined):
    hidden = Path(autograder.__path__[0], "hidden", "trim_history.py")
    for path in (hidden, sys.modules[course_lib.trim_history.__module__].__file__):
        assert refused(attempt(confined, f"got = open({str(path)!r}).read()"))
    assert refused(attempt(confined, "import autograder.hidden.trim_history"))
    loaded = attempt(confined, "got = [name for name in sys.modules if 'autograder' in name]").value
    assert all(
        name in ("autograder", "autograder.grading") or ".sandbox" in name for name in loaded
    )


def test_the_traces_that_would_show_a_policy_the_future(confined):
    trace = Path(course_lib.__path__[0], "accounting", "data", "coding-runs.trace.jsonl.xz")
    assert trace.is_file()
    assert refused(attempt(confined, f"got = open({str(trace)!r}).read()"))


def test_the_environments_secrets(confined, monkeypatch):
    monkeypatch.setenv("COURSE_SEED", "a secret")
    with Sandbox() as sandbox:
        assert "a secret" not in attempt(sandbox, "got = str(os.environ)").value
        assert refused(attempt(sandbox, f"got = open('/proc/{os.getpid()}/environ').read()"))


@pytest.mark.parametrize(
    ("family", "kind"), [("INET", "STREAM"), ("INET", "DGRAM"), ("UNIX", "DGRAM")]
)
def test_the_network(confined, family, kind):
    family, kind = getattr(socket, f"AF_{family}"), getattr(socket, f"SOCK_{kind}")
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else "")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        connect = f"socket.socket({family:d}, {kind:d}).connect({listener.getsockname()!r})"
        assert refused(attempt(confined, connect))


def test_other_processes(confined):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        for statement in (
            f"os.kill({bystander.pid}, 9)",
            f"fcntl.fcntl(0, fcntl.F_SETOWN, {bystander.pid})",
            f"resource.prlimit({bystander.pid}, resource.RLIMIT_CPU, (0, 0))",
            "os.fork()",
            "subprocess.run([sys.executable, '-V'])",
            "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
        ):
            assert refused(attempt(confined, statement)), statement
        assert bystander.poll() is None
        bystander.communicate(b"\n")


def test_nothing_outlives_a_run(confined):
    start = "threading.Thread(target=threading.Event().wait).start(); os.makedirs('a/b')"
    pid = attempt(confined, f"{start}; open('note', 'w').write('x'); got = os.getpid()").value
    assert attempt(confined, "got = os.listdir('.')").value == []
    assert not psutil.pid_exists(pid)


def test_a_scratch_folder_that_cannot_be_emptied_is_replaced(confined):
    assert not attempt(confined, "for _ in range(1500): os.mkdir('d'); os.chdir('d')").error
    assert attempt(confined, "got = os.listdir('.')").value == []


def test_ordinary_libraries_still_work(confined):
    use = "import decimal, hashlib, numpy, sqlite3, tempfile; tempfile.TemporaryFile().write(b'x')"
    assert attempt(confined, f"{use}; got = numpy.arange(3).sum()").value == 3


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's headers")
@pytest.mark.parametrize(
    ("column", "header"), [(0, "x86_64-linux-gnu/asm/unistd_64.h"), (1, "asm-generic/unistd.h")]
)
def test_system_call_numbers_are_the_kernels(column, header):
    from autograder.grading.sandbox.syscalls import ALLOWED, CONDITIONAL

    path = Path("/usr/include", header)
    if not path.is_file():
        pytest.skip(f"{header} is not installed")
    known = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", path.read_text("utf-8")))
    known.setdefault("newfstatat", known.get("fstatat"))
    ours = {name: row[column] for name, row in (ALLOWED | CONDITIONAL).items()}
    assert ours == {name: int(known[name]) if name in known else None for name in ours}


def test_without_fork_the_limits_still_hold():
    with Sandbox(fork=False) as sandbox:
        assert Grader(sandbox).grade(TRIM, [Cell(1, f"print('hello')\n{SOLUTION}")]).score == 10
        looping = find_program([Cell(1, "def trim_history():\n while 1: 0")], TRIM.spellings, ())
        runner = Runner(Loader(Setup(TRIM), looping), sandbox)
        assert "time limit" in runner.run(Case()).error


def test_without_confinement_grading_says_so_or_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(job._this_thread, "sandbox", Sandbox(fork=False), raising=False)
    submissions = [Submission("a", TRIM, write(tmp_path / TRIM.filename, notebook()))]
    batch = Batch(submissions)
    assert batch.run()[0].score == 10 and batch.obstacles == {"confinement needs Linux"}
    with pytest.raises(UsageError, match="cannot be confined"):
        Batch(submissions, require_sandbox=True).run()
