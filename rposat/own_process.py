"""What the command may do to its own process, and a library call may not do to the program that hosts it."""

import gc
import mmap
import multiprocessing
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.process import BaseProcess
from typing import TypeVar

from rposat.second_core import has_spare_core

Value = TypeVar("Value")
# Only the command sets this.
may_fork = ContextVar("may_fork", default=False)


def collect_seldom() -> None:
    """Spend less time on full garbage collections, which take a tenth of compiling."""
    gc.set_threshold(*gc.get_threshold()[:2], 100)


def forked(work: Callable[[], object], keeping: int = 2) -> BaseProcess | None:
    """Do some work in a copy of this process, if that is allowed and a core is free.

    The copy prints nothing, and ends with this process. `keeping` is the one file descriptor that it may use.
    """

    def quietly() -> None:
        may_fork.set(False)
        # Whoever reads from this process, or is written to by it, must not wait for its copies of the pipes.
        os.closerange(3, keeping)
        os.closerange(keeping + 1, os.sysconf("SC_OPEN_MAX"))
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        try:
            work()
        finally:
            os._exit(0)

    # A fork need not import anything again, but is safe only on Linux.
    if may_fork.get() and sys.platform == "linux" and has_spare_core():
        with suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            copy = multiprocessing.get_context("fork").Process(target=quietly, daemon=True)
            copy.start()
            return copy
    return None


@contextmanager
def worked_ahead(tasks: Sequence[Callable[[], Value]]) -> Iterator[Callable[[int], Value]]:
    """Yield a function that gives the value of a task, by its index.

    A fork works from last to first on the tasks that have not been asked for. Nothing waits for it, so its
    failure changes no result.
    """
    ready: dict[int, Value] = {}
    asked = mmap.mmap(-1, len(tasks) + 1)  # a byte for each task, which the fork sees too
    reader, writer = os.pipe()

    def value_of(index: int) -> Value:
        asked[index] = True
        return ready[index] if index in ready else tasks[index]()

    def send() -> None:
        with os.fdopen(writer, "wb") as pipe:
            for index in reversed(range(len(tasks))):
                if not asked[index]:
                    pickle.dump((index, tasks[index]()), pipe)
                    pipe.flush()

    def receive() -> None:
        with os.fdopen(reader, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                ready.update([pickle.load(pipe)])

    copy = forked(send, keeping=writer) if tasks[1:] else None
    os.close(writer)
    threading.Thread(target=receive, daemon=True).start()
    try:
        yield value_of
    finally:
        if copy:
            copy.kill()
            copy.join()
