"""Ask z3 whether assertions can hold, and tell it what is true of logarithms.

Its work is limited by its own count of steps, so every machine gets one answer. Only `decide` adds a clock.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any, Literal, NamedTuple

import z3
from sympy import Rational, sqrt

from rposat.algebra.kernel.smt import Logarithm, Translation
from rposat.algebra.kernel.terms import remembered

# Each tactic gets this many of z3's steps. The first is complete, and the second is quick on long
# polynomials.
TACTICS = (("qfnra-nlsat", 40_000), ("smt", 200_000), ("qfnra-nlsat", 400_000))


class Answer(NamedTuple):
    """z3's answer. If it is `sat`, each variable has a value: exact if rational, or else to 20 digits."""

    verdict: Literal["sat", "unsat", "unknown"]
    values: dict[str, Rational]


def ask(
    translation: Translation,
    assertions: Iterable[str],
    tactics: Sequence[tuple[str, int]] = TACTICS,
    seconds: float | None = None,
) -> Answer:
    """Whether the assertions can all hold, with the translation's axioms. `seconds` is for each tactic."""
    question = (
        tuple((name, *some) for name, some in translation.axioms.items()),
        tuple(assertions),
        tuple(tactics),
    )
    # Formulas that differ only in their names make one question. An answer against the clock is not kept.
    return _untimed_answer(*question) if seconds is None else _answer(*question, seconds)


def _answer(
    variables: Sequence[Sequence[str]],
    assertions: Sequence[str],
    tactics: Sequence[tuple[str, int]],
    seconds: float | None = None,
) -> Answer:
    axioms = {name: some for name, *some in variables}
    declared = "".join(f"(declare-const {name} Real)" for name in axioms)
    context = z3.Context()  # a new one, so that no answer depends on the questions before it
    parsed = z3.parse_smt2_string(declared + "".join(f"(assert {one})" for one in assertions), ctx=context)
    expanded = [z3.simplify(one, som=True, som_blowup=10**6, arith_lhs=True).sexpr() for one in parsed]
    if "false" in expanded:
        return Answer("unsat", {})
    # Most variables cancel in a certificate, and their axioms would only slow z3 down.
    text, pending, seen = "", [*dict.fromkeys(expanded)], set()
    while pending:
        text += f"(assert {(one := pending.pop(0))})"
        for name in re.findall(r"\bx\d+\b", one):
            if name not in seen:
                pending += axioms[name]
                seen.add(name)
    for tactic, steps in tactics:
        expand = z3.With(z3.Tactic("simplify", context), som=True, som_blowup=10**6, ctx=context)
        solver = z3.Then(expand, "propagate-values", "solve-eqs", expand, tactic, ctx=context).solver()
        solver.set(rlimit=steps, ctrl_c=False)
        if seconds is not None:
            solver.set(timeout=max(1, int(1000 * seconds)))
        solver.from_string(declared + text)
        verdict = solver.check()
        if verdict == z3.unsat:
            return Answer("unsat", {})
        if verdict == z3.sat:
            model = solver.model()
            found = {name: model.eval(z3.Real(name, context), True) for name in axioms if name in seen}
            return Answer("sat", {name: _rational(value) for name, value in found.items()})
        context = z3.Context()
    return Answer("unknown", {})


_untimed_answer = remembered(_answer)


@remembered
def follows(goal: Any, *given: Any, by: type[Translation] = Translation) -> bool:
    """Whether z3 finds the relation defined and true wherever those given are."""
    translation = by([goal, *given])
    facts = translation.asserted(given)
    domain, claim = translation.domain(goal), translation.formula(goal)

    def is_impossible(*assertions: str) -> bool:
        if (answer := ask(translation, assertions)).verdict == "sat" and translation.logarithms:
            answer = ask(translation, [*assertions, *tangents(translation, closer=False)])
        return answer.verdict == "unsat"

    if domain and not is_impossible(*facts, f"(not (and {' '.join(domain)}))"):
        return False
    return is_impossible(*facts, *domain, f"(not {claim})")


def _rational(value: Any) -> Rational:
    exact = value.approx(20) if z3.is_algebraic_value(value) else value
    return (
        Rational(exact.numerator_as_long(), exact.denominator_as_long())
        if z3.is_rational_value(exact)
        else Rational(0)
    )


def tangents(translation: Translation, *, closer: bool) -> list[str]:
    """True bounds on each logarithm: from the tangent at 1, and from the tangent at each of the others."""
    points, at_one = [*translation.logarithms], Logarithm(Rational(1), Rational(0))
    lines = [between_tangents(translation, one, at_one) for one in points]
    if not closer:
        return lines
    lines += [between_tangents(translation, *pair) for pair in combinations(points, 2)]
    for u, y in points:
        # Both sides of each agree at u = 1, and their derivatives are ordered.
        lower, upper = (y * (u + 1) - 2 * (u - 1)) * (u - 1), (u**2 - 1 - 2 * u * y) * (u - 1)
        series = u - (1 + y + y**2 / 2 + y**3 / 6), 1 - u * (1 - y + y**2 / 2 - y**3 / 6)
        facts = [translation.compared(one, ">=") for one in (lower, upper, *(series if u.is_Symbol else ()))]
        lines.append(f"(=> {translation.where(u, '>')} (and {' '.join(facts)}))")
        if translation.has_root(u):
            lines.append(between_tangents(translation, Logarithm(sqrt(u, evaluate=False), y / 2), at_one))
    return lines


def between_tangents(translation: Translation, first: Logarithm, second: Logarithm, slack: Any = 0) -> str:
    """1 − v/u ≤ ln u − ln v ≤ u/v − 1, strictly unless u = v. `second.value` may be off by `slack`."""
    (u, y), (v, z), compared = first, second, translation.compared
    apart = f"(and {compared((y - z - slack) * v, '<', u - v)} {compared((y - z + slack) * u, '>', u - v)})"
    equal = f"(and {compared(u, '=', v)} {compared(y - z, '<=', slack)} {compared(z - y, '<=', slack)})"
    defined = " ".join(
        [translation.where(u, ">"), translation.where(v, ">"), *translation.domain(y), *translation.domain(z)]
    )
    return f"(=> (and {defined}) (or {apart} {equal}))"
