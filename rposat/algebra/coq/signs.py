"""Prove the signs that the kernel's `Signs` reads off: from a term's shape, its expansion, or a known gap."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Context, Decimal, DecimalException
from typing import Any

from rposat.algebra.coq.identities import Identities
from rposat.algebra.coq.polynomials import (
    Polynomial,
    atoms,
    grouped,
    in_order,
    plus,
    rewritten,
    scaled,
    written,
)
from rposat.algebra.coq.script import Known, call
from rposat.algebra.coq.terms import ONE, ZERO, Name, Term, Unexportable, entry, number, whole
from rposat.algebra.coq.text import Printer

_WORD = {False: "nonneg", True: "positive"}
_BY_PARTS = {"*": "times", "/": "inverse", "sqrt": "sqrt", "Rabs": "Rabs", "Rmin": "Rmin"}
_ALWAYS = {("sqrt", False): "sqrt_pos", ("Rabs", False): "Rabs_pos", ("exp", True): "exp_pos"}
_NUMBERS = {
    "+": "Plus",
    "*": "Times",
    "-": "Minus",
    "/": "Inverse",
    "sqrt": "Root",
    "ln": "Log",
    "exp": "Exp",
}


class Signs(Identities):
    """The signs and identities of one file, and the instances of the facts that are in scope."""

    def __init__(self, ranges: dict[Name, Term | None]) -> None:
        super().__init__(ranges)
        self._uses_facts = True
        self._plain: dict[tuple[Term, bool], bool] = {}
        # The signs that are being looked for, or were not found, each with the scope of the search.
        self._sought: dict[tuple[Term, bool, bool], object] = {}

    def sign(self, term: Term, *, strict: bool = False) -> str:
        if proof := self.find(term, strict):
            return proof
        raise Unexportable(
            f"it is not clear why 0 {'<' if strict else '≤'} {Printer(self).real(term, 99):.200}"
        )

    def is_plain(self, term: Term, *, strict: bool = False) -> bool:
        if (term, strict) not in self._plain:
            before, self._uses_facts = self._uses_facts, False
            try:
                self._plain[term, strict] = self.find(term, strict) is not None
            finally:
                self._uses_facts = before
        return self._plain[term, strict]

    def find(self, term: Term, strict: bool) -> str | None:
        """Prove that the term is at least 0, or above 0 if `strict`. Return None if no proof is found."""
        key = term, strict, self._uses_facts
        if self._sought.get(key) == self.scope:
            return None
        self._sought[key] = self.scope
        claim = Term("<" if strict else "<=", ZERO, term)
        proof = self._by_shape(term, strict)
        if not proof and term.kind != "number":
            proof = self.once(claim, lambda: self._by_algebra(term, strict), self._uses_facts)
        if proof:
            self._sought.pop(key, None)
        return proof

    def _by_shape(self, term: Term, strict: bool) -> str | None:
        kind, parts, word, find = term.kind, term.parts, _WORD[strict], self.find
        if kind == "number":
            return _of_rational(term, strict) if term.head > 0 or (term.head == 0 and not strict) else None
        if (kind, strict) in _ALWAYS:
            return call(_ALWAYS[kind, strict], self.real(parts[0]))
        if kind == "exp" or (kind == "entry" and term.head.sign == "positive" and not strict):
            return _applied("Rlt_le _ _", find(term, True))
        if kind == "entry":
            return self._declared(term, strict)
        if kind == "-" and parts[0].kind == "entry":
            return self._declared_negative(parts[0], strict)
        if kind == "base":
            return find(parts[0], strict)
        if kind == "+" and parts[1] == -ONE and parts[0].kind == "entry" and parts[0].head.is_whole:
            return None if strict else _applied("nonneg_less_one", find(parts[0], True))
        if kind == "+":
            return self._of_sum(parts[0], parts[1], strict)
        if kind == "^" and term.head % 2 == 0 and not strict:
            return call("nonneg_even", self.real(parts[0]), term.head // 2)
        if kind == "^":
            return _applied(f"{word}_power {term.head}", find(parts[0], strict))
        if kind == "ln":
            return _applied(f"{word}_ln", find(parts[0] - ONE, strict))
        if kind == "Rmax":
            for side, part in zip("lr", parts, strict=True):
                if proof := find(part, strict):
                    below = call(f"Rmax_{side}", *map(self.real, parts))
                    return call("Rlt_le_trans _ _ _" if strict else "Rle_trans _ _ _", proof, below)
        if kind == "product" or (kind == "sum" and not strict):
            each = self.for_all({term.head: parts[0]}, lambda: find(parts[1], strict))
            return _applied(
                f"{word}_{kind}", self.whole(parts[0]), self.function([term.head], parts[1]), each
            )
        if kind in _BY_PARTS:
            return _applied(f"{word}_{_BY_PARTS[kind]}", *(find(part, strict) for part in parts))
        return None

    def _of_sum(self, left: Term, right: Term, strict: bool) -> str | None:
        if not (second := self.find(right, False)) or not (first := self.find(left, False)):
            return None
        if not strict:
            return call("nonneg_plus", first, second)
        return _applied("positive_plus_right", first, self.find(right, True)) or _applied(
            "positive_plus_left", self.find(left, True), second
        )

    def _declared(self, term: Term, strict: bool) -> str | None:
        name = term.head
        if name.sign != ("positive" if strict else "nonnegative"):
            return None
        if name not in self.scope.ranges:
            proof = call(self.sign_of(name), *map(self.whole, term.parts))
        elif self.scope.ranges[name]:
            proof = call("among_first", self.range_of(name))
        else:
            proof = self.range_of(name)
        return call(f"IZR_{'lt' if strict else 'le'} 0", self.whole(term), proof) if name.is_whole else proof

    def _declared_negative(self, term: Term, strict: bool) -> str | None:
        name = term.head
        if name.sign != ("negative" if strict else "nonpositive"):
            return _applied("Rlt_le _ _", self.find(-term, True)) if name.sign == "negative" else None
        proof = call(self.sign_of(name), *map(self.whole, term.parts))
        proof = call(f"IZR_{'lt' if strict else 'le'} _ 0", proof) if name.is_whole else proof
        return call(f"{_WORD[strict]}_opposite", proof)

    def _by_algebra(self, term: Term, strict: bool) -> str | None:
        for way in (self.by_expanding, self._by_intervals, self._by_known_gap, self._by_origin):
            with suppress(Unexportable):  # it needed another sign, and that was not found
                if proof := way(term, strict):
                    return proof
        return None

    def by_expanding(self, term: Term, strict: bool, *, or_try: bool = False) -> str | None:
        """Prove a sign term by term. With `or_try`, claim that no coefficient is below 0, true or not."""
        scale, polynomial = self.numerator(term)
        found = self._visible(polynomial, strict) or self._visible(_from_least_values(polynomial), strict)
        if or_try and not found:
            found = self._visible(polynomial, strict, or_try=True)
        if not found:
            return None
        if scale == ONE:
            return call(f"{_WORD[strict]}_as", self.by_ring(term, found[0]), found[1])
        proof = call(f"{_WORD[strict]}_as", self.by_ring(term * scale, found[0]), found[1])
        return call(f"{_WORD[strict]}_scaled", self.sign(scale, strict=True), proof)

    def _visible(
        self, polynomial: Polynomial, strict: bool, *, or_try: bool = False
    ) -> tuple[Term, str] | None:
        """Arrange the polynomial as a sum whose terms each have the sign, and prove that it has it too."""
        groups = grouped(polynomial, (one for one in atoms(polynomial) if not one.is_number))
        if not or_try and any(_estimate(weight) < 0 for weight, _ in groups):
            return None
        if strict:
            first = next((one for one in groups if all(self.find(part, True) for part in one)), None)
            if first is None:
                return None
            groups.sort(key=lambda one: one != first)
        total, proof = ZERO, _of_rational(ZERO, False)
        for place, (weight, rest) in reversed([*enumerate(groups)]):
            is_strict = strict and place == 0
            signs = self.find(weight, is_strict), self.find(rest, is_strict)
            if or_try and not signs[0]:
                signs = _of_number(weight, False), signs[1]
            if not (own := _applied(f"{_WORD[is_strict]}_times", *signs)):
                return None
            total = weight * rest + total
            proof = call("positive_plus_left" if is_strict else "nonneg_plus", own, proof)
        return total, proof

    def _by_intervals(self, term: Term, strict: bool) -> str | None:
        return _of_number(term, strict) if term.is_number and _estimate(term) > 0 else None

    def _by_origin(self, term: Term, strict: bool) -> str | None:
        for origin in [*self.origins.get(term, ())]:
            if proof := self.find(origin, strict):
                return call(f"{_WORD[strict]}_as", self.equal(term, origin), proof)
        return None

    def _by_known_gap(self, term: Term, strict: bool) -> str | None:
        """Prove it for a positive multiple of a known gap, plus a number."""
        polynomial = self.reduced(term)[0]
        names = written(polynomial).free
        if not (self._uses_facts and names):
            return None
        pivot = next(one for one in in_order(polynomial) if any(atom.free for atom, _ in one))
        for known in self._relations():
            left, right = known.claim.parts
            gap = self.reduced(right - left)[0] if names <= known.claim.free else {}
            if pivot not in gap or (weight := polynomial[pivot] / gap[pivot]) < 0:
                continue
            rest = written(plus([polynomial, scaled(gap, -weight)]))
            with suppress(Unexportable):
                if rest.is_number and (spare := self.find(rest, strict)):
                    fact = self.instance(known)
                    fact = call("Req_le _ _", fact) if known.claim.kind == "=" else fact
                    most = call("nonneg_times", self.sign(number(weight)), call("nonneg_gap", fact))
                    proof = call("positive_plus_right" if strict else "nonneg_plus", most, spare)
                    same = self.equal(term, number(weight) * (right - left) + rest)
                    return call(f"{_WORD[strict]}_as", same, proof)
        return None

    def _relations(self) -> Iterator[Known]:
        for index, last in self.scope.ranges.items():
            if last:
                yield Known(Term("<=", entry(index), whole(last)), call("among_last", self.range_of(index)))
        yield from (known for known in self.scope.facts.values() if known.claim.kind != "->")

    def instance(self, known: Known, values: Mapping[Name, Term] | None = None) -> str:
        """Prove a fact at the indices in scope, or at `values`. An index that only its proof has is 1."""
        chosen = {name: entry(name) for name in known.claim.free} | dict(values or {})
        texts = []
        for one in known.arguments:
            if isinstance(one, str):
                texts.append(one)
            elif isinstance(one, Name):
                texts.append(self.whole(chosen.get(one, ONE)))
            else:
                texts.append(self.in_range(chosen.get(one[0], ONE), one[1]))
        return call(known.lemma, *texts)

    def in_range(self, value: Term, last: Term | None) -> str:
        """Prove that a whole number is from 1 to `last`, or just above 0 if that is None."""
        own = self.scope.ranges.get(value.head) if value.kind == "entry" else None
        if last is None:
            return call("lt_IZR 0", self.whole(value), self.sign(whole(value), strict=True))
        if own == last:
            return self.range_of(value.head)
        if own and (wider := self.find(whole(last) - whole(own), False)):
            return call("among_wider", self.whole(last), self.range_of(value.head), wider)
        signs = self.sign(whole(value), strict=True), self.sign(whole(last) - whole(value))
        return call("among_real", self.whole(last), self.whole(value), *signs)


def _applied(lemma: str, *arguments: str | None) -> str | None:
    return call(lemma, *arguments) if all(arguments) else None


def _from_least_values(polynomial: Polynomial) -> Polynomial:
    """Write each positive whole number n as (n − 1) + 1, and each x that is at most 0 as −(−x)."""
    for atom in atoms(polynomial):
        if atom.kind == "entry" and atom.head.is_whole and atom.head.sign == "positive":
            above = {frozenset({(atom - ONE, 1)}): ONE.head, frozenset(): ONE.head}
            polynomial = rewritten(polynomial, atom, above)
        elif atom.kind == "entry" and atom.head.sign in ("negative", "nonpositive"):
            polynomial = rewritten(polynomial, atom, {frozenset({(-atom, 1)}): -ONE.head})
    return polynomial


def _of_rational(term: Term, strict: bool) -> str:
    return f"({_WORD[strict]}_number ({term.head.numerator}) {term.head.denominator} eq_refl)"


def _of_number(term: Term, strict: bool) -> str:
    """Have Coq find the sign of a number by intervals."""

    def reified(part: Term) -> str:
        if part.kind == "number":
            return f"(Ratio ({part.head.numerator}) {part.head.denominator})"
        if part.kind == "^":
            return call("Power", reified(part.parts[0]), part.head)
        if part.kind not in _NUMBERS:
            raise Unexportable("a number has an absolute value in it")
        return call(_NUMBERS[part.kind], *map(reified, part.parts))

    proof = call("by_intervals", reified(term), "computed")
    return proof if strict else call("Rlt_le _ _", proof)


def _estimate(term: Term) -> Decimal:
    """Work out a number roughly, to decide what to claim of it. It is 0 if that fails."""
    context = Context(prec=60)
    functions: dict[str, Any] = {
        "+": context.add,
        "*": context.multiply,
        "-": context.minus,
        "Rabs": context.abs,
    }
    functions |= {"sqrt": context.sqrt, "ln": context.ln, "exp": context.exp}

    def value(part: Term) -> Decimal:
        if part.kind == "number":
            return context.divide(*part.head.as_integer_ratio())
        if part.kind in ("^", "/"):
            return context.power(value(part.parts[0]), part.head or -1)
        return functions[part.kind](*map(value, part.parts))

    with suppress(DecimalException, KeyError):
        return value(term)
    return Decimal(0)
