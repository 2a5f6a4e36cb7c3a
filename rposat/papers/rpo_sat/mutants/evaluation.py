"""Faults in lines 5, 9 and 11: the sweep, the backup and the average."""

import numpy as np

from rposat.papers.rpo_sat.agents.plain import RPOSAT
from rposat.papers.rpo_sat.mutants.declare import indirect_mutant, mutant


@indirect_mutant("forward-sweep", 5, "bonus-formula", "q-backup")
class ForwardSweep(RPOSAT):
    """The steps are swept from 1 to H, so each reads V of the episode before."""

    def steps(self) -> range:
        return range(self.H)


@mutant("bonus-added", 9, "q-backup")
class BonusAdded(RPOSAT):
    """The bonus is added and Q is capped, as for rewards."""

    def q_backup(self, h: int) -> np.ndarray:
        return np.minimum(self.c_bar[h] + self.p_bar[h] @ self.after(h, self.v) + self.bonus[h], self.H - h)


@mutant("not-clipped", 9, "q-backup")
class NotClipped(RPOSAT):
    """Q is not clipped at 0."""

    def q_backup(self, h: int) -> np.ndarray:
        return self.c_bar[h] + self.p_bar[h] @ self.after(h, self.v) - self.bonus[h]


@mutant("backup-same-step", 9, "q-backup")
class BackupSameStep(RPOSAT):
    """The backup reads V_h for V_{h+1}."""

    def q_backup(self, h: int) -> np.ndarray:
        return np.maximum(self.c_bar[h] + self.p_bar[h] @ self.v[h] - self.bonus[h], 0)


@mutant("backup-discounted", 9, "q-backup")
class BackupDiscounted(RPOSAT):
    """A discount of 0.99 is left in the backup."""

    def q_backup(self, h: int) -> np.ndarray:
        return np.maximum(self.c_bar[h] + 0.99 * self.p_bar[h] @ self.after(h, self.v) - self.bonus[h], 0)


@mutant("q-never-falls", 9, "q-backup")
class QNeverFalls(RPOSAT):
    """Q^k is kept at or above Q^{k−1}, as in UCBVI."""

    def q_backup(self, h: int) -> np.ndarray:
        return np.maximum(super().q_backup(h), self.q[h])


@mutant("greedy-value", 11, "v-average")
class GreedyValue(RPOSAT):
    """V is the least Q, as in value iteration."""

    def v_average(self, h: int) -> np.ndarray:
        return self.q[h].min(axis=-1)


@mutant("average-next-policy", 11, "v-average")
class AverageNextPolicy(RPOSAT):
    """V^k averages under π^{k+1}: the step is taken inside the sweep."""

    def v_average(self, h: int) -> np.ndarray:
        return (self.q[h] * self.project(self.policy[h] - self.step_size() * self.q[h])).sum(axis=-1)
