"""The checker's compiled loops: over the visited steps, the true model, the empirical one and the draws.

The episode axis is last, so that the innermost loop runs over episodes and is vectorised.
"""

from typing import Any, NamedTuple

import numpy as np

from rposat.claims.guard import read_only
from rposat.compiled import inlined, kernel


class Support(NamedTuple):
    """Successor lists as kernels read them. The row of (h,s,a) is h·rows_per_step + s·A + a."""

    offsets: np.ndarray  # unsigned, so that numba tests no index for being negative
    targets: np.ndarray
    probabilities: np.ndarray
    rows_per_step: int  # 0 if every step shares one table

    @classmethod
    def of(cls, offsets: Any, targets: Any, probabilities: Any, rows_per_step: int) -> "Support":
        """Copy the lists into the one type of array for which the kernels are compiled."""
        arrays = (
            np.array(offsets, np.uint64),
            np.array(targets, np.uint32),
            np.array(probabilities, np.float64),
        )
        return cls(read_only(arrays[0]), read_only(arrays[1]), read_only(arrays[2]), rows_per_step)


class Counts(NamedTuple):
    """By cell (h,s,a), numbered (h·S + s)·A + a. Transitions are counted at the places of the support."""

    visits: np.ndarray  # [HSA]
    cost_sums: np.ndarray  # [HSA]
    transitions: np.ndarray  # [H,places] if every step shares one table, else [1,places]

    def copy(self) -> "Counts":
        return Counts(self.visits.copy(), self.cost_sums.copy(), self.transitions.copy())


class Visits(NamedTuple):
    """The H·B steps of a block."""

    cells: np.ndarray  # [H,B]
    places: np.ndarray  # [H,B]: where the support holds the transition taken
    costs: np.ndarray  # [H,B]
    times: np.ndarray  # [HB]: the episodes in which each cell was visited, cell after cell
    first_time: np.ndarray  # [HSA+1]: where each cell's begin in `times`


@inlined
def places_of(support: Support, h: int, pair: int) -> tuple[int, int]:
    """Where the support holds the successors of step h and pair s·A + a."""
    row = h * support.rows_per_step + pair
    return support.offsets[np.uint64(row)], support.offsets[np.uint64(row + 1)]


@kernel
def locate_visits(
    support: Support, S: int, A: int, states: np.ndarray, actions: np.ndarray, out: Visits
) -> bool:
    """Fill `out` but for its costs, with `first_time` given as zeros. False if a transition is missing."""
    H, B = actions.shape
    first_time, one, all_found = out.first_time, np.uint64(1), True
    for h in range(H):
        for t in range(B):
            pair, successor = states[h, t] * A + actions[h, t], states[h + 1, t]
            begin, end = places_of(support, h, pair)
            place, left = np.uint64(begin), np.uint64(end - begin)
            while left > one:  # a binary search, in a form that needs no branch
                half = left >> one
                place += half if support.targets[place + half] <= successor else np.uint64(0)
                left -= half
            all_found &= support.targets[place] == successor
            out.cells[h, t], out.places[h, t] = h * S * A + pair, place
            first_time[np.uint64(h * S * A + pair)] += one
    # A counting sort of the steps by cell.
    for cell in range(1, len(first_time)):
        first_time[cell] += first_time[cell - 1]
    for h in range(H):
        for t in range(B - 1, -1, -1):
            visited = np.uint64(out.cells[h, t])
            first_time[visited] -= one
            out.times[first_time[visited]] = t
    return all_found


@kernel
def add_visits(counts: Counts, cells: np.ndarray, places: np.ndarray, costs: np.ndarray) -> None:
    """Count some steps, which are given as in `Visits`."""
    H, B = cells.shape
    for h in range(H):
        transitions = counts.transitions[h % len(counts.transitions)]
        for t in range(B):
            counts.visits[cells[h, t]] += 1
            counts.cost_sums[cells[h, t]] += costs[h, t]
            transitions[places[h, t]] += 1


@kernel
def visited_estimates(
    support: Support,
    counts: Counts,
    visits: Visits,
    v_star: np.ndarray,
    by_visit: np.ndarray,
    by_successor: np.ndarray,
) -> None:
    """The visited cell's model just after each step is counted. Advances `counts`.

    by_visit [2,H,B] gets n and c̄. by_successor [4,H,W,B] comes in as zeros and gets P̄, P, V*_{h+1} and s′.
    """
    H, B = visits.cells.shape
    pairs = len(counts.visits) // H
    for h in range(H):
        transitions = counts.transitions[h % len(counts.transitions)]
        for t in range(B):
            cell = visits.cells[h, t]
            counts.visits[cell] += 1
            counts.cost_sums[cell] += visits.costs[h, t]
            transitions[visits.places[h, t]] += 1
            n = float(counts.visits[cell])
            by_visit[0, h, t] = n
            by_visit[1, h, t] = counts.cost_sums[cell] / n
            begin, end = places_of(support, h, cell - h * pairs)
            for j in range(begin, end):
                by_successor[0, h, j - begin, t] = transitions[j] / n
                by_successor[1, h, j - begin, t] = support.probabilities[j]
                by_successor[2, h, j - begin, t] = v_star[h + 1, support.targets[j]]
                by_successor[3, h, j - begin, t] = support.targets[j]


