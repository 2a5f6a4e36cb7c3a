"""Whether formulas can all hold: exact values that meet them, or z3's word that there are none.

Values come from `guesses` and from z3, and neither is trusted for them: `_checked` and `_meets` test each set
exactly. This is how the kernel refuses premises that contradict each other.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from sympy import (
    Expr,
    Indexed,
    IndexedBase,
    Lt,
    Product,
    Rational,
    Sum,
    Symbol,
    exp,
    floor,
    log,
    sympify,
)

from rposat.algebra import guesses
from rposat.algebra.kernel.numbers import bounds
from rposat.algebra.kernel.smt import Logarithm, Translation
from rposat.algebra.kernel.solver import ask, between_tangents, follows, tangents
from rposat.algebra.kernel.terms import Formula, Relation, Undecided, at_most, parts_of, symbols_in
from rposat.algebra.kernel.values import Numbers, admissible, cases, evaluated, fits, holds, is_true

_ROUNDS = 12


class Search(NamedTuple):
    outcome: Literal["found", "impossible", "unknown"]
    values: Numbers


def search(formulas: Sequence[Any]) -> Search:
    """Find values for formulas with no sums. "impossible" means that they never hold where all are defined.

    z3 knows a logarithm only by its tangents, and a whole number as a real one. When its values are wrong for
    the true functions, tangents at those very values are added, and it is asked again.
    """
    if (found := _guessed(formulas)) is not None:
        return Search("found", found)
    return solved(formulas)


def solved(
    formulas: Sequence[Any],
    rounds: int = _ROUNDS,
    seconds: float | None = None,
    touching: Sequence[tuple[Expr, Expr]] = (),
) -> Search:
    """Search with z3 alone. For each (u, v) in `touching`, it is told the tangents between ln u and ln v."""
    symbols, translation = guesses.symbols_of(formulas), Translation(formulas)
    asserted = translation.asserted(formulas)
    for pair in touching:
        asserted.append(between_tangents(translation, *(Logarithm(u, log(u, evaluate=False)) for u in pair)))
    # Tangents that are not needed can cost z3 all of its time.
    if seconds and translation.logarithms and ask(translation, asserted, seconds=seconds).verdict == "unsat":
        return Search("impossible", {})
    for turn in range(rounds):
        answer = ask(translation, asserted + tangents(translation, closer=turn > 0), seconds=seconds)
        if answer.verdict == "unsat":
            return Search("impossible", {})
        if answer.verdict == "unknown":
            break
        near = {
            one: answer.values[name] ** order
            for one, (name, order) in translation.symbols.items()
            if name in answer.values
        }
        for values in guesses.roundings({symbol: near.get(symbol, Rational(1)) for symbol in symbols}):
            if (found := _checked(formulas, values)) is not None:
                return Search("found", found)
        new = [one for one in _refinements(translation, answer.values, near) if one not in asserted]
        if not (new or (turn == 0 and translation.logarithms)):
            break
        asserted += new
    return Search("unknown", {})


def _guessed(formulas: Sequence[Any]) -> Numbers | None:
    """Return values that meet them all, if a few guesses find some. On long formulas this beats z3."""
    with suppress(Exception):  # sympy raises many kinds where a guess is not a real number
        for values in guesses.points(formulas):
            if (found := _checked(formulas, values)) is not None:
                return found
    return None


def _checked(formulas: Sequence[Any], guess: Numbers) -> Numbers | None:
    """Return the guess, once it is completed, if it meets every assumption and formula exactly."""
    with suppress(Undecided):
        values = guesses.completed(formulas, guess)
        if all(fits(x, one) for one, x in values.items()) and all(is_true(one, values) for one in formulas):
            return values
    return None


def _refinements(translation: Translation, variables: dict[str, Rational], near: Numbers) -> Iterator[str]:
    """Yield true statements that rule out z3's values where they misread a whole number or a logarithm."""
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
                if (place := bounds(place, 4)[0]) > 0:
                    low, high = bounds(log(place), 12)
                    yield between_tangents(translation, point, Logarithm(place, low), high - low)


