"""What claims share. Each piece is computed at most once a block, and only if a claim asks for it.

Shapes: a cell array is [H,S,A,B], a state array [H,S,B], a step array [H,B]. Steps count from 0.
"""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rposat.claims import estimates
from rposat.claims.grid import Grid
from rposat.claims.history import History
from rposat.claims.kernels import planning
from rposat.claims.kernels.model import BonusCoefficients, CellModel, Values, replay_model
from rposat.claims.kernels.policy import mirror_descent_sums, step_policies
from rposat.claims.kernels.visits import accumulate, replay_references
from rposat.claims.sums import sum_over
from rposat.claims.tolerance import Tolerance
from rposat.errors import InputError
from rposat.trace import Block, reported

Piece = TypeVar("Piece")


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


class Evidence:
    """One block of a run, with the true MDP and all that came before.

    S, A, H, K   the sizes; `constants` has the logarithms
    k            [B] the episode numbers, from 1; `played` counts from the snapshot
    policy, q, v, states, actions, costs   as in the block, and so are the agent's own arrays
    remaining    [H,1] H − h + 1, the largest value at each step
    """

    def __init__(self, history: History, block: Block) -> None:
        self.history, self.block = history, block
        self.truth, self.settings, self.constants = history.truth, history.settings, history.constants
        self.H, self.S, self.A, self.B = block.policy.shape
        self.K = self.settings.episodes
        self.policy, self.q, self.v = block.policy, block.q, block.v
        self.states, self.actions, self.costs = block.states, block.actions, block.costs
        offsets = np.arange(1.0, self.B + 1)
        self.k = history.episode + offsets
        self.played = history.episode - history.start.episode + offsets
        self.tolerance = Tolerance(self.S, self.A, self.H, self.played, block.single_precision)
        self.remaining = np.arange(self.H, 0.0, -1)[:, None]
        self.visits = history.ledger.locate(block)
        self.support = history.ledger.support
        self.pieces: dict[object, Any] = {}
        for name, array in block.arrays.items():
            if name not in reported.AXES:
                if name in vars(self) or hasattr(Evidence, name):
                    raise InputError(f"run.{name} is the checker's. Give the agent's own array another name.")
                setattr(self, name, array)

    # Tools

    def visited(self, array: np.ndarray) -> np.ndarray:
        """A cell or state array (its last axis may have length 1) along the trajectories: a step array."""
        if array.shape[-1] != self.B:
            return array.take(self.visits.cells if array.ndim == 4 else self._visited_states)
        return array.take(self._cell_index if array.ndim == 4 else self._state_index)

    def running_sum(self, name: str, terms: np.ndarray) -> np.ndarray:
        """The sum of `terms` […,B] over the episodes so far. `name` keeps it apart from other sums."""
        rows = _for_kernels(terms).reshape(-1, self.B)
        out = np.empty(rows.shape)
        accumulate(rows, self.history.carry(name, self.B, lambda: np.zeros(len(rows))), out)
        return out.reshape(terms.shape)

    def episode_before(self, name: str, array: np.ndarray, first: np.ndarray) -> np.ndarray:
        """`array` […,B] as it was an episode earlier. `first` […] stands before the run's first episode."""
        last = self.history.carry(name, self.B, first.copy)
        before = np.concatenate([last[..., None], array[..., :-1]], axis=-1)
        last[...] = array[..., -1]
        return before

    def from_each_step(self, terms: np.ndarray) -> np.ndarray:
        """Σ_{j≥h} of a step array."""
        sums = terms.copy()
        for h in range(self.H - 2, -1, -1):
            sums[h] += sums[h + 1]
        return sums

    def expect_next(self, values: np.ndarray) -> np.ndarray:
        """P_h·values_{h+1} of a state array: a cell array, 0 at the last step."""
        return self._back_up(np.zeros_like(self.truth.cost), values)

    def weigh_by_root_p(self, values: np.ndarray) -> np.ndarray:
        """Σ_y √P_h(y)·values_{h+1}(y) of a state array, at the visited cells: a step array."""
        out, roots = np.zeros((self.H, self.B)), np.sqrt(self.support.probabilities)
        planning.sum_at_visits(
            self.support._replace(probabilities=roots), self.S * self.A, self.visits.cells, values, out
        )
        return out

    def sum_under_optimal_policy(self, terms: np.ndarray) -> np.ndarray:
        """E_{π*}[Σ_{j≥h} terms_j(s_j) | s_h = s] of a state array."""
        sums = np.array(terms, np.float64, order="C")
        planning.sum_along(self.support, self.truth.optimal_action, self.A, sums)
        return sums

    def at_optimal_action(self, array: np.ndarray) -> np.ndarray:
        """A cell array at π*: a state array."""
        rows = np.arange(self.H * self.S) * self.A + self.truth.optimal_action.ravel()
        return array.reshape(-1, self.B).take(rows, axis=0).reshape(self.v.shape)

    # The agent's arrays

    @cached_property
    def bonus(self) -> np.ndarray:
        """b^k as reported, and H where the count is 0."""
        assert self.block.bonus is not None
        return self.block.bonus if self.counted is True else np.where(self.counted, self.block.bonus, self.H)

    @cached_property
    def counted(self) -> np.ndarray | bool:
        """Where the count behind Q^k is above 0; just True once that is everywhere."""
        return bool(self.history.ledger.counts.visits.all()) or self.model.n > 0

    @property
    def v_ref(self) -> np.ndarray:
        """V^ref as reported, after lines 18–19."""
        assert self.block.v_ref is not None
        return self.block.v_ref

    @cached_property
    def v_ref_before(self) -> np.ndarray:
        """V^ref as each episode found it."""
        return self.episode_before("v_ref", self.v_ref, self.history.start.v_ref)

    @cached_property
    def drift(self) -> np.ndarray:
        """|V^k − V^ref|, with V^ref as the episode found it; 0 if the agent reports none."""
        return np.zeros(self.v.shape) if self.block.v_ref is None else np.abs(self.v - self.v_ref_before)

    @cached_property
    def q_positive(self) -> np.ndarray:
        """Where Q is noticeably above 0."""
        return self.q > self.tolerance.noticeable()

    @cached_property
    def q_average(self) -> np.ndarray:
        """⟨Q^k, π^k⟩."""
        out = np.empty(self.v.shape)
        planning.average(self.q, self.policy, out)
        return out

    # The empirical model

    @cached_property
    def model(self) -> CellModel:
        """Counts, backups and bonuses, recomputed. Without `v_ref`, its bonus takes V^ref as V."""
        c, S = self.constants, self.S
        coefficients = BonusCoefficients(c.beta, c.u_per_root, c.u_per_count, c.L)
        v_ref = self.v if self.block.v_ref is None else self.v_ref_before
        values = Values(self.v, v_ref, self.drift, sum_over(self.drift, axis=1))
        out = CellModel(*np.empty((5, *self.q.shape)))
        scratch = (np.empty(S, np.int64), np.empty((3, self.B)))
        counts, lagged = self.history.ledger.counts, self.settings.lagged
        replay_model(self.support, counts, self.visits, lagged, coefficients, values, scratch, out)
        return out

    @cached_property
    def new_estimates(self) -> list[estimates.Estimates]:
        """Every empirical model that first appears in this block, the starting snapshot's included."""
        history, counts = self.history, self.history.ledger.counts
        found = [estimates.at_visits(self.truth, self.support, counts, self.visits)]
        if history.episode == history.start.episode > 0:
            found.insert(0, estimates.at_every_cell(Grid(self.truth, self.support), counts))
        return found

    # The true model

    @cached_property
    def residual(self) -> np.ndarray:
        """r = c + P·V^k − Q^k."""
        residual = self._back_up(self.truth.cost, self.v)
        return np.subtract(residual, self.q, out=residual)

    @property
    def q_pi(self) -> np.ndarray:
        """Q^{π^k}."""
        return self._policy_values[0]

    @property
    def v_pi(self) -> np.ndarray:
        """V^{π^k}."""
        return self._policy_values[1]

    # Sums from episode 1 at the visited states, as step arrays

    @cached_property
    def estimation_error(self) -> np.ndarray:
        """D_h = Σ (V^{π^k} − V^k)."""
        return self.running_sum("estimation error", self.visited_v_pi - self.visited_v)

    @cached_property
    def regret(self) -> np.ndarray:
        """Reg_h = Σ (V^{π^k} − V*)."""
        return self.running_sum("regret", self.visited_v_pi - self.visited_v_star)

    @cached_property
    def sat(self) -> np.ndarray:
        """SAT_h = Σ |V^k − V*|."""
        return self.running_sum("sat", np.abs(self.visited_v - self.visited_v_star))

    @cached_property
    def sat_bound(self) -> np.ndarray:
        """S̄(k), [B]."""
        return self.constants.sat_bound(self.k)

    @cached_property
    def zeta(self) -> np.ndarray:
        """ζ¹ + ζ² of (19), for each step and episode: not summed."""
        error = self.visited_v - self.visited_v_pi
        q_error = self.visited(self.q) - self.visited(self.q_pi)
        by_action = error - q_error
        by_transition = self.visited_residual + q_error  # P(V^k − V^{π^k}), so far
        by_transition[:-1] -= error[1:]
        return by_action + by_transition

    @cached_property
    def martingale(self) -> np.ndarray:
        """Z_h = Σ_k Σ_{j≥h} (ζ¹ + ζ²)."""
        return self.running_sum("martingale", self.from_each_step(self.zeta))

    @cached_property
    def visited_residual(self) -> np.ndarray:
        return self.visited(self.residual)

    @cached_property
    def visited_v(self) -> np.ndarray:
        return self.visited(self.v)

    @cached_property
    def visited_v_pi(self) -> np.ndarray:
        return self.visited(self.v_pi)

    @cached_property
    def visited_v_star(self) -> np.ndarray:
        return self.visited(self.truth.v_star)

    # The policy step and the references

    @cached_property
    def step_size(self) -> np.ndarray:
        """η_k, [B], whatever the half-step setting."""
        return self.constants.step_size(self.k)

    @property
    def step_taken(self) -> np.ndarray:
        """The step of line 16 in the reading that the settings declare, [B]."""
        return self.step_size / 2 if self.settings.half_step else self.step_size

    @cached_property
    def policy_due(self) -> tuple[np.ndarray, np.ndarray]:
        """What line 16 made of the episode before (a cell array), and how far it moved (a state array)."""
        start = self.history.start.policy
        carried = self.history.carry("policy", self.B, lambda: (start.copy(), np.zeros(start.shape[:2])))
        due, movement = np.empty(self.q.shape), np.empty(self.v.shape)
        scratch = (np.empty((self.A, self.B)), np.empty((3, self.B)))
        step_policies(self.policy, self.q, self.step_taken, carried, scratch, due, movement)
        return due, movement

    @cached_property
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

    @cached_property
    def references(self) -> References:
        def at_start() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            start = self.history.start
            return start.visits.sum(axis=2), start.value_sums.copy(), self.history.set_at_start()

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

    @cached_property
    def reference_error(self) -> np.ndarray:
        """|V^ref − V*|."""
        return np.abs(self.v_ref - self.truth.v_star)

    @cached_property
    def _policy_values(self) -> tuple[np.ndarray, np.ndarray]:
        q, v = np.empty(self.q.shape), np.empty(self.v.shape)
        planning.evaluate_policies(self.support, self.truth.cost, self.policy, q, v)
        return q, v

    @cached_property
    def _visited_states(self) -> np.ndarray:
        return np.arange(self.H)[:, None] * self.S + self.states[:-1]

    @cached_property
    def _state_index(self) -> np.ndarray:
        return self._visited_states * self.B + np.arange(self.B)

    @cached_property
    def _cell_index(self) -> np.ndarray:
        return self.visits.cells * self.B + np.arange(self.B)

    def _back_up(self, cost: np.ndarray, values: np.ndarray) -> np.ndarray:
        out = np.empty(self.q.shape)
        planning.back_up(self.support, cost, _for_kernels(values), out)
        return out


def _for_kernels(array: np.ndarray) -> np.ndarray:
    """Any other type or layout would have numba compile them again."""
    return (
        array if array.dtype == np.float64 and array.flags.carray else np.array(array, np.float64, order="C")
    )


def shared(compute: Callable[[Evidence], Piece]) -> Callable[[Evidence], Piece]:
    """Make a function of the evidence into evidence itself: computed at most once a block."""

    @wraps(compute)
    def once(run: Evidence) -> Piece:
        if compute not in run.pieces:
            run.pieces[compute] = compute(run)
        return run.pieces[compute]

    return once
