"""Faults in line 16: the direction, the step size and the projection."""

from math import sqrt

import numpy as np

from rposat.papers.rpo_sat.agents.plain import RPOSAT
from rposat.papers.rpo_sat.mutants.declare import mutant


@mutant("ascent", 16, "policy-step")
class Ascent(RPOSAT):
    """The step goes up Q, as for rewards."""

    def step_size(self) -> float:
        return -super().step_size()


@mutant("half-step-undeclared", 16, "policy-step")
class HalfStepUndeclared(RPOSAT):
    """It takes half the step, and `half_step` is not declared."""

    def step_size(self) -> float:
        return super().step_size() / 2


@mutant("constant-step", 16, "policy-step")
class ConstantStep(RPOSAT):
    """η has K for k."""

    def step_size(self) -> float:
        return 1 / sqrt(self.A * self.H**2 * self.K)


@mutant("clip-and-rescale", 16, "policy-step")
class ClipAndRescale(RPOSAT):
    """Clipping at 0 and dividing by the sum stands in for the projection."""

    def project(self, points: np.ndarray) -> np.ndarray:
        clipped = np.maximum(points, 0)
        return clipped / clipped.sum(axis=-1, keepdims=True)


@mutant("one-pass-projection", 16, "policy-step")
class OnePassProjection(RPOSAT):
    """The projection shifts, clips and rescales once. It is right until an action drops out."""

    def project(self, points: np.ndarray) -> np.ndarray:
        clipped = np.maximum(points - (points.sum(axis=-1, keepdims=True) - 1) / self.A, 0)
        return clipped / clipped.sum(axis=-1, keepdims=True)


@mutant("step-on-stale-q", 16, "policy-step")
class StepOnStaleQ(RPOSAT):
    """The step uses Q^{k−1}."""

    def evaluate_policy(self) -> None:
        self.q_before = self.q.copy()
        super().evaluate_policy()

    def policy_step(self) -> np.ndarray:
        return self.project(self.policy - self.step_size() * self.q_before)
