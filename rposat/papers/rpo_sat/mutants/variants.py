"""Other ways to write Algorithm 1 correctly. No claim may object to any of them."""

from typing import Any

import numpy as np

from rposat.papers.rpo_sat.agents.plain import RPOSAT
from rposat.papers.rpo_sat.mutants.declare import variant

REPORTED = ("policy", "q", "v", "bonus", "v_ref")


@variant("unchanged")
class Unchanged(RPOSAT):
    """The control: what a mutant violates, it violates by its fault."""


@variant("other-summation-order")
class OtherSummationOrder(RPOSAT):
    """Sums run backwards, and the backup divides by n last."""

    def u(self, h: int) -> np.ndarray:
        return self.term_iv(h) + self.term_iii(h) + self.term_ii(h) + self.term_i(h)

    def q_backup(self, h: int) -> np.ndarray:
        total = (self.transitions[h] * self.after(h, self.v))[..., ::-1].sum(axis=-1) + self.cost_sums[h]
        return np.maximum(total / self.n[h] - self.bonus[h], 0)

    def v_average(self, h: int) -> np.ndarray:
        return (self.q[h] * self.policy[h])[:, ::-1].sum(axis=-1)


@variant("other-formulas")
class OtherFormulas(RPOSAT):
    """The variance is E[X²] − E[X]², and the projection is Michelot's."""

    def variance(self, h: int) -> np.ndarray:
        v_ref = self.after(h, self.v_ref)
        return np.maximum(self.p_bar[h] @ v_ref**2 - (self.p_bar[h] @ v_ref) ** 2, 0)

    def project(self, points: np.ndarray) -> np.ndarray:
        kept = np.ones(points.shape, bool)
        for _ in range(self.A):
            threshold = ((points * kept).sum(axis=-1, keepdims=True) - 1) / kept.sum(axis=-1, keepdims=True)
            kept &= points > threshold
        return np.maximum(points - threshold, 0)


@variant("threshold-as-printed")
class ThresholdAsPrinted(RPOSAT):
    """Line 18 is n ≥ C₀√k in floats, which may put a tie on either side."""

    def reference_due(self) -> np.ndarray:
        C0 = self.S**1.5 * self.A**0.5 * self.H**1.5
        return self.visits.sum(axis=-1) >= C0 * np.sqrt(self.k)


@variant("float32-outputs")
class Float32Outputs(RPOSAT):
    """Every reported array is float32, and is read back as such. Sums stay in float64."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value.astype(np.float32) if name in REPORTED else value)


@variant("lists")
class Lists(RPOSAT):
    """Between episodes, every reported array is nested lists."""

    def update(self, states: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> None:
        vars(self).update({name: np.array(getattr(self, name)) for name in REPORTED})
        super().update(states, actions, costs)
        vars(self).update({name: getattr(self, name).tolist() for name in REPORTED})


@variant("in-place")
class InPlace(RPOSAT):
    """Every array is changed in place, and the trajectory is overwritten after use."""

    def update(self, states: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> None:
        policy, v_ref = self.policy, self.v_ref
        super().update(states, actions, costs)
        policy[...], v_ref[...] = self.policy, self.v_ref
        self.policy, self.v_ref = policy, v_ref
        states[:] = actions[:] = costs[:] = 0


@variant("infinite-when-unvisited")
class InfiniteWhenUnvisited(RPOSAT):
    """The bonus of a cell that was never visited is ∞."""

    def compute_bonus(self, h: int) -> np.ndarray:
        return np.where(self.visits[h] > 0, super().compute_bonus(h), np.inf)


@variant("lagged-declared", lagged=True)
class LaggedDeclared(RPOSAT):
    """Episode k is counted after Q^k, and `lagged` is declared."""


@variant("half-step-declared", half_step=True)
class HalfStepDeclared(RPOSAT):
    """It takes half the step, and `half_step` is declared."""
