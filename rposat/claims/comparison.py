"""What a claim returns: both sides of its inequality, and where it could have failed.

There is one rule for rounding: tolerance = (10⁻⁹ + rounding over the terms summed) × size.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal, TypedDict, Unpack

import numpy as np

Size = Literal["value", "probability", "sum"]

DOUBLE_PRECISION = 1e-9
SINGLE_PRECISION = 1e-5
# An exact claim is exercised only by an effect of this many tolerances.
NOTICEABLE = 100

_ROUNDING = float(np.finfo(np.float64).eps)
_SINGLE_ROUNDING = float(np.finfo(np.float32).eps)


class Tolerance:
    """The rounding error allowed in each episode of a block. `played` [B] counts the episodes up to each.

    rounding  the relative spacing of the agent's floats
    creep     how far rounding may move a policy in one episode. It can add up over episodes
    """

    def __init__(self, S: int, A: int, H: int, played: np.ndarray, single_precision: bool) -> None:
        base = SINGLE_PRECISION if single_precision else DOUBLE_PRECISION
        self.rounding = _SINGLE_ROUNDING if single_precision else _ROUNDING
        self.creep = max(2 * self.rounding, 1e-12)
        ones = np.ones(len(played))
        self.relative: dict[Size, np.ndarray] = {
            "probability": (base + _ROUNDING * (S + A)) * ones,
            "value": base + _ROUNDING * (S + A + played),  # a mean over visits is among the values
            "sum": base + _ROUNDING * (S + A + H * played),
        }
        # Where the right side of a comparison is larger than this, it is the size.
        self.least_size: dict[Size, np.ndarray] = {"probability": ones, "value": H * ones, "sum": H * played}

    def absolute(self, size: Size = "value") -> np.ndarray:
        """The tolerance [B] for a quantity of ordinary size."""
        return self.relative[size] * self.least_size[size]

    def noticeable(self, size: Size = "value") -> np.ndarray:
        """The least effect [B] that exercises an exact claim."""
        return NOTICEABLE * self.absolute(size)


def sum_over(array: np.ndarray, axis: int) -> np.ndarray:
    """Sum in index order. NumPy's own sum changes its order, and its rounding, in a block of one episode."""
    if array.shape[-1] > 1:
        return array.sum(axis=axis)
    return array.cumsum(axis=axis).take(-1, axis=axis)


def both(mask: np.ndarray, other: np.ndarray | bool) -> np.ndarray:
    """Return mask & other. NumPy is ten times slower at this if `other` repeats along the episodes."""
    return mask & np.full(mask.shape, other, bool)


def among(mask: np.ndarray, condition: Callable[[], np.ndarray]) -> np.ndarray:
    """Return mask & condition(). If the mask is empty, the condition is not computed."""
    return mask & condition() if mask.any() else mask


Payoff = Literal["value", "cost"]
Detail = Callable[[tuple[int, ...]], str]


class Relation(IntEnum):
    AT_MOST = 0
    EQUAL = 1
    BETWEEN = 2
    INSIDE = 3
    POSITIVE = 4


INEQUALITIES = (Relation.AT_MOST, Relation.BETWEEN)


@dataclass(slots=True)  # not frozen, which would triple the cost of making one
class Comparison:
    """Both sides of a claim. `left` has the episode axis last, and every other array broadcasts to its shape.

    `at_most` describes the fields that are its options.
    """

    relation: Relation
    left: np.ndarray
    right: np.ndarray | float
    exercised: np.ndarray | bool = True
    where: np.ndarray | bool = True
    size: Size = "value"
    part: str = ""
    axes: str | None = None
    next_states: np.ndarray | None = None
    branches: Mapping[str, np.ndarray] = field(default_factory=dict)
    figures: Mapping[str, np.ndarray] = field(default_factory=dict)
    at_start: bool = False
    actions: np.ndarray | None = None
    payoff: Payoff | None = None
    detail: Detail | None = None
    counted: bool = True
    excused: np.ndarray | bool = False
    exercised_given: bool = True
    turned: bool = False  # it was written right ≥ left, and is reported so

    def place(self, number: int, t: int) -> tuple[int, ...]:
        """Return the index of a place of episode t, from its number in C order."""
        return (*map(int, np.unravel_index(number, self.left.shape[:-1])), t)

    def sides_at(self, index: tuple[int, ...]) -> tuple[float, float]:
        return float(self.left[index]), float(np.broadcast_to(self.right, self.left.shape)[index])


class Options(TypedDict, total=False):
    exercised: np.ndarray | bool
    where: np.ndarray | bool
    size: Size
    part: str
    axes: str | None
    next_states: np.ndarray | None
    branches: Mapping[str, np.ndarray]
    figures: Mapping[str, np.ndarray]
    at_start: bool
    actions: np.ndarray | None
    payoff: Payoff | None
    detail: Detail | None
    counted: bool
    excused: np.ndarray | bool


