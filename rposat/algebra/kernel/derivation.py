"""The rules of inference. A fact counts only in the derivation that assumed or established it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Protocol

from sympy import Abs, Add, Dummy, Expr, IndexedBase, Mul, Product, Sum, Symbol, limit, log, oo, sympify

from rposat.algebra.kernel.building import built, substituted
from rposat.algebra.kernel.instances import instance, require_fit
from rposat.algebra.kernel.normal_form import NormalForm
from rposat.algebra.kernel.numbers import is_delicate, sign_of_number
from rposat.algebra.kernel.premises import can_hold, restates
from rposat.algebra.kernel.second_judge import confirms, contradicts
from rposat.algebra.kernel.signs import Signs, is_whole, without_outer_sum
from rposat.algebra.kernel.terms import (
    Fact,
    Finding,
    Limits,
    Relation,
    Summand,
    Theorem,
    Undecided,
    as_product,
    at_most,
    brief,
    equal,
    listed,
)


class Lemma(Protocol):
    """A proof, as `Derivation.use` needs it."""

    @property
    def id(self) -> str: ...

    def finding(self) -> Finding: ...


@dataclass
class _Record:
    """What a derivation has done, in its cases and inductions too."""

    steps: int = 0
    unconfirmed: list[str] = field(default_factory=list)
    uses: dict[str, None] = field(default_factory=dict)


class Derivation:
    """Named premises, and what follows from them for all values that the symbols' assumptions allow.

    `ranges` maps each index to its last value. A premise or fact that mentions an index holds at every
    value from 1 to that one. Every rule raises `Undecided` unless it can establish its conclusion.
    """

    def __init__(self, ranges: Mapping[Symbol, Expr] | None = None) -> None:
        self.signs = Signs({index: sympify(last, strict=True) for index, last in (ranges or {}).items()})
        self.premises: dict[Fact, str] = {}
        self._facts: set[Fact] = set()
        self._record = _Record()
        self._is_branch = False

    def assume(self, name: str, premise: Relation) -> Fact:
        """The name goes into the answer. A premise that is visibly false would prove anything."""
        self.require_outermost(f"assume “{name}”")
        _require_relation(premise)
        self._require_real(premise.left, premise.right)
        if self.signs.positive(-premise.gap) or (premise.is_equality and self.signs.positive(premise.gap)):
            raise Undecided(f"the premise “{name}” cannot hold")
        fact = self._admit(premise)
        self.premises.setdefault(fact, name)
        self.signs.constrained |= premise.free_symbols
        return fact

    def show(self, goal: Relation, *certificate: Summand) -> Fact:
        """right − left is the sum of the certificate, plus (for ≤) terms that are each visibly ≥ 0."""
        _require_relation(goal)
        self.signs.consulted.clear()
        self._require_real(goal.left, goal.right)
        remainder = goal.gap - Add(*(self._value(summand, goal) for summand in certificate))
        for number, factors in NormalForm(self.signs).numerator(remainder):
            if (
                goal.is_equality
                or sign_of_number(number) < 0
                or not all(map(self.signs.nonnegative, factors))
            ):
                raise Undecided(f"the certificate for {goal} leaves {brief(Mul(number, *factors))} over")
        self._record.steps += 1
        products = [as_product(summand) for summand in certificate]
        weights = [one.weight for one in products if not any(fact.is_equality for fact in one.facts)]
        parts = (weights, [remainder]) if goal.is_equality else ([*weights, remainder], [])
        self._ask_second_judge(goal, *parts)
        return self._admit(goal)

    def by_squares(self, goal: Relation, *certificate: Summand) -> Fact:
        """left ≤ right, from right ≥ 0 and a certificate for left² ≤ right²."""
        self.signs.consulted.clear()
        self._require_real(goal.left, goal.right)
        if goal.is_equality or not self.signs.nonnegative(goal.right):
            raise Undecided(f"squaring may not preserve {goal}")
        self._ask_second_judge(goal, [goal.right], [])
        self.show(at_most(goal.left**2, goal.right**2), *certificate)
        return self._admit(goal)

    def absolute(self, x: Expr) -> tuple[Fact, Fact]:
        """x ≤ |x| and −x ≤ |x|."""
        size = self._size(x)
        return self._admit(at_most(x, size)), self._admit(at_most(-x, size))

    def absolute_at_most(
        self, x: Expr, bound: Expr, *, above: Sequence[Summand], below: Sequence[Summand]
    ) -> Fact:
        """|x| ≤ bound, from certificates for x ≤ bound and for −x ≤ bound."""
        self.show(at_most(x, bound), *above)
        self.show(at_most(-x, bound), *below)
        return self._admit(at_most(self._size(x), bound))

    def log_tangent(self, x: Expr) -> Fact:
        """ln x ≤ x − 1, for x > 0."""
        if not self.signs.positive(x):
            raise Undecided(f"{brief(x)} may not be positive")
        return self._admit(at_most(built(log, [sympify(x, strict=True)]), x - 1))

    def summed(self, fact: Fact, limits: Limits) -> Fact:
        """The fact, added up over an index."""
        self.require_own(fact)
        return self._admit(Relation(Sum(fact.left, limits), Sum(fact.right, limits), fact.is_equality))

    def telescoped(self, potential: Expr, limits: Limits) -> Fact:
        """Σ_{i=1}^{N} (F(i) − F(i−1)) = F(N) − F(0)."""
        index, _, last = limits
        if any(index in total.variables for total in potential.atoms(Sum, Product)):
            raise Undecided(f"a sum in {brief(potential)} would capture {index}")
        before, start, end = (substituted(potential, {index: value}) for value in (index - 1, 0, last))
        return self._admit(equal(Sum(potential - before, limits), end - start))

    def cauchy_schwarz(self, first: Expr, second: Expr, limits: Limits) -> Fact:
        """(Σ ab)² ≤ Σ a² · Σ b²."""
        self._require_real(Sum(first, limits), Sum(second, limits))
        product = Sum(first**2, limits) * Sum(second**2, limits)
        return self._admit(at_most(Sum(first * second, limits) ** 2, product))

    def at(self, fact: Fact, index: Symbol, value: Expr) -> Fact:
        """The fact at the first or the last value of an index."""
        self.require_own(fact)
        if index not in self.signs.ranges or value not in (1, self.signs.ranges[index]):
            raise Undecided(f"{value} is not an end of the range of {index}")
        left, right = (substituted(side, {index: value}) for side in (fact.left, fact.right))
        return self._admit(Relation(left, right, fact.is_equality))

    def within_range(self, index: Symbol) -> Fact:
        """index ≤ its last value."""
        if index not in self.signs.ranges:
            raise Undecided(f"{index} has no range")
        return self._admit(at_most(index, self.signs.ranges[index]))

    def last_term(self, total: Sum | Product) -> Fact:
        """A sum or product up to m ≥ 1 is the one up to m − 1, with its last term added or multiplied."""
        if not isinstance(total, Sum | Product):
            raise Undecided(f"{brief(total)} is not a Sum or a Product")
        self._require_real(total)
        body, (index, _, last) = without_outer_sum(total)
        if not self.signs.nonnegative(last - 1):
            raise Undecided(f"{brief(total)} may have no terms")
        before, term = total.func(body, (index, 1, last - 1)), substituted(body, {index: last})
        return self._admit(equal(total, before + term if isinstance(total, Sum) else before * term))

    def by_cases(self, goal: Relation, split: Relation, if_so: "Branch", if_not: "Branch") -> Fact:
        """The goal, shown once where left ≤ right of `split`, and once where right ≤ left.

        Each function gets a derivation for its case and the case as a fact, and returns the goal.
        Between whole numbers, the second case is right + 1 ≤ left.
        """
        if split.is_equality:
            raise Undecided(f"cases split on an inequality, not on {split}")
        step = int(is_whole(split.gap))
        for case, argument in ((split, if_so), (at_most(split.right + step, split.left), if_not)):
            self._in_branch(case, argument, goal)
        return self._admit(goal)

    def by_induction(self, goal: Relation, index: Symbol, first: Fact, step: "Branch") -> Fact:
        """The goal at every value of the index, from the fact `first` at 1 and a step to index + 1.

        `step` gets a derivation and the goal as a fact, and returns the goal at index + 1.
        """
        if index not in self.signs.ranges:
            self.signs.require_range((index, 1, 1))
        at_one, at_next = (instance(self.signs, goal, {index: value}) for value in (1, index + 1))
        self.discharge(at_one, first)
        self._in_branch(goal, step, at_next, fixed=index)
        return self._admit(goal)

    def use(self, lemma: Lemma, values: Mapping[Any, Any] | None = None, *given: Summand) -> tuple[Fact, ...]:
        """The conclusions of a proved lemma, with `values` put for its symbols.

        An IndexedBase takes a Lambda of its indices. The lemma's ranges must be this derivation's, once the
        values are in. Each of its premises is met as by `discharge`.
        """
        found, values = lemma.finding(), dict(values or {})
        if found.theorem is None:
            raise Undecided(f"it uses {lemma.id}, which is {found.outcome}")
        ranges = found.theorem.ranges
        # What stands for a symbol of the lemma must be the same at each of the lemma's indices.
        for symbol, value in values.items():
            if not isinstance(symbol, Symbol | IndexedBase):
                raise Undecided(f"only a symbol or an IndexedBase takes a value, not {symbol}")
            if moving := sympify(value, strict=True).free_symbols & ranges.keys():
                raise Undecided(f"the value of {symbol} depends on {moving.pop()}, an index of {lemma.id}")
            if any(symbol in last.free_symbols for last in ranges.values()):
                require_fit(self.signs, symbol, sympify(value))
        for index, last in ranges.items():
            if index in values or self.signs.ranges.get(index) != substituted(last, values):
                raise Undecided(f"{lemma.id} needs {index} to range from 1 to {substituted(last, values)}")
        for premise, name in found.theorem.premises.items():
            try:
                self.discharge(instance(self.signs, premise, values), *given)
            except Undecided as reason:
                raise Undecided(f"the premise “{name}” of {lemma.id} is not met: {reason}") from None
        self._record.uses |= dict.fromkeys([*found.uses, lemma.id])
        self._record.unconfirmed += found.unconfirmed
        return tuple(self._admit(instance(self.signs, one, values)) for one in found.theorem.conclusions)

    def discharge(self, goal: Relation, *given: Summand) -> Fact:
        """The goal, if it is a fact already, or needs as its certificate no more than one of `given`."""
        if (fact := Fact(goal.left, goal.right, goal.is_equality)) in self._facts:
            return fact
        for summand in given:
            with suppress(Undecided):
                return self.show(goal, summand)
        return self.show(goal)

    def limit(self, expression: Expr, variable: Symbol) -> Expr:
        """The finite limit as the variable grows and all else is fixed, taken term by term."""
        self._require_real(expression)
        if not variable.is_positive or variable in self.signs.ranges:
            raise Undecided(f"{variable} is not a positive symbol that is free to grow")
        real_variable = Dummy(positive=True)
        total = sympify(0)
        for term in NormalForm(self.signs).terms(expression):
            fixed, moving = term.as_independent(variable, as_Add=False)
            alone = moving.free_symbols <= {variable} and not (
                moving.has(Sum, Product) or is_delicate(moving)
            )
            value = limit(moving.subs(variable, real_variable), real_variable, oo) if alone else oo
            if not (value.is_Rational or (value.is_number and value.is_real)):
                raise Undecided(f"{brief(term)} has no known finite limit in {variable}")
            total += fixed * value
        return total

    def proved(self, *conclusions: Fact, method: str = "") -> Finding:
        """The answer, with every premise named."""
        if not conclusions:
            raise Undecided("nothing was concluded")
        for conclusion in conclusions:
            self.require_own(conclusion)
            for premise, name in self.premises.items():
                if restates(self.signs, conclusion, premise):
                    raise Undecided(f"{conclusion} is the premise “{name}”")
        if all(one.left == one.right and one.left.is_Atom for one in conclusions):
            raise Undecided(f"{conclusions[0]} says nothing: sympy simplified it, and may have cancelled a 0")
        self.require_outermost("conclude")
        if not can_hold(list(self.premises), self.signs.ranges):  # such premises would prove anything
            names = "; ".join(dict.fromkeys(self.premises.values()))
            raise Undecided(f"no values were found that meet all the premises: {names}")
        kind = "An identity" if all(fact.is_equality for fact in conclusions) else "A certificate"
        record, theorem = self._record, Theorem(dict(self.signs.ranges), dict(self.premises), conclusions)
        steps = f"{record.steps} step{'' if record.steps == 1 else 's'}"
        given = listed("Given", self.premises.values()) + listed("It uses", record.uses)
        detail = f"{method or kind}, checked in {steps}.{given}"
        return Finding(
            "proved", detail, None, theorem, record.steps, tuple(record.unconfirmed), tuple(record.uses)
        )

    def require_own(self, fact: Fact) -> None:
        if fact not in self._facts:
            raise Undecided(f"{fact} was not established in this derivation")

    def require_outermost(self, action: str) -> None:
        if self._is_branch:
            raise Undecided(f"a case or a step of an induction cannot {action}")

    def _in_branch(
        self, hypothesis: Relation, argument: "Branch", goal: Relation, fixed: Symbol | None = None
    ) -> None:
        """The hypothesis is about one value of each index in it, so no rule may range over those."""
        self._require_real(hypothesis.left, hypothesis.right)
        branch, held = copy(self), hypothesis.free_symbols | ({fixed} if fixed else set())
        branch.signs = Signs({index: last for index, last in self.signs.ranges.items() if index not in held})
        branch.signs.known, branch.signs.constrained = dict(self.signs.known), self.signs.constrained | held
        branch._facts, branch._is_branch = set(self._facts), True
        if not isinstance(shown := argument(branch, branch._admit(hypothesis)), Fact):
            raise Undecided(f"the function for {hypothesis} must return the fact {goal}")
        branch.discharge(goal, shown)

    def _size(self, x: Expr) -> Expr:
        x = sympify(x, strict=True)
        self._require_real(x)
        if not is_delicate(x):
            return built(Abs, [x])
        return x if self.signs.nonnegative(x) else -x if self.signs.nonnegative(-x) else built(Abs, [x])

    def _ask_second_judge(self, goal: Relation, nonnegative: Sequence[Expr], zero: Sequence[Expr]) -> None:
        if not confirms(nonnegative, zero, self.signs):
            if contradicts(nonnegative, zero, self.signs):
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
            if not self.signs.nonnegative(product.weight):
                raise Undecided(f"the weight {brief(product.weight)} may be negative")
        return Mul(product.weight, *(fact.gap for fact in product.facts))

    def _admit(self, relation: Relation) -> Fact:
        fact = Fact(relation.left, relation.right, relation.is_equality)
        if fact not in self._facts:
            self._require_real(fact.left, fact.right)
            self._facts.add(fact)
            self.signs.known[fact.gap] = None
        return fact

    def _require_real(self, *expressions: Expr) -> None:
        for expression in expressions:
            self.signs.require_real(expression)


def _require_relation(relation: object) -> None:
    if not isinstance(relation, Relation):
        raise Undecided(
            f"{relation} must be written with the kernel's at_most(left, right) or equal(left, right)"
        )


Branch = Callable[[Derivation, Fact], Fact]
