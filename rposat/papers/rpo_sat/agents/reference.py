"""The reference RPO-SAT, compiled, with its bonus.

Lines 7–8: the bonus, equations (5) and (6).

Most of it depends on a cell's counts alone, and an episode changes H cells. Those parts are kept
in a table that `refresh` rewrites for a cell when it is visited.

The reference RPO-SAT: Algorithm 1 of Wu et al. (2022), compiled, with a function for each line.

docs/claims.md says how we read what the paper leaves open. Steps count from 0 here.
The loop over episodes, lines 2–3, is in rposat.agents.loop, since only it may touch the true model.
"""

from dataclasses import replace
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from rposat.agents.empirical import EmpiricalModel, count_step, empirical_mean
from rposat.agents.simplex import kl_step, log_weights_of, project
from rposat.compiled import inlined, kernel
from rposat.papers.rpo_sat.state import Settings, Snapshot
from rposat.trace import Trajectories


class Parameters(NamedTuple):
    S: float
    H: float
    L1: float  # ln(2SAHT/δ′)
    ell: float  # ln(3SAHT/δ′)
    L: float  # ln(2SAHK/δ′)
    unset_reference: float  # the numerator of term (iv)'s last part
    scale: float
    new_bonus: bool  # false leaves the classic bonus alone

    @classmethod
    def of(
        cls, S: int, A: int, H: int, settings: Settings, new_bonus: bool = True, repaired: bool = False
    ) -> "Parameters":
        K = settings.episodes
        T, delta_prime = H * K, settings.delta / 5
        L = log(2 * S * A * H * K / delta_prime)
        return cls(
            S=float(S),
            H=float(H),
            L1=log(2 * S * A * H * T / delta_prime),
            ell=log(3 * S * A * H * T / delta_prime),
            L=L,
            unset_reference=2 * S ** (1.75 if repaired else 1.5) * A**0.25 * H**1.75 * K**0.25 * sqrt(L),
            scale=settings.bonus_scale,
            new_bonus=new_bonus,
        )


class BonusTable(NamedTuple):
    classic: np.ndarray  # by cell
    count_terms: np.ndarray  # by cell: the parts of u that need neither V nor V^ref
    log_per_visit: np.ndarray  # by cell: L/n
    width: np.ndarray  # by place in the model's pool: the square root in term (iii)


@inlined
def term_i(p: Parameters, n: float) -> float:
    return sqrt(2 * p.L1 / n)


@inlined
def term_ii_variance_part(log_per_visit: float, variance: float) -> float:
    return sqrt(6 * variance * log_per_visit)


@inlined
def term_ii_count_part(p: Parameters, n: float) -> float:
    return sqrt(4 * p.H * p.L / (p.S * n)) + 8 * sqrt(p.S * p.H * p.H) * p.L / (3 * n)


@inlined
def term_iii(log_per_visit: float, weighted_drift: float, total_drift: float) -> float:
    """The 7L/(3n) part covers every state, seen from this cell or not."""
    return weighted_drift + 7 / 3 * log_per_visit * total_drift


@inlined
def term_iv(p: Parameters, n: float) -> float:
    return sqrt(4 * p.H * p.ell / n) + 7 * p.S * p.H * p.L / (3 * n) + p.unset_reference / n


@inlined
def classic_bonus(p: Parameters, n: float) -> float:
    return term_i(p, n) + p.H * sqrt(4 * p.S * p.ell / n)


@inlined
def refresh(p: Parameters, model: EmpiricalModel, table: BonusTable, cell: int) -> None:
    """Rewrite the table for a cell with n ≥ 1."""
    n = float(model.visits[cell])
    table.classic[cell], table.log_per_visit[cell] = classic_bonus(p, n), p.L / n
    # At n = 1 term (iii) is 0/0, and the classic bonus is used.
    has_u = p.new_bonus and n > 1
    table.count_terms[cell] = term_i(p, n) + term_ii_count_part(p, n) + term_iv(p, n) if has_u else np.inf
    if table.count_terms[cell] < table.classic[cell]:
        for j in range(model.begin[cell], model.end[cell]):
            table.width[j] = sqrt(2 * model.share[j] * (1 - model.share[j]) * p.L / (n - 1))


@inlined
def sums_over_successors(
    model: EmpiricalModel, table: BonusTable, cell: int, v_ref_next: np.ndarray, drift: np.ndarray
) -> tuple[float, float]:
    """Var_P̄(V^ref), and Σ width·drift, where drift [S] is |V − V^ref|_{h+1}. One pass serves both."""
    # Moments about one of the values, so that E X² − (E X)² cancels few digits.
    centre, mean, square, weighted_drift = v_ref_next[model.successor[model.begin[cell]]], 0.0, 0.0, 0.0
    for j in range(model.begin[cell], model.end[cell]):
        offset = v_ref_next[model.successor[j]] - centre
        mean += model.share[j] * offset
        square += model.share[j] * offset * offset
        weighted_drift += table.width[j] * drift[model.successor[j]]
    return abs(square - mean * mean), weighted_drift


