"""Where jobs run: in this process, on every core, or on a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from autograder.exercise import UsageError

# An executor, and how many jobs to keep waiting in it.
Pool = AbstractContextManager[tuple[Executor, int]]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Inline(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@contextmanager
def local_pool(processes: int) -> Iterator[tuple[Executor, int]]:
    """With 0 processes, jobs run in this one."""
    if processes == 0:
        yield _Inline(), 1
        return
    if os.name == "nt":
        processes = min(processes, 61)  # Windows cannot wait on more.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield pool, 16 * processes
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """A pool's processes would otherwise wait for ever after their parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # As in the command itself. Grading makes little garbage.

    def wait_then_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_then_exit, daemon=True).start()


@contextmanager
def cluster_pool(address: str) -> Iterator[tuple[Executor, int]]:
    """Dask itself runs a lost worker's jobs again elsewhere. No folder needs to be shared."""
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError("--scheduler needs Dask: install the course's `cluster` extra.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError as error:
            raise UsageError(f"The scheduler at {address} has no workers.") from error
        yield client.get_executor(pure=False), 16 * max(sum(client.nthreads().values()), 1)
