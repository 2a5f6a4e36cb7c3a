"""Put values into a formula. Each must meet its symbol's assumptions, and no tolerance is applied."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import product
from typing import Any

from sympy import (
    Add,
    And,
    Expr,
    Indexed,
    IndexedBase,
    Lambda,
    Mul,
    Or,
    Pow,
    Product,
    Sum,
    Symbol,
    check_assumptions,
    log,
    sympify,
)

from rposat.algebra.kernel.numbers import sign_at, sign_of_number
from rposat.algebra.kernel.signs import Signs, built, entry_of, is_whole, substituted, without_outer_sum
from rposat.algebra.kernel.smt import domain_of
from rposat.algebra.kernel.terms import Formula, Relation, Undecided, remembered, symbols_in
from rposat.algebra.printing import brief

Values = Mapping[Symbol | IndexedBase, Expr | Sequence[Expr]]
Numbers = dict[Expr, Expr]
_SIGNS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


def admissible(values: Values, indices: Iterable[Symbol] = ()) -> Numbers:
    """A substitution whose every value is exact and meets the assumptions on its symbol."""
    substitution = {}
    for symbol, given in values.items():
        if symbol in indices:
            raise Undecided(f"the index {symbol} takes every value in its range, and cannot be given one")
        if not isinstance(symbol, IndexedBase if isinstance(given, Sequence) else Symbol | Indexed):
            raise Undecided(f"only a symbol takes a value, and an indexed symbol a sequence: not {symbol}")
        entries = (
            {symbol[i]: v for i, v in enumerate(given, 1)} if isinstance(given, Sequence) else {symbol: given}
        )
        for target, entry in entries.items():
            value = sympify(entry, strict=True)
            Signs({}).require_real(value)
            if not fits(value, target):
                raise Undecided(f"{brief(value)} is not an admissible value of {target}")
            substitution[target] = value
    return substitution


def fits(value: Expr, symbol: Expr, signs: Signs | None = None) -> bool:
    """Whether the value meets the symbol's assumptions. Of a compound, only sign and wholeness are known."""
    if value.is_Rational or isinstance(value, Symbol | Indexed):
        if _has_assumptions_of(symbol, value):
            return True
        if signs is None:
            return False
    facts = signs or Signs({})
    tests = {
        "positive": (facts.positive, value),
        "negative": (facts.positive, -value),
        "nonnegative": (facts.nonnegative, value),
        "nonpositive": (facts.nonnegative, -value),
    }
    sign = next((kind for kind, (has, x) in tests.items() if has(x)), "real")
    shown = Symbol("shown", **dict.fromkeys([sign, "integer" if is_whole(value) else "real"], True))
    return _has_assumptions_of(symbol, shown)


@remembered
def _has_assumptions_of(symbol: Expr, value: Expr) -> bool:
    return bool(check_assumptions(value, **symbol.assumptions0))


def cases(formula: Formula, ranges: Mapping[Symbol, Expr], numbers: Numbers) -> Iterator[Relation]:
    """The formula in numbers, at every value of its indices at which it asserts something."""
    symbols = formula.free_symbols
    indices = [index for index in ranges if index in symbols]
    for position in product(*(_places(index, ranges[index], formula.sides, numbers) for index in indices)):
        value = partial(evaluated, numbers=numbers | dict(zip(indices, position, strict=True)))
        if isinstance(formula, Relation):
            yield formula.mapped(value)
        elif holds(formula.condition.mapped(value)):
            yield formula.conclusion.mapped(value)


def evaluated(expression: Expr, numbers: Numbers) -> Expr:
    """Put in the numbers, and add up the sums. Raise Undecided if a part has no value.

    Inside a sum, its own index hides any value that the same symbol has outside.
    """
    if isinstance(expression, Sum | Product):
        summand, (index, _, last) = without_outer_sum(expression)
        terms = [evaluated(summand, numbers | {index: i}) for i in _places(index, last, [summand], numbers)]
        combine, repeat = (Add, Mul) if isinstance(expression, Sum) else (Mul, Pow)
        return built(repeat, [terms[0], evaluated(last, numbers)]) if len(terms) == 1 else combine(*terms)
    if isinstance(expression, Indexed):
        expression = entry_of(expression.base, *(evaluated(one, numbers) for one in expression.indices))
        if expression.base in numbers:
            return _entry(expression, numbers[expression.base])
    if isinstance(expression, Symbol | Indexed):
        if expression not in numbers:
            raise Undecided(f"the counterexample leaves {expression} without a value")
        return numbers[expression]
    parts = [evaluated(part, numbers) for part in expression.args]
    # Each node is asked whether it is defined, since sympy takes (√−1)² for real.
    needed, has_a_base = domain_of(expression), isinstance(expression, log) and len(parts) > 1
    if has_a_base or (needed is not None and sign_of_number(parts[0]) not in _SIGNS[needed.rel_op]):
        raise Undecided(f"{brief(expression)} is not defined at these values")
    return built(expression.func, parts) if parts else expression