@inlined
def bonus(
    p: Parameters,
    model: EmpiricalModel,
    table: BonusTable,
    cell: int,
    v_ref_next: np.ndarray,
    drift: np.ndarray,
    total_drift: float,
) -> float:
    """b = min(u, classic) at a cell with n ≥ 1."""
    u = table.count_terms[cell]
    if u < table.classic[cell]:  # otherwise u has lost already: its other parts are non-negative
        variance, weighted_drift = sums_over_successors(model, table, cell, v_ref_next, drift)
        u += term_ii_variance_part(table.log_per_visit[cell], variance)
        u += term_iii(table.log_per_visit[cell], weighted_drift, total_drift)
    return p.scale * min(u, table.classic[cell])


class Design(NamedTuple):
    """The paper's three design choices, of which an ablation gives up one, and our repair."""

    euclidean: bool = True  # or KL, with η_k = √(2 ln A/(H²k))
    falling_step: bool = True  # or η_K throughout
    new_bonus: bool = True  # or the classic bonus alone
    repaired: bool = False  # S^{7/4} for S^{3/2} in the last part of term (iv)


AS_PUBLISHED = Design()
# V and V^ref are 0 after the last step, so its successors are counted as one, which saves summing over them.
END_STATE = 0


class Learner(NamedTuple):
    """All that the algorithm knows. The true model is not in it."""

    parameters: Parameters
    design: Design
    lagged: bool
    K: int
    first_step_size: float  # η_1
    c0_squared: float  # S³AH³
    c0_squared_low_bits: np.uint64
    model: EmpiricalModel
    table: BonusTable
    policy: np.ndarray  # [H,S,A]
    log_weights: np.ndarray  # [H,S,A], kept up only by the KL step
    q: np.ndarray  # [H,S,A]
    bonus: np.ndarray  # [H,S,A]
    v: np.ndarray  # [H+1,S], ending in zeros
    v_ref: np.ndarray  # [H+1,S], ending in zeros
    state_visits: np.ndarray  # [H,S]
    value_sums: np.ndarray  # [H,S]
    drift: np.ndarray  # [S], scratch
    sorted_row: np.ndarray  # [A], scratch

    @classmethod
    def of(cls, start: Snapshot, settings: Settings, design: Design = AS_PUBLISHED) -> "Learner":
        H, S, A = start.policy.shape
        model = EmpiricalModel.of(_with_one_end_state(start))
        first_step_size = 1 / sqrt(A * H**2) if design.euclidean else sqrt(2 * log(A) / H**2)
        learner = cls(
            parameters=Parameters.of(S, A, H, settings, design.new_bonus, design.repaired),
            design=design,
            lagged=settings.lagged,
            K=settings.episodes,
            first_step_size=first_step_size / 2 if settings.half_step else first_step_size,
            c0_squared=float(S**3 * A * H**3),
            c0_squared_low_bits=np.uint64(S**3 * A * H**3 % 2**64),
            model=model,
            table=BonusTable._make(map(np.zeros, [H * S * A] * 3 + [len(model.seen)])),
            policy=start.policy.copy(),
            log_weights=log_weights_of(start.policy),
            q=np.zeros((H, S, A)),
            bonus=np.full((H, S, A), float(H)),
            v=np.zeros((H + 1, S)),
            v_ref=np.pad(start.v_ref, ((0, 1), (0, 0))),
            state_visits=start.visits.sum(axis=2),
            value_sums=start.value_sums.copy(),
            drift=np.zeros(S),
            sorted_row=np.zeros(A),
        )
        if len(model.seen):
            _refresh_visited_cells(learner.parameters, model, learner.table)
        return learner

    def with_larger_pool(self) -> "Learner":
        H, S, _ = self.policy.shape
        model = self.model.with_larger_pool(S, H)
        width = np.pad(self.table.width, (0, len(model.seen) - len(self.table.width)))
        return self._replace(model=model, table=self.table._replace(width=width))


def _with_one_end_state(start: Snapshot) -> Snapshot:
    transitions = start.transitions.copy()
    transitions[transitions[:, 0] == len(start.policy) - 1, 3] = END_STATE
    H, S, A = start.policy.shape
    keys = np.ravel_multi_index(tuple(transitions.T), (H, S, A, S))
    _, distinct, same = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.zeros(len(distinct), np.int64)
    np.add.at(counts, same, start.transition_counts)
    return replace(start, transitions=transitions[distinct], transition_counts=counts)


