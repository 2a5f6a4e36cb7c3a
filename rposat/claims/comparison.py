"""What a claim returns: both sides of its inequality, and where it could have failed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal, TypedDict, Unpack

import numpy as np

from rposat.claims.tolerance import Size

Payoff = Literal["value", "cost"]
Detail = Callable[[tuple[int, ...]], str]


class Relation(IntEnum):
    AT_MOST = 0
    EQUAL = 1
    BETWEEN = 2
    INSIDE = 3
    POSITIVE = 4


@dataclass(slots=True)  # not frozen, which would triple the cost of making one
class Comparison:
    """`left` has the episode axis last. Every other array broadcasts to its shape.

    exercised    where the comparison could have failed
    where        where it applies at all
    size         which tolerance it takes: of a value, a probability or a running sum
    part         its name, in a claim that makes several
    axes         a letter for each axis before the last: h, s, a, or y for a place in `next_states`.
                 By default the first of "hsa". With h and no s, it is about the visited state and action.
    branches     kinds of exercised place to count apart
    actions      the action that each place is about, if that is not the one taken
    figures      numbers whose largest value the result reports; their least, if the name begins "least_"
    at_start     it is about the snapshot that the run starts from, and its last axis has length 1
    payoff       both sides are values, or costs, so a message for an agent with rewards turns them round
    detail       from the index of a violated place, more to say about it
    counted      its places add to the claim's counts. A second look at the same places does not
    excused      [B] the run so far could not have exercised it, so it need not be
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
    """left ≤ right. Usage is left over right."""
    return _compared(Relation.AT_MOST, left, right, options)


def at_least(left: np.ndarray, right: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """left ≥ right. Usage is right over left."""
    return replace(at_most(np.asarray(right), left, **options), turned=True)


def equal(found: np.ndarray, expected: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """found = expected, to rounding. Usage is the error over the tolerance."""
    return _compared(Relation.EQUAL, found, expected, options)


def between_zero_and(value: np.ndarray, top: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """0 ≤ value ≤ top. Usage is the distance from the middle over the half-width."""
    return _compared(Relation.BETWEEN, value, top, options)


def in_range(value: np.ndarray, top: np.ndarray | float, **options: Unpack[Options]) -> Comparison:
    """0 ≤ value ≤ top, where both ends are ordinary values. Usage is the excess over the tolerance."""
    return _compared(Relation.INSIDE, value, top, options)


def positive(value: np.ndarray, **options: Unpack[Options]) -> Comparison:
    """value > 0, with no tolerance."""
    return _compared(Relation.POSITIVE, value, 0.0, options)


def _compared(
    relation: Relation, left: np.ndarray, right: np.ndarray | float, options: Options
) -> Comparison:
    return Comparison(relation, left, right, exercised_given="exercised" in options, **options)


def extreme(figure: str) -> Callable[..., float]:
    """How the values of the figure with this name are combined."""
    return min if figure.startswith("least_") else max