def can_hold(
    formulas: Sequence[Formula],
    ranges: Mapping[Symbol, Expr],
    sizes: Sequence[Symbol] = (),
    *,
    solve: bool = True,
) -> bool:
    """Whether exact values were found that meet them all at every index, with each of `sizes` at 2 or more.

    If guesses find none, and `solve` is set, z3 is asked.
    """
    # To meet the conclusion of a conditional is enough.
    relations = [*(parts_of(one)[1] for one in formulas), *(at_most(2, size) for size in sizes)]
    solver = (lambda formulas: search(formulas).values or None) if solve else None
    for example in guesses.examples(relations, ranges, sizes, _guessed, solver):
        with suppress(Undecided):
            numbers = _exact_values(example, ranges)
            if all(_meets(one, tuple(ranges.items()), frozenset(numbers.items())) for one in relations):
                return True
    return False


def require_consistent(
    premises: Mapping[Any, str], ranges: Mapping[Symbol, Expr], example: Mapping[Any, Any] | None
) -> None:
    """Refuse premises unless the example, or else a search, gives values that meet them with no size at 1.

    At size 1 there is no second round or state, so premises that clash at every other size can still hold.
    """
    sizes = _free_sizes(list(premises), ranges)
    if example is not None:
        numbers = _exact_values(example, ranges)
        for premise, name in premises.items():
            if not _meets(premise, tuple(ranges.items()), frozenset(numbers.items())):
                raise Undecided(f"the example is outside the premise “{name}”")
        if all(size in numbers and holds(at_most(2, numbers[size])) for size in sizes):
            return
    if not can_hold(list(premises), ranges, sizes):
        names = "; ".join(dict.fromkeys(premises.values()))
        reason = f"no values were found that meet all the premises: {names}"
        if sizes:
            reason += f". {', '.join(map(str, sizes))} must be 2 or more, unless a premise says that it is 1"
        raise Undecided(reason)


def _free_sizes(premises: Sequence[Formula], ranges: Mapping[Symbol, Expr]) -> list[Symbol]:
    """Return the symbols that are positive integers or end a range, less those that a premise says are 1."""
    sides = [side for one in premises for side in one.sides]
    ends = [last for index, last in ranges.items() if any(index in one.free_symbols for one in premises)]
    ends += [limit[2] for side in sides for total in side.atoms(Sum, Product) for limit in total.limits]
    arrays = {entry.base.label for side in sides for entry in side.atoms(Indexed)}
    symbols = {one for part in (*sides, *ends) for one in symbols_in(part)}
    sizes = {
        one
        for one in symbols - arrays - ranges.keys()
        if one.is_integer and (one.is_positive or any(one in end.free_symbols for end in ends))
    }
    ones = {
        size
        for one in premises
        if isinstance(one, Relation) and one.free_symbols <= sizes and not one.gap.has(Sum, Product)
        for size in one.free_symbols
        if follows(Lt(size, 2, evaluate=False), one.as_sympy())
    }
    return sorted(sizes - ones, key=str)


def _exact_values(example: Mapping[Any, Any], ranges: Mapping[Symbol, Expr]) -> Numbers:
    entries = {one: sympify(x, strict=True) for one, x in example.items() if isinstance(one, IndexedBase)}
    numbers = admissible({one: x for one, x in example.items() if one not in entries and one not in ranges})
    if not all(number.is_number for number in numbers.values()):
        raise Undecided("the values of an example must be numbers")
    return numbers | entries


@lru_cache(maxsize=1024)  # the links of a chain share their premises and their example
def _meets(premise: Formula, ranges: tuple[Any, ...], numbers: frozenset[Any]) -> bool:
    return all(map(holds, cases(premise, dict(ranges), dict(numbers))))
