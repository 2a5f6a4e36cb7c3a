"""Lemma B.5 for the step (38) as it is printed, which is the half step Proj(x − ηg/2).

The paper does not define the divergence B of (39). With B = ½‖·‖², (39) holds for Proj(x − ηg), which is
omd-telescoping, and fails for the half step. With B = ‖·‖², the penalty in (38), it holds for the half step.
"""

from itertools import pairwise

from sympy import Expr, IndexedBase, Rational, Symbol

from rposat.algebra.kernel import Derivation, Finding, at_most, counterexample, equal
from rposat.algebra.lemmas import HALF
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import A, k, t
from rposat.papers.rpo_sat.proofs.lemma_b6_mirror_descent import (
    REGRET,
    a,
    divergence,
    eta,
    gradient,
    over_actions,
    policy,
    projected,
    right_of_40,
    rival,
    step,
    telescoped_regret,
)

radius = Symbol("B_max", nonnegative=True)  # it bounds every ½‖u − x_k‖²


@proof(
    "omd-half-step-printed",
    "Lemma B.5, (38), (39)",
    "(39) with B = ½‖·‖² holds for the step (38) as printed, Proj(x − ηg/2)",
    expected="refuted",
)
def half_step_printed(scale: Expr = HALF, times: Expr = 1) -> Finding:
    """The step is Proj(x − scale·ηg), and B is times × ½‖·‖². The regret is 13/8, and the bound 3/2."""
    d, rounds, rate = Derivation({a: A}), 4, Rational(1, 4)
    points = [IndexedBase(f"x{number}", nonnegative=True) for number in range(1, rounds + 2)]
    d.assume("x₁ is uniform", equal(points[0][a], 1 / A))
    for x, x_next in pairwise(points):
        d.assume("½‖u − x_k‖² ≤ B_max", at_most(divergence(x[a]), radius))
        projected(d, x[a] - scale * step * gradient[a], x_next[a])
    regret = sum(over_actions(gradient[a] * (x[a] - rival[a])) for x in points[:rounds])
    goal = at_most(regret, times * radius / step + rounds * step * over_actions(gradient[a] ** 2) / 2)

    values = {A: 2, step: rate, gradient: (1, 0), rival: (0, 1), radius: Rational(1, 4)}
    for taken, x in enumerate(points):
        moved = taken * scale * rate / 2
        values[x] = (HALF - moved, HALF + moved)
    where = "four steps from (½, ½) with g = (1, 0) and η = ¼, against u = (0, 1)"
    return counterexample(d, goal, values, where=where)


@proof(
    "omd-telescoping-half-step",
    "Lemma B.5, (38), (39)",
    "(39) with B = ‖·‖² holds for the step (38) as printed, Proj(x − ηg/2), on the simplex",
)
def telescoping_half_step(times: Expr = 2) -> Finding:
    d = Derivation({k: t, a: A})
    near = d.assume("½‖u − x_k‖² ≤ B_max", at_most(divergence(policy[k, a]), radius))
    goal = at_most(REGRET, right_of_40(eta[k], eta[t], times * radius))
    return d.proved(d.show(goal, telescoped_regret(d, near, HALF)))
