"""Prove each line of a derivation, by the counterpart in Coq of the kernel's rule that gave it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from sympy import Expr, IndexedBase, Lambda, Symbol

from rposat.algebra.coq.script import Known, call
from rposat.algebra.coq.signs import Signs
from rposat.algebra.coq.terms import (
    ONE,
    TOTALS,
    ZERO,
    Name,
    Term,
    Unexportable,
    at,
    claim_of,
    entry,
    multiplied,
    name_of,
    number,
    put,
    term_of,
    whole,
)
from rposat.algebra.coq.text import Statement, conjunction, places, ranges_in
from rposat.algebra.kernel.derivation import Lemma
from rposat.algebra.kernel.terms import Formula, Limits, Line, Relation, Summand, as_product

# What a rule proves, as Coq has it, and the proof. sympy may have simplified that into the line's formula.
Shown = tuple[Term, str]
_WORD = {"<=": "le", "=": "eq"}


class StepError(Exception):
    """A line cannot be exported. The message names it, and says why."""


def _le(left: Term, right: Term) -> Term:
    return Term("<=", left, right)


def part_of(proof: str, place: int, count: int) -> str:
    """Take one claim from the proof of a conjunction of `count` claims."""
    rest = reduce(lambda later, _: call("proj2", later), range(place), proof)
    return rest if place == count - 1 else call("proj1", rest)


class Rules(Signs):
    """The lines of one proof. `premises` names the hypothesis for each, and `cite` gives a lemma's name."""

    def __init__(
        self,
        ranges: dict[Name, Term | None],
        premises: Mapping[Term, str],
        cite: Callable[[Lemma], tuple[str, Statement]],
    ) -> None:
        super().__init__(ranges)
        self._premises, self._cite = premises, cite
        self._uses: dict[int, str] = {}

    def follow(self, lines: Sequence[Line]) -> None:
        """Prove the lines in turn, and add them to the facts in scope."""
        for line in lines:
            try:
                claim, (rule, *details) = claim_of(line.formula), line.how
                if rule == "assume":
                    self.learn(self._everywhere(claim, self._premises[claim]))
                else:
                    shown, proof = getattr(self, f"_{rule}")(claim, line.reasons, *details)
                    self.learn(self.known(claim, self.restated(shown, proof, claim)))
            except (Unexportable, RecursionError) as error:
                reason = error if isinstance(error, Unexportable) else "it expands to too many terms"
                raise StepError(f"at the step “{line.formula}” ({line.rule}), {reason}") from None

    def fact(self, formula: Formula | Term, wanted: Term | None = None) -> str:
        """Prove a fact at the indices in scope, in the `wanted` form if one is given."""
        claim = formula if isinstance(formula, Term) else claim_of(formula)
        return self.restated(claim, self.instance(self.scope.facts[claim]), wanted or claim)

    def restated(self, claim: Term, proof: str, wanted: Term) -> str:
        """Turn the proof of a claim into that of one with equal sides."""
        if claim == wanted:
            return proof
        if claim.kind != "->":
            return call(f"{_WORD[claim.kind]}_restated", proof, *map(self.equal, claim.parts, wanted.parts))
        (condition, conclusion), (given, goal) = claim.parts, wanted.parts
        return self._if(
            given, given, lambda: self.restated(conclusion, call(proof, self.fact(given, condition)), goal)
        )

    def _everywhere(self, claim: Term, lemma: str) -> Known:
        """Take a claim as `Printer.everywhere` states it, for the ranged indices that no case has fixed."""
        ranges = self._free_in(claim)
        return Known(claim, lemma, (*ranges, *ranges.items()))

    def _free_in(self, claim: Term) -> dict[Name, Term | None]:
        free = claim.free - self.scope.held
        return {index: last for index, last in self.scope.ranges.items() if last and index in free}

    def _if(self, condition: Term, recorded: Term, prove: Callable[[], str]) -> str:
        """Prove something under a condition, which fixes its indices and is a fact in its `recorded` form."""
        name, text = self.hypothesis(object()), self.real(condition, 99)
        held = self.scope.held | condition.free | recorded.free
        with self.changed(held=held, hypotheses={**self.scope.hypotheses, name: text}):
            self.learn(self.known(recorded, self.restated(condition, name, recorded)))
            return f"(fun {name} : {text} => {prove()})"

    def _case(self, condition: Term, lines: Sequence[Line], goal: Term) -> str:
        def prove() -> str:
            self.follow(lines[1:])
            return self.fact(goal)

        return self._if(condition, claim_of(lines[0].formula), prove)

    def _show(self, claim: Term, certificate: Sequence[Summand], recorded: Expr) -> Shown:
        (left, right), is_equality = claim.parts, claim.kind == "="
        total, proof = ZERO, self.equal(ZERO, ZERO) if is_equality else self.sign(ZERO)
        for summand in certificate:
            term, own = self._summand(summand, is_equality)
            total, proof = total + term, call("zero_plus" if is_equality else "nonneg_plus", proof, own)
        if is_equality:
            return claim, call("eq_by_certificate", proof, self.equal(right - left, total, or_try=True))
        remainder, simplified = right - left - total, term_of(recorded)
        if not (spare := self.by_expanding(remainder, False)):  # sympy may have cancelled a denominator
            spare = call("nonneg_as", self.equal(remainder, simplified), self._attempt(simplified))
        return claim, call("le_by_certificate", proof, spare)

    def _summand(self, summand: Summand, is_zero: bool) -> Shown:
        """Return the value of one summand of a certificate, and prove that it is 0, or else at least 0."""
        product = as_product(summand)
        weight, facts = term_of(product.weight), sorted(product.facts, key=lambda one: not one.is_equality)
        gaps = [term_of(one.right) - term_of(one.left) for one in facts]
        if facts and facts[0].is_equality:
            rest = multiplied([weight, *gaps[1:]])
            zero = call("zero_times", self.real(rest), call("zero_gap", self.fact(facts[0])))
            return gaps[0] * rest, zero if is_zero else call("Req_le_sym _ _", zero)
        signs = [self._attempt(weight), *(call("nonneg_gap", self.fact(one)) for one in facts)]
        return multiplied([weight, *gaps]), reduce(partial(call, "nonneg_times"), signs)

    def _attempt(self, term: Term) -> str:
        """Prove that it is at least 0. If a wrong constant spoils that, it is for Coq to say so."""
        return self.find(term, False) or self.by_expanding(term, False, or_try=True) or self.sign(term)

    def _by_squares(self, claim: Term, reasons: Sequence[Formula]) -> Shown:
        left, right = claim.parts
        return claim, call("by_squares", self.sign(right), self.fact(reasons[0], _le(left**2, right**2)))

    def _absolute(self, claim: Term, _: Any, x: Expr) -> Shown:
        inner, size = term_of(x), claim.parts[1]
        is_itself = not self.numerator(claim.parts[0] - inner)[1]
        side, lemma = (inner, "Rle_abs") if is_itself else (-inner, "opposite_le_Rabs")
        proof = call(
            "le_restated", call(lemma, self.real(inner)), self.equal(side, side), self._size(inner, size)
        )
        return _le(side, size), proof

    def _absolute_at_most(self, claim: Term, sides: Sequence[Relation]) -> Shown:
        x, (size, bound) = term_of(sides[0].left), claim.parts
        proof = call("absolute_at_most", self.fact(sides[0]), self.fact(sides[1], _le(-x, bound)))
        return claim, call("le_restated", proof, self._size(x, size), self.equal(bound, bound))

    def _size(self, x: Term, size: Term) -> str:
        """Prove |x| = size. The kernel may have used a fact to drop the bars."""
        if not self.numerator(Term("Rabs", x) - size)[1]:
            return self.equal(Term("Rabs", x), size)
        same = self.equal(Term("Rabs", x), Term("Rabs", size))
        return call("eq_trans", same, call("Rabs_pos_eq _", self.sign(size)))

    def _log_tangent(self, _: Term, __: Any, value: Expr) -> Shown:
        x = term_of(value)
        return _le(Term("ln", x), x - ONE), call("log_tangent", self.sign(x, strict=True))

    def _log_parabola(self, _: Term, __: Any, value: Expr, least: Expr) -> Shown:
        x, low = term_of(value), term_of(least)
        proof = call(
            "log_parabola", self.sign(low, strict=True), self.fact(_le(low, x)), self.fact(_le(low, ONE))
        )
        return _le(x - ONE - (x - ONE) ** 2 * (number(2) * low) ** -1, Term("ln", x)), proof

    def _summed(self, claim: Term, reasons: Sequence[Formula], limits: Limits) -> Shown:
        index, last, each = name_of(limits[0]), term_of(limits[2]), claim_of(reasons[0])
        bodies = (self.function([index], side) for side in each.parts)
        proof = self.for_all({index: last}, lambda: self.fact(each))
        total = Term(claim.kind, *(Term("sum", last, side, head=index) for side in each.parts))
        return total, call(f"sum_{_WORD[claim.kind]}", self.whole(last), *bodies, proof)

    def _telescoped(self, _: Term, __: Any, potential: Expr, limits: Limits) -> Shown:
        index, last, now = name_of(limits[0]), term_of(limits[2]), term_of(potential)
        before, start, end = (at(now, {index: value}) for value in (entry(index) - ONE, ZERO, last))
        proof = call("telescope", self.whole(last), self.function([index], now), self.sign(whole(last)))
        return Term("=", Term("sum", last, now - before, head=index), end - start), proof

    def _cauchy_schwarz(self, _: Term, __: Any, first: Expr, second: Expr, limits: Limits) -> Shown:
        index, last, f, g = name_of(limits[0]), term_of(limits[2]), term_of(first), term_of(second)
        mixed, ours, theirs = (Term("sum", last, body, head=index) for body in (f * g, f**2, g**2))
        proof = call("cauchy_schwarz", self.whole(last), *(self.function([index], one) for one in (f, g)))
        return _le(mixed**2, ours * theirs), proof

    def _within_range(self, claim: Term, _: Any) -> Shown:
        index, last = claim.parts
        return _le(index, whole(last)), call("among_last", self.in_range(index, last))

    def _last_term(self, claim: Term, _: Any) -> Shown:
        total = claim.parts[0]
        index, (last, body) = total.head, total.parts
        split = Term(
            "+" if total.kind == "sum" else "*", total.with_part(0, last - ONE), at(body, {index: last})
        )
        proof = call(
            f"{total.kind}_last", self.whole(last), self.function([index], body), self.in_range(last, None)
        )
        return Term("=", total, split), proof

    def _one_term(self, claim: Term, _: Any) -> Shown:
        total = claim.parts[1]
        index, (last, body) = total.head, total.parts
        signs = self.for_all({index: last}, lambda: self.sign(body))
        place = self.name(index), signs, self.in_range(entry(index), last)
        return _le(body, total), call("one_term", self.whole(last), self.function([index], body), *place)

    def _reordered(self, claim: Term, _: Any, count: int) -> Shown:
        def lifted(total: Term, index: Name) -> Shown:
            """Return the sum with this index outermost, and the proof that it is the same."""
            if total.head == index:
                return total, self.equal(total, total)
            inner, moved = self._inside(total, lambda body: lifted(body, index))
            last, body = inner.parts[1].parts
            swap = call(
                "sum_swap",
                self.whole(total.parts[0]),
                self.whole(last),
                self.function([total.head, index], body),
            )
            return Term("sum", last, total.with_part(1, body), head=index), call("eq_trans", moved, swap)

        def ordered(total: Term, wanted: Term, left: int) -> Shown:
            if left == 1:
                return total, self.equal(total, total)
            total, first = lifted(total, wanted.head)
            total, second = self._inside(total, lambda body: ordered(body, wanted.parts[1], left - 1))
            return total, call("eq_trans", first, second)

        turned, proof = ordered(claim.parts[0], claim.parts[1], count)
        return claim.with_part(1, turned), proof

    def _inside(self, total: Term, change: Callable[[Term], Shown]) -> Shown:
        """Change the body of a sum or a product into an equal one. Return the new term, and the proof."""
        with self.changed(ranges={**self.scope.ranges, total.head: total.parts[0]}):
            body, proof = change(total.parts[1])
        return total.with_part(1, body), self.termwise(total, body, lambda: proof)

    def _renamed(self, claim: Term, _: Any, index: Symbol) -> Shown:
        total, new = claim.parts[0], name_of(index)
        same = Term("sum", total.parts[0], at(total.parts[1], {total.head: entry(new)}), head=new)
        return Term("=", total, same), self.equal(total, total)

    def _rewritten(self, claim: Term, equalities: Sequence[Relation]) -> Shown:
        equals = {term_of(one.left): one for one in equalities}

        def replaced(term: Term) -> Shown:
            if term in equals:
                return term_of(equals[term].right), self.fact(equals[term])
            if term.kind == "entry" or not any(one.key in term.key for one in equals):
                return term, self.equal(term, term)
            if term.kind in TOTALS:
                return self._inside(term, replaced)
            parts, proofs = zip(*map(replaced, term.parts), strict=True)
            function = {
                "+": "Rplus",
                "*": "Rmult",
                "-": "Ropp",
                "/": "Rinv",
                "^": f"(fun x => x ^ {term.head})",
            }
            lemma = "f_equal" if len(parts) == 1 else "f_equal2"
            return Term(term.kind, *parts, head=term.head), call(
                lemma, function.get(term.kind, term.kind), *proofs
            )

        same, proof = replaced(claim.parts[0])
        return claim.with_part(1, same), proof

    def _squeezed(self, claim: Term, sides: Sequence[Formula]) -> Shown:
        return claim, call("Rle_antisym _ _", *map(self.fact, sides))

    def _at(self, _: Term, reasons: Sequence[Formula], given: Mapping[Symbol, Expr]) -> Shown:
        known = self.scope.facts[claim_of(reasons[0])]
        values = {name_of(index): term_of(value) for index, value in given.items()}
        return at(known.claim, values), self.instance(known, values)

    def _apply(self, claim: Term, reasons: Sequence[Formula]) -> Shown:
        return claim, call(*map(self.fact, reasons))

    def _supposing(self, claim: Term, _: Any, lines: Sequence[Line]) -> Shown:
        return claim, self._case(claim.parts[0], lines, claim.parts[1])

    def _by_cases(self, claim: Term, _: Any, split: Relation, step: int, *cases: Sequence[Line]) -> Shown:
        left, right = map(term_of, split.sides)
        conditions = _le(left, right), _le(right + ONE if step else right, left)
        proofs = [self._case(one, lines, claim) for one, lines in zip(conditions, cases, strict=True)]
        sides = self.real(left), self.real(right)
        if not step:
            return claim, call("real_cases", *sides, self.real(claim), *proofs)
        gap = term_of(split.gap)
        same = self.equal(whole(gap), right - left)
        return claim, call("whole_cases", *sides, self.whole(gap), self.real(claim), same, *proofs)

    def _by_induction(
        self,
        claim: Term,
        _: Any,
        symbol: Symbol,
        up_to: Symbol,
        first: Relation,
        after: Relation,
        lines: Sequence[Line],
    ) -> Shown:
        index, so_far = name_of(symbol), name_of(up_to)
        last, following = self.scope.ranges[index], entry(so_far) + ONE
        others = {one: end for one, end in self._free_in(claim).items() if one != index}
        each = self.everywhere(claim, others)
        name, hypothesis = self.hypothesis(object()), each
        known = Known(claim, name, (*others, *others.items()))
        ranges = dict(self.scope.ranges)
        if so_far != index:
            ranges[index] = entry(so_far)
            hypothesis = f"forall {self.name(index)} : Z, {self.within(index, ranges[index])} -> {each}"
            known = Known(claim, name, (index, (index, ranges[index]), *known.arguments))

        def proved_at(value: Term, fact: Relation) -> str:
            return self.for_all(others, lambda: self.fact(fact, at(claim, {index: value})))

        def step() -> str:
            held = self.scope.held | {so_far} | {one for one in claim.free if not ranges.get(one)}
            with self.changed(
                ranges=ranges, held=held, hypotheses={**self.scope.hypotheses, name: hypothesis}
            ):
                self.learn(known)
                self.follow(lines[1:])
                return f"(fun {name} : {hypothesis} => {proved_at(following, after)})"

        if last is None:
            lemma, steps = "endless_induction", self.for_all({so_far: None}, step)
        else:
            lemma = f"{'plain' if so_far == index else 'strong'}_induction {self.whole(last)}"
            room = _le(whole(following), whole(last)), _le(following, last)
            steps = self.for_all({so_far: last}, lambda: self._if(*room, step))
        proof = call(lemma, f"(fun {self.name(index)} : Z => {each})", proved_at(ONE, first), steps)
        whole_range = Known(claim, proof, (index, (index, last), *others, *others.items()))
        return claim, self.instance(whole_range)

    def _use(
        self, _: Term, __: Any, lemma: Lemma, given: Mapping[Any, Any], met: list[Formula], place: int
    ) -> Shown:
        name, statement = self._cite(lemma)
        values = dict(self._value(symbol, value) for symbol, value in given.items())
        ranges = {index: put(last, values) for index, last in statement.ranges.items()}
        # Which indices a claim is stated for is read from the lemma, since a value may bring in others.
        stated = [(put(one, values), ranges_in(one, ranges)) for one in statement.conclusions]
        if id(met) not in self._uses:  # the conclusions of one use share this list
            arguments = [self._argument(one, values) for one in statement.symbols]
            arguments += [self._has_sign(one, values) for one in statement.symbols if one.sign]
            for premise, fact in zip(statement.premises, met, strict=True):
                own = ranges_in(premise, ranges)
                arguments.append(self.for_all(own, partial(self.fact, fact, put(premise, values))))
            claims = conjunction(self.over(own, one) for one, own in stated)
            made, binders = self.lemma(claims, call(name, *arguments))
            self._uses[id(met)] = call(made, *binders)
        claim, own = stated[place]
        proof = part_of(self._uses[id(met)], place, len(stated))
        return claim, self.instance(Known(claim, proof, (*own, *own.items())))

    def _value(self, symbol: Symbol | IndexedBase, value: Expr) -> tuple[Name, tuple[tuple[Name, ...], Term]]:
        if not isinstance(value, Lambda):
            return name_of(symbol), ((), term_of(value))
        name, indices = name_of(symbol[value.variables]), places(len(value.variables))
        renamed = dict(zip(map(name_of, value.variables), map(entry, indices), strict=True))
        term = at(term_of(value.expr), renamed)
        if name.sign and not self.find(term, name.sign == "positive"):
            # An array has its sign at every index, and 1/i has it only from 1 on. So the rest mirror those.
            term = at(term, {one: Term("Rabs", entry(one) - ONE) + ONE for one in indices})
        return name, (indices, term)

    def _argument(self, name: Name, values: Mapping[Name, Any]) -> str:
        if name not in values:
            return self.name(name)
        return self.function(*values[name], is_whole=name.is_whole)

    def _has_sign(self, name: Name, values: Mapping[Name, Any]) -> str:
        """Prove that what stands for a symbol of a lemma has that symbol's sign."""
        if name not in values and name not in self.scope.ranges:
            return self.sign_of(name)
        indices, value = values.get(name, ((), entry(name)))
        if name.sign not in ("positive", "nonnegative"):
            raise Unexportable(f"it gives a value to {name.label}, which is declared {name.sign}")
        strict = name.sign == "positive"
        if name.is_whole:
            proof = call(
                f"{'lt' if strict else 'le'}_IZR 0", self.whole(value), self.sign(whole(value), strict=strict)
            )
        else:
            proof = self.sign(value, strict=strict)
        return f"(fun {' '.join(map(self.name, indices))} : Z => {proof})" if indices else proof
