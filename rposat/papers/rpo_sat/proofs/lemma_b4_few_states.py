"""The sandwich (12) for the printed bonus and any reference in [0, H], where S or H is small.

This argument is not in the paper. It splits V^k at V^ref alone and never mentions V*, so it needs neither an
accurate reference nor a Bernstein event.
"""

from sympy import Abs, Expr, Rational, sqrt

from rposat.algebra.kernel import Derivation, Fact, Finding, Summand, at_most, counterexample, equal
from rposat.algebra.lemmas import absolute_sum, at_least_one, triangle
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import (
    F4_ROOT,
    TERM_I,
    TERM_II,
    TERM_IV,
    A,
    H,
    K,
    L,
    P,
    P_bar,
    S,
    U,
    V,
    V_ref,
    ell,
    n,
    over_states,
    variance,
    y,
)
from rposat.papers.rpo_sat.proofs.cell import (
    ERROR,
    STATES,
    all_logarithms_defined,
    cell,
    deviation,
    logarithm_at_least,
    logarithms_ordered,
    mean_of,
    near_the_mean,
    outside_f4,
    sums_to_one,
    variance_at_most,
    variance_defined,
    visited_twice,
    with_logarithms,
)
from rposat.papers.rpo_sat.proofs.lemma_b3_classic_bonus import sandwich
from rposat.papers.rpo_sat.proofs.lemma_b4_steps import instability_covered

ROOT_S = sqrt(2 * (S - 1))
ROOT_VARIANCE = sqrt(L * variance)


def reference_bound(root: Expr = ROOT_S) -> Expr:
    """√(2(S−1)·L·Var/(n−1)) + 7SHL/(3n)."""
    return root * ROOT_VARIANCE / sqrt(n - 1) + 7 * S * H * L / (3 * n)


def reference_deviation(d: Derivation, root: Expr = ROOT_S) -> Fact:
    """|(P̄ − P)V^ref| ≤ `reference_bound`. The errors add up to 0, so V^ref may be centred first."""
    close, mass, mean = outside_f4(d), sums_to_one(d, P_bar), mean_of(V_ref, under=P_bar)
    centred, linear = V_ref[y] - mean, 7 * L / (3 * n)
    first, second = sqrt(1 - P_bar[y]), sqrt(P_bar[y]) * Abs(centred)

    pairs = d.cauchy_schwarz(first, second, STATES)
    firsts = d.show(equal(over_states(first**2), S - 1), -mass)
    seconds = d.show(equal(over_states(second**2), variance), -variance_defined(d), mean**2 * mass)
    products = d.by_squares(
        at_most(sqrt(2) * over_states(first * second), ROOT_S * sqrt(variance)),
        2 * pairs,
        2 * over_states(second**2) * firsts,
        2 * (S - 1) * seconds,
    )

    each = d.show(
        at_most(Abs(ERROR) * Abs(centred), F4_ROOT * Abs(centred) + linear * H),
        Abs(centred) * close,
        linear * near_the_mean(d),
    )
    steps = absolute_sum(d, ERROR, centred, STATES), d.summed(each, STATES), sqrt(L) / sqrt(n - 1) * products
    bounded = d.show(at_most(Abs(deviation(centred)), reference_bound(root)), *steps)
    up, down = d.absolute(deviation(centred))
    shift = mean * mass, -mean * sums_to_one(d, P)
    return d.absolute_at_most(
        deviation(V_ref[y]),
        bounded.right,
        above=[bounded, up, *shift],
        below=[bounded, down, *(part * -1 for part in shift)],
    )


def bound_is_covered(d: Derivation, excess: Expr, root: Fact, *paid_for: Summand) -> Fact:
    """`reference_bound` ≤ (ii) + (iv), from √(2(S−1)) ≤ √6 + excess and a certificate for the excess.

    Term (ii) divides by n where F⁴ has n − 1. The difference is below 1/n, and its last part pays for that.
    """
    twice = visited_twice(d)
    near = d.show(at_most(1 / (n - 1), 1 / n + 2 / n**2), twice / n**2 / (n - 1))
    counts = d.by_squares(
        at_most(1 / sqrt(n - 1), 1 / sqrt(n) + 1 / n), near, 2 / n**2 * at_least_one(d, sqrt(n))
    )
    small = d.by_squares(at_most(ROOT_VARIANCE, H * sqrt(L) / 2), L * variance_at_most(d))
    root_l = d.by_squares(at_most(sqrt(L), L), L * logarithm_at_least(d, L, 1))
    rest = d.show(
        at_most(ROOT_S * ROOT_VARIANCE, sqrt(2 * S) * H * L / 2),
        ROOT_S * small,
        ROOT_S * H / 2 * root_l,
        H * L / 2 * d.by_squares(at_most(ROOT_S, sqrt(2 * S))),
    )
    return d.show(
        at_most(reference_bound(), TERM_II + TERM_IV),
        ROOT_S * ROOT_VARIANCE * counts,
        rest / n,
        ROOT_VARIANCE / sqrt(n) * root,
        excess / sqrt(n) * small,
        *paid_for,
    )


