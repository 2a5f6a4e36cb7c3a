"""Let one run use a second core, through a thread. Kernels and NumPy release the GIL while they compute."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from rposat.errors import InputError

THREADS = "RPOSAT_THREADS"
Item = TypeVar("Item")


def has_spare_core() -> bool:
    """Whether a run may use a second core. A worker of ours, of Dask or of pytest-xdist has none to spare."""
    if wanted := os.environ.get(THREADS):
        if not (wanted.isdecimal() and int(wanted)):
            raise InputError(f"{THREADS} must be 1 or 2, not {wanted!r:.60}.")
        return int(wanted) > 1
    is_worker = (
        multiprocessing.current_process().name != "MainProcess"
        or threading.current_thread() is not threading.main_thread()
        or "PYTEST_XDIST_WORKER" in os.environ
    )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores > 1 and not is_worker


def helper() -> ThreadPoolExecutor:
    """Return the pool that holds this process's second thread."""
    return _helper_of(os.getpid())  # a forked process inherits no threads


@cache
def _helper_of(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "rposat")


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the same items, each made in the second thread while the caller uses the one before.

    The first is made here, since it may take seconds to compile and Ctrl-C must be able to stop that.
    """
    item = next(items, None)
    while item is not None:
        coming = helper().submit(next, items, None)
        try:
            yield item
        finally:
            wait([coming])
        item = coming.result()
