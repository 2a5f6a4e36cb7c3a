"""Translate sympy expressions into SMT-LIB text for z3's real arithmetic.

An expression becomes a quotient of polynomials. A root is a variable with its defining equation, and a sum or
a product is a free variable. A logarithm or an exponential is a variable under true bounds. So whatever z3
finds impossible is impossible, and what it finds possible must be checked.
"""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from math import lcm
from typing import Any, NamedTuple

from sympy import (
    Abs,
    And,
    E,
    Expr,
    Ge,
    Gt,
    Indexed,
    Max,
    Min,
    Ne,
    Not,
    Or,
    Pow,
    Product,
    Rational,
    Sum,
    Symbol,
    exp,
    factorrat,
    log,
)
from sympy.core.relational import Relational

from rposat.algebra.kernel.numbers import bounds
from rposat.algebra.kernel.terms import Undecided, remembered
from rposat.algebra.printing import brief

_OPERATORS = {"==": "=", "!=": "distinct", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_SIGNS = {"positive": ">", "nonnegative": ">=", "negative": "<", "nonpositive": "<=", "nonzero": "distinct"}


class Quotient(NamedTuple):
    """`above` over the product of the factors `below`, each to its power."""

    above: str
    below: Counter[str]


class Logarithm(NamedTuple):
    """value = ln(argument), for a logarithm or, read backward, an exponential."""

    argument: Expr
    value: Expr


def numeral(number: Rational) -> str:
    size = f"(/ {abs(number.p)}.0 {number.q}.0)"
    return f"(- {size})" if number < 0 else size


def times(*factors: str) -> str:
    return f"(* {' '.join(factors)})" if len(factors) > 1 else factors[0] if factors else "1.0"


def domain_of(part: Any) -> Relational | None:
    """Return what a root, quotient or logarithm needs of its argument, or None for any other part."""
    if isinstance(part, log) or (part.is_Pow and not part.exp.is_Rational):
        return Gt(part.args[0], 0, evaluate=False)
    if not part.is_Pow or (part.exp.is_Integer and part.exp > 0):
        return None
    kind = Ne if part.exp.is_Integer else Ge if part.exp > 0 else Gt
    return kind(part.base, 0, evaluate=False)


@remembered
def _declared_signs(symbol: Expr) -> tuple[str, ...]:
    return tuple(sign for kind, sign in _SIGNS.items() if getattr(symbol, f"is_{kind}"))


class Translation:
    """The variables of some formulas, with what is known of them.

    axioms      by the variable that they define. Where a formula is not defined, they leave it free
    symbols     each symbol's variable, and the power of it that the symbol is
    logarithms  those met so far
    """

    def __init__(self, formulas: Iterable[Any]) -> None:
        self.axioms: dict[str, list[str]] = {}
        self.symbols: dict[Expr, tuple[str, int]] = {}
        self.logarithms: dict[Logarithm, None] = {}
        self._positive: set[str] = set()
        self._known: dict[Any, Any] = {}
        # One root of each base serves for all of its fractional powers.
        self._orders: dict[Expr, int] = {}
        for power in (power for formula in formulas for power in formula.atoms(Pow) if power.exp.is_Rational):
            for base in factorrat(power.base) if power.base.is_Rational else [power.base]:
                self._orders[Rational(base) if power.base.is_Rational else base] = lcm(
                    self._orders.get(base, 1), power.exp.q
                )

    def formula(self, formula: Any) -> str:
        """Translate a relation of sympy's, or a conjunction, disjunction or negation of them."""
        if isinstance(formula, And | Or | Not):
            return f"({type(formula).__name__.lower()} {' '.join(map(self.formula, formula.args))})"
        if not isinstance(formula, Relational):
            raise Undecided(f"{brief(formula)} is not an inequality or an equation")
        return self.compared(formula.lhs, _OPERATORS[formula.rel_op], formula.rhs)

    def asserted(self, formulas: Iterable[Any]) -> list[str]:
        """Return assertions that the formulas are all defined and true."""
        return [one for formula in formulas for one in (*self.domain(formula), self.formula(formula))]

    def compared(self, left: Expr, operator: str, right: Any = 0) -> str:
        other = self.term(Rational(right) if isinstance(right, int) else right)
        gap = self._added([self.term(left), Quotient(f"(- {other.above})", other.below)])
        # A quotient has the sign of its numerator times its denominator.
        unsigned = [one for one, power in gap.below.items() if power % 2 and one not in self._positive]
        signed = gap.above if operator in ("=", "distinct") else times(gap.above, *unsigned)
        return f"({operator} {signed} 0.0)"

    def domain(self, formula: Any) -> list[str]:
        """Return the conditions under which it is defined, less those that the assumptions give."""
        if isinstance(formula, Sum | Product):
            return self.domain(formula.function)
        parts = () if isinstance(formula, Indexed) else formula.args
        conditions = [one for part in parts for one in self.domain(part)]
        if (needed := domain_of(formula)) is not None and not self._is_positive(needed.lhs):
            conditions.append(self.formula(needed))
        return conditions

    def term(self, expression: Expr) -> Quotient:
        if expression not in self._known:
            self._known[expression] = self._translated(expression)
        return self._known[expression]

    def _translated(self, expression: Expr) -> Quotient:
        parts = expression.args
        if expression.is_Rational:
            return Quotient(numeral(expression), Counter())
        if isinstance(expression, Symbol | Indexed):
            return self._symbol(expression)
        if expression.is_Add:
            return self._added([self.term(part) for part in parts])
        if expression.is_Mul:
            return self._multiplied([self.term(part) for part in parts])
        if expression.is_Pow:
            return (
                self._power(*parts)
                if parts[1].is_Rational
                else self.term(exp(parts[1] * log(parts[0]), evaluate=False))
            )
        if isinstance(expression, Sum | Product):
            return self.total(expression)
        if isinstance(expression, Abs):
            return self.term(self._size(parts[0]))
        if isinstance(expression, Max | Min):
            toward = 1 if isinstance(expression, Max) else -1
            return self.term(reduce(lambda x, y: (x + y + toward * self._size(x - y)) / 2, parts))
        if isinstance(expression, log) and len(parts) == 1:
            return self._logarithm(expression)
        if isinstance(expression, exp) or expression is E:
            return self._exponential(expression)
        raise Undecided(f"{brief(expression)} is not known to be an exact real number")

    def total(self, total: Sum | Product) -> Quotient:
        """Translate a sum or a product."""
        if isinstance(total, Product) and total.limits[-1][2] == 0:
            return self.term(Rational(1))
        return Quotient(self._variable(), Counter())

    def _variable(self, *, positive: bool = False) -> str:
        self.axioms[name := f"x{len(self.axioms)}"] = []
        if positive:
            self._positive.add(name)
            self.axioms[name].append(f"(> {name} 0.0)")
        return name

    def _symbol(self, symbol: Expr) -> Quotient:
        """Declare a symbol. One under a root is a power of its variable, which spares z3 an equation."""
        name = self._variable(positive=bool(symbol.is_positive))
        order = self._orders.get(symbol, 1) if symbol.is_nonnegative else 1
        self.symbols[symbol] = name, order
        self.axioms[name] += [f"({sign} {name} 0.0)" for sign in _declared_signs(symbol)]
        self.axioms[name] += [f"(>= {name} 1.0)"] if symbol.is_integer and symbol.is_positive else []
        return Quotient(times(*[name] * order), Counter())

    def _added(self, terms: list[Quotient]) -> Quotient:
        common: Counter[str] = Counter()
        for term in terms:
            common |= term.below
        scaled = (times(term.above, *(common - term.below).elements()) for term in terms)
        return Quotient(f"(+ 0.0 {' '.join(scaled)})", common)

    def _multiplied(self, factors: list[Quotient]) -> Quotient:
        return Quotient(
            times(*(one.above for one in factors)), sum((one.below for one in factors), Counter())
        )

    def _power(self, base: Expr, power: Rational) -> Quotient:
        if base.is_Rational and base > 0 and not power.is_Integer and factorrat(base) != {base: 1}:
            return self._multiplied([self._power(Rational(p), n * power) for p, n in factorrat(base).items()])
        whole = self.term(base)
        if not power.is_Integer or (base in self.symbols and self.symbols[base][1] > 1):
            root, order = self._root(base, power.q)
            whole, power = Quotient(root, Counter()), power * order
        if power > 0:
            return self._multiplied([whole] * int(power))
        return Quotient(times(*[*whole.below.elements()] * int(-power)), Counter({whole.above: int(-power)}))

    def _root(self, base: Expr, least: int) -> tuple[str, int]:
        """A variable whose power of the given order is the base. `least` divides that order."""
        if base in self.symbols and self.symbols[base][1] % least == 0:
            return self.symbols[base]
        order = lcm(least, self._orders.get(base, 1))
        if (base, order) not in self._known:
            root = self._known[base, order] = self._variable(positive=self._is_positive(base))
            whole = self.term(base)
            is_root = f"(= {times(*[root] * order, *whole.below.elements())} {whole.above})"
            self.axioms[root].append(f"(>= {root} 0.0)")
            self.axioms[root].append(
                is_root if root in self._positive else f"(=> {self.where(base, '>=')} {is_root})"
            )
        return self._known[base, order], order

    def _size(self, inside: Expr) -> Symbol:
        """Return the stand-in for |x|, which is also that for |−x|."""
        if (key := frozenset({inside, -inside})) not in self._known:
            size = self._known[key] = self._stand_in()
            either = f"(or {self.compared(size, '=', inside)} {self.compared(size, '=', -inside)})"
            defined = " ".join(self.domain(inside))
            self._about(size).extend([self.compared(size, ">="), f"(=> (and true {defined}) {either})"])
        return self._known[key]

    def _logarithm(self, logarithm: Expr) -> Quotient:
        argument = logarithm.args[0]
        powers = [factor.as_base_exp() for factor in (argument.args if argument.is_Mul else [argument])]
        if argument.is_Rational and argument > 0:
            powers = [(Rational(prime), Rational(n)) for prime, n in factorrat(argument).items()]
        pieces = [power * (1 if base is E else log(base, evaluate=False)) for base, power in powers]
        splits = powers != [(argument, 1)]
        if splits and all(self._is_positive(base) for base, _ in powers):
            return self._added([self.term(Rational(0) + piece) for piece in pieces])
        self._known[logarithm] = self.term(value := self._stand_in())
        self._note(Logarithm(argument, value), logarithm if argument.is_number else None)
        if splits:
            apart = " ".join(self.where(base, ">") for base, _ in powers)
            self._about(value).append(f"(=> (and {apart}) {self.compared(value, '=', sum(pieces))})")
        return self._known[logarithm]

    def _exponential(self, exponential: Expr) -> Quotient:
        exponent = Rational(1) if exponential is E else exponential.args[0]
        if exponent.is_Add:
            return self._multiplied([self.term(exp(part, evaluate=False)) for part in exponent.args])
        share, rest = exponent.as_coeff_Mul()
        if share != 1 and share.is_Rational and max(abs(share.p), share.q) <= 8:
            return self._power(E if rest == 1 else exp(rest, evaluate=False), share)
        value = self._stand_in(positive=True)
        self._note(Logarithm(value, exponent), None)
        if exponent.is_number:
            self._enclose(value, exponential)
        return self.term(value)

    def _note(self, logarithm: Logarithm, number: Expr | None) -> None:
        self.logarithms[logarithm] = None
        if number is not None:
            self._enclose(logarithm.value, number)

    def _enclose(self, value: Expr, number: Expr) -> None:
        low, high = bounds(number, 10)
        self._about(value)[:0] = [self.compared(value, ">=", low), self.compared(value, "<=", high)]

    def _stand_in(self, *, positive: bool = False) -> Symbol:
        """Declare a new variable, and return a symbol for it that no formula can have."""
        name = self._variable(positive=positive)
        self._known[symbol := Symbol(f" {name}")] = Quotient(name, Counter())
        return symbol

    def _about(self, stand_in: Expr) -> list[str]:
        return self.axioms[self.term(stand_in).above]

    def has_root(self, base: Expr) -> bool:
        return self._orders.get(base, 1) % 2 == 0

    def where(self, expression: Expr, operator: str) -> str:
        return f"(and {' '.join(self.domain(expression))} {self.compared(expression, operator)})"

    def _is_positive(self, expression: Expr) -> bool:
        """Whether its form alone shows that it is positive."""
        if expression.is_Rational or isinstance(expression, Symbol | Indexed):
            return bool(expression.is_positive)
        if expression.is_Pow:
            return expression.exp.is_Rational and self._is_positive(expression.base)
        is_built = (expression.is_Add or expression.is_Mul) and all(map(self._is_positive, expression.args))
        return is_built or expression is E
