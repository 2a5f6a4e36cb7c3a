"""Lemma B.4 as a whole: why it does not follow from Definition A.2, and what mends it."""

from sympy import Abs, Expr, Rational, log, sqrt

from rposat.algebra.kernel import Derivation, Fact, Finding, at_most, counterexample
from rposat.algebra.lemmas import HALF, absolute_sum, at_least_one
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import (
    BONUS,
    C0,
    RADIUS_F2,
    REFERENCE_ACCURACY,
    TERM_I,
    TERM_III,
    TERM_IV,
    A,
    H,
    K,
    L,
    P,
    P_bar,
    S,
    V,
    V_ref,
    V_star,
    n,
    term_ii,
    term_iv,
    variance,
    y,
)
from rposat.papers.rpo_sat.proofs.cell import (
    ERROR,
    STATES,
    all_logarithms_defined,
    cell,
    cost,
    cost_bar,
    counted,
    deviation,
    logarithm_defined,
    outside_f1,
    outside_f2,
    outside_f3,
    outside_f4,
    residual,
    sums_to_one,
    variance_defined,
    with_logarithms,
    within_horizon,
)
from rposat.papers.rpo_sat.proofs.lemma_a3_failure_events import p, union_is_small
from rposat.papers.rpo_sat.proofs.lemma_b3_classic_bonus import sandwich
from rposat.papers.rpo_sat.proofs.lemma_b4_steps import (
    AFTER_SWAP,
    REFERENCE_ERROR,
    REPAIRED_EXPONENT,
    accurate_everywhere,
    assembled,
    bernstein_radius,
    instability_covered,
    reference_error_covered,
    split_by_reference,
    swap_to_reference,
    three_parts,
    true_probability,
    unset,
    variance_star,
    variance_swap,
    variance_transfer,
)

EDGE = Rational(18758, 10**12)


def outside_bernstein(d: Derivation) -> Fact:
    return d.assume(
        "outside the Bernstein event for V*", at_most(Abs(deviation(V_star[y])), bernstein_radius(H))
    )


def swap_with_unset_states(d: Derivation) -> Fact:
    """The second step of (34), with what the states that have no reference add to it."""
    indicator, accurate, bounded, rare = split_by_reference(d)
    mass = (3 * C0 * sqrt(K) + 10 * L / 3) / n
    light = d.show(
        at_most(unset[y] * P[y], mass),
        unset[y] * true_probability(d),
        3 / (2 * n) * rare,
        10 * L / (3 * n) * indicator,
    )
    # |e|² = e² is not in the kernel's normal form, so it is certified: (|e| − e)(|e| + e) ≥ 0.
    size, (up, down) = REFERENCE_ERROR, d.absolute(V_ref[y] - V_star[y])
    each = d.show(
        at_most(P[y] * size**2, P[y] * H / S + H**2 * mass),
        P[y] * up * down,
        P[y] * (size + REFERENCE_ACCURACY) * accurate,
        P[y] * unset[y] * (size + H) * bounded,
        H**2 * light,
    )
    total = d.summed(each, STATES)
    mean_square = d.show(at_most(total.left, H / S + S * H**2 * mass), total, H / S * sums_to_one(d, P))
    extra = H * (sqrt(12 * S * C0 * sqrt(K) * L) + sqrt(40 * S / 3) * L) / n
    goal = at_most(sqrt(2 * variance_star * L / n), AFTER_SWAP + extra)
    return d.by_squares(goal, 2 * L / n * variance_swap(d, mean_square))


