"""What the checker carries from block to block: the true model, the counts, and the empirical model.

The counts are rebuilt from the trajectories alone, and never taken from the agent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rposat.claims.guard import Guard, read_only
from rposat.claims.kernels import (
    Counts,
    Support,
    Visits,
    add_visits,
    locate_visits,
    measure_deviations,
    visited_estimates,
)
from rposat.errors import InputError
from rposat.mdp import MDP, solve
from rposat.trace import Block, Settings, Snapshot


class Truth:
    """Arrays carry a last axis of length 1, so that they broadcast over the episodes of a block.

    q_star, v_star_variance    [H,S,A,1]  the second is Var_P V*_{h+1}
    cost, random, random_cost  [H,S,A,1]  `random`: a backup of this cell has sampling error
    v_star                     [H,S,1]
    """

    def __init__(self, mdp: MDP) -> None:
        table, solution = mdp.successors, solve(mdp)
        S, A, H = mdp.states, mdp.actions, mdp.horizon
        self.mdp = mdp
        self.support = Support.of(
            table.offsets, table.targets, table.probabilities, S * A if table.layers > 1 else 0
        )
        self.cost = np.array(mdp.costs, order="C")[..., None]
        self.q_star = np.array(solution.q)[..., None]
        self.v_star_padded = np.array(solution.v)  # [H+1,S]
        self.v_star = self.v_star_padded[:H, :, None]
        self.optimal_action = np.array(solution.policy, np.int64)  # [H,S]
        # The number s·A + a of every pair [H,S,A], and of those that π* plays [H,S,1].
        self.pairs = read_only(np.tile(np.arange(S * A).reshape(S, A), (H, 1, 1)))
        self.optimal_pairs = read_only((np.arange(S) * A + self.optimal_action)[..., None])
        self.random_cost = (self.cost > 0) & (self.cost < 1) & (mdp.noise == "bernoulli")
        self.random = self.random_cost.copy()
        branches = np.diff(table.offsets).reshape(-1, S, A, 1) > 1
        # The last step's successor does not matter, as V_{H+1} = 0.
        self.random[: H - 1] |= np.broadcast_to(branches, self.random.shape)[: H - 1]
        self.v_star_variance = next_variance(mdp, self.v_star_padded)[..., None]


def next_variance(mdp: MDP, values: np.ndarray) -> np.ndarray:
    """Var_P values_{h+1} [H,S,A], of values [H+1,S]."""
    variances = [mdp.expect_next(h, v**2) - mdp.expect_next(h, v) ** 2 for h, v in enumerate(values[1:])]
    return np.maximum(variances, 0)


class Ledger:
    """The counts so far. A transition that P forbids is added to the successor lists, with probability 0."""

    def __init__(self, support: Support, start: Snapshot) -> None:
        self.shape = start.shape
        self.support = support
        layers = 1 if support.rows_per_step else self.shape[0]
        transitions = np.zeros((layers, len(support.targets)), np.int64)
        self.counts = Counts(start.visits.ravel(), start.cost_sums.flatten(), transitions)
        if len(start.transitions):
            h, s, a, y = start.transitions.T
            places = self._admit(h, s, a, y)
            np.add.at(self.counts.transitions, (h % layers, places), start.transition_counts)

    def locate(self, block: Block) -> Visits:
        H, S, A = self.shape
        cells, places, states = np.empty_like(block.actions), np.empty_like(block.actions), block.states
        times, first_time = np.empty(cells.size, np.uint64), np.zeros(H * S * A + 1, np.uint64)
        visits = Visits(cells, places, block.costs, times, first_time)
        if not locate_visits(self.support, S, A, states, block.actions, visits):
            places[...] = self._admit(np.arange(H)[:, None], states[:-1], block.actions, states[1:])
        return visits

    def advance(self, visits: Visits) -> None:
        add_visits(self.counts, visits.cells, visits.places, visits.costs)

    def _admit(self, h: np.ndarray, s: np.ndarray, a: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The places of these transitions, after making room for any that the support lacks."""
        _, S, A = self.shape
        offsets, targets, probabilities, rows_per_step = self.support
        rows = np.arange(len(offsets))
        known = np.repeat(rows[:-1], np.diff(offsets).astype(np.int64)) * S + targets
        wanted = (h * rows_per_step + s * A + a) * S + y
        found = np.searchsorted(known, wanted)
        missing = np.unique(wanted[known[np.minimum(found, len(known) - 1)] != wanted])
        if not len(missing):
            return found
        before = np.searchsorted(known, missing)
        known = np.insert(known, before, missing)
        probabilities = np.insert(probabilities, before, 0.0)
        self.support = Support.of(np.searchsorted(known, rows * S), known % S, probabilities, rows_per_step)
        transitions = np.ascontiguousarray(np.insert(self.counts.transitions, before, 0, axis=1))
        self.counts = self.counts._replace(transitions=transitions)
        return np.searchsorted(known, wanted)


MAX_ENTRIES = 2 * 10**7


def widest_row(support: Support) -> int:
    return int(np.diff(support.offsets).max())


