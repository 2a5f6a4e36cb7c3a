"""Terms that stay exactly as they are written, as Coq's do. sympy's simplify themselves."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Indexed, Symbol

from rposat.algebra.kernel.signs import is_whole
from rposat.algebra.kernel.terms import Conditional, Formula, remembered

TOTALS = ("sum", "product")
_SIGNS = ("positive", "nonnegative", "negative", "nonpositive")
_KINDS = {sympy.Abs: "Rabs", sympy.log: "ln", sympy.exp: "exp", sympy.Max: "Rmax", sympy.Min: "Rmin"}


class Unexportable(Exception):
    """The exporter cannot write a term or a step. The message says why."""


class Name(NamedTuple):
    """A symbol, or an array with `arity` indices. `tag` tells apart dummies that share a label."""

    label: str
    arity: int = 0
    is_whole: bool = False
    sign: str = ""
    tag: int = 0


class Term:
    """A number, a relation between numbers, or an implication. Equal terms are written alike.

    kind           head                 parts
    number         a Fraction
    entry          its Name             its indices, of which a symbol has none
    sum, product   the Name of its index  the last value of the index, and the body
    ^              the exponent         the base
    whole                               a term that Coq works out among the whole numbers
    base                                a polynomial that is not to be multiplied out yet
    any other                           the arguments of Coq's operator or function of that name
    """

    __slots__ = ("free", "head", "is_number", "key", "kind", "parts")

    def __init__(self, kind: str, *parts: "Term", head: Any = None) -> None:
        self.kind, self.parts, self.head = kind, parts, head
        label = repr(tuple(head)) if isinstance(head, Name) else "" if head is None else head
        self.key: str = f"{kind}{label}[{','.join(part.key for part in parts)}]"
        self.free: frozenset[Name] = frozenset().union(*(part.free for part in parts))
        self.is_number: bool = kind not in ("entry", *TOTALS) and all(part.is_number for part in parts)
        if kind == "entry":
            self.free |= {head}
        elif kind in TOTALS:
            self.free = parts[0].free | (parts[1].free - {head})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __add__(self, other: "Term") -> "Term":
        return Term("+", self, other)

    def __neg__(self) -> "Term":
        return Term("-", self)

    def __sub__(self, other: "Term") -> "Term":
        return self + -other

    def __mul__(self, other: "Term") -> "Term":
        return Term("*", self, other)

    def __pow__(self, power: int) -> "Term":
        if power < 0:
            return Term("/", self**-power)
        return self if power == 1 else Term("^", self, head=power)

    def with_part(self, place: int, part: "Term") -> "Term":
        return Term(self.kind, *self.parts[:place], part, *self.parts[place + 1 :], head=self.head)


# For each name, the names of its indices and its value at them.
Values = Mapping[Name, tuple[tuple[Name, ...], Term]]


def number(value: Fraction | int) -> Term:
    return Term("number", head=Fraction(value))


ZERO, ONE = number(0), number(1)


def entry(name: Name, *indices: Term) -> Term:
    return Term("entry", *indices, head=name)


def whole(term: Term) -> Term:
    return term if term.kind in ("number", "entry", "whole") else Term("whole", term)


def added(terms: Iterable[Term]) -> Term:
    return reduce(Term.__add__, [*terms] or [ZERO])


def multiplied(terms: Iterable[Term]) -> Term:
    return reduce(Term.__mul__, [*terms] or [ONE])


def name_of(one: Symbol | Indexed) -> Name:
    sign = next((sign for sign in _SIGNS if getattr(one, f"is_{sign}")), "")
    label = one.base.label if isinstance(one, Indexed) else one
    arity = len(getattr(one, "indices", ()))
    return Name(label.name, arity, bool(one.is_integer), sign, getattr(label, "dummy_index", 0))


def claim_of(formula: Formula) -> Term:
    if isinstance(formula, Conditional):
        return Term("->", claim_of(formula.condition), claim_of(formula.conclusion))
    return Term("=" if formula.is_equality else "<=", *map(term_of, formula.sides))


@remembered
def term_of(expression: Expr) -> Term:
    """Write a sympy expression as a term, with differences and quotients where a reader expects them."""
    expression = sympy.sympify(expression, strict=True)
    parts = expression.args
    if expression.is_Rational:
        return number(Fraction(expression.p, expression.q))
    if expression is sympy.E:
        return Term("exp", ONE)
    if isinstance(expression, Symbol | Indexed):
        return entry(name_of(expression), *map(_index, getattr(expression, "indices", ())))
    if expression.is_Add:
        terms = [-number(-one.head) if _is_negative(one) else one for one in map(term_of, parts)]
        return added(sorted(terms, key=lambda one: (one.kind == "-", not one.free)))
    if expression.is_Mul:
        first, *others = factors = sorted(map(term_of, parts), key=lambda one: one.kind == "/")
        if _is_negative(first):
            return -multiplied(others if first.head == -1 else [number(-first.head), *others])
        return multiplied(factors)
    if expression.is_Pow:
        return _power(*parts)
    if isinstance(expression, sympy.Sum | sympy.Product) and all(one[1] == 1 for one in expression.limits):
        total, kind = term_of(expression.function), TOTALS[isinstance(expression, sympy.Product)]
        for index, _, last in expression.limits:
            total = Term(kind, _index(last), total, head=name_of(index))
        return total
    if isinstance(expression, sympy.Max | sympy.Min):
        return reduce(lambda best, other: Term(_KINDS[expression.func], best, other), map(term_of, parts))
    if expression.func in _KINDS and len(parts) == 1:
        return Term(_KINDS[expression.func], term_of(parts[0]))
    raise Unexportable(f"Coq has no term for {expression}")


def _index(expression: Expr) -> Term:
    """Write an index. It must be whole, since Coq's whole numbers would make 0 of a power such as 2⁻¹."""
    if not is_whole(expression):
        raise Unexportable(f"the index {expression} may not be a whole number")
    return term_of(expression)


