"""Putting values into an expression.

As sympy builds |x|, a maximum or a root it asks for signs, and it gets some wrong. So the sign of a number
comes from intervals, and any other simplification of a sum is kept only if z3 agrees with it.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from sympy import Abs, Add, Eq, Expr, Indexed, Lambda, Max, Min, Pow, Product, Sum, exp, log, sympify

from rposat.algebra.kernel.numbers import is_delicate, sign_of_number
from rposat.algebra.kernel.solver import follows
from rposat.algebra.kernel.terms import Undecided, brief

_MOST_POWER, _MOST_BITS = 10**4, 1000


def built(kind: Any, parts: Sequence[Expr]) -> Expr:
    """kind(*parts), with no sign left to sympy's estimate."""
    numeric = all(part.is_number and not part.has(Sum, Product) for part in parts)
    if kind is Pow and numeric and _is_too_long(*parts):
        raise Undecided("a power or a root has too many digits to work out")
    if kind is exp and numeric and parts[0].has(log):  # sympy would turn it into such a power
        return exp(*parts, evaluate=False)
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
        return plain
    simpler = kind(*parts)
    if simpler == plain or numeric or not (compares or has_terms(parts[0])):
        return simpler
    return simpler if follows(Eq(simpler, plain, evaluate=False)) else plain


def has_terms(expression: Expr) -> bool:
    """It adds things up, so that its sign is more than the signs of its symbols."""
    if isinstance(expression, Indexed):
        return False
    return isinstance(expression, Add | Sum | Product | Max | Min | log) or any(
        map(has_terms, expression.args)
    )


def substituted(expression: Expr, values: Mapping[Any, Any]) -> Expr:
    """Symbols take values, and an IndexedBase takes a Lambda of its indices, all at once.

    The index of a sum is never given a value, and never captures a symbol of one.
    """
    if isinstance(expression, Indexed):
        indices = [substituted(index, values) for index in expression.indices]
        entry = values.get(expression.base)
        if entry is None:
            return expression.base[tuple(indices)]
        if not (isinstance(entry, Lambda) and len(entry.variables) == len(indices)):
            raise Undecided(f"{expression.base} takes a Lambda of {len(indices)} indices")
        return substituted(entry.expr, dict(zip(entry.variables, indices, strict=True)))
    if isinstance(expression, Sum | Product):
        *inner, (index, first, last) = expression.limits
        body = expression.func(expression.function, *inner) if inner else expression.function
        inside = {old: new for old, new in values.items() if old != index and _occurs(old, body)}
        if any(index in sympify(new).free_symbols for new in inside.values()):
            raise Undecided(f"a sum in {brief(expression)} would capture {index}")
        limits = (index, substituted(first, values), substituted(last, values))
        body = substituted(body, inside)
        if isinstance(expression, Product) and body.is_zero:
            raise Undecided("sympy takes a product of zeros for 0 even when it is empty")
        return expression.func(body, limits)
    if not expression.args:
        return sympify(values.get(expression, expression), strict=True)
    parts = [substituted(part, values) for part in expression.args]
    return expression if parts == list(expression.args) else built(expression.func, parts)


def replaced(expression: Expr, equals: Mapping[Expr, Expr]) -> Expr:
    """Each part that is a key of `equals` gives way to its value. Indices and limits are left as they are."""
    if expression in equals:
        return equals[expression]
    if isinstance(expression, Sum | Product):
        body = replaced(expression.function, equals)
        if isinstance(expression, Product) and body.is_zero:
            raise Undecided("sympy takes a product of zeros for 0 even when it is empty")
        return expression.func(body, *expression.limits)
    if isinstance(expression, Indexed) or not expression.args:
        return expression
    parts = [replaced(part, equals) for part in expression.args]
    return expression if parts == list(expression.args) else built(expression.func, parts)


def _is_too_long(base: Expr, power: Expr) -> bool:
    """sympy writes out a power, and looks for factors under a root."""
    if not power.is_Rational or base in (0, 1):
        return False
    bits = max(base.p.bit_length(), base.q.bit_length()) if base.is_Rational else 0
    return abs(power) > _MOST_POWER or power.q > _MOST_POWER or (power.q > 1 and bits > _MOST_BITS)


def _occurs(symbol: Any, expression: Expr) -> bool:
    return symbol in expression.free_symbols or any(one.base == symbol for one in expression.atoms(Indexed))
