"""Section 3: the shape of the bonus, equations (5) and (6)."""

from sympy import Abs, Dummy, Expr, sqrt

from rposat.algebra.kernel import Derivation, Finding, at_most, counterexample, equal
from rposat.algebra.lemmas import HALF, at_least_one
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import (
    BETA,
    CLASSIC,
    L1,
    RADIUS_F2,
    REFERENCE_ACCURACY,
    TERMS,
    VARIANCE,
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
    over_states,
    variance,
    y,
)
from rposat.papers.rpo_sat.proofs.cell import (
    STATES,
    all_logarithms_defined,
    at_most_one,
    cell,
    logarithm_at_least,
    logarithms_ordered,
    mean_of,
    sums_to_one,
    variance_at_most,
    visited_twice,
    with_logarithms,
)

INSTABILITY = Abs(V[y] - V_ref[y])
SPREAD = sqrt(2 * P_bar[y] * (1 - P_bar[y]) * L)


def limit_of_ratio(six: int = 6) -> Expr:
    """What u/classic tends to. Nothing above the line has a factor √S; β, below it, has H√S."""
    plain = sqrt(2 * L1) + sqrt(six * variance * L) + sqrt(4 * H * L / S) + sqrt(4 * H * ell)
    return (plain + over_states(SPREAD * INSTABILITY)) / BETA


@proof("logarithms-ordered", "(5)", "The three logarithms satisfy 2 ≤ L ≤ L₁ ≤ ℓ")
def logarithms(floor: int = 2) -> Finding:
    d = Derivation()
    return d.proved(
        logarithm_at_least(d, L, floor), logarithms_ordered(d, L, L1), logarithms_ordered(d, L1, ell)
    )


@proof("variance-nonnegative", "(5)", "The variance under the root of term (ii) is non-negative")
def variance_nonnegative(floor: int = 0) -> Finding:
    d = cell()
    mean = mean_of(V_ref, under=P_bar)
    squares = over_states(P_bar[y] * (V_ref[y] - mean) ** 2)
    return d.proved(d.show(at_most(floor, VARIANCE), squares, mean**2 * sums_to_one(d, P_bar)))


@proof(
    "bonus-terms-nonnegative", "(5), (6)", "Terms (i) to (iv) and the classic bonus are real and non-negative"
)
def terms_nonnegative(floor: int = 0) -> Finding:
    d = cell()
    visited_twice(d)
    at_most_one(d, P_bar)
    return d.proved(*(d.show(at_most(floor, term), term) for term in (*TERMS.values(), CLASSIC)))


@proof("bonus-terms-fall", "(5), (6)", "For a fixed model, every term falls with n, at least as fast as 1/√n")
def terms_fall(rate: Expr = HALF) -> Finding:
    """The derivative of n^rate × term is at most 0, with n taken as real."""
    d, x = cell(), Dummy("n", positive=True)
    d.assume("n ≥ 2", at_most(2, x))
    at_most_one(d, P_bar)
    slopes = [(x**rate * term.subs(n, x)).diff(x) for term in (*TERMS.values(), CLASSIC)]
    # Clearing the denominator n − 1 leaves it as a factor of the part of term (iii) that falls as 1/n.
    fast_part = (1 - rate) * x ** (rate - 2) * over_states(7 * L / 3 * INSTABILITY)
    falls = [d.show(at_most(slope, 0), fast_part if slope.has(V[y]) else 0) for slope in slopes]
    return d.proved(*falls, method="The sign of each derivative, as sympy takes it")


@proof("bonus-ratio-limit", "(5), (6)", "As n grows, u/classic tends to (√n × the 1/√n parts of u)/β")
def ratio_limit(six: int = 6) -> Finding:
    """K, the logarithms and the model are held fixed."""
    d = cell()
    visited_twice(d)
    at_most_one(d, P_bar)
    classic = d.show(equal(CLASSIC, BETA / sqrt(n)))
    limit = d.show(equal(d.limit(U * sqrt(n), n), limit_of_ratio(six) * BETA))
    return d.proved(classic, limit, method="A limit, which sympy takes term by term")


@proof(
    "bonus-saves-root-s",
    "(5), (6)",
    "The limit of u/classic is at most 5/√S once V^k is within √(H/S) of V^ref",
)
def saves_root_s(constant: int = 5) -> Finding:
    d = cell()
    at_most_one(d, P_bar)
    stable = d.assume("|V^k − V^ref| ≤ √(H/S)", at_most(INSTABILITY, REFERENCE_ACCURACY))
    unit, below_ell = H * sqrt(ell), logarithms_ordered(d, L, ell)
    root_h, root_s = at_least_one(d, sqrt(H)), at_least_one(d, sqrt(S))
    root_l = d.by_squares(at_most(sqrt(L), sqrt(ell)), below_ell)
    common = d.show(at_most(sqrt(H * L), unit), sqrt(H) * root_l, sqrt(H * ell) * root_h)

    # AM–GM at each state: √(P̄/S) ≤ (P̄ + 1/S)/2, and the right side sums to 1.
    share = (P_bar[y] + 1 / S) * sqrt(H * L / 2)
    spread = d.by_squares(at_most(SPREAD * REFERENCE_ACCURACY, share), H * L / 2 * (P_bar[y] - 1 / S) ** 2)
    each = d.show(at_most(SPREAD * INSTABILITY, share), spread, SPREAD * stable)
    pieces = [
        d.show(
            at_most(over_states(SPREAD * INSTABILITY), sqrt(2) * unit),
            d.summed(each, STATES),
            sqrt(H * L / 2) * sums_to_one(d, P_bar),
            sqrt(2) * common,
        ),
        d.by_squares(
            at_most(sqrt(2 * L1), sqrt(2) * unit),
            2 * logarithms_ordered(d, L1, ell),
            2 * ell * at_least_one(d, H**2),
        ),
        d.by_squares(
            at_most(sqrt(6 * variance * L), sqrt(6) * unit / 2),
            6 * L * variance_at_most(d),
            3 * H**2 / 2 * below_ell,
        ),
        d.show(at_most(sqrt(4 * H * L / S), 2 * unit), 2 * common, 2 * sqrt(H * L / S) * root_s),
        d.show(at_most(sqrt(4 * H * ell), 2 * unit), 2 * sqrt(H * ell) * root_h),
    ]
    return d.proved(
        d.show(at_most(limit_of_ratio(), constant / sqrt(S)), *(piece / BETA for piece in pieces))
    )


@proof("bonus-cap-printed", "(6)", "The cap in (6), with √(2L₁)/n, is the cap of line 8", expected="refuted")
def cap_printed(power: Expr = 1) -> Finding:
    """A typo, perhaps of the OCR: the proofs all use line 8."""
    d = Derivation()
    all_logarithms_defined(d)
    goal = equal(sqrt(2 * L1) / n**power + H * RADIUS_F2, CLASSIC)
    values = with_logarithms({S: 1, A: 1, H: 1, K: 4, n: 4})
    return counterexample(d, goal, values, where="S = A = H = 1, n = K = 4, δ = 0.1")
