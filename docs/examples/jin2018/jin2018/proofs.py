"""Two induction steps for Lemma 4.1. The kernel has no induction, so they are not proofs of the lemma."""

from sympy import symbols

from rposat.algebra.kernel import Derivation, Finding, at_most, equal
from rposat.algebra.proof import proof

H, t = symbols("H t", positive=True, integer=True)
squares, weight, total = symbols("squares weight total", nonnegative=True)
alpha = (H + 1) / (H + t + 1)  # the rate of visit t + 1


@proof("squares-step", "Lemma 4.1(b)", "Σ (α_t^i)² ≤ (H+1)²/((2H+1)t) passes from t to t + 1")
def squares_step(slope: int = 2) -> Finding:
    d, constant = Derivation(), (H + 1) ** 2 / (slope * H + 1)
    so_far = d.assume("the bound at t", at_most(squares, constant / t))
    goal = at_most((1 - alpha) ** 2 * squares + alpha**2, constant / (t + 1))
    return d.proved(d.show(goal, (1 - alpha) ** 2 * so_far))


@proof("total-step", "Lemma 4.1(c)", "Σ_{j=i}^{t} α_j^i + (t/H)·α_t^i = 1 + 1/H passes from t to t + 1")
def total_step(tail: int = 1) -> Finding:
    d, shrunk = Derivation(), (1 - alpha) * weight
    so_far = d.assume("the identity at t", equal(total + tail * t / H * weight, 1 + 1 / H))
    return d.proved(d.show(equal(total + shrunk + tail * (t + 1) / H * shrunk, 1 + 1 / H), so_far))


PROOFS = [squares_step, total_step]
