"""Formulas evaluated in floats, at every index and on many runs at once. Nothing here uses the kernel."""

from functools import reduce

import numpy as np
import sympy
from sympy import Indexed, Sum

from rposat.algebra.kernel.terms import Conditional

# Each side is a sum of at most 10⁵ floats, so rounding moves it by less than 10⁻¹⁰ of its size.
TOLERANCE = 1e-9
# A result has an axis for the run, and then one for each of these indices. An unused axis has length 1.
AXES = {name: axis for axis, name in enumerate("kthjsya", start=1)}
_DIMENSIONS = len(AXES) + 1
_OPERATIONS = {
    sympy.Add: lambda *parts: reduce(np.add, parts),
    sympy.Mul: lambda *parts: reduce(np.multiply, parts),
    sympy.Max: lambda *parts: reduce(np.maximum, parts),
    sympy.Min: lambda *parts: reduce(np.minimum, parts),
    sympy.Pow: np.power,
    sympy.Abs: np.abs,
    sympy.log: np.log,
    sympy.exp: np.exp,
}


def _along(axis, entries):
    return np.reshape(entries, [-1 if other == axis else 1 for other in range(_DIMENSIONS)])


class Numbers:
    """Values for the symbols and arrays of some formulas, by name.

    ranges  the last value of each index. Indices count from 1
    values  a number for a symbol, and [run, first index, …] for an array. An array that is the same on every
            run may have one row. NaN marks an entry with no meaning, and a relation that reads it fails
    """

    def __init__(self, ranges, values):
        self.ranges, self.values, self._entries = ranges, values, {}

    def __call__(self, expression):
        if expression in self.ranges:
            return _along(AXES[expression.name], np.arange(1.0, self(self.ranges[expression]).item() + 1))
        if isinstance(expression, sympy.Symbol):
            return _along(0, float(self.values[expression.name]))
        if isinstance(expression, Indexed):
            if expression not in self._entries:
                self._entries[expression] = self._entry(expression)
            return self._entries[expression]
        if isinstance(expression, Sum):
            return reduce(self._summed, expression.limits, self(expression.function))
        if not expression.args:
            return _along(0, float(expression))
        with np.errstate(all="ignore"):
            return _OPERATIONS[expression.func](*map(self, expression.args))

    def _entry(self, entry):
        array = np.asarray(self.values[entry.base.name], float)
        places = [self(index).astype(int) - 1 for index in entry.indices]
        assert array.ndim == len(places) + 1, f"{entry} has the wrong number of indices"
        assert all(place.min() >= 0 for place in places), f"{entry} has an index below 1"
        return array[_along(0, np.arange(len(array))), *places]

    def _summed(self, terms, limits):
        index, first, last = limits
        axis = AXES[index.name]
        terms = np.broadcast_to(terms, np.broadcast_shapes(terms.shape, self(index).shape))
        assert first == 1
        if last == self.ranges[index]:
            return terms.sum(axis, keepdims=True)
        # A sum up to another index, such as Σ_{k ≤ t}, is a running total.
        assert self.ranges[last] == self.ranges[index]
        assert terms.shape[AXES[last.name]] == 1
        return terms.cumsum(axis).swapaxes(axis, AXES[last.name])

    def applies(self, formula):
        """Where it asserts something. Conditions compare whole numbers, so they get no tolerance."""
        if not isinstance(formula, Conditional):
            return _along(0, True)
        left, right = map(self, formula.condition.sides)
        assert np.isfinite(left).all() and np.isfinite(right).all()
        return left == right if formula.condition.is_equality else left <= right

    def broken(self, formula):
        """Where it applies and is false or undefined."""
        relation = formula.conclusion if isinstance(formula, Conditional) else formula
        left, right = map(self, relation.sides)
        with np.errstate(invalid="ignore"):
            excess = np.abs(left - right) if relation.is_equality else left - right
            met = np.isfinite(excess) & (excess <= TOLERANCE * np.maximum(1, np.abs(left)))
        return self.applies(formula) & ~met

    def wrong_signs(self, formulas):
        """The symbols and arrays, by name, whose values lack the sign or wholeness that sympy assumes."""
        sides = [side for formula in formulas for side in formula.sides]
        symbols = {one for side in sides for one in side.atoms(sympy.Symbol) if one not in self.ranges}
        wrong = set()
        for symbol in symbols:
            value = np.asarray(self.values[symbol.name], float)
            value = value[~np.isnan(value)]
            if (
                (symbol.is_positive and (value <= 0).any())
                or (symbol.is_nonnegative and (value < 0).any())
                or (symbol.is_integer and (value != value.round()).any())
            ):
                wrong.add(symbol.name)
        return wrong
