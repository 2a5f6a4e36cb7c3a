"""Polynomials with rational coefficients, whose variables are the terms that `ring` cannot look inside."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

from rposat.algebra.coq.terms import Term, added, multiplied, number
from rposat.algebra.kernel.normal_form import plus, times
from rposat.algebra.kernel.terms import remembered

Monomial: TypeAlias = frozenset[tuple[Term, int]]
Polynomial: TypeAlias = dict[Monomial, Fraction]
RING = {"number": "Num", "+": "Add", "*": "Mul", "-": "Opp", "^": "Pow"}


def scaled(polynomial: Polynomial, factor: Fraction | int) -> Polynomial:
    return {monomial: weight * factor for monomial, weight in polynomial.items()}


@remembered
def expanded(term: Term) -> Polynomial:
    if term.kind == "number":
        return {frozenset(): term.head} if term.head else {}
    if term.kind not in RING:
        return {frozenset({(term, 1)}): Fraction(1)}
    parts = [*map(expanded, term.parts)]
    if term.kind == "+":
        return plus(parts)
    if term.kind == "-":
        return scaled(parts[0], -1)
    return reduce(times, parts * term.head if term.kind == "^" else parts)


def atoms(polynomial: Polynomial) -> set[Term]:
    return {atom for monomial in polynomial for atom, _ in monomial}


def rewritten(polynomial: Polynomial, pattern: Term, value: Polynomial) -> Polynomial:
    """Put the value for the pattern, which is a monomial, as often as that divides each term."""
    (divisor,), pieces = expanded(pattern), []
    for monomial, weight in polynomial.items():
        powers = Counter(dict(monomial))
        count = min(powers[atom] // power for atom, power in divisor)
        if count:
            powers -= {atom: count * power for atom, power in divisor}
        pieces.append(reduce(times, [value] * count, {frozenset(powers.items()): weight}))
    return plus(pieces)


def product_of(monomial: Monomial) -> Term:
    return multiplied(atom**power for atom, power in sorted(monomial, key=lambda factor: factor[0].key))


def in_order(polynomial: Polynomial) -> list[Monomial]:
    """Return its monomials in an order that is the same on every run, with the constant last."""
    return sorted(polynomial, key=lambda one: (not one, sorted((atom.key, power) for atom, power in one)))


def written(polynomial: Polynomial) -> Term:
    """Return the one term that stands for the polynomial."""
    terms = []
    for monomial in in_order(polynomial):
        weight, term = polynomial[monomial], product_of(monomial)
        if abs(weight) != 1:
            term = number(abs(weight)) * term if monomial else number(abs(weight))
        terms.append(term if weight > 0 else -term)
    return added(terms)


def grouped(polynomial: Polynomial, inner: Iterable[Term]) -> list[tuple[Term, Term]]:
    """Write it as a sum of coefficients times monomials in the `inner` atoms, which no coefficient has."""
    inner, groups = {*inner}, dict[Monomial, Polynomial]()
    for monomial in in_order(polynomial):
        inside = frozenset(factor for factor in monomial if factor[0] in inner)
        groups.setdefault(inside, {})[monomial - inside] = polynomial[monomial]
    return [(written(outside), product_of(inside)) for inside, outside in groups.items()]
