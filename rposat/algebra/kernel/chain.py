"""Check a theorem that holds with high probability, from its setting and textbook facts to its end."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal

from sympy import Add, Expr, Indexed, IndexedBase, Integer, Lambda, Mul, Symbol, Tuple, sympify

from rposat.algebra.kernel.dependence import Dependence
from rposat.algebra.kernel.derivation import Derivation, Lemma
from rposat.algebra.kernel.orders import Powers, StatedOrder, order_of
from rposat.algebra.kernel.satisfiability import require_consistent
from rposat.algebra.kernel.setting import Cited, Draw, Premise, k, on_average
from rposat.algebra.kernel.signs import require_known_kinds, substituted
from rposat.algebra.kernel.terms import (
    Conditional,
    Fact,
    Formula,
    Relation,
    Sealed,
    Theorem,
    Undecided,
    at_most,
)
from rposat.algebra.kernel.values import instance


@dataclass(frozen=True, kw_only=True)
class Deduction:
    """With probability at least 1 − `budget`, a run of the `setting` meets every formula of `goal`.

    theorem      the proof of the goal from the setting, the conditions and the events
    setting      what holds on every run: definitions, and instances of facts that cannot fail
    conditions   proofs from the setting alone, for what the events and the theorem ask
    events       instances of facts that can fail
    fixed        the arrays that do not depend on the run. This is checked against the setting
    predictable  the arrays whose entries at round k are known before it starts. So is this
    example      values that meet the setting and the events at once, with each size at 2 or more
    sizes        to give the order of the goal's last bound in. The number of rounds comes last
    stated       the order that the paper states for long runs, if the goal gives it
    """

    goal: Sequence[Formula]
    theorem: Lemma
    ranges: Mapping[Symbol, Expr]
    setting: Sequence[Premise]
    conditions: Sequence[Lemma] = ()
    events: Sequence[Premise] = ()
    budget: Expr = 0
    fixed: Sequence[IndexedBase] = ()
    predictable: Sequence[IndexedBase] = ()
    example: Mapping[Any, Any] | None = None
    sizes: Sequence[Symbol] = ()
    stated: StatedOrder | None = None


class ChainCheck(Sealed):
    """The check of one deduction, which follows from the `textbook` facts if nothing is `open`.

    `cause` words why a lemma is not proved, and `worded` why a step is not. If a range or a formula makes no
    sense, Undecided is raised.

    open       each step that could not be established, with the reason
    chances    for each instance of a fact, the probability that it fails
    links      the ids of the proofs that were used
    theorem    the goal, with the formulas of the setting and the events as its premises
    order      of the goal's last bound, if the deduction has sizes
    as_stated  whether that gives the order that the paper states
    """

    def __init__(
        self,
        chain: Deduction,
        textbook: Collection[Cited],
        cause: Callable[[Lemma], str],
        worded: Callable[[Undecided], str] = str,
    ) -> None:
        self._chain, self._textbook, self._cause, self._worded = chain, textbook, cause, worded
        self._d = Derivation(chain.ranges)
        parts = [part for one in (*chain.setting, *chain.events) for part in one.parts]
        require_known_kinds(*(side for one in [*parts, *chain.goal] for side in one.sides))
        lists = chain.ranges.items(), chain.setting, chain.events, chain.fixed, chain.predictable
        self.dependence = _dependence(*map(tuple, lists))
        self.open: list[str] = []
        self.chances: dict[Premise, Expr] = {}
        self.links: tuple[str, ...] = ()
        self.theorem: Theorem | None = None
        self.order: list[Powers] = []
        self._derive_goal()
        if chain.sizes:
            with self.step("The order"):
                self.order = order_of(self.bound, chain.sizes, self.ends, self._confidences)
        self.as_stated = bool(self.order) and self._reaches_stated_order()

    @property
    def verdict(self) -> Literal["proved", "undecided"]:
        return "undecided" if self.open else "proved"

    @property
    def bound(self) -> Expr:
        return self.written_out(self._chain.goal[-1].sides[-1])

    @property
    def ends(self) -> dict[Symbol, Expr]:
        return {index: self.written_out(sympify(last)) for index, last in self._chain.ranges.items()}

    def _derive_goal(self) -> None:
        chain, d = self._chain, self._d
        for place, premise in enumerate(chain.setting):
            if premise.cited:
                with self.step(premise.name):
                    if self._chance(premise, chain.setting[:place]) != 0:
                        raise Undecided("it can fail, so it belongs among the events")
                    self.chances[premise] = Integer(0)
            self._assume(premise)
        for proof in chain.conditions:
            self._use(proof)
        # No event is assumed yet, so what each one asks for holds on every run.
        for place, event in enumerate(chain.events):
            with self.step(event.name):
                self.chances[event] = self._chance(event, [*chain.setting, *chain.events[:place]])
        self.open += [f"The setting: {objection}" for objection in self.dependence.objections()]
        self.open = self.open or [f"The setting: {objection}" for objection in self.dependence.luck()]
        with self.step("The union bound"):
            d.discharge(at_most(Add(*self.chances.values()), chain.budget))
        for event in chain.events:
            self._assume(event)
        shown = self._use(chain.theorem)
        if not self.open:
            with self.step("The goal"):
                goals = [self._from(one, shown, shown[-1:]) for one in chain.goal]
                found = d.proved(*goals, example=chain.example)
                self.links, self.theorem = found.uses, found.theorem
                require_consistent(
                    {**d.premises, **on_average(chain.setting)}, d._signs.ranges, chain.example
                )

    def _chance(self, premise: Premise, earlier: Sequence[Premise]) -> Expr:
        """Check that the premise is an instance of a textbook fact, and return the chance that it fails.

        An index that the fact does not have makes one copy of the fact for each of its values.
        """
        fact, values, ranges = premise.cited, premise.values, self._d._signs.ranges
        if fact is None or fact not in self._textbook:
            raise Undecided("it is no instance of a textbook fact")
        outer = {one for value in values.values() for one in sympify(value).free_symbols} & ranges.keys()
        for index, last in fact.ranges.items():
            if index in outer or ranges.get(index) != last or values.keys() & {index, *last.free_symbols}:
                raise Undecided(
                    f"{fact.id} needs {index} to range from 1 to {last}, and no value to depend on it"
                )
        if premise.parts != tuple(instance(self._d._signs, one, values) for one in fact.gives):
            raise Undecided(f"it is not what {fact.id} gives")
        parts = [part for one in earlier for part in one.parts]
        for condition in (instance(self._d._signs, one, values) for one in fact.given):
            if isinstance(condition, Draw):
                self._require_drawn(condition, parts)
            else:
                self._meet(condition)
        for quantity in (*fact.fixed, *fact.predictable):
            self.dependence.require_known(
                substituted(quantity, values), before_run=quantity in fact.fixed, needed_by=fact.id
            )
        for array in fact.defines:
            _require_new(array, values, outer, [side for part in parts for side in part.sides])
        chance = substituted(fact.fails, values)
        if chance.free_symbols & ranges.keys() or chance.has(Indexed):
            raise Undecided("each copy of an event must have the same chance of failing")
        return chance * Mul(*(ranges[index] for index in outer))

    def _require_drawn(self, draw: Draw, parts: Sequence[Formula | Draw]) -> None:
        if draw not in parts:
            raise Undecided(f"the setting does not say that {draw.in_full()}")
        if not (isinstance(draw.outcome, Indexed) and draw.outcome.indices[0] == k):
            raise Undecided(f"{draw.outcome} is not a new draw in each round")

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Note the step as open if it raises Undecided, and go on."""
        try:
            yield
        except Undecided as reason:
            self.open.append(f"{name}: {self._worded(reason)}")

    def _assume(self, premise: Premise) -> None:
        with self.step(premise.name):
            premise.assumed(self._d)

    def _meet(self, formula: Formula) -> None:
        """Raise Undecided unless it is a fact already, or plain to see once a symbol is written out."""
        used = [-one for one in self._meanings if one.left in formula.sides]
        self._from(formula, [-one for one in self._meanings], used)

    def _from(self, formula: Formula, single: Sequence[Any], together: Sequence[Any]) -> Any:
        """Show the formula from one of `single`, or else from the certificate `together`."""
        if isinstance(formula, Conditional):
            with suppress(Undecided):
                return self._d.discharge(formula)
            with suppress(Undecided):
                return self._d.supposing(formula, partial(_plainly_follows, formula.conclusion))
            raise Undecided(f"nothing says that {formula.in_full()}")
        try:
            return self._d.discharge(formula, *single)
        except Undecided:
            return self._d.show(formula, *(one for one in together if not isinstance(one, Conditional)))

    @property
    def _meanings(self) -> list[Fact]:
        """The premises that say what a symbol stands for."""
        return [
            one
            for one in self._d.premises
            if isinstance(one, Fact) and one.is_equality and one.left.is_Symbol
        ]

    def written_out(self, expression: Expr) -> Expr:
        """Replace each symbol that the setting defines, other than a size, by its definition."""
        meanings = {one.left: one.right for one in self._meanings if one.left not in self._chain.sizes}
        for _ in meanings:
            expression = expression.xreplace(meanings)
        if expression.free_symbols & meanings.keys():
            raise Undecided("the symbols of the bound are defined in a circle")
        return expression

    @property
    def _on_symbols(self) -> dict[Formula, str]:
        """The premises that mention no array, with their names."""
        premises = self._d.premises.items()
        return {one: name for one, name in premises if not any(side.has(Indexed) for side in one.sides)}

    @property
    def restrictions(self) -> list[Formula]:
        """The premises that restrict the sizes."""
        return [one for one in self._on_symbols if self._restricts(one)]

    def _restricts(self, premise: Formula) -> bool:
        """Whether it restricts the sizes. A definition does so only if it gives a difference a sign."""
        value, *others = {*map(self.written_out, premise.sides)}
        signed = premise.sides[0].is_nonnegative and _may_be_negative(value)
        return bool(others or signed) and Tuple(value, *others).has(*self._chain.sizes, *self._chain.ranges)

    @property
    def _confidences(self) -> set[Symbol]:
        """The symbols of the budget, such as δ, less any that the setting ties to another symbol."""
        own, meanings = sympify(self._chain.budget).free_symbols, self._meanings
        ties = [one.free_symbols for one in self._on_symbols if one not in meanings]
        return own.difference(*(symbols for symbols in ties if not symbols <= own))

    def _reaches_stated_order(self) -> bool:
        """Go on from a proved goal to the order that the paper states, without assuming the restrictions."""
        if self.open or not (stated := self._chain.stated):
            return False
        d, restrictions = Derivation(), self.restrictions
        if isinstance(goal := self._chain.goal[-1], Conditional):
            restrictions.append(goal.condition)
        with self.step("The stated order"):
            self.dependence.require_any_length(self._chain.sizes[-1], self.written_out)
            for premise, name in self._on_symbols.items():
                if premise not in restrictions:
                    d.assume(name, premise)
            stated.confirm(d, self.order, self._chain.sizes, restrictions)
            added = [id for one in (*stated.met, *stated.within) for id in (*one.finding().uses, one.id)]
            self.links = tuple(dict.fromkeys((*self.links, *added)))
        return not self.open

    def _use(self, proof: Lemma) -> tuple[Any, ...]:
        """Take a proof's conclusions as facts, and return them. A premise that is no fact yet stays open."""
        if (theorem := proof.finding().theorem) is None:
            self.open.append(self._cause(proof))
            return ()
        before = len(self.open)
        for premise, name in theorem.premises.items():
            try:
                self._meet(premise)
            except Undecided:
                self.open.append(f"{proof.id} assumes “{name}”, which is not given: {premise.in_full()}")
        if len(self.open) == before:
            with self.step(proof.id):
                return self._d.use(proof)
        return ()