def at_most(left: np.ndarray, right: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """Return the comparison left ≤ right, for a claim to return. Its usage of the bound is left over right.

    left     an array whose last axis is the episode. Each of its entries is one *place* to check
    right    the bound: a number, or an array that broadcasts to the shape of `left`
    options  any of these keywords:

    exercised    a mask of the places where the comparison could have failed. By default those where both
                 sides are finite and not both 0
    where        a mask of the places where it applies at all
    size         which rounding tolerance to allow: that of a "value", a "probability" or a running "sum"
    part         the name of this comparison, in a claim that makes several
    axes         a letter for each axis before the last: h, s, a, or y for an index into `next_states`.
                 By default the first letters of "hsa". With h and no s, messages name the visited state
    next_states  the state that each index of a y axis stands for
    actions      the action that each place is about, if that is not the action taken
    branches     named masks of exercised places, which the result counts separately
    figures      named arrays whose maximum the result reports, or their minimum if the name begins "least_"
    at_start     the comparison is about the run's starting snapshot, and its last axis has length 1
    payoff       "value" or "cost" if both sides are such, so that messages can convert them to rewards
    detail       a function from the index of a violated place to more text for the message
    counted      False leaves the places out of the claim's counts, when another comparison has counted them
    excused      [B] the run so far could not have exercised it, so a spec's `if_possible` does not require it

    The uniform policy on this bandit costs 0.5, which is half of the bound:

    >>> import rposat
    >>> cheap = rposat.claim("cheap")(lambda run: rposat.at_most(run.v_pi, 1))
    >>> result = rposat.run("bandit:costs=0.25/0.75", 10, agent="uniform", claims=[cheap])
    >>> round(result["cheap"].usage, 6)
    0.5
    """
    return _compared(Relation.AT_MOST, left, right, options)


def at_least(left: np.ndarray, right: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """Return the comparison left ≥ right, for a claim to return. Its usage of the bound is right over left.

    left     an array whose last axis is the episode
    right    the lower bound: a number, or an array that broadcasts with `left`
    options  the keywords of `rposat.at_most`

    The uniform policy on this bandit costs 0.5, and V* is 0.25:

    >>> import rposat
    >>> gap = rposat.claim("gap")(lambda run: rposat.at_least(run.v_pi, run.v_star))
    >>> result = rposat.run("bandit:costs=0.25/0.75", 10, agent="uniform", claims=[gap])
    >>> round(result["gap"].usage, 6)
    0.5
    """
    return replace(at_most(np.asarray(right), left, **options), turned=True)


def equal(found: np.ndarray, expected: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """Return the comparison found = expected, up to rounding. Its usage is the error over the tolerance.

    found     an array whose last axis is the episode
    expected  a number, or an array that broadcasts to the shape of `found`
    options   the keywords of `rposat.at_most`

    >>> import rposat
    >>> total = rposat.claim("total")(lambda run: rposat.equal(run.policy.sum(axis=2), 1))
    >>> rposat.run("bandit", 10, claims=[total])["total"].outcome
    'held'
    """
    return _compared(Relation.EQUAL, found, expected, options)


def between_zero_and(value: np.ndarray, top: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """Return the comparison 0 ≤ value ≤ top. Its usage is 0 in the middle of that range, and 1 at either end.

    value    an array whose last axis is the episode
    top      the upper bound: a number, or an array that broadcasts to the shape of `value`
    options  the keywords of `rposat.at_most`

    Here V* is 0.25, which is halfway from the middle of [0, 1] to its end:

    >>> import rposat
    >>> @rposat.claim("in-range")
    ... def in_range(run):
    ...     return rposat.between_zero_and(run.visited(run.v_star), 1)
    >>> result = rposat.run("bandit:costs=0.25/0.75", 10, claims=[in_range])
    >>> round(result["in-range"].usage, 6)
    0.5
    """
    return _compared(Relation.BETWEEN, value, top, options)


def in_range(value: np.ndarray, top: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """0 ≤ value ≤ top, where both ends are ordinary values. Usage is the excess over the tolerance."""
    return Comparison(Relation.INSIDE, value, top, **options)


def positive(value: np.ndarray, **options: Unpack[Options]) -> Comparison:
    """value > 0, with no tolerance."""
    return Comparison(Relation.POSITIVE, value, 0.0, **options)


def _compared(
    relation: Relation, left: np.ndarray, right: np.ndarray | float, options: Options
) -> Comparison:
    return Comparison(relation, left, right, exercised_given="exercised" in options, **options)


def extreme(figure: str) -> Callable[..., float]:
    """How the values of the figure with this name are combined."""
    return min if figure.startswith("least_") else max
