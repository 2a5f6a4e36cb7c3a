"""RPO-SAT's rivals, as players.

Each computes Q^k from the episodes before k whatever `settings.lagged` says, so check it as lagged.
None reads `settings.half_step`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from rposat.agents import policy_optimisation, ucbvi
from rposat.agents.loop import EpisodeLoop, Player, episode_loop, play_blocks
from rposat.mdp import MDP
from rposat.trace import Block, Settings, Snapshot

_POMD = episode_loop("pomd", policy_optimisation.learn_pomd)
_OPPO = episode_loop("oppo", policy_optimisation.learn_oppo, reveal=policy_optimisation.see_cost_table)
_UCBVI = episode_loop("ucbvi", ucbvi.learn, plan=ucbvi.plan)

_AGENTS: dict[str, tuple[EpisodeLoop, Callable[[Snapshot, Settings], Any]]] = {
    "pomd": (_POMD, policy_optimisation.pomd),
    "oppo": (_OPPO, policy_optimisation.oppo),
    "ucbvi": (_UCBVI, partial(ucbvi.Planner.of, bernstein=False)),
    "ucbvi-bernstein": (_UCBVI, partial(ucbvi.Planner.of, bernstein=True)),
    "uniform": (_POMD, policy_optimisation.uniform),
}


def play_baseline(
    name: str, mdp: MDP, settings: Settings, start: Snapshot, rng: np.random.Generator, block_size: int
) -> Iterator[Block]:
    """Episodes start.episode + 1, …, K of the baseline called `name`, in blocks of `block_size`."""
    loop, learner_of = _AGENTS[name]
    episodes = range(start.episode, settings.episodes, block_size)
    return play_blocks(loop, learner_of(start, settings), mdp, episodes, rng)


# Bound by name, so that a pickled player carries no kernel and finds the cached one.
BASELINES: dict[str, Player] = {name: partial(play_baseline, name) for name in _AGENTS}
