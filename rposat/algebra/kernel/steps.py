"""The rules of algebra. A fact counts only in the derivation that assumed or established it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sympy import Abs, Add, Dummy, Expr, Mul, Product, Sum, Symbol, limit, log, oo, sympify

from rposat.algebra import safeguards
from rposat.algebra.kernel.normal_form import NormalForm
from rposat.algebra.kernel.numbers import is_delicate, sign_of_number
from rposat.algebra.kernel.signs import (
    Signs,
    built,
    replaced,
    require_known_kinds,
    substituted,
    without_outer_sum,
)
from rposat.algebra.kernel.terms import (
    Conditional,
    Fact,
    Formula,
    LeftOver,
    Limits,
    Line,
    Relation,
    Summand,
    Undecided,
    as_known,
    as_product,
    at_most,
    equal,
)
from rposat.algebra.printing import brief, not_a_fact

SUPPOSED = "supposed"


@dataclass
class _Record:
    """What a derivation has done, in its cases and inductions too."""

    steps: int = 0
    unconfirmed: list[str] = field(default_factory=list)
    uses: dict[str, None] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)


class Steps:
    """The facts so far, and the rules that need no hypothesis of their own. `Derivation` adds the others."""

    def __init__(self, ranges: Mapping[Symbol, Expr] | None = None) -> None:
        self._signs = Signs({index: sympify(last, strict=True) for index, last in (ranges or {}).items()})
        # Each fact, with the ranges over which it is known to hold.
        self._facts: dict[Fact | Conditional, Mapping[Symbol, Expr]] = {}
        self._record, self._depth = _Record(), 0

    def show(self, goal: Relation, *certificate: Summand) -> Fact:
        """right − left is the sum of the certificate, plus (for ≤) terms that are each visibly ≥ 0."""
        require_relation(goal)
        self._signs.consulted.clear()
        self._require_real(goal.left, goal.right)
        remainder = goal.gap - Add(*(self._value(summand, goal) for summand in certificate))
        for number, factors in NormalForm(self._signs).numerator(remainder):
            if (
                goal.is_equality
                or sign_of_number(number) < 0
                or not all(map(self._signs.nonnegative, factors))
            ):
                failure = LeftOver(f"the certificate for {goal} leaves {brief(Mul(number, *factors))} over")
                vars(failure).update(
                    goal=goal, certificate=certificate, remainder=remainder, signs=self._signs
                )
                raise failure
        self._record.steps += 1
        products = [as_product(summand) for summand in certificate]
        weights = [one.weight for one in products if not any(fact.is_equality for fact in one.facts)]
        parts = (weights, [remainder]) if goal.is_equality else ([*weights, remainder], [])
        self._ask_second_judge(goal, *parts)
        return self._admit(goal, ("show", remainder), "by" if certificate else "by expanding", *certificate)

    def by_squares(self, goal: Relation, *certificate: Summand) -> Fact:
        """left ≤ right, from right ≥ 0 and a certificate for left² ≤ right²."""
        self._signs.consulted.clear()
        self._require_real(goal.left, goal.right)
        if goal.is_equality or not self._signs.nonnegative(goal.right):
            raise Undecided(f"squaring may not preserve {goal}")
        self._ask_second_judge(goal, [goal.right], [])
        squared = self.show(at_most(goal.left**2, goal.right**2), *certificate)
        return self._admit(goal, ("by_squares",), "by roots of", squared)

    def absolute(self, x: Expr) -> tuple[Fact, Fact]:
        """x ≤ |x| and −x ≤ |x|."""
        size = self._size(x)
        above, below = (self._admit(at_most(one, size), ("absolute", x), "as ±x ≤ |x|") for one in (x, -x))
        return above, below

    def absolute_at_most(
        self, x: Expr, bound: Expr, *, above: Sequence[Summand], below: Sequence[Summand]
    ) -> Fact:
        """|x| ≤ bound, from certificates for x ≤ bound and for −x ≤ bound."""
        sides = self.show(at_most(x, bound), *above), self.show(at_most(-x, bound), *below)
        return self._admit(at_most(self._size(x), bound), ("absolute_at_most",), "by each of", *sides)

    def log_tangent(self, x: Expr) -> Fact:
        """ln x ≤ x − 1, for x > 0."""
        if not self._signs.positive(x):
            raise Undecided(f"{brief(x)} may not be positive")
        tangent = at_most(built(log, [sympify(x, strict=True)]), x - 1)
        return self._admit(tangent, ("log_tangent", x), "as ln x ≤ x − 1")

    def log_parabola(self, x: Expr, least: Expr) -> Fact:
        """ln x ≥ (x − 1) − (x − 1)²/(2·least), once 0 < least ≤ min(x, 1) is met as by `discharge`."""
        x, least = sympify(x, strict=True), sympify(least, strict=True)
        self.discharge(at_most(least, x))
        self.discharge(at_most(least, 1))
        if not self._signs.positive(least):
            raise Undecided(f"{brief(least)} may not be positive")
        parabola = at_most(x - 1 - (x - 1) ** 2 / (2 * least), built(log, [x]))
        rule = "as ln x ≥ x − 1 − (x − 1)²/(2m) for m ≤ min(x, 1)"
        return self._admit(parabola, ("log_parabola", x, least), rule)

    def summed(self, fact: Fact, limits: Limits) -> Fact:
        """The fact, added up over an index."""
        self.require_own(fact)
        require_relation(fact)
        return self._admit(
            fact.mapped(lambda side: Sum(side, limits)), ("summed", limits), "by summing", fact
        )

    def telescoped(self, potential: Expr, limits: Limits) -> Fact:
        """Σ_{i=1}^{N} (F(i) − F(i−1)) = F(N) − F(0)."""
        index, _, last = limits
        if any(index in total.variables for total in potential.atoms(Sum, Product)):
            raise Undecided(f"a sum in {brief(potential)} would capture {index}")
        before, start, end = (substituted(potential, {index: value}) for value in (index - 1, 0, last))
        total = equal(Sum(potential - before, limits), end - start)
        return self._admit(total, ("telescoped", potential, limits), "by telescoping")

    def cauchy_schwarz(self, first: Expr, second: Expr, limits: Limits) -> Fact:
        """(Σ ab)² ≤ Σ a² · Σ b²."""
        self._require_real(Sum(first, limits), Sum(second, limits))
        product = Sum(first**2, limits) * Sum(second**2, limits)
        bound = at_most(Sum(first * second, limits) ** 2, product)
        return self._admit(bound, ("cauchy_schwarz", first, second, limits), "by Cauchy–Schwarz")

    def within_range(self, index: Symbol) -> Fact:
        """index ≤ its last value."""
        if index not in self._signs.ranges:
            raise Undecided(f"{index} has no range")
        return self._admit(at_most(index, self._signs.ranges[index]), ("within_range",), "by its range")

    def last_term(self, total: Sum | Product) -> Fact:
        """A sum or product up to m ≥ 1 is the one up to m − 1, with its last term added or multiplied."""
        if not isinstance(total, Sum | Product):
            raise Undecided(f"{brief(total)} is not a Sum or a Product")
        self._require_real(total)
        body, (index, _, last) = without_outer_sum(total)
        if not self._signs.nonnegative(last - 1):
            raise Undecided(f"{brief(total)} may have no terms")
        before, term = total.func(body, (index, 1, last - 1)), substituted(body, {index: last})
        split = before + term if isinstance(total, Sum) else before * term
        return self._admit(equal(total, split), ("last_term",), "by taking out the last term")

    def one_term(self, total: Sum) -> Fact:
        """A sum of non-negative terms over an index's whole range is at least each of them."""
        term, (index, _, last) = self._outer_sum(total)
        if self._signs.ranges.get(index) != last or not self._signs.nonnegative(term):
            raise Undecided(f"{brief(term)} may be negative, or the sum leaves out values of {index}")
        return self._admit(at_most(term, total), ("one_term",), "as no term is negative")

    def reordered(self, total: Sum, *indices: Symbol) -> Fact:
        """A nested sum is the same over these indices, from the inside out."""
        self._outer_sum(total)
        limits = {one[0]: one for one in total.limits}
        if len(limits) != len(total.limits) or sorted(map(str, indices)) != sorted(map(str, limits)):
            raise Undecided(f"{indices} are not the indices of {brief(total)}, each once")
        if {*indices} != {*limits} or any(one[2].free_symbols & limits.keys() for one in total.limits):
            raise Undecided(f"the sums in {brief(total)} cannot be put in that order")
        turned = Sum(total.function, *(limits[index] for index in indices))
        return self._admit(equal(total, turned), ("reordered", len(indices)), "by reordering")

    def renamed(self, total: Sum, index: Symbol) -> Fact:
        """A sum is the same with another name for its index."""
        term, (old, first, last) = self._outer_sum(total)
        if index in total.free_symbols:
            raise Undecided(f"{brief(total)} already depends on {index}")
        same = Sum(substituted(term, {old: index}), (index, first, last))
        return self._admit(equal(total, same), ("renamed", index), "by renaming the index")

    def rewritten(self, expression: Expr, *equalities: Fact) -> Fact:
        """The expression equals itself with the right side of each equality wherever its left side stands."""
        for one in equalities:
            self.require_own(one)
            if not (isinstance(one, Fact) and one.is_equality):
                raise Undecided(f"{one} is not an equality")
        self._require_real(expression)  # so the equalities hold at every value of each sum's index
        same = replaced(expression, {one.left: one.right for one in equalities})
        return self._admit(equal(expression, same), ("rewritten",), "by putting in each of", *equalities)

    def squeezed(self, goal: Relation, *given: Summand) -> Fact:
        """left = right, once left ≤ right and right ≤ left are each met as by `discharge`."""
        require_relation(goal)
        sides = [self.discharge(at_most(*pair), *given) for pair in (goal.sides, goal.sides[::-1])]
        return self._admit(equal(goal.left, goal.right), ("squeezed",), "by each of", *sides)

    def discharge(self, goal: Formula, *given: Summand) -> Any:
        """The goal, if it is a fact already, or needs as its certificate no more than one of `given`."""
        if (fact := as_known(goal)) in self._facts:
            return fact
        if isinstance(goal, Conditional):
            raise Undecided(f"“{goal}” is not a fact")
        for summand in given:
            with suppress(Undecided):
                return self.show(goal, summand)
        try:
            return self.show(goal)
        except LeftOver:
            if goal.is_equality or not self._signs.nonnegative(goal.gap):
                raise
        return self.show(goal, goal.gap)  # its sign is visible only as a whole, as that of k − 1 is

    def limit(self, expression: Expr, variable: Symbol) -> Expr:
        """The finite limit as the variable grows and all else is fixed, taken term by term."""
        self._require_real(expression)
        if not variable.is_positive or variable in self._signs.ranges:
            raise Undecided(f"{variable} is not a positive symbol that is free to grow")
        real_variable = Dummy(positive=True)
        total = sympify(0)
        for term in NormalForm(self._signs).terms(expression):
            fixed, moving = term.as_independent(variable, as_Add=False)
            alone = moving.free_symbols <= {variable} and not (
                moving.has(Sum, Product) or is_delicate(moving)
            )
            value = limit(moving.subs(variable, real_variable), real_variable, oo) if alone else oo
            if not (value.is_Rational or (value.is_number and value.is_real)):
                raise Undecided(f"{brief(term)} has no known finite limit in {variable}")
            total += fixed * value
        return total

    def require_own(self, fact: Fact | Conditional) -> None:
        if isinstance(fact, tuple | list) or fact not in self._facts:
            raise Undecided(not_a_fact(fact))

    def _outer_sum(self, total: Sum) -> tuple[Expr, Limits]:
        if not isinstance(total, Sum):
            raise Undecided(f"{brief(total)} is not a Sum")
        self._require_real(total)
        return without_outer_sum(total)

    def _size(self, x: Expr) -> Expr:
        x = sympify(x, strict=True)
        self._require_real(x)
        if not is_delicate(x):
            return built(Abs, [x])
        return x if self._signs.nonnegative(x) else -x if self._signs.nonnegative(-x) else built(Abs, [x])

    def _ask_second_judge(self, goal: Relation, nonnegative: Sequence[Expr], zero: Sequence[Expr]) -> None:
        if not safeguards.confirms(nonnegative, zero, self._signs):
            if safeguards.contradicts(nonnegative, zero, self._signs):
                raise Undecided(f"exact values break the certificate for {goal}")
            self._record.unconfirmed.append(str(goal))

    def _value(self, summand: Summand, goal: Relation) -> Expr:
        product = as_product(summand)
        self._require_real(product.weight)
        for fact in product.facts:
            self.require_own(fact)
            self._require_real(fact.left, fact.right)  # so that z3 is told why it is defined
        if not any(fact.is_equality for fact in product.facts):
            if goal.is_equality:
                raise Undecided(f"only equalities can certify {goal}")
            if not self._signs.nonnegative(product.weight):
                raise Undecided(f"the weight {brief(product.weight)} may be negative")
        return Mul(product.weight, *(fact.gap for fact in product.facts))

    def _admit(
        self, formula: Formula, how: tuple[Any, ...], rule: str, *reasons: Summand | Conditional
    ) -> Any:
        fact = as_known(formula)
        if fact not in self._facts or rule == SUPPOSED:
            self._record.lines.append(Line(fact, rule, reasons, self._depth, how))
        if fact not in self._facts:
            require_known_kinds(*fact.sides)
            # The conclusion of a conditional need only be defined where it is applied.
            self._require_real(*(fact.condition if isinstance(fact, Conditional) else fact).sides)
            self._facts[fact] = self._signs.ranges
            if isinstance(fact, Fact):
                self._signs.learn(fact.gap)
        return fact

    def _require_real(self, *expressions: Expr) -> None:
        for expression in expressions:
            self._signs.require_real(expression)


def require_relation(relation: object) -> None:
    if not isinstance(relation, Relation):
        raise Undecided(
            f"{relation} must be written with the kernel's at_most(left, right) or equal(left, right)"
        )
