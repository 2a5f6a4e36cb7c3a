"""Checks that the kernel makes on top of its rules. They can only object to a proof, so none is trusted.

The first looks for a conclusion that restates a premise. The other is the second judge: z3 is given each
certificate again. It shares nothing with the normal form, on purpose, and so it splits sums in its own way.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import prod
from typing import Any

from sympy import Eq, Expr, Ge, Gt, Integer, Product, Sum, Symbol, Tuple, floor

from rposat.algebra.kernel.normal_form import NormalForm, Polynomial
from rposat.algebra.kernel.satisfiability import can_hold
from rposat.algebra.kernel.signs import Signs, without_outer_sum
from rposat.algebra.kernel.smt import Quotient, Translation
from rposat.algebra.kernel.solver import TACTICS, ask, follows
from rposat.algebra.kernel.terms import Conditional, Formula, Undecided, at_most, remembered, symbols_in


def refuse_restatement(conclusions: Sequence[Formula], premises: Mapping[Any, str], signs: Signs) -> None:
    """Raise Undecided if a conclusion plainly says what a premise does."""
    polynomial = cache(NormalForm(signs).polynomial)
    for conclusion in conclusions:
        for premise, name in premises.items():
            if _restates(polynomial, conclusion, premise):
                raise Undecided(f"{conclusion} is the premise “{name}”")


def _restates(polynomial: Callable[[Expr], Polynomial], conclusion: Formula, premise: Formula) -> bool:
    """Whether the conclusion is a number times the premise, perhaps with a common factor cancelled."""
    if isinstance(conclusion, Conditional) or isinstance(premise, Conditional):
        return conclusion == premise
    if conclusion.free_symbols.isdisjoint(premise.free_symbols) and premise.free_symbols:
        return False
    ours, theirs = (polynomial(one.gap) for one in (conclusion, premise))
    if not ours or len(ours) != len(theirs):
        return ours == theirs
    common, first = frozenset.intersection(*theirs) if len(theirs) > 1 else frozenset(), next(iter(ours))
    for cancelled in {term - first for term in theirs if term - first <= common}:
        rest = {term - cancelled: weight for term, weight in theirs.items()}
        if rest.keys() == ours.keys() and len({ours[term] / rest[term] for term in ours}) == 1:
            return True
    return False


def confirms(nonnegative: Sequence[Expr], zero: Sequence[Expr], signs: Signs) -> bool:
    """Whether z3 finds the first expressions at least 0, the second 0, and all of them defined.

    It is given the facts whose signs the kernel relied on. The sign of a sum or product it must first confirm
    term by term.
    """
    given = [Ge(gap, 0, evaluate=False) for gap in signs.consulted if signs.knows(gap)]
    for total, strict in signs.consulted.items():
        if isinstance(total, Sum | Product) and (strict or not signs.knows(total)):
            sign, (term, _) = Gt if strict else Ge, without_outer_sum(total)
            if follows(sign(term, 0, evaluate=False), *given, by=_Linear):
                given.append(sign(total, 0, evaluate=False))
    goals = [
        *(Ge(one, 0, evaluate=False) for one in nonnegative if not (one.is_Rational and one.p >= 0)),
        *(Eq(one, 0, evaluate=False) for one in zero if one != 0),
    ]
    return not goals or _all_follow(tuple(dict.fromkeys(goals)), tuple(given))


@remembered
def _all_follow(goals: tuple[Any, ...], given: tuple[Any, ...]) -> bool:
    """Ask z3 about the goals at once, since most of its time goes on starting up, and else one by one."""
    translation = _Linear([*goals, *given])
    facts, claims = translation.asserted(given), " ".join(translation.asserted(goals))
    if ask(translation, [*facts, f"(not (and {claims}))"], TACTICS[:1]).verdict == "unsat":
        return True
    return all(follows(goal, *given, by=_Linear) for goal in goals)


def contradicts(nonnegative: Sequence[Expr], zero: Sequence[Expr], signs: Signs) -> bool:
    """Whether exact values break what the kernel accepted. z3 alone may be misled by its stand-ins."""
    given = [at_most(0, gap) for gap in signs.consulted if signs.knows(gap)]
    margin = Symbol("margin ", positive=True)
    breaches = [at_most(one + margin, 0) for one in (*nonnegative, *zero, *(-one for one in zero))]
    return any(can_hold([*given, breach], signs.ranges, solve=False) for breach in breaches)


class _Linear(Translation):
    """A translation that splits each sum by linearity, and makes a variable of what is left."""

    def total(self, total: Sum | Product) -> Quotient:
        return self.term(_by_linearity(total)) if type(total) is Sum else super().total(total)


# A product of powers that each depend on the index, as a set of (base, exponent).
Monomial = frozenset[tuple[Expr, Expr]]
Combination = dict[Monomial, Expr]
_ONE: Monomial = frozenset()


@remembered
def _by_linearity(total: Sum) -> Expr:
    """Rewrite the sum, with every factor that is free of an index taken out of its sum."""
    *inner, (index, first, last) = total.limits
    if last == first - 1:
        return Integer(0)
    summand = _by_linearity(Sum(total.function, *inner)) if inner else total.function
    return sum(
        (
            weight
            * (_Irreducible(_product(monomial), (index, first, last)) if monomial else last - first + 1)
            for monomial, weight in _spread(summand, index).items()
        ),
        Integer(0),
    )


class _Irreducible(Sum):
    """A sum of one monomial. The translation makes a variable of it."""

    def __new__(cls, function: Expr, limits: tuple[Expr, ...]) -> "_Irreducible":
        return Expr.__new__(cls, function, Tuple(*limits))

    is_commutative = True


def _spread(expression: Expr, index: Symbol) -> Combination:
    if index not in symbols_in(expression):
        return {_ONE: expression}
    if type(expression) is Sum:
        return _spread(_by_linearity(expression), index)
    if expression.is_Add:
        total: Combination = {}
        for term in expression.args:
            for monomial, weight in _spread(term, index).items():
                total[monomial] = total.get(monomial, 0) + weight
        return total
    if expression.is_Mul:
        return _multiplied([_spread(factor, index) for factor in expression.args], index)
    base, power = (
        expression.args if expression.is_Pow and expression.exp.is_Rational else (expression, Integer(1))
    )
    if power >= 1 and (base.is_Add or base.is_Mul or type(base) is Sum):
        rest = [{frozenset({(base, power % 1)}): Integer(1)}] if power % 1 else []
        return _multiplied([_spread(base, index)] * int(floor(power)) + rest, index)
    return {frozenset({(base, power)}): Integer(1)}


def _multiplied(factors: list[Combination], index: Symbol) -> Combination:
    total: Combination = {_ONE: Integer(1)}
    for factor in factors:
        pairs = [(a, b, x * y) for a, x in total.items() for b, y in factor.items()]
        total = {}
        for first, second, weight in pairs:
            powers: Counter[Expr] = Counter(dict(first))
            powers.update(dict(second))
            monomial = frozenset((base, power) for base, power in powers.items() if power)
            # Two roots of one sum make a whole power of it, which spreads again.
            whole = any(power >= 1 and (base.is_Add or base.is_Mul) for base, power in monomial)
            for one, share in (_spread(_product(monomial), index) if whole else {monomial: 1}).items():
                total[one] = total.get(one, 0) + weight * share
    return total


def _product(monomial: Monomial) -> Expr:
    return prod((base**power for base, power in monomial), start=Integer(1))
