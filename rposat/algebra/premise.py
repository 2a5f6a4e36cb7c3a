"""What a chain of proofs starts from: definitions, and instances of textbook facts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sympy import Expr, IndexedBase, Integer, Symbol

from rposat.algebra.kernel import Derivation
from rposat.algebra.kernel.instances import put_in
from rposat.algebra.kernel.printing import plainly
from rposat.algebra.kernel.terms import Formula


@dataclass(frozen=True)
class Draw:
    """Wherever `gate` is 1, the outcome is random with this mean, given the history up to the gate.

    So two outcomes behind one gate, such as a cost and a next state, may depend on each other. With
    `by_rounds`, the mean is given only the earlier rounds. Outcomes that are 0 or 1 and add up to 1 are
    one draw from the distribution of their means.
    """

    outcome: Expr
    mean: Expr
    gate: Expr = Integer(1)
    by_rounds: bool = False

    @property
    def sides(self) -> tuple[Expr, ...]:
        return self.outcome, self.mean, self.gate

    def mapped(self, change: Callable[[Expr], Expr]) -> "Draw":
        return Draw(change(self.outcome), change(self.mean), change(self.gate), self.by_rounds)

    def in_full(self) -> str:
        where = "" if self.gate == 1 else f" where {plainly(self.gate)} = 1"
        past = "the earlier rounds" if self.by_rounds else "the past"
        return f"{plainly(self.outcome)} has mean {plainly(self.mean)} given {past}{where}"


@dataclass(frozen=True, eq=False)
class Cited:
    """A textbook statement, taken on trust: if all of `given` holds, so does all of `gives`.

    fails        the most that the probability of an exception can be
    defines      what the statement itself gives a meaning to
    fixed        what may not depend on the run
    predictable  what must be known before its round starts
    """

    id: str
    source: str
    says: str
    ranges: Mapping[Symbol, Expr]
    given: tuple[Formula | Draw, ...]
    gives: tuple[Formula | Draw, ...]
    fails: Expr = Integer(0)
    defines: tuple[IndexedBase, ...] = ()
    fixed: tuple[Expr, ...] = ()
    predictable: tuple[Expr, ...] = ()

    def instance(self, name: str, values: Mapping[Any, Any]) -> "Premise":
        """With `values` put in, as `Derivation.use` takes them. The chain checks that they are admissible."""
        return Premise(name, tuple(put_in(one, values) for one in self.gives), self, dict(values))


@dataclass(frozen=True, eq=False)
class Premise:
    """Named formulas. If they are an instance of a textbook fact, `cited` is that fact."""

    name: str
    parts: tuple[Formula | Draw, ...]
    cited: Cited | None = None
    values: Mapping[Any, Any] = field(default_factory=dict)

    @property
    def formulas(self) -> tuple[Any, ...]:
        return tuple(one for one in self.parts if not isinstance(one, Draw))

    def assumed(self, d: Derivation) -> Any:
        """Its formulas as facts of the derivation: a tuple, or the fact itself if there is only one."""
        facts = tuple(d.assume(self.name, one) for one in self.formulas)
        return facts[0] if len(facts) == 1 else facts


def named(name: str, *parts: Formula | Draw) -> Premise:
    return Premise(name, parts)
