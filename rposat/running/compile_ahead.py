"""On a first run, a second process compiles the checker into the cache while this one compiles the agent."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from rposat.claims.monitor import Monitor
from rposat.compiled import on_compiling
from rposat.mdp import load_mdp
from rposat.running.trial import Trial
from rposat.second_core import has_spare_core
from rposat.trace import reported


@contextmanager
def compiling_ahead(trial: Trial) -> Iterator[None]:
    """Nothing waits for that process, so the run is the same if it fails. It starts at the first miss."""
    children: list[int] = []

    def start(kernel: str) -> None:
        # A fork needs no second to import numba, but is safe only on Linux.
        if not children and sys.platform == "linux" and has_spare_core():
            with suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                children.append(os.fork())
            if children == [0]:
                try:
                    _rehearse(trial)
                finally:
                    os._exit(0)

    try:
        with on_compiling(start):
            yield
    finally:
        for child in children:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _rehearse(trial: Trial) -> None:
    """Check two made-up episodes. The claims go last to first, so that the processes meet in the middle."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    mdp, catalogue = load_mdp("random:states=2,actions=2,horizon=2"), trial.paper.catalogue
    arrays = {name: np.full((2, *shape), 0.5) for name, shape in reported.shapes(2, 2, 2).items()}
    block = reported.joined([arrays], single_precision=False)
    start, owed = trial.paper.snapshot.initial(2, 2, 2), catalogue.with_premises(trial.spec.owes).values()
    for claim in reversed(
        [one for one in owed if one.is_built_in and not (one.cumulative and trial.start.episode)]
    ):
        with suppress(Exception):
            Monitor(catalogue, mdp, trial.settings, [replace(claim, given=(), premises=())], start).observe(
                block
            )
