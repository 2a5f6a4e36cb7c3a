"""Exact values by backward induction, and occupancies by forward induction. Costs are minimised."""

from dataclasses import dataclass

import numpy as np

from rposat.errors import InputError
from rposat.mdp.model import MDP, step_successors


@dataclass(frozen=True, eq=False)
class Solution:
    """V*, Q* and an optimal policy, in costs."""

    v: np.ndarray  # [H + 1, S]; the last row is 0.
    q: np.ndarray  # [H, S, A]
    policy: np.ndarray  # [H, S]: the first action that minimises Q*.
    optimal_cost: float  # At the start.
    optimal_value: float  # The same, in the source's own units.


def solve(mdp: MDP) -> Solution:
    """Solve an MDP exactly by backward induction: Q*_h = c_h + P_h V*_{h+1}, and V*_h = min_a Q*_h.

    The `Solution` holds `v` [H+1,S], `q` [H,S,A], an optimal action for each step and state in `policy`, and
    the `optimal_cost` from the start. `optimal_value` is that cost in the source's own costs or rewards.

    mdp  the MDP to solve

    >>> import rposat
    >>> solution = rposat.solve(rposat.load_mdp("bandit:costs=0.75/0.25,horizon=2"))
    >>> solution.optimal_cost, solution.policy.tolist()
    (0.5, [[1], [1]])
    """
    V = np.zeros((mdp.horizon + 1, mdp.states))
    Q = np.empty(mdp.costs.shape)
    for h in reversed(range(mdp.horizon)):
        Q[h] = mdp.costs[h] + mdp.expect_next(h, V[h + 1])
        V[h] = Q[h].min(axis=1)
    optimal_cost = float(mdp.start @ V[0])
    return Solution(V, Q, Q.argmin(axis=2), optimal_cost, mdp.to_source_units(optimal_cost))


def evaluate(mdp: MDP, policy: np.ndarray) -> np.ndarray:
    """Return a policy's exact expected costs V^π [H+1,S], from V_h = ⟨π_h, c_h + P_h V_{h+1}⟩.

    mdp     the MDP that the policy plays
    policy  [H,S,A] the probability of each action, at each step and state

    The uniform policy on this bandit pays 0.5 for each step that remains:

    >>> import numpy as np, rposat
    >>> mdp = rposat.load_mdp("bandit:costs=0.25/0.75,horizon=2")
    >>> rposat.evaluate(mdp, np.full((2, 1, 2), 0.5)).tolist()
    [[1.0], [0.5], [0.0]]
    """
    policy = _shaped(mdp, policy)
    V = np.zeros((mdp.horizon + 1, mdp.states))
    for h in reversed(range(mdp.horizon)):
        V[h] = (policy[h] * (mdp.costs[h] + mdp.expect_next(h, V[h + 1]))).sum(axis=1)
    return V


def occupancy(mdp: MDP, policy: np.ndarray) -> np.ndarray:
    """Return the probability [H,S,A] that an episode is in state s at step h and takes action a.

    mdp     the MDP, whose start distribution gives the first state
    policy  [H,S,A] the probability of each action, at each step and state

    In this chain one of two actions moves on, so the uniform policy reaches state 1 half of the time:

    >>> import numpy as np, rposat
    >>> mdp = rposat.load_mdp("chain:states=2,actions=2,horizon=2")
    >>> rposat.occupancy(mdp, np.full((2, 2, 2), 0.5)).sum(axis=2).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """
    policy = _shaped(mdp, policy)
    visits = np.empty(mdp.costs.shape)
    arrivals = mdp.start
    for h in range(mdp.horizon):
        visits[h] = arrivals[:, None] * policy[h]
        offsets, targets, probabilities = step_successors(mdp, h)
        flow = np.repeat(visits[h].ravel(), np.diff(offsets)) * probabilities
        arrivals = np.bincount(targets, flow, minlength=mdp.states)
    return visits


def _shaped(mdp: MDP, policy: np.ndarray) -> np.ndarray:
    policy = np.asarray(policy, dtype=np.float64)
    if policy.shape != mdp.costs.shape:
        raise InputError(
            f"The policy must have shape [H, S, A] = {list(mdp.costs.shape)}, not {list(policy.shape)}."
        )
    return policy