@proof(
    "accurate-reference-sandwich-printed",
    "Lemma B.4",
    "Outside F¹ to F⁴, with |V^ref − V*| ≤ √(H/S), the sandwich holds",
    expected="refuted",
)
def implication_printed(shift: Expr = EDGE) -> Finding:
    """Refutes the implication, not that the sandwich holds with high probability: F³ is a Hoeffding event."""
    d = cell()
    all_logarithms_defined(d)
    for premise in (
        outside_f1,
        outside_f2,
        outside_f3,
        outside_f4,
        counted,
        accurate_everywhere,
        variance_defined,
    ):
        premise(d)
    for weights in (P, P_bar):
        sums_to_one(d, weights)
    for vector in (V, V_ref, V_star):
        within_horizon(d, vector)
    even, values = Rational(1, 16), (0, 31) * 8
    numbers = {S: 16, A: 2, H: 32, K: 2 * 10**16, n: 10**16, cost: HALF, cost_bar: HALF}
    numbers |= {
        P: (even,) * 16,
        P_bar: (even - shift, even + shift) * 8,
        V: values,
        V_ref: values,
        V_star: values,
    }
    numbers |= {variance: 31**2 * (HALF**2 - (8 * shift) ** 2)}
    where = (
        "S = 16, A = 2, H = 32, K = 2·10¹⁶, n = 10¹⁶, uniform P, all three values 0 and 31 on alternate "
        "states, and P̄ off by 1.8758·10⁻⁸, which is astronomically unlikely; 0 and c + PV^k − Q^k"
    )
    return counterexample(d, at_most(0, residual(BONUS)), with_logarithms(numbers), where=where)


@proof(
    "bernstein-step-repaired",
    "(34), first step",
    "|(P̄−P)V*| ≤ √(2·Var_P(V*)·L/n) + 7HL/(3n) everywhere, except with chance δ′",
)
def bernstein_repaired(scale: Expr = H) -> Finding:
    """This event can take the place of F³, which nothing else uses, so the five still add up to δ."""
    d, radius = Derivation(), bernstein_radius(scale)
    spread = 2 * variance_star + 2 * H * radius / 3
    tail = d.assume("Bernstein's inequality", at_most(log(p), log(2) - n * radius**2 / spread))
    exponent = d.show(at_most(L * spread, n * radius**2))
    return union_is_small(d, S * A * H * K, tail, exponent / spread, logarithm_defined(d, L))


@proof(
    "accurate-reference-sandwich-repaired",
    "Lemma B.4",
    "Lemma B.4 holds with a Bernstein event for V* and 6 in place of term (ii)'s 8/3",
)
def implication_repaired(constant: Expr = 6) -> Finding:
    """With the reference accurate at every state, as the lemma assumes, term (iv) needs no repair."""
    d = cell()
    each = d.show(
        at_most(Abs(ERROR) * REFERENCE_ERROR, Abs(ERROR) * REFERENCE_ACCURACY),
        Abs(ERROR) * accurate_everywhere(d),
    )
    reference = d.show(
        at_most(Abs(deviation(V_ref[y] - V_star[y])), RADIUS_F2 * REFERENCE_ACCURACY),
        absolute_sum(d, ERROR, V_ref[y] - V_star[y], STATES),
        d.summed(each, STATES),
        REFERENCE_ACCURACY * outside_f2(d),
    )
    transitions = term_ii(constant) + TERM_III + TERM_IV
    covered = d.show(
        at_most(Abs(deviation(V[y])), transitions),
        three_parts(d),
        outside_bernstein(d),
        swap_to_reference(d),
        assembled(d, variance_transfer(d), 6),
        instability_covered(d),
        reference,
    )
    return d.proved(*sandwich(d, TERM_I + transitions, covered))


@proof(
    "unset-reference-sandwich-repaired",
    "Lemma B.4",
    "With unset states, the sandwich holds with a Bernstein event, 10 for 8/3 in (ii), 6S^{7/4} in (iv)",
)
def unset_repaired(constant_ii: Expr = 10, constant_iv: Expr = 6) -> Finding:
    """The second step of (34) needs an accurate reference at every state, so unset ones cost it something."""
    d = cell()
    transitions = term_ii(constant_ii) + TERM_III + term_iv(REPAIRED_EXPONENT, constant_iv)
    covered = d.show(
        at_most(Abs(deviation(V[y])), transitions),
        three_parts(d),
        outside_bernstein(d),
        swap_with_unset_states(d),
        assembled(d, variance_transfer(d), 6),
        instability_covered(d),
        reference_error_covered(d),
        H * sqrt(12 * S * C0 * sqrt(K) * L) / n * at_least_one(d, sqrt(S)),
    )
    return d.proved(*sandwich(d, TERM_I + transitions, covered))
