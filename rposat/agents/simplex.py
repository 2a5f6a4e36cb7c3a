"""Mirror descent on the probability simplex: the Euclidean projection, and the KL step."""

from math import exp

import numpy as np

from rposat.compiled import inlined


@inlined
def project(point: np.ndarray, descending: np.ndarray) -> None:
    """Replace `point` [A] by its projection max(point − τ, 0). `descending` [A] is scratch space."""
    for a in range(len(point)):
        place = a
        while place > 0 and descending[place - 1] < point[a]:
            descending[place] = descending[place - 1]
            place -= 1
        descending[place] = point[a]
    # Measured from the largest entry, so that the 1 below is not lost beside large coordinates.
    largest = descending[0]
    threshold, total = -1.0, 0.0
    for kept in range(1, len(point)):
        if descending[kept] - largest <= threshold:
            break
        total += descending[kept] - largest
        threshold = (total - 1) / (kept + 1)
    for a in range(len(point)):
        point[a] = max(point[a] - largest - threshold, 0.0)


def project_rows(points: np.ndarray) -> np.ndarray:
    """The same projection in plain NumPy, along the last axis."""
    centred = points - points.max(axis=-1, keepdims=True)
    totals = np.cumsum(np.sort(centred)[..., ::-1], axis=-1)
    threshold = ((totals - 1) / np.arange(1, points.shape[-1] + 1)).max(axis=-1, keepdims=True)
    return np.maximum(centred - threshold, 0)


def log_weights_of(policy: np.ndarray) -> np.ndarray:
    """ln π, for `kl_step`. An action of probability 0 gets −∞, and no KL step revives it."""
    with np.errstate(divide="ignore"):
        return np.log(policy)


@inlined
def kl_step(policy: np.ndarray, log_weights: np.ndarray, q: np.ndarray, step_size: float) -> None:
    """Update π to be proportional to π·exp(−ηQ). Every array is [A].

    The step works on `log_weights`, so a probability that has underflowed to 0 can still recover.
    """
    largest, pushed = -np.inf, False
    for a in range(len(q)):
        log_weights[a] -= step_size * q[a]
        largest = max(largest, log_weights[a])
        pushed |= step_size * q[a] > 0
    if pushed:
        total = 0.0
        for a in range(len(q)):
            log_weights[a] -= largest
            policy[a] = exp(log_weights[a])
            total += policy[a]
        for a in range(len(q)):
            policy[a] /= total
