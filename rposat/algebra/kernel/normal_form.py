"""Expressions as expanded polynomials, so that identities and signs can be read off term by term.

Each symbol, and whatever else is not a polynomial, stands as a numbered placeholder. Sums are split by
linearity, so an identity holds for every length of sum, and logarithms are split over positive factors.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import reduce
from typing import Any, TypeAlias

from sympy import Abs, Expr, Max, Min, Mul, Pow, Product, Rational, S, Sum, exp, expand_log, factorrat, log

from rposat.algebra.kernel.numbers import is_delicate, is_number
from rposat.algebra.kernel.signs import Signs, built, total_of, without_outer_sum
from rposat.algebra.kernel.terms import Undecided, symbols_in
from rposat.algebra.printing import brief

# A monomial has each of its placeholders once, with a rational power. No power or coefficient is 0.
# `plus` and `times` take any hashable placeholders.
Monomial: TypeAlias = frozenset[tuple[Any, Rational]]
Polynomial: TypeAlias = dict[Monomial, Rational]
_LARGEST_DIVISOR = 2**15  # that is looked for under a root, as in sympy


def plus(polynomials: Iterable[Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for monomial, weight in (term for one in polynomials for term in one.items()):
        total[monomial] = total[monomial] + weight if monomial in total else weight
    return {monomial: weight for monomial, weight in total.items() if weight}


def times(first: Polynomial, second: Polynomial) -> Polynomial:
    def joined(ours: Monomial, theirs: Monomial) -> Monomial:
        powers = dict(ours)
        for place, power in theirs:
            powers[place] = powers[place] + power if place in powers else power
        return frozenset(factor for factor in powers.items() if factor[1])

    return plus({joined(a, b): x * y for b, y in second.items()} for a, x in first.items())


def _raised(base: Polynomial, power: int) -> Polynomial:
    """Raise it to a power of at least 1."""
    if power == 1:
        return base
    return times(_raised(base, power - 1), base) if power % 2 else _raised(times(base, base), power // 2)


def _constant(number: Rational) -> Polynomial:
    return {frozenset(): number} if number else {}


def _single(place: int, power: Rational = S.One) -> Polynomial:
    return {frozenset({(place, power)} if power else ()): S.One}


class NormalForm:
    """One table of placeholders. Its inputs must have passed `Signs.require_real`."""

    def __init__(self, signs: Signs) -> None:
        self._signs = signs
        self._places: dict[Hashable, int] = {}
        self._meanings: list[Expr] = []
        # The placeholders that stand under a root or in a denominator, each with its own polynomial.
        self._bases: dict[int, Polynomial] = {}

    def terms(self, expression: Expr) -> list[Expr]:
        """Return products that add up to the expression."""
        terms = self.polynomial(expression).items()
        return [Mul(weight, *self._factors(monomial)) for monomial, weight in terms] or [S.Zero]

    def numerator(self, expression: Expr) -> list[tuple[Expr, list[Expr]]]:
        """A positive multiple of the expression, as (number, factors) for each term; empty if it is zero."""
        polynomial = self.polynomial(expression)
        # Newest first, since a base can hold older ones.
        for base in reversed(self._bases):
            lowest = min((power for one in polynomial for place, power in one if place == base), default=0)
            if lowest < 0:
                if not self._signs.positive(self._meanings[base]):
                    raise Undecided(f"the denominator {brief(self._meanings[base])} may not be positive")
                polynomial = self._unfolded(times(polynomial, _single(base, -(lowest // 1))))
        numbers: dict[Monomial, Expr] = defaultdict(int)
        for monomial, weight in polynomial.items():
            numeric = frozenset(factor for factor in monomial if is_number(self._meanings[factor[0]]))
            numbers[monomial - numeric] += Mul(weight, *self._factors(numeric))
        return [(number, self._factors(monomial)) for monomial, number in numbers.items() if number != 0]

    def _factors(self, monomial: Monomial) -> list[Expr]:
        powers = [(self._meanings[place], power) for place, power in sorted(monomial)]
        return [base**power if base.is_Atom else built(Pow, [base, power]) for base, power in powers]

    def polynomial(self, expression: Expr) -> Polynomial:
        """Expand the expression, as a polynomial in the placeholders of this table."""
        return self._unfolded(self._expanded(expression))

    def _unfolded(self, polynomial: Polynomial) -> Polynomial:
        """Write out the whole powers of each base, which is how (√x)² meets x."""
        pieces = []
        for monomial, weight in polynomial.items():
            whole = {(place, power) for place, power in monomial if place in self._bases and power >= 1}
            term = {monomial - whole: weight}
            for place, power in sorted(whole):
                term = times(times(term, _single(place, power % 1)), _raised(self._bases[place], int(power)))
            pieces.append(self._unfolded(term) if whole else term)
        return plus(pieces)

    def _expanded(self, expression: Expr) -> Polynomial:
        parts = expression.args
        if expression.is_Rational:
            return _constant(expression)
        if isinstance(expression, log):
            return self._logarithm(expression)
        if expression.is_Add:
            return plus(map(self._expanded, parts))
        if expression.is_Mul:
            return reduce(times, map(self._expanded, parts))
        if isinstance(expression, Pow | exp) and expression.exp.is_Rational:
            return self._power(expression.base, expression.exp)
        if isinstance(expression, Sum | Product) and expression.limits[-1][2] == 0:
            return _constant(S.Zero if isinstance(expression, Sum) else S.One)
        if isinstance(expression, Sum):
            return self._sum(expression)
        if isinstance(expression, Abs):
            return self._absolute(parts[0])
        if isinstance(expression, Max | Min) and len(parts) == 2:
            toward = _constant(S.Half if isinstance(expression, Max) else -S.Half)
            spread = times(toward, self._absolute(parts[0] - parts[1]))
            return plus([spread, self._expanded((parts[0] + parts[1]) / 2)])
        return _single(self._placeholder(expression, expression))

    def _placeholder(self, key: Hashable, meaning: Expr) -> int:
        place = self._places.setdefault(key, len(self._meanings))
        if place == len(self._meanings):
            self._meanings.append(meaning)
        return place

    def _power(self, base: Expr, power: Rational) -> Polynomial:
        if power.is_Integer and power > 0:
            return _raised(self._expanded(base), int(power))
        if base.is_Integer and base > 1 and (primes := factorrat(base, _LARGEST_DIVISOR)) != {base: 1}:
            return reduce(times, (self._power(S(prime), count * power) for prime, count in primes.items()))
        polynomial = self.polynomial(base)
        place = next((place for monomial in polynomial for place, _ in monomial), None)
        if place is None:  # it is a number, whatever it looks like
            base = polynomial.get(frozenset(), S.Zero)
        if place is None or polynomial != _single(place):
            place = self._placeholder(("base", frozenset(polynomial.items())), base)
            self._bases[place] = polynomial
        return _single(place, power)

    def _absolute(self, argument: Expr) -> Polynomial:
        polynomial = self.polynomial(argument)
        either = frozenset(
            frozenset(one.items()) for one in (polynomial, times(polynomial, _constant(-S.One)))
        )
        return _single(self._placeholder(either, Abs(argument, evaluate=False)))

    def _logarithm(self, logarithm: log) -> Polynomial:
        if (argument := logarithm.args[0]).is_Rational:
            split = sum((power * log(prime) for prime, power in factorrat(argument).items()), S.Zero)
        else:
            split = logarithm if is_delicate(argument) else expand_log(logarithm)
        if split != logarithm:
            return self._expanded(split)
        return _single(self._placeholder(logarithm, logarithm))

    def _sum(self, total: Sum) -> Polynomial:
        summand, limits = without_outer_sum(total)
        index, _, last = limits
        pieces = []
        for monomial, weight in self.polynomial(summand).items():
            if inside := frozenset(one for one in monomial if index in symbols_in(self._meanings[one[0]])):
                meaning = total_of(Sum, built(Mul, self._factors(inside)), limits)
                summed = _single(self._placeholder((inside, limits), meaning))
            else:
                summed = self._expanded(last)
            pieces.append(times({monomial - inside: weight}, summed))
        return plus(pieces)