def affordable_excess(four: int = 4) -> Expr:
    """What √(2(S−1)) may have over √6, paid for by the two parts of (ii) and (iv) in √(H/n)."""
    return four * (1 + 1 / sqrt(S)) / sqrt(H)


def sandwich_from(d: Derivation, covered: Fact) -> Finding:
    whole = deviation(V[y])
    steps = triangle(d, whole, deviation(V_ref[y]), deviation(V[y] - V_ref[y])), reference_deviation(d)
    transitions = d.show(at_most(Abs(whole), U - TERM_I), *steps, covered, instability_covered(d))
    return d.proved(*sandwich(d, U, transitions))


@proof(
    "reference-deviation", "(12), F⁴", "Outside F⁴, |(P̄−P)V^ref| ≤ √(2(S−1)·L·Var_P̄(V^ref)/(n−1)) + 7SHL/(3n)"
)
def deviation_bound(root: Expr = ROOT_S) -> Finding:
    d = cell()
    return d.proved(reference_deviation(d, root))


@proof(
    "sandwich-few-states",
    "(12), (18), (24)",
    "For S ≤ 4 the printed bonus gives the sandwich, for any V^ref in [0, H]",
)
def few_states(most: int = 4) -> Finding:
    d = cell()
    root = d.by_squares(at_most(ROOT_S, sqrt(6)), 2 * d.assume(f"S ≤ {most}", at_most(S, most)))
    return sandwich_from(d, bound_is_covered(d, 0, root))


@proof(
    "sandwich-short-horizon",
    "(12), (18), (24)",
    "If √(2(S−1)) ≤ √6 + 4(1 + 1/√S)/√H, the printed bonus gives the sandwich, for any V^ref in [0, H]",
)
def short_horizon(four: int = 4) -> Finding:
    d, excess = cell(), affordable_excess(four)
    root = d.assume(f"√(2(S−1)) ≤ √6 + {four}(1 + 1/√S)/√H", at_most(ROOT_S, sqrt(6) + excess))
    logarithms = d.by_squares(at_most(sqrt(L), sqrt(ell)), logarithms_ordered(d, L, ell))
    return sandwich_from(d, bound_is_covered(d, excess, root, 2 * sqrt(H / n) * logarithms))


@proof(
    "short-horizon-at-five",
    "(12), our argument for short horizons",
    "S = 5 and H ≤ 233 meet the condition √(2(S−1)) ≤ √6 + 4(1 + 1/√S)/√H",
)
def short_horizon_at_five(longest: int = 233) -> Finding:
    d = Derivation()
    root, excess = ROOT_S.subs(S, 5), affordable_excess().subs(S, 5)
    short = d.by_squares(at_most(sqrt(H), sqrt(longest)), d.assume(f"H ≤ {longest}", at_most(H, longest)))
    return d.proved(d.show(at_most(root, sqrt(6) + excess), (root - sqrt(6)) / sqrt(H) * short))


@proof(
    "few-states-argument-at-five",
    "(12), our argument for S ≤ 4",
    "Not the paper's step, but our shorter argument taken too far. "
    "At S = 5, terms (ii) and (iv) still cover F⁴'s bound on (P̄−P)V^ref, for every H",
    expected="refuted",
)
def stops_at_five(states: int = 5) -> Finding:
    """Refutes an extension of our own argument, and nothing in the paper."""
    d = Derivation()
    all_logarithms_defined(d)
    visited_twice(d)
    d.assume("Var ≤ H²/4", at_most(variance, H**2 / 4))
    values = {S: states, A: 2, H: 1000, K: 10**24, n: 10**24, variance: Rational(999**2, 4)}
    where = f"S = {states}, A = 2, H = 1000, n = K = 10²⁴, Var = 999²/4"
    return counterexample(
        d, at_most(reference_bound(), TERM_II + TERM_IV), with_logarithms(values), where=where
    )