def _is_negative(term: Term) -> bool:
    return term.kind == "number" and term.head < 0


def _power(base: Expr, power: Expr) -> Term:
    term = term_of(base)
    if power.is_Rational and power.q.bit_count() == 1:
        for _ in range(power.q.bit_length() - 1):
            term = Term("sqrt", term)
        return term**power.p
    if power.is_Rational and power > 0 and not base.is_positive:  # the kernel lets only such a base be 0
        raise Unexportable(f"the base of {base**power} may be 0, and its root is no repeated square root")
    return Term("exp", term_of(power) * Term("ln", term))


def base_and_exponent(power: Term) -> tuple[Term, Term]:
    """Return b and e, given the term exp(e · ln b) that stands for the power b^e."""
    product = power.parts[0]
    if product.kind != "*" or product.parts[1].kind != "ln":
        raise Unexportable("an index or a whole number has an exponential in it")
    return product.parts[1].parts[0], product.parts[0]


def put(term: Term, values: Values) -> Term:
    """Put in the values all at once, as Coq does when a lemma is applied to them."""
    if not term.free & values.keys():
        return term
    if term.kind in TOTALS:
        last, body = term.parts
        inside = {name: value for name, value in values.items() if name != term.head and name in body.free}
        if any(term.head in value.free - {*indices} for indices, value in inside.values()):
            raise Unexportable(f"a sum would capture {term.head.label}")
        return Term(term.kind, put(last, values), put(body, inside), head=term.head)
    parts = [put(part, values) for part in term.parts]
    if term.kind != "entry" or term.head not in values:
        return Term(term.kind, *parts, head=term.head)
    indices, value = values[term.head]
    value = at(value, dict(zip(indices, parts, strict=True)))
    return whole(value) if term.head.is_whole else value


def at(term: Term, values: Mapping[Name, Term]) -> Term:
    """Put in values for symbols alone."""
    return put(term, {name: ((), value) for name, value in values.items() if value != entry(name)})
