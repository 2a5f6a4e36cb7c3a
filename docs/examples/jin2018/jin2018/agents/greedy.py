"""The policy of both compiled agents."""

import numpy as np

from rposat.compiled import inlined


@inlined
def make_greedy(q: np.ndarray, policy: np.ndarray, h: int, x: int) -> float:
    """Share the policy at (h, x) equally among the best actions, and return their Q."""
    best, ties = -np.inf, 0
    for a in range(q.shape[2]):
        best = max(best, q[h, x, a])
    for a in range(q.shape[2]):
        ties += q[h, x, a] == best
    for a in range(q.shape[2]):
        policy[h, x, a] = (q[h, x, a] == best) / ties
    return best
