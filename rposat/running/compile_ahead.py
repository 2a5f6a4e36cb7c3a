"""On the command's first run, a second process compiles into the cache what this one will need next."""

from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.process import BaseProcess

import numpy as np

from rposat.claims.monitor import Monitor
from rposat.compiled import on_compiling
from rposat.mdp import load_mdp
from rposat.own_process import forked, may_fork
from rposat.running.config import RunConfig
from rposat.trace import reported

_compilers: list[BaseProcess | None] = []


def compiling_ahead(config: RunConfig) -> AbstractContextManager[None]:
    """Inside the block, fork a second compiler at the first kernel that the cache lacks.

    Nothing waits for it, so its failure changes no result.
    """
    started = False

    def start(kernel: str) -> None:
        nonlocal started
        if not (started or any(one and one.is_alive() for one in _compilers)):
            started = True
            _compilers.append(forked(partial(_rehearse, config)))

    return on_compiling(start) if may_fork.get() else nullcontext()


def _rehearse(config: RunConfig) -> None:
    """Check two made-up episodes. The claims go last to first, so that the processes meet in the middle."""
    mdp, catalogue = load_mdp("random:states=2,actions=2,horizon=2"), config.paper.catalogue
    arrays = {name: np.full((2, *shape), 0.5) for name, shape in reported.shapes(2, 2, 2).items()}
    block = reported.joined([arrays], single_precision=False)
    start, owed = config.paper.snapshot.initial(2, 2, 2), catalogue.with_premises(config.spec.owes).values()
    stand_in = config.paper.default_agent
    if not config.probe and stand_in.compiled and config.paper.advice:  # the advice will play it
        next(stand_in.play(mdp, config.settings, start, np.random.default_rng(0), 1))
    for claim in reversed(
        [one for one in owed if one.pure and not (one.cumulative and config.start.episode)]
    ):
        with suppress(Exception):
            Monitor(catalogue, mdp, config.settings, [replace(claim, given=(), premises=())], start).observe(
                block
            )
