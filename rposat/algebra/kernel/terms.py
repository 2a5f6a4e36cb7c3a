"""What statements and certificates are made of. Nothing here is checked until a `Derivation` sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from numbers import Number
from operator import sub
from typing import Any, Literal, TypeAlias
from weakref import WeakKeyDictionary

from sympy import Abs, Add, Eq, Expr, Le, Max, Min, Mul, Pow, Sum, Symbol, sympify

from rposat.algebra.printing import brief, not_a_fact, plainly

Outcome: TypeAlias = Literal["proved", "refuted", "undecided"]
WitnessKind: TypeAlias = Literal["exact", "asymptotic"]
Limits: TypeAlias = tuple[Symbol, int, Expr]
# For functions that depend on their arguments alone. Proofs share most of their expressions, and the parts of
# those, and sympy is slow to inspect or build a sum or an entry of an array.
remembered = lru_cache(maxsize=2**15, typed=True)


class Undecided(Exception):
    """A step was not established. That says nothing about whether it is true."""


class LeftOver(Undecided):
    """A certificate for `goal` leaves a `remainder` that is not visibly at least 0, given these `signs`."""

    goal: "Relation"
    certificate: "tuple[Summand, ...]"
    remainder: Expr
    signs: Any


class Sealed:
    """A base for classes that give verdicts. They take no subclass, since one could override a check."""

    def __init_subclass__(cls) -> None:
        if closed := [one for one in cls.__bases__ if issubclass(one, Sealed) and one is not Sealed]:
            raise TypeError(f"{closed[0].__name__} gives verdicts, so {cls.__name__} cannot extend it")


@dataclass(frozen=True, eq=False)
class Finding(Sealed):
    """The kernel's answer. Anyone may construct an undecided one, and only the kernel any other.

    theorem      what a proof established, for other proofs to use
    steps        its algebraic steps, and `unconfirmed` those that z3 could not confirm
    uses         the ids of the lemmas that it instantiates, directly or not
    counterexample  the relation that an exact refutation breaks, and the values that it breaks it at
    """

    outcome: Outcome
    detail: str
    witness_kind: WitnessKind | None = None
    theorem: "Theorem | None" = None
    steps: int = 0
    unconfirmed: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    counterexample: str = ""

    def __post_init__(self) -> None:
        require_genuine(self)


# The kernel's answers, each with the fields that it was given, so that a changed one is noticed.
_ISSUED: WeakKeyDictionary[Finding, dict[str, Any]] = WeakKeyDictionary()


def _issue(outcome: Outcome, detail: str, **fields: Any) -> Finding:
    """Make a decided finding. Only `Derivation.proved` and the two refutations may call this."""
    found = Finding("undecided", detail)
    vars(found).update(fields, outcome=outcome)
    _ISSUED[found] = dict(vars(found))
    return found


def require_genuine(found: Any) -> None:
    """Refuse anything but an undecided finding, or an answer just as the kernel gave it."""
    if not isinstance(found, Finding):
        raise Undecided("its function must return d.proved(…) or a refutation")
    if (found.outcome, found.theorem) != ("undecided", None) and _ISSUED.get(found) != vars(found):
        raise Undecided(f"only the kernel can answer “{found.outcome}”, through d.proved(…) or a refutation")


@dataclass(frozen=True)
class Theorem:
    """The conclusions hold wherever the premises, which are given with their names, do."""

    ranges: Mapping[Symbol, Expr]
    premises: Mapping["Fact | Conditional", str]
    conclusions: tuple["Fact | Conditional", ...]
    lines: tuple["Line", ...] = ()


@dataclass(frozen=True)
class Line:
    """A line of a derivation, as it would be written out. `depth` counts the hypotheses that it is under.

    `how` names the method that gave it, and then what that needs beside the `reasons` to give it again. A
    case or the step of an induction is there as its own lines. No verdict depends on any of this.
    """

    formula: "Fact | Conditional"
    rule: str
    reasons: tuple["Summand | Conditional", ...]
    depth: int
    how: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Relation:
    """left ≤ right, or left = right. Unlike sympy's relations it never evaluates itself."""

    left: Expr
    right: Expr
    is_equality: bool = False

    @property
    def gap(self) -> Expr:
        return _difference(self.right, self.left)

    @property
    def free_symbols(self) -> frozenset[Symbol]:
        """An indexed entry counts as its name and the symbols of its indices."""
        return symbols_in(self.left) | symbols_in(self.right)

    @property
    def sides(self) -> tuple[Expr, ...]:
        return self.left, self.right

    def mapped(self, change: Callable[[Expr], Expr]) -> "Relation":
        return Relation(change(self.left), change(self.right), self.is_equality)

    def subs(self, symbol: Symbol, value: Expr) -> "Relation":
        """Write the relation with a value for the symbol. Unlike `Derivation.at`, this shows nothing."""
        return self.mapped(lambda side: side.subs(symbol, value))

    def as_sympy(self) -> Any:
        return (Eq if self.is_equality else Le)(self.left, self.right, evaluate=False)

    def in_full(self) -> str:
        return f"{plainly(self.left)} {'=' if self.is_equality else '≤'} {plainly(self.right)}"

    def __str__(self) -> str:
        return f"{brief(self.left)} {'=' if self.is_equality else '≤'} {brief(self.right)}"


