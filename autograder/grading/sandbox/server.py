"""A small clean process that workers are forked from, which takes about a millisecond each.

It has loaded IPython and the library and never a check, so no expected value lies in a worker's
memory. It runs one worker at a time, and kills it as soon as the grader says so or disappears.
"""

import gc
import os
import resource
import shutil
import signal
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from autograder.grading.sandbox import limits, worker
from autograder.grading.sandbox.shell import the_shell

NUMBER = struct.Struct("i")
# Answers often import these. Loading them once is much faster than once for each worker.
PRELOADED = ("bisect", "copy", "fractions", "itertools", "math", "re", "textwrap", "unicodedata")


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    scratch = Path.cwd()
    for name in PRELOADED:
        import_module(name)
    the_shell()
    _empty(scratch)  # IPython has made a folder for its settings.
    confine, obstacle = _prepare_confinement(scratch)
    gc.freeze()  # Or the collector's writes would copy every page into every worker.
    try:
        with suppress(ConnectionError):
            control.sendall(obstacle.encode() + b"\n")
            while descriptors := socket.recv_fds(control, 1, 1)[1]:
                _run_worker(control, descriptors[0], confine)
                _empty(scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _prepare_confinement(scratch: Path) -> tuple[Callable[[], None], str]:
    """A function that confines its caller, or one that does nothing and the reason."""
    if sys.platform != "linux":
        return lambda: None, "confinement needs Linux"
    try:
        from autograder.grading.sandbox.confinement import Confinement

        confinement = Confinement(scratch)
        confinement.try_out()
    except Exception as error:
        return lambda: None, " ".join(str(error).split())
    return confinement.enter, ""


def _run_worker(control: socket.socket, channel: int, confine: Callable[[], None]) -> None:
    pid = os.fork()
    if pid == 0:
        control.close()
        _become_worker(channel, confine)
    os.close(channel)
    try:
        control.sendall(NUMBER.pack(pid))
        control.recv(1)
    finally:
        # The group too, for unconfined code can start processes.
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError, PermissionError):
                kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _become_worker(channel: int, confine: Callable[[], None]) -> NoReturn:
    try:
        os.setsid()
        for kind, megabytes in (
            (resource.RLIMIT_AS, limits.MEMORY_MB),
            (resource.RLIMIT_FSIZE, limits.FILE_MB),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError, OSError):  # macOS refuses some. The grader's meter stands in.
                resource.setrlimit(kind, (megabytes << 20, megabytes << 20))
        confine()
        worker.serve(channel, channel)
    finally:
        os._exit(1)


def _empty(folder: Path) -> None:
    """Leave nothing for the next student. If this fails the server ends, and a new one starts."""
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
