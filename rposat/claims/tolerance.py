"""The one rule for rounding: tolerance = (10⁻⁹ + rounding over the terms summed) × size."""

from typing import Literal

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
