"""Charging a worker for its time in a way that does not depend on how busy the machine is."""

import sys
import time

import psutil

INTERVAL = 0.05
_NOT_ITS_FAULT = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class Meter:
    """`seconds` is processor time plus time spent asleep. Waiting for a free core costs nothing."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.due = time.monotonic() + INTERVAL
        self.megabytes = 0
        self._processor = self._asleep = 0.0
        self._process: psutil.Process | None = None

    @property
    def seconds(self) -> float:
        return self._processor + self._asleep

    def sample(self) -> bool:
        """Take a reading, and say whether the worker was asleep."""
        self.due = time.monotonic() + INTERVAL
        try:
            process = self._process = self._process or _interpreter(self.pid)
            with process.oneshot():
                before, self._processor = self._processor, sum(process.cpu_times()[:2])
                self.megabytes = process.memory_info().rss >> 20
                status = process.status()
        except psutil.Error:
            return True
        if sys.platform == "linux":
            return status not in _NOT_ITS_FAULT
        return self._processor == before  # Elsewhere a sleeping process is reported as running.

    def charge_sleep(self) -> None:
        self._asleep += INTERVAL


def _interpreter(pid: int) -> psutil.Process:
    """On Windows the python.exe of a virtual environment only launches the real one."""
    process = psutil.Process(pid)
    children = process.children() if sys.platform == "win32" else []
    # By name, since the host of a console is a child too.
    return next((child for child in children if child.name().lower().startswith("python")), process)
