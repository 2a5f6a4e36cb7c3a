"""The counts and the empirical model c̄, P̄, learnt from trajectories alone.

A cell is (h,s,a), numbered (h·S + s)·A + a. The successors seen from a cell lie side by side in one
pool, so memory follows the transitions seen and not S². A full list moves to the pool's end, doubled.
"""

from typing import Any, NamedTuple

import numpy as np

from rposat.compiled import inlined
from rposat.trace import Snapshot, Trajectories


class EmpiricalModel(NamedTuple):
    # By cell
    visits: np.ndarray
    cost_sums: np.ndarray
    mean_cost: np.ndarray
    begin: np.ndarray  # unsigned, like every index here, so numba skips its test for a negative one
    end: np.ndarray
    limit: np.ndarray
    # By place in the pool
    successor: np.ndarray
    seen: np.ndarray
    share: np.ndarray  # P̄
    pool_used: np.ndarray  # one number

    @classmethod
    def of(cls, snapshot: Snapshot) -> "EmpiricalModel":
        seen = snapshot.transition_counts > 0
        transitions, counts = snapshot.transitions[seen], snapshot.transition_counts[seen]
        cells = np.ravel_multi_index(tuple(transitions[:, :3].T), snapshot.shape)
        order = np.argsort(cells, kind="stable")
        visits = snapshot.visits.ravel()
        lengths = np.bincount(cells, minlength=visits.size)
        end = np.cumsum(lengths).astype(np.uint64)
        return cls(
            visits=visits,
            cost_sums=snapshot.cost_sums.flatten(),
            mean_cost=snapshot.cost_sums.ravel() / np.maximum(visits, 1),
            begin=end - lengths.astype(np.uint64),
            end=end,
            limit=end.copy(),
            successor=transitions[order, 3].astype(np.uint32),
            seen=counts[order],
            share=counts[order] / visits[cells[order]],
            pool_used=np.array([len(counts)]),
        )

    def with_larger_pool(self, S: int, H: int) -> "EmpiricalModel":
        extra = (0, 2 * int(pool_needed(self, S, H)) - len(self.seen))
        return self._replace(
            successor=np.pad(self.successor, extra),
            seen=np.pad(self.seen, extra),
            share=np.pad(self.share, extra),
        )


@inlined
def pool_needed(model: EmpiricalModel, S: int, H: int) -> int:
    """A pool size that is enough for one more episode, whatever it brings."""
    return model.pool_used[0] + H * S


@inlined
def pool_is_full(learner: Any) -> bool:
    """Whether the pool may be too small for another episode. Use it as a `CompiledAgent`'s `is_full`."""
    H, S, _ = learner.policy.shape
    return pool_needed(learner.model, S, H) > len(learner.model.seen)


@inlined
def move_to_pool_end(model: EmpiricalModel, cell: int, S: int) -> None:
    old, new = np.int64(model.begin[cell]), model.pool_used[0]
    length = np.int64(model.end[cell]) - old
    for offset in range(length):
        model.successor[new + offset] = model.successor[old + offset]
        model.seen[new + offset] = model.seen[old + offset]
    model.pool_used[0] += min(2 * length + (length == 0), S)
    model.begin[cell] = new
    model.end[cell] = new + length
    model.limit[cell] = model.pool_used[0]


@inlined
def count_step(model: EmpiricalModel, cell: int, cost: float, successor: int, S: int) -> None:
    """Count one visit to `cell`, and bring its c̄ and P̄ up to date."""
    known = False
    for j in range(model.begin[cell], model.end[cell]):
        model.seen[j] += model.successor[j] == successor
        known |= model.successor[j] == successor
    if not known:
        if model.end[cell] == model.limit[cell]:
            move_to_pool_end(model, cell, S)
        model.successor[model.end[cell]] = successor
        model.seen[model.end[cell]] = 1
        model.end[cell] += np.uint64(1)
    model.visits[cell] += 1
    model.cost_sums[cell] += cost
    model.mean_cost[cell] = model.cost_sums[cell] / model.visits[cell]
    for j in range(model.begin[cell], model.end[cell]):
        model.share[j] = model.seen[j] / model.visits[cell]


@inlined
def count_episode(model: EmpiricalModel, played: Trajectories, t: int, S: int, A: int) -> None:
    """Count every step of the episode in column t."""
    for h in range(len(played.actions)):
        cell = (h * S + played.states[h, t]) * A + played.actions[h, t]
        count_step(model, cell, played.costs[h, t], played.states[h + 1, t], S)


@inlined
def empirical_mean(model: EmpiricalModel, cell: int, values: np.ndarray) -> float:
    """P̄(·|cell)·values."""
    total = 0.0
    for j in range(model.begin[cell], model.end[cell]):
        total += model.share[j] * values[model.successor[j]]
    return total


@inlined
def empirical_variance(model: EmpiricalModel, cell: int, values: np.ndarray) -> float:
    """The variance of `values` under P̄(·|cell), dividing by n."""
    mean = empirical_mean(model, cell, values)
    total = 0.0
    for j in range(model.begin[cell], model.end[cell]):
        offset = values[model.successor[j]] - mean
        total += model.share[j] * (offset * offset)  # numba is slow to compile a power
    return total
