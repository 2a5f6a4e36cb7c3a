"""Play one episode of a policy in the true MDP."""

from typing import NamedTuple

import numpy as np

from rposat.compiled import inlined
from rposat.mdp import MDP
from rposat.trace import Trajectories


class World(NamedTuple):
    """The true MDP as compiled code reads it. It is handed to `rollout`, never to a learner."""

    start: np.ndarray
    first_start: int
    offsets: np.ndarray
    targets: np.ndarray
    probabilities: np.ndarray
    rows_per_step: int  # 0 if every step shares one table
    costs: np.ndarray
    bernoulli: bool

    @classmethod
    def of(cls, mdp: MDP) -> "World":
        table = mdp.successors
        costs = np.array(mdp.costs, order="C")
        rows_per_step = mdp.states * mdp.actions if table.layers > 1 else 0
        return cls(
            mdp.start.copy(),
            int(np.flatnonzero(mdp.start)[0]),
            table.offsets.copy(),
            table.targets.copy(),
            table.probabilities.copy(),
            rows_per_step,
            costs,
            mdp.noise == "bernoulli",
        )


def draw_luck(rng: np.random.Generator, horizon: int, episodes: int) -> np.ndarray:
    """Draw the uniform numbers [B,3H+1] that decide the start, actions, transitions and costs of B episodes.

    Every episode takes the same number of draws, so a run does not depend on how it is cut into blocks.
    """
    return rng.random((episodes, 3 * horizon + 1))


@inlined
def pick(weights: np.ndarray, begin: int, end: int, luck: float) -> int:
    """Sample an index from begin to end−1 by inverting the distribution function. It skips weights of 0."""
    chosen = begin
    for index in range(begin, end):
        if weights[index] > 0:
            chosen = index
            luck -= weights[index]
            if luck < 0:
                break
    return chosen


@inlined
def rollout(world: World, policy: np.ndarray, luck: np.ndarray, played: Trajectories, t: int) -> None:
    """Play `policy` [H,S,A] with row t of `luck`, into column t of `played`."""
    H, S, A = policy.shape
    s = pick(world.start, world.first_start, S, luck[t, 3 * H])
    played.states[0, t] = s
    for h in range(H):
        a = pick(policy[h, s], 0, A, luck[t, 3 * h])
        mean_cost = world.costs[h, s, a]
        row = h * world.rows_per_step + s * A + a
        s = world.targets[
            pick(world.probabilities, world.offsets[row], world.offsets[row + 1], luck[t, 3 * h + 1])
        ]
        played.actions[h, t] = a
        played.costs[h, t] = 1.0 * (luck[t, 3 * h + 2] < mean_cost) if world.bernoulli else mean_cost
        played.states[h + 1, t] = s
