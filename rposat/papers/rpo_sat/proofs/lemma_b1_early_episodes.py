"""Lemma B.1, the base of its induction: which branch of (6) is taken before any reference is set."""

from sympy import Rational, sqrt

from rposat.algebra.kernel import Derivation, Fact, Finding, at_most, counterexample
from rposat.algebra.lemmas import log_monotone
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import (
    C0,
    CLASSIC,
    RADIUS_F2,
    TERM_III,
    A,
    H,
    K,
    L,
    P_bar,
    S,
    U,
    V,
    V_ref,
    ell,
    n,
    variance,
)
from rposat.papers.rpo_sat.proofs.cell import (
    all_logarithms_defined,
    at_most_one,
    cell,
    confidence,
    logarithm_at_least,
    logarithm_defined,
    visited_twice,
    with_logarithms,
)


def early(d: Derivation) -> tuple[Fact, Fact]:
    visited_twice(d)
    at_most_one(d, P_bar)
    return d.assume("n ≤ K", at_most(n, K)), d.assume("n ≤ C₀√K", at_most(n, C0 * sqrt(K)))


@proof(
    "early-bonus-printed", "Appendix B.2", "While n < C₀√k, the bonus is the classic one", expected="refuted"
)
def early_printed(horizon: int = 411) -> Finding:
    """Harmless, since one state has no transition error. V^k = H is the case that most favours the claim."""
    d = cell()
    all_logarithms_defined(d)
    early(d)
    d.assume("n < C₀√k", at_most(n**2 + 1, C0**2 * K))
    count = horizon**3 - 1
    values = {S: 1, A: 1, H: horizon, K: count, n: count, P_bar: [1], V: [horizon], V_ref: [0], variance: 0}
    where = f"S = A = 1, H = {horizon}, n = k = K = H³ − 1, δ = 0.1; the classic bonus and u"
    return counterexample(d, at_most(CLASSIC, U), with_logarithms(values), where=where)


@proof("early-bonus-repaired", "Appendix B.2", "For S ≥ 2, while n ≤ C₀√k, the bonus is the classic one")
def early_repaired(least_states: int = 2) -> Finding:
    """The last part of term (iv) alone is enough. Its logarithm is L, not ℓ, and √S ≥ √2 makes that up."""
    d = cell()
    within_run, unset = early(d)
    several = d.assume(f"S ≥ {least_states}", at_most(least_states, S))
    room, quarters = C0 * sqrt(K) / n, Rational(5, 4)
    # ℓ − L = ln(3H/2), and H⁴ ≤ HK·room², so that is at most (L + 2 ln room)/4.
    logarithms = d.show(
        at_most(ell, quarters * L + (room - 1) / 2),
        quarters * logarithm_defined(d, L),
        -logarithm_defined(d, ell),
        d.log_tangent(room) / 2,
        log_monotone(d, within_run) / 2,
        confidence(d) / 4,
    )
    enough = d.show(
        at_most(ell, sqrt(S) * room * L),
        logarithms,
        unset / n * d.show(at_most(Rational(1, 2), quarters * L), quarters * logarithm_at_least(d, L)),
        room * L * d.by_squares(at_most(quarters, sqrt(S)), several),
    )
    last_part = 2 * S ** Rational(3, 4) * H * sqrt(room * L / n)
    covered = d.by_squares(at_most(H * RADIUS_F2, last_part), 4 * S * H**2 / n * enough)
    return d.proved(d.show(at_most(CLASSIC, U), covered, TERM_III))
