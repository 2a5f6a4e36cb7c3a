"""Faults in lines 18 and 19: when the reference is set, and to what."""

import numpy as np

from rposat.papers.rpo_sat.agents.plain import RPOSAT
from rposat.papers.rpo_sat.mutants.declare import mutant
from rposat.papers.rpo_sat.state import Settings


@mutant("threshold-strict", 18, "reference-update")
class ThresholdStrict(RPOSAT):
    """The rule has > for ≥, against the threshold rounded up, so it waits for one visit more."""

    def reference_due(self) -> np.ndarray:
        return self.visits.sum(axis=-1) > np.ceil(np.sqrt(float(self.S**3 * self.A * self.H**3 * self.k)))


@mutant("threshold-constant", 18, "reference-update")
class ThresholdConstant(RPOSAT):
    """The threshold is C₀, without √k."""

    def reference_due(self) -> np.ndarray:
        return self.visits.sum(axis=-1) ** 2.0 >= self.S**3 * self.A * self.H**3


@mutant("reference-set-once", 18, "reference-update")
class ReferenceSetOnce(RPOSAT):
    """A reference is never overwritten, as in UCB-Advantage."""

    def reference_due(self) -> np.ndarray:
        return super().reference_due() & (self.v_ref == 0)


@mutant("reference-latest-value", 19, "reference-update")
class ReferenceLatestValue(RPOSAT):
    """The reference is V^k, not the mean over visits."""

    def reference_value(self) -> np.ndarray:
        return self.v


@mutant("reference-over-episodes", 19, "reference-update")
class ReferenceOverEpisodes(RPOSAT):
    """The sum over visits is divided by k."""

    def reference_value(self) -> np.ndarray:
        return self.value_sums / self.k


@mutant("reference-sum-late", 19, "reference-update")
class ReferenceSumLate(RPOSAT):
    """V^k joins the sum only after the mean is taken."""

    def update_references(self, states: np.ndarray) -> None:
        self.v_ref = np.where(self.reference_due(), self.reference_value(), self.v_ref)
        visited = np.arange(self.H), states[:-1]
        self.value_sums[visited] += self.v[visited]


@mutant("reference-sum-float32", 19, "reference-update")
class ReferenceSumFloat32(RPOSAT):
    """The sum of V is kept in float32."""

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        super().__init__(states, actions, horizon, settings)
        self.value_sums = self.value_sums.astype(np.float32)