def holds(relation: Relation) -> bool:
    """Whether a relation between numbers is true."""
    sign = sign_of_number(relation.gap)
    return sign == 0 if relation.is_equality else sign >= 0


def is_true(formula: Any, numbers: Numbers, *, by_intervals: bool = False) -> bool:
    """Whether one of sympy's relations, or an And, Or or Not of them, is true at the numbers."""
    if formula.is_Relational:
        if by_intervals and (sign := sign_at(formula.lhs, formula.rhs, numbers)):
            return sign in _SIGNS[formula.rel_op]
        difference = evaluated(formula.lhs, numbers) - evaluated(formula.rhs, numbers)
        return sign_of_number(difference) in _SIGNS[formula.rel_op]
    parts = [is_true(part, numbers, by_intervals=by_intervals) for part in formula.args]
    return all(parts) if isinstance(formula, And) else any(parts) if isinstance(formula, Or) else not parts[0]


@lru_cache(maxsize=4096)  # the links of a chain share one example
def _entry(entry: Indexed, rule: Expr) -> Expr:
    """Return the entry's value from `rule`: a Lambda of the indices, or one number for every entry."""
    value = substituted(entry, {entry.base: rule}) if isinstance(rule, Lambda) else rule
    if not value.is_number:
        raise Undecided(f"the value of {entry} must be a number")
    return admissible({entry: value})[entry]


def _places(index: Symbol, last: Expr, parts: Sequence[Expr], numbers: Numbers) -> list[Expr]:
    """Return the index's values from 1 to `last`, or only the first if the parts are the same at each."""
    count = evaluated(last, numbers)
    # sympy takes a sum that ends below 0 for minus the terms in between, and not for an empty one.
    if not (count.is_Integer and count >= 0):
        raise Undecided(f"the counterexample gives no whole number for {last}")

    def varies(part: Expr) -> bool:
        if part.is_Indexed and part.base in numbers and not isinstance(numbers[part.base], Lambda):
            return False
        return part == index or any(map(varies, part.args))

    needed = count if any(map(varies, parts)) else min(count, 1)
    return [sympify(value) for value in range(1, needed + 1)]


def instance(signs: Signs, formula: Any, values: Mapping[Any, Any]) -> Any:
    """Put the values into the formula, once each is shown to have all that was assumed of its symbol."""
    for side in formula.sides if values else ():
        _require_admissible(signs, side, values)
    return put_in(formula, values)


def put_in(formula: Any, values: Mapping[Any, Any]) -> Any:
    """Put the values into the formula, without checking that they are admissible."""
    return formula.mapped(lambda side: substituted(side, values) if values else side)


def require_fit(signs: Signs, symbol: Expr, value: Expr) -> None:
    signs.require_real(value)
    if not fits(value, symbol, signs):
        raise Undecided(f"{brief(value)} is not known to be an admissible value of {symbol}")


def _require_admissible(signs: Signs, expression: Expr, values: Mapping[Any, Any]) -> None:
    _require_entries_fit(signs, expression, values)
    for symbol in symbols_in(expression) & values.keys():
        require_fit(signs, symbol, substituted(symbol, values))


def _require_entries_fit(signs: Signs, part: Expr, values: Mapping[Any, Any]) -> None:
    """Check the value of each entry. Inside a sum, it must fit at every value of the sum's own index."""
    inside = part.args
    if isinstance(part, Sum | Product):
        body, (index, first, last) = without_outer_sum(part)
        inside = (last,)
        if any(entry.base in values for entry in body.atoms(Indexed)):
            signs.require_range((index, first, substituted(last, values)))
            _require_entries_fit(signs, body, {old: new for old, new in values.items() if old != index})
    elif isinstance(part, Indexed) and part.base in values:
        require_fit(signs, part, substituted(part, values))
    for one in inside:
        _require_entries_fit(signs, one, values)
