"""Lemma A.3: the arithmetic of the failure events, equations (20) to (22).

The concentration inequalities are outside premises: each bounds the probability p of one deviation, and what
is proved is that the radius makes p, times the number of events in the union, at most δ′.
"""

from sympy import Expr, Rational, Symbol, exp, log, sqrt

from rposat.algebra.kernel import Derivation, Fact, Finding, at_most, counterexample, equal, outgrows
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import (
    BONUS,
    DELTA_PRIME,
    F4_ROOT,
    L1,
    RADIUS_F0,
    RADIUS_F0_LAGGED,
    RADIUS_F1,
    RADIUS_F2,
    RADIUS_F3,
    RADIUS_F4,
    A,
    H,
    K,
    L,
    P_bar,
    S,
    V,
    V_ref,
    delta,
    ell,
    k,
    n,
    t,
    variance,
)
from rposat.papers.rpo_sat.proofs.cell import (
    all_logarithms_defined,
    at_most_one,
    backup,
    cell,
    confidence,
    cost_bar,
    logarithm_at_least,
    logarithm_defined,
    visited_twice,
    with_logarithms,
)

p = Symbol("p", positive=True)
level = Symbol("lambda", positive=True)
# The paper takes its unions over both the count and the episode.
CELLS_COUNTS_EPISODES = S * A * H * K**2


def hoeffding(d: Derivation, radius: Expr, width: Expr) -> Fact:
    """For the mean of n independent values in a range of this width."""
    return d.assume("Hoeffding's inequality", at_most(log(p), log(2) - 2 * n * radius**2 / width**2))


def azuma_by_ranges(d: Derivation, radius: Expr, episodes: Expr) -> Fact:
    """For 2H terms an episode, each in a range of width 2H. The maximal form covers all earlier episodes."""
    name = "the ζ are martingale differences (the lagged order); the Azuma–Hoeffding inequality"
    return d.assume(name, at_most(log(p), log(2) - 2 * radius**2 / (2 * H * episodes * (2 * H) ** 2)))


def azuma_exponent(radius: Expr) -> Expr:
    """For HK terms of size at most 4H, as the paper argues."""
    return radius**2 / (2 * H * K * (4 * H) ** 2)


def union_is_small(d: Derivation, events: Expr, *certificate: Expr) -> Finding:
    small = d.show(at_most(log(events * p), log(DELTA_PRIME)), *certificate)
    return d.proved(small, method="" if events == 1 else "A certificate that the union bound is at most δ′")


def maurer_pontil(logarithm: Expr) -> Expr:
    """Theorem 4 of Maurer and Pontil (2009) for an indicator: one side fails with chance 2e^(−logarithm)."""
    return F4_ROOT.subs(L, logarithm) + 7 * logarithm / (3 * (n - 1))


@proof(
    "f0-martingale-printed", "Lemma A.3, F⁰", "In the printed order, E[ζ¹ | the past] = 0", expected="refuted"
)
def martingale_printed(visits: int = 145) -> Finding:
    """Q^k already counts the action that ζ¹ is about.

    Both actions cost 1, so Q^{π^k} = V^{π^k}; Q has been 0 so far, so the policy is still uniform. By
    symmetry the conditional mean is the value of ζ¹ when either action is drawn.
    """
    d = cell()
    all_logarithms_defined(d)
    passed_over, drawn = (backup(BONUS).xreplace({n: count}) for count in (visits, visits + 1))
    at_most_one(d, P_bar)
    d.assume("Q has been 0 so far", equal(passed_over, 0))
    values = {S: 1, A: 2, H: 1, K: 1000, cost_bar: 1, P_bar: [1], V: [0], V_ref: [0], variance: 0}
    where = f"S = H = 1, costs (1, 1), K = 1000, δ = 0.1, counts ({visits}, {visits})"
    return counterexample(
        d, equal((drawn + passed_over) / 2 - drawn, 0), with_logarithms(values), where=where
    )


@proof(
    "f0-azuma-printed",
    "Lemma A.3, F⁰",
    "Azuma's inequality with increments of 4H gives F⁰ probability δ′, with its constant 16",
    expected="refuted",
)
def azuma_printed(constant: int = 16) -> Finding:
    d = Derivation()
    goal = at_most(H * 2 * exp(-azuma_exponent(RADIUS_F0 * sqrt(Rational(constant, 16)))), DELTA_PRIME)
    where = "H = 2, δ = 0.1; the bound that results, and δ′"
    return counterexample(d, goal, {H: 2, K: 1, delta: Rational(1, 10)}, where=where)


@proof(
    "f0-azuma-repaired",
    "Lemma A.3, F⁰",
    "For martingale differences of size 4H, F⁰ with 32 for its 16 has probability at most δ′",
)
def azuma_repaired(constant: int = 32) -> Finding:
    d = Derivation()
    confidence(d)
    name = "the ζ are martingale differences (the lagged order); Azuma's inequality"
    tail = d.assume(name, at_most(log(p), log(2) - azuma_exponent(sqrt(level))))
    radius = d.assume("λ is the square of the radius", equal(RADIUS_F0**2 * Rational(constant, 16), level))
    return union_is_small(d, H, tail, azuma_exponent(1) * radius)


@proof(
    "f0-azuma-by-ranges",
    "Lemma A.3, F⁰",
    "In the lagged order the printed 16 does give δ′, if ζ¹ and ζ² count apart",
)
def azuma_ranges(constant: int = 16) -> Finding:
    d = Derivation()
    tail = azuma_by_ranges(d, RADIUS_F0 * sqrt(Rational(constant, 16)), K)
    return union_is_small(d, H, tail, 3 * confidence(d))


