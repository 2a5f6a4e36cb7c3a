"""Run jobs in worker processes on the local machine.

Each process is a pool of its own. In a shared pool, one crash would end every job and hide which caused it.
"""

import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import psutil
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import BrokenProcessPool, TerminatedWorkerError

from rposat.errors import InputError
from rposat.own_process import collect_seldom
from rposat.running.interrupts import interrupt_deferred
from rposat.user_code import described

Value = TypeVar("Value")

_IDLE_SECONDS = 300
_NOT_IMPORTABLE = (
    "A worker could not import what a job needs. Name the agent as file.py:Class, or use one worker."
)
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

# Kept between calls, since a new process takes a second or two to import numba and load the kernels.
_idle: list[ProcessPoolExecutor] = []
_worker = SimpleNamespace()  # what a worker knows of itself


@dataclass(frozen=True)
class Failure:
    """Takes the place of the value of a job that raised, or whose process died."""

    error: BaseException

    @property
    def message(self) -> str:
        return str(self.error) if isinstance(self.error, InputError) else described(self.error)


def killed_workers(how_often: str) -> Failure:
    return Failure(
        InputError(f"The process of a job died {how_often}. The agent may crash it, or run out of memory.")
    )


def in_workers(
    jobs: Sequence[Callable[[], Value]], count: int
) -> Generator[tuple[int, Value | Failure], None, None]:
    """Run the jobs in `count` processes, and yield each one's index with its value or failure.

    A job whose process dies is tried once more, since the cause may have been outside it.
    """
    with warnings.catch_warnings():
        # loky replaces a process that has grown by 300 MB since its first job. That loses no job.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
        _retire_outdated()
        yield from _share_out(jobs, count)


def _share_out(
    jobs: Sequence[Callable[[], Value]], count: int
) -> Generator[tuple[int, Value | Failure], None, None]:
    waiting, retried = deque(range(len(jobs))), set()
    running: dict[Future[Value], tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < count:
                # A worker that has died, or could not unpickle something, refuses the job, so try the next.
                with suppress(BrokenProcessPool), _interrupt_held_back():
                    worker = _idle.pop() if _idle else _new_worker()
                    future = worker.submit(_run_job, _CallersPlace(), jobs[waiting[0]])
                    running[future] = waiting.popleft(), worker
            # Wait with a timeout, because a Ctrl-C that another thread receives would not end the wait.
            for future in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
                (index, worker), error = running.pop(future), future.exception()
                if type(error) is BrokenProcessPool:
                    yield index, Failure(InputError(_NOT_IMPORTABLE))
                elif not isinstance(error, TerminatedWorkerError):
                    _idle.append(worker)
                    yield index, future.result() if error is None else Failure(error)
                elif index in retried:
                    yield index, killed_workers("twice")
                else:
                    retried.add(index)
                    waiting.appendleft(index)
    finally:
        if running:  # The idle ones go too: the program is probably ending, and would wait for them.
            kill_workers(*(worker for _, worker in running.values()))


def kill_workers(*busy: ProcessPoolExecutor) -> None:
    """End the idle workers and these, without waiting for them to clean up."""
    with _interrupt_held_back():
        for worker in [*busy, *_idle]:
            worker.shutdown(kill_workers=True)
        _idle.clear()


def _retire_outdated() -> None:
    """End the idle workers that would not do what a new one does."""
    for worker in [_idle.pop(0) for _ in range(len(_idle))]:
        with suppress(BrokenProcessPool):
            if worker.submit(_is_current, _environment()).result():
                _idle.append(worker)
            else:
                worker.shutdown(kill_workers=True)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}


def _is_current(environment: dict[str, str]) -> bool:
    """Whether this worker has the caller's environment, and no module of its changed since it last looked."""
    since, _worker.checked = _worker.checked, time.time()
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    changes = [path.stat().st_ctime for path in map(Path, map(str, filter(None, files))) if path.exists()]
    return environment == _worker.environment and max(changes) < since


def _new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        max_workers=1,
        timeout=_IDLE_SECONDS,
        initializer=_start_worker,
        initargs=(os.getpid(), _environment()),
        env={name: os.environ.get(name, "1") for name in _THREAD_LIMITS},
    )


@contextmanager
def _interrupt_held_back() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends. A worker that starts inside it has the signal blocked.

    Ctrl-C reaches every process of the terminal, and one that is half started would print a traceback.
    """
    with interrupt_deferred(), ExitStack() as stack:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # its first start would unblock the signal
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _start_worker(caller: int, environment: dict[str, str]) -> None:
    _worker.environment, _worker.checked = environment, time.time()
    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Standard output is the caller's, for --json. This moves what compiled extensions print, too.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    threading.Thread(target=_end_with, args=(caller,), daemon=True).start()


def _end_with(caller: int) -> None:
    """Make this worker exit when its caller does. A killed caller cannot end it, and a job may take hours."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(caller)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


class _CallersPlace:
    """Unpickling this gives a worker the caller's folder and import path, which unpickling a job may need."""

    def __init__(self) -> None:
        self._place = Path.cwd(), list(sys.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _follow_caller, self._place


def _follow_caller(folder: Path, path: list[str]) -> None:
    sys.path[:] = path
    os.chdir(folder)


def _run_job(place: object, job: Callable[[], Value]) -> Value:
    return job()
