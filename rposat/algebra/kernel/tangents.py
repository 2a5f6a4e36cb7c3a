"""What z3 is told of logarithms and exponentials."""

from itertools import combinations
from typing import Any

from sympy import Rational, sqrt

from rposat.algebra.kernel.smt import Logarithm, Translation


def tangents(translation: Translation, *, closer: bool) -> list[str]:
    """True bounds on each logarithm: from the tangent at 1, and from the tangent at each of the others."""
    points = [*translation.logarithms]
    lines = [between_tangents(translation, one, Logarithm(Rational(1), Rational(0))) for one in points]
    if not closer:
        return lines
    lines += [between_tangents(translation, *pair) for pair in combinations(points, 2)]
    for u, y in points:
        # Both sides of each agree at u = 1, and their derivatives are ordered.
        lower, upper = (y * (u + 1) - 2 * (u - 1)) * (u - 1), (u**2 - 1 - 2 * u * y) * (u - 1)
        series = u - (1 + y + y**2 / 2 + y**3 / 6), 1 - u * (1 - y + y**2 / 2 - y**3 / 6)
        roots = (
            [
                between_tangents(
                    translation,
                    Logarithm(sqrt(u, evaluate=False), y / 2),
                    Logarithm(Rational(1), Rational(0)),
                )
            ]
            if translation.has_root(u)
            else []
        )
        facts = [translation.compared(one, ">=") for one in (lower, upper, *series * u.is_Symbol)]
        lines += [f"(=> {translation.where(u, '>')} (and {' '.join(facts)}))", *roots]
    return lines


def between_tangents(translation: Translation, first: Logarithm, second: Logarithm, slack: Any = 0) -> str:
    """1 − v/u ≤ ln u − ln v ≤ u/v − 1, strictly unless u = v. `second.value` may be off by `slack`."""
    (u, y), (v, z), compared = first, second, translation.compared
    apart = f"(and {compared((y - z - slack) * v, '<', u - v)} {compared((y - z + slack) * u, '>', u - v)})"
    equal = f"(and {compared(u, '=', v)} {compared(y - z, '<=', slack)} {compared(z - y, '<=', slack)})"
    defined = " ".join(
        [translation.where(u, ">"), translation.where(v, ">"), *translation.domain(y), *translation.domain(z)]
    )
    return f"(=> (and {defined}) (or {apart} {equal}))"
