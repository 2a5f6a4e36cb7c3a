"""Judge one comparison over one block: what was exercised, what was violated, and the worst usage."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rposat.claims.comparison import Comparison, Tolerance
from rposat.claims.guard import read_only
from rposat.compiled import inlined, kernel

# The values of comparison.Relation, as plain numbers for compiled code.
AT_MOST, EQUAL, BETWEEN, INSIDE, POSITIVE = range(5)
# The first four relations differ by three multiples of the right side, so that one loop serves them all.
_SHARES = np.array(
    [
        [0, 0, 1],  # left ≤ right
        [1, 0, 0],  # |left − right| ≤ 0
        [0.5, 0, 0.5],  # |left − right/2| ≤ right/2
        [0.5, 0.5, 0],  # |left − right/2| − right/2 ≤ 0
    ]
)


@inlined
def used_and_allowed(relation: int, left: float, right: float, tolerance: float) -> tuple[float, float]:
    """The comparison holds if used ≤ allowed, and its usage is their ratio."""
    if relation == POSITIVE:
        return (0.0 if left > 0 else np.inf), 1.0
    centre, forgiven, room = _SHARES[relation, 0], _SHARES[relation, 1], _SHARES[relation, 2]
    used = left if relation == AT_MOST else abs(left - centre * right) - forgiven * right
    return used, room * right + tolerance


@inlined
def judge_place(
    relation: int, left: float, right: float, tolerance: float, could_fail: bool, applies: bool
) -> tuple[bool, bool, float]:
    """Whether it counts as exercised, whether it is violated, and its usage: 0 if it has none."""
    used, allowed = used_and_allowed(relation, left, right, tolerance)
    fails = applies & (not used - allowed <= 0)  # so NaN fails, and so does ∞ against ∞
    counts = fails | (applies & could_fail)
    ratio = used / allowed
    ratio = np.inf if fails & (not ratio > 1) else ratio
    return counts, fails, ratio if counts & ((allowed > 0) | fails) else 0.0


@kernel
def tally(
    relation: int,
    sides: tuple[np.ndarray, np.ndarray],
    masks: tuple[np.ndarray, np.ndarray],
    tolerances: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """Add to out [3,B], for each episode: places exercised, places violated, and the worst usage.

    `sides` and `masks` are [rows,B]. One with fewer rows than the left side repeats each in turn.
    """
    (left, right), (exercised, where), (relative, least_size) = sides, masks, tolerances
    rows = len(left)
    right_run, exercised_run, where_run = rows // len(right), rows // len(exercised), rows // len(where)
    count, violated, worst = out[0], out[1], out[2]
    for row in range(rows):
        x, y = left[row], right[row // right_run]
        could_fail, applies = exercised[row // exercised_run], where[row // where_run]
        for t in range(len(x)):
            tolerance = relative[t] * max(least_size[t], abs(y[t]))
            counts, fails, usage = judge_place(relation, x[t], y[t], tolerance, could_fail[t], applies[t])
            count[t] += 1.0 if counts else 0.0
            violated[t] += 1.0 if fails else 0.0
            worst[t] = usage if usage > worst[t] else worst[t]


# Keeps the rounding of a product from hiding a usage that is one unit in the last place above the record.
_JUST_UNDER = 1 - 2.0**-50


@kernel
def screen(
    relation: int,
    left: np.ndarray,
    right: np.ndarray,
    exercised: np.ndarray,
    where: np.ndarray,
    relative: np.ndarray,
    least_size: np.ndarray,
    record: float,
) -> tuple[int, int, float]:
    """`tally` summed over the episodes, with the worst usage taken together with the `record` so far.

    Every place is compared, first without a division. Only a row in which one may be violated or beat the
    record is judged in full. So once the record is above 1, not every violated place is counted as such.
    """
    rows, B = left.shape
    right_run, exercised_run, where_run = rows // len(right), rows // len(exercised), rows // len(where)
    least_tolerance = relative[0] * least_size[0]  # tolerances only grow with the episode
    total, violated = 0, 0
    i, j, k = 0, 0, 0  # the rows of the other three, found with no division
    for row in range(rows):
        i += row == (i + 1) * right_run
        j += row == (j + 1) * exercised_run
        k += row == (k + 1) * where_run
        x, y, could_fail, applies = left[row], right[i], exercised[j], where[k]
        count, clear, share = np.uint32(0), True, record * _JUST_UNDER
        for t in range(B):
            count = np.uint32(count + (applies[t] & could_fail[t]))
        for t in range(B):
            used, allowed = used_and_allowed(relation, x[t], y[t], least_tolerance)
            limit = share * allowed if could_fail[t] else allowed
            clear &= (not applies[t]) | ((used - limit <= 0) & (allowed > 0))
        if not clear:
            # Floats that are not negative have the order of their bits, and a maximum of integers vectorises.
            count, worst = np.uint32(0), np.float64(record).view(np.int64)
            for t in range(B):
                tolerance = relative[t] * max(least_size[t], abs(y[t]))
                counts, fails, usage = judge_place(relation, x[t], y[t], tolerance, could_fail[t], applies[t])
                count = np.uint32(count + counts)
                violated += fails
                worst = max(worst, np.float64(usage if usage > 0 else 0.0).view(np.int64))
            record = np.int64(worst).view(np.float64)
        total += int(count)
    return total, violated, record


_NUMBER, _FLAG = np.dtype(np.float64), np.dtype(np.bool_)


class Tally(NamedTuple):
    """For each episode [B]: how many places were exercised and violated, and the worst usage among them."""

    exercised: np.ndarray
    violated: np.ndarray
    usage: np.ndarray


def tally_episodes(comparison: Comparison, tolerance: Tolerance) -> Tally:
    shape, size = comparison.left.shape, comparison.size
    rows = [_as_rows(array, shape, dtype) for array, dtype in _operands(comparison)]
    return _tally(
        comparison, rows, tolerance.relative[size][: shape[-1]], tolerance.least_size[size][: shape[-1]]
    )


def tally_block(comparison: Comparison, tolerance: Tolerance, record: float) -> tuple[int, bool, float]:
    """Return how many places were exercised, whether any is violated, and the largest usage so far.

    `record` is the largest usage before this block. This is several times faster than `tally_episodes`, but
    once the record is above 1 it may miss a further violation.
    """
    shape, size = comparison.left.shape, comparison.size
    exercised, violated, usage = screen(
        comparison.relation.value,
        _as_rows(comparison.left, shape, _NUMBER),
        _as_rows(comparison.right, shape, _NUMBER),
        _as_rows(comparison.exercised, shape, _FLAG),
        _as_rows(comparison.where, shape, _FLAG),
        tolerance.relative[size],
        tolerance.least_size[size],
        record,
    )
    return exercised, violated > 0, usage


def tally_places(comparison: Comparison, tolerance: Tolerance, t: int) -> Tally:
    """Judge each place of episode t on its own. The tally has an entry for each, in C order."""
    shape, size = comparison.left.shape, comparison.size
    places = comparison.left.size // shape[-1]
    # The same kernel decides, with the places of that one episode laid along the last axis.
    rows = [
        read_only(np.array(np.broadcast_to(array, shape)[..., t], dtype).reshape(1, places))
        for array, dtype in _operands(comparison)
    ]
    scales = (np.full(places, scale[size][t]) for scale in (tolerance.relative, tolerance.least_size))
    return _tally(comparison, rows, *scales)


def _operands(comparison: Comparison) -> list[tuple[np.ndarray | float | bool, np.dtype]]:
    return [
        (comparison.left, _NUMBER),
        (comparison.right, _NUMBER),
        (comparison.exercised, _FLAG),
        (comparison.where, _FLAG),
    ]


def _tally(comparison: Comparison, rows: list[np.ndarray], *scales: np.ndarray) -> Tally:
    (left, right, exercised, where), (relative, least_size) = rows, map(read_only, scales)
    out = np.zeros((3, len(relative)))
    tally(int(comparison.relation), (left, right), (exercised, where), (relative, least_size), out)
    return Tally(*out)


def _as_rows(operand: np.ndarray | float | bool, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """`operand` as [rows,B]. Axes that it only repeats along, just before the last, are not expanded."""
    if isinstance(operand, bool | float):
        return _constant_row(operand, shape[-1], dtype)
    array: np.ndarray = np.asarray(operand, dtype)
    if (array.shape != shape and array.shape != shape[-1:]) or not array.flags.c_contiguous:
        own = (1,) * (len(shape) - array.ndim) + array.shape
        kept = len(shape) - 1
        while kept and own[kept - 1] == 1:
            kept -= 1
        needed = (*shape[:kept], *own[kept:-1], shape[-1])
        if needed != own or not array.flags.c_contiguous:
            expanded: np.ndarray = np.empty(needed, dtype)
            expanded[...] = array
            array = expanded
    rows = array.reshape(-1, shape[-1])
    rows.setflags(write=False)  # as `read_only` does, without a second view
    return rows


@lru_cache(maxsize=32)
def _constant_row(value: float, episodes: int, dtype: np.dtype) -> np.ndarray:
    return read_only(np.full((1, episodes), value, dtype))