@proof(
    "f0-anytime-printed",
    "Lemma 5.1, F⁰",
    "The radius of F⁰ is Õ(√(H³t)) at every episode t ≤ K",
    expected="refuted",
)
def anytime_printed(episode: Expr = 1) -> Finding:
    family = {H: 1, t: episode, K: k, delta: Rational(1, 10)}
    return outgrows(Derivation(), RADIUS_F0, sqrt(H**3 * t), family, k, where="H = t = 1 and K → ∞")


@proof(
    "f0-lagged-repaired",
    "Lemma A.3, F⁰",
    "In the lagged order, |Z_h| ≤ √(4H³tℓ) at every h and t, except with chance δ′",
)
def lagged_repaired(scale: Expr = 1) -> Finding:
    d = Derivation()
    return union_is_small(
        d, H * K, azuma_by_ranges(d, scale * RADIUS_F0_LAGGED, t), logarithm_defined(d, ell)
    )


@proof("cost-radius", "(20)", "A mean of n costs is off by √(2 ln(1/δ′)/n) with probability at most δ′")
def cost_radius(scale: Expr = 1) -> Finding:
    d = Derivation()
    defined = d.assume("λ = ln(1/δ′)", equal(log(1 / DELTA_PRIME), level))
    tail = hoeffding(d, scale * RADIUS_F1.subs(L1, level), 1)
    return union_is_small(d, 1, tail, 4 * defined, 3 * confidence(d))


@proof("f1-union", "Lemma A.3, F¹", "F¹ has probability at most δ′")
def f1_union(scale: Expr = 1) -> Finding:
    d = Derivation()
    tail = hoeffding(d, scale * RADIUS_F1, 1)
    return union_is_small(d, CELLS_COUNTS_EPISODES, tail, 4 * logarithm_defined(d, L1), 3 * confidence(d))


@proof("f2-union", "Lemma A.3, F²", "F² has probability at most δ′")
def f2_union(scale: Expr = 1) -> Finding:
    d = Derivation()
    name = "the inequality of Weissman et al. (2003)"
    tail = d.assume(name, at_most(log(p), S * log(2) - n * (scale * RADIUS_F2) ** 2 / 2))
    more_states = 2 * (S - 1) * d.show(at_most(log(2) / 2, ell), logarithm_at_least(d, ell))
    return union_is_small(
        d, CELLS_COUNTS_EPISODES, tail, more_states, 2 * logarithm_defined(d, ell), confidence(d)
    )


@proof(
    "value-radius",
    "(21)",
    "The radius of (21) is exceeded at some step and count with probability at most δ′",
)
def value_radius(scale: Expr = 1) -> Finding:
    d = Derivation()
    defined = d.assume("λ = ln(2HK/δ′)", equal(log(2 * H * K / DELTA_PRIME), level))
    tail = hoeffding(d, scale * (sqrt(2 * H**2 * level / n) + 2 * H * level / (3 * n)), H)
    return union_is_small(d, H * K, tail, 4 * defined, 3 * confidence(d))


@proof("f3-union", "Lemma A.3, F³", "F³, read with V* of the next step, has probability at most δ′")
def f3_union(scale: Expr = 1) -> Finding:
    d = Derivation()
    tail = hoeffding(d, scale * RADIUS_F3, H)
    return union_is_small(d, CELLS_COUNTS_EPISODES, tail, 8 * logarithm_defined(d, ell), 7 * confidence(d))


@proof(
    "f4-radius-printed",
    "(22), F⁴",
    "The radius of F⁴ is at least that of Maurer and Pontil's theorem",
    expected="refuted",
)
def f4_radius_printed(denominator: Expr = n) -> Finding:
    """Refutes the citation, not (22): their theorem has n − 1 in both terms."""
    d = cell()
    all_logarithms_defined(d)
    visited_twice(d)
    at_most_one(d, P_bar)
    goal = at_most(maurer_pontil(L), RADIUS_F4 + 7 * L / 3 * (1 / denominator - 1 / n))
    values = with_logarithms({S: 2, A: 2, H: 2, K: 100, n: 100, P_bar: (0, 1)})
    return counterexample(d, goal, values, where="S = A = H = 2, n = K = 100, P̄ = 0")


@proof(
    "f4-union-printed",
    "(22), F⁴",
    "With the logarithm L, the union over s, a, h, n and s′ is at most δ′",
    expected="refuted",
)
def f4_union_printed(next_states: Expr = S) -> Finding:
    """Refutes the union bound, not (22). Only one side of each deviation is counted here."""
    d = Derivation()
    all_logarithms_defined(d)
    goal = at_most(next_states * S * A * H * K * 2 * exp(-L), DELTA_PRIME)
    values = with_logarithms({S: 3, A: 2, H: 2, K: 100})
    return counterexample(
        d, goal, values, where="S = 3, δ = 0.1; the bound that results, which is Sδ′, and δ′"
    )


@proof(
    "f4-union-repaired",
    "(22), F⁴",
    "With n − 1 in both terms and ln(4S²AHK/δ′) for L, F⁴ has probability at most δ′",
)
def f4_union_repaired(constant: int = 4) -> Finding:
    """Their theorem is one-sided, so each of the S²AHK deviations counts twice."""
    d = Derivation()
    tail = d.assume("Theorem 4 of Maurer and Pontil (2009)", at_most(log(p), log(2) - level))
    defined = d.assume("λ is the logarithm", equal(log(constant * S**2 * A * H * K / DELTA_PRIME), level))
    return union_is_small(d, 2 * S**2 * A * H * K, tail, defined)
