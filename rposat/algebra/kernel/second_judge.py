"""z3 checks each algebraic step again. It is given the certificate, and none of the kernel's working."""

from collections.abc import Sequence

from sympy import Eq, Expr, Ge, Gt, Product, Sum, Symbol

from rposat.algebra.kernel.premises import can_hold
from rposat.algebra.kernel.signs import Signs
from rposat.algebra.kernel.solver import follows
from rposat.algebra.kernel.terms import at_most


def confirms(nonnegative: Sequence[Expr], zero: Sequence[Expr], signs: Signs) -> bool:
    """Whether z3 finds the first expressions at least 0, the second 0, and all of them defined.

    It is given the facts whose signs the kernel relied on. The sign of a sum or product it must first confirm
    term by term.
    """
    consulted, known = signs.consulted, signs.known
    given = [Ge(gap, 0, evaluate=False) for gap in consulted if gap in known]
    for total, strict in consulted.items():
        if isinstance(total, Sum | Product) and (strict or total not in known):
            *inner, _ = total.limits
            sign, term = Gt if strict else Ge, total.func(total.function, *inner) if inner else total.function
            if follows(sign(term, 0, evaluate=False), *given):
                given.append(sign(total, 0, evaluate=False))
    goals = [
        *(Ge(one, 0, evaluate=False) for one in nonnegative),
        *(Eq(one, 0, evaluate=False) for one in zero),
    ]
    return all(follows(goal, *given) for goal in dict.fromkeys(goals))


def contradicts(nonnegative: Sequence[Expr], zero: Sequence[Expr], signs: Signs) -> bool:
    """Whether exact values break what the kernel accepted. z3 alone may be misled by its stand-ins."""
    given, margin = (
        [at_most(0, gap) for gap in signs.consulted if gap in signs.known],
        Symbol("margin ", positive=True),
    )
    breaches = [at_most(one + margin, 0) for one in (*nonnegative, *zero, *(-one for one in zero))]
    return any(can_hold([*given, breach], signs.ranges, solve=False) for breach in breaches)
