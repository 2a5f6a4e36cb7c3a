"""Exact values that meet some formulas, or z3's word that there are none.

z3 knows a logarithm only by its tangents, and a whole number as a real one. When its values are wrong for the
true functions, tangents at those very values are added, and it is asked again.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Literal, NamedTuple

from sympy import And, Eq, Expr, Indexed, Or, Rational, Symbol, default_sort_key, exp, floor, log, sqrt
from sympy.core.relational import Relational

from rposat.algebra.kernel.guesses import guesses
from rposat.algebra.kernel.numbers import bounds, sign_of_number
from rposat.algebra.kernel.smt import Logarithm, Translation
from rposat.algebra.kernel.solver import ask
from rposat.algebra.kernel.tangents import between_tangents, tangents
from rposat.algebra.kernel.terms import Undecided
from rposat.algebra.kernel.values import Numbers, evaluated, fits

_ROUNDS, _GUESSES = 12, 3
_SIGNS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


class Search(NamedTuple):
    outcome: Literal["found", "impossible", "unknown"]
    values: Numbers


def search(formulas: Sequence[Any]) -> Search:
    """The formulas have no sums. "impossible" means that they never all hold where all are defined."""
    if (found := guessed(formulas)) is not None:
        return Search("found", found)
    symbols, translation = _symbols(formulas), Translation(formulas)
    asserted = [
        one for formula in formulas for one in (*translation.domain(formula), translation.formula(formula))
    ]
    for turn in range(_ROUNDS):
        answer = ask(translation, asserted + tangents(translation, closer=turn > 0))
        if answer.verdict == "unsat":
            return Search("impossible", {})
        if answer.verdict == "unknown":
            break
        near = {
            one: answer.values[name] ** order
            for one, (name, order) in translation.symbols.items()
            if name in answer.values
        }
        for values in _rounded({symbol: near.get(symbol, Rational(1)) for symbol in symbols}):
            if (found := _completed(formulas, values)) is not None:
                return Search("found", found)
        new = [one for one in _refinements(translation, answer.values, near) if one not in asserted]
        if not (new or (turn == 0 and translation.logarithms)):
            break
        asserted += new
    return Search("unknown", {})


def guessed(formulas: Sequence[Any]) -> Numbers | None:
    """Values that meet them all, if a few guesses find some. It is far quicker than z3 on long formulas."""
    with suppress(Exception):  # sympy raises many kinds where a guess is not a real number
        for values in islice(guesses(formulas, _symbols(formulas)), _GUESSES):
            if (found := _completed(formulas, values)) is not None:
                return found
    return None


def _symbols(formulas: Sequence[Any]) -> list[Expr]:
    return sorted({one for formula in formulas for one in unknowns(formula)}, key=default_sort_key)


def unknowns(formula: Any) -> set[Expr]:
    entries = formula.atoms(Indexed)
    return (
        entries | formula.xreplace({one: Symbol("_") for one in entries}).free_symbols - {Symbol("_")}
        if entries
        else formula.free_symbols
    )


def is_true(formula: Any, values: Numbers) -> bool:
    """In exact arithmetic. It raises Undecided where a part is not defined, or a sign is not known."""
    if isinstance(formula, Relational):
        return (
            sign_of_number(evaluated(formula.lhs, values) - evaluated(formula.rhs, values))
            in _SIGNS[formula.rel_op]
        )
    parts = [is_true(part, values) for part in formula.args]
    return all(parts) if isinstance(formula, And) else any(parts) if isinstance(formula, Or) else not parts[0]


def _refinements(translation: Translation, variables: dict[str, Rational], near: Numbers) -> Iterator[str]:
    for symbol, value in near.items():
        if symbol.is_integer and not value.is_Integer:
            below = translation.compared(symbol, "<=", floor(value))
            yield f"(or {below} {translation.compared(symbol, '>=', floor(value) + 1)})"
    at = near | {Symbol(f" {name}"): value for name, value in variables.items()}
    for point in [*translation.logarithms]:
        with suppress(Undecided):
            u, y = (bounds(evaluated(part, at))[0] for part in point)
            # One tangent at the argument that z3 chose, and one where its value would be right.
            for place in (u, bounds(exp(y))[0] if abs(y) < 200 else u):
                if (place := _short(place, 4)) > 0:
                    low, high = bounds(log(place), 12)
                    yield between_tangents(translation, point, Logarithm(place, low), high - low)


def _short(value: Rational, digits: int) -> Rational:
    return bounds(value, digits)[0]


def _rounded(values: Numbers) -> Iterator[Numbers]:
    """The simplest first."""
    tried = []
    for most in (1, 10, 1000, 10**6, 10**12, None):
        rounded = {
            one: x.limit_denominator(1 if one.is_integer else most or x.q) for one, x in values.items()
        }
        if rounded not in tried:
            tried.append(rounded)
            yield rounded


def _completed(formulas: Sequence[Any], values: Numbers) -> Numbers | None:
    """The values, if they meet every formula once each equation that they miss is solved for one symbol."""
    values = dict(values)
    settled: set[Expr] = set()
    with suppress(Undecided):
        for equation in (one for one in formulas if isinstance(one, Eq)):
            if not is_true(equation, values):
                values |= _solved(equation, values, settled)
            settled |= unknowns(equation)
        if all(fits(x, one) for one, x in values.items()) and all(is_true(one, values) for one in formulas):
            return values
    return None


def _solved(equation: Any, values: Numbers, settled: set[Expr]) -> Numbers:
    """For a symbol that no earlier equation holds, and in which this one is linear or a pure square."""
    for symbol in sorted(
        unknowns(equation) - settled, key=lambda one: (bool(one.is_integer), default_sort_key(one))
    ):
        others = {one: x for one, x in values.items() if one != symbol}
        gap = evaluated(equation.lhs - equation.rhs, others, whole=False)
        constant, rest = gap.as_independent(symbol, as_Add=True)
        weight, power = rest.as_independent(symbol, as_Add=False)
        if power in (symbol, symbol**2) and sign_of_number(weight):
            value = -constant / weight
            if power == symbol or (value.is_Rational and value >= 0):
                return {symbol: value if power == symbol else sqrt(value) * (-1 if values[symbol] < 0 else 1)}
    raise Undecided("the equation is not solved")