@dataclass(frozen=True)
class Conditional:
    """Wherever the condition holds, the conclusion is defined and true."""

    condition: Relation
    conclusion: Relation

    @property
    def free_symbols(self) -> frozenset[Symbol]:
        return self.condition.free_symbols | self.conclusion.free_symbols

    @property
    def sides(self) -> tuple[Expr, ...]:
        return *self.condition.sides, *self.conclusion.sides

    def mapped(self, change: Callable[[Expr], Expr]) -> "Conditional":
        return Conditional(self.condition.mapped(change), self.conclusion.mapped(change))

    def in_full(self) -> str:
        return f"if {self.condition.in_full()}, then {self.conclusion.in_full()}"

    def __str__(self) -> str:
        return f"if {self.condition}, then {self.conclusion}"


Formula: TypeAlias = Relation | Conditional


_difference = remembered(sub)


@remembered
def symbols_in(part: Expr) -> frozenset[Symbol]:
    """Return its free symbols. An indexed entry counts as its name and the symbols of its indices."""
    if isinstance(part, Add | Mul | Pow | Abs | Max | Min):
        return frozenset().union(*map(symbols_in, part.args))
    if isinstance(part, Sum) and all(isinstance(index, Symbol) for index in part.variables):
        found = symbols_in(part.function)
        for index, first, last in part.limits:
            found = (found - {index}) | symbols_in(first) | symbols_in(last)
        return found
    return frozenset(one for one in part.free_symbols if isinstance(one, Symbol))


def parts_of(formula: Formula) -> tuple[Relation | None, Relation]:
    """Return its condition, if it has one, and what it asserts."""
    return (formula.condition, formula.conclusion) if isinstance(formula, Conditional) else (None, formula)


def mapped(formula: Any, change: Callable[[Expr], Expr]) -> Any:
    """Change each side in a relation of sympy's, or an And, Or or Not of them. sympy does not judge it."""
    parts = [change(one) if formula.is_Relational else mapped(one, change) for one in formula.args]
    return formula.func(*parts, evaluate=False)


def when(condition: Relation, conclusion: Relation) -> Conditional:
    """Say that the conclusion holds wherever the condition does.

    >>> from sympy import Symbol
    >>> from rposat.algebra import at_most, equal, when
    >>> x = Symbol("x", real=True)
    >>> print(when(at_most(x, 0), equal(abs(x), -x)).in_full())
    if x ≤ 0, then |x| = −x
    """
    if not (isinstance(condition, Relation) and isinstance(conclusion, Relation)):
        raise Undecided("both parts of a conditional must be written with at_most or equal")
    return Conditional(condition, conclusion).mapped(lambda side: side)


def at_most(left: Expr, right: Expr) -> Relation:
    """Say that left ≤ right, for two sympy expressions. Unlike sympy's `<=`, it never evaluates itself.

    >>> from sympy import Symbol
    >>> from rposat.algebra import at_most
    >>> x = Symbol("x", real=True)
    >>> print(at_most(x, x + 1))
    x ≤ x + 1
    """
    return Relation(sympify(left, strict=True), sympify(right, strict=True))


def equal(left: Expr, right: Expr) -> Relation:
    """Say that left = right, for two sympy expressions.

    >>> from sympy import Symbol
    >>> from rposat.algebra import equal
    >>> x = Symbol("x", real=True)
    >>> print(equal(2 * x, 1).in_full())
    2·x = 1
    """
    return Relation(sympify(left, strict=True), sympify(right, strict=True), is_equality=True)


@dataclass(frozen=True)
class Product:
    """weight × the gaps (right − left) of some facts: one summand of a certificate."""

    weight: Expr
    facts: tuple["Fact", ...] = ()

    def __mul__(self, other: "Summand") -> "Product":
        factor = as_product(other)
        return Product(self.weight * factor.weight, self.facts + factor.facts)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Expr) -> "Product":
        return Product(self.weight / divisor, self.facts)


@dataclass(frozen=True)
class Fact(Relation):
    """A relation that a derivation has assumed or established. In a certificate it stands for its gap."""

    def __mul__(self, other: "Summand") -> Product:
        return as_product(self) * other

    __rmul__ = __mul__

    def __truediv__(self, divisor: Expr) -> Product:
        return as_product(self) / divisor

    def __neg__(self) -> Product:
        return self * -1


def as_known(formula: Formula) -> Fact | Conditional:
    """Return the formula in the form in which a derivation keeps it. That does not establish it."""
    if isinstance(formula, Conditional):
        return formula
    return Fact(formula.left, formula.right, formula.is_equality)


Summand: TypeAlias = Product | Fact | Expr


def as_product(summand: Summand) -> Product:
    if isinstance(summand, Product):
        return summand
    if isinstance(summand, Fact):
        return Product(sympify(1), (summand,))
    if isinstance(summand, Conditional):
        raise Undecided(f"“{summand}” must be applied before it can serve in a certificate")
    if not isinstance(summand, Expr | Number):
        raise Undecided(not_a_fact(summand))
    return Product(sympify(summand, strict=True))
