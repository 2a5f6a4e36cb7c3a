"""What claims share. Each piece is computed at most once a block, and only if a claim asks for it.

Shapes: a cell array is [H,S,A,B], a state array [H,S,B], a step array [H,B]. Steps count from 0.

The checker works in costs, and `InRewards` is the view for a claim in rewards. `Clipped` is the view for an
agent that lets optimism run past the range of the values, as much public code does. A Q below 0 says no more
than 0 does, so that view judges the agent as if it had reported 0.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from rposat.claims.comparison import Tolerance, sum_over
from rposat.claims.guard import piece, read_only, refuse_assignment, shared
from rposat.claims.history import Deviations, Estimates, Grid, History, at_every_cell, at_visits, deviations
from rposat.claims.kernels import accumulate, average, back_up, gather, recur_at_visits
from rposat.compiled import aligned_empty
from rposat.errors import InputError
from rposat.mdp.parts import entry_rows
from rposat.trace import Block, episodes_per_block
from rposat.trace.reported import AXES, VALUES

# An agent may report an array of its own under one of these names, which then takes the checker's place.
_REPLACEABLE = ("transitions", "transition_counts")
_MOST_DENSE_ENTRIES = 80_000_000
_NO_POLICY = read_only(np.empty((0, 0, 0, 0)))


class Evidence:
    """One block of a run, in costs, with the true MDP and all that came before.

    S, A, H, K   the sizes
    k            [B] the episode numbers, from 1; `played` counts from the snapshot
    policy, q, v, states, actions, costs   as in the block, and so are the agent's own arrays
    remaining    [H,1] H − h + 1, the largest value at each step

    A paper may add pieces in a subclass, or as functions under `shared`.
    """

    # A subclass lists here the attributes that it adds and that mean the same in rewards as in costs.
    unit_free: ClassVar[tuple[str, ...]] = ()
    __setattr__ = __delattr__ = refuse_assignment
    # These are set only if the agent reports them, which it must under most specs.
    q: np.ndarray
    v: np.ndarray

    def __init__(self, history: History, block: Block) -> None:
        self.history, self.block, self._guard = history, block, history.guard
        self.truth, self.settings = history.truth, history.settings
        self.H, self.S, self.A, self.B = block.policy.shape
        self.K = self.settings.episodes
        self.policy = block.policy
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
            if name in _REPLACEABLE:
                setattr(self, name, array)
            elif name not in AXES and (name in vars(self) or hasattr(type(self), name)):
                raise InputError(f"run.{name} is the checker's. Give the agent's own array another name.")
            if not hasattr(type(self), name):  # `bonus` is a piece
                setattr(self, name, array)

    @property
    def reported(self) -> Self:
        """The evidence as the agent reported it. A view that clips the values returns the original here."""
        return self

    # Tools

    def visited(self, array: np.ndarray) -> np.ndarray:
        """A cell or state array (its last axis may have length 1) along the trajectories: a step array."""
        has_places = array.shape[:-1] in (self.policy.shape[:3], self.policy.shape[:2])
        if not (has_places and array.shape[-1] in (1, self.B)):
            raise ValueError(f"visited takes [H,S,A,B] or [H,S,B], and this has shape {list(array.shape)}.")
        rows = self.visits.cells if array.ndim == 4 else self._visited_states
        if array.dtype != np.float64 or type(array) is not np.ndarray:  # a mask must be kept
            return array.take(rows if array.shape[-1] == 1 else rows * self.B + np.arange(self.B))
        out, table = np.empty(rows.shape), _for_kernels(array).reshape(-1, array.shape[-1])
        gather(table, read_only(rows), out)
        return out

    def running_sum(self, name: str, terms: np.ndarray) -> np.ndarray:
        """The sum of `terms` […,B] over the episodes so far. `name` keeps it apart from other sums."""
        rows = _for_kernels(terms).reshape(-1, self.B)
        out = np.empty(rows.shape)
        accumulate(rows, self._carry(name, lambda: np.zeros(len(rows))), out)
        return out.reshape(terms.shape)

    def over_visits(self, name: str, add: Any, keep: Any = 1.0, initial: Any = 0.0) -> np.ndarray:
        """A number x for each cell, which every visit turns into keep·x + add: a cell array.

        `add` and `keep` are step arrays or numbers, and x is `initial` [H,S,A] at first. It takes in the same
        visits as `n`. So `over_visits("paid", run.costs) / run.n` is the mean cost.
        """
        cells = (self.H, self.S, self.A)
        carried = self._carry(name, lambda: np.full(cells, initial, np.float64).ravel())
        return self._recur(carried, keep, add)

    def episode_before(self, name: str, array: np.ndarray, first: np.ndarray) -> np.ndarray:
        """`array` […,B] as it was an episode earlier. `first` […] stands before the run's first episode."""
        last = self._carry(name, first.copy)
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
        # Compiled code checks no index, so V* and the like must first be given every episode.
        return self._back_up(np.zeros_like(self.truth.cost), np.broadcast_to(values, self._state_shape))

    def sum_under_optimal_policy(self, terms: np.ndarray) -> np.ndarray:
        """E_{π*}[Σ_{j≥h} terms_j(s_j) | s_h = s] of a state array."""
        cost = _for_kernels(_distinct_episodes(np.broadcast_to(terms, self._state_shape)))
        sums = aligned_empty(*cost.shape)
        pairs, as_cells = self.truth.optimal_pairs, sums[:, :, None]
        back_up(self.support, pairs, cost[:, :, None], read_only(sums), _NO_POLICY, as_cells, sums)
        return self._for_each_episode(sums)

    def evaluate_policy(self, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Q^{π^k} and V^{π^k} under a cell array of costs, whose last axis may have length 1."""
        policy = _distinct_episodes(self.policy) if cost.shape[-1] == 1 else self.policy
        q, v = aligned_empty(*policy.shape), aligned_empty(self.H, self.S, policy.shape[-1])
        back_up(self.support, self.truth.pairs, _for_kernels(cost), read_only(v), _for_kernels(policy), q, v)
        return self._for_each_episode(q), self._for_each_episode(v)

    def at_optimal_action(self, array: np.ndarray) -> np.ndarray:
        """A cell array at π*: a state array."""
        rows = np.arange(self.H * self.S) * self.A + self.truth.optimal_action.ravel()
        return array.reshape(self.H * self.S * self.A, -1).take(rows, axis=0).reshape(self.H, self.S, -1)

    # The agent's arrays

    @piece
    def bonus(self) -> np.ndarray:
        """b^k as reported, and H where the count is 0."""
        bonus, unseen = self.block.bonus, self._unseen
        assert bonus is not None
        if self.counted is True or (np.asarray(self.counted)[unseen] | (bonus[unseen] == self.H)).all():
            return bonus
        return np.where(self.counted, bonus, self.H)

    @piece
    def counted(self) -> np.ndarray | bool:
        """Where the count behind Q^k is above 0; just True once that is everywhere."""
        if not self._unseen.any():
            return True
        counted = np.ones(self.policy.shape, bool)
        counted[self._unseen] = self.n[self._unseen] > 0
        return counted

    @property
    def _unseen(self) -> np.ndarray:
        """[H,S,A]: the cells that had no visit before this block."""
        return self.history.ledger.counts.visits.reshape(self.H, self.S, self.A) == 0

    @piece
    def q_positive(self) -> np.ndarray:
        """Where Q is noticeably above 0."""
        return self.q > self.tolerance.noticeable()

    @piece
    def q_average(self) -> np.ndarray:
        """⟨Q^k, π^k⟩."""
        out = np.empty(self._state_shape)
        average(self.q, self.policy, out)
        return out

    # The empirical model

    @piece
    def n(self) -> np.ndarray:
        """The visits to each cell that Q^k was computed from: episode k among them, unless `lagged`."""
        return self._recur(self.history.ledger.counts.visits.astype(np.float64), 1.0, 1.0)

    @piece
    def transition_counts(self) -> np.ndarray:
        """[H,S,A,S,B] the visits in `n`, by the state that they led to."""
        self._refuse_dense("transition_counts", episodes_per_block(self.H * self.S * self.A))
        counts = np.zeros((self.H * self.S * self.A, self.S, self.B))
        counts[..., 0] = self._dense(self.history.ledger.counts.transitions).reshape(-1, self.S)
        lag = int(self.settings.lagged)
        counted = slice(self.B - lag)
        counts[self.visits.cells[:, counted], self.states[1:, counted], np.arange(lag, self.B)] += 1
        return np.cumsum(counts, axis=-1, out=counts).reshape(self.H, self.S, self.A, self.S, self.B)

    @piece
    def new_estimates(self) -> list[Estimates]:
        """Every empirical model that first appears in this block, the starting snapshot's included."""
        history, counts = self.history, self.history.ledger.counts
        found = [at_visits(self.truth, self.support, counts, self.visits)]
        if history.is_first_block and history.episode:
            found.insert(0, at_every_cell(Grid(self.truth, self.support), counts))
        return found

    @piece
    def new_deviations(self) -> list[tuple[Estimates, Deviations]]:
        """Each of the `new_estimates`, with how far it is from the true model."""
        return [(model, deviations(model)) for model in self.new_estimates]

    # The true model

    @property
    def mean_costs(self) -> np.ndarray:
        """c, [H,S,A,1]."""
        return self.truth.cost

    @piece
    def transitions(self) -> np.ndarray:
        """P, [H,S,A,S,1]."""
        self._refuse_dense("transitions", 1)
        return self._dense(self.support.probabilities[None])[..., None]

    @property
    def q_star(self) -> np.ndarray:
        """Q*, [H,S,A,1]."""
        return self.truth.q_star

    @property
    def v_star(self) -> np.ndarray:
        """V*, [H,S,1]."""
        return self.truth.v_star

    @piece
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

    @piece
    def estimation_error(self) -> np.ndarray:
        """D_h = Σ (V^{π^k} − V^k)."""
        return self.running_sum("run.estimation_error", self.visited_v_pi - self.visited_v)

    @piece
    def regret(self) -> np.ndarray:
        """Reg_h = Σ (V^{π^k} − V*)."""
        return self.running_sum("run.regret", self.visited_v_pi - self.visited_v_star)

    @piece
    def sat(self) -> np.ndarray:
        """SAT_h = Σ |V^k − V*|."""
        return self.running_sum("run.sat", np.abs(self.visited_v - self.visited_v_star))

    @piece
    def visited_residual(self) -> np.ndarray:
        return self.visited(self.residual)

    @piece
    def visited_v(self) -> np.ndarray:
        return self.visited(self.v)

    @piece
    def visited_v_pi(self) -> np.ndarray:
        return self.visited(self.v_pi)

    @piece
    def visited_v_star(self) -> np.ndarray:
        return self.visited(self.truth.v_star)

    @piece
    def _policy_values(self) -> tuple[np.ndarray, np.ndarray]:
        return self.evaluate_policy(self.truth.cost)

    @piece
    def _visited_states(self) -> np.ndarray:
        return np.arange(self.H)[:, None] * self.S + self.states[:-1]

    @property
    def _state_shape(self) -> tuple[int, int, int]:
        return self.H, self.S, self.B

    def _carry(self, name: str, initial: Callable[[], np.ndarray]) -> np.ndarray:
        return self.history.carry(name, self.B, initial)

    def _recur(self, carried: np.ndarray, keep: Any, add: Any) -> np.ndarray:
        out = np.empty(self.policy.shape)
        keep, add = (np.full((self.H, self.B), part, np.float64) for part in (keep, add))
        recur_at_visits(self.visits, keep, add, self.settings.lagged, carried, out.reshape(-1, self.B))
        return out

    def _dense(self, by_entry: np.ndarray) -> np.ndarray:
        """Spread numbers [1 or H, entries], one for each entry of the successor lists, over [H,S,A,S]."""
        offsets = self.support.offsets.astype(np.int64)
        dense = np.zeros((len(by_entry), len(offsets) - 1, self.S))
        dense[:, entry_rows(offsets), self.support.targets] = by_entry
        shape = self.H, self.S, self.A, self.S
        return np.broadcast_to(dense.reshape(-1, *shape[1:]), shape)

    def _refuse_dense(self, name: str, episodes: int) -> None:
        """Raise if an array [H,S,A,S,episodes] is too large. This depends on the MDP's sizes alone."""
        if (entries := self.H * self.S * self.A * self.S * episodes) > _MOST_DENSE_ENTRIES:
            raise InputError(
                f"This MDP is too large for run.{name}, which would hold {entries:,} numbers at once. The "
                f"limit is {_MOST_DENSE_ENTRIES:,}. Use a smaller MDP, or expect_next and over_visits."
            )

    def _back_up(self, cost: np.ndarray, values: np.ndarray) -> np.ndarray:
        values = _for_kernels(_distinct_episodes(values))
        q = aligned_empty(self.H, self.S, self.A, values.shape[-1])
        back_up(self.support, self.truth.pairs, read_only(cost), values, _NO_POLICY, q, np.empty((0, 0, 0)))
        return self._for_each_episode(q)

    def _for_each_episode(self, array: np.ndarray) -> np.ndarray:
        return array if array.shape[-1] == self.B else np.full((*array.shape[:-1], self.B), array)


def _distinct_episodes(array: np.ndarray) -> np.ndarray:
    """Return only the first episode of `array` […,B] if all are equal, as they are until Q leaves 0."""
    first = array[..., :1]
    return first if (array[..., -1:] == first).all() and (array == first).all() else array


def _for_kernels(array: np.ndarray) -> np.ndarray:
    """Return the array as contiguous float64. Any other type or layout makes numba compile a kernel again."""
    return read_only(np.ascontiguousarray(array, np.float64))


_UNIT_FREE = (
    *("S", "A", "H", "K", "B", "k", "played", "remaining", "settings", "tolerance"),
    *("policy", "states", "actions", "bonus", "n", "residual", "regret", "estimation_error", "sat"),
    *("visited", "from_each_step", "expect_next"),
    *("at_optimal_action", "sum_under_optimal_policy", "transitions", "transition_counts"),
)
_CARRYING = ("running_sum", "over_visits", "episode_before")
_VALUES = (*VALUES, "q_star", "v_star", "q_pi", "v_pi")
_PAYOFFS = {"rewards": "costs", "mean_rewards": "mean_costs"}


class InRewards:
    """Values are sums of the rewards 1 − c. `residual` is Q^k − (r + P·V^k), and `regret` Σ (V* − V^{π^k}).

    Whatever is in costs is refused, so that no claim mixes the two by accident.
    """

    __setattr__ = __delattr__ = refuse_assignment

    def __init__(self, run: Evidence) -> None:
        self._run, self._guard = run, run._guard
        self._converted: dict[str, np.ndarray] = {}
        vars(self)["pieces"] = {}

    def __getattr__(self, name: str) -> Any:
        run = self._run
        if name in _VALUES or name in _PAYOFFS:
            if name not in self._converted:
                costs = getattr(run, _PAYOFFS.get(name, name))
                most = run.remaining.reshape(-1, *[1] * (costs.ndim - 1)) if name in _VALUES else 1
                self._converted[name] = most - costs
            return self._guard.lend(f"run.{name}", self._converted[name])
        found = getattr(run, name)
        if name in _CARRYING:  # a claim in costs may have a sum of the same name
            return lambda name, *given, **keywords: found(f"rewards {name}", *given, **keywords)
        if name in (*_UNIT_FREE, *run.unit_free) or (name in run.block.arrays and name not in AXES):
            return self._guard.lend(f"run.{name}", found)
        offered = ", ".join((*_PAYOFFS, *_VALUES))
        raise AttributeError(f"run.{name} is in costs, and this claim is in rewards. It can read {offered}.")


@shared
def in_rewards(run: Evidence) -> InRewards:
    return InRewards(run)


class Clipped(Evidence):
    """The same block, with Q raised to 0 where it is below, and V raised to match."""

    def __init__(self, reported: Evidence) -> None:
        own = vars(reported).copy().items()  # less what it has cached, which may depend on Q and V
        vars(self).update({name: value for name, value in own if not hasattr(type(reported), name)})
        self._reported = reported
        values = {name: array for name in ("q", "v") if (array := getattr(reported, name, None)) is not None}
        self._is_raised = any((array < 0).any() for array in values.values())
        vars(self)["pieces"] = {}
        if self._is_raised:
            raised = {name: np.maximum(array, 0) for name, array in values.items()}
            if "q" in raised:  # a policy that mixes actions averages to more once the low ones are raised
                raised["v"] += self._average(raised["q"]) - np.maximum(self._average(reported.q), 0)
            vars(self).update(self._guard.lend("run", raised))

    @property
    def reported(self) -> Any:
        return self._reported

    def visited(self, array: np.ndarray) -> np.ndarray:
        return self.reported.visited(array)  # which has the indices already

    def _carry(self, name: str, initial: Callable[[], np.ndarray]) -> np.ndarray:
        """Keep this view's sums apart, since one run may judge a claim both with and without clipping."""
        return super()._carry(f"clipped {name}", initial)

    @piece
    def n(self) -> np.ndarray:
        return self.reported.n

    @piece
    def transitions(self) -> np.ndarray:
        return self.reported.transitions

    @piece
    def transition_counts(self) -> np.ndarray:
        return self.reported.transition_counts

    @piece
    def bonus(self) -> np.ndarray:
        """No bonus was meant to cover a next value that is out of range. There it is H, which covers all."""
        bonus = self.reported.bonus
        if not self._is_raised:
            return bonus
        return np.where(self.expect_next(self.v != self.reported.v) > 0, np.maximum(bonus, self.H), bonus)

    @piece
    def _policy_values(self) -> tuple[np.ndarray, np.ndarray]:
        return self.reported.q_pi, self.reported.v_pi

    def _average(self, q: np.ndarray) -> np.ndarray:
        """An action that is never played counts for nothing, even with an infinite Q."""
        return sum_over(np.where(self.policy > 0, q * self.policy, 0), axis=2)


@shared
def clipped(run: Evidence) -> Evidence:
    return _clipped_kind(type(run))(run)  # type: ignore[arg-type]


@cache
def _clipped_kind(kind: type[Evidence]) -> type[Clipped]:
    """Return a clipped view's class, with the pieces that a paper's subclass adds."""
    return type("Clipped", (Clipped, kind), {})