@inlined
def update_model(learner: Learner, played: Trajectories, t: int) -> None:
    """Line 4."""
    H, S, A = learner.policy.shape
    for h in range(H):
        cell = (h * S + played.states[h, t]) * A + played.actions[h, t]
        successor = played.states[h + 1, t] if h + 1 < H else END_STATE
        count_step(learner.model, cell, played.costs[h, t], successor, S)
        refresh(learner.parameters, learner.model, learner.table, cell)


@inlined
def q_backup(model: EmpiricalModel, cell: int, v_next: np.ndarray, b: float) -> float:
    """Line 9."""
    return max(model.mean_cost[cell] + empirical_mean(model, cell, v_next) - b, 0.0)


@inlined
def v_average(q: np.ndarray, policy: np.ndarray) -> float:
    """Line 11."""
    total = 0.0
    for a in range(len(q)):
        total += q[a] * policy[a]
    return total


@inlined
def evaluate_policy(learner: Learner) -> None:
    """Lines 5–14. A cell that was never visited keeps Q = 0."""
    H, S, A = learner.policy.shape
    model, drift = learner.model, learner.drift
    for h in range(H - 1, -1, -1):
        v_next, v_ref_next = learner.v[h + 1], learner.v_ref[h + 1]
        total_drift = 0.0
        for y in range(S):
            drift[y] = abs(v_next[y] - v_ref_next[y])
            total_drift += drift[y]
        for s in range(S):
            for a in range(A):
                cell = (h * S + s) * A + a
                if model.visits[cell] > 0:
                    b = bonus(learner.parameters, model, learner.table, cell, v_ref_next, drift, total_drift)
                    learner.bonus[h, s, a] = b
                    learner.q[h, s, a] = q_backup(model, cell, v_next, b)
            learner.v[h, s] = v_average(learner.q[h, s], learner.policy[h, s])


@inlined
def eta(learner: Learner, k: int) -> float:
    """η_k = η_1/√k."""
    return learner.first_step_size / sqrt(k if learner.design.falling_step else learner.K)


@inlined
def improve_policy(learner: Learner, k: int) -> None:
    """Lines 15–17: π ← Proj(π − η_k Q), with η_k = 1/√(AH²k)."""
    H, S, A = learner.policy.shape
    step_size = eta(learner, k)
    for h in range(H):
        for s in range(S):
            policy, q = learner.policy[h, s], learner.q[h, s]
            pushed = False
            for a in range(A):
                policy[a] -= step_size * q[a]
                pushed |= q[a] > 0
            if pushed:
                project(policy, learner.sorted_row)


@inlined
def improve_policy_by_kl(learner: Learner, k: int) -> None:
    """The ablation of lines 15–17: π ∝ π·exp(−η_k Q)."""
    H, S, _ = learner.policy.shape
    step_size = eta(learner, k)
    for h in range(H):
        for s in range(S):
            kl_step(learner.policy[h, s], learner.log_weights[h, s], learner.q[h, s], step_size)


@inlined
def visited_enough(learner: Learner, visits: int, k: int) -> bool:
    """Line 18: n ≥ C₀√k, decided exactly as n² ≥ S³AH³k although both sides may pass 2⁶⁴."""
    margin = float(visits) * float(visits) - learner.c0_squared * float(k)
    if abs(margin) > 2.0**62:
        return margin > 0
    # The true margin fits in 64 bits, so arithmetic that wraps around finds it.
    wrapped = np.uint64(visits) * np.uint64(visits) - learner.c0_squared_low_bits * np.uint64(k)
    return bool(np.int64(wrapped) >= 0)


@inlined
def update_references(learner: Learner, played: Trajectories, t: int, k: int) -> None:
    """Lines 18–20."""
    H, S, _ = learner.policy.shape
    for h in range(H):
        visited = played.states[h, t]
        learner.state_visits[h, visited] += 1
        learner.value_sums[h, visited] += learner.v[h, visited]
        for s in range(S):
            if visited_enough(learner, learner.state_visits[h, s], k):
                learner.v_ref[h, s] = learner.value_sums[h, s] / learner.state_visits[h, s]


@inlined
def learn(learner: Learner, played: Trajectories, t: int, k: int) -> None:
    """Lines 4–20, for episode k in column t."""
    if not learner.lagged:
        update_model(learner, played, t)
    evaluate_policy(learner)
    if learner.lagged:
        update_model(learner, played, t)
    if learner.design.euclidean:
        improve_policy(learner, k)
    else:
        improve_policy_by_kl(learner, k)
    update_references(learner, played, t, k)


@kernel
def _refresh_visited_cells(parameters: Parameters, model: EmpiricalModel, table: BonusTable) -> None:
    for cell in range(len(model.visits)):
        if model.visits[cell] > 0:
            refresh(parameters, model, table, cell)
