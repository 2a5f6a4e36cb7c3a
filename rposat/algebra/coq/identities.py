"""Prove identities as the kernel's `NormalForm` sees them, and as sympy does when it simplifies.

An atom is a part that is no sum, product or whole power of others, such as an entry or a root. Each is
rewritten, one step at a time, until it is in its simplest form. Then powers of roots are written out, and
inverses are cancelled. Coq is handed those rules in that order, and redoes the expansion.

K^(1/6) is the term exp(1/6 · ln K). Partial fractions split such a root into roots whose degrees are
powers of primes. So K^(1/6) is √K · (K^(1/3))² / K, whatever other roots are beside it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from math import gcd, lcm
from typing import NamedTuple

from sympy import factorint

from rposat.algebra.coq.polynomials import (
    RING,
    Polynomial,
    atoms,
    expanded,
    grouped,
    in_order,
    rewritten,
    scaled,
    written,
)
from rposat.algebra.coq.script import Script, call
from rposat.algebra.coq.terms import (
    ONE,
    TOTALS,
    ZERO,
    Name,
    Term,
    Unexportable,
    base_and_exponent,
    entry,
    multiplied,
    number,
    whole,
)

HALF = number(Fraction(1, 2))
_HOLE = Name("hole", is_whole=True, tag=-1)
_LARGEST_DIVISOR = 2**15  # that is looked for in a number
_LARGEST_DEGREE = 100  # of a root that is related to its powers
_AT_NUMBERS = {
    Term("sqrt", ZERO): (ZERO, "sqrt_0"),
    Term("sqrt", ONE): (ONE, "sqrt_1"),
    Term("/", ZERO): (ZERO, "Rinv_0"),
    Term("ln", ONE): (ZERO, "ln_1"),
    Term("exp", ZERO): (ONE, "exp_0"),
}


class Rule(NamedTuple):
    """pattern = value. Its proof is asked for only where the rule is used, since it may need a sign there."""

    pattern: Term
    value: Term
    proof: Callable[[], str]


class Identities(Script, ABC):
    """The identities of one file. A rule may need a sign, and a sign may need an identity."""

    def __init__(self, ranges: dict[Name, Term | None]) -> None:
        super().__init__(ranges)
        self._steps: dict[Term, Rule | None] = {}
        self._reduced: dict[Term, tuple[Polynomial, list[Rule]]] = {}
        self._indices: dict[Term, Term] = {}
        # What each polynomial was before it was multiplied out, which may have hidden its sign.
        self.origins: dict[Term, list[Term]] = {}

    @abstractmethod
    def sign(self, term: Term, *, strict: bool = False) -> str:
        """Prove that the term is at least 0, or above 0."""

    @abstractmethod
    def is_plain(self, term: Term, *, strict: bool = False) -> bool:
        """Whether it has that sign with no help from a fact."""

    def equal(self, left: Term, right: Term, *, or_try: bool = False) -> str:
        """Prove left = right. With `or_try`, write an attempt for Coq to judge even if they differ."""
        if left == right:
            return call("@eq_refl R", self.real(left))

        def prove() -> str:
            scale, remainder = self.numerator(left - right)
            if remainder and not or_try:
                raise Unexportable("two forms of one expression do not expand to the same terms")
            if scale == ONE:
                return self.by_ring(left, right)
            return call("cancel", self.sign(scale, strict=True), self.by_ring((left - right) * scale, ZERO))

        return self.once(Term("=", left, right), prove)

    def by_ring(self, left: Term, right: Term) -> str:
        places: dict[Term, int] = {}

        def reified(term: Term) -> str:
            if term.kind == "number":
                return f"(Num ({term.head.numerator}) {term.head.denominator})"
            if term.kind not in RING:
                return f"(Var {places.setdefault(term, len(places))})"
            return call(RING[term.kind], *map(reified, term.parts), *([term.head] if term.head else []))

        rules = self.reduced(left - right)[1]
        pairs = "; ".join(f"({reified(one.pattern)}, {reified(one.value)})" for one in rules)
        proofs = [self.once(Term("=", one.pattern, one.value), one.proof) for one in reversed(rules)]
        hold = reduce(lambda later, one: call("conj", one, later), proofs, "I")
        sides = reified(left), reified(right)
        return call("by_ring", f"[{'; '.join(map(self.real, places))}] [{pairs}]", *sides, hold, "computed")

    def numerator(self, term: Term) -> tuple[Term, Polynomial]:
        """Return a product of the polynomials that it divides by, and the term times that."""
        scale: list[Term] = []
        while True:
            polynomial = self.reduced(term * multiplied(scale) if scale else term)[0]
            inverses = [one for one in atoms(polynomial) if one.kind == "/" and one.parts[0].kind in RING]
            if not inverses:
                return multiplied(scale), polynomial
            last = max(inverses, key=_rank)
            scale.append(_held(last.parts[0]) ** max(dict(one).get(last, 0) for one in polynomial))

    def reduced(self, term: Term) -> tuple[Polynomial, list[Rule]]:
        """Return its normal form, and the rules that lead there. An atom that cancels is never opened."""
        if term in self._reduced:
            return self._reduced[term]
        polynomial, rules, done = expanded(term), [], set[Term]()
        for rule_for in (self._step, self._relation):
            while pending := atoms(polynomial) - done:
                atom = max(pending, key=_rank)
                rule = rule_for(atom)
                after = rewritten(polynomial, rule.pattern, expanded(rule.value)) if rule else polynomial
                if rule and after != polynomial:
                    polynomial = after
                    rules.append(rule)
                else:
                    done.add(atom)
            done.clear()
        self._reduced[term] = polynomial, rules
        return polynomial, rules

    def _relation(self, atom: Term) -> Rule | None:
        """Return the equation that defines an atom in its simplest form."""
        x = atom.parts[0] if atom.parts else atom
        match atom.kind:
            case "sqrt":
                return Rule(atom**2, _held(x), lambda: call("pow2_sqrt _", self.sign(x)))
            case "/":
                return Rule(atom * _held(x), ONE, lambda: call("inverse_cancels", self.sign(x, strict=True)))
            case "Rabs":
                return Rule(atom**2, x**2, lambda: call("pow2_abs", self.real(x)))
            case "base":
                return Rule(atom, x, lambda: self.equal(x, x))
            case "exp" if primes := self._degree(atom):
                prime = min(primes)
                power = Term("exp", number(prime) * x)
                value = written(self.reduced(power)[0])
                return Rule(
                    atom**prime, _held(value), lambda: call("exp_power", prime, self.equal(power, value))
                )
        return None

    def _degree(self, atom: Term) -> dict[int, int]:
        """Return the prime factors of q, with their powers, if the atom is a root exp(x/q)."""
        weights = [*self.reduced(atom.parts[0])[0].values()]
        is_root = len(weights) == 1 and weights[0].numerator == 1 and 1 / weights[0] <= _LARGEST_DEGREE
        return factorint(weights[0].denominator) if is_root else {}

    def _step(self, atom: Term) -> Rule | None:
        """Return a step towards the atom's simplest form, or None if it is in that form."""
        if atom not in self._steps:
            self._steps[atom] = None if atom.kind == "base" else self._opened(atom) or self._tidied(atom)
        return self._steps[atom]

    def _opened(self, atom: Term) -> Rule | None:
        """Use what the atom's function does to the outermost operation of its argument."""
        if atom.kind == "entry":
            return None
        if atom.kind in TOTALS:
            return self._total(atom)
        kind, x, real, sign = atom.kind, atom.parts[0], self.real, self.sign
        y, power = x.parts[0] if x.parts else x, x.head

        def rule(value: Term, lemma: str, *arguments: Term | str) -> Rule:
            texts = [real(one) if isinstance(one, Term) else one for one in arguments]
            return Rule(atom, value, lambda: call(lemma, *texts))

        def if_signed(value: Term, lemma: str, signed: Term) -> Rule | None:
            strict = kind in ("ln", "exp")
            found = Rule(atom, value, lambda: call(lemma, sign(signed, strict=strict)))
            return found if self.is_plain(signed, strict=strict) else None

        if atom in _AT_NUMBERS:
            return rule(*_AT_NUMBERS[atom])
        match kind, x.kind:
            case "whole", "^":
                return rule(whole(y ** (power - 1) * y), "@eq_refl R", atom)
            case "whole", "exp":
                base, exponent = map(whole, base_and_exponent(x))
                value = Term("exp", exponent * Term("ln", base))
                return Rule(atom, value, lambda: call("power_IZR", sign(base, strict=True), sign(exponent)))
            case "whole", _:
                self.whole(x)  # it refuses any other kind than these
                lemma = {"+": "plus", "*": "mult", "-": "opp", "Rabs": "abs", "Rmax": "max", "Rmin": "min"}[
                    x.kind
                ]
                return rule(Term(x.kind, *map(whole, x.parts)), f"{lemma}_IZR", *map(self.whole, x.parts))
            case "Rmax" | "Rmin", _:
                spread = Term("Rabs", x - atom.parts[1])
                value = HALF * (x + atom.parts[1] + (spread if kind == "Rmax" else -spread))
                return rule(value, f"{kind}_is", *atom.parts)
            case "/", "number":
                value = number(1 / x.head)
                return Rule(atom, value, lambda: call("inverse_is", self.equal(x * value, ONE)))
            case "/", "/":
                return rule(y, "Rinv_inv", y)
            case "/", "^":
                return rule((y**-1) ** power, "inverse_power", y, str(power))
            case "/", "sqrt":
                return rule(x * y**-1, "inverse_sqrt", y)
            case "/", "exp" if not self._step(x) and (root := self._relation(x)):
                value = x ** (root.pattern.head - 1) * written(self.reduced(root.value)[0]) ** -1
                return Rule(atom, value, lambda: call("inverse_is", self.equal(x * value, ONE)))
            case "sqrt", "exp" if not self._step(x):
                return rule(Term("exp", HALF * y), "sqrt_exp", y)
            case "sqrt", "/":
                return rule(Term("sqrt", y) ** -1, "sqrt_inv", y)
            case "sqrt", "^" if power % 2 == 0:
                return rule(Term("^", Term("Rabs", y), head=power // 2), "sqrt_even", y, str(power // 2))
            case "sqrt", "^":
                return if_signed(Term("sqrt", y) ** power, f"sqrt_power {power}", y)
            case "Rabs", _ if self.is_plain(x):
                return if_signed(x, "Rabs_pos_eq _", x)
            case "Rabs", "-":
                return rule(Term("Rabs", y), "Rabs_Ropp", y)
            case "ln", "^":
                return if_signed(number(power) * Term("ln", y), f"ln_power {power}", y)
            case "ln", "/":
                return if_signed(-Term("ln", y), "ln_Rinv _", y)
            case "ln", "sqrt":
                return if_signed(HALF * Term("ln", y), "ln_sqrt", y)
            case "ln", "exp":
                return rule(y, "ln_exp", y)
            case "exp", "ln":
                return if_signed(y, "exp_ln _", y)
            case "exp", "-":
                return rule(Term("exp", y) ** -1, "exp_Ropp", y)
        return self._exponential(atom) if kind == "exp" else self._split(atom)

    def _split(self, atom: Term) -> Rule | None:
        """Take a factor out of the argument, if one has the sign that this needs."""
        kind, x = atom.kind, atom.parts[0]
        factors, strict = _factors(x), kind == "ln"
        first = next((one for one in factors if kind == "/" or self.is_plain(one, strict=strict)), None)
        if len(factors) < 2 or first is None:
            return None
        factors.remove(first)
        rest = multiplied(factors)
        lemma, signed = {"/": ("inverse", []), "sqrt": ("sqrt", [first]), "ln": ("ln", [first, x])}.get(
            kind, (kind, [])
        )

        def proof() -> str:
            signs = (self.sign(one, strict=strict) for one in signed)
            return call(f"{lemma}_split", self.equal(x, first * rest), *signs)

        return Rule(atom, Term("+" if strict else "*", Term(kind, first), Term(kind, rest)), proof)

    def _exponential(self, atom: Term) -> Rule | None:
        """Split the exponent into its terms, a multiple into halves, and a root by partial fractions."""
        x = atom.parts[0]
        polynomial = self.reduced(x)[0]
        if not polynomial:
            return None
        weight = polynomial[monomial := in_order(polynomial)[0]]
        primes, square = self._degree(atom), written({monomial: 2 * weight})
        if primes.keys() == {2} and self._step(Term("exp", square)):  # as in exp(1/2 · ln K), which is √K
            value = Term("sqrt", Term("exp", square))
            return Rule(atom, value, lambda: call("exp_half", self.equal(x, HALF * square)))
        if len(primes) > 1:
            degree = pow(*min(primes.items()))
            weight = Fraction(pow(weight.denominator // degree, -1, degree), degree)
        elif len(polynomial) == 1 and (weight := Fraction(weight.numerator // 2, weight.denominator)) <= 0:
            return None
        first = written({monomial: weight})
        rest = written(self.reduced(x - first)[0])
        value = Term("exp", first) * Term("exp", rest)
        return Rule(atom, value, lambda: call("exp_split", self.equal(x, first + rest)))

    def _total(self, total: Term) -> Rule | None:
        """Split a sum by linearity, or expand the factors of a product."""
        index, (last, body) = total.head, total.parts
        n, is_sum = self.whole(last), total.kind == "sum"
        if last == ZERO:
            return Rule(total, value := ZERO if is_sum else ONE, lambda: self.equal(value, value))
        if is_sum and body == ONE:
            return Rule(total, whole(last), lambda: call("sum_one", n, self.sign(whole(last))))
        polynomial = self.reduced(body)[0]
        if not is_sum:
            same = total.with_part(1, tidy := written(polynomial))
            self.origins.setdefault(tidy, []).append(body)
            return None if tidy == body else Rule(total, same, lambda: self.termwise(total, tidy))
        groups = grouped(polynomial, (one for one in atoms(polynomial) if index in one.free))
        if groups == [(ONE, body)]:
            return None
        tidy, value, split = ZERO, ZERO, call("sum_none", n)
        for outside, inside in groups:
            tidy, value = outside * inside + tidy, outside * total.with_part(1, inside) + value
            split = call("sum_more", self.real(outside), self.function([index], inside), split)
        return Rule(total, value, lambda: call("eq_trans", self.termwise(total, tidy), split))

    def termwise(self, total: Term, body: Term, prove: Callable[[], str] | None = None) -> str:
        """Prove that a sum or a product is the same with another body."""
        index, (last, old) = total.head, total.parts
        each = self.for_all({index: last}, prove or (lambda: self.equal(old, body)))
        bodies = (self.function([index], one) for one in (old, body))
        return call(f"{total.kind}_eq", self.whole(last), *bodies, each)

    def _tidied(self, atom: Term) -> Rule | None:
        """Put the first argument that is not in its normal form into that form."""
        if atom.kind != "entry" and atom.kind not in TOTALS:
            x, polynomial = atom.parts[0], self.reduced(atom.parts[0])[0]
            tidy = written(polynomial)
            if len(polynomial) > 1 and atom.kind in ("sqrt", "/", "Rabs"):
                weights = polynomial.values()
                size = Fraction(gcd(*(w.numerator for w in weights)), lcm(*(w.denominator for w in weights)))
                turn = -1 if atom.kind == "Rabs" and polynomial[in_order(polynomial)[0]] < 0 else 1
                tidy = written(scaled(polynomial, turn / size))
                self.origins.setdefault(tidy, []).append(number(turn / size) * x)
                tidy = -tidy if turn < 0 else tidy
                tidy = tidy if size == 1 else number(size) * tidy
            elif x.kind == "number" and x.head > 0 and atom.kind != "exp":
                tidy = multiplied(_factors(x))
            else:
                self.origins.setdefault(tidy, []).append(x)
            function = "Rinv" if atom.kind == "/" else atom.kind
            rule = Rule(atom, atom.with_part(0, tidy), lambda: call("f_equal", function, self.equal(x, tidy)))
            return None if tidy == x else rule
        for place, index in enumerate(atom.parts if atom.kind == "entry" else atom.parts[:1]):
            if (tidy := self._tidy_index(index)) != index:
                return self._at_equal_index(atom, place, tidy)
        return None

    def _tidy_index(self, index: Term) -> Term:
        """Return the one term that stands for every index that is equal to this one."""
        tidy = written(self.reduced(whole(index))[0])
        try:
            self.whole(tidy)
        except Unexportable:  # 2^(n − 1) has become 2^n / 2, so the first form that was met serves instead
            return self._indices.setdefault(tidy, index)
        return tidy

    def _at_equal_index(self, atom: Term, place: int, new: Term) -> Rule:
        def proof() -> str:
            old, function = atom.parts[place], self.function([_HOLE], atom.with_part(place, entry(_HOLE)))
            same = call("eq_IZR", self.whole(old), self.whole(new), self.equal(whole(old), whole(new)))
            return call("f_equal", function, same)

        return Rule(atom, atom.with_part(place, new), proof)


def _held(term: Term) -> Term:
    """Keep a polynomial in one piece, so that it can cancel against its inverse."""
    return Term("base", term) if term.kind in RING and term.kind != "number" else term


def _rank(atom: Term) -> tuple[int, str, int, str]:
    """Order atoms so that an atom's relation brings in only lower ones."""
    core, height = atom, 0
    while core.kind in ("sqrt", "/", "base"):
        core, height = core.parts[0], height + {"sqrt": 3, "/": 2, "base": 1}[core.kind]
    return len(core.key), core.key, height, atom.key


def _factors(term: Term) -> list[Term]:
    if term.kind == "*":
        return [factor for part in term.parts for factor in _factors(part)]
    if term.kind == "-":
        return [number(-1), *_factors(term.parts[0])]
    if term.kind != "number" or term.head in (-1, 0, 1):
        return [term]
    above, below = (factorint(one, _LARGEST_DIVISOR) for one in term.head.as_integer_ratio())
    powers = above | {prime: -power for prime, power in below.items()}
    return [number(prime) ** power for prime, power in sorted(powers.items())]
