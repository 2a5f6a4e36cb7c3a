"""RPO-SAT in plain NumPy, with a method for each line of Algorithm 1: the one to read, and to change."""

from math import isqrt, log, sqrt

import numpy as np

from rposat.agents.simplex import project_rows
from rposat.papers.rpo_sat.state import Settings, Snapshot


class RPOSAT:
    """RPO-SAT in plain NumPy. To try a change, subclass it and override the method for that line.

    The harness constructs an agent itself, so pass the class as the `agent` of `rposat.run`.

    states, actions, horizon  the sizes S, A and H
    settings                  the `rposat.Settings` to follow

    Steps count from 0, and a method that takes h returns an [S,A] array unless it says otherwise. An instance
    has these attributes:

    k                     the episode being learnt from, counted from 1
    visits, cost_sums     [H,S,A]
    transitions           [H,S,A,S]
    policy, q, bonus      [H,S,A]
    v, v_ref              [H,S]

    >>> import rposat
    >>> class DoubledStep(rposat.RPOSAT):
    ...     def step_size(self):
    ...         return 2 * super().step_size()
    >>> rposat.run("bandit", 50, agent=DoubledStep, bonus_scale=0.01, claims="policy-step").verdict
    'Violated: policy-step.'
    """

    def __init__(self, states: int, actions: int, horizon: int, settings: Settings) -> None:
        """Line 1."""
        self.S, self.A, self.H, self.K = S, A, H, K = states, actions, horizon, settings.episodes
        self.settings = settings
        T, delta_prime = H * K, settings.delta / 5
        self.L1 = log(2 * S * A * H * T / delta_prime)
        self.ell = log(3 * S * A * H * T / delta_prime)
        self.L = log(2 * S * A * H * K / delta_prime)
        self.q, self.bonus, self.v = np.zeros((H, S, A)), np.zeros((H, S, A)), np.zeros((H, S))
        RPOSAT.restore(self, Snapshot.initial(S, A, H))

    def restore(self, snapshot: Snapshot) -> None:
        self.k = snapshot.episode
        self.transitions = np.zeros((self.H, self.S, self.A, self.S), np.int64)
        self.transitions[tuple(snapshot.transitions.T)] = snapshot.transition_counts
        self.visits, self.cost_sums = snapshot.visits, snapshot.cost_sums.copy()
        self.value_sums, self.v_ref = snapshot.value_sums.copy(), snapshot.v_ref.copy()
        self.policy = snapshot.policy.copy()

    def update(self, states: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> None:
        """Lines 4–20, after an episode with states [H+1], actions [H] and costs [H]."""
        self.k += 1
        if not self.settings.lagged:
            self.count(states, actions, costs)
        self.evaluate_policy()
        if self.settings.lagged:
            self.count(states, actions, costs)
        self.policy = self.policy_step()
        self.update_references(states)

    def count(self, states: np.ndarray, actions: np.ndarray, costs: np.ndarray) -> None:
        """Line 4."""
        for h in range(self.H):
            cell = h, states[h], actions[h]
            self.visits[cell] += 1
            self.cost_sums[cell] += costs[h]
            self.transitions[*cell, states[h + 1]] += 1

    def evaluate_policy(self) -> None:
        """Lines 5–14. A cell that was never visited keeps Q = 0."""
        self.n = np.maximum(self.visits, 1.0)  # so that every formula is defined
        self.c_bar, self.p_bar = self.cost_sums / self.n, self.transitions / self.n[..., None]
        for h in self.steps():
            self.bonus[h] = self.settings.bonus_scale * self.compute_bonus(h)
            self.q[h] = self.q_backup(h) * (self.visits[h] > 0)
            self.v[h] = self.v_average(h)

    def steps(self) -> range:
        """Line 5."""
        return range(self.H - 1, -1, -1)

    def after(self, h: int, values: np.ndarray) -> np.ndarray:
        """values_{h+1} [S], which is 0 after the last step."""
        return values[h + 1] if h + 1 < self.H else np.zeros(self.S)

    def term_i(self, h: int) -> np.ndarray:
        return np.sqrt(2 * self.L1 / self.n[h])

    def term_ii(self, h: int) -> np.ndarray:
        S, H, L, n = self.S, self.H, self.L, self.n[h]
        return (
            np.sqrt(6 * self.variance(h) * L / n)
            + np.sqrt(4 * H * L / (S * n))
            + 8 * sqrt(S * H**2) * L / (3 * n)
        )

    def variance(self, h: int) -> np.ndarray:
        """Of V^ref_{h+1} under P̄."""
        v_ref, p_bar = self.after(h, self.v_ref), self.p_bar[h]
        return (p_bar * (v_ref - (p_bar @ v_ref)[..., None]) ** 2).sum(axis=-1)

    def term_iii(self, h: int) -> np.ndarray:
        p_bar, n = self.p_bar[h], self.n[h, ..., None]
        radius = np.sqrt(2 * p_bar * (1 - p_bar) * self.L / np.maximum(n - 1, 1)) + 7 * self.L / (3 * n)
        return radius @ self.instability(h)

    def instability(self, h: int) -> np.ndarray:
        """|V^k − V^ref|_{h+1}, [S]."""
        return np.abs(self.after(h, self.v) - self.after(h, self.v_ref))

    def term_iv(self, h: int) -> np.ndarray:
        S, A, H, K, L, n = self.S, self.A, self.H, self.K, self.L, self.n[h]
        unset_states = 2 * S**1.5 * A**0.25 * H**1.75 * K**0.25 * sqrt(L)
        return np.sqrt(4 * H * self.ell / n) + 7 * S * H * L / (3 * n) + unset_states / n

    def u(self, h: int) -> np.ndarray:
        """Line 7."""
        return self.term_i(h) + self.term_ii(h) + self.term_iii(h) + self.term_iv(h)

    def classic_bonus(self, h: int) -> np.ndarray:
        return np.sqrt(2 * self.L1 / self.n[h]) + self.H * np.sqrt(4 * self.S * self.ell / self.n[h])

    def compute_bonus(self, h: int) -> np.ndarray:
        """Line 8. At n = 1 term (iii) is 0/0, and the classic bonus is used."""
        classic = self.classic_bonus(h)
        return np.where(self.n[h] > 1, np.minimum(self.u(h), classic), classic)

    def q_backup(self, h: int) -> np.ndarray:
        """Line 9."""
        return np.maximum(self.c_bar[h] + self.p_bar[h] @ self.after(h, self.v) - self.bonus[h], 0)

    def v_average(self, h: int) -> np.ndarray:
        """Line 11, [S]."""
        return (self.q[h] * self.policy[h]).sum(axis=-1)

    def step_size(self) -> float:
        """η_k."""
        return (0.5 if self.settings.half_step else 1) / sqrt(self.A * self.H**2 * self.k)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Onto the simplex, along the last axis."""
        return project_rows(points)

    def policy_step(self) -> np.ndarray:
        """Line 16: the next policy, [H,S,A]."""
        return self.project(self.policy - self.step_size() * self.q)

    def reference_due(self) -> np.ndarray:
        """Line 18, [H,S]: n ≥ C₀√k, in whole numbers."""
        return self.visits.sum(axis=-1) > min(isqrt(self.S**3 * self.A * self.H**3 * self.k - 1), self.k)

    def reference_value(self) -> np.ndarray:
        """Line 19, [H,S]."""
        return self.value_sums / np.maximum(self.visits.sum(axis=-1), 1)

    def update_references(self, states: np.ndarray) -> None:
        """Lines 18–20."""
        visited = np.arange(self.H), states[:-1]
        self.value_sums[visited] += self.v[visited]
        self.v_ref = np.where(self.reference_due(), self.reference_value(), self.v_ref)
