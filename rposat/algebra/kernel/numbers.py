"""The sign of an exact number, by interval arithmetic. sympy's `evalf` only estimates its error."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, reduce
from operator import add, mul
from typing import Any

from mpmath.ctx_iv import MPIntervalContext
from mpmath.libmp import mpf_ceil, mpf_floor, to_rational
from sympy import (
    Abs,
    Dummy,
    E,
    Expr,
    Max,
    Min,
    Pow,
    Product,
    Rational,
    Sum,
    ceiling,
    exp,
    expand,
    floor,
    log,
    pi,
)

from rposat.algebra.kernel.terms import Undecided, remembered
from rposat.algebra.printing import brief

_BITS = (128, 2048)
_MOST_EXPONENT, _MOST_TERMS = 10**7, 3000
_FUNCTIONS = (Abs, Max, Min, exp, log, floor, ceiling)


class _TooWide(Exception):
    """An interval reaches outside the domain of a root, a quotient or a logarithm."""


@remembered
def has_totals(expression: Expr) -> bool:
    """Whether it has a Sum or a Product in it."""
    return isinstance(expression, Sum | Product) or any(map(has_totals, expression.args))


def is_number(expression: Expr) -> bool:
    """Whether it is a number with no Sum or Product in it."""
    return not has_totals(expression) and expression.is_number


@remembered
def sign_of_number(number: Expr) -> int:
    """Return the sign as −1, 0 or 1. Zero must be an identity: no tolerance is applied."""
    if number.is_Rational:
        return (number.p > 0) - (number.p < 0)
    for bits in _BITS:
        try:
            value = _enclosure(number, _intervals(bits))
        except _TooWide:
            continue
        if value.a > 0 or value.b < 0:
            return 1 if value.a > 0 else -1
        if _is_identically_zero(number):
            return 0
    raise Undecided(f"the sign of {brief(number)} is not known")


def sign_at(left: Expr, right: Expr, values: Mapping[Expr, Expr]) -> int | None:
    """Return the sign of left − right at the values, or None unless intervals show it defined and not 0.

    sympy does no arithmetic here, so (1 + 1/H)^H is quick at any H.
    """
    for intervals in map(_intervals, _BITS):
        with suppress(_TooWide, Undecided):
            gap = _enclosure(left, intervals, values) - _enclosure(right, intervals, values)
            if gap.a > 0 or gap.b < 0:
                return 1 if gap.a > 0 else -1
    return None


def bounds(number: Expr, digits: int = 30) -> tuple[Rational, Rational]:
    """Return two decimals of about this many digits, with the number between them."""
    for bits in _BITS:
        with suppress(_TooWide):
            ends = [Rational(*to_rational(end)) for end in _enclosure(number, _intervals(bits))._mpi_]
            size = max(map(abs, ends))
            if ends[1] - ends[0] <= max(size, Rational(int(bits == _BITS[-1]))) / 10**digits:
                unit = Rational(10) ** ((size.p.bit_length() - size.q.bit_length()) * 3 // 10 - digits)
                return floor(ends[0] / unit) * unit, ceiling(ends[1] / unit) * unit
    raise Undecided(f"{brief(number)} is not known to be an exact real number")


@remembered
def is_delicate(expression: Expr) -> bool:
    """Whether sympy would have to estimate a sign in it: of a sum of irrationals, or a logarithm near 0."""
    parts = expression.args
    if expression.is_Add and any(term.is_number and not term.is_Rational for term in parts):
        return True
    if isinstance(expression, log) and expression.is_number and not (parts[0].is_Rational and parts[0] >= 2):
        return True
    return any(map(is_delicate, parts))


def _is_identically_zero(number: Expr) -> bool:
    """Whether it expands to 0. Delicate roots stand as symbols, so that sympy asks for no sign."""
    roots = [part for part in number.atoms(Pow) if not part.exp.is_Integer and is_delicate(part.base)]
    hidden = {part: Dummy() for part in (*roots, *number.atoms(Abs, Max, Min, floor, ceiling))}
    return expand(number.xreplace(hidden)) == 0


@cache
def _intervals(bits: int) -> Any:
    """Make a context for interval arithmetic, which leaves mpmath's global precision alone."""
    context = MPIntervalContext()
    context.prec = bits
    return context


def _enclosure(number: Expr, intervals: Any, at: Mapping[Expr, Expr] | None = None) -> Any:
    if at and number in at:
        return _enclosure(at[number], intervals)
    if number.is_Rational:
        return intervals.mpf(number.p) / intervals.mpf(number.q)
    if number is E or number is pi:
        return intervals.exp(1) if number is E else +intervals.pi
    if isinstance(number, Sum | Product) and at is not None:
        return _total(number, intervals, at)
    is_known = number.is_Add or number.is_Mul or number.is_Pow or isinstance(number, _FUNCTIONS)
    if (isinstance(number, log) and len(number.args) > 1) or not is_known:
        raise Undecided(f"{brief(number)} is not known to be an exact real number")
    parts = [_enclosure(part, intervals, at) for part in number.args]
    if number.is_Add or number.is_Mul:
        return reduce(add if number.is_Add else mul, parts)
    if isinstance(number, Max | Min):
        pick = max if isinstance(number, Max) else min
        return intervals.mpf([pick(part.a for part in parts), pick(part.b for part in parts)])
    first = parts[0]
    if isinstance(number, Abs):
        return abs(first)
    if isinstance(number, floor | ceiling):
        rounded = mpf_floor if isinstance(number, floor) else mpf_ceil
        return intervals.make_mpf(tuple(map(rounded, first._mpi_)))
    if isinstance(number, exp):
        return _exponential(first, intervals)
    if number.is_Pow and number.exp.is_Integer and (number.exp > 0 or 0 not in first):
        return first ** int(number.exp)
    if first == 0 and number.is_Pow and parts[1].a > 0:
        return first
    if not first.a > 0:
        raise _TooWide
    logarithm = intervals.log(first)
    return logarithm if isinstance(number, log) else _exponential(parts[1] * logarithm, intervals)


def _total(total: Sum | Product, intervals: Any, at: Mapping[Expr, Expr]) -> Any:
    *inner, (index, first, last) = total.limits
    count = _enclosure(last, intervals, at)
    if first != 1 or not (0 <= count.a <= _MOST_TERMS and count == int(count.a)):
        raise _TooWide
    body = total.func(total.function, *inner) if inner else total.function
    terms = (_enclosure(body, intervals, {**at, index: Rational(i)}) for i in range(1, int(count.a) + 1))
    return reduce(add, terms, intervals.zero) if isinstance(total, Sum) else reduce(mul, terms, intervals.one)


def _exponential(exponent: Any, intervals: Any) -> Any:
    if abs(exponent).b > _MOST_EXPONENT:
        raise Undecided("an exponential is too large or too small to work out")
    return intervals.exp(exponent)
