"""The compiled learners that RPO-SAT is compared with.

The two rivals that evaluate a policy optimistically and take a fixed KL step: POMD and OPPO.

Both take π^{k+1} ∝ π^k·exp(−ηQ^k) with η = √(2 ln A/(H²K)), and compute Q^k from the episodes before k.
Here N is a cell's count, n = max(1, N), T = HK and δ′ = δ/3. Steps count from 0 in the code.

POMD  b = √(2 ln(2SAHT/δ′)/n) + H√(4S ln(3SAHT/δ′)/n), and Q = max(c̄ + P̄V − b, 0)
OPPO  b = H√(S ln(SAT/δ)/(N+1)), and Q = c + (N·P̄V + H−h)/(N+1) − b, clipped to [0, H−h+1]

UCBVI (Azar et al. 2017), adapted to step-dependent counts and unknown costs.

Q^k = max(Q^{k−1}, c̄ + P̄V^k − b) is planned before episode k, which plays it greedily. Steps count from 0.
With n = max(1, N) and L = ln(5SAHK/δ), b is √(2L/n) for the costs, plus one of these for the transitions:

Hoeffding  7HL/√n
Bernstein  √(8L·Var_P̄(V)/n) + 14HL/(3n) + √(8 Σ_y P̄(y)·min(100²H³S²AL²/N_{h+1}(y), H²)/n)

The first covers every V while S ≤ 100L², so it owes the sandwich. The running maximum keeps that, as V^k
never falls. The second covers only V*, and may lose optimism at the edge of F¹, whose radius exceeds √(2L/n).
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from rposat.agents.empirical import EmpiricalModel, count_episode, empirical_mean, empirical_variance
from rposat.agents.simplex import kl_step, log_weights_of
from rposat.compiled import inlined
from rposat.papers.rpo_sat.agents.reference import q_backup, v_average
from rposat.papers.rpo_sat.state import Settings, Snapshot
from rposat.trace import Trajectories


class Optimiser(NamedTuple):
    """All that POMD or OPPO knows."""

    beta: float  # the bonus of a cell that was never visited
    step_size: float
    model: EmpiricalModel
    policy: np.ndarray  # [H,S,A]
    log_weights: np.ndarray  # [H,S,A]
    q: np.ndarray  # [H,S,A]
    bonus: np.ndarray  # [H,S,A]
    v: np.ndarray  # [H+1,S], ending in zeros
    cost_table: np.ndarray  # [H,S,A]: what OPPO was last shown; POMD is shown none

    @classmethod
    def of(cls, start: Snapshot, settings: Settings, beta: float) -> "Optimiser":
        H, S, A = start.policy.shape
        return cls(
            beta=settings.bonus_scale * beta,
            step_size=sqrt(2 * log(A) / (H**2 * settings.episodes)),
            model=EmpiricalModel.of(start),
            policy=start.policy.copy(),
            log_weights=log_weights_of(start.policy),
            q=np.zeros((H, S, A)),
            bonus=np.zeros((H, S, A)),
            v=np.zeros((H + 1, S)),
            cost_table=np.zeros((H, S, A)),
        )

    def with_larger_pool(self) -> "Optimiser":
        H, S, _ = self.policy.shape
        return self._replace(model=self.model.with_larger_pool(S, H))


def pomd(start: Snapshot, settings: Settings) -> Optimiser:
    """Shani et al. (2020), the stochastic case."""
    H, S, A = start.policy.shape
    size = S * A * H * (H * settings.episodes) / (settings.delta / 3)  # SAHT/δ′
    return Optimiser.of(start, settings, sqrt(2 * log(2 * size)) + H * sqrt(4 * S * log(3 * size)))


def oppo(start: Snapshot, settings: Settings) -> Optimiser:
    """After Cai et al. (2020), with one feature for each transition and their constant C taken as 1."""
    H, S, A = start.policy.shape
    return Optimiser.of(start, settings, H * sqrt(S * log(S * A * H * settings.episodes / settings.delta)))


def uniform(start: Snapshot, settings: Settings) -> Optimiser:
    """The uniform policy for ever. POMD's evaluation gives it a Q and a V to be checked."""
    learner = pomd(start, settings)._replace(step_size=0.0)
    learner.policy[...] = 1 / start.policy.shape[2]
    return learner


@inlined
def improve_policy(learner: Optimiser, h: int, s: int) -> None:
    """V^k = ⟨Q^k, π^k⟩, then π^{k+1} ∝ π^k·exp(−ηQ^k)."""
    policy, q = learner.policy[h, s], learner.q[h, s]
    learner.v[h, s] = v_average(q, policy)
    kl_step(policy, learner.log_weights[h, s], q, learner.step_size)


@inlined
def learn_pomd(learner: Optimiser, played: Trajectories, t: int, k: int) -> None:
    H, S, A = learner.policy.shape
    for h in range(H - 1, -1, -1):
        for s in range(S):
            for a in range(A):
                cell = (h * S + s) * A + a
                b = learner.beta / sqrt(max(learner.model.visits[cell], 1))
                learner.bonus[h, s, a] = b
                learner.q[h, s, a] = q_backup(learner.model, cell, learner.v[h + 1], b)
            improve_policy(learner, h, s)
    count_episode(learner.model, played, t, S, A)


