"""Lemma B.3: the sandwich for the classic bonus, equations (26) to (32)."""

from sympy import Abs, Expr, Symbol

from rposat.algebra.kernel import Derivation, Fact, Finding, at_most, equal
from rposat.algebra.lemmas import absolute_sum
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import CLASSIC, RADIUS_F2, H, P, P_bar, V, capped, over_states, y
from rposat.papers.rpo_sat.proofs.cell import (
    ERROR,
    STATES,
    backup,
    cell,
    cost,
    cost_bar,
    deviation,
    outside_f1,
    outside_f2,
    residual,
    within_horizon,
)

MODEL_ERROR = Abs(cost_bar - cost) + Abs(deviation(V[y]))


def holder(d: Derivation, scale: Expr = 1) -> Fact:
    """(30): |(P̄ − P)V^k| ≤ H × the radius of F²."""
    each = d.show(at_most(Abs(ERROR) * V[y], Abs(ERROR) * H), Abs(ERROR) * within_horizon(d, V))
    return d.show(
        at_most(Abs(deviation(V[y])), scale * H * RADIUS_F2),
        absolute_sum(d, ERROR, V[y], STATES),
        d.summed(each, STATES),
        H * outside_f2(d),
    )


def classic_covers(d: Derivation) -> Fact:
    """(29) and (30) together."""
    return d.show(at_most(MODEL_ERROR, CLASSIC), outside_f1(d), holder(d))


def _unclipped(bonus: Expr) -> Expr:
    return cost_bar + over_states(P_bar[y] * V[y]) - bonus


def clipping_helps(d: Derivation, bonus: Expr, times: Expr = 1) -> Fact:
    """(28), which only uses max{x, 0} ≥ x."""
    bound = cost - cost_bar - deviation(V[y]) + times * bonus
    return d.show(at_most(residual(bonus), bound), d.absolute(_unclipped(bonus))[0] / 2)


def upper_side(d: Derivation, covered: Fact, times: Expr = 2) -> Fact:
    """(31), for any bonus that covers the model's error."""
    bonus = covered.right
    errors = [d.absolute(error)[1] for error in (cost_bar - cost, deviation(V[y]))]
    return d.show(at_most(residual(bonus), times * bonus), clipping_helps(d, bonus), covered, *errors)


def lower_side(d: Derivation, covered: Fact, floor: Expr = 0) -> Fact:
    """(32), for any bonus that covers the model's error. Clipping is harmless since c + P·V^k ≥ 0."""
    bonus, target = covered.right, cost + over_states(P[y] * V[y])
    x = _unclipped(bonus)
    errors = [2 * d.absolute(error)[0] for error in (cost_bar - cost, deviation(V[y]))]
    clipped = d.absolute_at_most(x, 2 * target - x, above=[2 * covered, *errors], below=[])
    return d.show(at_most(floor, target - backup(bonus)), clipped / 2)


def sandwich(d: Derivation, u: Expr, transitions_covered: Fact) -> tuple[Fact, Fact]:
    """(12) for b = min{u, classic}, given that u less term (i) covers |(P̄ − P)V^k|."""
    by_u = d.show(at_most(MODEL_ERROR, u), outside_f1(d), transitions_covered)
    by_both = d.absolute_at_most(
        u - CLASSIC, u + CLASSIC - 2 * MODEL_ERROR, above=[2 * classic_covers(d)], below=[2 * by_u]
    )
    # A symbol for the bonus keeps the clipped backup small.
    b = Symbol("b", real=True)
    chosen = d.assume("b = min{u, classic}", equal(capped(u), b))
    covered = d.show(at_most(MODEL_ERROR, b), by_both / 2, chosen)
    return lower_side(d, covered), upper_side(d, covered)


@proof("holder-step", "(7), (30)", "Outside F², |(P̄−P)V^k| ≤ H√(4Sℓ/n)")
def holder_step(scale: Expr = 1) -> Finding:
    d = cell()
    return d.proved(holder(d, scale))


@proof("clipped-backup", "(28)", "c + PV^k − Q^k ≤ (c − c̄) + (P − P̄)V^k + b, for any b")
def clipped_backup(times: Expr = 1) -> Finding:
    d = cell()
    return d.proved(clipping_helps(d, Symbol("b", real=True), times))


@proof("classic-sandwich-upper", "Lemma B.3, (31)", "With the classic bonus, c + PV^k − Q^k ≤ 2b")
def classic_upper(times: Expr = 2) -> Finding:
    d = cell()
    return d.proved(upper_side(d, classic_covers(d), times))


@proof("classic-sandwich-lower", "Lemma B.3, (32)", "With the classic bonus, c + PV^k − Q^k ≥ 0")
def classic_lower(floor: Expr = 0) -> Finding:
    d = cell()
    return d.proved(lower_side(d, classic_covers(d), floor))
