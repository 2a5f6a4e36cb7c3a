"""The order of an explicit bound in its sizes, up to constants and logarithms. Every size is at least 1."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

from sympy import Expr, Indexed, Integer, Pow, Product, Rational, Sum, Symbol, exp, log

from rposat.algebra.kernel.numbers import sign_of_number
from rposat.algebra.kernel.printing import to_the_power
from rposat.algebra.kernel.terms import Undecided, brief

Powers = tuple[Rational, ...]


def order_of(bound: Expr, sizes: Sequence[Symbol]) -> list[Powers]:
    """The powers of the sizes in each term that matters, with the highest power of the last size first."""
    if not all(size.is_integer and size.is_positive for size in sizes):
        raise Undecided("each size must be a positive integer")
    return sorted(_terms(bound, sizes), key=lambda powers: (powers[-1], powers), reverse=True)


def leads_from(terms: Sequence[Powers]) -> list[Powers]:
    """Once the last size is above each of these products of the others, no slower term exceeds the first."""
    *first, rate = terms[0]
    return _largest(
        tuple((own - lead) / (rate - term[-1]) for own, lead in zip(term, first, strict=False))
        for term in terms
        if term[-1] < rate
    )


def written(terms: Iterable[Powers], sizes: Sequence[Symbol]) -> str:
    return " + ".join(_product(powers, sizes) for powers in terms)


def _terms(bound: Expr, sizes: Sequence[Symbol]) -> list[Powers]:
    if bound in sizes:
        return [tuple(Integer(bound == size) for size in sizes)]
    if (bound.is_number and sign_of_number(bound) > 0) or _is_logarithm(bound):
        return [(Integer(0),) * len(sizes)]
    if bound.is_Add:
        return _largest(term for part in bound.args for term in _terms(part, sizes))
    if bound.is_Mul:
        choices = product(*(_terms(part, sizes) for part in bound.args))
        return _largest(tuple(map(sum, zip(*choice, strict=True))) for choice in choices)
    if bound.is_Pow and bound.exp.is_Rational and (bound.exp > 0 or bound.base in sizes):
        return [tuple(bound.exp * power for power in term) for term in _terms(bound.base, sizes)]
    raise Undecided(f"{brief(bound)} has no order in {', '.join(map(str, sizes))}")


def _is_logarithm(bound: Expr) -> bool:
    """Of powers with fixed exponents, so not ln(2^K)."""
    if not isinstance(bound, log) or bound.has(Indexed, Sum, Product):
        return False
    return all(power.as_base_exp()[1].is_number for power in bound.atoms(Pow, exp))


def _largest(terms: Iterable[Powers]) -> list[Powers]:
    """Without those that are at most another, or at most the geometric mean of two others."""
    kept = list(dict.fromkeys(terms))
    for term in kept.copy():
        others = [other for other in kept if other != term]
        means = [tuple((x + y) / 2 for x, y in zip(*two, strict=True)) for two in combinations(others, 2)]
        if any(all(x <= y for x, y in zip(term, other, strict=True)) for other in others + means):
            kept.remove(term)
    return kept


def _product(powers: Powers, sizes: Sequence[Symbol]) -> str:
    if max(power.q for power in powers) == 2:
        return f"√({_product(tuple(2 * power for power in powers), sizes)})"
    factors = [to_the_power(str(size), power) for size, power in zip(sizes, powers, strict=False) if power]
    return "".join(factors) or "1"
