import numpy as np

import rposat


class Bracket(rposat.RPOSAT):
    """RPO-SAT, with a pessimistic estimate of V* beside its optimistic one."""

    exposes = {"v_up": "H,S"}  # noqa: RUF012

    def evaluate_policy(self):
        super().evaluate_policy()
        self.v_up = np.zeros((self.H, self.S))
        for h in self.steps():
            q_up = self.c_bar[h] + self.p_bar[h] @ self.after(h, self.v_up) + self.bonus[h]
            self.v_up[h] = np.where(self.visits[h] > 0, q_up, np.inf).min(axis=1).clip(max=self.H - h)


@rposat.claim("upper-bound", needs="v_up", given=("event-f1", "event-f2"))
def upper_bound(run):
    """V^up ≥ V*."""
    below_the_cap = run.v_up < run.remaining[..., None]
    return rposat.at_least(run.v_up, run.v_star, exercised=below_the_cap)
