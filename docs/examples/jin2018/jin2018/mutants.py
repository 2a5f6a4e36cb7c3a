"""Agents that are each wrong in one way, and correct ones to which no claim may object."""

from typing import Any

import numpy as np

from jin2018.agents.plain import Cell, QLearning, UCBAdvantage
from rposat import Mutant, Variant


class StartsAtZero(QLearning):
    """Q starts at 0."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.q[:] = 0


class Stubborn(QLearning):
    """It always plays its last action."""

    @property
    def policy(self) -> np.ndarray:
        return np.eye(self.q.shape[2])[np.full(self.q.shape[:2], -1)]


class PlainMean(QLearning):
    """α = 1/t."""

    def alpha(self, t: np.ndarray) -> np.ndarray:
        return 1 / t


class LateRate(QLearning):
    """α is that of visit t + 1."""

    def alpha(self, t: np.ndarray) -> np.ndarray:
        return super().alpha(t + 1)


class SquareBonus(QLearning):
    """The bonus has H² for H³."""

    def b(self, t: np.ndarray) -> np.ndarray:
        return super().b(t) / np.sqrt(self.H)


class NoBonus(QLearning):
    """The bonus is 0."""

    def b(self, t: np.ndarray) -> np.ndarray:
        return 0 * t


class FixedBonus(QLearning):
    """The bonus does not shrink with t."""

    def b(self, t: np.ndarray) -> np.ndarray:
        return super().b(np.ones_like(t))


class OneTable(QLearning):
    """All the steps share one table of Q."""

    def update(self, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
        super().update(states, actions, rewards)
        for h, (x, a) in enumerate(zip(states, actions, strict=False)):
            self.q[:, x, a] = self.q[h, x, a]


class Uncapped(QLearning):
    """V is not capped at H."""

    @property
    def v(self) -> np.ndarray:
        return self.q.max(axis=2)


class FirstOfTies(QLearning):
    """A tie goes to the first action."""

    @property
    def policy(self) -> np.ndarray:
        return np.eye(self.q.shape[2])[self.q.argmax(axis=2)]


class Doubling(UCBAdvantage):
    """Each stage is twice as long as the last."""

    def next_length(self, length: int) -> int:
        return 2 * length


class Forgetful(UCBAdvantage):
    """The end of a stage may raise Q."""

    def end_stage(self, cell: Cell) -> None:
        self.q[cell] = self.estimate(cell)


class NoBernstein(UCBAdvantage):
    """The estimate that uses the reference has no bonus."""

    def bernstein(self, samples: np.ndarray) -> float:
        return 0.0


class MeanValue(UCBAdvantage):
    """V is the mean of Q over the actions."""

    @property
    def v(self) -> np.ndarray:
        return self.q.mean(axis=2)


class EarlyReference(UCBAdvantage):
    """The reference is set at the first visit."""

    def sets_reference(self, visits: float) -> bool:
        return visits == 1


class MovingReference(UCBAdvantage):
    """The reference follows V from N₀ visits on."""

    def sets_reference(self, visits: float) -> bool:
        return visits >= self.n0


ADVANTAGE = {"spec": "ucb-advantage"}
MUTANTS = [
    Mutant("starts-at-zero", StartsAtZero, "initial-values", 1),
    Mutant("stubborn", Stubborn, "greedy", 5),
    Mutant("plain-mean", PlainMean, ["q-update", "weights-small", "weights-total"], 7),
    Mutant("late-rate", LateRate, ["q-update", "weights-sum"], 7),
    Mutant("square-bonus", SquareBonus, "q-update", 7),
    Mutant("no-bonus", NoBonus, "q-update", 7),
    Mutant("fixed-bonus", FixedBonus, "q-update", 7),
    Mutant("one-table", OneTable, ["q-update", "initial-values"], 7),
    Mutant("uncapped", Uncapped, "v-cap", 8),
    Mutant("doubling", Doubling, "stage-update", 2, options=ADVANTAGE),
    Mutant("forgetful", Forgetful, "stage-update", 2, options=ADVANTAGE),
    Mutant("no-bernstein", NoBernstein, "stage-update", 2, options=ADVANTAGE),
    Mutant("mean-value", MeanValue, "v-max", 3, options=ADVANTAGE),
    Mutant("early-reference", EarlyReference, "reference-once", 4, options=ADVANTAGE),
    Mutant("moving-reference", MovingReference, "reference-once", 4, options=ADVANTAGE),
    Variant("numpy", QLearning),
    Variant("first-of-ties", FirstOfTies),
    Variant("numpy-advantage", UCBAdvantage, options=ADVANTAGE),
]
