"""The checker's own compiled replay of Algorithm 1.

The empirical model and the bonus of every cell at every episode of a block.

A cell's counts stand still between its visits, so its episodes fall into stretches. What depends on
the counts alone is computed once a stretch, and the loops over a stretch's episodes vectorise.
The arithmetic is property-tested against the sympy formulas of (5) and (6).

The policy step and its regret, for all the episodes of a block at once.

Lines 18–19, replayed over a block.

Where each episode's policy goes in the true MDP, and what it pays there.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from rposat.claims.kernels import Counts, Support, Visits, fill, places_of
from rposat.compiled import inlined, kernel


class BonusCoefficients(NamedTuple):
    """classic = beta/√n. The parts of u that need no value function are per_root/√n + per_count/n."""

    beta: float
    per_root: float
    per_count: float
    L: float


class Values(NamedTuple):
    """What the agent put into lines 7–9. `drift` is |V − V^ref|, with V^ref as the episode found it."""

    v: np.ndarray  # [H,S,B]
    v_ref: np.ndarray  # [H,S,B]
    drift: np.ndarray  # [H,S,B]
    total_drift: np.ndarray  # [H,B]
    has_value: np.ndarray  # [H]: whether V is ever other than 0 at this step


class CellModel(NamedTuple):
    """All [H,S,A,B], with the counts that Q^k was computed from. Where n = 0, all are 0 but `classic`: ∞."""

    n: np.ndarray
    backup: np.ndarray  # c̄ + P̄V^k
    classic: np.ndarray
    bonus: np.ndarray  # min(u, classic), unscaled
    weakest_part: np.ndarray  # the least of: u's lead over the classic bonus, its variance part, term (iii)


@inlined
def add_u(
    coefficients: BonusCoefficients,
    values: Values,
    h: int,
    successors: np.ndarray,
    seen: np.ndarray,
    n: float,
    stretch: tuple[np.uint64, np.uint64],
    scratch: np.ndarray,
) -> None:
    """Over a stretch, scratch[1] = the variance part of term (ii), and scratch[2] = term (iii)."""
    first, last = stretch
    mean, square, instability, L = scratch[0], scratch[1], scratch[2], coefficients.L
    # Moments about the likeliest successor's reference, so that E X² − (E X)² cancels few digits.
    likeliest = 0
    for j in range(len(successors)):
        likeliest = j if seen[j] > seen[likeliest] else likeliest
    centre, total_drift = values.v_ref[h + 1, successors[likeliest]], values.total_drift[h + 1]
    floor, width_factor, variance_factor = 7 * L / (3 * n), 2 * L / (n - 1), 6 * L / n
    for t in range(first, last):
        mean[t], square[t], instability[t] = 0.0, 0.0, floor * total_drift[t]
    for j in range(len(successors)):
        if seen[j] > 0:
            share = seen[j] / n
            width = sqrt(share * (1 - share) * width_factor)
            v_ref, drift = values.v_ref[h + 1, successors[j]], values.drift[h + 1, successors[j]]
            for t in range(first, last):
                offset = v_ref[t] - centre[t]
                mean[t] += share * offset
                square[t] += share * offset * offset
                instability[t] += width * drift[t]
    for t in range(first, last):
        square[t] = sqrt(variance_factor * abs(square[t] - mean[t] * mean[t]))


@inlined
def fill_stretch(
    coefficients: BonusCoefficients,
    values: Values,
    cell: tuple[int, int, int],
    successors: np.ndarray,
    counts: tuple[np.ndarray, float, float],
    stretch: tuple[np.uint64, np.uint64],
    scratch: np.ndarray,
    out: CellModel,
) -> None:
    (h, s, a), (seen, n, cost_sum), (first, last) = cell, counts, stretch
    visits, backup, caps = out.n[h, s, a], out.backup[h, s, a], out.classic[h, s, a]
    bonus, weakest = out.bonus[h, s, a], out.weakest_part[h, s, a]
    per_visit = 1 / n if n > 0 else 0.0
    root = sqrt(per_visit)
    classic = coefficients.beta * root
    count_terms = coefficients.per_root * root + coefficients.per_count * per_visit if n > 1 else np.inf
    cap, least, mean_cost = (classic if n > 0 else np.inf), min(count_terms, classic), cost_sum * per_visit
    for t in range(first, last):
        visits[t], backup[t], caps[t], bonus[t], weakest[t] = n, mean_cost, cap, least, 0.0
    if h + 1 == len(values.v):
        return
    for j in range(len(successors) if values.has_value[h + 1] else 0):
        if seen[j] > 0:
            share, v = seen[j] * per_visit, values.v[h + 1, successors[j]]
            for t in range(first, last):
                backup[t] += share * v[t]
    if count_terms < classic:
        add_u(coefficients, values, h, successors, seen, n, stretch, scratch)
        variance_part, instability = scratch[1], scratch[2]
        for t in range(first, last):
            u = count_terms + variance_part[t] + instability[t]
            part = variance_part[t] if variance_part[t] < instability[t] else instability[t]
            bonus[t] = classic if classic < u else u  # keeps NaN
            weakest[t] = part if part < classic - u else classic - u


@kernel
def replay_model(
    support: Support,
    counts: Counts,
    visits: Visits,
    lagged: bool,
    coefficients: BonusCoefficients,
    values: Values,
    scratch: tuple[np.ndarray, np.ndarray],
    out: CellModel,
) -> None:
    """Fill `out` from the counts before the block. `scratch` is int64 [widest row] and float64 [3,B]."""
    H, S, A, B = out.n.shape
    seen, work = scratch
    for h in range(H):
        transitions = counts.transitions[h % len(counts.transitions)]
        for s in range(S):
            for a in range(A):
                cell = (h * S + s) * A + a
                begin, end = places_of(support, h, s * A + a)
                successors = support.targets[begin:end]
                for j in range(begin, end):
                    seen[j - begin] = transitions[j]
                n, cost_sum, first = counts.visits[cell], counts.cost_sums[cell], np.uint64(0)
                index, stop = visits.first_time[cell], visits.first_time[cell + 1]
                while True:
                    last = visits.times[index] + np.uint64(lagged) if index < stop else np.uint64(B)
                    state = (seen, float(n), cost_sum)
                    fill_stretch(coefficients, values, (h, s, a), successors, state, (first, last), work, out)
                    if index == stop:
                        break
                    t = visits.times[index]
                    n += 1
                    cost_sum += visits.costs[h, t]
                    seen[visits.places[h, t] - np.int64(begin)] += 1
                    first = last
                    index += np.uint64(1)


@inlined
def find_thresholds(points: np.ndarray, scratch: np.ndarray) -> None:
    """scratch[0] = the τ with Σ_a max(points − τ, 0) = 1, for points [A,B].

    Michelot's iteration: spread the excess over the entries above τ, until none drops out. The
    reference agent sorts instead, so the two share no mistake.
    """
    threshold, total, kept = scratch[0], scratch[1], scratch[2]
    fill(threshold, -np.inf)
    for _ in range(len(points)):
        fill(total, 0.0)
        fill(kept, 0.0)
        for a in range(len(points)):
            point = points[a]
            for t in range(len(point)):
                total[t] += point[t] if point[t] > threshold[t] else 0.0
                kept[t] += 1.0 if point[t] > threshold[t] else 0.0
        moved = 0
        for t in range(len(threshold)):
            spread = (total[t] - 1) / kept[t]
            moved += spread > threshold[t]
            threshold[t] = spread if spread > threshold[t] else threshold[t]
        if moved == 0:
            break


@kernel
def step_policies(
    policy: np.ndarray,
    q: np.ndarray,
    step_size: np.ndarray,
    carried: tuple[np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray],
    due: np.ndarray,
    movement: np.ndarray,
) -> None:
    """due [H,S,A,B] = Proj(π − ηQ) of the episode before; movement [H,S,B] = how far that step went.

    `carried` holds both for the block's first episode, and is advanced. `scratch` is [A,B] and [3,B].
    """
    H, S, A, B = policy.shape
    (next_policy, next_movement), (points, work) = carried, scratch
    threshold, distance = work[0], work[1]
    for h in range(H):
        for s in range(S):
            for a in range(A):
                point, before, gradient = points[a], policy[h, s, a], q[h, s, a]
                for t in range(B):
                    point[t] = before[t] - step_size[t] * gradient[t]
            find_thresholds(points, work)
            fill(distance, 0.0)
            for a in range(A):
                point, before = points[a], policy[h, s, a]
                for t in range(B):
                    point[t] = 0.0 if point[t] < threshold[t] else point[t] - threshold[t]
                    distance[t] = max(distance[t], abs(point[t] - before[t]))
                next_policy[h, s, a] = _delay(point, next_policy[h, s, a], due[h, s, a])
            next_movement[h, s] = _delay(distance, next_movement[h, s], movement[h, s])


@kernel
def follow_policies(
    policy: np.ndarray,
    q: np.ndarray,
    due: np.ndarray,
    step_size: np.ndarray,
    creep: float,
    carried: tuple[np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """out [H,S,A,B] = line 16 applied again and again to its own result, with the agent's Q.

    In each episode that result is first moved toward the agent's policy, by a distance of at most `creep`.
    `carried` holds the next result [H,S,A], and [H,S] whether it is apart from the agent's. Where it is
    not, `due` is the next result. `scratch` is [A,1] and [3,1].
    """
    H, S, A, B = policy.shape
    (ahead, apart), (point, work) = carried, scratch
    for h in range(H):
        for s in range(S):
            for t in range(B):
                square = 0.0
                for a in range(A):
                    out[h, s, a, t] = ahead[h, s, a] if apart[h, s] else due[h, s, a, t]
                    gap = policy[h, s, a, t] - out[h, s, a, t]
                    square += gap * gap
                apart[h, s] = square > creep * creep
                if apart[h, s]:
                    for a in range(A):
                        pull = (policy[h, s, a, t] - out[h, s, a, t]) * creep / sqrt(square)
                        point[a, 0] = out[h, s, a, t] + pull - step_size[t] * q[h, s, a, t]
                    find_thresholds(point, work)
                    for a in range(A):
                        ahead[h, s, a] = max(point[a, 0] - work[0, 0], 0.0)


@kernel
def count_apart(left: np.ndarray, right: np.ndarray, distance: float) -> int:
    """At how many entries two flat arrays differ by more than `distance`."""
    count = 0
    for entry in range(len(left)):
        count += abs(left[entry] - right[entry]) > distance
    return count


@inlined
def _delay(series: np.ndarray, first: float, out: np.ndarray) -> float:
    """out = series, one episode later. Returns the entry that falls off the end."""
    out[0] = first
    for t in range(len(series) - 1):
        out[t + 1] = series[t]
    return series[len(series) - 1]


@kernel
def mirror_descent_sums(
    q: np.ndarray,
    q_average: np.ndarray,
    step_size: np.ndarray,
    noticeable: np.ndarray,
    carried: tuple[np.ndarray, np.ndarray, np.ndarray],
    sums: np.ndarray,
    has_differed: np.ndarray,
) -> None:
    """sums [2,H,S,B] = max_a Σ_k (⟨Q,π⟩ − Q(a)) and Σ_k η_k‖Q‖²; has_differed: Q has, across actions.

    `carried` holds the regret against each action [H,S,A] and the other two [H,S], and is advanced.
    """
    H, S, A, B = q.shape
    regrets, penalties, differed = carried
    for h in range(H):
        for s in range(S):
            worst, penalty, flags, mean = sums[0, h, s], sums[1, h, s], has_differed[h, s], q_average[h, s]
            fill(worst, -np.inf)
            fill(penalty, 0.0)
            first = q[h, s, 0]
            for t in range(B):
                flags[t] = False
            for a in range(A):
                row, regret = q[h, s, a], regrets[h, s, a]
                for t in range(B):
                    regret += mean[t] - row[t]
                    worst[t] = worst[t] if regret <= worst[t] else regret  # keeps NaN
                regrets[h, s, a] = regret
                for t in range(B):
                    penalty[t] += row[t] * row[t]
                    flags[t] |= abs(row[t] - first[t]) > noticeable[t]
            total, seen = penalties[h, s], differed[h, s]
            for t in range(B):
                total += step_size[t] * penalty[t]
                seen |= flags[t]
                penalty[t], flags[t] = total, seen
            penalties[h, s], differed[h, s] = total, seen


@kernel
def replay_references(
    states: np.ndarray,
    v: np.ndarray,
    visits_to_fire: np.ndarray,
    carried: tuple[np.ndarray, np.ndarray, np.ndarray],
    numbers: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Lines 18–19 for every state. Advances `carried`: visits, sums of V, and whether it ever fired [H,S].

    numbers [2,H,S,B] gets n_h^k(s) and the sum of V at visits; flags [2,H,S,B] gets "fires" and "is set".
    """
    visits, value_sums, is_set = carried
    H, S, B = v.shape
    for h in range(H):
        for s in range(S):
            n, total, fired = visits[h, s], value_sums[h, s], is_set[h, s]
            for t in range(B):
                here = states[h, t] == s
                n += here
                total += v[h, s, t] if here else 0.0
                fires = n >= visits_to_fire[t]
                fired |= fires
                numbers[0, h, s, t], numbers[1, h, s, t] = n, total
                flags[0, h, s, t], flags[1, h, s, t] = fires, fired
            visits[h, s], value_sums[h, s], is_set[h, s] = n, total, fired


@kernel
def spread_forward(support: Support, policy: np.ndarray, mass: np.ndarray) -> None:
    """mass [H,S,B] = the probability of each state. It comes in with the start at step 1, and zeros after."""
    H, S, A, B = policy.shape
    for h in range(H - 1):
        for s in range(S):
            for a in range(A):
                begin, end = places_of(support, h, s * A + a)
                here, chosen = mass[h, s], policy[h, s, a]
                for j in range(begin, end):
                    p, there = support.probabilities[j], mass[h + 1, support.targets[j]]
                    for t in range(B):
                        there[t] += p * here[t] * chosen[t]
