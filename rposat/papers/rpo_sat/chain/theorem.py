"""The links put together: the induction over episodes, and the theorem for each version of the algorithm."""

from dataclasses import replace
from typing import Any

from sympy import Expr, Rational

from rposat.algebra.chain import Chain
from rposat.algebra.facts import SUCCESSORS, s
from rposat.algebra.kernel import Derivation, Fact, Finding, at_most, equal
from rposat.algebra.kernel.instances import put_in
from rposat.algebra.monotone import raised
from rposat.algebra.premise import named
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.chain import bonus_size, bookkeeping, good_event, regret, sandwich, stability
from rposat.papers.rpo_sat.chain import setting as given
from rposat.papers.rpo_sat.chain.bonus_size import EPSILON, epsilon
from rposat.papers.rpo_sat.chain.setting import ALL, EVENTS, SURE, concluded
from rposat.papers.rpo_sat.chain.sizes import GAIN
from rposat.papers.rpo_sat.formulas import BOUNDS, A, H, K, L, S, delta, gain, k, t, y

RANGES = ALL | {t: K}
BOUND = BOUNDS.regret(t, EPSILON)
ABBREVIATIONS = {
    "Dbar": BOUNDS.estimation(t),
    "Dbar(k − 1)": BOUNDS.estimation(k - 1),
    "W": BOUNDS.W(t),
    "G": BOUNDS.G(t),
    "G(k)": BOUNDS.G(k),
    "epsilon_0": EPSILON,
}


@proof(
    "regret-theorem",
    "the chain",
    "Unless one of the eight events fails, the sandwich, SAT and the regret bound hold at every episode",
)
def regret_theorem(times: Expr = 1) -> Finding:
    """By induction over the episodes: SAT so far gives the sandwich in the next, and that gives SAT again."""
    d = Derivation(RANGES)
    for one in (*SURE, *EVENTS, GAIN):
        one.assumed(d)
    d.within_range(k)
    for link in (
        bookkeeping.logarithms,
        bookkeeping.counts,
        bookkeeping.ranges,
        bookkeeping.references,
        sandwich.capped,
    ):
        d.use(link)
    for link in (stability.pigeonhole, stability.estimation):
        d.use(link)

    def next_episode(step: Derivation, _: Fact) -> Fact:
        for link in (
            sandwich.sandwich,
            stability.optimism,
            stability.mirror_descent,
            stability.coarse_regret,
        ):
            step.use(link)
        return step.use(stability.stability)[0]

    goal, no_error = sandwich.STABLE.formulas[0], d.discharge(given.ERRORS.formulas[0])
    first = d.show(put_in(goal, {k: 1}), d.summed(d.at(no_error, s, y), SUCCESSORS))
    d.by_induction(goal, k, first, next_episode, up_to=t)

    held = d.use(sandwich.sandwich, {t: K})
    d.use(stability.optimism, {t: K})
    d.use(bonus_size.reference_accuracy)
    d.use(bonus_size.bonus_size, {epsilon: EPSILON})
    for link in (
        stability.mirror_descent,
        stability.coarse_regret,
        regret.inverse_counts,
        regret.total_variance,
        regret.squared_errors,
    ):
        d.use(link)
    (bound,) = d.use(regret.regret, {epsilon: EPSILON})
    return concluded(
        d, *held, *d.use(stability.stability), d.discharge(at_most(regret.REGRET, times * BOUND), bound)
    )


PRINTED_GAIN = named("term (iv) is as printed, and S ≤ 2L²", equal(gain, 1), at_most(S, 2 * L**2))
REPAIRED_GAIN = named("the last part of term (iv) has S^{7/4} for S^{3/2}", equal(gain, S ** Rational(1, 4)))


@proof("printed-gain", "the chain", "γ = 1 meets S ≤ 2γ⁴L² where S ≤ 2L²")
def printed_gain(times: Expr = 1) -> Finding:
    d = Derivation()
    one, few = PRINTED_GAIN.assumed(d)
    enough = at_most(S, times * GAIN.formulas[1].right)
    return concluded(d, d.show(enough, few, -d.rewritten(enough.right, one)))


@proof("repaired-gain", "the chain", "γ = S^{1/4} meets 1 ≤ γ and S ≤ 2γ⁴L² at every size")
def repaired_gain(times: Expr = 1) -> Finding:
    d = Derivation()
    root, long = REPAIRED_GAIN.assumed(d), bookkeeping.LOG_ORDER.assumed(d)[0]
    plain = d.show(GAIN.formulas[0], -root, raised(d, d.show(at_most(1, S), S - 1), Rational(1, 4)))
    enough = at_most(S, times * GAIN.formulas[1].right)
    return concluded(
        d, plain, d.show(enough, 2 * times * S * raised(d, long, 2), -d.rewritten(enough.right, root))
    )


_LARGER_BONUS = "The bonus: in the last part of term (iv), put S^{7/4} for S^{3/2}, or else assume S ≤ 2L²."
_READINGS = (
    "A cell with fewer than two visits gets the classic bonus, since term (iii) is undefined there.",
    "The cap on the bonus is that of line 8, and the paper's T, in the logarithms, is HK.",
    "The step η is c/√(AH²k), for a constant c from ½ to 1.",
    "Line 4 counts episode k before line 9 computes Q^k, as printed. The lagged order is not covered.",
    "With a random start state, the regret is averaged over it. The paper's start is fixed.",
)
_SURELY = (
    *(bookkeeping.logarithms, bookkeeping.counts, bookkeeping.ranges),
    *(good_event.event_levels, good_event.event_terms),
)
_PRINTED = Chain(
    says="The same bound holds where S ≤ 2L², for L = ln(10SAHK/δ). Any K above exp(√(S/2)) meets that, so "
    "the paper's “large K” can cover it.",
    changes=(
        "The theorem: in the lower-order term, put H^{11/4} for H^{3/2}, or take K large enough. "
        "Its S^{5/2} can stay, since S^{1/4} is then at most a logarithm.",
    ),
    readings=_READINGS,
    goal=(at_most(regret.REGRET, BOUND),),
    theorem=regret_theorem,
    ranges=RANGES,
    setting=(*SURE, PRINTED_GAIN),
    conditions=(*_SURELY, printed_gain),
    events=EVENTS,
    budget=delta,
    fixed=given.FIXED,
    predictable=given.PREDICTABLE,
    example=given.EXAMPLE,
    sizes=(S, A, H, K),
    abbreviations=ABBREVIATIONS,
)
_REPAIRED = replace(
    _PRINTED,
    says="With probability 1 − δ, the regret from a fixed start is below an explicit bound, at every size.",
    changes=(_LARGER_BONUS, "The theorem: in the lower-order term, put S^{11/4}H^{11/4} for S^{5/2}H^{3/2}."),
    setting=(*SURE, REPAIRED_GAIN),
    conditions=(*_SURELY, repaired_gain),
    as_printed=_PRINTED,
)


def _of_the_sandwich(chain: Chain, where: str, **others: Any) -> Chain:
    says = f"{where}, 0 ≤ c + P·V^k − Q^k ≤ 2b at every cell and episode, with probability 1 − δ."
    return replace(chain, says=says, goal=stability.SANDWICH.formulas, sizes=(), **others)


CHAINS = {
    "theorem-3.1": _REPAIRED,
    "eq-12": _of_the_sandwich(
        _REPAIRED,
        "At every size",
        changes=(_LARGER_BONUS,),
        as_printed=_of_the_sandwich(_PRINTED, "Where S ≤ 2L², for L = ln(10SAHK/δ)", changes=()),
    ),
}
