"""Lines 18–19, replayed over a block."""

import numpy as np

from rposat.compiled import kernel


@kernel
def replay_references(
    states: np.ndarray,
    v: np.ndarray,
    visits_to_fire: np.ndarray,
    carried: tuple[np.ndarray, np.ndarray, np.ndarray],
    numbers: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Lines 18–19 for every state. Advances `carried`: visits, sums of V, and whether it ever fired [H,S].

    numbers [2,H,S,B] gets n_h^k(s) and the sum of V at visits; flags [2,H,S,B] gets "fires" and "is set".
    """
    visits, value_sums, is_set = carried
    H, S, B = v.shape
    for h in range(H):
        for s in range(S):
            n, total, fired = visits[h, s], value_sums[h, s], is_set[h, s]
            for t in range(B):
                here = states[h, t] == s
                n += here
                total += v[h, s, t] if here else 0.0
                fires = n >= visits_to_fire[t]
                fired |= fires
                numbers[0, h, s, t], numbers[1, h, s, t] = n, total
                flags[0, h, s, t], flags[1, h, s, t] = fires, fired
            visits[h, s], value_sums[h, s], is_set[h, s] = n, total, fired