@lru_cache(maxsize=8)  # several goals may share a setting, whose premises cannot change
def _dependence(ranges: tuple[Any, ...], *lists: tuple[Any, ...]) -> Dependence:
    return Dependence(dict(ranges), *lists)


def _plainly_follows(goal: Relation, d: Derivation, condition: Fact) -> Fact:
    return d.squeezed(goal, condition) if goal.is_equality else d.discharge(goal, condition)


def _may_be_negative(value: Expr) -> bool:
    return any(term.could_extract_minus_sign() for term in Add.make_args(value)) and not value.is_nonnegative


def _require_new(
    array: IndexedBase, values: Mapping[Any, Any], outer: set[Symbol], earlier: list[Expr]
) -> None:
    """Require a name with no meaning yet for an array of which the fact says only that it exists.

    An update is the exception: it names the entries of round k + 1, from those of round k.
    """
    value = values.get(array)
    if not (isinstance(value, Lambda) and isinstance(entry := value.expr, Indexed)):
        raise Undecided(f"{array} must be given a name")
    if entry.base.assumptions0 != array.assumptions0:
        raise Undecided(f"{entry.base} must have the same assumptions as {array}")
    indices = {index.as_coeff_Add()[1] for index in entry.indices}
    if outer & {*value.variables} or not {*value.variables, *outer} <= indices:
        raise Undecided(f"it defines {entry} more than once")
    inputs = [sympify(other) for name, other in values.items() if name != array]
    uses = {one for side in (*inputs, *earlier) for one in side.atoms(Indexed) if one.base == entry.base}
    is_update = entry.indices[0] == k + 1 and k in outer
    if any(not (is_update and one.indices[0] == k) for one in uses):
        raise Undecided(f"{entry.base} already has a meaning")
