"""What the paper's claims share, beyond the evidence of any run: its constants, and Algorithm 1 replayed."""

import math
from types import ModuleType
from typing import NamedTuple

import numpy as np

from rposat.claims import evidence
from rposat.claims.comparison import sum_over
from rposat.claims.guard import piece, read_only
from rposat.claims.kernels import sum_at_visits
from rposat.compiled import aligned_empty
from rposat.papers.rpo_sat.bounds import Bounds
from rposat.papers.rpo_sat.claims.kernels import (
    BonusCoefficients,
    CellModel,
    Values,
    mirror_descent_sums,
    replay_model,
    replay_references,
    step_policies,
)
from rposat.papers.rpo_sat.state import Settings, Snapshot
from rposat.trace import BaseSettings

REPAIRED = "rpo-sat-repaired"


def is_repaired(spec: str) -> bool:
    """This spec, which may combine several, has S^{7/4} for S^{3/2} in term (iv)."""
    return REPAIRED in spec.split(",")


class Constants:
    """δ′ = δ/5, T = HK, L₁ = ln(2SAHT/δ′), ℓ = ln(3SAHT/δ′), L = ln(2SAHK/δ′), C₀ = √(S³AH³).

    `bounds` has the explicit bounds, with the gain in term (iv) that `spec` asks for.
    With mpmath as the `arithmetic`, the radii also take arrays of its numbers.
    """

    def __init__(
        self, S: int, A: int, H: int, settings: BaseSettings, arithmetic: ModuleType = math, spec: str = ""
    ) -> None:
        log, sqrt = arithmetic.log, arithmetic.sqrt
        self.S, self.A, self.H, self.K = S, A, H, settings.episodes
        self.delta_prime = settings.delta / 5
        self.L = log(10 * S * A * H * self.K) - log(settings.delta)
        self.L1 = self.L + log(H)
        self.ell = self.L1 + log(1.5)
        self.gain = sqrt(sqrt(S)) if is_repaired(spec) else 1
        on_arrays = np if arithmetic is math else arithmetic
        self.bounds = bounds = Bounds(S, A, H, self.K, self.L1, self.ell, self.gain, on_arrays)
        self.C0, self.beta = bounds.C0, bounds.beta
        self.estimation_bound, self.coarse_regret_bound = bounds.estimation, bounds.coarse_regret
        self.sat_bound = bounds.sat
        self.accuracy = sqrt(H) / sqrt(S)  # what Lemma B.4 asks of the reference
        self.root_S = sqrt(S)
        # 2S^{3/2}A^{1/4}H^{7/4}K^{1/4}√L, as printed
        self.unset_part = 2 * self.gain * sqrt(S**3 * sqrt(A * H**7 * self.K) * self.L)

        # The parts of u that need no value function are u_per_root/√n + u_per_count/n.
        self.u_per_root = sqrt(2 * self.L1) + 2 * sqrt(H * self.L / S) + 2 * sqrt(H * self.ell)
        self.u_per_count = (8 * sqrt(S) + 7 * S) * H * self.L / 3 + self.unset_part

    def f1_radius(self, n: np.ndarray) -> np.ndarray:
        return np.sqrt(2 * self.L1 / n)

    def f2_radius(self, n: np.ndarray) -> np.ndarray:
        return np.sqrt(4 * self.S * self.ell / n)

    def f3_radius(self, n: np.ndarray) -> np.ndarray:
        return self.H * np.sqrt(4 * self.ell / n) + 2 * self.H * self.L1 / (3 * n)

    def f4_radius(self, n: np.ndarray, p_bar: np.ndarray) -> np.ndarray:
        """For n ≥ 2."""
        return np.sqrt(p_bar * (1 - p_bar) * (2 * self.L / (n - 1))) + 7 * self.L / (3 * n)

    def bernstein_radius(self, n: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The first step of (34), with the factor H that it lacks."""
        return np.sqrt(2 * variance * self.L / n) + 7 * self.H * self.L / (3 * n)

    def azuma_radius(self, t: np.ndarray) -> np.ndarray:
        """√(tℓ/2), for t martingale differences that each lie in an interval of length 1."""
        return np.sqrt(t * self.ell / 2)

    def step_size(self, k: np.ndarray) -> np.ndarray:
        """η_k."""
        return 1 / np.sqrt(self.A * self.H**2 * k)

    def visits_to_fire(self, first: int, last: int) -> np.ndarray:
        """For each episode k from first to last, the least n with n² ≥ S³AH³k, exactly; or some n above k."""
        square = self.S**3 * self.A * self.H**3
        if square * last < 2**50:  # too small for the root of a non-square to round to a whole number
            return np.ceil(np.sqrt(square * np.arange(first, last + 1))).astype(np.int64)
        if square > last:  # it would take more visits than episodes
            return np.full(last + 1 - first, last + 1)
        least, most = (math.isqrt(square * k - 1) + 1 for k in (first, last))
        enough_until = np.array([n * n // square for n in range(least, most)], np.int64)
        return least + np.searchsorted(enough_until, np.arange(first, last + 1))


class References(NamedTuple):
    """Lines 18–19 replayed, as state arrays."""

    visits: np.ndarray  # n_h^k(s)
    value_sums: np.ndarray
    fires: np.ndarray
    is_set: np.ndarray


class MirrorDescent(NamedTuple):
    """Sums from episode 1, as state arrays."""

    regret: np.ndarray  # Σ_k ⟨Q^k, π^k − π⟩ against the best action in hindsight
    penalty: np.ndarray  # Σ_k η_k ‖Q^k‖²
    q_has_differed: np.ndarray


class Evidence(evidence.Evidence):
    """What a claim receives as `run`: B consecutive episodes, the true MDP, and Algorithm 1 recomputed.

    The harness constructs it. Arrays have the episode as their last axis, and docs/plugins.md lists them.

    history  what the checker has kept from the earlier episodes
    block    the agent's trajectories, policies and values in these B episodes

    >>> import rposat
    >>> @rposat.claim("no-policy-beats-the-optimum")
    ... def no_better(run: rposat.Evidence):
    ...     return rposat.at_least(run.v_pi, run.v_star)
    >>> rposat.run("bandit", 100, claims=[no_better])[no_better.id].outcome
    'held'
    """

    settings: Settings
    v_ref: np.ndarray  # as reported, after each episode
    unit_free = ("constants", "step_size", "step_taken", "drift", "reference_error", "sat_bound")

    @piece
    def constants(self) -> Constants:
        return Constants(self.S, self.A, self.H, self.settings, spec=self.history.spec)

    @property
    def start_state(self) -> Snapshot:
        """The state that the run started from."""
        assert isinstance(self.history.start, Snapshot)
        return self.history.start

    @piece
    def n(self) -> np.ndarray:
        return self.model.n

    def set_at_start(self) -> np.ndarray:
        """[H,S]: where the starting snapshot's reference is set, or by line 18 should be."""
        start = self.start_state
        if not start.episode:
            return np.zeros(start.v_ref.shape, bool)
        due = start.visits.sum(axis=2) >= self.constants.visits_to_fire(start.episode, start.episode)
        return due | (start.v_ref != 0)

    def weigh_by_root_p(self, values: np.ndarray) -> np.ndarray:
        """Σ_y √P_h(y)·values_{h+1}(y) of a state array, at the visited cells: a step array."""
        out, roots = np.zeros((self.H, self.B)), read_only(np.sqrt(self.support.probabilities))
        sum_at_visits(
            self.support._replace(probabilities=roots),
            self.S * self.A,
            self.visits.cells,
            read_only(values),
            out,
        )
        return out

    @piece
    def v_ref_before(self) -> np.ndarray:
        """V^ref as each episode found it."""
        return self.episode_before("v_ref", self.v_ref, self.start_state.v_ref)

    @piece
    def drift(self) -> np.ndarray:
        """|V^k − V^ref|, with V^ref as the episode found it; 0 if the agent reports none."""
        return np.zeros(self.v.shape) if self.block.v_ref is None else np.abs(self.v - self.v_ref_before)

    @piece
    def model(self) -> CellModel:
        """Counts, backups and bonuses, recomputed. Without `v_ref`, its bonus takes V^ref as V."""
        if self.reported is not self:
            return self.reported.model
        c, S = self.constants, self.S
        coefficients = BonusCoefficients(c.beta, c.u_per_root, c.u_per_count, c.L)
        v_ref = self.v if self.block.v_ref is None else self.v_ref_before
        values = Values(
            self.v, v_ref, self.drift, sum_over(self.drift, axis=1), (self.v != 0).any(axis=(1, 2))
        )
        out = CellModel(*aligned_empty(5, *self.q.shape))
        scratch = (np.empty(S, np.int64), np.empty((3, self.B)))
        counts, lagged = self.history.ledger.counts, self.settings.lagged
        replay_model(self.support, counts, self.visits, lagged, coefficients, values, scratch, out)
        return out

    @piece
    def sat_bound(self) -> np.ndarray:
        """S̄(k), [B]."""
        return self.constants.sat_bound(self.k)

    @piece
    def zeta(self) -> np.ndarray:
        """ζ¹ + ζ² of (19), for each step and episode: not summed."""
        error = self.visited_v - self.visited_v_pi
        q_error = self.visited(self.q) - self.visited(self.q_pi)
        by_action = error - q_error
        by_transition = self.visited_residual + q_error  # P(V^k − V^{π^k}), so far
        by_transition[:-1] -= error[1:]
        return by_action + by_transition

    @piece
    def martingale(self) -> np.ndarray:
        """Z_h = Σ_k Σ_{j≥h} (ζ¹ + ζ²)."""
        return self.running_sum("martingale", self.from_each_step(self.zeta))

    # The policy step and the references

    @piece
    def step_size(self) -> np.ndarray:
        """η_k, [B], whatever the half-step setting."""
        return self.constants.step_size(self.k)

    @piece
    def step_taken(self) -> np.ndarray:
        """The step of line 16 in the reading that the settings declare, [B]."""
        return self.step_size / 2 if self.settings.half_step else self.step_size

    @piece
    def policy_due(self) -> tuple[np.ndarray, np.ndarray]:
        """What line 16 made of the episode before (a cell array), and how far it moved (a state array)."""
        start = self.start_state.policy
        carried = self.history.carry("policy", self.B, lambda: (start.copy(), np.zeros(start.shape[:2])))
        due, movement = np.empty(self.q.shape), np.empty(self.v.shape)
        scratch = (np.empty((self.A, self.B)), np.empty((3, self.B)))
        step_policies(self.policy, self.q, self.step_taken, carried, scratch, due, movement)
        return due, movement

    @piece
    def mirror_descent(self) -> MirrorDescent:
        cells = self.q.shape[:3]
        carried = self.history.carry(
            "mirror descent",
            self.B,
            lambda: (np.zeros(cells), np.zeros(cells[:2]), np.zeros(cells[:2], bool)),
        )
        sums, differed = np.empty((2, *self.v.shape)), np.empty(self.v.shape, bool)
        noticeable = self.tolerance.noticeable()
        mirror_descent_sums(self.q, self.q_average, self.step_size, noticeable, carried, sums, differed)
        return MirrorDescent(sums[0], sums[1], differed)

    @piece
    def references(self) -> References:
        def at_start() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            start = self.start_state
            return start.visits.sum(axis=2), start.value_sums.copy(), self.set_at_start()

        done = self.history.episode
        thresholds = self.constants.visits_to_fire(done + 1, done + self.B)
        numbers, flags = np.empty((2, *self.v.shape)), np.empty((2, *self.v.shape), bool)
        carried = self.history.carry("references", self.B, at_start)
        replay_references(self.states, self.v, thresholds, carried, numbers, flags)
        replayed = References(numbers[0], numbers[1], flags[0], flags[1])
        if self.block.v_ref is not None:
            self._settle_ties(replayed, self.v_ref_before)
        return replayed

    def _settle_ties(self, replayed: References, before: np.ndarray) -> None:
        """Where n is within rounding of C₀√k, floats may put it on either side. Take the agent's side."""
        threshold = self.constants.C0 * np.sqrt(self.k)
        rounding = 8 * self.tolerance.rounding * threshold
        t = np.flatnonzero(np.abs(threshold - np.rint(threshold)) <= rounding)
        if len(t):
            visits, fires, v_ref = replayed.visits[..., t], replayed.fires[..., t], self.v_ref[..., t]
            mean, kept = replayed.value_sums[..., t] / visits, before[..., t]
            tied = np.abs(visits - threshold[t]) <= rounding[t]
            other_side = np.abs(v_ref - np.where(fires, kept, mean))
            exact_side = np.abs(v_ref - np.where(fires, mean, kept))
            replayed.fires[..., t] ^= tied & (other_side < exact_side)

    @piece
    def reference_error(self) -> np.ndarray:
        """|V^ref − V*|."""
        return np.abs(self.v_ref - self.truth.v_star)
