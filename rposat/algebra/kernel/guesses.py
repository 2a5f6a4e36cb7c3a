"""Guesses at values that meet some formulas. Nothing here is trusted: each guess is checked exactly."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

import mpmath
from sympy import Dummy, Eq, Expr, Ge, Gt, Rational, lambdify

from rposat.algebra.kernel.values import Numbers, fits

_CHOICES = tuple(map(Rational, ("1", "2", "0", "1/2", "-1", "3", "5", "1/10", "10", "-10")))
_CHOICES += tuple(Rational(10) ** power for power in (2, 3, 6, 12, 24, -2, -3, -6, -24, -300, -3000))
_MOVES, _PLAIN_MOVES = 120, 10  # the first moves prefer plain numbers, which make better counterexamples


def guesses(formulas: Sequence[Any], symbols: Sequence[Expr]) -> Iterator[Numbers]:
    """A seeded walk: change one symbol of a formula that fails, so that as few as possible do.

    A symbol that an equation defines is left out of the walk, and its guess is its definition.
    """
    plain = {one: Dummy(**one.assumptions0) for one in symbols}
    left, definitions = _without_definitions(
        [formula.xreplace(plain) for formula in formulas], [*plain.values()]
    )
    free = [one for one in plain.values() if one not in definitions]
    choices = {one: [x for x in _CHOICES if fits(x, one)] for one in free}
    if not all(choices.values()):
        return
    tests = [(_test(formula, free), formula.free_symbols) for formula in left]
    values, random = {one: choices[one][0] for one in free}, Random(0)

    def failing(tried: Numbers) -> list[set[Expr]]:
        point = [mpmath.mpf(x.p) / x.q for x in tried.values()]
        return [among for test, among in tests if not test(point)]

    def badness(move: Numbers, plain_first: bool) -> tuple[int, int]:
        return len(failing(move)), plain_first * sum(_CHOICES.index(x) // 10 for x in move.values())

    for turn in range(_MOVES):
        if not (failed := failing(values)):
            defined = {one: value.xreplace(values) for one, value in definitions.items()}
            yield {one: (values | defined)[dummy] for one, dummy in plain.items()}
        among = random.choice(failed) if failed else set(free)
        moves = [values | {one: x} for one in free if one in among for x in choices[one] if x != values[one]]
        if not moves:
            return
        random.shuffle(moves)
        # Now and then a blind move, to leave a dip.
        values = (
            moves[0]
            if random.random() < 0.15
            else min(moves, key=partial(badness, plain_first=turn < _PLAIN_MOVES))
        )


def _without_definitions(formulas: list[Any], symbols: list[Expr]) -> tuple[list[Any], dict[Expr, Expr]]:
    definitions: dict[Expr, Expr] = {}
    for place in range(len(formulas)):
        if not isinstance(equation := formulas[place], Eq):
            continue
        gap = equation.lhs - equation.rhs
        for symbol in sorted(symbols, key=lambda one: one not in (equation.lhs, equation.rhs)):
            constant, rest = gap.as_independent(symbol, as_Add=True)
            weight, power = rest.as_independent(symbol, as_Add=False)
            if power == symbol and not symbol.is_integer:
                value = {symbol: -constant / weight}
                definitions = {one: old.xreplace(value) for one, old in definitions.items()} | value
                sign = Gt if symbol.is_positive else Ge
                formulas[place] = sign(symbol if symbol.is_nonnegative else Rational(1), 0, evaluate=False)
                formulas = [_replaced(one, value) for one in formulas]
                break
    return formulas, definitions


def _replaced(formula: Any, value: dict[Expr, Expr]) -> Any:
    """A relation is not asked whether it is true."""
    if formula.is_Relational:
        return formula.func(*(side.xreplace(value) for side in formula.args), evaluate=False)
    return formula.func(*(_replaced(part, value) for part in formula.args))


def _test(formula: Any, symbols: Sequence[Expr]) -> Callable[[Sequence[Any]], bool]:
    bounded_exp = {"exp": lambda x: mpmath.exp(max(min(x, 10**6), -(10**6)))}
    function = lambdify(symbols, formula, [bounded_exp, "mpmath"], docstring_limit=0)

    def test(point: Sequence[Any]) -> bool:
        try:
            return bool(function(*point))
        except (ArithmeticError, TypeError):  # it is not defined there
            return False

    return test
