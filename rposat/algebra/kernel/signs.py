"""Which expressions are real, and which have a sign that can be read off. False always means "not known".

sympy also asks for signs as it builds |x|, a maximum or a root, and it gets some wrong. So the kernel builds
with `built`: the sign of a number comes from intervals, and z3 must agree with any other simplification.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from sympy import (
    Abs,
    Add,
    Dummy,
    E,
    Eq,
    Expr,
    Ge,
    Gt,
    Indexed,
    IndexedBase,
    Lambda,
    Max,
    Min,
    Mul,
    Pow,
    Product,
    Sum,
    Symbol,
    Tuple,
    ceiling,
    exp,
    floor,
    log,
    sympify,
)

from rposat.algebra.kernel.numbers import bounds, has_totals, is_delicate, is_number, sign_of_number
from rposat.algebra.kernel.solver import follows
from rposat.algebra.kernel.terms import Limits, Undecided, remembered
from rposat.algebra.printing import brief, not_exact

_MOST_POWER, _MOST_BITS = 10**4, 1000
_INDEX_ASSUMPTIONS = Symbol("index", integer=True, positive=True).assumptions0
_KINDS = (Indexed, Add, Mul, Pow, Abs, Max, Min, exp, log, Sum, Product, Tuple)


@remembered
def without_outer_sum(total: Sum | Product) -> tuple[Expr, Limits]:
    """The summand and limits of the outermost sum or product; sympy stores nested ones as one object.

    Every rule takes a sum apart here, and every rule counts from 1. So another start is refused.
    """
    *inner, outer = total.limits
    if not isinstance(outer[0], Symbol):
        raise Undecided(f"the index of {brief(total)} must be a symbol")
    if outer[1] != 1:
        raise Undecided(f"{outer[0]} runs from {outer[1]} in {brief(total)}, and every sum must start at 1")
    return (total.func(total.function, *inner) if inner else total.function), tuple(outer)


class Signs:
    """Signs from the symbols' assumptions, the shape of an expression, and the gaps known to be ≥ 0."""

    def __init__(self, ranges: Mapping[Symbol, Expr]) -> None:
        self.ranges = dict(ranges)
        # The gaps known to be ≥ 0, by their variable part. In order, so that every machine consults the same.
        self.known: dict[Expr, tuple[Expr, ...]] = {}
        self.constrained: set[Symbol] = set()
        # The known gaps, sums and products whose signs were relied on, for the second judge to check.
        self.consulted: dict[Expr, bool] = {}
        for index, last in self.ranges.items():
            if index.assumptions0 != _INDEX_ASSUMPTIONS:
                raise Undecided(f"the index {index} must be a positive integer, and no more than that")
            # An empty range would make a premise about the index hold vacuously.
            if not (is_whole(last) and self.positive(last)) or last.free_symbols & self.ranges.keys():
                raise Undecided(f"the range of {index}, 1 to {last}, may be empty or depends on an index")
            self.constrained |= {index, *last.free_symbols}

    def learn(self, gap: Expr) -> None:
        """Take the gap to be at least 0 from now on."""
        part = _monic(gap)[1]
        self.known[part] = (*self.known.get(part, ()), gap)

    def knows(self, gap: Expr) -> bool:
        return gap in self.known.get(_monic(gap)[1], ())

    def require_range(self, limits: Limits) -> None:
        """Raise Undecided unless what is known of the index holds at each value that it takes here."""
        index, first, last = limits[0], limits[1], sympify(limits[2], strict=True)
        covered = last == self.ranges.get(index) or (
            index not in last.free_symbols
            and is_whole(last)
            and _by_assumptions(last, strict=False)
            and (index not in self.constrained or self._is_within_range(index, last))
        )
        if not (covered and first == 1 and index.assumptions0 == _INDEX_ASSUMPTIONS):
            raise Undecided(f"the premises do not cover {index} from {first} to {last}")

    def _is_within_range(self, index: Symbol, last: Expr) -> bool:
        whole = self.ranges.get(index)
        return whole is not None and (self.ranges.get(last) == whole or self.nonnegative(whole - last))

    def require_real(self, expression: Expr) -> None:
        """Raise Undecided unless every root, quotient and logarithm is defined, and no number is a float."""
        parts = expression.args
        if expression.is_Rational or expression is E:
            return
        if isinstance(expression, Symbol | Indexed):
            defined, parts = expression.is_real, getattr(expression, "indices", ())
        elif isinstance(expression, Sum | Product):
            summand, limits = without_outer_sum(expression)
            self.require_range(limits)
            # sympy takes a product of zeros for 0 even when it is empty.
            defined, parts = not (isinstance(expression, Product) and summand.is_zero), (summand,)
        elif isinstance(expression, log):
            defined = len(parts) == 1 and self.positive(parts[0])
        elif expression.is_Pow:
            base, power = parts
            if power.is_Rational and power > 0:
                defined = power.is_Integer or self.nonnegative(base)
            else:
                defined = self.positive(base)
        else:
            defined = isinstance(expression, Add | Mul | Abs | Max | Min | exp)
        if not defined:
            raise Undecided(not_exact(expression))
        for part in parts:
            self.require_real(part)

    def nonnegative(self, expression: Expr) -> bool:
        return self._has_sign(expression, strict=False)

    def positive(self, expression: Expr) -> bool:
        return self._has_sign(expression, strict=True)

    def _has_sign(self, expression: Expr, *, strict: bool) -> bool:
        if is_number(expression):
            return sign_of_number(expression) >= (1 if strict else 0)
        return (
            self._by_shape(expression, strict=strict)
            or self._by_known_gap(expression, strict=strict)
            or _by_assumptions(expression, strict=strict)
        )

    def _by_shape(self, expression: Expr, *, strict: bool) -> bool:
        parts = expression.args
        if expression.is_Mul:
            return all(self._has_sign(part, strict=strict) for part in parts)
        if expression.is_Add:
            return all(map(self.nonnegative, parts)) and (not strict or any(map(self.positive, parts)))
        if expression.is_Pow:
            return bool(parts[1].is_Integer and parts[1].is_even and not strict) or self._has_sign(
                parts[0], strict=strict
            )
        if isinstance(expression, Product) or (isinstance(expression, Sum) and not strict):
            summand, limits = without_outer_sum(expression)
            self.require_range(limits)
            if found := self._has_sign(summand, strict=strict):
                self.consulted[expression] = strict or self.consulted.get(expression, False)
            return found
        if isinstance(expression, Max | Min):
            enough = any if isinstance(expression, Max) else all
            return enough(self._has_sign(part, strict=strict) for part in parts)
        return isinstance(expression, Abs) and not strict

    def _by_known_gap(self, expression: Expr, *, strict: bool) -> bool:
        """Whether it is a multiple of a known gap, plus a constant: 3n − 3 > 0 once n − 2 ≥ 0 is known."""
        constant, variable_part = _monic(expression)
        for gap in self.known.get(variable_part, ()):
            offset = _monic(gap)[0]
            if constant > offset if strict else constant >= offset:
                self.consulted.setdefault(gap, False)
                return True
        return False


