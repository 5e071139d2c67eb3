"""Starting workers: forked from a server where the system can, else each as a new interpreter."""

import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from autograder.grading.sandbox.channel import Channel

_PID = struct.Struct("i")
# All that Python may need in order to start. Nothing else is passed on, so no secret is.
_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")


class Sandbox:
    """Gives out one worker at a time. Use it in a `with` block, from one thread."""

    def __init__(self, *, fork: bool = hasattr(os, "fork")) -> None:
        self._fork = fork
        self._server: _Server | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def obstacle(self) -> str:
        """Why student code is not confined here, or the empty string if it is."""
        return self._running_server().obstacle if self._fork else "confinement needs Linux"

    def start_worker(self) -> Channel:
        if not self._fork:
            return _spawn_worker()
        try:
            return self._running_server().fork_worker()
        except OSError:  # The server could not clean up after the last student, or was killed.
            self.close()
            return self._running_server().fork_worker()

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
            self._server = None

    def _running_server(self) -> "_Server":
        self._server = self._server or _Server()
        return self._server


class _Server:
    def __init__(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process, self._scratch = _start_python(
                # Imports are faster with fewer searches for garbage.
                "import gc; gc.set_threshold(100_000); "
                "from autograder.grading.sandbox.server import main; main()",
                str(theirs.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        with self._control.makefile("rb") as lines:
            greeting = lines.readline()
        if not greeting:
            self.close()
            raise OSError("the process that runs answers did not start")
        self.obstacle = greeting.decode().strip()

    def fork_worker(self) -> Channel:
        ours, theirs = socket.socketpair()
        with theirs:  # Open until the reply, as macOS can lose a socket that is closed in transit.
            socket.send_fds(self._control, [b"+"], [theirs.fileno()])
            reply = self._control.recv(_PID.size)
        if len(reply) != _PID.size:
            raise ConnectionError("the process that runs answers has ended")
        return Channel(ours, _PID.unpack(reply)[0], self._kill_worker)

    def _kill_worker(self) -> None:
        with suppress(OSError):
            self._control.sendall(b"-")

    def close(self) -> None:
        self._control.close()
        self._process.wait()
        _remove(self._scratch)


def _spawn_worker() -> Channel:
    """Windows cannot wait on a pipe with a timeout, so threads join the pipes to a socket."""
    process, scratch = _start_python(
        "from autograder.grading.sandbox.worker import serve_standard_streams as serve; serve()",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    assert process.stdin and process.stdout
    requests, replies = process.stdin, process.stdout
    if not replies.readline():  # The time that it takes to start is not the student's.
        process.communicate()
        _remove(scratch)
        raise OSError("the process that runs answers did not start")
    ours, theirs = socket.socketpair()
    if ours.family in (socket.AF_INET, socket.AF_INET6):  # Windows, where TCP delays short lines.
        for end in (ours, theirs):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def pass_request(data: bytes) -> None:
        requests.write(data)
        requests.flush()

    def relay(read: Callable[[int], bytes], write: Callable[[bytes], None]) -> None:
        with suppress(OSError, ValueError):
            while data := read(1 << 16):
                write(data)
        with suppress(OSError):
            theirs.shutdown(socket.SHUT_WR)

    def kill() -> None:
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
            for child in children:
                child.kill()
            if sys.platform == "win32":  # It cannot remove a folder that a process is still in.
                psutil.wait_procs(children, timeout=5)
        process.kill()
        process.wait()
        for stream in (theirs, requests, replies):
            with suppress(OSError):
                stream.close()
        _remove(scratch)

    for ends in (
        (theirs.recv, pass_request),
        (lambda size: os.read(replies.fileno(), size), theirs.sendall),
    ):
        threading.Thread(target=relay, args=ends, daemon=True).start()
    return Channel(ours, process.pid, kill)


def _start_python(
    code: str, *arguments: str, **options: Any
) -> tuple[subprocess.Popen[bytes], str]:
    scratch = tempfile.mkdtemp(prefix="course-answer-")
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment |= dict.fromkeys(("HOME", "TMPDIR", "TEMP", "IPYTHONDIR"), scratch)
    environment |= {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "OMP_NUM_THREADS": "1"}
    environment["MPLBACKEND"] = "agg"
    # The same edition of the course as this process has, even if another one is installed.
    course = str(Path(__file__).resolve().parents[3])
    libraries = [path for path in sys.path if path.endswith("-packages")]
    first = [] if course.endswith("-packages") else [course]
    preamble = f"import sys; sys.path[:0] = {first!r}; sys.path += {libraries!r}; "
    process = subprocess.Popen(
        [sys.executable, "-P", "-s", "-c", preamble + code, *arguments],
        cwd=scratch,
        env=environment,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C stops the grader, and the grader stops this.
        **options,
    )
    return process, scratch


def _remove(folder: str) -> None:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
