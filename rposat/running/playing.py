"""Play one run of an agent, and hand its blocks to the checker."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any

import numpy as np

from rposat.agents.agent import AgentAdapter
from rposat.agents.program import Program
from rposat.errors import InputError
from rposat.files import StrPath
from rposat.running.config import RunConfig
from rposat.running.judge import judge, with_advice
from rposat.running.recorder import Recorder, recording
from rposat.running.result import Result
from rposat.second_core import has_spare_core, one_ahead
from rposat.trace import Block, episodes_per_block, first_episodes


def play_once(config: RunConfig, record: StrPath | None = None, **options: Any) -> Result:
    """Play one run, record it if asked to, and add the paper's hints to any violation."""
    with ExitStack() as stack:
        blocks = played(config)
        if record is not None:
            recorder = Recorder(
                record,
                config.mdp,
                config.settings,
                paper=config.paper,
                snapshot=config.start if config.start.episode else None,
                spec=config.spec.name,
                agent=config.agent.name,
                seed=config.seed,
                stop_after=config.last_episode and config.length,
            )
            blocks = recording(blocks, stack.enter_context(recorder), config.agent.maximises)
        result = judge(config, blocks, **options)
    if result.failed and config.paper.advice:
        result = with_advice(result, config.paper.advice.hints, config, partial(played, config))
    is_program = isinstance(config.agent.play, AgentAdapter) and isinstance(config.agent.play.source, Program)
    return _with_notice_on_digits(result) if is_program else result


def play_without_advice(config: RunConfig, **options: Any) -> Result:
    """Play one run for its outcomes alone. `options` are those of `judge`."""
    return judge(config, played(config), advise=False, **options)


def _with_notice_on_digits(result: Result) -> Result:
    """Add a notice if a program may have failed only because it prints 6 or 7 digits, as is usual."""
    first = result.failed[0].first_violation if result.failed else None
    if not (first and first.relation != ">" and isclose(first.left, first.right, rel_tol=1e-5, abs_tol=1e-5)):
        return result
    notice = (
        "The two sides agree to five digits. Does the program print 17, as %.17g does? "
        "If it computes in single precision, add float32 to its first line."
    )
    return replace(result, notices=(*result.notices, notice))


def played(config: RunConfig, block_size: int | None = None) -> Iterator[Block]:
    """Play the run's agent from its seed, and return the blocks of its trace."""
    agent = config.agent
    player, size = agent.play, block_size or min(episodes_per_block(config.mdp.costs.size), config.length)
    if isinstance(player, AgentAdapter):
        player = replace(
            player, seed=config.seed or 0, last_episode=config.last_episode, any_values=config.spec.any_values
        )
        # A Python agent takes long enough over 1,000 episodes for Ctrl-C and the progress bar.
        size = block_size or min(size, 1000)
    # Another paper's agent has its own kind of settings, and of state.
    settings, start, mdp = config.settings, config.start, config.mdp
    if not isinstance(settings, agent.settings):
        settings = agent.settings.like(settings)
    if not isinstance(start, agent.snapshot):
        if start.episode:
            raise InputError(f"{agent.name} cannot start from a snapshot of the paper {config.paper.id}.")
        start = agent.snapshot.initial(mdp.states, mdp.actions, mdp.horizon)
    blocks = first_episodes(
        player(mdp, settings, start, np.random.default_rng(config.seed), size), config.length
    )
    # An agent that is not pure may have seeded numba's generator, of which each thread has its own.
    may_go_ahead = agent.pure and agent.compiled
    return one_ahead(blocks) if may_go_ahead and config.length > size and has_spare_core() else blocks