def require_known_kinds(*expressions: Expr) -> None:
    """Refuse an integral, or any other kind of expression that the kernel has no rules for."""
    for part in expressions:
        if not (part.is_Atom or isinstance(part, _KINDS)):
            raise Undecided(f"{brief(part)} is not known to be an exact real number")
        require_known_kinds(*(part.indices if isinstance(part, Indexed) else part.args))


def is_whole(expression: Expr) -> bool:
    """Whether its form alone shows that it is a whole number. sympy takes 2ⁿ/6 for one."""
    if isinstance(expression, Symbol | Indexed) or expression.is_Rational:
        return bool(expression.is_integer)
    if isinstance(expression, floor | ceiling):
        return True
    if expression.is_Pow and not _by_assumptions(expression.exp, strict=False):
        return False
    return isinstance(expression, Add | Mul | Pow | Abs | Max | Min) and all(map(is_whole, expression.args))


@remembered
def _by_assumptions(expression: Expr, *, strict: bool) -> bool:
    """Whether sympy infers the sign from the symbols' assumptions. It is shown no irrational number.

    It gets the signs of some differences wrong, such as 4ⁿ/6 − 1, so z3 must agree about those.
    """
    if has_totals(expression):
        return False
    plain = _without_irrationals(expression)
    if plain.is_Add and plain.is_integer:  # sympy does not see that i + t − 2 ≥ 0 for two counts
        counts = [one for one in plain.args if one.is_Symbol and one.is_integer and one.is_positive]
        plain = plain + sum(1 + Dummy(nonnegative=True) - one for one in counts)
    if not (plain.is_positive if strict else plain.is_nonnegative):
        return False
    return not has_terms(expression) or follows((Gt if strict else Ge)(expression, 0, evaluate=False))


