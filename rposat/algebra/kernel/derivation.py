"""The rules of logic: premises, instances, cases, induction and lemmas."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import lru_cache
from types import MappingProxyType
from typing import Any, Protocol, Self

from sympy import Expr, IndexedBase, Symbol, sympify

from rposat.algebra import safeguards
from rposat.algebra.kernel.satisfiability import require_consistent
from rposat.algebra.kernel.signs import Signs, is_whole, substituted
from rposat.algebra.kernel.steps import SUPPOSED, Steps, require_relation
from rposat.algebra.kernel.terms import (
    Conditional,
    Fact,
    Finding,
    Formula,
    Line,
    Relation,
    Sealed,
    Summand,
    Theorem,
    Undecided,
    _issue,
    at_most,
    parts_of,
    require_genuine,
)
from rposat.algebra.kernel.values import instance, put_in, require_fit
from rposat.algebra.printing import listed

# It gets a derivation and a hypothesis, and returns the fact that it was asked for.
Branch = Callable[[Any, Fact], Fact]


class Lemma(Protocol):
    """A proof, as `Derivation.use` needs it."""

    @property
    def id(self) -> str: ...

    def finding(self) -> Finding: ...


class Derivation(Steps, Sealed):
    """Named premises, and what follows from them for all values that the symbols' assumptions allow.

    `ranges` maps each index to its last value. A premise or fact that mentions an index holds at every
    value from 1 to that one. Every rule raises `Undecided` unless it can establish its conclusion.
    """

    def __init__(self, ranges: Mapping[Symbol, Expr] | None = None) -> None:
        super().__init__(ranges)
        self._premises: dict[Fact | Conditional, str] = {}

    @property
    def premises(self) -> Mapping[Fact | Conditional, str]:
        """What was assumed so far, each with its name. It is read-only, so that none can be hidden."""
        return MappingProxyType(self._premises)

    def assume(self, name: str, premise: Formula) -> Any:
        """Take a premise as a fact, unless it is visibly false. Its name goes into the answer."""
        self.require_outermost(f"assume “{name}”")
        if not isinstance(premise, Conditional):
            require_relation(premise)
            self._require_real(*premise.sides)
            if self._signs.positive(-premise.gap) or (
                premise.is_equality and self._signs.positive(premise.gap)
            ):
                raise Undecided(f"the premise “{name}” cannot hold")
        fact = self._admit(premise, ("assume",), f"given: {name}")
        self._premises.setdefault(fact, name)
        self._signs.constrained |= premise.free_symbols
        return fact

    def at(self, fact: Fact | Conditional, index: Symbol | Mapping[Symbol, Expr], value: Expr = None) -> Any:
        """The fact at a value of an index, or at a dict of values. Each must be visibly within its range."""
        self.require_own(fact)
        given = index if isinstance(index, Mapping) else {index: value}
        values, ranges = {one: sympify(x, strict=True) for one, x in given.items()}, self._facts[fact]
        for one, x in values.items():
            self._require_real(x)
            for other in sorted(x.free_symbols & self._signs.ranges.keys(), key=str):
                self.within_range(other)
            inside = one in ranges and is_whole(x) and self._signs.positive(x)
            if not (inside and (x == 1 or self._signs.nonnegative(ranges[one] - x))):
                raise Undecided(f"{x} is not known to be within the range of {one}")
        return self._admit(put_in(fact, values), ("at", values), "as a case of", fact)

    def apply(self, conditional: Conditional, *given: Summand) -> Fact:
        """Its conclusion, once its condition is met as by `discharge`."""
        self.require_own(conditional)
        if not isinstance(conditional, Conditional):
            raise Undecided(f"{conditional} has no condition")
        met = self.discharge(conditional.condition, *given)
        return self._admit(conditional.conclusion, ("apply",), "by each of", conditional, met)

    def supposing(self, goal: Conditional, argument: Branch) -> Conditional:
        """The conditional. The function gets a derivation and the condition, and returns the conclusion."""
        case = self._in_case(goal.condition, argument, goal.conclusion)
        return self._admit(goal, ("supposing", case), "by the argument above")

    def by_cases(self, goal: Relation, split: Relation, if_so: Branch, if_not: Branch) -> Fact:
        """The goal, shown once where left ≤ right of `split`, and once where right ≤ left.

        Each function gets a derivation for its case and the case as a fact, and returns the goal.
        Between whole numbers, the second case is right + 1 ≤ left.
        """
        if split.is_equality:
            raise Undecided(f"cases split on an inequality, not on {split}")
        step = int(is_whole(split.gap))
        first = self._in_case(split, if_so, goal)
        second = self._in_case(at_most(split.right + step, split.left), if_not, goal)
        return self._admit(goal, ("by_cases", split, step, first, second), "by the two cases above")

    def by_induction(
        self, goal: Relation, index: Symbol, first: Fact, step: Branch, *, up_to: Symbol | None = None
    ) -> Fact:
        """The goal at every value of the index, from the fact `first` at 1 and a step to index + 1.

        `step` gets a derivation and the goal as a fact, and returns the goal at index + 1.
        With `up_to`, a second index of the same range, the induction is strong: in the step the index runs
        from 1 to `up_to`, and the function returns the goal at `up_to` + 1.
        """
        require_relation(goal)
        ranges, so_far = dict(self._signs.ranges), index if up_to is None else up_to
        if index not in ranges:
            self._signs.require_range((index, 1, 1))
        if up_to is not None:
            if up_to in {index, *goal.free_symbols} or ranges.get(up_to, 0) != ranges.get(index):
                raise Undecided(
                    f"{up_to} must be another index with the range of {index}, and not in the goal"
                )
            ranges[index] = up_to
        self._require_real(*goal.sides)
        at_one, at_next = (instance(self._signs, goal, {index: value}) for value in (1, so_far + 1))
        self.discharge(at_one, first)
        last = ranges.pop(so_far, None)
        branch = self._branch(ranges, goal.free_symbols | {so_far})
        if last is not None:
            branch._admit(at_most(so_far + 1, last), ("suppose",), "in the step of an induction")
        how = "by_induction", index, so_far, at_one, at_next, branch._settle(goal, step, at_next)
        return self._admit(goal, how, f"by induction on {so_far}, starting from", first)

    def use(self, lemma: Lemma, values: Mapping[Any, Any] | None = None, *given: Summand) -> tuple[Any, ...]:
        """The conclusions of a proved lemma, with `values` put for its symbols.

        An IndexedBase takes a Lambda of its indices. Once the values are in, the lemma's ranges must be this
        derivation's, or shorter for an index that no conclusion has. Each premise is met as by `discharge`.
        """
        found, values = lemma.finding(), dict(values or {})
        require_genuine(found)
        if found.theorem is None:
            raise Undecided(f"it uses {lemma.id}, which is {found.outcome}")
        ranges, conclusions = found.theorem.ranges, found.theorem.conclusions
        # What stands for a symbol of the lemma must be the same at each of the lemma's indices.
        for symbol, value in values.items():
            if not isinstance(symbol, Symbol | IndexedBase):
                raise Undecided(f"only a symbol or an IndexedBase takes a value, not {symbol}")
            if moving := sympify(value, strict=True).free_symbols & ranges.keys():
                raise Undecided(f"the value of {symbol} depends on {moving.pop()}, an index of {lemma.id}")
            if any(symbol in last.free_symbols for last in ranges.values()):
                require_fit(self._signs, symbol, sympify(value))
        for index, last in ranges.items():
            needed = substituted(last, values)
            if index in values or index not in self._signs.ranges:
                raise Undecided(f"{lemma.id} needs {index} to range from 1 to {needed}")
            if needed != self._signs.ranges[index]:
                if any(index in one.free_symbols for one in conclusions):
                    raise Undecided(f"{lemma.id} needs {index} to range from 1 to {needed}")
                self._signs.require_range((index, 1, needed))
        met = []
        for premise, name in found.theorem.premises.items():
            try:
                met.append(self.discharge(instance(self._signs, premise, values), *given))
            except Undecided as reason:
                raise Undecided(f"the premise “{name}” of {lemma.id} is not met: {reason}") from None
        self._record.uses |= dict.fromkeys([*found.uses, lemma.id])
        self._record.unconfirmed += found.unconfirmed
        rule = f"by the lemma {lemma.id}"
        return tuple(
            self._admit(instance(self._signs, one, values), ("use", lemma, values, met, place), rule)
            for place, one in enumerate(conclusions)
        )

    def proved(
        self, *conclusions: Fact | Conditional, method: str = "", example: Mapping[Any, Any] | None = None
    ) -> Finding:
        """Return the answer "proved", with every premise named.

        Premises that cannot hold together would prove anything. So `example` gives values that meet them,
        with a Lambda or one number for an IndexedBase, and each size at 2 or more unless a premise says that
        it is 1. Without such an example, the kernel looks for one.
        """
        if not conclusions:
            raise Undecided("nothing was concluded")
        for conclusion in conclusions:
            self.require_own(conclusion)
        safeguards.refuse_restatement(conclusions, self.premises, self._signs)
        relations = [parts_of(one)[1] for one in conclusions]
        if all(one.left == one.right and one.left.is_Atom for one in relations):
            raise Undecided(f"{conclusions[0]} says nothing: sympy simplified it, and may have cancelled a 0")
        self.require_outermost("conclude")
        self.require_clear_names(*(side for one in conclusions for side in one.sides))
        require_consistent(self.premises, self._signs.ranges, example)
        kind = "An identity" if all(fact.is_equality for fact in relations) else "A certificate"
        record = self._record
        ranges, premises = MappingProxyType(dict(self._signs.ranges)), MappingProxyType(dict(self.premises))
        steps = f"{record.steps} step{'' if record.steps == 1 else 's'}"
        given = listed("Given", self.premises.values()) + listed("It uses", record.uses)
        detail = f"{method or kind}, checked in {steps}.{given}"
        return _issue(
            "proved",
            detail,
            theorem=Theorem(ranges, premises, conclusions, tuple(record.lines)),
            steps=record.steps,
            unconfirmed=tuple(record.unconfirmed),
            uses=tuple(record.uses),
        )

    def require_clear_names(self, *sides: Expr) -> None:
        """Refuse if a name means two things among these sides, the premises and the ranges."""
        given = [side for one in self.premises for side in one.sides]
        require_distinct_names([*sides, *given, *self._signs.ranges, *self._signs.ranges.values()])

    def require_outermost(self, action: str) -> None:
        if self._depth:
            raise Undecided(f"a case or a step of an induction cannot {action}")

    def _in_case(self, case: Relation, argument: Branch, goal: Relation) -> list[Line]:
        """Show the goal in one case. That fixes each index in the case, so no rule may range over those."""
        self._require_real(*case.sides)
        held, ranges = case.free_symbols, self._signs.ranges
        for index in ranges:
            if index in held:
                self.within_range(index)
        free = {index: last for index, last in ranges.items() if index not in held}
        return self._branch(free, held)._settle(case, argument, goal)

    def _branch(self, ranges: Mapping[Symbol, Expr], constrained: frozenset[Symbol]) -> Self:
        branch = copy(self)
        branch._signs = Signs(ranges)
        branch._signs.known = dict(self._signs.known)
        branch._signs.constrained = self._signs.constrained | constrained
        branch._facts, branch._depth = dict(self._facts), self._depth + 1
        return branch

    def _settle(self, hypothesis: Relation, argument: Branch, goal: Relation) -> list[Line]:
        """Show the goal from the hypothesis, and return the lines that this took."""
        start = len(self._record.lines)
        if not isinstance(shown := argument(self, self._admit(hypothesis, ("suppose",), SUPPOSED)), Fact):
            raise Undecided(f"the function for {hypothesis} must return the fact {goal}")
        self.discharge(goal, shown)
        return [line for line in self._record.lines[start:] if line.depth == self._depth]


def require_distinct_names(expressions: Iterable[Expr]) -> None:
    """Refuse two symbols, or two arrays, with one name. A reader takes them for one, and sympy does not."""
    seen: dict[tuple[type, str], Expr] = {}
    for expression in expressions:
        for one in _names(expression):
            if seen.setdefault((type(one), str(one)), one) != one:
                raise Undecided(f"{one} is declared twice, with different assumptions. Declare it once")


@lru_cache(maxsize=4096)  # the links of a chain share their premises
def _names(part: Expr) -> frozenset[Expr]:
    if isinstance(part, Symbol | IndexedBase):
        return frozenset(() if part.is_Dummy else [part])
    return frozenset().union(*map(_names, part.args))
