"""Asking z3.

Its work is limited by its own count of steps and never by the clock, so every machine gets one answer.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import z3
from sympy import Rational

from rposat.algebra.kernel.smt import Translation
from rposat.algebra.kernel.tangents import tangents

# Each tactic gets this many of z3's steps. The first is complete, and the second is quick on long
# polynomials.
_TACTICS = (("qfnra-nlsat", 40_000), ("smt", 200_000), ("qfnra-nlsat", 400_000))


class Answer(NamedTuple):
    """If it is `sat`, each variable has a value: exact if rational, and otherwise to 20 digits."""

    verdict: Literal["sat", "unsat", "unknown"]
    values: dict[str, Rational]


def ask(
    translation: Translation, assertions: Iterable[str], tactics: Sequence[tuple[str, int]] = _TACTICS
) -> Answer:
    """Whether the assertions can all hold, with the translation's axioms."""
    declared = "".join(f"(declare-const {name} Real)" for name in translation.axioms)
    context = z3.Context()
    parsed = z3.parse_smt2_string(declared + "".join(f"(assert {one})" for one in assertions), ctx=context)
    expanded = [z3.simplify(one, som=True, som_blowup=10**6, arith_lhs=True).sexpr() for one in parsed]
    if "false" in expanded:
        return Answer("unsat", {})
    # Most variables cancel in a certificate, and their axioms would only slow z3 down.
    text, pending, seen = "", [*dict.fromkeys(expanded)], set()
    while pending:
        text += f"(assert {(one := pending.pop(0))})"
        for name in re.findall(r"\bx\d+\b", one):
            pending += translation.axioms[name] * (name not in seen)
            seen.add(name)
    for tactic, steps in tactics:
        context = z3.Context()  # a new one, so that no answer depends on the questions before it
        expand = z3.With(z3.Tactic("simplify", context), som=True, som_blowup=10**6, ctx=context)
        solver = z3.Then(expand, "propagate-values", "solve-eqs", expand, tactic, ctx=context).solver()
        solver.set(rlimit=steps, ctrl_c=False)
        solver.from_string(declared + text)
        verdict = solver.check()
        if verdict == z3.unsat:
            return Answer("unsat", {})
        if verdict == z3.sat:
            model = solver.model()
            found = {
                name: model.eval(z3.Real(name, context), True) for name in translation.axioms if name in seen
            }
            return Answer("sat", {name: _rational(value) for name, value in found.items()})
    return Answer("unknown", {})


@lru_cache(maxsize=8192)  # proofs share many steps
def follows(goal: Any, *given: Any) -> bool:
    """Whether z3 finds the relation defined and true wherever those given are."""
    translation = Translation([goal, *given])
    facts = [one for fact in given for one in (*translation.domain(fact), translation.formula(fact))]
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