def _without_irrationals(expression: Expr) -> Expr:
    if expression.is_Rational or isinstance(expression, Symbol | Indexed):
        return expression
    if expression.is_number:
        return sign_of_number(expression) * Dummy(positive=True)
    if expression.is_Add:
        number, rest = expression.as_independent(*expression.free_symbols, as_Add=True)
        at_least = number if number.is_Rational else bounds(number)[0] + Dummy(nonnegative=True)
        return at_least + Add(*map(_without_irrationals, Add.make_args(rest)))
    return expression.func(*map(_without_irrationals, expression.args))


@remembered
def _monic(expression: Expr) -> tuple[Expr, Expr]:
    """(c, x) such that c + x is a positive multiple of the expression, and x has no rational factor."""
    constant, variable_part = expression.as_coeff_Add()
    scale, primitive = variable_part.primitive()
    return constant / scale, primitive


def built(kind: Any, parts: Sequence[Expr]) -> Expr:
    """kind(*parts), with no sign left to sympy's estimate."""
    return _built(kind, *parts)


@remembered
def _built(kind: Any, *parts: Expr) -> Expr:
    numeric = all(map(is_number, parts))
    if kind is Pow and numeric and _is_too_long(*parts):
        raise Undecided("a power or a root has too many digits to work out")
    if kind is exp and numeric and parts[0].has(log):  # sympy would turn it into such a power
        return exp(*parts, evaluate=False)
    if kind in (floor, ceiling):
        return _rounded(kind, parts[0]) if numeric else kind(*parts, evaluate=False)
    if kind is Abs and numeric:
        return sign_of_number(parts[0]) * parts[0]
    if kind in (Max, Min) and numeric:
        toward = 1 if kind is Max else -1
        return reduce(lambda best, other: other if toward * sign_of_number(other - best) > 0 else best, parts)
    compares = kind in (Max, Min)
    if not (compares or kind in (Abs, log) or (kind is Pow and not parts[1].is_Integer)):
        return kind(*parts)
    plain = kind(*parts, evaluate=False)
    inside = parts if compares else parts[:1]
    if any(map(is_delicate, [*inside, inside[0] - inside[-1]])):
        if kind is Pow and (parts[0].is_Mul or parts[0].is_Pow):
            _require_true_signs(parts[0])
        return plain
    simpler = kind(*parts)
    if simpler == plain or numeric or not (compares or has_terms(parts[0])):
        return simpler
    return simpler if follows(Eq(simpler, plain, evaluate=False)) else plain


def _require_true_signs(base: Expr) -> None:
    """Refuse a base if sympy misjudges a factor, since it simplifies the root again in any product."""
    for inner in (factor.as_base_exp()[0] for factor in Mul.make_args(base)):
        for one in (inner, -inner) if is_delicate(inner) else ():
            if one.is_nonnegative and not Signs({}).nonnegative(one):
                raise Undecided(f"sympy may mistake the sign of {brief(inner)}")


