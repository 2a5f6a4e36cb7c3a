"""The reference RPO-SAT and its ablations, as players."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rposat.agents.loop import Player, episode_loop, play_blocks
from rposat.agents.reference import AS_PUBLISHED, Design, Learner, learn
from rposat.mdp import MDP
from rposat.trace import Block, Settings, Snapshot

_LOOP = episode_loop("reference", learn)


def play_reference(
    mdp: MDP,
    settings: Settings,
    start: Snapshot,
    rng: np.random.Generator,
    block_size: int,
    *,
    design: Design = AS_PUBLISHED,
) -> Iterator[Block]:
    """Episodes start.episode + 1, …, K of the reference agent, in blocks of `block_size`."""
    learner = Learner.of(start, settings, design)
    return play_blocks(_LOOP, learner, mdp, range(start.episode, settings.episodes, block_size), rng)


ABLATIONS: dict[str, Player] = {
    "rpo-sat-kl": partial(play_reference, design=Design(euclidean=False)),
    "rpo-sat-fixed-step": partial(play_reference, design=Design(falling_step=False)),
    "rpo-sat-classic": partial(play_reference, design=Design(new_bonus=False)),
}
