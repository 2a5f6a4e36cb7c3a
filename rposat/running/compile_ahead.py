"""On a machine's first run, a second process compiles into the cache what the first will need next."""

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

_TINY = "random:states=2,actions=2,horizon=2"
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
            _compilers.append(forked(partial(_prepare, config)))

    return on_compiling(start) if may_fork.get() else nullcontext()


def _prepare(config: RunConfig) -> None:
    stand_in = config.paper.default_agent
    # The advice will play it. If the run does too, the first process is compiling it already.
    if not config.probe and stand_in.compiled and config.paper.advice and stand_in.play != config.agent.play:
        start = config.paper.snapshot.initial(2, 2, 2)
        next(stand_in.play(load_mdp(_TINY), config.settings, start, np.random.default_rng(0), 1))
    rehearse(config)


def rehearse(config: RunConfig) -> None:
    """Check two made-up episodes. The claims go last to first, so that the processes meet in the middle."""
    mdp, catalogue, start = load_mdp(_TINY), config.paper.catalogue, config.paper.snapshot.initial(2, 2, 2)
    arrays = {name: np.full((2, *shape), 0.5) for name, shape in reported.shapes(2, 2, 2).items()}
    block = reported.joined([arrays], single_precision=False)
    for claim in reversed(catalogue.with_premises(config.spec.owes).values()):
        if claim.pure and not (claim.cumulative and config.start.episode):
            alone = replace(claim, given=(), premises=())
            with suppress(Exception):
                Monitor(catalogue, mdp, config.settings, [alone], start, ceilings=False).observe(block)
