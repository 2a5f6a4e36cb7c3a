"""The policy step and its regret, for all the episodes of a block at once."""

import numpy as np

from rposat.claims.kernels.planning import fill
from rposat.compiled import inlined, kernel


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
                    square += (policy[h, s, a, t] - out[h, s, a, t]) ** 2
                apart[h, s] = square > creep**2
                if apart[h, s]:
                    for a in range(A):
                        pull = (policy[h, s, a, t] - out[h, s, a, t]) * creep / np.sqrt(square)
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