@kernel
def recur_at_visits(
    visits: Visits, keep: np.ndarray, add: np.ndarray, lagged: bool, carried: np.ndarray, out: np.ndarray
) -> None:
    """x ← keep·x + add at each visit to a cell, into `out` [cells,B]. Advances `carried` [cells]."""
    pairs = len(carried) // len(keep)
    for cell in range(len(carried)):
        x, h, first, row = carried[cell], cell // pairs, 0, out[cell]
        for index in range(visits.first_time[cell], visits.first_time[cell + 1]):
            t = int(np.int64(visits.times[index]))
            for episode in range(first, t + lagged):
                row[episode] = x
            x, first = keep[h, t] * x + add[h, t], t + lagged
        for episode in range(first, len(row)):
            row[episode] = x
        carried[cell] = x


@kernel
def gather(table: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out [H,B] = the entry of `table` [rows, B or 1] in each of these `rows` [H,B], and in that episode."""
    H, B = rows.shape
    stride = np.uint64(table.shape[1] == B)
    for h in range(H):
        for t in range(B):
            out[h, t] = table[np.uint64(rows[h, t]), np.uint64(t) * stride]


@kernel
def accumulate(terms: np.ndarray, totals: np.ndarray, out: np.ndarray) -> None:
    """Running sums of terms [rows,B], one term at a time so that blocks do not matter. Advances `totals`."""
    for row in range(len(terms)):
        total = totals[row]
        for t in range(terms.shape[1]):
            total += terms[row, t]
            out[row, t] = total
        totals[row] = total


@inlined
def fill(out: np.ndarray, value: float) -> None:
    for t in range(len(out)):
        out[t] = value


@inlined
def add_multiple(out: np.ndarray, factor: float, terms: np.ndarray) -> None:
    for t in range(len(out)):
        out[t] += factor * terms[t]


@inlined
def average_into(q: np.ndarray, policy: np.ndarray, out: np.ndarray) -> None:
    """out [B] = ⟨q, policy⟩, both [A,B]."""
    fill(out, 0.0)
    for a in range(len(q)):
        for t in range(len(out)):
            out[t] += q[a, t] * policy[a, t]


@kernel
def back_up(
    support: Support,
    pairs: np.ndarray,
    cost: np.ndarray,
    v: np.ndarray,
    policy: np.ndarray,
    q: np.ndarray,
    averages: np.ndarray,
) -> None:
    """The Bellman equation (3), from the last step back: q = cost + P_h·v_{h+1}, and averages = ⟨q, policy⟩.

    `q` is [H,S,A,B], and `pairs` [H,S,A] has the number s·A + a of each of its rows. The last axis of `cost`
    may have length 1. With an empty `policy` nothing is averaged. `v` [H,S,B] may be a view of either result.
    """
    H, S, A, B = q.shape
    p, y = support.probabilities, support.targets
    for h in range(H - 1, -1, -1):
        for s in range(S):
            for a in range(A):
                out, own = q[h, s, a], cost[h, s, a]
                if len(own) == B:
                    for t in range(B):
                        out[t] = own[t]
                else:
                    fill(out, own[0])
                begin, stop = places_of(support, h, pairs[h, s, a])
                j, end = np.int64(begin), np.int64(stop if h + 1 < H else begin)
                while j + 4 <= end:  # four successors for one pass over `out`
                    p0, p1, p2, p3 = p[j], p[j + 1], p[j + 2], p[j + 3]
                    v0, v1, v2, v3 = (
                        v[h + 1, y[j]],
                        v[h + 1, y[j + 1]],
                        v[h + 1, y[j + 2]],
                        v[h + 1, y[j + 3]],
                    )
                    for t in range(B):
                        out[t] += (p0 * v0[t] + p1 * v1[t]) + (p2 * v2[t] + p3 * v3[t])
                    j += 4
                for rest in range(j, end):
                    add_multiple(out, p[rest], v[h + 1, y[rest]])
            if len(policy):
                average_into(q[h, s], policy[h, s], averages[h, s])


@kernel
def average(q: np.ndarray, policy: np.ndarray, out: np.ndarray) -> None:
    """out [H,S,B] = ⟨q, policy⟩."""
    for h in range(q.shape[0]):
        for s in range(q.shape[1]):
            average_into(q[h, s], policy[h, s], out[h, s])


@kernel
def sum_at_visits(
    support: Support, pairs: int, cells: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """out [H,B] = P_h·values_{h+1} at the visited `cells`. It comes in as zeros."""
    H, B = cells.shape
    for h in range(H - 1):
        for t in range(B):
            begin, end = places_of(support, h, cells[h, t] - h * pairs)
            total = 0.0
            for j in range(begin, end):
                total += support.probabilities[j] * values[h + 1, support.targets[j], t]
            out[h, t] = total


@kernel
def measure_deviations(
    p_bar: np.ndarray, p: np.ndarray, values: np.ndarray, mean: np.ndarray, out: np.ndarray
) -> None:
    """From [rows,W,B] over successors, fill out [5,rows,B] as in `Deviations`. `mean` [B] is scratch.

    `out` comes in as zeros, but for ones as the least probabilities. The error is left with its sign.
    """
    rows, W, B = p.shape
    for row in range(rows):
        distance, least, error, spread, variance = (
            out[0, row],
            out[1, row],
            out[2, row],
            out[3, row],
            out[4, row],
        )
        fill(mean, 0.0)
        for j in range(W):
            true, seen, value = p[row, j], p_bar[row, j], values[row, j]
            for t in range(B):
                mean[t] += true[t] * value[t]
                distance[t] += abs(true[t] - seen[t])
                least[t] = true[t] if (true[t] > 0) & (true[t] < least[t]) else least[t]
        for j in range(W):
            true, seen, value = p[row, j], p_bar[row, j], values[row, j]
            for t in range(B):
                centred = value[t] - mean[t]
                error[t] += seen[t] * centred
                variance[t] += true[t] * centred * centred
                spread[t] = abs(centred) if (true[t] > 0) & (abs(centred) > spread[t]) else spread[t]


class Sums(NamedTuple):
    """Over the run so far. A row is a state or a cell, and an outcome is an action or a successor of one."""

    visits: np.ndarray  # [rows]
    excess: np.ndarray  # [outcomes]
    variance: np.ndarray  # [outcomes]


class Tested(NamedTuple):
    """Just after each step is counted, for the outcome of its row that is furthest from its mean."""

    visits: np.ndarray  # [H,B]
    excess: np.ndarray  # [H,B]
    variance: np.ndarray  # [H,B]
    outcome: np.ndarray  # [H,B]
    likeliest: np.ndarray  # [2,B]: this episode's excess of likeliest outcomes, and its variance; comes as 0


@inlined
def add_draw(
    sums: Sums, row: int, first: int, means: np.ndarray, drawn: int, out: Tested, h: int, t: int
) -> int:
    """Count outcome `drawn` among those with these `means`, which begin at `first`. Returns the furthest."""
    furthest, square, spread, likeliest, most = 0, 0.0, 1.0, 0, 0.0
    excesses, variances = sums.excess[first:], sums.variance[first:]
    for j in range(len(means)):
        p = means[j]
        excess, variance = excesses[j] + ((j == drawn) - p), variances[j] + p * (1 - p)
        excesses[j], variances[j] = excess, variance
        further = excess * excess * spread > square * (variance + 1)
        furthest = j if further else furthest
        square = excess * excess if further else square
        spread = variance + 1 if further else spread
        likeliest = j if p > most else likeliest
        most = p if p > most else most
    sums.visits[row] += 1
    out.visits[h, t] = sums.visits[row]
    out.excess[h, t], out.variance[h, t] = excesses[furthest], variances[furthest]
    out.likeliest[0, t] += (likeliest == drawn) - most
    out.likeliest[1, t] += most * (1 - most)
    return furthest


@kernel
def sum_actions(policy: np.ndarray, states: np.ndarray, actions: np.ndarray, sums: Sums, out: Tested) -> None:
    H, S, A, B = policy.shape
    for h in range(H):
        for t in range(B):
            s = states[h, t]
            row = h * S + s
            out.outcome[h, t] = add_draw(sums, row, row * A, policy[h, s, :, t], actions[h, t], out, h, t)


@kernel
def sum_successors(
    support: Support, pairs: int, cells: np.ndarray, successors: np.ndarray, sums: Sums, out: Tested
) -> None:
    """If every step shares one table, each still has its own sums."""
    H, B = cells.shape
    for h in range(H):
        layer = 0 if support.rows_per_step else h * len(support.targets)
        for t in range(B):
            begin, end = places_of(support, h, cells[h, t] - h * pairs)
            targets, means, drawn = support.targets[begin:end], support.probabilities[begin:end], -1
            for j in range(len(targets)):
                drawn = j if targets[j] == successors[h, t] else drawn
            furthest = add_draw(sums, cells[h, t], layer + int(np.int64(begin)), means, drawn, out, h, t)
            out.outcome[h, t] = targets[furthest]


@kernel
def sum_costs(means: np.ndarray, cells: np.ndarray, costs: np.ndarray, sums: Sums, out: Tested) -> None:
    """A cost in [0, 1] with mean c has a variance of at most c(1 − c). Its likeliest is the nearer end."""
    H, B = cells.shape
    for h in range(H):
        for t in range(B):
            cell = cells[h, t]
            mean = means[cell]
            excess, variance = costs[h, t] - mean, mean * (1 - mean)
            sums.visits[cell] += 1
            sums.excess[cell] += excess
            out.visits[h, t], out.excess[h, t] = sums.visits[cell], sums.excess[cell]
            out.variance[h, t] = sums.visits[cell] * variance
            out.likeliest[0, t] += excess if mean > 0.5 else -excess
            out.likeliest[1, t] += variance
