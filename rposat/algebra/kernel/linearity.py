"""A sum as a combination of simpler sums, for z3.

It is written apart from the kernel's normal form on purpose.
"""

from collections import Counter
from math import prod

from sympy import Expr, Integer, Sum, Symbol, Tuple, floor

# A product of powers that each depend on the index, as a set of (base, exponent).
Monomial = frozenset[tuple[Expr, Expr]]
Combination = dict[Monomial, Expr]
_ONE: Monomial = frozenset()


def by_linearity(total: Sum) -> Expr:
    """The same value, with every factor that is free of an index taken out of its sum."""
    *inner, (index, first, last) = total.limits
    if last == first - 1:
        return Integer(0)
    summand = by_linearity(Sum(total.function, *inner)) if inner else total.function
    return sum(
        (
            weight * (Irreducible(_product(monomial), (index, first, last)) if monomial else last - first + 1)
            for monomial, weight in _spread(summand, index).items()
        ),
        Integer(0),
    )


class Irreducible(Sum):
    """A sum of one monomial. The translation makes a variable of it."""

    def __new__(cls, function: Expr, limits: tuple[Expr, ...]) -> "Irreducible":
        return Expr.__new__(cls, function, Tuple(*limits))

    is_commutative = True


def _spread(expression: Expr, index: Symbol) -> Combination:
    if index not in expression.free_symbols:
        return {_ONE: expression}
    if type(expression) is Sum:
        return _spread(by_linearity(expression), index)
    if expression.is_Add:
        total: Combination = {}
        for term in expression.args:
            for monomial, weight in _spread(term, index).items():
                total[monomial] = total.get(monomial, 0) + weight
        return total
    if expression.is_Mul:
        return _multiplied([_spread(factor, index) for factor in expression.args], index)
    base, power = (
        expression.args if expression.is_Pow and expression.exp.is_Rational else (expression, Integer(1))
    )
    if power >= 1 and (base.is_Add or base.is_Mul or type(base) is Sum):
        rest = [{frozenset({(base, power % 1)}): Integer(1)}] if power % 1 else []
        return _multiplied([_spread(base, index)] * int(floor(power)) + rest, index)
    return {frozenset({(base, power)}): Integer(1)}


def _multiplied(factors: list[Combination], index: Symbol) -> Combination:
    total: Combination = {_ONE: Integer(1)}
    for factor in factors:
        pairs = [(a, b, x * y) for a, x in total.items() for b, y in factor.items()]
        total = {}
        for first, second, weight in pairs:
            powers: Counter[Expr] = Counter(dict(first))
            powers.update(dict(second))
            monomial = frozenset((base, power) for base, power in powers.items() if power)
            # Two roots of one sum make a whole power of it, which spreads again.
            whole = any(power >= 1 and (base.is_Add or base.is_Mul) for base, power in monomial)
            for one, share in (_spread(_product(monomial), index) if whole else {monomial: 1}).items():
                total[one] = total.get(one, 0) + weight * share
    return total


def _product(monomial: Monomial) -> Expr:
    return prod((base**power for base, power in monomial), start=Integer(1))