def _rounded(kind: Any, number: Expr) -> Expr:
    """Return the floor or the ceiling of a number. log 8/log 2 is taken for 3 only as an identity."""
    if number.is_Rational:
        return kind(number)
    low, high = map(floor, bounds(number))
    if high - low > 1:
        raise Undecided(f"{brief(number)} has too many digits to round")
    side = sign_of_number(number - high)
    return high if side == 0 else (high if side > 0 else low) + int(kind is ceiling)


def has_terms(expression: Expr) -> bool:
    """Whether it adds things up, so that its sign is more than the signs of its symbols."""
    if isinstance(expression, Indexed):
        return False
    return isinstance(expression, Add | Sum | Product | Max | Min | log) or any(
        map(has_terms, expression.args)
    )


def substituted(expression: Expr, values: Mapping[Any, Any]) -> Expr:
    """Put in all the values at once. An IndexedBase takes a Lambda of its indices.

    The index of a sum is never given a value, and never captures a symbol of one.
    """
    if isinstance(expression, Indexed):
        indices = [substituted(index, values) for index in expression.indices]
        entry = values.get(expression.base)
        if entry is None:
            return entry_of(expression.base, *indices)
        if not (isinstance(entry, Lambda) and len(entry.variables) == len(indices)):
            raise Undecided(f"{expression.base} takes a Lambda of {len(indices)} indices")
        return substituted(entry.expr, dict(zip(entry.variables, indices, strict=True)))
    if isinstance(expression, Sum | Product):
        *inner, (index, first, last) = expression.limits
        body = total_of(expression.func, expression.function, *inner) if inner else expression.function
        inside = {old: new for old, new in values.items() if old != index and old in _names_in(body)}
        if any(index in sympify(new).free_symbols for new in inside.values()):
            raise Undecided(f"a sum in {brief(expression)} would capture {index}")
        limits = (index, substituted(first, values), substituted(last, values))
        return total_of(expression.func, substituted(body, inside), limits)
    if not expression.args:
        return sympify(values.get(expression, expression), strict=True)
    parts = [substituted(part, values) for part in expression.args]
    return expression if parts == list(expression.args) else built(expression.func, parts)


def replaced(expression: Expr, equals: Mapping[Expr, Expr]) -> Expr:
    """Replace each part that is a key of `equals` by its value, except in indices and limits."""
    if expression in equals:
        return equals[expression]
    if isinstance(expression, Sum | Product):
        return total_of(expression.func, replaced(expression.function, equals), *expression.limits)
    if isinstance(expression, Indexed) or not expression.args:
        return expression
    parts = [replaced(part, equals) for part in expression.args]
    return expression if parts == list(expression.args) else built(expression.func, parts)


@remembered
def entry_of(array: IndexedBase, *indices: Expr) -> Indexed:
    return array[indices]


@remembered
def total_of(kind: Any, body: Expr, *limits: Limits) -> Expr:
    if kind is Product and body.is_zero:
        raise Undecided("sympy takes a product of zeros for 0 even when it is empty")
    return kind(body, *limits)


def _is_too_long(base: Expr, power: Expr) -> bool:
    """Whether sympy would take too long to write out the power, or to factor what is under the root."""
    if not power.is_Rational or base in (0, 1):
        return False
    bits = max(base.p.bit_length(), base.q.bit_length()) if base.is_Rational else 0
    return abs(power) > _MOST_POWER or power.q > _MOST_POWER or (power.q > 1 and bits > _MOST_BITS)


@remembered
def _names_in(expression: Expr) -> frozenset[Expr]:
    """Return its free symbols and its arrays."""
    return frozenset({*expression.free_symbols, *(one.base for one in expression.atoms(Indexed))})
