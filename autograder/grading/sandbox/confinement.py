"""Confinement on Linux, as root or not, with nothing to install.

Landlock decides which files may be opened. A list of allowed system calls closes what Landlock
leaves open: sockets, new processes, signals, and changes to a file's mode or owner.
"""

import ctypes
import os
import resource
import signal
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs

import course_lib
from autograder.grading.sandbox.syscalls import SyscallFilter

LIBRARY = Path(course_lib.__path__[0]).resolve()
_MARKER = b"### " + b"BEGIN SOLUTION"  # In two parts, or this file would seem to hold one.
_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_WRITE = (
    AccessFs.WRITE_FILE
    | AccessFs.MAKE_REG
    | AccessFs.MAKE_DIR
    | AccessFs.REMOVE_FILE
    | AccessFs.REMOVE_DIR
)
_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITY_VERSION_3 = 0x20080522
_OPEN_FILES = 64


class Confinement:
    """Prepared once in the server, entered by each worker."""

    def __init__(self, scratch: Path) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._filter = SyscallFilter()
        version = landlock.get_abi_version()
        handled = (AccessFs.MAKE_SYM << 1) - 1  # All that the first version knows.
        handled |= AccessFs.REFER if version >= 2 else 0
        handled |= AccessFs.TRUNCATE if version >= 3 else 0
        self._rules = landlock.create_ruleset(landlock.RulesetAttr(handled_access_fs=handled))
        self._allow(scratch, (_READ | _WRITE | AccessFs.REFER | AccessFs.TRUNCATE) & handled)
        self._allow(Path(os.devnull), AccessFs.READ_FILE | AccessFs.WRITE_FILE)
        for path, access in _readable(LIBRARY, _load_solutions()):
            self._allow(path, access)
        libraries = _library_folders()
        secret = _course_folders(libraries)
        for folder in libraries:
            for path, access in _readable(folder, secret):
                self._allow(path, access)

    def enter(self) -> None:
        """Confine this process for good."""
        self._check(self._libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
        self._check(self._libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        header, no_capabilities = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), bytes(24)
        self._check(self._libc.capset(header, no_capabilities))
        resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES, _OPEN_FILES))
        landlock.restrict_self(self._rules, None)
        os.close(self._rules)  # Whoever holds it could add rules for the next worker.
        self._check(self._filter.install(self._libc))

    def try_out(self) -> None:
        """Raise OSError unless a process can really be confined, as in some containers."""
        pid = os.fork()
        if pid == 0:
            try:
                self.enter()
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(pid, 0)[1] != 0:
            raise OSError("this system refuses Landlock or seccomp")

    def _allow(self, path: Path, access: int) -> None:
        descriptor = os.open(path, os.O_PATH)
        try:
            rule = landlock.PathBeneathAttr(allowed_access=access, parent_fd=descriptor)
            landlock.add_rule(self._rules, rule)
        finally:
            os.close(descriptor)

    @staticmethod
    def _check(status: int) -> None:
        if status != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _load_solutions() -> list[Path]:
    """List the library's files that a worker must not read, and import their modules for it."""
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


def _library_folders() -> set[Path]:
    """Where Python's modules and the shared libraries that they load are."""
    names = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *site.getsitepackages()]
    names += [name for name in sys.path if name.endswith("-packages")]
    return {Path(name).resolve() for name in [*names, "/lib", "/lib64", "/usr/lib", "/usr/lib64"]}


def _course_folders(libraries: set[Path]) -> list[Path]:
    """These hold the checks and the solutions, and may be installed among the libraries."""
    parents = {Path(__file__).resolve().parents[3], *libraries}
    folders = (parent / name for parent in parents for name in ("autograder", "course_lib"))
    return [folder for folder in folders if folder.is_dir()]


def _readable(path: Path, secret: list[Path]) -> Iterator[tuple[Path, int]]:
    """Rules for all of `path` but what is secret. Landlock can allow, and cannot deny."""
    if not os.access(path, os.R_OK) or any(path.is_relative_to(folder) for folder in secret):
        return
    if not any(folder.is_relative_to(path) for folder in secret):
        yield path, _READ if path.is_dir() else AccessFs.READ_FILE
        return
    yield path, AccessFs.READ_DIR
    for child in path.iterdir():
        # A link needs no rule where its target has one, and must not earn its target one.
        if not child.is_symlink():
            yield from _readable(child, secret)