@inlined
def see_cost_table(learner: Optimiser, costs: np.ndarray) -> None:
    for cell in range(costs.size):
        learner.cost_table.flat[cell] = costs.flat[cell]


@inlined
def learn_oppo(learner: Optimiser, played: Trajectories, t: int, k: int) -> None:
    H, S, A = learner.policy.shape
    for h in range(H - 1, -1, -1):
        steps_after = H - h - 1
        for s in range(S):
            for a in range(A):
                cell = (h * S + s) * A + a
                N = float(learner.model.visits[cell])
                b = learner.beta / sqrt(N + 1)
                # The ridge estimate lacks 1/(N+1) of its mass. That part earns no reward: the largest cost.
                future = (N * empirical_mean(learner.model, cell, learner.v[h + 1]) + steps_after) / (N + 1)
                learner.bonus[h, s, a] = b
                learner.q[h, s, a] = min(max(learner.cost_table[h, s, a] + future - b, 0.0), steps_after + 1)
            improve_policy(learner, h, s)
    count_episode(learner.model, played, t, S, A)


class Planner(NamedTuple):
    """All that UCBVI knows."""

    bernstein: bool
    H: float
    L: float  # ln(5SAT/δ)
    value_error_numerator: float  # 100²H³S²AL²
    scale: float
    model: EmpiricalModel
    policy: np.ndarray  # [H,S,A]
    q: np.ndarray  # [H,S,A]
    bonus: np.ndarray  # [H,S,A]
    v: np.ndarray  # [H+1,S], ending in zeros
    arrivals: np.ndarray  # [H,S]: row h counts the states that step h led to, N_{h+1}
    value_error: np.ndarray  # [S], scratch

    @classmethod
    def of(cls, start: Snapshot, settings: Settings, *, bernstein: bool) -> "Planner":
        """A snapshot gives the counts. It holds no Q, so the running maximum starts again from 0."""
        H, S, A = start.policy.shape
        L = log(5 * S * A * H * settings.episodes / settings.delta)
        arrivals = np.zeros((H, S), np.int64)
        np.add.at(arrivals, (start.transitions[:, 0], start.transitions[:, 3]), start.transition_counts)
        return cls(
            bernstein=bernstein,
            H=float(H),
            L=L,
            value_error_numerator=100**2 * H**3 * S**2 * A * L**2,
            scale=settings.bonus_scale,
            model=EmpiricalModel.of(start),
            policy=np.zeros((H, S, A)),
            q=np.zeros((H, S, A)),
            bonus=np.zeros((H, S, A)),
            v=np.zeros((H + 1, S)),
            arrivals=arrivals,
            value_error=np.zeros(S),
        )

    def with_larger_pool(self) -> "Planner":
        H, S, _ = self.policy.shape
        return self._replace(model=self.model.with_larger_pool(S, H))


@inlined
def bonus(learner: Planner, cell: int, v_next: np.ndarray) -> float:
    """The paper's bonus for the transitions, plus √(2L/n) for the costs, which the paper knows."""
    H, L, model = learner.H, learner.L, learner.model
    per_root = 1 / sqrt(max(model.visits[cell], 1))
    if learner.bernstein:
        transitions = (
            sqrt(8 * L * empirical_variance(model, cell, v_next))
            + 14 * H * L / 3 * per_root
            + sqrt(8 * empirical_mean(model, cell, learner.value_error))
        )
    else:
        transitions = 7 * H * L
    return learner.scale * (sqrt(2 * L) + transitions) * per_root


@inlined
def act_greedily(q: np.ndarray, policy: np.ndarray) -> float:
    """Returns min Q. Ties share the probability, so that regret does not depend on the actions' order."""
    least, ties = q[0], 0
    for a in range(len(q)):
        least = min(least, q[a])
    for a in range(len(q)):
        ties += q[a] == least
    for a in range(len(q)):
        policy[a] = (q[a] == least) / ties
    return least


@inlined
def plan(learner: Planner) -> None:
    """Q^k = max(Q^{k−1}, c̄ + P̄V^k − b), V^k = min Q^k, and the greedy policy."""
    H, S, A = learner.policy.shape
    for h in range(H - 1, -1, -1):
        v_next = learner.v[h + 1]
        if learner.bernstein:
            for y in range(S):
                squared_error = learner.value_error_numerator / max(learner.arrivals[h, y], 1)
                learner.value_error[y] = min(squared_error, learner.H * learner.H)
        for s in range(S):
            for a in range(A):
                cell = (h * S + s) * A + a
                b = bonus(learner, cell, v_next)
                learner.bonus[h, s, a] = b
                learner.q[h, s, a] = max(learner.q[h, s, a], q_backup(learner.model, cell, v_next, b))
            learner.v[h, s] = act_greedily(learner.q[h, s], learner.policy[h, s])


@inlined
def learn(learner: Planner, played: Trajectories, t: int, k: int) -> None:
    H, S, A = learner.policy.shape
    count_episode(learner.model, played, t, S, A)
    for h in range(H):
        learner.arrivals[h, played.states[h + 1, t]] += 1
