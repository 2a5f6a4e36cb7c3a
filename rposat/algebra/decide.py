"""Proving or refuting a plain sympy inequality, with no certificate from the user."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import comb, prod
from typing import Any

from sympy import (
    And,
    Eq,
    Expr,
    Float,
    Le,
    Lt,
    Not,
    Or,
    Pow,
    Product,
    Sum,
    log,
    preorder_traversal,
)
from sympy.core.relational import Relational

from rposat.algebra.kernel.search import search, unknowns
from rposat.algebra.kernel.terms import Outcome, Undecided, brief
from rposat.errors import InputError

_MOST_PARTS = 400
_MOST_POWER = 64
_MOST_TERMS = 5000


@dataclass(frozen=True)
class Decision:
    """`values` are exact, and given only with `refuted`: they meet every premise and break the goal."""

    outcome: Outcome
    detail: str
    values: dict[Expr, Expr] = field(default_factory=dict)


def decide(goal: Any, given: Iterable[Any] = ()) -> Decision:
    """Prove or refute a sympy inequality for all real values that meet the premises, and return a `Decision`.

    Its `outcome` is "proved", "refuted" or "undecided". If it is refuted, `values` holds a counterexample.

    goal   a sympy relation, or an And, Or or Not of relations
    given  the premises, in the same form. The symbols' own assumptions, such as nonnegative, count too

    >>> import rposat
    >>> from sympy import sqrt, symbols
    >>> x, a, b = symbols("x a b", nonnegative=True)
    >>> rposat.decide(x <= a**2 + 2 * b, given=[x <= a * sqrt(x) + b]).outcome
    'proved'
    """
    premises = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    try:
        goal = _plain(goal, "the goal")
        premises = [_plain(one, f"premise {place}") for place, one in enumerate(premises, 1)]
        return _decided(goal, [part for one in premises for part in And.make_args(one)])
    except Undecided as reason:
        return Decision("undecided", f"Undecided: {reason}.")


def _decided(goal: Any, premises: list[Any]) -> Decision:
    against = search([*premises, Not(goal, evaluate=False)])
    if against.outcome == "found":
        # a[i] was judged as the entry at the value of i.
        values = {one: x for one, x in against.values.items() if all(i.is_number for i in one.args[1:])}
        at = ", ".join(f"{symbol} = {brief(value)}" for symbol, value in values.items())
        return Decision("refuted", f"It fails at {at}." if at else "It is false.", values)
    if against.outcome == "unknown":
        raise Undecided("no proof and no counterexample was found")
    # The search ignores the places where a formula is not defined, so the premises must rule those out.
    plain = [one for one in premises if _states_its_domain(one)]
    for formula, known in (*((one, plain) for one in premises if one not in plain), (goal, premises)):
        for part, outside in _undefined_where(formula):
            if search([*known, outside]).outcome != "impossible":
                raise Undecided(f"{brief(part)} may not be defined, since nothing rules out {outside}")
    if (meeting := search(premises).outcome) != "found":
        raise Undecided(
            "the premises contradict each other"
            if meeting == "impossible"
            else "no values were found that meet all the premises"
        )
    return Decision("proved", "z3 found that no values break it.")


def _states_its_domain(premise: Any) -> bool:
    """√x ≤ 1 says that x ≥ 0. But xⁿ, a cube root or one side of an Or may be meant for negative x too."""
    powers = [part.exp for part in premise.atoms(Pow)]
    is_plain = all(power.is_Rational and (power.is_Integer or power.q % 2 == 0) for power in powers)
    return is_plain and isinstance(premise, Relational)


def _undefined_where(formula: Any) -> Iterable[tuple[Expr, Any]]:
    """Each root, quotient and logarithm, with the values at which it is not defined."""
    for part in dict.fromkeys(preorder_traversal(formula)):
        if isinstance(part, log) or (part.is_Pow and not part.exp.is_Rational):
            yield part, Le(part.args[0], 0, evaluate=False)
        elif part.is_Pow and not (part.exp.is_Integer and part.exp > 0):
            kind = Eq if part.exp.is_Integer else Lt if part.exp > 0 else Le
            yield part, kind(part.base, 0, evaluate=False)


def _plain(formula: Any, name: str) -> Any:
    """It as the search takes it. A relation that sympy has already evaluated is lost."""
    if isinstance(formula, bool) or (getattr(formula, "is_Boolean", False) and not formula.args):
        raise Undecided(
            f"sympy or Python evaluated {name} to {formula} before it got here. "
            "Write Le(left, right, evaluate=False), or Eq(left, right, evaluate=False) for an equation"
        )
    if isinstance(formula, And | Or | Not):
        return formula.func(*(_plain(part, name) for part in formula.args), evaluate=False)
    if not isinstance(formula, Relational):
        raise InputError(f"decide: {name} must be a sympy relation such as x <= 2*y, not {formula!r}")
    if floats := formula.atoms(Float):
        raise InputError(
            f"decide: {name} holds the float {float(floats.pop())}. Write it as a sympy.Rational"
        )
    if formula.has(Sum, Product):
        raise Undecided(f"{name} holds a sum or a product, which needs a Derivation")
    parts = list(preorder_traversal(formula))
    powers = [part.exp for part in parts if part.is_Pow and part.exp.is_Rational]
    if len(parts) > _MOST_PARTS or any(max(abs(one.p), one.q) > _MOST_POWER for one in powers):
        raise Undecided(f"{name} has over {_MOST_PARTS} parts, or a power or root over {_MOST_POWER}")
    if _terms(formula) > _MOST_TERMS:
        raise Undecided(f"{name} may expand to over {_MOST_TERMS:,} terms")
    for symbol in unknowns(formula):
        if symbol.is_real is False:
            raise InputError(f"decide: {symbol}, in {name}, is declared not to be real")
    return formula


def _terms(expression: Any) -> int:
    """At most how many it has once it is expanded."""
    counts = [_terms(part) for part in expression.args]
    if expression.is_Pow and expression.exp.is_Rational:
        power = max(1, abs(int(expression.exp)))
        return comb(counts[0] + power - 1, power)
    return prod(counts) if expression.is_Mul else sum(counts) or 1