class Grid:
    """`targets` and `p` are [H,S,A,W]. The padding has probability 0, and `real` is False there."""

    def __init__(self, truth: Truth, support: Support) -> None:
        H, S, A, _ = truth.cost.shape
        width = widest_row(support)
        if H * S * A * width > MAX_ENTRIES:
            raise InputError(
                f"This MDP is too large for snapshots: H·S·A times its longest successor list is "
                f"{H * S * A * width:,}, and the limit is {MAX_ENTRIES:,}."
            )
        self.truth = truth
        self._steps = np.arange(H).reshape(H, 1, 1, 1)
        rows = self._steps * support.rows_per_step + np.arange(S * A).reshape(S, A, 1)
        offsets = support.offsets.astype(np.int64)
        places = offsets[rows] + np.arange(width)
        self.real = places < offsets[rows + 1]
        self._places = np.where(self.real, places, 0)
        self.targets = support.targets[self._places].astype(np.int64)
        self.p = self.real * support.probabilities[self._places]

    def gather(self, counts: Counts) -> np.ndarray:
        """n(s,a,s′)."""
        return self.real * counts.transitions[self._steps % len(counts.transitions), self._places]

    def at_successors(self, values: np.ndarray) -> np.ndarray:
        """values_{h+1}(s′), for values [H,S] that are 0 after the last step."""
        return np.concatenate([values[1:], 0 * values[:1]])[self._steps, self.targets]


class Deviations(NamedTuple):
    distance: np.ndarray  # ‖P̄ − P‖₁
    least_p: np.ndarray  # of a possible successor
    v_star_error: np.ndarray  # |(P̄ − P)·V*_{h+1}|
    v_star_spread: np.ndarray  # the most that error can be
    v_star_variance: np.ndarray


@dataclass(frozen=True)
class Estimates:
    """Some cells, named by `axes` as in a Comparison.

    n, mean_cost, cost, random_cost   […,B]
    p_bar, p, v_star_next, next_states  […,W,B]  over each cell's successors, padded with zeros
    """

    axes: str
    at_start: bool
    n: np.ndarray
    mean_cost: np.ndarray
    cost: np.ndarray
    random_cost: np.ndarray
    p_bar: np.ndarray
    p: np.ndarray
    v_star_next: np.ndarray
    next_states: np.ndarray


def deviations(model: Estimates) -> Deviations:
    *cells, W, B = model.p.shape
    p_bar, p, v_star = (
        read_only(np.ascontiguousarray(array).reshape(-1, W, B))
        for array in (model.p_bar, model.p, model.v_star_next)
    )
    out = np.zeros((len(Deviations._fields), len(p), B))
    found = Deviations(*out.reshape(-1, *cells, B))
    found.least_p.fill(1)
    measure_deviations(p_bar, p, v_star, np.empty(B), out)
    np.abs(found.v_star_error, out=found.v_star_error)
    return found


def at_visits(truth: Truth, support: Support, counts: Counts, visits: Visits) -> Estimates:
    """The H cells that each episode changes, just after it. `counts` are those before the block."""
    H, B = visits.cells.shape
    by_visit, by_successor = np.empty((2, H, B)), np.zeros((4, H, widest_row(support), B))
    visited_estimates(support, counts.copy(), visits, truth.v_star_padded, by_visit, by_successor)
    cost, random_cost = truth.cost.take(visits.cells), truth.random_cost.take(visits.cells)
    return Estimates("h", False, by_visit[0], by_visit[1], cost, random_cost, *by_successor)


def at_every_cell(grid: Grid, counts: Counts) -> Estimates:
    """Every cell as `counts` stand, with B = 1."""
    truth = grid.truth
    n = counts.visits.reshape(truth.cost.shape).astype(np.float64)
    divisor = np.maximum(n, 1)
    by_successor = (
        grid.gather(counts) / divisor,
        grid.p,
        grid.at_successors(truth.v_star[..., 0]),
        grid.targets,
    )
    mean_cost = counts.cost_sums.reshape(n.shape) / divisor
    return Estimates(
        "hsa",
        True,
        n,
        mean_cost,
        truth.cost,
        truth.random_cost,
        *(array[..., None] for array in by_successor),
    )


State = TypeVar("State")


class History:
    """The run so far. `episode` is the last one seen, counted from the start of the algorithm.

    `in_rewards` says that the agent maximises rewards. It changes the wording of messages, and nothing else.
    `spec` names what the agent is held to, for a paper whose formulas depend on that.
    """

    def __init__(
        self, mdp: MDP, settings: Settings, start: Snapshot, in_rewards: bool = False, spec: str = ""
    ) -> None:
        self.in_rewards, self.spec = in_rewards, spec
        self.truth = Truth(mdp)
        self.settings = settings
        self.start = start
        self.episode = start.episode
        self.ledger = Ledger(self.truth.support, start)
        self.guard = Guard()
        self._carried: dict[str, tuple[int, Any]] = {}

    @property
    def is_first_block(self) -> bool:
        return self.episode == self.start.episode

    def rewind(self) -> None:
        """Allow what is carried to advance over the present block once more."""
        self._carried = {name: (self.episode, state) for name, (_, state) in self._carried.items()}

    def carry(self, name: str, episodes: int, initial: Callable[[], State]) -> State:
        """The state kept under `name`, for the caller to advance in place over the next `episodes`."""
        reached, state = self._carried.get(name) or (self.start.episode, initial())
        if reached != self.episode:
            raise RuntimeError(
                f"{name!r} runs over the whole trace, so it must be computed exactly once for every block. "
                f"It stands at episode {reached} and the run at {self.episode}."
            )
        self._carried[name] = (reached + episodes, state)
        return state
