"""The system calls that student code may make, as a seccomp filter. Any other fails with EACCES."""

import ctypes
import errno
import os
import platform
import struct

# Each call's number on x86-64 and on AArch64, from the kernel's headers. None where it has none.
# fmt: off
ALLOWED: dict[str, tuple[int, int | None]] = {
    # Open files
    "read": (0, 63), "write": (1, 64), "close": (3, 57), "lseek": (8, 62), "pread64": (17, 67),
    "pwrite64": (18, 68), "readv": (19, 65), "writev": (20, 66), "dup": (32, 23),
    "dup2": (33, None), "dup3": (292, 24), "fsync": (74, 82), "ftruncate": (77, 46),
    "pipe2": (293, 59), "poll": (7, None), "ppoll": (271, 73), "pselect6": (270, 72),
    # Paths, of which Landlock is the judge
    "stat": (4, None), "fstat": (5, 80), "lstat": (6, None), "newfstatat": (262, 79),
    "statx": (332, 291), "access": (21, None), "faccessat": (269, 48), "readlink": (89, None),
    "readlinkat": (267, 78), "getdents64": (217, 61), "getcwd": (79, 17), "chdir": (80, 49),
    "mkdir": (83, None), "mkdirat": (258, 34), "rmdir": (84, None), "unlink": (87, None),
    "unlinkat": (263, 35), "rename": (82, None), "renameat": (264, 38),
    # Memory
    "mmap": (9, 222), "mprotect": (10, 226), "munmap": (11, 215), "brk": (12, 214),
    "mremap": (25, 216), "madvise": (28, 233),
    # Its own threads and signal handlers
    "futex": (202, 98), "set_robust_list": (273, 99), "rseq": (334, 293), "gettid": (186, 178),
    "sched_yield": (24, 124), "sched_getaffinity": (204, 123), "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139), "sigaltstack": (131, 132),
    "restart_syscall": (219, 128), "exit": (60, 93), "exit_group": (231, 94),
    # Time, chance and who it is
    "clock_gettime": (228, 113), "clock_getres": (229, 114), "clock_nanosleep": (230, 115),
    "nanosleep": (35, 101), "gettimeofday": (96, 169), "getrusage": (98, 165), "times": (100, 153),
    "getrandom": (318, 278), "uname": (63, 160), "sysinfo": (99, 179), "getpid": (39, 172),
    "getppid": (110, 173), "getuid": (102, 174), "geteuid": (107, 175), "getgid": (104, 176),
    "getegid": (108, 177),
}
CONDITIONAL: dict[str, tuple[int, int | None]] = {
    "open": (2, None), "openat": (257, 56), "clone": (56, 220), "clone3": (435, 435),
    "fcntl": (72, 25),
}
# fmt: on
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # column, AUDIT_ARCH
_CLONE_THREAD, _F_SETFL, _F_DUPFD_CLOEXEC = 0x10000, 4, 1030
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2

# Classic BPF. A jump gives the number of instructions to skip if it is true, and if it is false.
_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # Offsets in struct seccomp_data.


def _op(code: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, operand)


def _fail_with(number: int) -> bytes:
    return _op(_RETURN, 0x50000 | number)


_ALLOW, _DENY = _op(_RETURN, 0x7FFF0000), _fail_with(errno.EACCES)


def _deny_if(argument: int, mask: int, value: int) -> list[bytes]:
    load = _op(_LOAD, _ARGUMENTS + 8 * argument)
    return [load, _op(_AND, mask), _op(_IF_EQUAL, value, 0, 1), _DENY, _ALLOW]


_CONDITIONS = {
    # Before Linux 6.2, Landlock lets a read-only open truncate the file.
    "open": _deny_if(1, os.O_ACCMODE | os.O_TRUNC, os.O_TRUNC),
    "openat": _deny_if(2, os.O_ACCMODE | os.O_TRUNC, os.O_TRUNC),
    # A thread dies with its process. A new process might not.
    "clone": _deny_if(0, _CLONE_THREAD, 0),
    # Its flags cannot be inspected. On this error the C library falls back to clone.
    "clone3": [_fail_with(errno.ENOSYS)],
    # The other commands take locks, or aim a signal at another process.
    "fcntl": [
        _op(_LOAD, _ARGUMENTS + 8),
        _op(_IF_EQUAL, _F_DUPFD_CLOEXEC, 2, 0),
        _op(_IF_ABOVE, _F_SETFL, 0, 1),
        _DENY,
        _ALLOW,
    ],
}


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class SyscallFilter:
    def __init__(self) -> None:
        if platform.machine() not in _MACHINES or struct.calcsize("P") != 8:
            raise OSError("confinement needs 64-bit Python on x86-64 or AArch64")
        column, architecture = _MACHINES[platform.machine()]
        code = [_op(_LOAD, _ARCHITECTURE), _op(_IF_EQUAL, architecture, 1, 0), _DENY]
        code.append(_op(_LOAD, _NUMBER))
        for name, numbers in CONDITIONAL.items():
            if (number := numbers[column]) is not None:
                code += [_op(_IF_EQUAL, number, 0, len(_CONDITIONS[name])), *_CONDITIONS[name]]
        allowed = [number for row in ALLOWED.values() if (number := row[column]) is not None]
        code += [_op(_IF_EQUAL, number, len(allowed) - i, 0) for i, number in enumerate(allowed)]
        code += [_DENY, _ALLOW]
        self._program = _Program(len(code), b"".join(code))

    def install(self, libc: ctypes.CDLL) -> int:
        program = ctypes.byref(self._program)
        return int(libc.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program, 0, 0))
