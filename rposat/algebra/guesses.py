"""Guess values that meet some formulas.

Nothing here is trusted: the kernel checks each guess exactly.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice, product, tee
from operator import methodcaller
from random import Random
from typing import Any, TypeAlias

import mpmath
from sympy import (
    Add,
    Eq,
    Expr,
    Ge,
    Gt,
    Indexed,
    Integer,
    Mul,
    Pow,
    Product,
    Rational,
    Sum,
    Symbol,
    default_sort_key,
    lambdify,
    sqrt,
)
from sympy.utilities.iterables import uniq

from rposat.algebra.kernel.signs import built, replaced, without_outer_sum
from rposat.algebra.kernel.terms import Relation, Undecided, mapped
from rposat.algebra.kernel.values import fits, is_true

Point: TypeAlias = dict[Expr, Expr]
Finder: TypeAlias = Callable[[Sequence[Any]], Point | None]

_CHOICES = tuple(map(Rational, ("1", "2", "0", "1/2", "-1", "3", "5", "1/10", "10", "-10")))
_CHOICES += tuple(Rational(10) ** power for power in (2, 3, 6, 12, 24, -2, -3, -6, -24, -300, -3000))
_MOVES, _PLAIN_MOVES = 120, 10  # the first moves prefer plain numbers, which make better counterexamples
_POINTS = 3
_LENGTHS, _MOST_ENTRIES = (2, 1, 3), 200  # of the sums that are written out


def examples(
    premises: Sequence[Relation],
    ranges: Mapping[Symbol, Expr],
    sizes: Sequence[Symbol],
    guess: Finder,
    solve: Finder | None,
) -> Iterator[Point]:
    """Yield values that may meet the premises, in the form of a proof's `example`.

    `guess` and then `solve` find values for formulas with no sums. The `sizes` are first tried at 2.
    """
    to_guess, to_solve = tee(_without_sums(premises, ranges, sizes, solve or guess))
    for find, versions in [(guess, to_guess), (solve, to_solve)] if solve else [(guess, to_guess)]:
        for version in versions:
            if (found := find(version.formulas)) is not None:
                yield version.example(found)


def _without_sums(
    premises: Sequence[Relation], ranges: Mapping[Symbol, Expr], sizes: Sequence[Symbol], find: Finder
) -> Iterator["_Version"]:
    """Yield versions of the premises: with all the entries of an array equal, and then with short sums."""
    twos = dict.fromkeys(sizes, Integer(2))  # a guess is far likelier to succeed with the sizes given
    for given in [twos, {}] if twos else [{}]:
        with suppress(Undecided):
            yield _Version(premises, ranges, given, uniform=True)
    totals = [total for one in premises for side in one.sides for total in side.atoms(Sum, Product)]
    lasts = [last for index, last in ranges.items() if any(index in one.free_symbols for one in premises)]
    lasts += [limit[2] for total in totals for limit in total.limits]
    if not lasts:
        return
    indices = {*ranges, *(index for total in totals for index in total.variables)}
    lengths = sorted({one for last in lasts for one in last.free_symbols} - indices, key=str)

    def choices() -> Iterator[Point]:
        yield dict.fromkeys(lengths, Integer(2)) | twos
        yield from (dict.fromkeys(lengths, Integer(length)) for length in _LENGTHS)
        # The premises about the sizes alone may rule those out.
        plain = [
            one for one in premises if not (one.free_symbols & indices or one.gap.has(Sum, Product, Indexed))
        ]
        found = find([one.as_sympy() for one in plain]) or {}
        yield {one: found.get(one, Integer(2)) for one in lengths}

    for given in uniq(choices()):
        if Mul(*(given[one] for one in lengths)) <= _MOST_ENTRIES:
            with suppress(Undecided):
                yield _Version(premises, ranges, given, uniform=False)


class _Version:
    """Premises as `formulas` with no sums or indices, at the `given` values of some symbols.

    If it is `uniform`, one symbol stands for all the entries of an array. Otherwise each sum is written out.
    """

    def __init__(
        self, premises: Sequence[Relation], ranges: Mapping[Symbol, Expr], given: Point, *, uniform: bool
    ) -> None:
        self._given, self._uniform = given, uniform
        self._unknowns: dict[Expr, Expr] = {}  # each symbol, entry or array, with what stands for it
        self.formulas = []
        for premise in premises:
            indices = [index for index in ranges if index in premise.free_symbols]
            for place in product(*(self._up_to(ranges[index], given) for index in indices)):
                at = given | dict(zip(indices, place, strict=True))
                self.formulas.append(premise.mapped(partial(self._plain, at=at)).as_sympy())

    def example(self, found: Point) -> Point:
        """Return values for the premises, from those for the formulas. What cancelled may take any value."""
        return self._given | {
            one: found.get(unknown, next(iter(_choices(unknown)), Integer(1)))
            for one, unknown in self._unknowns.items()
        }

    def _up_to(self, last: Expr, at: Mapping[Expr, Any]) -> Sequence[Expr | None]:
        """Return the values of an index. In a uniform version it has none, which None stands for."""
        count = self._plain(last, at)
        if self._uniform:
            return [None]
        if not count.is_Integer:
            raise Undecided("a sum has no known length")
        return [*map(Integer, range(1, count + 1))]

    def _plain(self, part: Expr, at: Mapping[Expr, Any]) -> Expr:
        if isinstance(part, Sum | Product):
            body, (index, _, last) = without_outer_sum(part)
            terms = [self._plain(body, {**at, index: place}) for place in self._up_to(last, at)]
            combine, repeat = (Add, Mul) if isinstance(part, Sum) else (Mul, Pow)
            return built(repeat, [*terms, self._plain(last, at)]) if self._uniform else combine(*terms)
        if isinstance(part, Indexed) and self._uniform:
            self._unknowns |= {one: one for index in part.indices for one in index.atoms(Symbol) - {*at}}
            return self._unknowns.setdefault(part.base, Symbol(f"{part.base}[·]", **part.assumptions0))
        if part in at:
            if at[part] is None:
                raise Undecided("an index stands outside the brackets")
            return at[part]
        if isinstance(part, Indexed):
            part = part.base[tuple(self._plain(index, at) for index in part.indices)]
        if isinstance(part, Symbol | Indexed):
            return self._unknowns.setdefault(part, part)
        return built(part.func, [self._plain(one, at) for one in part.args]) if part.args else part


@lru_cache(maxsize=1024)
def _choices(symbol: Expr) -> list[Expr]:
    return [x for x in _CHOICES if fits(x, symbol)]


def points(formulas: Sequence[Any]) -> Iterator[Point]:
    """Yield a few sets of values that may meet formulas with no sums."""
    return islice(_walk(formulas, symbols_of(formulas)), _POINTS)


def _walk(formulas: Sequence[Any], symbols: Sequence[Expr]) -> Iterator[Point]:
    """Yield values found by a seeded walk, which changes one symbol of a failing formula at each move.

    A symbol that an equation defines is left out of the walk, and its guess is its definition.
    """
    # lambdify is slow to rename a Dummy or an entry, so these have names that Python accepts.
    plain = {one: Symbol(f"x{place}", **one.assumptions0) for place, one in enumerate(symbols)}
    left, definitions = _without_definitions(
        [mapped(one, methodcaller("xreplace", plain)) for one in formulas], [*plain.values()]
    )
    free = [one for one in plain.values() if one not in definitions]
    choices = {dummy: _choices(one) for one, dummy in plain.items() if dummy in free}
    if not all(choices.values()):
        return
    tests = [(_test(formula, free), formula.free_symbols) for formula in left]
    values, random = {one: choices[one][0] for one in free}, Random(0)

    def failing(tried: Point) -> list[set[Expr]]:
        point = [mpmath.mpf(x.p) / x.q for x in tried.values()]
        return [among for test, among in tests if not test(point)]

    def badness(move: Point, plain_first: bool) -> tuple[int, int]:
        extremes = sum(_CHOICES.index(x) // 10 for x in move.values()) if plain_first else 0
        return len(failing(move)), extremes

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
                formulas = [mapped(one, methodcaller("xreplace", value)) for one in formulas]
                break
    return formulas, definitions


def _test(formula: Any, symbols: Sequence[Expr]) -> Callable[[Sequence[Any]], bool]:
    bounded_exp = {"exp": lambda x: mpmath.exp(max(min(x, 10**6), -(10**6)))}
    function = lambdify(symbols, formula, [bounded_exp, "mpmath"], docstring_limit=0)

    def test(point: Sequence[Any]) -> bool:
        try:
            return bool(function(*point))
        except (ArithmeticError, TypeError):  # it is not defined there
            return False

    return test


def unknowns(formula: Any) -> set[Expr]:
    """Return its entries of arrays, and the symbols that stand outside them."""
    entries = formula.atoms(Indexed)
    return (
        entries | formula.xreplace({one: Symbol("_") for one in entries}).free_symbols - {Symbol("_")}
        if entries
        else formula.free_symbols
    )


def symbols_of(formulas: Sequence[Any]) -> list[Expr]:
    return sorted({one for formula in formulas for one in unknowns(formula)}, key=default_sort_key)


def roundings(values: Point) -> Iterator[Point]:
    """Yield the values rounded to fractions, with the simplest first."""
    tried = []
    for most in (1, 10, 1000, 10**6, 10**12, None):
        rounded = {
            one: x.limit_denominator(1 if one.is_integer else most or x.q) for one, x in values.items()
        }
        if rounded not in tried:
            tried.append(rounded)
            yield rounded


def completed(formulas: Sequence[Any], values: Point) -> Point:
    """Return the values, with each equation that they miss solved for a symbol that no earlier one holds.

    The equation must be linear in that symbol or in its square.
    """

    def solution(equation: Any, symbol: Expr) -> Expr | None:
        others = {one: x for one, x in values.items() if one != symbol}
        gap = replaced(equation.lhs - equation.rhs, others)
        constant, rest = gap.as_independent(symbol, as_Add=True)
        weight, power = rest.as_independent(symbol, as_Add=False)
        if power not in (symbol, symbol**2) or is_true(Eq(weight, 0, evaluate=False), {}):
            return None
        value = -constant / weight
        if power == symbol:
            return value
        return sqrt(value) * (-1 if values[symbol] < 0 else 1) if value.is_Rational and value >= 0 else None

    values, settled = dict(values), set[Expr]()
    for equation in (one for one in formulas if isinstance(one, Eq)):
        if not is_true(equation, values):
            free = sorted(
                unknowns(equation) - settled, key=lambda one: (bool(one.is_integer), default_sort_key(one))
            )
            solved = next(({one: x} for one in free if (x := solution(equation, one)) is not None), None)
            if solved is None:
                break
            values |= solved
        settled |= unknowns(equation)
    return values
